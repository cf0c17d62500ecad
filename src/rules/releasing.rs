//! One card's side of `release`: how it stands with each line that has one, and the move that
//! releases it. Which cards go is for `release::plan` to say, since that takes the whole line.

use std::collections::BTreeMap;

use super::condition::{Standing, View};
use super::release::{Held, Progress};
use super::route::VISIT_AGE;
use super::{Decision, Need, Or, Position, Rules, Situation, Wake, Write, wording};
use crate::card::{BlockerKind, Clearance, Footprint, Kind, State};
use crate::config::{Condition, Release, Station, Worker, same_name};

/// Stands for a blocker that is in another repository or out of the App's sight.
pub const FOREIGN: u64 = u64::MAX;

/// The keys that can be judged without a card's comments, branch and relatives.
const ON_ITS_FACE: [&str; 5] = ["label", "in", "open", "any", "not"];

/// What the planner needs to know of an open card, besides its links.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Stance {
    /// For each line where it waits or is in flight, with what it must still meet to be released.
    pub lines: BTreeMap<String, (Progress, Option<String>)>,
    pub footprint: Footprint,
    /// The files that its branch changes, and at which commit.
    pub changed: Option<(String, Footprint)>,
    /// Its pull request has merged or closed, so it holds no files.
    pub has_let_go: bool,
    pub has_begun: bool,
    /// It does nothing more until its blockers are done.
    pub awaits_blockers: bool,
}

/// From a card's outline, which has no comments or branch. What that cannot show is taken to hold.
pub fn stance_in_outline(situation: Situation) -> Stance {
    let rules = Rules::new(situation, &[], None);
    let lines = rules.lines(false).unwrap_or_default();
    let footprint =
        if lines.is_empty() { Footprint::default() } else { rules.declared_footprint() };
    Stance { lines, footprint, ..Stance::default() }
}

/// From a whole card. `earlier` saves listing the same commit's files again.
pub fn stance(situation: Situation, earlier: Option<&Stance>) -> Result<Stance, Need> {
    let stance = match situation.card.records() {
        Ok(records) => Rules::new(situation, &records, None).stance(earlier),
        Err((id, why)) => Err(Decision::rest(wording::unreadable(id, &why))),
    };
    stance.or_else(|decision| match decision.action {
        super::Action::Read(need) => Err(need),
        // A card that cannot be judged keeps its place, and is not released.
        _ => {
            let mut stance = stance_in_outline(situation);
            stance.lines.values_mut().for_each(|line| line.1 = Some(decision.reason.clone()));
            Ok(stance)
        }
    })
}

/// The stations whose cards the cap counts.
pub fn is_counted(release: &Release, station: Station) -> bool {
    match &release.counts {
        Some(counts) => counts.iter().any(|name| same_name(name, station.column())),
        None => is_downstream(release, station),
    }
}

fn is_downstream(release: &Release, station: Station) -> bool {
    let mut later = station.line.columns().skip_while(|name| !same_name(name, &release.to));
    later.any(|name| same_name(name, station.column()))
        && station.closes().is_none()
        && !same_name(&release.from, station.column())
}

/// Why a card is not released, in one or two sentences.
pub fn why_held(held: &Held, release: &Release, counted: &[u64]) -> String {
    match held {
        Held::Cycle(card) => format!(
            "It is behind a cycle: #{card} waits, through other issues, for itself. Remove one of those blocked-by links."
        ),
        Held::Blocker(FOREIGN) => {
            "It is blocked by an issue outside this repository, until that is closed as completed."
                .to_owned()
        }
        Held::Blocker(card) => format!("It is blocked by #{card}, which is still open."),
        Held::DroppedBlocker(card) => format!(
            "It is blocked by #{card}, which was closed but not as completed. Remove the link, or reopen #{card}."
        ),
        Held::Condition(unmet) => unmet.clone(),
        Held::Path(card) => {
            format!("A chain of dependencies joins it to #{card}, which goes first.")
        }
        Held::Overlap(card, path) => {
            format!("Its footprint overlaps {} of #{card}, which goes first.", wording::code(path))
        }
        Held::Behind(card, path) => {
            format!("#{card} ranks higher, and waits for {} too.", wording::code(path))
        }
        Held::Cap => {
            let names: Vec<String> = counted.iter().take(10).map(|it| format!("#{it}")).collect();
            let more = if counted.len() > names.len() { " and others" } else { "" };
            format!("The cap of {} is taken by {}{more}.", release.cap.value, names.join(", "))
        }
    }
}

impl<'a> Rules<'a> {
    /// Returns unless the card is in the column that its line releases from.
    pub(super) fn release(&self, position: Position<'a>) -> Or<()> {
        let station = position.station;
        let release = station.line.release.as_ref().filter(|_| station.routine.is_none());
        let Some(release) = release.filter(|it| same_name(&it.from, station.column())) else {
            return Ok(());
        };
        let at = self.position_at(station).filter(|_| self.setup.problems.is_empty());
        let Some((at, to)) = at.and_then(|at| Some((at, at.board.column(&release.to)?))) else {
            return Err(Decision::rest(wording::STOPPED));
        };
        let held = |why: &str| format!("The card is not released to {} yet. {why}", to.name);
        if let Some((why, until)) = self.unmet(release, station, true)? {
            return Err(Decision::rest(held(&why)).waking_by(until));
        }
        let reason = format!("The planner releases the card to {}.", to.name);
        let asked = self.card.facts.release.as_ref();
        let need = || Decision::read(Need::Release(station.line_name.to_owned()));
        self.require_clearance(asked.ok_or_else(need)?, held)?;
        if self.now < position.visit.at + VISIT_AGE {
            return Err(Decision::wait(Wake::Soon(position.visit.at + VISIT_AGE), reason));
        }
        let write = Write::Move {
            board: at.board.clone(),
            item: at.item.id.clone(),
            from: Some(position.visit.clone()),
            option: Some(to.id.clone()),
            archive: false,
        };
        Err(Decision::write(write, reason))
    }

    pub(super) fn require_clearance(
        &self,
        clearance: &Clearance,
        held: impl Fn(&str) -> String,
    ) -> Or<()> {
        match clearance {
            Clearance::Given { .. } => Ok(()),
            Clearance::Held(why) => Err(Decision::rest(held(why))),
            Clearance::Unsettled(until) => Err(Decision::wait(
                Wake::Soon(*until),
                held("The App has just started, and lets GitHub settle first."),
            )),
        }
    }

    /// What the card itself lacks for a release, and when that may change by itself.
    fn unmet(
        &self,
        release: &Release,
        from: Station<'a>,
        is_whole: bool,
    ) -> Or<Option<(String, Option<jiff::Timestamp>)>> {
        let to = from.find(&release.to).unwrap_or(from);
        let condition = release.condition.as_deref().filter(|it| is_whole || is_on_its_face(it));
        let view = View { station: from, closing: None, on_record: None };
        let why = if let Some(off) = [from, to].into_iter().find(|it| !it.is_enabled()) {
            format!("{} is switched off. Remove `enabled: false` to go on.", off.column())
        } else if let Some(by) = self.paused_by() {
            format!("{by} paused it. Comment `/beltline resume` to go on.")
        } else {
            match condition.map(|condition| self.judge(condition, view)).transpose()? {
                Some(Standing::Pending(pending)) => {
                    let soon = pending.on_checks.then(|| self.now + self.settle * 5);
                    let why = format!("It waits for {}.", pending.awaits);
                    return Ok(Some((why, pending.until.or(soon))));
                }
                Some(Standing::Refused(_)) => "The `if` of `release` does not hold.".to_owned(),
                _ if is_whole && let Some(hand) = self.unapproved_hand()? => {
                    wording::needs_approval(self.card, hand)
                }
                _ => return Ok(None),
            }
        };
        Ok(Some((why, None)))
    }

    fn lines(&self, is_whole: bool) -> Or<BTreeMap<String, (Progress, Option<String>)>> {
        let mut lines = BTreeMap::new();
        for at in self.candidates() {
            let station = at.station;
            let Some(release) = &station.line.release else { continue };
            let cards = station.line.cards.as_deref().filter(|it| is_whole || is_on_its_face(it));
            let place = if !self.holds(cards, station, None)? {
                continue;
            } else if same_name(&release.from, station.column()) {
                // A card that is on several boards is worked where it was put last.
                if is_whole && !self.position()?.is_some_and(|it| it.station.is(station)) {
                    continue;
                }
                (Progress::Waiting, self.unmet(release, station, is_whole)?.map(|(why, _)| why))
            } else if is_counted(release, station) {
                (Progress::Counted, None)
            } else if is_downstream(release, station) {
                (Progress::Parked, None)
            } else {
                continue;
            };
            lines.insert(station.line_name.to_owned(), place);
        }
        Ok(lines)
    }

    fn stance(&self, earlier: Option<&Stance>) -> Or<Stance> {
        let pull = self.card.own_pull.as_ref();
        if !self.card.open || pull.is_some_and(|pull| pull.is_fork || pull.issue.is_some()) {
            return Ok(Stance::default());
        }
        let mut lines = self.lines(true)?;
        // Its work holds its files wherever the card has been put since.
        let worked = self.records.iter().rfind(|record| record.kind == Kind::Job);
        let worked =
            worked.and_then(|it| self.setup.factory.as_ref()?.station(&it.line, &it.station));
        if let Some(station) = worked.filter(|station| station.line.release.is_some())
            && (self.is_committing() || self.pull()?.is_some())
        {
            lines.entry(station.line_name.to_owned()).or_insert((Progress::Parked, None));
        }
        let first = lines.keys().next().and_then(|line| {
            self.setup.factory.as_ref()?.stations().find(|station| station.line_name == line)
        });
        let Some(station) = first.or_else(|| Some(self.candidates().first()?.station)) else {
            return Ok(Stance::default());
        };
        let has_let_go = self.has_let_go()?;
        lines.retain(|_, (progress, _)| !(has_let_go && *progress == Progress::Parked));
        let earlier = earlier.and_then(|stance| stance.changed.as_ref());
        let changed =
            if has_let_go || lines.is_empty() { None } else { self.changed(station, earlier)? };
        let declared = self.declared_footprint();
        Ok(Stance {
            lines,
            footprint: changed.iter().fold(declared, |all, (_, files)| all.join(files)),
            changed,
            has_let_go,
            has_begun: self.has_begun()?,
            awaits_blockers: self.awaits_blockers(),
        })
    }

    fn awaits_blockers(&self) -> bool {
        let last = self.records.iter().rfind(|record| record.is_step());
        let is_blocked = last.is_some_and(|last| last.blocker == Some(BlockerKind::Dependency));
        let mut steps = self.candidates().into_iter().flat_map(|at| at.station.steps());
        let is_at_wait = steps.any(|step| {
            matches!(step.worker(), Some(Worker::Wait(wait)) if wait.parts().iter().any(|part| part.keys().contains(&"dependencies")))
        });
        (is_blocked || is_at_wait) && last.is_none_or(|last| last.state != State::Open)
    }
}

fn is_on_its_face(condition: &Condition) -> bool {
    condition.keys().iter().all(|key| ON_ITS_FACE.contains(key))
        && condition
            .any
            .iter()
            .flatten()
            .chain(condition.not.as_deref())
            .all(|it| is_on_its_face(it))
}

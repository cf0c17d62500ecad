//! One checker for each promise. They judge from the sandbox, the journal and the factory file alone,
//! and never ask the App's rules.

mod bounded;
mod converges;
mod merges;
mod moves_stand;
mod never_lost;
mod never_twice;
mod one_column;
mod one_worker;
mod panels;
mod writers_only;

use beltline::card::{Marker, State};
use beltline::config::{Condition, Factory, Station, Worker};
use beltline::sandbox::world::{RepoId, World};
use jiff::{SignedDuration, Timestamp};

use super::journal::{Entry, Event};
use super::stage::is_writer;

pub const ONE_WORKER: &str = "never two workers for one seat";
pub const NEVER_TWICE: &str = "no result is applied twice";
pub const NEVER_LOST: &str = "no result is lost";
pub const BOUNDED: &str = "starts are bounded";
pub const MOVES_STAND: &str = "a person's move stands";
pub const CONVERGES: &str = "the line advances and settles";
pub const WRITERS_ONLY: &str = "only writers steer";
pub const MERGES: &str = "nothing merges on stale or missing evidence";
pub const ONE_COLUMN: &str = "a handoff leaves a card in one column";
pub const PANELS: &str = "a panel passes only on the approval of each seat with a vote";

type Checker = fn(&Evidence) -> Verdict;
type Verdict = anyhow::Result<()>;

const CHECKERS: &[(&str, Checker)] = &[
    (ONE_WORKER, one_worker::check),
    (NEVER_TWICE, never_twice::check),
    (NEVER_LOST, never_lost::check),
    (BOUNDED, bounded::check),
    (MOVES_STAND, moves_stand::check),
    (CONVERGES, converges::check),
    (WRITERS_ONLY, writers_only::check),
    (MERGES, merges::check),
    (ONE_COLUMN, one_column::check),
    (PANELS, panels::check),
];

/// The time that a few requests take.
const MOMENT: SignedDuration = SignedDuration::from_secs(5);

pub struct Breach {
    pub promise: &'static str,
    pub what: String,
}

pub fn breaches(evidence: &Evidence) -> Vec<Breach> {
    let breach = |(promise, check): &(&'static str, Checker)| {
        check(evidence).err().map(|error| Breach { promise, what: error.to_string() })
    };
    CHECKERS.iter().filter_map(breach).collect()
}

pub fn is_at_rest(evidence: &Evidence) -> bool {
    converges::nothing_is_left(evidence).is_ok()
        && one_column::no_handoff_is_half_done(evidence).is_ok()
}

/// What a station's steps wait for.
pub fn waits(station: Station<'_>) -> Vec<&Condition> {
    Vec::from_iter(station.steps().iter().filter_map(|step| match step.worker() {
        Some(Worker::Wait(condition)) => Some(condition),
        _ => None,
    }))
}

#[derive(Clone, Copy)]
pub struct Evidence<'a> {
    pub world: &'a World,
    pub repo: RepoId,
    pub factory: &'a Factory,
    pub journal: &'a [Entry],
}

/// One write of a record by the App.
#[derive(Clone, Copy)]
struct Written<'a> {
    at: Timestamp,
    card: u64,
    id: u64,
    marker: &'a Marker,
    body: &'a str,
}

impl<'a> Evidence<'a> {
    /// Each entry, with the evidence cut off just before it.
    fn replay(self) -> impl DoubleEndedIterator<Item = (Evidence<'a>, &'a Entry)> {
        let before = move |index| Evidence { journal: &self.journal[..index], ..self };
        self.journal.iter().enumerate().map(move |(index, entry)| (before(index), entry))
    }

    fn on(self, card: u64) -> impl DoubleEndedIterator<Item = &'a Entry> + Clone {
        self.journal.iter().filter(move |entry| entry.card == card)
    }

    fn writes(self) -> impl DoubleEndedIterator<Item = Written<'a>> + Clone {
        self.journal.iter().filter_map(|&Entry { at, card, ref event }| match event {
            Event::Wrote { id, marker, body } => Some(Written { at, card, id: *id, marker, body }),
            _ => None,
        })
    }

    /// Each record as the App last wrote it, oldest first.
    fn records(self) -> impl DoubleEndedIterator<Item = Written<'a>> + Clone {
        let latest = std::collections::BTreeMap::from_iter(self.writes().map(|it| (it.id, it)));
        Vec::from_iter(latest.into_values()).into_iter()
    }

    fn closing(self, record: u64) -> Option<Written<'a>> {
        self.writes().find(|it| it.id == record && it.marker.state == State::Closed)
    }

    /// When a writer first edited or deleted a record.
    fn tampered_at(self, record: u64) -> Option<Timestamp> {
        let tampers =
            |entry: &&Entry| matches!(entry.event, Event::Tampered { id } if id == record);
        self.journal.iter().find(tampers).map(|entry| entry.at)
    }

    fn is_intact(self, record: u64) -> bool {
        self.tampered_at(record).is_none()
    }

    /// Whether a record is of a step that waits for `/beltline approve`.
    fn needs_approver(self, marker: &Marker) -> bool {
        let station = self.factory.station(&marker.line, &marker.station);
        let worker = station.and_then(|station| station.steps().get(marker.step)?.worker());
        matches!(worker, Some(Worker::Wait(condition)) if condition.approved_by.is_some())
    }

    /// Each time that a writer gave the card one of these commands, with the comment's id.
    fn commands(
        self,
        card: u64,
        words: &'a [&str],
    ) -> impl DoubleEndedIterator<Item = (Timestamp, u64, &'a str)> {
        self.on(card).filter_map(move |entry| match &entry.event {
            Event::Commented { id, author, body } if is_writer(*author) => {
                let word = body.strip_prefix("/beltline ").filter(|word| words.contains(word))?;
                Some((entry.at, *id, word))
            }
            _ => None,
        })
    }

    /// Whether the card is paused, or may be, since a writer changed the App's note that it was resumed.
    fn may_be_paused(self, card: u64) -> bool {
        let stands = |command: u64| {
            let key = format!("comment:{command}.0");
            self.records().any(|it| it.marker.answers.contains(&key) && self.is_intact(it.id))
        };
        let mut commands = self.commands(card, &["pause", "resume"]).rev();
        let last = commands.find(|(_, id, word)| *word == "pause" || stands(*id));
        matches!(last, Some((.., "pause")))
    }

    /// How many commits, on any branch, put this text in this file. A squash does so anew, and is not counted.
    fn commits_of(self, path: &str, text: &str) -> usize {
        let repo = &self.world.repos[&self.repo];
        let tips = repo.git.references().unwrap().filter_map(|it| it.unwrap().target());
        let mut walk = repo.git.revwalk().unwrap();
        tips.for_each(|tip| walk.push(tip).unwrap());
        let has = |commit| repo.file(commit, path).as_deref() == Some(text.as_bytes());
        let commits = walk.map(|id| repo.git.find_commit(id.unwrap()).unwrap());
        let merges = self.world.pulls_in(self.repo).filter_map(|(_, pull)| pull.merged);
        let merges = Vec::from_iter(merges.map(|merge| merge.commit));
        let commits = commits.filter(|it| !merges.contains(&it.id()));
        commits.filter(|it| has(it.id()) && !it.parent_ids().any(has)).count()
    }
}

//! A card's footprint, and the wait before its first committing step while another card holds those files.

use super::{Decision, Need, Or, Rules, wording};
use crate::card::{Claims, Footprint, Kind, PullStatus, Record, State};
use crate::config::{Globs, Station, Step};

/// Why a card does not begin to change files.
pub fn why_in_the_way(card: u64, path: &str) -> String {
    format!(
        "Its footprint overlaps {} of #{card}, which holds that until its pull request merges or closes.",
        wording::code(path)
    )
}

impl<'a> Rules<'a> {
    /// What the issue and its results say that the work will touch.
    pub(super) fn declared_footprint(&self) -> Footprint {
        let records = self.all.iter().filter(|record| record.edited_by.is_none());
        let recorded: Footprint = records.flat_map(|record| &record.paths).collect();
        Footprint::in_text(&self.card.body).join(&recorded)
    }

    /// Whether the work is expected to touch any of these files.
    pub(super) fn may_touch(&self, globs: &Globs) -> bool {
        let (own, none) = (self.declared_footprint(), Globs::default());
        let asked: Footprint = globs.patterns().iter().collect();
        let mut claims = Claims::new(&none);
        claims.add(self.card.number, &own);
        own.paths().iter().any(|path| globs.matches(path)) || claims.overlap(&asked).is_some()
    }

    /// The files that the card's branch changes, and its commit.
    pub(super) fn changed(
        &self,
        station: Station<'a>,
        earlier: Option<&(String, Footprint)>,
    ) -> Or<Option<(String, Footprint)>> {
        let Some(tip) = self.unmerged_tip()? else { return Ok(None) };
        if earlier.is_some_and(|(commit, _)| *commit == tip.commit) {
            return Ok(earlier.cloned());
        }
        let files = self.changes(station)?.map(|diff| {
            if diff.is_truncated { Footprint::everything() } else { diff.paths().collect() }
        });
        Ok(files.map(|files| (tip.commit.clone(), files)))
    }

    fn committing_runs(&self) -> impl Iterator<Item = &Record<'a>> {
        self.records.iter().filter(|record| {
            record.kind == Kind::Job
                && self.step_of(record, None).is_some_and(|step| step.commit().is_some())
        })
    }

    pub(super) fn is_committing(&self) -> bool {
        self.committing_runs().any(|record| record.state == State::Open)
    }

    pub(super) fn has_let_go(&self) -> Or<bool> {
        Ok(!self.is_committing() && self.pull()?.is_some_and(|pull| pull.state != PullStatus::Open))
    }

    pub(super) fn has_begun(&self) -> Or<bool> {
        let has_work = self.unmerged_tip()?.is_some() || self.committing_runs().next().is_some();
        Ok(has_work && !self.has_let_go()?)
    }

    pub(super) fn require_a_clear_way(&self, step: &Step<'a>) -> Or<()> {
        let station = step.station;
        let release = station.line.release.as_ref().filter(|_| station.routine.is_none());
        let keeps_apart = release.is_some_and(|release| release.shared_files().is_some());
        if !keeps_apart || step.commit().is_none() || self.has_begun()? {
            return Ok(());
        }
        let need = || Decision::read(Need::Way(station.line_name.to_owned()));
        self.require_clearance(self.card.facts.way.as_ref().ok_or_else(need)?, |why| {
            format!("{} waits before it changes any file. {why}", station.column())
        })
    }
}

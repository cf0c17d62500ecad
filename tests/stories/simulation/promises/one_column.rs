//! A card is never in no column, and a handoff to another board leaves it in exactly one, through any crash.

use anyhow::ensure;
use beltline::sandbox::world::Issue;

use super::{Entry, Event, Evidence, MOMENT, Verdict};
use crate::simulation::journal::{self, By};
use crate::simulation::stage::LAG;

pub fn check(evidence: &Evidence) -> Verdict {
    for Entry { at, card, event } in evidence.journal {
        let is_gone = matches!(event, Event::Left { columns: 0, .. });
        ensure!(!is_gone, "#{card} was in no column at {at}");
    }
    no_handoff_is_half_done(evidence)
}

pub fn no_handoff_is_half_done(evidence: &Evidence) -> Verdict {
    for issue in evidence.world.issues.values() {
        let columns = journal::places(evidence.world, issue).len();
        ensure!(
            columns <= 1 || was_interrupted(*evidence, issue),
            "#{} is left in {columns} columns",
            issue.number
        );
    }
    Ok(())
}

/// Whether a writer got in the way of the handoff: by dragging the card on the board that it was leaving, by
/// changing a record, or by closing or pausing the card, which holds the handoff as it holds any move.
fn was_interrupted(evidence: Evidence, issue: &Issue) -> bool {
    let mut entries = evidence.replay().filter(|(_, it)| it.card == issue.number);
    let doubling = entries.rfind(|(_, it)| matches!(it.event, Event::Doubled { .. }));
    let Some((before, Entry { at, event: Event::Doubled { column }, .. })) = doubling else {
        return false;
    };
    let line = |column: &str| {
        evidence.factory.stations().find(|it| it.column() == column).map(|it| it.line_name)
    };
    let sends_it = |record| before.closing(record).is_some_and(|it| it.marker.route.is_some());
    let mut since = evidence.on(issue.number).filter(|it| it.at >= *at - LAG * 2 - MOMENT);
    !issue.is_open()
        || evidence.may_be_paused(issue.number)
        || since.any(|entry| match &entry.event {
            Event::Moved { by: By::Person, column: to, .. } => line(to) != line(column),
            Event::Tampered { id } => sends_it(*id),
            _ => false,
        })
}

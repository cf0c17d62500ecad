//! A panel passes only if the run of each seat with a vote approved what is in the commit, and has not
//! objected since. A person who merges the pull request takes the decision from the panel.

use anyhow::{Context, ensure};
use beltline::card::{Outcome, Reported, RunResult};
use beltline::config::{Severity, Vote};

use super::{Event, Evidence, Verdict};

pub fn check(evidence: &Evidence) -> Verdict {
    for (before, entry) in evidence.replay() {
        let Event::Wrote { id, marker, .. } = &entry.event else { continue };
        if !marker.is_step() || marker.outcome != Some(Outcome::Pass) {
            continue;
        }
        let station = evidence.factory.station(&marker.line, &marker.station).unwrap();
        let seats = station.steps().get(marker.step).map(|it| it.seats()).unwrap_or_default();
        let head = marker.head.as_deref();
        if seats.is_empty() || is_merged(before, entry.card, head) {
            continue;
        }
        for seat in seats.iter().filter(|seat| seat.vote() == Vote::Full) {
            let name = seat.seat_name();
            let (seen, result) = last_verdict(before, entry.card, name)
                .with_context(|| format!("record {id} passes with no verdict from {name}"))?;
            ensure!(
                outcome_of(result) == Reported::Pass,
                "record {id} passes, and {name} objected"
            );
            ensure!(
                head.is_some_and(|head| has_seen(before, seen, head)),
                "record {id} passes files that {name} has not seen"
            );
        }
    }
    Ok(())
}

/// What a seat's result comes to, whatever its own word.
pub fn outcome_of(result: &RunResult) -> Reported {
    let blocks = result.findings.iter().any(|it| it.severity >= Severity::Major);
    match result.outcome {
        Reported::Pass | Reported::Fail if blocks => Reported::Fail,
        Reported::Pass | Reported::Fail => Reported::Pass,
        other => other,
    }
}

fn is_merged(before: Evidence, card: u64, head: Option<&str>) -> bool {
    before.on(card).any(|entry| {
        matches!(entry.event, Event::Merged { head: merged, .. } if head.is_none_or(|head| merged.to_string() == head))
    })
}

/// The commit and the result of the seat's last run that reached a verdict on the card. An objection
/// whose record a writer has changed is void.
fn last_verdict<'a>(
    before: Evidence<'a>,
    card: u64,
    seat: &str,
) -> Option<(&'a str, &'a RunResult)> {
    before.on(card).rev().find_map(|entry| {
        let Event::Finished { record, result, .. } = &entry.event else { return None };
        let order = before.on(card).find_map(|entry| match &entry.event {
            Event::Dispatched { record: its, order } if its == record => Some(order),
            _ => None,
        })?;
        let outcome = before.closing(*record)?.marker.outcome;
        let counts = order.seat.as_deref() == Some(seat)
            && matches!(outcome, Some(Outcome::Pass | Outcome::Fail))
            && (before.is_intact(*record) || outcome_of(result) == Reported::Pass);
        counts.then_some((order.head.as_str(), &**result))
    })
}

/// Whether `head` follows from `seen`, and has changed only files that were there to read.
fn has_seen(evidence: Evidence, seen: &str, head: &str) -> bool {
    let repo = &evidence.world.repos[&evidence.repo];
    let [seen, head] = [seen, head].map(|commit| repo.commit(commit).unwrap().id());
    repo.contains(head, seen)
        && repo.diff(Some(seen), head).unwrap().iter().all(|it| repo.file(seen, &it.path).is_some())
}

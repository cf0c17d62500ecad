//! Never two workers for one seat of one card: not at one time, not for one record, and not while
//! the seat's earlier record is open.

use anyhow::ensure;

use super::{Event, Evidence, Verdict};

pub fn check(evidence: &Evidence) -> Verdict {
    for (before, entry) in evidence.replay() {
        let Event::WorkerStarted { record, seat } = &entry.event else { continue };
        for other in before.on(entry.card) {
            let earlier = match &other.event {
                Event::WorkerStarted { record, seat: its } if its == seat => *record,
                _ => continue,
            };
            let ends = |event: &Event| matches!(event, Event::WorkerEnded { record } if *record == earlier);
            ensure!(earlier != *record, "record {record} had two workers");
            ensure!(
                before.on(entry.card).any(|entry| ends(&entry.event)),
                "the workers of records {earlier} and {record} ran at one time"
            );
            ensure!(
                before.closing(earlier).is_some() || !before.is_intact(earlier),
                "record {record} got a worker while {earlier}, which had one, was open"
            );
        }
    }
    Ok(())
}

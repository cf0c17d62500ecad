//! No start goes past `max-runs` or a budget, through any number of restarts. Starts are counted from the
//! runs that GitHub got. One whose record a writer has edited or deleted is not counted.

use anyhow::{Context, ensure};
use beltline::card::{Fault, Kind, Outcome};

use super::{Entry, Event, Evidence, MOMENT, Verdict, Written};
use crate::simulation::stage::{LAG, MINUTE};

pub fn check(evidence: &Evidence) -> Verdict {
    let budget = &evidence.factory.budget;
    for (before, entry) in evidence.replay() {
        let Event::Dispatched { record, .. } = entry.event else { continue };
        let own = before.records().find(|it| it.id == record);
        let own = own.with_context(|| format!("no record counts the run for {record}"))?;
        let earlier: Vec<Written> = starts(before).filter(|it| before.is_intact(it.id)).collect();
        let last = |is: &dyn Fn(&Written) -> bool| {
            before.records().rfind(|it| it.card == entry.card && is(it)).map_or(0, |it| it.id)
        };

        let grant = last(&|it| {
            it.marker.kind == Kind::Reply && it.marker.answers.contains(&"budget".into())
        });
        let of_card = earlier.iter().filter(|it| it.card == entry.card);
        let runs = of_card.clone().filter(|it| it.id > grant).count();
        ensure!(runs < budget.runs_per_card, "record {record} is past runs-per-card");

        let is_step =
            |it: &Written| it.marker.same_seat(own.marker) && it.marker.step == own.marker.step;
        // A seat's limit is its whole panel's.
        let limit = last(&|it| {
            (&it.marker.station, it.marker.step) == (&own.marker.station, own.marker.step)
                && it.marker.outcome == Some(Outcome::Limit)
        });
        let is_free = |it: &Written| {
            // No gate has let such a run work.
            let never_bound = it.marker.outcome == Some(Outcome::Lost) && it.marker.run.is_none();
            never_bound || matches!(it.marker.fault, Some(Fault::Workflow | Fault::Outage))
        };
        let runs = of_card.filter(|it| is_step(it) && it.id > limit && !is_free(it)).count();
        let station = evidence.factory.station(&own.marker.line, &own.marker.station).unwrap();
        let step = &station.steps()[own.marker.step];
        let seat = step.seats().into_iter().find(|it| it.seat_name() == own.marker.seat);
        let step = seat.as_ref().unwrap_or(step);
        ensure!(runs < step.max_runs(), "record {record} is past max-runs");
        let others = starts(before).filter(|it| is_step(it) && it.card != entry.card);
        let others = std::collections::BTreeSet::from_iter(others.map(|it| it.card)).len();
        ensure!(step.first().is_none_or(|first| others < first), "record {record} is past first");

        let known = earlier.iter().filter(|it| !is_hidden_by_crash(before, it.id, entry));
        ensure!(
            known.clone().count() < budget.runs_per_day,
            "record {record} is past runs-per-day"
        );
        let open = known.filter(|it| before.closing(it.id).is_none()).count();
        // A dispatch can land after its record was withdrawn. The gate turns that run away.
        let is_withdrawn = before.closing(record).is_some();
        ensure!(is_withdrawn || open < budget.runs_at_once, "record {record} is past runs-at-once");
    }
    Ok(())
}

/// The records that have been dispatched.
fn starts(evidence: Evidence<'_>) -> impl Iterator<Item = Written<'_>> {
    evidence.records().filter(move |it| {
        evidence
            .on(it.card)
            .any(|entry| matches!(entry.event, Event::Dispatched { record, .. } if record == it.id))
    })
}

/// A card with no records starts at once after a restart, when reads may not yet show what was
/// started on other cards just before the crash.
fn is_hidden_by_crash(before: Evidence, record: u64, start: &Entry) -> bool {
    let opened = before.writes().find(|it| it.id == record).unwrap().at;
    let is_first = before
        .records()
        .filter(|it| it.card == start.card && before.is_intact(it.id))
        .all(|it| it.at > opened - LAG - MOMENT);
    let mut crashes = before.journal.iter().filter(|it| matches!(it.event, Event::Crashed));
    is_first
        && start.at < opened + MINUTE + LAG
        && crashes.any(|it| (opened..opened + LAG).contains(&it.at))
}

//! Checks, at the moment of a merge, that every gate on the way to it passes for the very commit to be merged.

use super::condition::{Pending, Standing, View};
use super::history::is_of;
use super::station::SKIPPED;
use super::wait::{CI_TIMEOUT, Gating};
use super::{Decision, Or, Rules, wording};
use crate::card::{Marker, Outcome, Record, Route};
use crate::config::{Gate, Step, Worker, same_name};

impl<'a> Rules<'a> {
    pub(super) fn past_gates(&self, merging: &Gating<'a, '_>) -> Or<()> {
        let mut on_checks = None;
        for gate in merging.step.gates() {
            let step = self.with_overrides(&gate.step)?;
            let verdict = self.records.iter().rfind(|record| {
                is_of(record, &step) && record.has_verdict() && record.tag != SKIPPED
            });
            let is_skipped =
                !self.holds(step.station.work.condition.as_deref(), step.station, None)?
                    || self.is_passed_over(&step, verdict)?;
            if is_skipped || self.went_round(&gate, merging.step, verdict) {
                continue;
            }
            let passed = verdict.is_some_and(|record| {
                record.outcome == Some(Outcome::Pass)
                    && record.edited_by.is_none()
                    && (!gate.is_final || record.head == merging.marker.head)
            });
            let standing = match step.worker() {
                Some(Worker::Wait(condition)) => self.judge(
                    condition,
                    View { station: step.station, closing: None, on_record: Some(passed) },
                )?,
                _ => Standing::when(passed, || format!("a pass at {}", step.station.column())),
            };
            match standing {
                Standing::Holds(_) => {}
                Standing::Refused(evidence) => {
                    return Err(self.end(merging, Outcome::Fail, evidence)?);
                }
                Standing::Pending(pending) if pending.on_checks => {
                    on_checks = on_checks.or(Some(Pending { tell: true, ..pending }))
                }
                Standing::Pending(pending) => {
                    return Err(self.send_back(merging, &step, &pending.awaits)?);
                }
            }
        }
        on_checks.map_or(Ok(()), |pending| {
            Err(self.hold(merging, pending, merging.step.wait_timeout().or(Some(CI_TIMEOUT)))?)
        })
    }

    /// A step's `if` may have turned on the result before it, so one that has failed the card is not let off by it.
    fn is_passed_over(&self, step: &Step<'a>, verdict: Option<&Record>) -> Or<bool> {
        let has_failed = verdict.is_some_and(|record| {
            record.outcome != Some(Outcome::Pass)
                && record.head.as_ref() == self.head().ok().flatten()
        });
        Ok(!step.is_enabled() || !has_failed && self.is_skipped(step, None)?)
    }

    /// Whether a passing route took the card round a gate, since that last judged it.
    fn went_round(&self, gate: &Gate, merge: &Step, verdict: Option<&Record>) -> bool {
        let line = merge.station.line;
        let place = |column: &str| line.columns().position(|own| same_name(own, column));
        let (at, goal) = (place(gate.step.station.column()), place(merge.station.column()));
        let since = self
            .records
            .iter()
            .filter(|record| verdict.is_none_or(|verdict| record.id() > verdict.id()));
        let mut passes = since.filter(|record| {
            record.outcome == Some(Outcome::Pass)
                && record.edited_by.is_none()
                && record.line == merge.station.line_name
        });
        gate.is_optional
            && passes.any(|record| {
                let Some(Route::To(to)) = &record.route else { return false };
                let (from, to) = (place(&record.station), place(&to.column));
                from < at && (at < to || at > goal && to == goal)
            })
    }

    /// Only the gate itself can get what it lacks.
    fn send_back(&self, merging: &Gating<'a, '_>, gate: &Step<'a>, awaits: &str) -> Or<Decision> {
        self.out_of_queue(merging)?;
        self.within_gate_bounds(merging.position, merging.step, merging.waiting)?;
        let (route, step) = if gate.station.is(merging.step.station) {
            (Route::Retry, gate.index)
        } else {
            (self.route_to(merging.step.station, gate.station), merging.step.index)
        };
        let head = merging.marker.head.as_deref().unwrap_or_default();
        let why = format!("`{head:.7}` is not merged, because it still needs {awaits}.");
        let marker = Marker { step, ..merging.marker.clone() }.closed(
            Outcome::Withdrawn,
            Some(route),
            self.now,
        );
        Ok(self.put(merging.waiting, wording::closed(self.card, marker, why.clone()), why))
    }
}

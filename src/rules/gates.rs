//! Checks, at the moment of a merge, that every gate on the way to it passes for the very commit to be merged.

use super::condition::{OF_THE_MOMENT, Pending, Standing, View};
use super::history::{is_at, is_of};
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
            let verdict = verdict.map(|verdict| self.as_refuted(verdict));
            let is_elsewhere = step.station.line_name != merging.step.station.line_name
                && !self.records.iter().any(|record| record.line == step.station.line_name);
            if is_elsewhere
                || self.is_excused(&step, verdict, merging)?
                || self.went_round(&gate, merging, verdict)
            {
                continue;
            }
            // A panel that has sat again since has yet to say what came of that.
            let has_sat_since = |verdict: &Record| {
                let mut later = self.records.iter().filter(|it| it.id() > verdict.id());
                later.any(|it| !it.seat.is_empty() && is_at(it, &step))
            };
            let passed = verdict.is_some_and(|record| {
                record.outcome == Some(Outcome::Pass)
                    && !has_sat_since(record)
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

    /// Whether the gate does not apply to this card. An `if` on what records say held or not at the time,
    /// so once the gate has judged, only a record of its being skipped for this commit lets it off.
    fn is_excused(&self, step: &Step<'a>, verdict: Option<&Record>, merging: &Gating) -> Or<bool> {
        let station = step.station;
        let was_skipped = |record: &Record| {
            let is_here =
                record.line == station.line_name && same_name(&record.station, station.column());
            is_here
                && record.has_verdict()
                && record.head == merging.marker.head
                && (record.tag == SKIPPED || record.step < step.index)
        };
        let stands = verdict.is_some_and(|verdict| {
            !self.records.iter().any(|record| record.id() > verdict.id() && was_skipped(record))
        });
        for condition in station.work.condition.as_deref().into_iter().chain(step.condition()) {
            let is_of_the_moment = condition
                .parts()
                .iter()
                .flat_map(|part| part.keys())
                .any(|key| OF_THE_MOMENT.contains(&key));
            let may_excuse = !stands || !is_of_the_moment;
            if may_excuse && !self.holds(Some(condition), station, None)? {
                return Ok(true);
            }
        }
        Ok(!step.is_enabled())
    }

    /// Whether the card's last pass towards a gate took it round, with the commit that is to be merged.
    fn went_round(&self, gate: &Gate, merging: &Gating, verdict: Option<&Record>) -> bool {
        let (station, merge) = (gate.step.station, merging.step.station);
        let place = |line: &str, column: &str| {
            let own = station
                .line
                .columns()
                .position(|own| same_name(own, column))
                .filter(|_| line == station.line_name);
            own.unwrap_or(usize::MAX)
        };
        let (at, goal) =
            (place(station.line_name, station.column()), place(merge.line_name, merge.column()));
        let mut since = self
            .records
            .iter()
            .filter(|record| verdict.is_none_or(|verdict| record.id() > verdict.id()));
        let last = since.rfind(|record| {
            record.outcome == Some(Outcome::Pass)
                && matches!(record.route, Some(Route::To(_)))
                && place(&record.line, &record.station) < at
        });
        last.filter(|record| gate.is_optional && record.edited_by.is_none()).is_some_and(|record| {
            let Some(Route::To(to)) = &record.route else { return false };
            let to = place(&to.line, &to.column);
            let is_current = !gate.is_final
                || record.commit.as_ref().or(record.head.as_ref()) == merging.marker.head.as_ref();
            is_current && (at < to || at > goal && to == goal)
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
        let marker = Marker { step, sent_back: true, ..merging.marker.clone() }.closed(
            Outcome::Withdrawn,
            Some(route),
            self.now,
        );
        Ok(self.put(merging.waiting, wording::closed(self.card, marker, why.clone()), why))
    }
}

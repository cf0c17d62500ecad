//! A `wait` step: it passes once its condition holds, fails on a refusal or at its `timeout`, and holds no runner.

use super::condition::{Evidence, Standing};
use super::{Decision, Or, Position, Rules, Wake, wording};
use crate::card::{Kind, Marker, Outcome, Record, State};
use crate::config::{Condition, Step};

impl<'a> Rules<'a> {
    pub(super) fn wait(
        &self,
        position: Position<'a>,
        step: &Step,
        condition: &Condition,
        waiting: Option<&Record>,
    ) -> Or<Decision> {
        let previous = self.course(position).rfind(|record| record.state == State::Closed);
        let since =
            previous.map_or(position.visit.at, |record| record.ended.unwrap_or(record.started));
        let marker = Marker {
            step: step.index,
            started: since,
            ..self.marker(Kind::Gate, step.tag(), position)
        };
        let deadline = step.wait_timeout().map(|timeout| since + timeout);
        let (outcome, evidence) = match self.judge(condition)? {
            Standing::Holds(evidence) => (Outcome::Pass, evidence),
            Standing::Refused(evidence) => (Outcome::Fail, evidence),
            Standing::Pending { awaits, .. }
                if deadline.is_some_and(|deadline| self.now >= deadline) =>
            {
                (
                    Outcome::Fail,
                    Evidence::from(format!(
                        "The `timeout` passed while the card waited for {awaits}."
                    )),
                )
            }
            Standing::Pending { awaits, tell } => {
                let reason = format!("{} waits for {awaits}.", marker.station);
                return Ok(match tell.filter(|_| waiting.is_none()) {
                    Some(text) => self.put(
                        None,
                        wording::waiting(Marker { state: State::Waiting, ..marker }, &awaits, text),
                        reason,
                    ),
                    None => Decision::wait(deadline.map_or(Wake::OnChange, Wake::At), reason),
                });
            }
        };
        self.within_gate_bounds(position, step, waiting)?;
        let head = self.pull()?.map(|pull| pull.head.clone());
        let marker = Marker { head, answers: evidence.answers, ..marker }.closed(
            outcome,
            Some(self.route(step, outcome)?),
            self.now,
        );
        let reason = evidence.text.lines().next().unwrap_or_default().to_owned();
        Ok(self.put(waiting, wording::closed(self.card, marker, evidence.text), reason))
    }
}

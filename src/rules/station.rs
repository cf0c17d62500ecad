//! Takes a card through its station: which step is next, or why none is.

use super::{Decision, Or, Position, Rules, Write, wording};
use crate::card::{Record, Route, State};
use crate::config::Worker;

impl<'a> Rules<'a> {
    pub(super) fn work_station(&self, position: Position<'a>) -> Or<Decision> {
        let (station, column) = (position.station, position.station.column());
        if let Some(reason) = station.closes() {
            if self.card.reopened_at.is_some_and(|reopened| reopened >= position.visit.at) {
                return Ok(Decision::rest(format!(
                    "The issue was reopened in {column}. Drag it to where it should go on."
                )));
            }
            return Ok(Decision::write(
                Write::CloseIssue(reason),
                format!("{column} closes its cards."),
            ));
        }
        let steps = station.steps();
        if steps.is_empty() {
            return Ok(Decision::rest(format!(
                "{column} has no worker. Drag the card on when it is ready."
            )));
        }
        let last = self.course(position).next_back();
        let index = last.map_or(Ok(0), |last| self.step_after(last))?;
        if !self.setup.problems.is_empty() {
            return Ok(Decision::rest(wording::STOPPED));
        }
        let Some(step) = steps.get(index) else {
            return Ok(Decision::rest(format!(
                "{column} has fewer steps than when the card came. {}",
                wording::GO_ON
            )));
        };
        let waiting = last.filter(|last| last.state == State::Waiting);
        match step.worker() {
            Some(Worker::Wait(condition)) => self.wait(position, step, condition, waiting),
            _ if let Some(waiting) = waiting => {
                Ok(self.withdraw(waiting, "The station's steps have changed."))
            }
            _ => self.start(position, step),
        }
    }

    /// The index of the step that follows a record.
    fn step_after(&self, last: &Record) -> Or<usize> {
        if let Some(editor) = last.edited_by.filter(|_| last.state == State::Closed) {
            return Err(Decision::rest(wording::void(last, editor)));
        }
        match last.route {
            None | Some(Route::Retry) => Ok(last.step),
            Some(Route::Next) => Ok(last.step.saturating_add(1)),
            Some(Route::Again) => Ok(0),
            Some(Route::Stay | Route::To(_)) => Err(Decision::rest(wording::stays(last))),
        }
    }
}

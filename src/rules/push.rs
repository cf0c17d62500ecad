//! `on-push`: the card's branch has moved since this station, or the one before it, last looked.

use super::commit::made_for;
use super::{Decision, Or, Position, Rules, wording};
use crate::card::{Kind, Marker, Outcome, Route, State};

impl<'a> Rules<'a> {
    pub(super) fn react_to_push(&self, position: Position<'a>) -> Or<()> {
        let last = self.course(position).next_back();
        let steps = position.station.steps();
        let Some(step) =
            steps.get(last.map_or(0, |last| last.step)).filter(|_| position.station.is_enabled())
        else {
            return Ok(());
        };
        let step = self.with_overrides(step)?;
        let unfinished = last.filter(|last| last.state != State::Closed);
        // A run that commits is paid work, and has its own way with a branch that has moved.
        if step.on_push().is_none()
            || unfinished.is_some_and(|last| last.kind == Kind::Job) && step.commit().is_some()
        {
            return Ok(());
        }
        let mut looked = self
            .course(position)
            .rev()
            .chain(self.sender(position))
            .filter(|record| record.branch.is_none());
        let seen = looked.find_map(|record| record.commit.as_ref().or(record.head.as_ref()));
        let (Some(seen), Some(tip)) = (seen, self.unmerged_tip()?) else { return Ok(()) };
        if *seen == tip.commit
            || last.is_some_and(|last| made_for(last, tip).as_ref() == Some(&tip.commit))
        {
            return Ok(());
        }
        self.within_gate_bounds(position, &step, None)?;
        let marker = unfinished.map_or_else(
            || self.step_marker(Kind::Gate, position, &step),
            |record| record.marker.clone(),
        );
        let marker = Marker { head: Some(tip.commit.clone()), ..marker }.closed(
            Outcome::Withdrawn,
            None,
            self.now,
        );
        let route = match self.pick(step.on_push(), position.station, &marker)? {
            Some(target) => self.take(&step, target, &marker)?,
            None => return Ok(()),
        };
        // `$next` must not carry a card past a step that has judged nothing.
        let route = if route == Route::Next { Route::Retry } else { route };
        let why = format!("The branch has moved on from `{seen:.7}` to `{:.7}`.", tip.commit);
        let closed =
            wording::closed(self.card, Marker { route: Some(route), ..marker }, why.clone());
        Err(match unfinished {
            Some(record) => Decision::write(self.close_unwanted(record, closed), why),
            None => self.put(None, closed, why),
        })
    }
}

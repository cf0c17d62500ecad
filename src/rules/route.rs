//! Turns an outcome into a route, and a route into a move.

use jiff::SignedDuration;

use super::{Decision, Or, Position, Rules, Wake, Write};
use crate::card::{Outcome, Place, Record, Route};
use crate::config::{Step, Target, same_name};

/// A Status is stamped in whole seconds. Until a visit is this old, a drag out and back could look like no move.
const VISIT_AGE: SignedDuration = SignedDuration::from_secs(2);

impl<'a> Rules<'a> {
    /// Where a verdict sends the card. Anything but a pass or a fail takes the `blocked` route.
    pub(super) fn route<'s>(&self, step: &Step<'s>, outcome: Outcome) -> Or<Route> {
        let first = |route: Option<&'s crate::config::Routing>, usual| {
            route.and_then(|route| route.targets().next()).unwrap_or(usual)
        };
        let target = match outcome {
            Outcome::Pass => first(step.on_pass(), &Target::Next),
            Outcome::Fail => first(step.on_fail(), &Target::Stay),
            _ => first(step.on_blocked(), &Target::Stay),
        };
        let route = match target {
            Target::Next if !step.is_last() => Route::Next,
            Target::Next => resolve(step, first(step.after_last(), &Target::Stay)),
            other => resolve(step, other),
        };
        // A bound that led straight back to its own station would be no bound.
        Ok(if outcome == Outcome::Limit && !matches!(route, Route::To(_)) {
            Route::Stay
        } else {
            route
        })
    }

    /// Moves the card if its last record says so.
    pub(super) fn follow_route(&self, position: Position<'a>) -> Or<()> {
        let last = self.course(position).next_back().filter(|last| last.edited_by.is_none());
        let Some(Route::To(place)) = last.and_then(|last| last.route.as_ref()) else {
            return Ok(());
        };
        let Some(column) = position.board.column(&place.column) else {
            return Err(Decision::rest(format!(
                "The card should go to {}, which the board lacks. Add that column, or drag the card.",
                place.column
            )));
        };
        let reason = format!("{} sends the card to {}.", position.station.column(), column.name);
        if self.now < position.visit.at + VISIT_AGE {
            return Err(Decision::wait(Wake::Soon(position.visit.at + VISIT_AGE), reason));
        }
        let (board, item) = (position.board.clone(), position.item.id.clone());
        Err(Decision::write(
            Write::Move { board, item, from: position.visit.clone(), option: column.id.clone() },
            reason,
        ))
    }

    /// The record that sent the card to its station, unless a person brought it.
    pub(super) fn sender(&self, position: Position<'a>) -> Option<&Record<'a>> {
        let earlier = |record: &&Record| {
            record.visit.as_ref() != Some(position.visit)
                && (record.is_step() || record.route.is_some())
        };
        self.records.iter().rfind(earlier).filter(|record| {
            matches!(&record.route, Some(Route::To(place)) if same_name(&place.column, position.station.column()))
        })
    }
}

fn resolve(step: &Step, target: &Target) -> Route {
    let here = step.station;
    match target {
        Target::Stay | Target::Next | Target::Back => Route::Stay,
        Target::Again => Route::Again,
        // Setting a Status to its own value may not start a new visit.
        Target::Column(column) if same_name(column, here.column()) => Route::Again,
        Target::Column(column) => {
            let column = here
                .factory
                .station(here.line_name, column)
                .map_or(column.as_str(), |station| station.column());
            Route::To(Place { line: here.line_name.to_owned(), column: column.to_owned() })
        }
    }
}

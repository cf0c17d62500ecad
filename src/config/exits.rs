//! Where a step's routes can take a card, read from the file alone. The search for loops and the
//! drawing of a factory both follow these.

use super::condition::Condition;
use super::factory::{Factory, Station};
use super::route::{Routing, Target};
use super::step::Step;

#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Cause<'a> {
    Pass,
    Fail,
    Blocked,
    Push,
    Choice(&'a str),
}

#[derive(Clone, Copy)]
pub(super) enum To<'a> {
    /// Its first step. `$again` is the step's own station.
    Station(Station<'a>),
    NextStep,
    Sender,
    Rest,
}

pub(super) struct Exit<'a> {
    /// `None` where the file gives no route.
    pub route: Option<&'a Routing>,
    pub condition: Option<&'a Condition>,
    pub to: To<'a>,
}

impl<'a> Step<'a> {
    /// Every way on from this step after `cause`.
    pub(super) fn exits(&self, cause: Cause) -> Vec<Exit<'a>> {
        let (route, otherwise) = match cause {
            Cause::Pass => (self.on_pass(), &Target::Next),
            Cause::Fail => (self.on_fail(), &Target::Stay),
            Cause::Blocked => (self.on_blocked(), &Target::Stay),
            Cause::Push => (self.on_push(), &Target::Stay),
            Cause::Choice(name) => (self.choices().get(name).copied(), &Target::Stay),
        };
        let mut exits = self.follow(route, otherwise);
        let goes_on = |exit: &Exit| matches!(exit.to, To::NextStep);
        if self.is_last() && exits.iter().any(goes_on) {
            exits.extend(self.follow(self.after_last(), &Target::Stay));
            exits.retain(|exit| !goes_on(exit));
        }
        exits
    }

    fn follow(&self, route: Option<&'a Routing>, otherwise: &'a Target) -> Vec<Exit<'a>> {
        let branches = route.into_iter().flat_map(Routing::branches);
        let mut entries: Vec<_> = branches.map(|(condition, to, _)| (condition, to)).collect();
        if entries.iter().all(|(condition, _)| condition.is_some()) {
            entries.push((None, otherwise));
        }
        let place = |target: &Target| match target {
            Target::Column(name) => self.station.find(name).map_or(To::Rest, To::Station),
            Target::Again => To::Station(self.station),
            Target::Next => To::NextStep,
            Target::Back => To::Sender,
            Target::Stay => To::Rest,
        };
        entries
            .into_iter()
            .map(|(condition, to)| Exit { route, condition, to: place(to) })
            .collect()
    }
}

impl Factory {
    pub(super) fn stations_by_line(&self) -> Vec<Vec<Station<'_>>> {
        let stations: Vec<Station> = self.stations().collect();
        stations.chunk_by(|a, b| std::ptr::eq(a.line, b.line)).map(<[_]>::to_vec).collect()
    }
}

impl<'a> Station<'a> {
    /// What tells it from every other station of its factory.
    pub(super) fn key(self) -> (&'a str, &'a str) {
        (self.line_name, self.column())
    }
}

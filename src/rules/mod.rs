//! Decides what happens to a card: a snapshot, the factory and the time go in; the next action and its
//! reason come out. There is no I/O here. A fact that is missing is asked for with an action too.

mod action;
mod apply;
mod bounds;
mod breaker;
mod commands;
mod condition;
mod history;
mod log;
mod notices;
mod route;
mod run;
mod start;
mod station;
mod trust;
mod wait;
mod wording;

use std::collections::BTreeMap;

use jiff::{SignedDuration, Timestamp};

pub use action::{Action, Advance, Commit, Decision, Need, Wake, Write};
pub use commands::command_key;
pub use log::first_error;
pub use notices::{Notice, notices};
pub use run::withdrawal;

use crate::card::{Board, Card, Item, Ledger, Record, Visit};
use crate::config::{Factory, Station, same_name};

/// A factory as the App runs it.
#[derive(Clone, Debug, Default)]
pub struct Setup {
    /// The factory file or, while that is broken, its last sound version, by which results are still applied.
    pub factory: Option<Factory>,
    /// The board of each line, where it could be found.
    pub boards: BTreeMap<String, Board>,
    /// What stops new starts, in Markdown.
    pub problems: Vec<String>,
}

impl Setup {
    /// The stations that own a column of a board.
    pub fn stations_at<'a>(
        &'a self,
        board: &Board,
        option: &str,
    ) -> impl Iterator<Item = Station<'a>> {
        let column = board.columns.iter().find(|column| column.id == option);
        self.factory.iter().flat_map(Factory::stations).filter(move |station| {
            column.is_some_and(|column| same_name(&column.name, station.column()))
                && self.boards.get(station.line_name).is_some_and(|own| own.field == board.field)
        })
    }
}

/// Everything that a decision may rest on.
#[derive(Clone, Copy)]
pub struct Situation<'a> {
    pub setup: &'a Setup,
    pub card: &'a Card,
    pub ledger: &'a Ledger,
    /// The user id of the App's bot.
    pub app: u64,
    pub now: Timestamp,
    /// How long GitHub may take to show a write.
    pub settle: SignedDuration,
    /// Until when GitHub's rate limits leave room only for finishing results.
    pub tight_until: Option<Timestamp>,
}

/// The next thing to do for a card. After a read or a write, ask again; a wait ends the pass.
pub fn decide(situation: Situation) -> Decision {
    let records = match situation.card.records() {
        Ok(records) => records,
        Err((id, why)) => return Decision::wait(Wake::Held, wording::unreadable(id, &why)),
    };
    let (Ok(decision) | Err(decision)) = Rules { situation, records }.decide();
    decision
}

/// A value, or the decision that comes first. With `?`, a rule reads as a list of conditions in order.
type Or<T> = Result<T, Decision>;

struct Rules<'a> {
    situation: Situation<'a>,
    records: Vec<Record<'a>>,
}

impl<'a> std::ops::Deref for Rules<'a> {
    type Target = Situation<'a>;
    fn deref(&self) -> &Situation<'a> {
        &self.situation
    }
}

/// Where a card is.
#[derive(Clone, Copy)]
struct Position<'a> {
    station: Station<'a>,
    board: &'a Board,
    item: &'a Item,
    visit: &'a Visit,
}

impl<'a> Rules<'a> {
    fn decide(&self) -> Or<Decision> {
        self.withdraw_what_is_stale()?;
        let position = self.position();
        if let Ok(position) = position {
            self.follow_route(position)?;
        }
        self.answer_commands(position.ok())?;
        if let Some(record) = self.running() {
            return self.tend(record, position.ok());
        }
        self.work_station(position.map_err(Decision::rest)?)
    }

    /// The card's station, or why it has none.
    fn position(&self) -> Result<Position<'a>, &'static str> {
        if !self.card.open {
            return Err("The issue is closed. Reopen it to work on it.");
        }
        let mut why = if self.setup.problems.is_empty() {
            "The issue is on none of this factory's boards."
        } else {
            wording::STOPPED
        };
        let mut found = Vec::new();
        for board in self.setup.boards.values() {
            let Some(item) = self.card.items.iter().find(|item| item.project == board.project)
            else {
                continue;
            };
            if item.archived {
                why = "The card is archived. Restore it to work on it.";
                continue;
            }
            why =
                "The card is not in a column that the factory file lists. Drag it to one that is.";
            let Some(visit) = item.values.get(&board.field) else { continue };
            found.extend(self.setup.stations_at(board, &visit.option).map(|station| Position {
                station,
                board,
                item,
                visit,
            }));
        }
        // A card on several boards is where it was put last.
        found.into_iter().rev().max_by_key(|position| position.visit.at).ok_or(why)
    }
}

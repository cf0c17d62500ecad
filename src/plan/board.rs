//! What a card's place on the board means in the status file's words, and where the two disagree.

use std::collections::BTreeMap;
use std::ops::RangeInclusive;

use serde::Serialize;

use super::Status::{Backlog, Done, InProgress, ReadyForDev, Review};
use super::{Id, Place, Plan, Status, StatusFile};
use crate::card::Item;
use crate::config::{Closes, Station};
use crate::rules::Setup;

/// Where one card stands.
#[derive(Clone, Debug)]
pub struct Standing {
    issue: u64,
    is_open: bool,
    /// Completes "#12 is".
    whereabouts: String,
    /// The statuses that are true of it. The board says less than the file, so there may be two.
    fits: RangeInclusive<Status>,
}

impl Standing {
    pub fn new(setup: &Setup, issue: u64, closed: Option<Closes>, items: &[Item]) -> Self {
        let columns = setup.boards.values().flat_map(|board| {
            let visits = items.iter().filter_map(|item| item.values.get(&board.field));
            visits.filter_map(move |visit| {
                let column = board.columns.iter().find(|column| column.id == visit.option)?;
                Some((
                    &column.name,
                    fits(&column.name, setup.stations_at(board, &column.id).next()),
                ))
            })
        });
        let (whereabouts, fits) = match (closed, columns.max_by_key(|(_, fits)| *fits.start())) {
            (Some(Closes::Completed), _) => ("closed as completed".into(), Done..=Done),
            (Some(_), _) => ("closed, but not as completed".into(), Backlog..=ReadyForDev),
            (None, Some((column, fits))) => (format!("in {column}"), fits),
            (None, None) => ("in no column".into(), Backlog..=ReadyForDev),
        };
        Self { issue, is_open: closed.is_none(), whereabouts, fits }
    }
}

fn fits(column: &str, station: Option<Station>) -> RangeInclusive<Status> {
    match (Status::parse(column), station) {
        (Some(Backlog | ReadyForDev), _) => Backlog..=ReadyForDev,
        (Some(named), _) => named..=named,
        // A column that people work by hand.
        (None, None) => Backlog..=Review,
        (None, Some(station)) => {
            let line = station.factory.stations().filter(|it| it.line_name == station.line_name);
            let earlier = Vec::from_iter(line.take_while(|it| !it.is(station)));
            let works = |it: &Station| !it.steps().is_empty();
            let commits = |it: &Station| it.steps().iter().any(|step| step.commit().is_some());
            match station.closes() {
                Some(Closes::Completed) => Done..=Done,
                Some(_) => Backlog..=ReadyForDev,
                None if !works(&station) && !earlier.iter().any(works) => Backlog..=ReadyForDev,
                None if works(&station) && !commits(&station) && earlier.iter().any(commits) => {
                    Review..=Review
                }
                None if earlier.iter().any(commits) => InProgress..=Review,
                None => InProgress..=InProgress,
            }
        }
    }
}

#[derive(Clone, Debug, Serialize)]
pub struct Difference {
    #[serde(rename = "key")]
    pub id: Id,
    #[serde(flatten)]
    pub place: Place,
    pub issue: Option<u64>,
    /// What the file says.
    pub status: Option<Status>,
    /// What it should say. Absent where no status would mend the difference.
    pub board: Option<Status>,
    pub message: String,
}

impl Plan {
    /// An epic's status follows from its stories'. A story that is done needs no card.
    pub fn differences(
        &self,
        file: &StatusFile,
        board: &BTreeMap<Id, Standing>,
    ) -> Vec<Difference> {
        let mut found = Vec::new();
        let mut note = |id: Id, wanted: Option<Status>, but: &str| {
            let (status, issue) = (file.status(id), board.get(&id).map(|card| card.issue));
            let said = status.map_or("not listed".into(), |it| it.to_string());
            let message = format!("{id} is {said}, {but}");
            found.push(Difference {
                id,
                place: file.place(id),
                issue,
                status,
                board: wanted,
                message,
            });
        };
        let mut statuses = BTreeMap::new();
        for story in &self.stories {
            let (id, mut status) = (Id::Story(story.id), story.status);
            match board.get(&id) {
                None if story.is_done() => {}
                None => note(id, None, "and has no card; `beltline plan import` files it"),
                Some(card) if status.is_some_and(|it| card.fits.contains(&it)) => {}
                Some(Standing { issue, whereabouts, fits, .. }) => {
                    status = Some(*fits.start());
                    note(id, status, &format!("but #{issue} is {whereabouts}"));
                }
            }
            statuses.insert(story.id, status.unwrap_or(Backlog));
        }
        for epic in &self.epics {
            let id = Id::Epic(epic.number);
            let own = || statuses.iter().filter(|(it, _)| it.epic == epic.number).map(|it| *it.1);
            let (fits, but) = match (own().min(), own().max()) {
                (None, _) => continue,
                (Some(Done), _) if board.get(&id).is_some_and(|card| !card.is_open) => {
                    (Done..=Done, "but its card is closed and all its stories are done")
                }
                (Some(Done), _) => (InProgress..=Done, "but all its stories are done"),
                (_, Some(Backlog | ReadyForDev)) => {
                    (Backlog..=InProgress, "but none of its stories has started")
                }
                _ => (InProgress..=InProgress, "but its stories are under way"),
            };
            if file.status(id).is_some_and(|status| !fits.contains(&status)) {
                note(id, Some(if *fits.end() == Done { Done } else { *fits.start() }), but);
            }
        }
        for (id, card) in board.iter().filter(|(_, card)| card.is_open) {
            if matches!(id, Id::Story(story) if !statuses.contains_key(story)) {
                note(
                    *id,
                    None,
                    &format!(
                        "but #{} is open; close it, or add the story to the epics",
                        card.issue
                    ),
                );
            }
        }
        found.sort_by_key(|it| (it.place.line.unwrap_or(usize::MAX), it.id));
        found
    }
}

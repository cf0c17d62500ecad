//! What happened, in order. Changes are found by comparing the sandbox with how it last stood, so a write
//! counts when it lands, whatever the App was told and whether or not the App is still alive.

use std::collections::{BTreeMap, BTreeSet};

use beltline::card::{Marker, Order, RunResult, Visit, branch_of, issue_hash};
use beltline::sandbox::world::{
    APP_BOT, AccountId, CommentId, Issue, IssueId, ItemId, ReviewState, RunId, World,
};
use git2::Oid;
use jiff::Timestamp;

use super::ci::{Check, Light};

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum By {
    App,
    Person,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, PartialOrd)]
pub enum Phase {
    #[default]
    Storm,
    /// Faults have stopped and people have gone home.
    Calm,
    /// Every webhook is lost.
    Deaf,
    Settled,
}

#[derive(Debug)]
pub struct Entry {
    pub at: Timestamp,
    /// The issue's number, or 0.
    pub card: u64,
    pub event: Event,
}

/// A record is named by its comment's id.
#[derive(Debug)]
pub enum Event {
    Began(Phase),
    Crashed,
    Moved {
        by: By,
        column: String,
        visit: Visit,
    },
    /// The card came to this column while it was still in one on another board.
    Doubled {
        column: String,
    },
    /// The App took the card off a board, which left it in this many columns.
    Left {
        visit: Visit,
        columns: usize,
    },
    Closed(By),
    Reopened,
    /// The issue's title and body, as first written or as edited.
    Worded {
        hash: String,
        author: AccountId,
    },
    Commented {
        id: u64,
        author: AccountId,
        body: String,
    },
    /// The App posted or edited a comment.
    Wrote {
        id: u64,
        body: String,
        marker: Box<Marker>,
    },
    /// A writer edited or deleted one of the App's comments.
    Tampered {
        id: u64,
    },
    Dispatched {
        record: u64,
        order: Box<Order>,
    },
    RunDeleted(RunId),
    /// A writer pushed to the card's branch.
    Pushed,
    /// The card's pull request was opened with this head, or moved to it.
    Proposed {
        head: Oid,
    },
    Checked(Check, Light),
    /// A writer asked for a check to run again.
    Rerun(Check),
    Reviewed {
        author: AccountId,
        state: ReviewState,
        head: Oid,
    },
    /// `pull` is the pull request's number.
    Merged {
        by: By,
        pull: u64,
        head: Oid,
    },
    /// What the answer to the App's read of a card showed.
    Read {
        visit: Option<Visit>,
        open: bool,
    },
    /// The App sent a write, which may or may not land. It has a card if it is a move.
    Sent(String),
    /// GitHub refused a write for what it said, rather than for a limit or a failure.
    Refused,
    WorkerStarted {
        record: u64,
        seat: String,
    },
    WorkerEnded {
        record: u64,
    },
    /// A run ended, leaving its worker's result.
    Finished {
        run: RunId,
        record: u64,
        result: Box<RunResult>,
    },
}

impl Event {
    pub fn is_change(&self) -> bool {
        !matches!(self, Self::Read { .. })
    }
}

#[derive(Default)]
pub struct Journal {
    pub entries: Vec<Entry>,
    pub phase: Phase,
    cards: BTreeMap<u64, Standing>,
    runs: BTreeSet<RunId>,
}

/// A card as it was last seen.
#[derive(Default)]
struct Standing {
    visits: BTreeMap<ItemId, Visit>,
    /// Each pull request's head, and whether it is merged.
    pulls: BTreeMap<IssueId, (Oid, bool)>,
    closed: bool,
    text: (String, String),
    comments: BTreeMap<CommentId, String>,
}

impl Journal {
    pub fn note(&mut self, at: Timestamp, card: u64, event: Event) {
        tracing::info!("{} #{card} {:.520}", at.strftime("%T%.3f"), format!("{event:?}"));
        if let Event::Began(phase) = event {
            self.phase = phase;
        }
        self.entries.push(Entry { at, card, event });
    }

    /// Notes every change since the last call as made `by` someone.
    pub fn observe(&mut self, world: &World, by: By, now: Timestamp) {
        for issue in world.items.values().filter_map(|item| world.issues.get(&item.issue()?)) {
            for event in self.cards.entry(issue.number).or_default().update(world, issue, by) {
                self.note(now, issue.number, event);
            }
        }
        for run in world.runs.values().filter(|run| run.actor == APP_BOT) {
            if self.runs.insert(run.id) {
                let order: Box<Order> = serde_json::from_str(&run.inputs["order"]).unwrap();
                let (card, record) = (order.issue, order.record.parse().unwrap());
                self.note(now, card, Event::Dispatched { record, order });
            }
        }
    }
}

impl Standing {
    fn update(&mut self, world: &World, issue: &Issue, by: By) -> Vec<Event> {
        let mut events = Vec::new();
        let places = places(world, issue);
        let columns = places.len();
        let left = self.visits.extract_if(.., |item, _| places.iter().all(|it| it.item != *item));
        events.extend(left.map(|(_, visit)| Event::Left { visit, columns }));
        for Place { item, column, visit } in places {
            if columns > 1 && !self.visits.contains_key(&item) {
                events.push(Event::Doubled { column: column.clone() });
            }
            if self.visits.insert(item, visit.clone()).as_ref() != Some(&visit) {
                events.push(Event::Moved { by, column, visit });
            }
        }
        let branch = branch_of(issue.number);
        for (own, pull) in world.pulls_in(issue.repo).filter(|(_, pull)| pull.head == branch) {
            let (head, is_merged) = (pull.head_sha, pull.merged.is_some());
            let earlier = self.pulls.insert(own.id, (head, is_merged));
            if earlier.is_none_or(|(earlier, _)| earlier != head) {
                events.push(Event::Proposed { head });
            }
            if is_merged && earlier.is_none_or(|(_, was_merged)| !was_merged) {
                events.push(Event::Merged { by, pull: own.number, head });
            }
        }
        if std::mem::replace(&mut self.closed, !issue.is_open()) != self.closed {
            events.push(if self.closed { Event::Closed(by) } else { Event::Reopened });
        }
        if (&self.text.0, &self.text.1) != (&issue.title, &issue.body) {
            self.text = (issue.title.clone(), issue.body.clone());
            let hash = issue_hash(&issue.title, &issue.body);
            events.push(Event::Worded { hash, author: issue.author });
        }
        let deleted = self.comments.extract_if(.., |id, _| !world.comments.contains_key(id));
        events.extend(deleted.map(|(id, _)| Event::Tampered { id: id.0 }));
        for comment in world.comments_on(issue) {
            if self.comments.get(&comment.id).is_some_and(|body| *body == comment.body) {
                continue;
            }
            let (id, author, body) = (comment.id.0, comment.author, comment.body.clone());
            self.comments.insert(comment.id, body.clone());
            events.push(match by {
                By::App => {
                    let marker = Marker::read(&body).expect("a marker").unwrap().into();
                    Event::Wrote { id, body, marker }
                }
                By::Person if author == APP_BOT => Event::Tampered { id },
                By::Person => Event::Commented { id, author, body },
            });
        }
        events
    }
}

/// A card's column on one board, and its visit there.
pub struct Place {
    pub item: ItemId,
    pub column: String,
    pub visit: Visit,
}

/// Every column in which people can see the card.
pub fn places(world: &World, issue: &Issue) -> Vec<Place> {
    let shown = world.items_of(issue.id).filter(|item| item.archived_at.is_none());
    Vec::from_iter(shown.filter_map(|item| {
        let value = item.values.get(&world.projects[&item.project].status().id)?;
        let visit = Visit { option: value.option.clone(), at: value.updated_at };
        Some(Place { item: item.id, column: world.column(item)?.name.clone(), visit })
    }))
}

/// Where the card was put last.
pub fn place(world: &World, issue: &Issue) -> Option<Place> {
    places(world, issue).into_iter().rev().max_by_key(|place| place.visit.at)
}

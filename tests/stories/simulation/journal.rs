//! What happened, in order. Changes are found by comparing the sandbox with how it last stood, so a write
//! counts when it lands, whatever the App was told and whether or not the App is still alive.

use std::collections::{BTreeMap, BTreeSet};

use beltline::card::{Marker, Order, RunResult, Visit, issue_hash};
use beltline::sandbox::world::{APP_BOT, AccountId, CommentId, Issue, RunId, World};
use jiff::Timestamp;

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
    visit: Option<Visit>,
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
        if let Some((column, visit)) = place(world, issue)
            && self.visit.replace(visit.clone()).as_ref() != Some(&visit)
        {
            events.push(Event::Moved { by, column, visit });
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

/// The card's column, and its visit there.
pub fn place(world: &World, issue: &Issue) -> Option<(String, Visit)> {
    let item = world.items_of(issue.id).next_back()?;
    let value = item.values.get(&world.projects[&item.project].status().id)?;
    let visit = Visit { option: value.option.clone(), at: value.updated_at };
    Some((world.column(item)?.name.clone(), visit))
}

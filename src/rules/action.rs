//! What the rules can decide.

use std::sync::Arc;

use jiff::Timestamp;

use crate::card::{Attempt, Board, Checked, CommentId, Draft, NewPull, Order, Stage, Visit};
use crate::config::Closes;

#[derive(Clone, Debug)]
pub struct Decision {
    pub action: Action,
    /// One or two sentences, for the log, a dry run and `why`.
    pub reason: String,
}

#[derive(Clone, Debug)]
pub enum Action {
    Read(Need),
    Write(Box<Write>),
    Wait(Wake),
}

/// A fact to look up.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Need {
    Writers(Vec<String>),
    Branch(String),
    Pulls,
    Run(Attempt),
    /// The run for a record that was written at the given time.
    Search(CommentId, Timestamp),
    Result(CommentId, Attempt),
}

/// When to look at a card again, besides whenever it changes.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Wake {
    OnChange,
    /// The same, but nothing on the card can say why, so the operator should be told.
    Held,
    /// A short pause within a step of the protocol, which even a single pass sits out.
    Soon(Timestamp),
    At(Timestamp),
    /// When the factory has room for one more run. Cards take turns by this time.
    Turn(Timestamp),
    /// When any other run ends.
    OtherRun,
    OtherRunOr(Timestamp),
}

#[derive(Clone, Debug)]
pub enum Write {
    /// Open a record, then dispatch its run, once. The order lacks only the record's id.
    Start {
        record: Draft,
        order: Box<Order>,
    },
    Post(Draft),
    /// A further comment of a record.
    PostPart {
        record: CommentId,
        body: String,
    },
    Edit {
        id: CommentId,
        record: Draft,
    },
    /// Cancel a run, if there is one, and then close its record, if that still exists.
    Withdraw {
        id: CommentId,
        run: Option<u64>,
        record: Option<Draft>,
    },
    Commit(Commit),
    OpenPull {
        record: CommentId,
        pull: NewPull,
    },
    SetDraft {
        record: CommentId,
        pull: String,
        draft: bool,
    },
    /// To be made only on a fresh read.
    Move {
        board: Board,
        item: String,
        from: Visit,
        option: String,
    },
    CloseIssue(Closes),
}

#[derive(Clone, Debug)]
pub struct Commit {
    pub record: CommentId,
    pub result: Arc<Checked>,
    pub message: String,
    pub parent: String,
    pub branch: String,
    pub advance: Advance,
}

/// How a branch gets to a new commit.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Advance {
    Create,
    FastForward,
    /// All that the branch held has been merged, so it starts afresh.
    Restart,
}

impl Write {
    /// The record whose outcome depends on this write.
    pub fn stage(&self) -> Option<(CommentId, Stage)> {
        match self {
            Self::Commit(commit) => Some((commit.record, Stage::Commit)),
            Self::OpenPull { record, .. } | Self::SetDraft { record, .. } => {
                Some((*record, Stage::Pull))
            }
            Self::Withdraw { id, run: Some(_), .. } => Some((*id, Stage::Cancel)),
            Self::PostPart { record, .. } => Some((*record, Stage::Parts)),
            _ => None,
        }
    }
}

impl Decision {
    pub(super) fn read(need: Need) -> Self {
        Self { reason: format!("Needs to look up {need:?}."), action: Action::Read(need) }
    }

    pub(super) fn write(write: Write, reason: impl Into<String>) -> Self {
        Self { action: Action::Write(Box::new(write)), reason: reason.into() }
    }

    pub(super) fn wait(wake: Wake, reason: impl Into<String>) -> Self {
        Self { action: Action::Wait(wake), reason: reason.into() }
    }

    pub(super) fn rest(reason: impl Into<String>) -> Self {
        Self::wait(Wake::OnChange, reason)
    }
}

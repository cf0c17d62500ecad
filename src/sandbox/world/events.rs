//! What a verb announces. Each event is one kind of webhook.

use std::collections::BTreeSet;
use std::sync::Arc;

use git2::Oid;
use serde_json::Value;
use tokio::sync::mpsc;

use super::{
    AccountId, Caller, CommentId, InstallationId, IssueId, ItemId, RepoId, ReviewId, RunId, World,
};
use crate::sandbox::Delivery;
use crate::sandbox::shapes::payloads::payload;

/// `extra` is an object of the payload's fields that belong to that action alone, such as `changes`, or null.
#[derive(Clone, Debug)]
pub enum Event {
    Installation {
        action: &'static str,
        installation: InstallationId,
    },
    InstallationRepos {
        action: &'static str,
        installation: InstallationId,
        repos: BTreeSet<RepoId>,
    },
    Member {
        action: &'static str,
        repo: RepoId,
        member: AccountId,
    },
    /// `issues` or `pull_request`, whichever it is.
    Issue {
        action: &'static str,
        issue: IssueId,
        extra: Value,
    },
    Label {
        action: &'static str,
        issue: IssueId,
        label: super::LabelId,
    },
    Transfer {
        from: IssueId,
        to: IssueId,
    },
    Comment {
        action: &'static str,
        comment: CommentId,
        extra: Value,
    },
    /// One of a pair: each of the two issues is the `subject` of one.
    Relation {
        relation: super::Relation,
        added: bool,
        subject: IssueId,
    },
    /// Submitted or dismissed, as its state says.
    Review {
        review: ReviewId,
    },
    Item {
        action: &'static str,
        item: ItemId,
        extra: Value,
    },
    Run {
        action: &'static str,
        run: RunId,
    },
    CheckRun {
        action: &'static str,
        check: super::CheckRunId,
    },
    Status {
        status: super::StatusId,
    },
    Push {
        repo: RepoId,
        name: String,
        before: Option<Oid>,
        after: Option<Oid>,
    },
}

#[derive(Default)]
pub(super) struct Outbox {
    subscribers: Vec<mpsc::UnboundedSender<Delivery>>,
    pending: Arc<()>,
    sent: u64,
}

impl World {
    /// Every webhook that the App is due from now on, in order.
    pub fn subscribe(&mut self) -> mpsc::UnboundedReceiver<Delivery> {
        let (sender, receiver) = mpsc::unbounded_channel();
        self.outbox.subscribers.push(sender);
        receiver
    }

    pub(in crate::sandbox) fn has_undelivered(&self) -> bool {
        Arc::strong_count(&self.outbox.pending) > 1
    }

    /// Call it while the subject still exists: the payload is made at once.
    /// The merge queue hears of checks in this way, as any listener does.
    pub(super) fn emit(&mut self, sender: Caller, event: Event) {
        let checked = match &event {
            Event::CheckRun { action: "completed", check } => Some(self.check_runs[check].repo),
            Event::Status { status } => Some(self.statuses[status].repo),
            _ => None,
        };
        self.deliver(sender, event);
        if let Some(Err(error)) = checked.map(|repo| self.advance_queue(repo)) {
            tracing::error!(%error, "the merge queue could not move");
        }
    }

    fn deliver(&mut self, sender: Caller, event: Event) {
        self.changed();
        self.send(sender, event.clone());
        if let Err(error) = self.trigger_workflows(sender, &event) {
            tracing::error!(%error, "an event's workflows could not be started");
        }
    }

    fn send(&mut self, sender: Caller, event: Event) {
        self.outbox.subscribers.retain(|subscriber| !subscriber.is_closed());
        if self.outbox.subscribers.is_empty() {
            return;
        }
        match payload(self, sender.account(), event) {
            Ok(Some((event, payload))) if self.app_hears(event) => {
                self.outbox.sent += 1;
                let guid = format!("00000000-0000-4000-8000-{:012x}", self.outbox.sent);
                let delivery = Delivery {
                    guid,
                    event,
                    payload,
                    as_form: self.hook.as_form,
                    _pending: self.outbox.pending.clone(),
                };
                let subscribers = &self.outbox.subscribers;
                // The last one gets the original, which saves the usual lone subscriber a deep copy.
                let copies = std::iter::repeat_n(delivery, subscribers.len());
                for (subscriber, copy) in subscribers.iter().zip(copies) {
                    subscriber.send(copy).ok();
                }
            }
            Ok(_) => {}
            Err(error) => tracing::error!(%error, "a webhook could not be made"),
        }
    }
}

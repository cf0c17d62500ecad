//! Which deliveries a task is answering, so that the log leads from a delivery to a card's writes.

use std::collections::BTreeMap;
use std::sync::Arc;

use jiff::Timestamp;
use parking_lot::Mutex;

use super::Task;

/// Deliveries merge in the queue. Only the newest few are named.
const MOST_NAMED: usize = 8;

#[derive(Clone)]
pub(super) struct Cause {
    pub delivery: Arc<str>,
    pub at: Timestamp,
}

#[derive(Default)]
pub(super) struct Trail(Mutex<BTreeMap<Task, Causes>>);

#[derive(Default)]
struct Causes {
    /// They came after the task last read.
    waiting: Vec<Cause>,
    in_hand: Vec<Cause>,
}

impl Trail {
    /// Call it before the task is queued.
    pub fn note(&self, task: &Task, cause: &Cause) {
        add(&mut self.0.lock().entry(task.clone()).or_default().waiting, [cause.clone()]);
    }

    /// For a task that only finds the card which the deliveries were about.
    pub fn hand_on(&self, from: &Task, to: &Task) {
        let causes = self.0.lock().get(from).map(|causes| causes.in_hand.clone());
        causes.iter().flatten().for_each(|cause| self.note(to, cause));
    }

    /// The task is about to read, so it answers all that has come. Returns whether anything had.
    pub fn take_up(&self, task: &Task) -> bool {
        self.0.lock().get_mut(task).is_some_and(|Causes { waiting, in_hand }| {
            let is_news = !waiting.is_empty();
            add(in_hand, waiting.drain(..));
            is_news
        })
    }

    /// The ids of the deliveries in hand, with commas between.
    pub fn deliveries(&self, task: &Task) -> Option<String> {
        let tasks = self.0.lock();
        let ids: Vec<&str> = tasks.get(task)?.in_hand.iter().map(|it| &*it.delivery).collect();
        (!ids.is_empty()).then(|| ids.join(","))
    }

    /// When the oldest delivery in hand came.
    pub fn since(&self, task: &Task) -> Option<Timestamp> {
        Some(self.0.lock().get(task)?.in_hand.first()?.at)
    }

    /// The task has done all that its deliveries asked for.
    pub fn end(&self, task: &Task) {
        let mut tasks = self.0.lock();
        match tasks.get_mut(task) {
            Some(causes) if !causes.waiting.is_empty() => causes.in_hand.clear(),
            _ => drop(tasks.remove(task)),
        }
    }
}

fn add(causes: &mut Vec<Cause>, more: impl IntoIterator<Item = Cause>) {
    causes.extend(more);
    causes.drain(..causes.len().saturating_sub(MOST_NAMED));
}

//! Concurrency groups as GitHub keeps them: in each, one member runs and one waits,
//! and a newcomer cancels the one that waits.

use std::collections::BTreeMap;
use std::sync::Arc;

use parking_lot::Mutex;
use serde_json::Value;
use tokio::sync::OwnedMutexGuard;

use super::cancel::Cancel;
use super::expression::{text, truthy};

#[derive(Default)]
pub struct Groups(Mutex<BTreeMap<(String, String), Group>>);

#[derive(Default)]
struct Group {
    turn: Arc<tokio::sync::Mutex<()>>,
    running: Option<Cancel>,
    waiting: Option<Cancel>,
}

impl Groups {
    /// Waits for a turn in the group that the expanded `concurrency` key names; the turn ends on drop.
    /// Returns `None` at once if it names none, or as soon as `member` is cancelled.
    pub async fn enter(
        &self,
        repository: &str,
        concurrency: &Value,
        member: &Cancel,
    ) -> Option<OwnedMutexGuard<()>> {
        let name = text(concurrency.get("group").unwrap_or(concurrency)).to_lowercase();
        if name.is_empty() || member.is_set() {
            return None;
        }
        let key = (repository.to_owned(), name);
        let turn = {
            let mut groups = self.0.lock();
            groups.retain(|_, group| Arc::strong_count(&group.turn) > 1);
            let group = groups.entry(key.clone()).or_default();
            let overtaken = group.running.take_if(|_| truthy(&concurrency["cancel-in-progress"]));
            overtaken.into_iter().chain(group.waiting.take()).for_each(|other| other.set());
            if let Ok(turn) = group.turn.clone().try_lock_owned() {
                group.running = Some(member.clone());
                return Some(turn);
            }
            group.waiting = Some(member.clone());
            group.turn.clone()
        };
        let turn = tokio::select! {
            turn = turn.lock_owned() => turn,
            () = member.wait() => return None,
        };
        let mut groups = self.0.lock();
        let group = groups.get_mut(&key).filter(|_| !member.is_set())?;
        group.running = group.waiting.take();
        Some(turn)
    }
}

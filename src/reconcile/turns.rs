//! Wakes the cards that wait for room or for another run to end, without reading all of them each time.

use super::queue::When;
use super::site::Site;
use super::{App, SiteTask, Task};

/// Each pass wakes this many more, so a long line starts quickly and stops soon after the room is gone.
const WOKEN_AT_ONCE: usize = 2;

impl App {
    pub(super) fn wake_others(&self, site: &Site) {
        let mut state = site.state.lock();
        if std::mem::take(&mut state.run_ended) {
            std::mem::take(&mut state.followers)
                .into_iter()
                .for_each(|id| self.queue_card(site, id));
            self.queue_in(site, SiteTask::Notices);
        }
        if state.turns.is_empty() {
            return;
        } else if let Some(until) = site.repo.client().tight_until() {
            return self.queue.push(Task::In(site.id.clone(), SiteTask::Turns), When::later(until));
        }
        let factory = state.setup.as_ref().and_then(|setup| setup.factory.as_ref());
        let room = factory
            .map_or(0, |factory| factory.budget.runs_at_once)
            .saturating_sub(state.ledger.running());
        for _ in 0..room.min(WOKEN_AT_ONCE) {
            let longest = state.turns.iter().min_by_key(|(id, since)| {
                (**since, state.cards.get(*id).and_then(|known| known.number))
            });
            let Some(id) = longest.map(|(id, _)| id.clone()) else { break };
            state.turns.remove(&id);
            self.queue_card(site, id);
        }
    }
}

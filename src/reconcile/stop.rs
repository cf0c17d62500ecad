//! A clean stop: no new task is taken, and those under way end.

use std::sync::atomic::Ordering;

use jiff::Timestamp;

use super::App;

impl App {
    /// Makes [`run`](Self::run) return once the tasks under way have ended.
    pub fn stop(&self) {
        self.stopping.store(true, Ordering::Relaxed);
        self.queue.wake();
    }

    pub fn is_stopping(&self) -> bool {
        self.stopping.load(Ordering::Relaxed)
    }

    /// Until when GitHub may not show a write of this process, or of the one before it.
    pub fn unsettled_until(&self) -> Option<Timestamp> {
        let inherited = (!self.settings.clean_start).then_some(self.started);
        let last = self.client.traffic().wrote_at().max(inherited)?;
        Some(last + self.settings.settle).filter(|until| *until > self.clock.now())
    }
}

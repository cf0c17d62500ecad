//! The time of day, from the system or from Tokio's timer, which a test can pause and advance.

use jiff::{SignedDuration, Timestamp};
use tokio::time::Instant;

/// A source of the current time.
#[derive(Clone, Copy, Debug)]
pub enum Clock {
    System,
    /// `origin` plus what Tokio's timer has counted since `start`.
    Timer {
        origin: Timestamp,
        start: Instant,
    },
}

impl Clock {
    /// A clock that shows `origin` now and then follows Tokio's timer.
    pub fn starting_at(origin: Timestamp) -> Self {
        Self::Timer { origin, start: Instant::now() }
    }

    pub fn now(&self) -> Timestamp {
        match self {
            Self::System => Timestamp::now(),
            Self::Timer { origin, start } => *origin + start.elapsed(),
        }
    }

    pub async fn sleep_until(&self, time: Timestamp) {
        let left = time.duration_since(self.now()).max(SignedDuration::ZERO);
        tokio::time::sleep(left.unsigned_abs()).await;
    }
}

//! Cancellation that flows down: from the runners to a run, from a run to its jobs, never upwards.

use futures_util::future::select_all;
use tokio::sync::watch;

/// This level's flag comes last, after those of the levels above.
#[derive(Clone)]
pub struct Cancel(Vec<watch::Sender<bool>>);

impl Cancel {
    pub fn root() -> Self {
        Self(Vec::new()).child()
    }

    pub fn child(&self) -> Self {
        Self(self.0.iter().cloned().chain([watch::Sender::new(false)]).collect())
    }

    pub fn set(&self) {
        self.0.last().map(|flag| flag.send_replace(true));
    }

    pub fn is_set(&self) -> bool {
        self.0.iter().any(|flag| *flag.borrow())
    }

    pub async fn wait(&self) {
        select_all(
            self.0.iter().map(|flag| {
                Box::pin(async { flag.subscribe().wait_for(|set| *set).await.is_ok() })
            }),
        )
        .await;
    }
}

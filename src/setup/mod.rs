//! Creating the GitHub App in the browser, and the folder in which its credentials are kept.

mod home;
mod manifest;
mod page;

use std::time::Duration;

use anyhow::{Context, ensure};

pub use self::home::Home;
pub use self::manifest::{Manifest, Owner, webhook_address};
pub use self::page::Page;
use crate::github::{Client, Installation};

/// GitHub gives a manifest an hour, and no other wait for a person is longer.
const PATIENCE: Duration = Duration::from_hours(1);
const LOOK_EVERY: Duration = Duration::from_secs(1);
/// GitHub may not know a new App at once, and a network may drop out.
const MOST_FAILURES_IN_A_ROW: u32 = 15;

/// Waits until a person has installed the App.
pub async fn installation(app: &Client) -> anyhow::Result<Installation> {
    let looking = async {
        let mut failures = 0;
        loop {
            match app.installations().await.map(|all| all.into_iter().next()) {
                Ok(Some(installation)) => return Ok(installation),
                Ok(None) => failures = 0,
                Err(error) if failures == MOST_FAILURES_IN_A_ROW => return Err(error),
                Err(_) => failures += 1,
            }
            tokio::time::sleep(LOOK_EVERY).await;
        }
    };
    let found = tokio::time::timeout(PATIENCE, looking).await;
    found
        .ok()
        .context("the App was not installed within an hour; `beltline setup` goes on from here")?
        .context("cannot see where the App is installed; `beltline setup` goes on from here")
}

/// Fails unless this person's token can move cards on their own board.
pub async fn check_board_token(person: &Client) -> anyhow::Result<()> {
    let scopes = person.classic_scopes().await.context("cannot sign in with the board token")?;
    ensure!(
        ["project", "repo"].iter().all(|needed| scopes.iter().any(|scope| scope == needed)),
        "the board token is not a classic token with the scopes `project` and `repo`"
    );
    Ok(())
}

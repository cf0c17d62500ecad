//! What a job reads with its own token: one issue and its comments. A failed read would cost a
//! whole run, so an unclear answer is asked for again.

use std::time::Duration;

use jiff::Timestamp;
use serde::Deserialize;

use super::client::Client;
use super::error::{Error, Result};
use crate::card::CommentId;

const PAUSES: [Duration; 3] =
    [Duration::from_millis(200), Duration::from_secs(1), Duration::from_secs(3)];

/// Reads one issue.
pub struct IssueReader {
    client: Client,
    path: String,
}

#[derive(Deserialize)]
pub struct IssueText {
    pub title: String,
    pub body: Option<String>,
}

#[derive(Deserialize)]
pub struct IssueComment {
    pub id: CommentId,
    #[serde(default)]
    pub body: String,
    pub created_at: Timestamp,
    /// Absent once the account is deleted.
    user: Option<User>,
}

#[derive(Deserialize)]
struct User {
    id: u64,
    login: String,
    #[serde(rename = "type")]
    kind: String,
}

impl IssueComment {
    pub fn is_by_bot(&self, id: u64) -> bool {
        self.user.as_ref().is_some_and(|user| user.kind == "Bot" && user.id == id)
    }

    pub fn author(&self) -> &str {
        self.user.as_ref().map_or("ghost", |user| &user.login)
    }
}

impl IssueReader {
    /// `repository` is `owner/name`.
    pub fn new(client: Client, repository: &str, issue: u64) -> Self {
        Self { client, path: format!("/repos/{repository}/issues/{issue}") }
    }

    pub async fn text(&self) -> Result<IssueText> {
        retried(|| self.client.get(&self.path)).await
    }

    /// Oldest first; with `since`, only those written or edited from then on.
    pub async fn comments(&self, since: Option<Timestamp>) -> Result<Vec<IssueComment>> {
        let query = since.map(|since| format!("?since={since:.0}")).unwrap_or_default();
        let path = format!("{}/comments{query}", self.path);
        retried(|| self.client.list(&path)).await
    }
}

async fn retried<T, F: Future<Output = Result<T>>>(read: impl Fn() -> F) -> Result<T> {
    for pause in PAUSES {
        match read().await {
            Err(Error::Unclear(_)) => tokio::time::sleep(pause).await,
            answer => return answer,
        }
    }
    read().await
}

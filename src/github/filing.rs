//! Filing cards: the issues that have keys, and their links and labels. Only `file_card` is unsafe to
//! repeat: its caller must first know that the key is free.

use http::Method;
use jiff::Timestamp;
use serde::Deserialize;
use serde_json::{Value, json};

use super::client::Call;
use super::error::{Error, Result, optional};
use super::installations::Repo;
use super::wire::{Account, actor, escaped};
use crate::card::{Actor, Filed, Keys, Stamp};

#[derive(Deserialize)]
struct Issue {
    id: u64,
    node_id: String,
    number: u64,
    repository_url: String,
    state: String,
    state_reason: Option<String>,
    body: Option<String>,
    user: Option<Account>,
    pull_request: Option<Value>,
    created_at: Timestamp,
}

impl Repo {
    /// Every filed card, or those that changed since a time. The list may lack the newest.
    pub async fn filed_cards(&self, since: Option<Timestamp>) -> Result<Keys> {
        let since = since.map(|since| format!("&since={since:.0}")).unwrap_or_default();
        // Oldest first, so that an issue which is filed meanwhile shifts no page.
        let query = format!("creator={}&state=all&direction=asc{since}", escaped(&self.bot.login));
        let mut keys = Keys::default();
        let take = |page: Vec<Issue>| {
            page.into_iter().filter_map(|it| self.filed(it)).for_each(|it| keys.add(it));
            true
        };
        self.client.pages(&self.path(format!("issues?{query}")), take).await?;
        Ok(keys)
    }

    fn filed(&self, issue: Issue) -> Option<Filed> {
        let is_own = issue.pull_request.is_none() && actor(issue.user, self.bot.id) == Actor::App;
        Some(Filed {
            stamp: Stamp::read(&issue.body?).filter(|_| is_own)?,
            id: issue.node_id,
            number: issue.number,
            open: issue.state == "open",
            created_at: issue.created_at,
        })
    }

    /// `body` comes from [`Stamp::body`].
    pub async fn file_card(&self, title: &str, body: &str, labels: &[String]) -> Result<Filed> {
        let issue = json!({ "title": title, "body": body, "labels": labels });
        let made = self.client.create(&self.path("issues"), issue).await?;
        self.filed(made).ok_or_else(|| Error::Unclear("the new issue shows no key".into()))
    }

    /// Makes `issue` blocked by `blocker`, unless it is. Returns whether that took a write.
    pub async fn add_blocker(&self, issue: u64, blocker: u64) -> Result<bool> {
        let path = self.path(format!("issues/{issue}/dependencies/blocked_by"));
        let present: Vec<Issue> = self.client.list(&path).await?;
        if present.iter().any(|it| self.number_here(it) == Some(blocker)) {
            return Ok(false);
        }
        let link = json!({ "issue_id": self.database_id(blocker).await? });
        self.client.post::<Value>(&path, link).await.map(|_| true)
    }

    /// Makes `child` a sub-issue of `parent`, unless it has a parent. Returns whether that took a write.
    pub async fn add_sub_issue(&self, parent: u64, child: u64) -> Result<bool> {
        if self.parent(child).await?.is_some() {
            return Ok(false);
        }
        let link = json!({ "sub_issue_id": self.database_id(child).await? });
        let path = self.path(format!("issues/{parent}/sub_issues"));
        self.client.post::<Value>(&path, link).await.map(|_| true)
    }

    /// The number of an issue's parent, if it has one in this repository.
    pub async fn parent_of(&self, child: u64) -> Result<Option<u64>> {
        Ok(self.parent(child).await?.and_then(|parent| self.number_here(&parent)))
    }

    async fn parent(&self, child: u64) -> Result<Option<Issue>> {
        optional(self.client.get(&self.path(format!("issues/{child}/parent"))).await)
    }

    fn number_here(&self, issue: &Issue) -> Option<u64> {
        let mut names = issue.repository_url.rsplit('/').zip(self.name.rsplit('/'));
        names.all(|(its, own)| its.eq_ignore_ascii_case(own)).then_some(issue.number)
    }

    /// Whether an issue that is closed was closed as completed.
    pub async fn is_completed(&self, number: u64) -> Result<bool> {
        let issue: Issue = self.client.get(&self.path(format!("issues/{number}"))).await?;
        Ok(issue.state_reason.is_none_or(|reason| reason == "completed"))
    }

    async fn database_id(&self, number: u64) -> Result<u64> {
        Ok(self.client.get::<Issue>(&self.path(format!("issues/{number}"))).await?.id)
    }

    /// GitHub makes a label that the repository lacks.
    pub async fn add_labels(&self, issue: u64, labels: &[String]) -> Result<()> {
        let labels = json!({ "labels": labels });
        self.client
            .post::<Value>(&self.path(format!("issues/{issue}/labels")), labels)
            .await
            .map(drop)
    }

    pub async fn remove_label(&self, issue: u64, label: &str) -> Result<()> {
        let label = escaped(label);
        let answer = self
            .client
            .call(Call::write(
                Method::DELETE,
                &self.path(format!("issues/{issue}/labels/{label}")),
                Value::Null,
            ))
            .await;
        optional(answer).map(drop)
    }
}

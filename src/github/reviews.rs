//! What a panel writes beside its records: reviews, its check run, and the places of a seat that retires.
//! GitHub has no idempotency keys, so each write looks for itself and is safe to repeat.

use std::collections::BTreeMap;

use serde::Deserialize;
use serde_json::{Value, json};

use super::commits::Sha;
use super::error::Result;
use super::installations::Repo;
use super::wire::{Account, actor};
use crate::card::{Actor, CommentId, NewReview, PanelCheck};

/// A check run of the App's, as GitHub last showed it.
#[derive(Clone, Debug, Deserialize)]
pub struct OwnCheck(Value);

impl OwnCheck {
    pub fn is_for(&self, check: &PanelCheck) -> bool {
        self.0["name"] == check.name && self.0["head_sha"] == check.commit
    }
}

impl Repo {
    /// Posts a record's review, unless the pull request has it.
    pub async fn post_review(&self, record: CommentId, review: &NewReview) -> Result<()> {
        let key = format!("<!-- beltline-review {record} -->");
        if self.has_review(review.pull, &key).await? {
            return Ok(());
        }
        let post = async |text: &str, comments: Value| {
            let (commit, text) = (&review.commit, format!("{key}\n{text}"));
            let body = json!({ "commit_id": commit, "event": "COMMENT", "body": text, "comments": comments });
            self.client
                .create::<Value>(&self.path(format!("pulls/{}/reviews", review.pull)), body)
                .await
                .map(drop)
        };
        match post(&review.body, json!(review.inline)).await {
            // One line outside the diff spoils the whole review, and GitHub words that in many ways.
            Err(error) if error.is_status(422) && !review.inline.is_empty() => {
                post(&review.plain, json!([])).await
            }
            posted => posted,
        }
    }

    /// Anyone can write the key, so only the App's own reviews count.
    async fn has_review(&self, pull: u64, key: &str) -> Result<bool> {
        #[derive(Deserialize)]
        struct Listed {
            user: Option<Account>,
            body: Option<String>,
        }
        let is_it = |Listed { user, body }| {
            actor(user, self.bot.id) == Actor::App && body.is_some_and(|it| it.starts_with(key))
        };
        let mut found = false;
        let path = self.path(format!("pulls/{pull}/reviews"));
        let read = self.client.pages(&path, |page: Vec<Listed>| {
            found = page.into_iter().any(is_it);
            !found
        });
        read.await?;
        Ok(found)
    }

    /// Makes the App's one check run of this name on the commit say this. `known` is that run, if it was
    /// written too recently to trust a read.
    pub async fn set_check(&self, check: &PanelCheck, known: Option<OwnCheck>) -> Result<OwnCheck> {
        let conclusion = if check.passed { "success" } else { "failure" };
        let output = json!({ "title": check.title, "summary": check.summary });
        let found = match known {
            Some(OwnCheck(run)) => Some(run),
            None => self.own_check_run(&check.commit, &check.name).await?,
        };
        let Some(run) = found else {
            let body = json!({ "name": check.name, "head_sha": check.commit, "conclusion": conclusion, "output": output });
            return self.client.create(&self.path("check-runs"), body).await;
        };
        let says = |part: &str| run["output"][part] == output[part];
        if run["conclusion"] == conclusion && says("title") && says("summary") {
            return Ok(OwnCheck(run));
        }
        let body = json!({ "conclusion": conclusion, "output": output });
        self.client.patch(&self.path(format!("check-runs/{}", run["id"])), body).await
    }

    /// How many places come before the one for a review of `commit`. A place that was claimed for that
    /// commit is still its own: the answer to the claim was lost, or the start after it failed.
    pub async fn places(&self, seat: &str, commit: Option<&str>) -> Result<usize> {
        let claims = self.claims(seat).await?;
        let own = claims.iter().find(|(_, holder)| Some(holder.as_str()) == commit);
        let highest = claims.keys().next_back().copied().unwrap_or(0);
        Ok(own.map_or(highest, |(number, _)| number.saturating_sub(1)))
    }

    /// `place` is `SEAT/NUMBER`. False if it was claimed for another commit.
    pub async fn claim_place(&self, place: &str, commit: &str) -> Result<bool> {
        let body = json!({ "ref": format!("refs/beltline/seats/{place}"), "sha": commit });
        match self.client.post::<Value>(&self.path("git/refs"), body).await {
            Err(error) if error.is_status(422) && error.to_string().contains("already exists") => {
                let (seat, number) = place.split_once('/').unwrap_or_default();
                let claims = self.claims(seat).await?;
                Ok(claims.iter().any(|(it, holder)| it.to_string() == number && holder == commit))
            }
            answer => answer.map(|_| true),
        }
    }

    /// The commit that each place of a seat was claimed for. GitHub does not page this list.
    async fn claims(&self, seat: &str) -> Result<BTreeMap<usize, String>> {
        #[derive(Deserialize)]
        struct Reference {
            #[serde(rename = "ref")]
            name: String,
            object: Sha,
        }
        let path = self.path(format!("git/matching-refs/beltline/seats/{seat}"));
        let all: Vec<Reference> = self.client.get(&path).await?;
        let claim =
            |it: Reference| Some((it.name.rsplit('/').next()?.parse().ok()?, it.object.sha));
        Ok(all.into_iter().filter_map(claim).collect())
    }
}

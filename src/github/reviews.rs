//! What a panel writes beside its records: reviews, its check run, and the places of a seat that retires.

use serde_json::{Value, json};

use super::error::Result;
use super::installations::Repo;
use crate::card::{CommentId, NewReview, PanelCheck};

impl Repo {
    pub async fn post_review(&self, record: CommentId, review: &NewReview) -> Result<()> {
        let body = format!("<!-- beltline-review {record} -->\n{}", review.body);
        let body = json!({ "commit_id": review.commit, "event": "COMMENT", "body": body, "comments": review.inline });
        self.client
            .create::<Value>(&self.path(format!("pulls/{}/reviews", review.pull)), body)
            .await
            .map(drop)
    }

    pub async fn set_check(&self, check: &PanelCheck) -> Result<()> {
        let conclusion = if check.passed { "success" } else { "failure" };
        let output = json!({ "title": check.title, "summary": check.summary });
        let body = json!({ "name": check.name, "head_sha": check.commit, "conclusion": conclusion, "output": output });
        self.client.post::<Value>(&self.path("check-runs"), body).await.map(drop)
    }

    /// The highest place that is taken.
    pub async fn places(&self, seat: &str) -> Result<usize> {
        let refs: Vec<Value> = self
            .client
            .get(&self.path(format!("git/matching-refs/beltline/seats/{seat}/")))
            .await?;
        Ok(refs
            .iter()
            .filter_map(|it| it["ref"].as_str()?.rsplit('/').next()?.parse().ok())
            .max()
            .unwrap_or(0))
    }

    /// False if another card has taken it.
    pub async fn claim_place(&self, place: &str, commit: &str) -> Result<bool> {
        let body = json!({ "ref": format!("refs/beltline/seats/{place}"), "sha": commit });
        match self.client.post::<Value>(&self.path("git/refs"), body).await {
            Err(error) if error.is_status(422) && error.to_string().contains("already exists") => {
                Ok(false)
            }
            answer => answer.map(|_| true),
        }
    }
}

//! Pull requests: opening one, changing whether it is a draft, and its reviews' remarks.

use jiff::Timestamp;
use serde::Deserialize;
use serde_json::{Value, json};

use super::error::Result;
use super::installations::Repo;
use crate::card::{NewPull, Pull, PullStatus, Remark};

impl Repo {
    pub async fn open_pull(&self, pull: &NewPull) -> Result<Pull> {
        #[derive(Deserialize)]
        struct Made {
            node_id: String,
            number: u64,
            head: Head,
            created_at: Timestamp,
        }
        #[derive(Deserialize)]
        struct Head {
            sha: String,
        }
        let body = json!({ "title": pull.title, "body": pull.body, "head": pull.branch, "base": pull.base, "draft": pull.draft });
        let made: Made = self.client.create(&self.path("pulls"), body).await?;
        Ok(Pull {
            id: made.node_id,
            number: made.number,
            state: PullStatus::Open,
            draft: pull.draft,
            head: made.head.sha,
            base: pull.base.clone(),
            conflicts: None,
            in_queue: false,
            lacks_reviews: true,
            created_at: made.created_at,
            reviews: Vec::new(),
        })
    }

    /// A review's comments on lines.
    pub async fn remarks(&self, pull: u64, review: u64) -> Result<Vec<Remark>> {
        // The review's own list has no line numbers.
        let mut remarks: Vec<Remark> =
            self.client.list(&self.path(format!("pulls/{pull}/comments"))).await?;
        remarks.retain(|remark| remark.pull_request_review_id == Some(review));
        Ok(remarks)
    }

    pub async fn set_draft(&self, pull: &str, draft: bool) -> Result<()> {
        let document = if draft {
            include_str!("graphql/pull_draft.graphql")
        } else {
            include_str!("graphql/pull_ready.graphql")
        };
        self.client.graphql::<Value>(document, json!({ "id": pull })).await.map(drop)
    }
}

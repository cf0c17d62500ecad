//! Comparing commits, and merging: a pull request, through the queue, or one branch into another.

use http::Method as Verb;
use serde::Deserialize;
use serde_json::{Value, json};

use super::client::Call;
use super::error::{Error, Result};
use super::installations::Repo;
use super::wire::escaped;
use crate::card::{ChangedFile, Diff, MergeState, MergeStatus, Merged, Pull};
use crate::config::Method;

/// GitHub lists no more files than these for a comparison, and for a pull request.
const COMPARED_FILES: usize = 300;
const PULL_FILES: usize = 3_000;

impl Repo {
    /// What `head` has changed since it parted from `base`. The files of `pull`, whose head it is, stand in
    /// where a comparison cannot list them all, or `base` is `head` itself.
    pub async fn diff(&self, base: &str, head: &str, pull: Option<u64>) -> Result<Diff> {
        #[derive(Deserialize)]
        struct Comparison {
            ahead_by: u64,
            behind_by: u64,
            #[serde(default)]
            files: Vec<ChangedFile>,
        }
        let range = format!("{}...{}", escaped(base), escaped(head));
        let Comparison { ahead_by, behind_by, files } =
            self.client.get(&self.path(format!("compare/{range}?per_page=1"))).await?;
        let (is_contained, is_ahead) = (ahead_by == 0, behind_by == 0);
        let Some(pull) = pull.filter(|_| files.len() >= COMPARED_FILES || base == head) else {
            return Ok(Diff {
                is_truncated: files.len() >= COMPARED_FILES,
                files,
                is_contained,
                is_ahead,
            });
        };
        let files: Vec<ChangedFile> =
            self.client.list(&self.path(format!("pulls/{pull}/files"))).await?;
        Ok(Diff { is_truncated: files.len() >= PULL_FILES, files, is_contained, is_ahead })
    }

    pub async fn merge_state(&self, pull: &str) -> Result<MergeState> {
        let answer: Value = self
            .client
            .graphql(include_str!("graphql/merge_state.graphql"), json!({ "pull": pull }))
            .await?;
        let (pull, allows) = (&answer["node"], &answer["node"]["repository"]);
        let methods = [
            (&pull["isMergeQueueEnabled"], Method::Queue),
            (&allows["mergeCommitAllowed"], Method::Merge),
            (&allows["squashMergeAllowed"], Method::Squash),
        ];
        Ok(MergeState {
            head: pull["headRefOid"].as_str().unwrap_or_default().to_owned(),
            status: MergeStatus::deserialize(&pull["mergeStateStatus"])
                .unwrap_or(MergeStatus::Unknown),
            usual: methods
                .into_iter()
                .find(|(allowed, _)| **allowed == true)
                .map_or(Method::Rebase, |(_, method)| method),
        })
    }

    /// Merges or queues a pull request, only if its head is still the one that was judged.
    pub async fn merge_pull(&self, pull: &Pull, method: Method, title: &str) -> Result<()> {
        if method == Method::Queue {
            let variables = json!({ "pull": pull.id, "head": pull.head });
            return self
                .client
                .graphql::<Value>(include_str!("graphql/enqueue.graphql"), variables)
                .await
                .map(drop);
        }
        let body = json!({ "sha": pull.head, "merge_method": method, "commit_title": title });
        self.client
            .call(Call::write(Verb::PUT, &self.path(format!("pulls/{}/merge", pull.number)), body))
            .await
            .map(drop)
    }

    pub async fn dequeue(&self, pull: &str) -> Result<()> {
        self.client
            .graphql::<Value>(include_str!("graphql/dequeue.graphql"), json!({ "pull": pull }))
            .await
            .map(drop)
    }

    /// Repeating this changes nothing.
    pub async fn merge_into(&self, branch: &str, commit: &str, message: &str) -> Result<Merged> {
        let body = json!({ "base": branch, "head": commit, "commit_message": message });
        match self.client.post::<Value>(&self.path("merges"), body).await {
            Ok(made) => Ok(made["sha"]
                .as_str()
                .map_or(Merged::Nothing, |commit| Merged::As(commit.to_owned()))),
            // A protected branch refuses with the same status.
            Err(Error::Refused { status: 409, message })
                if message.to_lowercase().contains("conflict") =>
            {
                Ok(Merged::Conflict)
            }
            Err(error) => Err(error),
        }
    }
}

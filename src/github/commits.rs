//! Builds commits through the Git data API. With no author given, GitHub signs them as the App, and
//! moving a branch to one starts CI.

use std::collections::BTreeMap;

use serde::Deserialize;
use serde_json::{Value, json};

use super::error::{Error, Result};
use super::installations::Repo;
use super::wire::escaped;
use crate::card::{Change, Content};

/// GitHub times out on a large tree, so one is built in batches.
const BATCH_FILES: usize = 250;
const BATCH_BYTES: usize = 2 << 20;

#[derive(Deserialize)]
pub(super) struct Sha {
    pub sha: String,
}

/// How a branch gets to a new commit.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
enum Update {
    FastForward,
    Force,
}

impl Repo {
    pub async fn tree_of(&self, commit: &str) -> Result<String> {
        #[derive(Deserialize)]
        struct Commit {
            tree: Sha,
        }
        Ok(self
            .client
            .get::<Commit>(&self.path(format!("git/commits/{}", escaped(commit))))
            .await?
            .tree
            .sha)
    }

    /// Applies changes to a tree. They must give the tree `expected`, which is what the job saw.
    /// `uploads` keeps the ids of the files that are uploaded, by path, for another try.
    pub async fn build_tree(
        &self,
        base: &str,
        changes: &[Change],
        expected: &str,
        uploads: &mut BTreeMap<String, String>,
    ) -> Result<()> {
        // Deletions go first and alone: a file may take the place of a folder, or a folder of a file.
        let (deleted, written): (Vec<_>, Vec<_>) =
            changes.iter().partition(|change| change.content == Content::Deleted);
        let mut tree = base.to_owned();
        let replaces = |new: &&Change| {
            deleted.iter().any(|old| nested(&old.path, &new.path) || nested(&new.path, &old.path))
        };
        let groups = if written.iter().any(replaces) {
            vec![deleted, written]
        } else {
            vec![[written, deleted].concat()]
        };
        for group in groups {
            let (mut entries, mut bytes) = (Vec::new(), 0);
            for (index, change) in group.iter().enumerate() {
                let mut entry = json!({ "path": change.path, "mode": change.mode, "type": "blob" });
                match &change.content {
                    Content::Object(blob) => entry["sha"] = json!(blob),
                    Content::Deleted => entry["sha"] = Value::Null,
                    Content::Text(text) if text.len() <= BATCH_BYTES => {
                        bytes += text.len();
                        entry["content"] = json!(text);
                    }
                    Content::Text(text) => {
                        entry["sha"] = json!(self.blob(change, text, "utf-8", uploads).await?)
                    }
                    Content::Base64(encoded) => {
                        entry["sha"] = json!(self.blob(change, encoded, "base64", uploads).await?)
                    }
                }
                entries.push(entry);
                if entries.len() >= BATCH_FILES || bytes >= BATCH_BYTES || index + 1 == group.len()
                {
                    let body = json!({ "base_tree": tree, "tree": std::mem::take(&mut entries) });
                    tree = self.client.post::<Sha>(&self.path("git/trees"), body).await?.sha;
                    bytes = 0;
                }
            }
        }
        if tree == expected {
            Ok(())
        } else {
            Err(Error::Unusable(format!(
                "the listed changes give tree {tree}, which is not the job's"
            )))
        }
    }

    async fn blob(
        &self,
        change: &Change,
        content: &str,
        encoding: &str,
        uploads: &mut BTreeMap<String, String>,
    ) -> Result<String> {
        if !uploads.contains_key(&change.path) {
            let body = json!({ "content": content, "encoding": encoding });
            uploads.insert(
                change.path.clone(),
                self.client.post::<Sha>(&self.path("git/blobs"), body).await?.sha,
            );
        }
        Ok(uploads[&change.path].clone())
    }

    pub async fn commit(&self, message: &str, tree: &str, parents: &[String]) -> Result<String> {
        let body = json!({ "message": message, "tree": tree, "parents": parents });
        Ok(self.client.post::<Sha>(&self.path("git/commits"), body).await?.sha)
    }

    pub async fn create_branch(&self, branch: &str, commit: &str) -> Result<()> {
        let body = json!({ "ref": format!("refs/heads/{branch}"), "sha": commit });
        self.client.post::<Value>(&self.path("git/refs"), body).await.map(drop)
    }

    pub async fn advance_branch(&self, branch: &str, commit: &str) -> Result<()> {
        self.set_branch(branch, commit, Update::FastForward).await
    }

    /// Only for a branch whose every commit has been merged.
    pub async fn restart_branch(&self, branch: &str, commit: &str) -> Result<()> {
        self.set_branch(branch, commit, Update::Force).await
    }

    async fn set_branch(&self, branch: &str, commit: &str, update: Update) -> Result<()> {
        let branch: Vec<String> = branch.split('/').map(escaped).collect();
        let body = json!({ "sha": commit, "force": update == Update::Force });
        self.client
            .patch::<Value>(&self.path(format!("git/refs/heads/{}", branch.join("/"))), body)
            .await
            .map(drop)
    }
}

fn nested(folder: &str, path: &str) -> bool {
    path.strip_prefix(folder).is_some_and(|rest| rest.starts_with('/'))
}

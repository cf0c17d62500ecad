//! Keeps a record's attachments in a commit under a ref that is no branch: it starts no workflow, and a
//! clone does not fetch it.

use serde::Deserialize;
use serde_json::{Value, json};

use super::commits::Sha;
use super::error::{Result, optional};
use super::installations::Repo;
use crate::card::{Attachment, CommentId, Tip};

impl Repo {
    /// Returns the commit, which is made only if the record has none. It goes on top of `base`, since
    /// GitHub may refuse a ref whose workflow files are not those of some branch.
    pub async fn attach(
        &self,
        record: CommentId,
        base: &Tip,
        files: &[Attachment],
    ) -> Result<String> {
        #[derive(Deserialize)]
        struct Reference {
            object: Sha,
        }
        let name = format!("beltline/attachments/{record}");
        let path = self.path(format!("git/ref/{name}"));
        if let Some(Reference { object }) = optional(self.client.get(&path).await)? {
            return Ok(object.sha);
        }
        let mut entries = Vec::new();
        for file in files {
            let body = json!({ "content": file.base64, "encoding": "base64" });
            let Sha { sha } = self.client.post(&self.path("git/blobs"), body).await?;
            entries
                .push(json!({ "path": file.name, "mode": "100644", "type": "blob", "sha": sha }));
        }
        let tree: Sha = self
            .client
            .post(&self.path("git/trees"), json!({ "base_tree": base.tree, "tree": entries }))
            .await?;
        let commit = self
            .commit(
                &format!("Attachments of record {record}"),
                &tree.sha,
                std::slice::from_ref(&base.commit),
            )
            .await?;
        let body = json!({ "ref": format!("refs/{name}"), "sha": commit });
        self.client.post::<Value>(&self.path("git/refs"), body).await?;
        Ok(commit)
    }
}

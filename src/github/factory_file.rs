//! Reads the factory file from the default branch, as it is and as it was.

use serde::Deserialize;
use serde_json::{Value, json};

use super::error::Result;
use super::installations::Repo;
use super::wire::Node;

#[derive(Debug, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct FactoryFile {
    #[serde(default)]
    pub oid: String,
    text: Option<String>,
    #[serde(default)]
    is_truncated: bool,
}

impl FactoryFile {
    /// `None` for a file that is not UTF-8, or is too large for GitHub to give whole.
    pub fn text(&self) -> Option<&str> {
        self.text.as_deref().filter(|_| !self.is_truncated)
    }
}

impl Repo {
    pub async fn factory_file(&self) -> Result<Option<FactoryFile>> {
        self.file(crate::config::FILE).await
    }

    /// Any file of the default branch.
    pub async fn file(&self, path: &str) -> Result<Option<FactoryFile>> {
        #[derive(Deserialize)]
        struct Repository {
            file: Option<FactoryFile>,
        }
        let variables = json!({ "repository": self.id, "file": format!("HEAD:{path}") });
        let answer: Node<Repository> =
            self.client.graphql(include_str!("graphql/file.graphql"), variables).await?;
        Ok(answer.node.and_then(|repository| repository.file))
    }

    /// The file's last twenty versions, newest first.
    pub async fn factory_history(&self) -> Result<Vec<FactoryFile>> {
        let variables = json!({ "repository": self.id });
        let answer: Value =
            self.client.graphql(include_str!("graphql/factory_history.graphql"), variables).await?;
        let commits = answer["node"]["defaultBranchRef"]["target"]["history"]["nodes"]
            .as_array()
            .into_iter()
            .flatten();
        Ok(commits
            .filter_map(|commit| FactoryFile::deserialize(&commit["file"]["object"]).ok())
            .collect())
    }
}

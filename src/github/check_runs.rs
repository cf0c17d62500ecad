//! The App's own check run on a pull request that changes the factory, and the reads that lead up to it.

use std::collections::BTreeSet;

use jiff::Timestamp;
use serde::{Deserialize, Serialize};
use serde_json::{Value, json};

use super::error::{Error, Result};
use super::factory_file::FactoryFile;
use super::installations::Repo;
use super::wire::{Node, escaped};
use crate::config::{FILE, FOLDER};

/// The name of the check run.
const FACTORY_CHECK: &str = "Beltline factory file";
/// GitHub lists no more of a pull request's files, and takes no more annotations in one request.
const MAX_FILES: usize = 3_000;
const MAX_ANNOTATIONS: usize = 50;

#[derive(Clone, Debug, PartialEq, Eq, Deserialize)]
pub struct OpenPull {
    pub number: u64,
    pub head: Tip,
    pub updated_at: Timestamp,
}

#[derive(Clone, Debug, PartialEq, Eq, Deserialize)]
pub struct Tip {
    pub sha: String,
}

/// The factory as one commit has it.
pub struct Proposed {
    pub file: Option<FactoryFile>,
    /// The files in the instructions' folder, by their paths from there.
    pub instructions: BTreeSet<String>,
}

#[derive(Clone, Copy, Serialize)]
#[serde(rename_all = "lowercase")]
pub enum Mark {
    Success,
    Failure,
    Neutral,
}

pub struct FactoryCheck {
    pub mark: Mark,
    pub title: String,
    /// Markdown.
    pub summary: String,
    /// Plain text, each with its line of the factory file.
    pub notes: Vec<(usize, String)>,
}

impl Repo {
    /// The hundred open pull requests that changed last; `None` if they are as they were.
    pub async fn open_pulls(&self, etag: &mut Option<String>) -> Result<Option<Vec<OpenPull>>> {
        let path = self.path("pulls?state=open&sort=updated&direction=desc&per_page=100");
        self.client.get_changed(&path, etag).await
    }

    /// Whether a pull request changes the factory file or its folder, or has too many files to tell.
    pub async fn changes_factory(&self, pull: u64) -> Result<bool> {
        #[derive(Deserialize)]
        struct File {
            filename: String,
            previous_filename: Option<String>,
        }
        let is_factory = |path: &String| {
            path == FILE || path.strip_prefix(FOLDER).is_some_and(|rest| rest.starts_with('/'))
        };
        let (mut found, mut count) = (false, 0);
        let path = self.path(format!("pulls/{pull}/files"));
        let read = self.client.pages(&path, |files: Vec<File>| {
            count += files.len();
            found = files
                .iter()
                .any(|file| file.previous_filename.iter().chain([&file.filename]).any(is_factory));
            !found
        });
        read.await?;
        Ok(found || count >= MAX_FILES)
    }

    pub async fn proposed(&self, commit: &str) -> Result<Proposed> {
        #[derive(Deserialize)]
        struct Repository {
            file: Option<FactoryFile>,
            folder: Option<Folder>,
        }
        #[derive(Deserialize)]
        struct Folder {
            oid: Option<String>,
        }
        #[derive(Default, Deserialize)]
        struct Tree {
            tree: Vec<Entry>,
            truncated: bool,
        }
        #[derive(Deserialize)]
        struct Entry {
            path: String,
            #[serde(rename = "type")]
            kind: String,
        }
        let variables = json!({ "repository": self.id, "file": format!("{commit}:{FILE}"), "folder": format!("{commit}:{FOLDER}") });
        let answer: Node<Repository> =
            self.client.graphql(include_str!("graphql/proposal.graphql"), variables).await?;
        let Repository { file, folder } =
            answer.node.ok_or_else(|| Error::Unclear(format!("{} is out of sight", self.name)))?;
        let Tree { tree, truncated } = match folder.and_then(|folder| folder.oid) {
            Some(id) => self.client.get(&self.path(format!("git/trees/{id}?recursive=1"))).await?,
            None => Tree::default(),
        };
        if truncated {
            return Err(Error::TooLarge(format!("{FOLDER} has more files than GitHub lists")));
        }
        let files = tree.into_iter().filter(|entry| entry.kind == "blob");
        Ok(Proposed { file, instructions: files.map(|entry| entry.path).collect() })
    }

    pub async fn has_factory_check(&self, commit: &str) -> Result<bool> {
        Ok(self.own_check_run(commit, FACTORY_CHECK).await?.is_some())
    }

    /// The App's latest check run of this name on a commit. Any App can use the name.
    pub(super) async fn own_check_run(&self, commit: &str, name: &str) -> Result<Option<Value>> {
        let (slug, mut found) = (self.bot.login.trim_end_matches("[bot]"), None);
        let path = self.path(format!("commits/{commit}/check-runs?check_name={}", escaped(name)));
        let read = self.client.pages(&path, |page: Value| {
            let mut runs = page["check_runs"].as_array().into_iter().flatten();
            found = runs.find(|run| run["app"]["slug"] == slug).cloned();
            found.is_none()
        });
        read.await?;
        Ok(found)
    }

    pub async fn add_factory_check(&self, commit: &str, check: &FactoryCheck) -> Result<()> {
        let annotation = |(line, text): &(usize, String)| json!({ "path": FILE, "start_line": line, "end_line": line, "annotation_level": "failure", "message": text });
        let annotations: Vec<_> =
            check.notes.iter().take(MAX_ANNOTATIONS).map(annotation).collect();
        let body = json!({
            "name": FACTORY_CHECK, "head_sha": commit, "status": "completed", "conclusion": check.mark,
            "output": { "title": check.title, "summary": check.summary, "annotations": annotations },
        });
        self.client.create::<Value>(&self.path("check-runs"), body).await.map(drop)
    }
}

//! What gates judge a card by, besides its records: checks, diffs, reviews' remarks, related issues.

use std::ops::Range;

use jiff::Timestamp;
use serde::{Deserialize, Deserializer};

use super::marker::Attempt;
use super::snapshot::Item;
use crate::config::Method;

/// All that has reported on one commit.
#[derive(Clone, Debug, Default)]
pub struct Checks {
    /// Oldest first, superseded ones too.
    pub reports: Vec<Check>,
    pub runs: Vec<CiRun>,
}

/// A check run or a commit status.
#[derive(Clone, Debug)]
pub struct Check {
    pub name: String,
    /// The slug of the App that made it; empty for a status.
    pub source: String,
    /// Made by this App.
    pub is_own: bool,
    pub state: CheckState,
    pub ended: Option<Timestamp>,
    pub url: Option<String>,
    pub summary: String,
    /// For an Actions job, its run and its own id.
    pub run: Option<u64>,
    pub job: Option<u64>,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub enum CheckState {
    Pending,
    Passed,
    Skipped,
    /// With GitHub's word for it.
    Failed(String),
}

/// A workflow run on a commit. It shows that checks are coming before they register.
#[derive(Clone, Debug)]
pub struct CiRun {
    pub attempt: Attempt,
    pub name: String,
    /// Its workflow and event. A later run of the same kind supersedes it.
    pub kind: String,
    pub is_station: bool,
    pub state: CheckState,
    pub started: Timestamp,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Log {
    Job(u64),
    Run(Attempt),
}

/// What one commit has changed since it parted from another.
#[derive(Clone, Debug, Default)]
pub struct Diff {
    pub files: Vec<ChangedFile>,
    /// GitHub lists no more than these.
    pub is_truncated: bool,
    /// The other commit has all of this one's history.
    pub is_contained: bool,
    /// This commit has all of the other's history.
    pub is_ahead: bool,
}

#[derive(Clone, Debug, Deserialize)]
pub struct ChangedFile {
    #[serde(rename = "filename")]
    pub path: String,
    #[serde(rename = "previous_filename")]
    pub previous: Option<String>,
    pub sha: Option<String>,
    pub status: String,
    #[serde(rename = "changes")]
    pub lines: u64,
    /// The lines of the new file that the patch shows. GitHub gives no patch for a large or binary file.
    #[serde(rename = "patch", default, deserialize_with = "hunks")]
    pub hunks: Vec<Range<u64>>,
}

/// From each `@@ -a,b +c,d @@`.
fn hunks<'de, D: Deserializer<'de>>(patch: D) -> Result<Vec<Range<u64>>, D::Error> {
    let hunk = |line: &str| {
        let new = line.strip_prefix("@@ ")?.split(' ').nth(1)?.strip_prefix('+')?;
        let (start, length) = new.split_once(',').unwrap_or((new, "1"));
        let start: u64 = start.parse().ok()?;
        Some(start..start.saturating_add(length.parse().ok()?))
    };
    Ok(Option::<String>::deserialize(patch)?.unwrap_or_default().lines().filter_map(hunk).collect())
}

impl Diff {
    /// Whether a review can comment on this line.
    pub fn shows(&self, path: &str, line: u64) -> bool {
        let file = self.files.iter().find(|file| file.path == path);
        file.is_some_and(|file| file.hunks.iter().any(|hunk| hunk.contains(&line)))
    }

    /// Every path that is touched, the old ones of renamed files too.
    pub fn paths(&self) -> impl Iterator<Item = &str> {
        self.files
            .iter()
            .flat_map(|file| [&file.path].into_iter().chain(&file.previous))
            .map(String::as_str)
    }
}

/// Whether GitHub would merge a pull request now.
#[derive(Clone, Debug)]
pub struct MergeState {
    pub head: String,
    pub status: MergeStatus,
    /// The method to use where the step names none.
    pub usual: Method,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Deserialize)]
#[serde(rename_all = "SCREAMING_SNAKE_CASE")]
pub enum MergeStatus {
    #[serde(alias = "HAS_HOOKS", alias = "UNSTABLE")]
    Clean,
    Behind,
    #[serde(alias = "DRAFT")]
    Blocked,
    Dirty,
    #[serde(other)]
    Unknown,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Merged {
    As(String),
    /// The branch had it all already.
    Nothing,
    Conflict,
}

/// A review's comment on a line.
#[derive(Clone, Debug, Deserialize)]
pub struct Remark {
    pub pull_request_review_id: Option<u64>,
    pub path: String,
    pub line: Option<u64>,
    pub original_line: Option<u64>,
    pub body: String,
}

#[derive(Clone, Debug, Default)]
pub struct Relations {
    pub parent: Option<Parent>,
    pub children: Vec<Relative>,
    pub blockers: Vec<Relative>,
}

#[derive(Clone, Debug)]
pub struct Parent {
    /// The branch that holds its work; `None` if it is in another repository.
    pub branch: Option<String>,
    pub open: bool,
    pub labels: Vec<String>,
    pub items: Vec<Item>,
}

#[derive(Clone, Debug, PartialEq)]
pub struct Relative {
    /// `None` for an issue that the App cannot see, which counts as open.
    pub number: Option<u64>,
    pub open: bool,
    pub completed: bool,
}

//! What a card changes, read from its commits. The working tree has no say: it holds the default
//! branch's agent configuration, and a `.gitattributes` of the card's could hide a file's lines.

use std::path::Path;
use std::process::Command;

use anyhow::{Context, Result};
use tempfile::TempDir;

use super::git;
use crate::card::Order;

/// For before the worker starts, while the workspace's `.git` can be trusted.
pub struct Diffs<'a> {
    workspace: &'a Path,
    head: &'a str,
    pub merge_base: String,
    empty: TempDir,
}

impl<'a> Diffs<'a> {
    pub fn of(workspace: &'a Path, Order { head, base, .. }: &'a Order) -> Result<Self> {
        let tracking = format!("refs/remotes/origin/{base}");
        let found = git::run(git::plain(workspace).args(["merge-base", head, &tracking]), b"")
            .with_context(|| {
                format!("{head} shares no history with `{base}`, so it has no diff")
            })?;
        let merge_base = String::from_utf8(found)?.trim().to_owned();
        Ok(Self { workspace, head, merge_base, empty: TempDir::new()? })
    }

    /// Every path that differs from the merge base, each ending in NUL.
    pub fn paths(&self) -> Result<Vec<u8>> {
        git::run(self.diff().args(["-z", "--name-only", &self.merge_base, self.head]), b"")
    }

    /// Writes the patch from the commit `from` to a file, which may be of any size.
    pub fn write(&self, from: &str, file: &Path) -> Result<()> {
        let mut diff = self.diff();
        diff.args(["--patch", "--find-renames", "--output"]).arg(file).args([from, self.head]);
        git::run(&mut diff, b"").map(drop).context("cannot write the diff")
    }

    fn diff(&self) -> Command {
        let empty = self.empty.path();
        let mut git = git::plain(empty);
        git.env("GIT_DIR", self.workspace.join(".git")).env("GIT_WORK_TREE", empty);
        git.env("GIT_INDEX_FILE", empty.join("index"));
        git.args(["-c", "core.quotePath=false", "diff-tree", "-r", "--ignore-submodules=none"]);
        git
    }
}

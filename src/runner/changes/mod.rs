//! Turns what a worker did to the working tree into a result's `files` and `tree`. A change that the
//! App would refuse is left out here, so that the rest of the work is kept.

mod store;

use std::collections::BTreeSet;
use std::path::Path;

use anyhow::{Result, ensure};
use base64::Engine;
use base64::engine::general_purpose::STANDARD;

use self::store::{Difference, Staged, Store};
use crate::card::{Change, Content, Mode, Refusal, RunResult, refusal};
use crate::config::CommitScope;

/// In base64 this is as much as GitHub takes in one blob.
const FILE_BYTES: u64 = 30 << 20;

/// The working tree before the worker starts.
pub struct Baseline<'a> {
    store: Store<'a>,
    scope: &'a CommitScope,
    /// What already differs from the commit, such as the set-up action's files. It is not the worker's doing.
    before: Staged,
}

pub struct Collected {
    pub files: Vec<Change>,
    pub tree: Option<String>,
    /// A path and a reason on each line.
    pub left_out: Vec<String>,
}

impl<'a> Baseline<'a> {
    /// `head` is the commit that is checked out; `state` is a folder outside the workspace.
    pub fn take(
        workspace: &'a Path,
        state: &Path,
        head: &'a str,
        scope: &'a CommitScope,
    ) -> Result<Self> {
        let store = Store::copy(workspace, state, head)?;
        Ok(Self { before: store.stage()?, store, scope })
    }

    pub fn collect(self) -> Result<Collected> {
        let after = self.store.stage()?;
        let mut left_out: Vec<String> =
            after.problems.difference(&self.before.problems).cloned().collect();
        let repositories = after.repositories.difference(&self.before.repositories);
        left_out.extend(repositories.map(|path| line(path, Refusal::Submodule)));

        let mut staying = BTreeSet::new();
        let mut leave_out = |difference: &Difference, why: String| {
            left_out.push(line(&difference.path, why));
            staying.extend(difference.blob.is_none().then(|| difference.path.clone()));
        };
        // Paths are judged before any content is read, so a refused folder counts toward no limit.
        let (mut candidates, mut bytes) = (Vec::new(), 0);
        for difference in after.differences.difference(&self.before.differences) {
            let size = self.store.size(difference);
            match self.outline(difference) {
                Err(why) => leave_out(difference, why.to_string()),
                Ok(_) if size > FILE_BYTES => leave_out(difference, "is larger than 30 MiB".into()),
                Ok(change) => {
                    bytes += size;
                    candidates.push((difference, change));
                }
            }
        }
        ensure!(
            candidates.len() <= RunResult::MAX_FILES && bytes <= RunResult::MAX_BYTES as u64,
            "{} files of {} MiB changed, and the limit is 5,000 files and 48 MiB; ignore generated files in .gitignore",
            candidates.len(),
            bytes >> 20
        );

        let mut blobs = self
            .store
            .read(candidates.iter().filter_map(|(difference, _)| difference.blob.as_deref()))?
            .into_iter();
        let (mut permitted, mut files) = (Vec::new(), Vec::new());
        for (difference, mut change) in candidates {
            change.content = difference
                .blob
                .as_ref()
                .and_then(|_| blobs.next())
                .map_or(Content::Deleted, content);
            if let Some(why) = refusal(self.scope, &change) {
                left_out.push(line(&difference.path, why));
            } else if staying
                .iter()
                .any(|path| is_inside(path, &difference.path) || is_inside(&difference.path, path))
            {
                left_out
                    .push(line(&difference.path, "would replace a file that may not be deleted"));
            } else {
                permitted.push(difference);
                files.push(change);
            }
        }
        let tree = (!files.is_empty()).then(|| self.store.tree(&permitted)).transpose()?;
        Ok(Collected { files, tree, left_out })
    }

    /// The change without its content, if its path and mode are allowed.
    fn outline(&self, difference: &Difference) -> Result<Change, Refusal> {
        let mode = match difference.mode.as_str() {
            _ if difference.was_submodule => return Err(Refusal::Submodule),
            "100644" => Mode::File,
            "100755" => Mode::Executable,
            "120000" => Mode::Symlink,
            _ => return Err(Refusal::Submodule),
        };
        let path = String::from_utf8(difference.path.clone()).map_err(|_| Refusal::BadPath)?;
        let change = Change { path, mode, content: Content::Deleted };
        refusal(self.scope, &change).map_or(Ok(change), Err)
    }
}

fn content(bytes: Vec<u8>) -> Content {
    match String::from_utf8(bytes) {
        Ok(text) if !text.contains('\0') => Content::Text(text),
        Ok(text) => Content::Base64(STANDARD.encode(text)),
        Err(other) => Content::Base64(STANDARD.encode(other.as_bytes())),
    }
}

fn is_inside(path: &[u8], folder: &[u8]) -> bool {
    path.strip_prefix(folder).is_some_and(|rest| rest.starts_with(b"/"))
}

fn line(path: &[u8], why: impl std::fmt::Display) -> String {
    format!("{} {why}", String::from_utf8_lossy(path).replace(char::is_control, "?"))
}

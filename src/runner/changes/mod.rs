//! Turns what a worker did to the working tree into a result's `files` and `tree`. A change that the
//! App would refuse is left out here, so that the rest of the work is kept. A merge is handed in
//! whole or not at all.

mod bulk;
mod leak;
mod merge;
mod overlooked;
mod store;

use std::collections::BTreeSet;
use std::path::Path;

use anyhow::{Result, ensure};
use base64::Engine;
use base64::engine::general_purpose::STANDARD;

use self::merge::Merge;
use self::overlooked::Overlooked;
use self::store::{Difference, Staged, Store};
use super::checkout;
use super::secrets::Secrets;
use crate::card::{Change, Content, Mode, Order, Refusal, RunResult, refusal};
use crate::config::CommitScope;

/// In base64 this is as much as GitHub takes in one blob.
const FILE_BYTES: u64 = 30 << 20;

/// The working tree before the worker starts.
pub struct Baseline<'a> {
    store: Store<'a>,
    scope: &'a CommitScope,
    /// What already differs from the commit, such as the set-up action's files. It is not the worker's doing.
    before: Staged,
    merge: Option<Merge<'a>>,
    setup: Overlooked,
}

pub struct Collected {
    pub files: Vec<Change>,
    pub tree: Option<String>,
    /// A path and a reason on each line.
    pub left_out: Vec<String>,
}

impl<'a> Baseline<'a> {
    /// `state` is a folder outside the workspace.
    pub fn take(
        workspace: &'a Path,
        state: &Path,
        order: &'a Order,
        scope: &'a CommitScope,
    ) -> Result<Self> {
        let from = order.merge.as_ref().map_or(&order.head, |merge| &merge.from);
        let store = Store::copy(workspace, state, from)?;
        let mut before = store.stage()?;
        let merge = match &order.merge {
            Some(merge) => {
                Some(Merge::new(merge, &order.head, checkout::conflicts(workspace)?, &mut before))
            }
            None => None,
        };
        Ok(Self { store, scope, before, merge, setup: Overlooked::default() })
    }

    /// What has changed since [`Self::take`] is not the worker's doing either.
    pub fn overlook_setup(&mut self) -> Result<()> {
        let earlier = self.store.differences(self.store.head)?;
        let unlike_other = self.unlike_other()?.unwrap_or_default();
        let now = self.store.stage()?;
        self.before.problems.extend(now.problems);
        self.before.repositories.extend(now.repositories);
        self.setup = Overlooked::between(earlier, now.differences, unlike_other);
        Ok(())
    }

    /// In a merge, the paths that were last staged otherwise than the other parent has them.
    fn unlike_other(&self) -> Result<Option<BTreeSet<Vec<u8>>>> {
        self.merge.as_ref().map(|merge| merge.unlike_other(&self.store)).transpose()
    }

    /// `vouches` is whether the worker claimed a pass.
    pub fn collect(self, vouches: bool, secrets: &Secrets) -> Result<Collected> {
        let mut after = self.store.stage()?;
        let mut unlike_other = self.unlike_other()?;
        self.setup.undo(&mut after.differences, unlike_other.as_mut());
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
        let (mut candidates, mut permitted) = (Vec::new(), Vec::new());
        for difference in after.differences.difference(&self.before.differences) {
            if unlike_other.as_ref().is_some_and(|paths| !paths.contains(&difference.path)) {
                match shape(difference) {
                    Err(why) => leave_out(difference, why.to_string()),
                    Ok(change) => {
                        let content =
                            difference.blob.clone().map_or(Content::Deleted, Content::Object);
                        permitted.push((difference, Change { content, ..change }));
                    }
                }
                continue;
            }
            let size = self.store.size(difference);
            match self.outline(difference) {
                Err(why) => leave_out(difference, why.to_string()),
                Ok(_) if size > FILE_BYTES => leave_out(difference, "is larger than 30 MiB".into()),
                Ok(change) => candidates.push((difference, change)),
            }
        }
        // By the sizes on disk first, so that no more is read than a result can hold.
        let mut folders = bulk::shed(&self.store, &mut candidates, |it, _| self.store.size(it))?;
        let bytes: u64 = candidates.iter().map(|(it, _)| self.store.size(it)).sum();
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
        for (difference, mut change) in candidates {
            let bytes = difference.blob.as_ref().and_then(|_| blobs.next());
            let secret = match &bytes {
                Some(bytes) => leak::added(&self.store, secrets, difference, bytes)?,
                None => None,
            };
            change.content = bytes.map_or(Content::Deleted, content);
            if let Some(name) = secret {
                left_out.push(line(&difference.path, format!("contains the secret {name}")));
            } else if let Some(why) = refusal(self.scope, &change) {
                left_out.push(line(&difference.path, why));
            } else if staying
                .iter()
                .any(|path| is_inside(path, &difference.path) || is_inside(&difference.path, path))
            {
                left_out
                    .push(line(&difference.path, "would replace a file that may not be deleted"));
            } else {
                permitted.push((difference, change));
            }
        }
        folders.extend(bulk::shed(&self.store, &mut permitted, |_, change| {
            serde_json::to_vec(change).map_or(0, |json| json.len() as u64 + 1)
        })?);
        // The report names only the first lines.
        left_out.splice(..0, folders);
        let (permitted, files): (Vec<_>, Vec<_>) = permitted.into_iter().unzip();
        if let Some(merge) = &self.merge {
            left_out.extend(
                merge
                    .edits(&after)
                    .filter_map(|edit| Some(line(&edit.path, self.outline(edit).err()?))),
            );
            left_out.extend(merge.unresolved(&after, &files, vouches));
            if !left_out.is_empty() {
                left_out.sort();
                left_out.dedup();
                return Ok(Collected { files: Vec::new(), tree: None, left_out });
            }
        }
        let commits = !files.is_empty() || self.merge.is_some();
        let tree = commits.then(|| self.store.tree(&permitted)).transpose()?;
        Ok(Collected { files, tree, left_out })
    }

    /// The change without its content, if its path and mode are allowed.
    fn outline(&self, difference: &Difference) -> Result<Change, Refusal> {
        let change = shape(difference)?;
        refusal(self.scope, &change).map_or(Ok(change), Err)
    }
}

/// The change without its content, if a result can hold it.
fn shape(difference: &Difference) -> Result<Change, Refusal> {
    let mode = match difference.mode.as_str() {
        _ if difference.was_submodule => return Err(Refusal::Submodule),
        "100644" => Mode::File,
        "100755" => Mode::Executable,
        "120000" => Mode::Symlink,
        _ => return Err(Refusal::Submodule),
    };
    let path = String::from_utf8(difference.path.clone()).map_err(|_| Refusal::BadPath)?;
    Ok(Change { path, mode, content: Content::Deleted })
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

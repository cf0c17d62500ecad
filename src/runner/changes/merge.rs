//! What a merge adds to the judging of changes: its conflicts must be resolved, and what it brought in
//! by itself is not the worker's doing.

use std::collections::BTreeSet;

use anyhow::Result;
use base64::prelude::{BASE64_STANDARD, Engine};

use super::line;
use super::store::{Difference, Staged, Store};
use crate::card::{Change, Content, Merging};

pub struct Merge<'a> {
    commit: &'a str,
    /// The parent that the changes are not measured from.
    other: &'a str,
    conflicts: BTreeSet<Vec<u8>>,
    /// The differences as git's merge left them.
    merged: BTreeSet<Difference>,
}

impl<'a> Merge<'a> {
    /// Takes the merge's own differences out of `before`, so that they are handed in.
    pub fn new(
        Merging { commit, from }: &'a Merging,
        head: &'a str,
        conflicts: BTreeSet<Vec<u8>>,
        before: &mut Staged,
    ) -> Self {
        let merged = before.differences.clone();
        before.differences.retain(|difference| before.untracked.contains(&difference.path));
        Self { commit, other: if from == head { commit } else { head }, conflicts, merged }
    }

    /// The paths that are not as the other parent has them.
    pub fn unlike_other(&self, store: &Store) -> Result<BTreeSet<Vec<u8>>> {
        Ok(store.differences(self.other)?.into_iter().map(|difference| difference.path).collect())
    }

    /// What the worker changed outside the conflicts. Putting a file back as one parent has it would
    /// otherwise undo the other's work with no permission.
    pub fn edits<'b>(&'b self, after: &'b Staged) -> impl Iterator<Item = &'b Difference> {
        let touched = self.merged.symmetric_difference(&after.differences);
        touched.filter(|difference| !self.conflicts.contains(&difference.path))
    }

    /// A line for each file that is still in conflict. A binary or deleted file has no markers, so
    /// leaving it as it was resolves it only if the worker `vouches` for the merge.
    pub fn unresolved(&self, after: &Staged, files: &[Change], vouches: bool) -> Vec<String> {
        let marked = files.iter().filter(|change| self.has_markers(change));
        let marked: BTreeSet<&[u8]> = marked.map(|change| change.path.as_bytes()).collect();
        let touched = self.merged.symmetric_difference(&after.differences);
        let touched: BTreeSet<&[u8]> = touched.map(|difference| &difference.path[..]).collect();
        let untouched = self
            .conflicts
            .iter()
            .map(Vec::as_slice)
            .filter(|path| !vouches && !touched.contains(path) && !marked.contains(path));
        let untouched = untouched.map(|path| line(path, "is still in conflict"));
        marked
            .iter()
            .map(|path| line(path, "still has conflict markers"))
            .chain(untouched)
            .collect()
    }

    fn has_markers(&self, change: &Change) -> bool {
        let decoded;
        let text = match &change.content {
            Content::Text(text) => text.as_str(),
            // Git merges text in any encoding.
            Content::Base64(encoded) => {
                let bytes = BASE64_STANDARD.decode(encoded).unwrap_or_default();
                decoded = String::from_utf8_lossy(&bytes).into_owned();
                &decoded
            }
            Content::Object(_) | Content::Deleted => return false,
        };
        let conflicted = self.conflicts.contains(change.path.as_bytes());
        // The closing marker names the commit, and so gives away a conflict that was moved elsewhere.
        text.lines().any(|line| {
            line.starts_with(">>>>>>>") && line.contains(self.commit)
                || conflicted && line.starts_with("<<<<<<<") && line.contains("< HEAD")
        })
    }
}

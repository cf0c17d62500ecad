//! Merge conflicts: naming the files, and having the next run that commits resolve them.

use std::collections::BTreeSet;

use super::condition::{Evidence, Standing};
use super::{Or, Rules, wording};
use crate::card::{Merging, PullStatus, Tip};
use crate::config::Step;

const MAX_NAMED: usize = 50;

impl<'a> Rules<'a> {
    /// GitHub does not say which files conflict, so this names those that both sides changed.
    pub(super) fn conflict(&self, head: &str, branch: &str) -> Or<Standing> {
        let other = &self.existing_tip(branch)?.commit;
        let (ours, theirs) = (self.diff(other, head)?, self.diff(head, other)?);
        let theirs_paths: BTreeSet<&str> = theirs.paths().collect();
        let both: BTreeSet<&str> =
            ours.paths().filter(|path| theirs_paths.contains(path)).collect();
        let mut text = format!("`{head:.7}` conflicts with `{branch}`.");
        if !both.is_empty() {
            text += " Both have changed:\n";
            text.extend(
                both.iter().take(MAX_NAMED).map(|path| format!("\n- {}", wording::code(path))),
            );
        }
        if both.len() > MAX_NAMED || ours.is_truncated || theirs.is_truncated {
            text += "\n\nThere may be more files than can be listed.";
        }
        Ok(Standing::Refused(Evidence { text, answers: Vec::new(), conflict: true }))
    }

    /// The merge that a run on `head` should resolve, if there is one.
    pub(super) fn merging(&self, step: &Step<'a>, head: &Tip) -> Or<Option<Merging>> {
        let Some(own) = self.unmerged_tip()?.filter(|_| step.commit().is_some()) else {
            return Ok(None);
        };
        let on_branch =
            self.records.iter().rev().filter(|record| record.branch.as_deref() == step.branch());
        let mut unresolved =
            on_branch.take_while(|record| record.merge.is_none() || record.commit.is_none());
        let is_told =
            unresolved.any(|record| record.conflict && record.head.as_ref() == Some(&own.commit));
        if step.branch().is_some() {
            return Ok(
                is_told.then(|| Merging { commit: own.commit.clone(), from: head.commit.clone() })
            );
        }
        let is_shown = self.pull()?.is_some_and(|pull| {
            pull.state == PullStatus::Open
                && pull.head == own.commit
                && pull.conflicts == Some(true)
        });
        if !is_told && !is_shown {
            return Ok(None);
        }
        let base = &self.base_tip(step.station)?.commit;
        Ok(Some(Merging { commit: base.clone(), from: base.clone() }))
    }
}

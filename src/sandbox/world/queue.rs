//! The merge queue of a protected branch. It tries one entry at a time: the first is merged onto a
//! branch of its own, and the base follows once the required checks have passed on that commit.

use git2::Oid;
use serde_json::{Value, json};

use super::{
    Caller, Error, Event, IssueId, Level, MergeRequest, QueueEntryId, RepoId, Result, Scope, Stamp,
    State, World, find_mut,
};

/// The entries for all of a repository's branches, oldest first.
#[derive(Debug, Default)]
pub struct MergeQueue {
    pub entries: Vec<QueueEntry>,
    is_held: bool,
    /// A step moves refs, and a moved ref asks for a step.
    is_advancing: bool,
}

#[derive(Clone, Debug)]
pub struct QueueEntry {
    pub id: QueueEntryId,
    pub pull: IssueId,
    /// The pull request's base and head when it was added.
    pub base: String,
    pub head_sha: Oid,
    pub added: Stamp,
    /// Only the first entry for a branch has one.
    pub group: Option<MergeGroup>,
}

/// What the base would become, which is what the checks must pass on.
#[derive(Clone, Debug)]
pub struct MergeGroup {
    /// A full name, under `refs/heads/gh-readonly-queue/`.
    pub head_ref: String,
    pub head_sha: Oid,
    pub base_sha: Oid,
}

/// Why an entry left, in the words of the `dequeued` webhook.
#[derive(Clone, Copy, Debug, PartialEq, Eq, serde::Serialize)]
#[serde(rename_all = "SCREAMING_SNAKE_CASE")]
pub enum Removal {
    Manual,
    Merge,
    MergeConflict,
    CiFailure,
    CiTimeout,
    QueueCleared,
    BranchProtections,
}

impl State {
    pub fn has_queue(&self, repo: RepoId, branch: &str) -> bool {
        self.protection(repo, branch).is_some_and(|rules| rules.queue.is_some())
    }

    /// A pull request's entry, and its place in its base's queue, from 1.
    pub fn queue_entry(&self, pull: IssueId) -> Option<(usize, &QueueEntry)> {
        let entries = &self.repos[&self.issues.get(&pull)?.repo].queue.entries;
        let index = entries.iter().position(|entry| entry.pull == pull)?;
        let ahead = entries[..index].iter().filter(|it| it.base == entries[index].base);
        Some((ahead.count() + 1, &entries[index]))
    }
}

impl World {
    /// Adds a pull request that meets its base's rules, and gives its place and entry as they were then.
    pub fn enqueue_pull(
        &mut self,
        caller: Caller,
        id: IssueId,
        expected_head: Option<Oid>,
    ) -> Result<(usize, QueueEntry)> {
        let (issue, pull) = self.pull(caller, id)?;
        let repo = self.allow(caller, issue.repo, Scope::Contents, Level::Write)?.id;
        let refusal = if !self.has_queue(repo, &pull.base) {
            Some(format!("No merge queue found for branch '{}'", pull.base))
        } else if !issue.is_open() {
            Some("Pull request is closed".into())
        } else if pull.draft {
            Some("Pull request is in draft".into())
        } else if expected_head.is_some_and(|head| head != pull.head_sha) {
            Some("Pull request expected head oid does not match the current head oid".into())
        } else if self.queue_entry(id).is_some() {
            Some("Pull request is already in the queue".into())
        } else if self.merged_tree(repo, pull)?.is_none() {
            Some("Pull request has merge conflicts".into())
        } else {
            self.unmet_rule(issue, pull).map(|rule| format!("Pull request {rule}"))
        };
        if let Some(refusal) = refusal {
            return Err(Error::Invalid(refusal));
        }
        let (base, head_sha, added) = (pull.base.clone(), pull.head_sha, self.stamp(caller));
        let entry = QueueEntry { id: self.new_id(), pull: id, base, head_sha, added, group: None };
        self.queue_mut(repo)?.entries.push(entry);
        let added = self.queued(id)?;
        self.emit(caller, Event::Issue { action: "enqueued", issue: id, extra: Value::Null });
        self.advance_queue(repo)?;
        Ok(added)
    }

    /// Takes a pull request out of the queue, and gives the place and entry that it had.
    pub fn dequeue_pull(&mut self, caller: Caller, id: IssueId) -> Result<(usize, QueueEntry)> {
        let repo = self.pull(caller, id)?.0.repo;
        self.allow(caller, repo, Scope::Contents, Level::Write)?;
        let removed = self.queued(id)?;
        self.remove_entry(caller, id, Removal::Manual)?;
        self.advance_queue(repo)?;
        Ok(removed)
    }

    /// Has the queue itself drop a pull request, as it does after a time-out.
    pub fn eject_pull(&mut self, id: IssueId, reason: Removal) -> Result<()> {
        let (_, entry) = self.queued(id)?;
        self.remove_entry(Caller::User(entry.added.by), id, reason)?;
        self.advance_queue(self.issues[&id].repo)
    }

    /// While a repository's queues are held they merge nothing. They still drop what fails.
    pub fn hold_queue(&mut self, repo: RepoId, held: bool) -> Result<()> {
        self.queue_mut(repo)?.is_held = held;
        self.advance_queue(repo)
    }

    /// Call it after anything that an entry depends on has changed.
    pub(super) fn advance_queue(&mut self, repo: RepoId) -> Result<()> {
        if std::mem::replace(&mut self.queue_mut(repo)?.is_advancing, true) {
            return Ok(());
        }
        let mut stepped = Ok(true);
        while stepped == Ok(true) {
            stepped = self.step_queue(repo);
        }
        self.queue_mut(repo)?.is_advancing = false;
        stepped.map(drop)
    }

    /// Whether anything happened.
    fn step_queue(&mut self, repo: RepoId) -> Result<bool> {
        for entry in self.repos[&repo].queue.entries.clone() {
            if self.step_entry(repo, &entry)? {
                return Ok(true);
            }
        }
        Ok(false)
    }

    fn step_entry(&mut self, repo: RepoId, entry: &QueueEntry) -> Result<bool> {
        // The queue acts in the name of whoever added the entry, whose token may be long gone.
        let (caller, id) = (Caller::User(entry.added.by), entry.pull);
        let issue = &self.issues[&id];
        let pull = issue.pull.as_ref().ok_or(Error::NotFound)?;
        let rules = self.protection(repo, &entry.base);
        let Some((rules, method)) = rules.and_then(|rules| Some((rules, rules.queue?))) else {
            return self.remove_entry(caller, id, Removal::QueueCleared).map(|()| true);
        };
        let is_as_added = pull.head_sha == entry.head_sha && pull.base == entry.base;
        let removal = if !issue.is_open() || pull.draft || !is_as_added {
            Removal::Manual
        } else if self.unmet_reviews(issue, pull).is_some() {
            Removal::BranchProtections
        } else if self.queued(id)?.0 > 1 {
            return Ok(false);
        } else if let Some(group) = entry.group.as_ref().filter(|it| it.base_sha == pull.base_sha) {
            let unmet = self.unmet_checks(repo, group.head_sha, rules);
            if unmet.iter().any(|(_, standing)| *standing == super::Standing::Failing) {
                Removal::CiFailure
            } else if !unmet.is_empty() || self.repos[&repo].queue.is_held {
                return Ok(false);
            } else {
                self.complete_merge(caller, id, group.head_sha)?;
                Removal::Merge
            }
        } else {
            let (base_sha, number) = (pull.base_sha, issue.number);
            match self.merge_commit(
                entry.added.by,
                id,
                MergeRequest { method, ..Default::default() },
            ) {
                Ok(head_sha) => {
                    let head_ref = format!(
                        "refs/heads/gh-readonly-queue/{}/pr-{number}-{base_sha}",
                        entry.base
                    );
                    self.set_group(caller, id, MergeGroup { head_ref, head_sha, base_sha })?;
                    return Ok(true);
                }
                Err(Error::NotAllowed(_)) => Removal::MergeConflict,
                Err(error) => return Err(error),
            }
        };
        self.remove_entry(caller, id, removal).map(|()| true)
    }

    fn set_group(&mut self, caller: Caller, id: IssueId, group: MergeGroup) -> Result<()> {
        let repo = self.issues[&id].repo;
        let entry = self.queue_mut(repo)?.entries.iter_mut().find(|entry| entry.pull == id);
        let old = entry.ok_or(Error::NotFound)?.group.replace(group.clone());
        self.drop_group(caller, repo, old)?;
        self.write_ref(caller, repo, &group.head_ref, Some(group.head_sha))?;
        let (base, branch) =
            (self.queued(id)?.1.base, group.head_ref.trim_start_matches("refs/heads/"));
        self.run_on_merge_group(caller, repo, &base, branch, group.head_sha)
    }

    fn drop_group(
        &mut self,
        caller: Caller,
        repo: RepoId,
        group: Option<MergeGroup>,
    ) -> Result<()> {
        let group = group.filter(|it| self.repos[&repo].reference(&it.head_ref).is_some());
        group.map_or(Ok(()), |group| self.write_ref(caller, repo, &group.head_ref, None))
    }

    fn remove_entry(&mut self, caller: Caller, id: IssueId, reason: Removal) -> Result<()> {
        let (repo, group) = (self.issues[&id].repo, self.queued(id)?.1.group);
        self.queue_mut(repo)?.entries.retain(|entry| entry.pull != id);
        let extra = json!({ "reason": reason });
        self.emit(caller, Event::Issue { action: "dequeued", issue: id, extra });
        self.drop_group(caller, repo, group)
    }

    fn queued(&self, id: IssueId) -> Result<(usize, QueueEntry)> {
        let found = self.queue_entry(id).map(|(place, entry)| (place, entry.clone()));
        found.ok_or_else(|| Error::invalid("Pull request is not in the merge queue"))
    }

    fn queue_mut(&mut self, repo: RepoId) -> Result<&mut MergeQueue> {
        Ok(&mut find_mut(&mut self.state.repos, repo)?.queue)
    }
}

//! Branch protection: what a branch demands, and how a pull request into it stands.

use std::collections::BTreeMap;

use super::{
    Caller, Error, Issue, Level, Pull, RepoId, Result, ReviewState, Scope, State, World, find_mut,
};

const MOST_APPROVALS: usize = 6;

/// The rules of one branch. Even the default forbids forced updates and deletion.
#[derive(Clone, Debug, Default)]
pub struct Protection {
    /// The names of the check runs and statuses that must pass.
    pub checks: Vec<String>,
    /// Whether a pull request must have all of the branch. It takes effect only with `checks`.
    pub strict: bool,
    /// With any number, 0 included, changes must come through a pull request.
    pub approvals: Option<usize>,
    /// Whether a push that changes a pull request's diff dismisses its approvals.
    pub dismiss_stale: bool,
    /// Whether the rules bind admins too.
    pub enforce_admins: bool,
    /// Whether changes must come through the merge queue, which then merges in this way.
    pub queue: Option<super::MergeMethod>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum ReviewDecision {
    Approved,
    ChangesRequested,
    ReviewRequired,
}

impl State {
    pub fn protection(&self, repo: RepoId, branch: &str) -> Option<&Protection> {
        self.repos[&repo].protections.get(branch)
    }

    /// `None` unless the base asks for reviews. Each writer's latest verdict counts, and nobody else's.
    pub fn review_decision(&self, issue: &Issue, pull: &Pull) -> Option<ReviewDecision> {
        let required = self.protection(issue.repo, &pull.base)?.approvals?;
        let verdicts: BTreeMap<_, _> = self
            .reviews_of(issue.id)
            .filter(|review| review.state != ReviewState::Commented)
            .filter(|review| {
                self.role(&self.repos[&issue.repo], review.author) >= Some(Level::Write)
            })
            .map(|review| (review.author, review.state))
            .collect();
        let count = |state| verdicts.values().filter(|verdict| **verdict == state).count();
        if count(ReviewState::ChangesRequested) > 0 {
            Some(ReviewDecision::ChangesRequested)
        } else if count(ReviewState::Approved) < required {
            Some(ReviewDecision::ReviewRequired)
        } else {
            (required > 0).then_some(ReviewDecision::Approved)
        }
    }
}

impl World {
    /// Replaces a branch's rules, or with `None` lifts them. It takes an admin.
    pub fn set_protection(
        &mut self,
        caller: Caller,
        repo: RepoId,
        branch: &str,
        protection: Option<Protection>,
    ) -> Result<()> {
        self.allow(caller, repo, Scope::Metadata, Level::Admin)?
            .branch(branch)
            .ok_or(Error::NotFound)?;
        if protection.as_ref().is_some_and(|it| it.approvals > Some(MOST_APPROVALS)) {
            return Err(Error::invalid(format!(
                "required_approving_review_count must be between 0 and {MOST_APPROVALS}"
            )));
        }
        let protections = &mut find_mut(&mut self.state.repos, repo)?.protections;
        match protection {
            Some(protection) => protections.insert(branch.into(), protection),
            None => protections.remove(branch),
        };
        self.changed();
        Ok(())
    }
}

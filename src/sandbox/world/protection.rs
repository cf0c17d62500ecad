//! Branch protection: what a branch demands, and how a pull request into it stands.

use std::collections::BTreeMap;

use git2::Oid;

use super::{
    Caller, CheckState, Error, Issue, Level, Pull, RepoId, Result, ReviewState, Scope, State,
    World, find_mut,
};

const MOST_APPROVALS: usize = 6;
const QUEUE_ONLY: &str = "Changes must be made through the merge queue";

/// The rules of one branch. Even the default forbids forced updates and deletion.
#[derive(Clone, Debug, Default)]
pub struct Protection {
    /// The names of the check runs and statuses that must pass.
    pub checks: Vec<String>,
    /// Whether a pull request must have all of the branch. It takes effect only with `checks`.
    pub strict: bool,
    /// With any number, 0 included, changes must come through a pull request.
    pub approvals: Option<usize>,
    /// Whether a push to a pull request dismisses its approvals.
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

/// GraphQL's `mergeStateStatus` and REST's `mergeable_state`.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum MergeState {
    /// It is closed.
    Unknown,
    Dirty,
    Draft,
    Behind,
    Blocked,
    /// It may be merged, though a check that is not required has not passed.
    Unstable,
    Clean,
}

impl MergeState {
    pub fn name(self) -> String {
        format!("{self:?}").to_lowercase()
    }

    /// Whether the branches merge without a conflict, if that is known.
    pub fn mergeable(self) -> Option<bool> {
        (self != Self::Unknown).then_some(self != Self::Dirty)
    }
}

/// How a check stands on a commit, from best to worst.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(super) enum Standing {
    Passing,
    Expected,
    InProgress,
    Failing,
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

    pub fn merge_state(&self, issue: &Issue, pull: &Pull) -> Result<MergeState> {
        Ok(if !issue.is_open() {
            MergeState::Unknown
        } else if self.merged_tree(issue.repo, pull)?.is_none() {
            MergeState::Dirty
        } else if pull.draft {
            MergeState::Draft
        } else if self.is_behind(issue.repo, pull) {
            MergeState::Behind
        } else if self.unmet_rule(issue, pull).is_some() {
            MergeState::Blocked
        } else if self
            .standings(issue.repo, pull.head_sha)
            .values()
            .any(|it| *it != Standing::Passing)
        {
            MergeState::Unstable
        } else {
            MergeState::Clean
        })
    }

    /// Why the caller may not merge a pull request at once.
    pub(super) fn merge_refusal(
        &self,
        caller: Caller,
        issue: &Issue,
        pull: &Pull,
    ) -> Option<String> {
        if let Some(refusal) = self.ruleset_refusal(caller, issue.repo, &pull.base) {
            return Some(refusal);
        }
        let rules = self.protection(issue.repo, &pull.base)?;
        if self.bypasses(caller, issue.repo, rules) {
            None
        } else if rules.queue.is_some() {
            Some(QUEUE_ONLY.into())
        } else if self.is_behind(issue.repo, pull) {
            // GitHub words it as if the checks had not run.
            checks_refusal(
                rules,
                &Vec::from_iter(rules.checks.iter().map(|it| (&**it, Standing::Expected))),
            )
        } else {
            self.unmet_rule(issue, pull)
        }
    }

    /// Why the caller may not move a ref to `after`, or delete it, without a pull request.
    pub fn update_refusal(
        &self,
        caller: Caller,
        repo: RepoId,
        name: &str,
        after: Option<Oid>,
    ) -> Option<String> {
        let branch = name.strip_prefix("refs/heads/")?;
        if let Some(refusal) = after.and_then(|_| self.ruleset_refusal(caller, repo, branch)) {
            return Some(refusal);
        }
        let rules = self.protection(repo, branch)?;
        let found = &self.repos[&repo];
        let Some(after) = after else { return Some("Cannot delete this protected branch".into()) };
        if !found.contains(after, found.reference(name)?) {
            Some("Cannot force-push to this protected branch".into())
        } else if self.bypasses(caller, repo, rules) {
            None
        } else if rules.queue.is_some() {
            Some(QUEUE_ONLY.into())
        } else if rules.approvals.is_some() {
            Some("Changes must be made through a pull request.".into())
        } else {
            checks_refusal(rules, &self.unmet_checks(repo, after, rules))
        }
    }

    /// The reviews or the checks that a pull request still lacks.
    pub(super) fn unmet_rule(&self, issue: &Issue, pull: &Pull) -> Option<String> {
        let rules = self.protection(issue.repo, &pull.base)?;
        self.unmet_reviews(issue, pull)
            .or_else(|| checks_refusal(rules, &self.unmet_checks(issue.repo, pull.head_sha, rules)))
    }

    pub(super) fn unmet_reviews(&self, issue: &Issue, pull: &Pull) -> Option<String> {
        let what = match (
            self.review_decision(issue, pull)?,
            self.protection(issue.repo, &pull.base)?.approvals?,
        ) {
            (ReviewDecision::Approved, _) => return None,
            (ReviewDecision::ChangesRequested, _) => "Changes were requested".into(),
            (_, 1) => "At least 1 approving review is required".into(),
            (_, count) => format!("At least {count} approving reviews are required"),
        };
        Some(format!("{what} by reviewers with write access."))
    }

    pub(super) fn unmet_checks<'r>(
        &self,
        repo: RepoId,
        commit: Oid,
        rules: &'r Protection,
    ) -> Vec<(&'r str, Standing)> {
        let standings = self.standings(repo, commit);
        let standing = |name| standings.get(name).copied().unwrap_or(Standing::Expected);
        let all = rules.checks.iter().map(|name| (name.as_str(), standing(name.as_str())));
        all.filter(|(_, standing)| *standing != Standing::Passing).collect()
    }

    /// By name. Where several checks share one, the worst counts.
    fn standings(&self, repo: RepoId, commit: Oid) -> BTreeMap<&str, Standing> {
        let mut standings = BTreeMap::new();
        for check in self.checks_on(repo, commit) {
            let standing = match check.state() {
                CheckState::Success => Standing::Passing,
                CheckState::Pending => Standing::InProgress,
                CheckState::Error | CheckState::Failure => Standing::Failing,
            };
            let worst = standings.entry(check.name()).or_insert(standing);
            *worst = standing.max(*worst);
        }
        standings
    }

    /// A queue brings its entries up to date itself.
    fn is_behind(&self, repo: RepoId, pull: &Pull) -> bool {
        self.protection(repo, &pull.base)
            .is_some_and(|it| it.strict && !it.checks.is_empty() && it.queue.is_none())
            && !self.repos[&repo].contains(pull.head_sha, pull.base_sha)
    }

    fn bypasses(&self, caller: Caller, repo: RepoId, rules: &Protection) -> bool {
        !rules.enforce_admins
            && self.role(&self.repos[&repo], caller.account()) == Some(Level::Admin)
    }
}

fn checks_refusal(rules: &Protection, unmet: &[(&str, Standing)]) -> Option<String> {
    let word = match unmet.iter().map(|(_, standing)| *standing).max()? {
        Standing::Failing => "failing",
        Standing::InProgress => "in progress",
        Standing::Expected | Standing::Passing => "expected",
    };
    Some(match unmet {
        [(name, _)] => format!("Required status check \"{name}\" is {word}."),
        _ => {
            format!("{} of {} required status checks are {word}.", unmet.len(), rules.checks.len())
        }
    })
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
        self.advance_queue(repo)
    }
}

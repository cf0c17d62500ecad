//! How issues relate: sub-issues and dependencies. Neither stops an issue from being closed or moved.

use super::{Caller, Error, Event, Issue, IssueId, Level, Result, Scope, State, World};

const MOST_SUB_ISSUES: usize = 100;
const MOST_LEVELS: usize = 8;
const MOST_DEPENDENCIES: usize = 50;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum RelationKind {
    SubIssue,
    BlockedBy,
}

/// `issue` has the sub-issue `other`, or is blocked by it.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Relation {
    pub issue: IssueId,
    pub kind: RelationKind,
    pub other: IssueId,
}

impl State {
    /// An issue's sub-issues or blockers, open and closed, in the order of adding.
    pub fn related(&self, issue: IssueId, kind: RelationKind) -> impl Iterator<Item = IssueId> {
        let own = self.relations.iter().filter(move |it| it.issue == issue && it.kind == kind);
        own.map(|relation| relation.other)
    }

    /// The other direction: an issue's parent, or the issues that it blocks.
    pub fn relating(&self, other: IssueId, kind: RelationKind) -> impl Iterator<Item = IssueId> {
        let own = self.relations.iter().filter(move |it| it.other == other && it.kind == kind);
        own.map(|relation| relation.issue)
    }

    pub fn parent(&self, issue: IssueId) -> Option<IssueId> {
        self.relating(issue, RelationKind::SubIssue).next()
    }

    /// Those of the issues that the caller may read.
    pub fn readable(&self, caller: Caller, issues: impl Iterator<Item = IssueId>) -> Vec<&Issue> {
        issues.filter_map(|id| self.issue(caller, id).ok()).collect()
    }

    fn levels_from(&self, issue: IssueId) -> usize {
        let below = self.related(issue, RelationKind::SubIssue).map(|it| self.levels_from(it));
        1 + below.max().unwrap_or(0)
    }

    fn allow_relating(&self, caller: Caller, issue: IssueId, other: IssueId) -> Result<()> {
        let (issue, other) = (self.issue(caller, issue)?, self.issue(caller, other)?);
        self.allow(caller, issue.repo, Scope::Issues, Level::Write)?;
        if issue.pull.is_some() || other.pull.is_some() {
            return Err(Error::invalid("Only issues can be related, not pull requests"));
        }
        Ok(())
    }
}

impl World {
    /// An issue that has a parent keeps it, unless `replace_parent` is set.
    pub fn add_sub_issue(
        &mut self,
        caller: Caller,
        parent: IssueId,
        child: IssueId,
        replace_parent: bool,
    ) -> Result<()> {
        self.allow_relating(caller, parent, child)?;
        let (kind, present) = (RelationKind::SubIssue, self.parent(child));
        let above: Vec<_> = std::iter::successors(Some(parent), |it| self.parent(*it)).collect();
        let owner = |issue| self.repos[&self.issues[&issue].repo].owner;
        let refusal = if above.contains(&child) {
            "Sub issue may not create a circular relationship".into()
        } else if present == Some(parent) {
            "Issue may not contain duplicate sub-issues".into()
        } else if present.is_some() && !replace_parent {
            "Sub issue may only have one parent".into()
        } else if owner(parent) != owner(child) {
            "Sub issue must have the same owner as the parent".into()
        } else if self.related(parent, kind).count() >= MOST_SUB_ISSUES {
            format!("Parent cannot have more than {MOST_SUB_ISSUES} sub-issues")
        } else if above.len() + self.levels_from(child) > MOST_LEVELS {
            format!("You can't add more than {MOST_LEVELS} levels of sub-issues")
        } else {
            if let Some(issue) = present {
                self.set_related(caller, Relation { issue, kind, other: child }, false);
            }
            self.set_related(caller, Relation { issue: parent, kind, other: child }, true);
            return Ok(());
        };
        Err(Error::Invalid(refusal))
    }

    /// Two issues cannot block each other. A longer cycle is let through, so clients must expect one.
    pub fn add_blocked_by(
        &mut self,
        caller: Caller,
        issue: IssueId,
        blocker: IssueId,
    ) -> Result<()> {
        self.allow_relating(caller, issue, blocker)?;
        let kind = RelationKind::BlockedBy;
        let most = self.related(issue, kind).count().max(self.relating(blocker, kind).count());
        let refusal = if issue == blocker || self.related(blocker, kind).any(|it| it == issue) {
            "This dependency would create a cycle".into()
        } else if self.related(issue, kind).any(|it| it == blocker) {
            "Target issue has already been taken".into()
        } else if most >= MOST_DEPENDENCIES {
            format!("An issue cannot have more than {MOST_DEPENDENCIES} dependencies of one kind")
        } else {
            self.set_related(caller, Relation { issue, kind, other: blocker }, true);
            return Ok(());
        };
        Err(Error::Invalid(refusal))
    }

    pub fn remove_relation(&mut self, caller: Caller, relation: Relation) -> Result<()> {
        self.allow_relating(caller, relation.issue, relation.other)?;
        if !self.relations.contains(&relation) {
            return Err(Error::NotFound);
        }
        self.set_related(caller, relation, false);
        Ok(())
    }

    fn set_related(&mut self, caller: Caller, relation: Relation, added: bool) {
        self.state.relations.retain(|it| *it != relation);
        self.state.relations.extend(added.then_some(relation));
        for subject in [relation.issue, relation.other] {
            self.emit(caller, Event::Relation { relation, added, subject });
        }
    }

    /// Relations follow a transferred issue to its new id, and go with a deleted one.
    pub(super) fn carry_relations(&mut self, from: IssueId, to: Option<IssueId>) {
        let carry = |id| if id == from { to } else { Some(id) };
        let carried = self.relations.iter().filter_map(|it| {
            Some(Relation { issue: carry(it.issue)?, other: carry(it.other)?, ..*it })
        });
        self.state.relations = carried.collect();
    }
}

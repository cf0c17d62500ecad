//! Classic branch protection, which only an admin is shown.

use super::View;
use super::connection::{connection, in_order};
use super::value::{Answer, Field, Value};
use crate::sandbox::world::{Level, Repo};

impl<'w> View<'w> {
    pub(super) fn viewer_role(self, repo: &Repo) -> Option<Level> {
        self.world.role(repo, self.caller.account())
    }

    pub(super) fn protections(self, repo: &'w Repo, field: Field<'_>) -> Answer<'w> {
        let shown =
            repo.protections.iter().filter(|_| self.viewer_role(repo) == Some(Level::Admin));
        connection(field, in_order(shown), |&(branch, rules)| {
            Value::declared(move |field| {
                Ok(match field.name {
                    "pattern" => branch.into(),
                    "requiresApprovingReviews" => rules.approvals.is_some().into(),
                    "requiredApprovingReviewCount" => rules.approvals.into(),
                    "requiresStatusChecks" => (!rules.checks.is_empty()).into(),
                    "requiresLinearHistory" | "restrictsPushes" | "lockBranch" => false.into(),
                    _ => field.unknown()?,
                })
            })
        })
    }
}

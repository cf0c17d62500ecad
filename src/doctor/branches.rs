//! Rulesets and branch protection that would stop the App from pushing or merging.

use std::collections::{BTreeMap, BTreeSet};

use futures_util::future::try_join_all;
use globset::GlobBuilder;
use serde::Deserialize;

use super::{Doctor, Finding, Outcome, Reached, steps};
use crate::card::branch_of;
use crate::config::{Factory, Method, Step, Worker};
use crate::github::{self, BranchRule, Protection, Repo};

/// What the App does to a branch.
#[derive(Clone, Copy, PartialEq)]
enum Use {
    /// Makes it, commits to it, and starts it afresh after a merge.
    Card,
    /// Commits to it, or merges a branch into it.
    Push,
    /// Merges pull requests into it. `reviewed` is whether a gate waits for an approving review.
    Merge { method: Option<Method>, reviewed: bool },
}

/// What a rule of either kind demands.
enum Demand {
    NoCreation,
    NoUpdate,
    NoForce,
    PullRequest {
        approvals: u64,
        methods: Option<Vec<Method>>,
    },
    Checks,
    LinearHistory,
    Queue,
    /// It may or may not let the App through.
    Unjudged(String),
}

impl Doctor {
    pub(super) async fn branches(&self, (reached, factory): (&Reached, &Factory)) -> Outcome {
        let Reached { repo, switches } = reached;
        let uses = uses(factory, &switches.default_branch);
        if uses.is_empty() {
            return Ok(("no station commits or merges".into(), Vec::new()));
        }
        let classic = async {
            let what = "classic branch protection";
            self.person(what)?.0.protections(&repo.id).await.map_err(|error| {
                let problem = format!("Rulesets were read, but not {what}: {error}.");
                Finding::unchecked("protection-unread", problem, "Ask again with an admin's login.")
            })
        };
        let rulesets =
            try_join_all(uses.iter().map(|(branch, how)| of_rulesets(repo, branch, *how)));
        let (rulesets, classic) = tokio::join!(rulesets, classic);
        let mut findings = Vec::from_iter(classic.as_ref().err().cloned());
        for ((branch, how), mut demands) in uses.iter().zip(rulesets?) {
            demands.extend(classic.iter().flatten().flat_map(|rule| of_protection(rule, branch)));
            let is_queued = demands.iter().any(|(_, demand)| matches!(demand, Demand::Queue));
            findings
                .extend(demands.iter().filter_map(|(by, demand)| judge(branch, *how, by, demand)));
            if let Use::Merge { method: Some(method), .. } = how
                && switches.forbids(*method)
                && !is_queued
            {
                findings.push(method_refused("The repository", branch));
            }
        }
        Ok(("no rule stands in the App's way".into(), findings))
    }
}

fn uses(factory: &Factory, default_branch: &str) -> Vec<(String, Use)> {
    let awaits_review = |step: Step| match step.worker() {
        Some(Worker::Wait(wait)) => wait.parts().iter().any(|part| part.reviews.is_some()),
        _ => false,
    };
    let reviewed = steps(factory).any(awaits_review);
    let mut uses = Vec::new();
    for step in steps(factory) {
        let base = step.station.line.base().branch().unwrap_or(default_branch);
        let used = match step.worker() {
            Some(Worker::Merge(merge)) => match &merge.into {
                Some(branch) => (branch.to_string(), Use::Push),
                None => (base.to_owned(), Use::Merge { method: merge.method, reviewed }),
            },
            Some(worker) if worker.is_job() && step.commit().is_some() => match step.branch() {
                Some(branch) => (branch.to_owned(), Use::Push),
                None => (branch_of(1), Use::Card),
            },
            _ => continue,
        };
        if !uses.contains(&used) {
            uses.push(used);
        }
    }
    uses
}

/// Each demand that the App cannot bypass, with who makes it.
async fn of_rulesets(repo: &Repo, branch: &str, how: Use) -> github::Result<Vec<(String, Demand)>> {
    let rules = repo.branch_rules(branch).await?;
    let ids: BTreeSet<u64> = rules.iter().map(|rule| rule.ruleset_id).collect();
    let rulesets = try_join_all(ids.iter().map(|id| repo.ruleset(*id))).await?;
    let rulesets: BTreeMap<_, _> = ids.into_iter().zip(rulesets).collect();
    let binding = rules.iter().filter_map(|rule| {
        let ruleset = &rulesets[&rule.ruleset_id];
        match (ruleset.current_user_can_bypass.as_deref(), how) {
            (Some("always" | "exempt"), _) | (Some("pull_requests_only"), Use::Merge { .. }) => {
                None
            }
            _ => Some((format!("The ruleset \"{}\"", ruleset.name), demand(rule)?)),
        }
    });
    Ok(binding.collect())
}

fn demand(BranchRule { kind, parameters, .. }: &BranchRule) -> Option<Demand> {
    Some(match kind.as_str() {
        "creation" => Demand::NoCreation,
        "update" => Demand::NoUpdate,
        "non_fast_forward" => Demand::NoForce,
        "required_status_checks" | "required_deployments" | "workflows" | "code_scanning" => {
            Demand::Checks
        }
        "required_linear_history" => Demand::LinearHistory,
        "merge_queue" => Demand::Queue,
        "pull_request" => Demand::PullRequest {
            approvals: parameters["required_approving_review_count"].as_u64().unwrap_or(0),
            methods: Vec::deserialize(&parameters["allowed_merge_methods"]).ok(),
        },
        _ if kind.ends_with("_pattern") => Demand::Unjudged(format!("has a `{kind}` rule")),
        _ => return None,
    })
}

fn of_protection(rule: &Protection, branch: &str) -> Vec<(String, Demand)> {
    let glob = GlobBuilder::new(&rule.pattern).literal_separator(true).build();
    if !glob.map_or(rule.pattern == branch, |glob| glob.compile_matcher().is_match(branch)) {
        return Vec::new();
    }
    let approvals = rule.required_approving_review_count.unwrap_or(0);
    let demands = [
        (rule.lock_branch, Demand::NoUpdate),
        (rule.requires_approving_reviews, Demand::PullRequest { approvals, methods: None }),
        (rule.requires_status_checks, Demand::Checks),
        (rule.requires_linear_history, Demand::LinearHistory),
        (rule.restricts_pushes, Demand::Unjudged("lets only some accounts push".into())),
    ];
    let by = format!("The protection rule `{}`", rule.pattern);
    demands.into_iter().filter(|(made, _)| *made).map(|(_, demand)| (by.clone(), demand)).collect()
}

fn judge(branch: &str, how: Use, by: &str, demand: &Demand) -> Option<Finding> {
    let shown = if how == Use::Card { "beltline/*" } else { branch };
    let exempt = format!("Let the App bypass the rule, or leave `{shown}` out of it.");
    let blocked = |name, what: &str| {
        Some(Finding::fault(name, format!("{by} stops the App from {what} `{shown}`."), &exempt))
    };
    match (how, demand) {
        (_, Demand::Unjudged(what)) => Some(Finding::unchecked(
            "rule-unjudged",
            format!("{by} {what} on `{shown}`, which may stop the App."),
            format!("See that the App meets it. {exempt}"),
        )),
        (Use::Card, Demand::NoCreation) => blocked("branch-blocked", "creating"),
        (Use::Card, Demand::NoForce | Demand::LinearHistory) => Some(Finding::warning(
            "branch-restricted",
            format!(
                "{by} can stop the App from resolving a conflict on `{shown}`, or from starting a merged card afresh."
            ),
            &exempt,
        )),
        (
            Use::Card | Use::Push,
            Demand::NoUpdate | Demand::PullRequest { .. } | Demand::Checks | Demand::Queue,
        ) => blocked("branch-blocked", "pushing to"),
        (Use::Merge { .. }, Demand::NoUpdate) => blocked("merge-blocked", "merging into"),
        (Use::Merge { method: Some(Method::Merge), .. }, Demand::LinearHistory) => {
            Some(method_refused(by, branch))
        }
        (Use::Merge { method: Some(method), .. }, Demand::Queue) if method != Method::Queue => {
            Some(method_refused(by, branch))
        }
        (
            Use::Merge { method: Some(method), .. },
            Demand::PullRequest { methods: Some(allowed), .. },
        ) if method != Method::Queue && !allowed.contains(&method) => {
            Some(method_refused(by, branch))
        }
        (Use::Merge { reviewed: false, .. }, Demand::PullRequest { approvals: 1.., .. }) => {
            Some(Finding::warning(
                "merge-needs-review",
                format!(
                    "{by} wants an approving review on `{branch}`, and no station waits for one."
                ),
                "Put `wait: { reviews: approved }` before the merge, or let the App bypass the rule.",
            ))
        }
        _ => None,
    }
}

fn method_refused(by: &str, branch: &str) -> Finding {
    Finding::fault(
        "merge-method-refused",
        format!("{by} does not allow the `method` by which the factory merges into `{branch}`."),
        "Name a method that is allowed, or allow this one.",
    )
}

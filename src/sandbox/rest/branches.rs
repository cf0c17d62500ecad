//! Protecting a branch, and merging into one. As on GitHub, REST cannot switch a merge queue on or off.

use axum::Router;
use axum::routing::post;
use serde::Deserialize;
use serde_json::{Value, json};

use super::call::{Answer, Call, created, no_content, on, updated};
use crate::sandbox::Sandbox;
use crate::sandbox::shapes::{git, joined};
use crate::sandbox::world::{Error, Level, Protection, Result, Scope, World};

pub fn routes() -> Router<Sandbox> {
    Router::new().route("/merges", post(on(merge)))
}

fn merge(world: &mut World, call: &Call) -> Answer {
    #[derive(Deserialize)]
    struct Body {
        base: String,
        head: String,
        commit_message: Option<String>,
    }
    let (repo, Body { base, head, commit_message }) = (call.repo(world)?.id, call.body()?);
    let merged = world.merge_branch(call.caller, repo, &base, &head, commit_message.as_deref())?;
    let Some(commit) = merged else { return no_content() };
    let repo = &world.repos[&repo];
    created(git::commit(world, repo, &repo.git.find_commit(commit)?))
}

/// A branch's name may have slashes, so these routes share the branch's own wildcard.
pub fn protected_branch(call: &Call) -> Result<&str> {
    call.text("branch").strip_suffix("/protection").ok_or(Error::NotFound)
}

/// GitHub wants all four keys, if only as null. A rule that the sandbox would not enforce is refused.
#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct Rules {
    #[serde(deserialize_with = "Option::deserialize")]
    required_status_checks: Option<Checks>,
    #[serde(deserialize_with = "Option::deserialize")]
    required_pull_request_reviews: Option<Reviews>,
    #[serde(deserialize_with = "Option::deserialize")]
    enforce_admins: Option<bool>,
    #[serde(rename = "restrictions", deserialize_with = "<()>::deserialize")]
    _restrictions: (),
}

#[derive(Default, Deserialize)]
#[serde(deny_unknown_fields)]
struct Checks {
    strict: bool,
    contexts: Vec<String>,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct Reviews {
    required_approving_review_count: Option<usize>,
    #[serde(default)]
    dismiss_stale_reviews: bool,
}

pub fn protect(world: &mut World, call: &Call) -> Answer {
    let (repo, branch, rules): (_, _, Rules) =
        (call.repo(world)?.id, protected_branch(call)?, call.body()?);
    let Checks { strict, contexts } = rules.required_status_checks.unwrap_or_default();
    let reviews = rules.required_pull_request_reviews.as_ref();
    let protection = Protection {
        checks: contexts,
        strict,
        approvals: reviews.map(|it| it.required_approving_review_count.unwrap_or(1)),
        dismiss_stale: reviews.is_some_and(|it| it.dismiss_stale_reviews),
        enforce_admins: rules.enforce_admins.unwrap_or(false),
        queue: world.protection(repo, branch).and_then(|present| present.queue),
    };
    world.set_protection(call.caller, repo, branch, Some(protection))?;
    updated(shown(world, call)?)
}

pub fn unprotect(world: &mut World, call: &Call) -> Answer {
    world.set_protection(call.caller, call.repo(world)?.id, protected_branch(call)?, None)?;
    no_content()
}

/// Even reading the rules takes an admin, so the App cannot.
pub fn shown(world: &World, call: &Call) -> Result<Value> {
    let repo = world.allow(call.caller, call.repo(world)?.id, Scope::Metadata, Level::Admin)?.id;
    let branch = protected_branch(call)?;
    let rules = world.protection(repo, branch).ok_or(Error::NotFound)?;
    let url = format!("{}/branches/{branch}/protection", world.repo_api_url(repo));
    let checks = (!rules.checks.is_empty()).then(|| {
        let url = format!("{url}/required_status_checks");
        let checks = rules.checks.iter().map(|name| json!({ "context": name, "app_id": null }));
        json!({ "required_status_checks": {
            "url": url, "contexts_url": format!("{url}/contexts"), "strict": rules.strict,
            "contexts": rules.checks, "checks": checks.collect::<Value>(),
        } })
    });
    let reviews = rules.approvals.map(|count| {
        json!({ "required_pull_request_reviews": {
            "url": format!("{url}/required_pull_request_reviews"), "required_approving_review_count": count,
            "dismiss_stale_reviews": rules.dismiss_stale, "require_code_owner_reviews": false,
        } })
    });
    let fields = json!({
        "url": url, "allow_force_pushes": { "enabled": false }, "allow_deletions": { "enabled": false },
        "enforce_admins": { "url": format!("{url}/enforce_admins"), "enabled": rules.enforce_admins },
    });
    Ok(joined([fields, checks.into(), reviews.into()]))
}

//! Actions environments and the branches that may use them. Their secrets are in `secrets`.

use axum::Router;
use axum::routing::{get, put};
use serde::Deserialize;
use serde_json::{Value, json};

use super::call::{Answer, Call, on, updated};
use crate::sandbox::Sandbox;
use crate::sandbox::world::{Error, World, node_id};

pub fn routes() -> Router<Sandbox> {
    Router::new().route("/environments/{environment}", put(on(set))).route(
        "/environments/{environment}/deployment-branch-policies",
        get(on(branches)).post(on(admit)),
    )
}

fn set(world: &mut World, call: &Call) -> Answer {
    let (repo, name) = (call.repo(world)?.id, call.text("environment"));
    let policy = call.body::<Value>()?["deployment_branch_policy"].take();
    if !policy.is_null() && policy["protected_branches"] == policy["custom_branch_policies"] {
        return Err(Error::invalid(
            "protected_branches and custom_branch_policies cannot have the same value",
        ));
    }
    world.put_environment(call.caller, repo, name, policy["custom_branch_policies"] == true)?;
    let at = world.environment(call.caller, repo, name)?.created_at;
    let url = format!("{}/environments/{name}", world.repo_url(repo));
    updated(json!({
        "id": repo, "node_id": node_id("EN", repo.0), "name": name, "url": url, "html_url": url,
        "created_at": at, "updated_at": at, "deployment_branch_policy": policy,
    }))
}

fn rule(number: usize, pattern: &str) -> Value {
    json!({ "id": number, "name": pattern, "type": "branch" })
}

fn branches(world: &mut World, call: &Call) -> Answer {
    let environment =
        world.environment(call.caller, call.repo(world)?.id, call.text("environment"))?;
    let rules = (1..).zip(environment.branches.as_ref().ok_or(Error::NotFound)?);
    call.counted_page(world, "branch_policies", rules, |(number, pattern)| rule(number, pattern))
}

fn admit(world: &mut World, call: &Call) -> Answer {
    #[derive(Deserialize)]
    struct Body {
        name: String,
    }
    let (repo, Body { name }) = (call.repo(world)?.id, call.body()?);
    updated(rule(world.admit_branch(call.caller, repo, call.text("environment"), &name)?, &name))
}

//! Reading a repository's rulesets, and what its workflows are given by default.

use axum::Router;
use axum::routing::get;
use serde_json::json;

use super::call::{Answer, Call, on};
use crate::sandbox::Sandbox;
use crate::sandbox::world::{Error, Level, Rule, Scope, World};

pub fn routes() -> Router<Sandbox> {
    Router::new()
        .route("/rules/branches/{*branch}", get(on(rules)))
        .route("/rulesets/{id}", get(on(ruleset)))
        .route("/actions/permissions/workflow", get(on(default_token)))
}

fn rules(world: &mut World, call: &Call) -> Answer {
    let repo = call.repo(world)?;
    let rulesets = world.rulesets_on(repo.id, call.text("branch"));
    let rules = rulesets.iter().flat_map(|(id, it)| it.rules.iter().map(move |rule| (id, rule)));
    call.page(world, rules, |(id, rule)| {
        let kind = match rule {
            Rule::Creation => "creation",
            Rule::Update => "update",
        };
        json!({ "type": kind, "ruleset_id": id, "ruleset_source_type": "Repository", "ruleset_source": repo.full_name })
    })
}

fn ruleset(world: &mut World, call: &Call) -> Answer {
    let (repo, id) = (call.repo(world)?, call.number::<usize>("id")?);
    let ruleset = world.rulesets.get(id.wrapping_sub(1)).filter(|it| it.repo == repo.id);
    let ruleset = ruleset.ok_or(Error::NotFound)?;
    call.found(json!({
        "id": id, "name": ruleset.name, "target": "branch", "source_type": "Repository",
        "source": repo.full_name, "enforcement": "active",
        "current_user_can_bypass": if ruleset.binds(call.caller) { "never" } else { "always" },
    }))
}

/// No job's token writes here.
fn default_token(world: &mut World, call: &Call) -> Answer {
    world.allow(call.caller, call.repo(world)?.id, Scope::Metadata, Level::Admin)?;
    call.found(json!({ "default_workflow_permissions": "read", "can_approve_pull_request_reviews": false }))
}

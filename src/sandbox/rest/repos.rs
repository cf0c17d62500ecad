//! A repository itself, and who has access to it.

use axum::Router;
use axum::routing::get;
use serde_json::json;

use super::call::{Answer, Call, no_content, on};
use crate::sandbox::Sandbox;
use crate::sandbox::shapes::{accounts, joined, repos};
use crate::sandbox::world::{Caller, Error, Level, MergeMethod, Repo, Result, Scope, World};

pub fn routes() -> Router<Sandbox> {
    Router::new()
        .route("/", get(on(repository)))
        .route("/installation", get(on(super::apps::repo_installation)))
        .route("/collaborators", get(on(collaborators)))
        .route("/collaborators/{login}", get(on(is_collaborator)))
        .route("/collaborators/{login}/permission", get(on(permission)))
}

fn repository(world: &mut World, call: &Call) -> Answer {
    let repo = call.repo(world)?;
    let permissions = accounts::role_permissions(world.role(repo, call.caller.account()));
    let allows = |method| repo.merge_methods.contains(&method);
    let fields = json!({
        "network_count": 0, "subscribers_count": 0, "permissions": permissions,
        "allow_merge_commit": allows(MergeMethod::Merge), "allow_squash_merge": allows(MergeMethod::Squash),
        "allow_rebase_merge": allows(MergeMethod::Rebase),
    });
    call.found(joined([repos::repository(world, repo.id), fields]))
}

/// A token made for the repository may see its people; a person needs write access.
fn showing_people<'w>(world: &'w World, call: &Call) -> Result<&'w Repo> {
    let repo = call.repo(world)?;
    match call.caller {
        Caller::Installation(token) | Caller::Job(token)
            if world.permissions(token, repo)?.is_some() =>
        {
            Ok(repo)
        }
        _ if world.role(repo, call.caller.account()) >= Some(Level::Write) => Ok(repo),
        _ => world.allow(call.caller, repo.id, Scope::Metadata, Level::Write),
    }
}

fn collaborators(world: &mut World, call: &Call) -> Answer {
    let repo = showing_people(world, call)?;
    let least = match call.choice("permission", &["pull", "triage", "push", "maintain", "admin"])? {
        "pull" => Level::Read,
        "triage" | "push" => Level::Write,
        _ => Level::Admin,
    };
    let people = world
        .accounts
        .keys()
        .filter(|id| **id != repo.owner || !world.accounts[id].is_organization());
    let people =
        people.map(|id| (*id, world.role(repo, *id))).filter(|(_, role)| *role >= Some(least));
    call.page(world, people, |(id, role)| accounts::collaborator(world, id, role))
}

fn is_collaborator(world: &mut World, call: &Call) -> Answer {
    world
        .role(showing_people(world, call)?, world.account_named(call.text("login"))?.id)
        .ok_or(Error::NotFound)?;
    no_content()
}

fn permission(world: &mut World, call: &Call) -> Answer {
    let repo = showing_people(world, call)?;
    let user = world.account_named(call.text("login"))?.id;
    let role = world.role(repo, user).max((!repo.private).then_some(Level::Read));
    let name = accounts::role_name(role);
    call.found(json!({ "permission": name, "role_name": name, "user": accounts::collaborator(world, user, role) }))
}

//! Check runs and commit statuses.

use axum::Router;
use axum::routing::{get, post};
use git2::Oid;
use serde::Deserialize;
use serde_json::json;

use super::call::{Answer, Call, created, on, sha, updated};
use crate::sandbox::Sandbox;
use crate::sandbox::shapes::{checks, repos};
use crate::sandbox::world::{CheckRun, CheckState, Error, JobId, RepoId, Result, Scope, World};

pub fn routes() -> Router<Sandbox> {
    Router::new()
        .route("/check-runs", post(on(create_check_run)))
        .route("/check-runs/{id}", get(on(check_run)).patch(on(update_check_run)))
        .route("/statuses/{sha}", post(on(create_status)))
}

/// The lists under `/commits/{ref}`. A ref may hold slashes, so no route can tell them from a commit.
pub fn under_commit(world: &World, call: &Call) -> Option<Answer> {
    match call.text("ref").rsplit_once('/')? {
        (revision, "check-runs") => Some(check_runs(world, call, revision)),
        (revision, "statuses") => Some(statuses(world, call, revision)),
        (revision, "status") => Some(combined_status(world, call, revision)),
        _ => None,
    }
}

fn named_commit(world: &World, call: &Call, scope: Scope, revision: &str) -> Result<(RepoId, Oid)> {
    let repo = call.reading(world, scope)?;
    let missing = |error| match scope {
        Scope::Checks => Error::invalid(format!("No commit found for SHA: {revision}")),
        _ => error,
    };
    Ok((repo.id, repo.commit(revision).map_err(missing)?.id()))
}

fn named_check_run<'w>(world: &'w World, call: &Call) -> Result<&'w CheckRun> {
    let repo = call.reading(world, Scope::Checks)?.id;
    world
        .check_runs
        .get(&JobId(call.number("id")?))
        .filter(|it| it.repo == repo)
        .ok_or(Error::NotFound)
}

fn create_check_run(world: &mut World, call: &Call) -> Answer {
    #[derive(Deserialize)]
    struct Body {
        head_sha: String,
    }
    let (repo, body): (_, Body) = (call.repo(world)?.id, call.body()?);
    let id = world.create_check_run(call.caller, repo, sha(&body.head_sha)?, call.body()?)?;
    created(checks::check_run(world, &world.check_runs[&id]))
}

fn check_run(world: &mut World, call: &Call) -> Answer {
    call.found(checks::check_run(world, named_check_run(world, call)?))
}

fn update_check_run(world: &mut World, call: &Call) -> Answer {
    let id = named_check_run(world, call)?.id;
    world.update_check_run(call.caller, id, call.body()?)?;
    updated(checks::check_run(world, &world.check_runs[&id]))
}

fn check_runs(world: &World, call: &Call, revision: &str) -> Answer {
    let (repo, commit) = named_commit(world, call, Scope::Checks, revision)?;
    let all = match call.choice("filter", &["latest", "all"])? {
        "all" => world.check_runs_on(repo, commit).collect(),
        _ => world.latest_check_runs_on(repo, commit),
    };
    let matching = all.into_iter().rev().filter(|check| {
        call.query("check_name").is_none_or(|name| name == check.name)
            && call.query("status").is_none_or(|status| json!(check.status) == status)
            && call.admits("app_id", &checks::app_id(check.reporter).to_string())
    });
    call.counted_page(world, "check_runs", matching, |check| checks::check_run(world, check))
}

fn create_status(world: &mut World, call: &Call) -> Answer {
    let repo = call.repo(world)?.id;
    let id = world.create_status(call.caller, repo, sha(call.text("sha"))?, call.body()?)?;
    created(checks::status(world, &world.statuses[&id]))
}

fn statuses(world: &World, call: &Call, revision: &str) -> Answer {
    let (repo, commit) = named_commit(world, call, Scope::Statuses, revision)?;
    call.page(world, world.statuses_on(repo, commit).rev(), |status| checks::status(world, status))
}

/// It ignores check runs, and is pending while there is no status.
fn combined_status(world: &World, call: &Call, revision: &str) -> Answer {
    let (repo, commit) = named_commit(world, call, Scope::Statuses, revision)?;
    let latest = world.latest_statuses_on(repo, commit);
    let state = match latest.iter().map(|status| status.state).max() {
        Some(CheckState::Error) => CheckState::Failure,
        worst => worst.unwrap_or(CheckState::Pending),
    };
    let url = format!("{}/commits/{commit}", world.repo_api_url(repo));
    let show = |status| checks::simple_status(world, status);
    call.page_within(world, latest, show, |page, total| {
        json!({
            "state": state, "sha": commit.to_string(), "statuses": page, "total_count": total,
            "repository": repos::minimal(world, repo), "commit_url": url, "url": format!("{url}/status"),
        })
    })
}

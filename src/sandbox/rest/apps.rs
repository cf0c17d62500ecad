//! The routes outside any repository: the App, its installations and tokens, users and organisations.

use std::collections::BTreeSet;

use axum::Router;
use axum::extract::{Path, State};
use axum::routing::{delete, get, post};
use serde::Deserialize;
use serde_json::json;

use super::call::{Answer, Call, created, no_content, on};
use crate::sandbox::Sandbox;
use crate::sandbox::shapes::{accounts, repos};
use crate::sandbox::world::{
    Account, Caller, Error, Installation, InstallationId, Level, Permissions, RepoId, Result, World,
};

pub fn routes() -> Router<Sandbox> {
    Router::new()
        .route("/app", get(on(app)))
        .route("/app-manifests/{code}/conversions", post(convert_manifest))
        .route("/app/installations", get(on(installations)))
        .route("/app/installations/{id}", get(on(installation)))
        .route("/app/installations/{id}/access_tokens", post(on(create_token)))
        .route("/orgs/{login}/installation", get(on(account_installation)))
        .route("/users/{login}/installation", get(on(account_installation)))
        .route("/installation/repositories", get(on(repositories)))
        .route("/installation/token", delete(on(revoke_token)))
        .route("/user", get(on(viewer)))
        .route("/users/{login}", get(on(user)))
        .route("/orgs/{login}", get(on(organization)))
        .route("/orgs/{login}/teams/{slug}/memberships/{user}", get(on(team_membership)))
}

fn team_membership(world: &mut World, call: &Call) -> Answer {
    let (org, user) =
        (world.account_named(call.text("login"))?, world.account_named(call.text("user"))?);
    let slug = call.text("slug");
    world.team_membership(call.caller, org.id, slug, user.id)?;
    let url = format!("{}/orgs/{}/teams/{slug}/memberships/{}", world.url, org.login, user.login);
    // An organisation's owners maintain every team that they are in.
    let is_owner = world.membership(org.id, user.id) == Some(Level::Admin);
    call.found(json!({ "url": url, "role": if is_owner { "maintainer" } else { "member" }, "state": "active" }))
}

pub fn require_jwt(call: &Call) -> Result<()> {
    match call.caller {
        Caller::App => Ok(()),
        _ => Err(Error::Unauthorized("A JSON web token could not be decoded".into())),
    }
}

fn app(world: &mut World, call: &Call) -> Answer {
    require_jwt(call)?;
    call.found(accounts::app(world))
}

/// The one route that takes no credentials: the code is one.
async fn convert_manifest(State(sandbox): State<Sandbox>, Path(code): Path<String>) -> Answer {
    let mut world = sandbox.world();
    let webhook_secret = world.redeem_manifest_code(&code)?;
    let mut app = accounts::app(&world);
    app["pem"] = sandbox.app_key().pem().into();
    app["client_secret"] = world.sign("client secret").into();
    app["webhook_secret"] = webhook_secret.into();
    created(app)
}

fn installations(world: &mut World, call: &Call) -> Answer {
    require_jwt(call)?;
    call.page(world, world.installations.values(), |installation| {
        accounts::installation(world, installation)
    })
}

fn named_installation<'w>(world: &'w World, call: &Call) -> Result<&'w Installation> {
    require_jwt(call)?;
    world.installations.get(&InstallationId(call.number("id")?)).ok_or(Error::NotFound)
}

fn installation(world: &mut World, call: &Call) -> Answer {
    call.found(accounts::installation(world, named_installation(world, call)?))
}

fn account_installation(world: &mut World, call: &Call) -> Answer {
    require_jwt(call)?;
    let installation = world.installation_on(world.account_named(call.text("login"))?.id);
    call.found(accounts::installation(world, installation.ok_or(Error::NotFound)?))
}

pub fn repo_installation(world: &mut World, call: &Call) -> Answer {
    require_jwt(call)?;
    let installation = world
        .installation_on(world.account_named(call.text("owner"))?.id)
        .ok_or(Error::NotFound)?;
    covered_repo(world, installation, call.text("repo")).ok_or(Error::NotFound)?;
    call.found(accounts::installation(world, installation))
}

fn covered_repo(world: &World, installation: &Installation, name: &str) -> Option<RepoId> {
    world
        .repos
        .values()
        .find(|repo| installation.covers(repo) && repo.name.eq_ignore_ascii_case(name))
        .map(|repo| repo.id)
}

fn create_token(world: &mut World, call: &Call) -> Answer {
    #[derive(Default, Deserialize)]
    #[serde(default)]
    struct Narrowing {
        repositories: Vec<String>,
        repository_ids: Vec<RepoId>,
        permissions: Permissions,
    }
    let installation = named_installation(world, call)?;
    let body = call.body::<Option<Narrowing>>()?.unwrap_or_default();
    // No repository has the id 0, so an unknown name is refused as an unknown id is.
    let named = body
        .repositories
        .iter()
        .map(|name| covered_repo(world, installation, name).unwrap_or(RepoId(0)));
    let repos = Some(named.chain(body.repository_ids).collect::<BTreeSet<_>>())
        .filter(|repos| !repos.is_empty());
    let selection =
        if repos.is_some() { "selected" } else { accounts::repository_selection(installation) };
    let token = world.installation_token(
        installation.id,
        repos,
        Some(body.permissions).filter(|it| !it.is_empty()),
    )?;
    created(json!({
        "token": token.text, "expires_at": token.expires_at, "permissions": token.permissions,
        "repository_selection": selection,
    }))
}

fn repositories(world: &mut World, call: &Call) -> Answer {
    world.installation_of(call.caller)?;
    let reached = world.repos.values().filter(|repo| {
        matches!(call.caller, Caller::Installation(token) if world.permissions(token, repo).is_ok_and(|it| it.is_some()))
    });
    call.counted_page(world, "repositories", reached, |repo| repos::repository(world, repo.id))
}

fn revoke_token(world: &mut World, call: &Call) -> Answer {
    world.installation_of(call.caller)?;
    world.revoke(|token| token.caller() == call.caller);
    no_content()
}

fn viewer(world: &mut World, call: &Call) -> Answer {
    match call.caller {
        Caller::User(user) | Caller::Classic(user, _) => call.found(accounts::profile(world, user)),
        _ => Err(Error::forbidden("Resource not accessible by integration")),
    }
}

fn named_account<'w>(world: &'w World, call: &Call) -> Result<&'w Account> {
    match call.caller {
        Caller::App => Err(Error::Unauthorized("Bad credentials".into())),
        _ => world.account_named(call.text("login")),
    }
}

fn user(world: &mut World, call: &Call) -> Answer {
    call.found(accounts::profile(world, named_account(world, call)?.id))
}

fn organization(world: &mut World, call: &Call) -> Answer {
    let account = Some(named_account(world, call)?).filter(|account| account.is_organization());
    call.found(accounts::organization_profile(world, account.ok_or(Error::NotFound)?.id))
}

//! Users, organisations, the App and its installations.

use serde_json::{Value, json};

use super::{each, joined, urls};
use crate::sandbox::world::{
    ADMIN, APP_BOT, APP_CLIENT_ID, APP_ID, APP_SLUG, AccountId, Installation, Level, State, node_id,
};

/// The published schemas give a closed list for an App's events, which lacks the newer ones.
const EVENTS: &[&str] = &[
    "check_run",
    "issues",
    "issue_comment",
    "member",
    "pull_request",
    "pull_request_review",
    "push",
    "repository",
    "status",
    "workflow_run",
];

pub fn user(state: &State, id: AccountId) -> Value {
    let account = &state.accounts[&id];
    let login = account.login.replace('[', "%5B").replace(']', "%5D");
    let url = format!("{}/users/{login}", state.url);
    let links = [
        ("events", "/events{/privacy}"),
        ("followers", "/followers"),
        ("following", "/following{/other_user}"),
        ("gists", "/gists{/gist_id}"),
        ("organizations", "/orgs"),
        ("received_events", "/received_events"),
        ("repos", "/repos"),
        ("starred", "/starred{/owner}{/repo}"),
        ("subscriptions", "/subscriptions"),
    ];
    let fields = json!({
        "id": id, "node_id": id.node_id(), "login": account.login, "type": account.kind, "url": url,
        "html_url": format!("{}/{login}", state.url), "avatar_url": format!("{}/avatars/{id}", state.url),
        "gravatar_id": "", "site_admin": false,
    });
    joined([fields, urls(&url, &links)])
}

fn profile_fields(state: &State, id: AccountId) -> Value {
    let public_repos =
        state.repos.values().filter(|repo| repo.owner == id && !repo.private).count();
    joined([
        each(&["followers", "following", "public_gists"], 0),
        each(&["created_at", "updated_at"], json!(state.accounts[&id].created_at)),
        json!({ "public_repos": public_repos }),
    ])
}

pub fn profile(state: &State, id: AccountId) -> Value {
    let unset = each(&["bio", "blog", "company", "email", "hireable", "location", "name"], ());
    joined([user(state, id), profile_fields(state, id), unset])
}

pub fn organization(state: &State, id: AccountId) -> Value {
    let login = &state.accounts[&id].login;
    let url = format!("{}/orgs/{login}", state.url);
    let links = [
        ("events", "/events"),
        ("hooks", "/hooks"),
        ("issues", "/issues"),
        ("members", "/members{/member}"),
        ("public_members", "/public_members{/member}"),
        ("repos", "/repos"),
    ];
    let fields = json!({
        "id": id, "node_id": id.node_id(), "login": login, "url": url, "description": null,
        "avatar_url": format!("{}/avatars/{id}", state.url),
    });
    joined([fields, urls(&url, &links)])
}

pub fn organization_profile(state: &State, id: AccountId) -> Value {
    let fields = json!({
        "type": "Organization", "html_url": user(state, id)["html_url"], "archived_at": null,
        "has_organization_projects": true, "has_repository_projects": true,
    });
    joined([organization(state, id), profile_fields(state, id), fields])
}

pub fn role_name(role: Option<Level>) -> Value {
    role.map_or_else(|| "none".into(), |role| json!(role))
}

pub fn role_permissions(role: Option<Level>) -> Value {
    let has = |level| role >= Some(level);
    json!({
        "admin": has(Level::Admin), "maintain": has(Level::Admin), "push": has(Level::Write),
        "triage": has(Level::Write), "pull": has(Level::Read),
    })
}

pub fn collaborator(state: &State, id: AccountId, role: Option<Level>) -> Value {
    joined([
        user(state, id),
        json!({ "role_name": role_name(role), "permissions": role_permissions(role) }),
    ])
}

fn events(state: &State) -> Value {
    state.registration().map_or_else(|| json!(EVENTS), |it| json!(it.manifest.default_events))
}

pub fn app(state: &State) -> Value {
    let created_at = state.accounts[&APP_BOT].created_at;
    json!({
        "id": APP_ID, "node_id": node_id("A", APP_ID), "client_id": APP_CLIENT_ID, "slug": APP_SLUG,
        "name": state.registration().map_or("Beltline", |it| &it.manifest.name),
        "owner": user(state, state.app_owner()), "description": null, "external_url": state.url,
        "html_url": format!("{}/apps/{APP_SLUG}", state.url), "created_at": created_at, "updated_at": created_at,
        "permissions": state.asked_permissions(), "events": events(state),
    })
}

/// `performed_via_github_app` for something that `author` wrote.
pub fn via_app(state: &State, author: AccountId) -> Value {
    if author == APP_BOT { app(state) } else { Value::Null }
}

pub fn repository_selection(installation: &Installation) -> &'static str {
    if installation.repos.is_some() { "selected" } else { "all" }
}

/// As REST shows it. Its description, unlike the webhooks', allows any event.
pub fn installation(state: &State, installation: &Installation) -> Value {
    let all = json!({ "events": ([EVENTS, &["projects_v2_item", "issue_dependencies", "sub_issues"]].concat()) });
    let events = state.registration().is_none().then_some(all);
    joined([installation_in_webhook(state, installation), events.into()])
}

pub fn installation_in_webhook(state: &State, installation: &Installation) -> Value {
    let (url, id, account) = (&state.url, installation.id, installation.account);
    json!({
        "id": id, "app_id": APP_ID, "app_slug": APP_SLUG, "client_id": APP_CLIENT_ID,
        "account": user(state, account), "target_id": account, "target_type": state.accounts[&account].kind,
        "repository_selection": repository_selection(installation), "permissions": installation.permissions,
        "events": events(state), "single_file_name": null, "suspended_at": installation.suspended_at,
        "suspended_by": installation.suspended_at.map(|_| user(state, ADMIN.account())),
        "access_tokens_url": format!("{url}/app/installations/{id}/access_tokens"),
        "repositories_url": format!("{url}/installation/repositories"),
        "html_url": format!("{url}/settings/installations/{id}"),
        "created_at": installation.created_at, "updated_at": installation.created_at,
    })
}

//! Check runs and commit statuses.

use git2::Oid;
use serde_json::{Value, json};

use super::accounts::{self, user};
use super::{git, joined};
use crate::sandbox::world::{
    APP_ID, CheckRun, CommitStatus, RepoId, Reporter, Result, State, node_id,
};

const ACTIONS_APP_ID: u64 = 15_368;
const OTHER_APP_ID: u64 = 4_343;
const MOST_BRANCHES: usize = 10;

pub fn app_id(reporter: Reporter) -> u64 {
    match reporter {
        Reporter::App => APP_ID,
        Reporter::Actions(_) => ACTIONS_APP_ID,
        Reporter::Other => OTHER_APP_ID,
    }
}

fn app(state: &State, reporter: Reporter) -> Value {
    let (id, slug) = (app_id(reporter), reporter.slug());
    let other = (reporter != Reporter::App).then(|| {
        json!({
            "id": id, "node_id": node_id("A", id), "client_id": format!("Iv1.{id}"), "slug": slug, "name": slug,
            "html_url": format!("{}/apps/{slug}", state.url),
        })
    });
    joined([accounts::app(state), other.into()])
}

/// A workflow run is a suite, and each other App has one on a commit.
pub fn suite_id(state: &State, check: &CheckRun) -> u64 {
    let mut own = state.check_runs_on(check.repo, check.commit);
    let first = own.find(|it| it.reporter == check.reporter).unwrap_or(check);
    state.run_behind(check).map_or(first.id.0, |run| run.id.0)
}

/// The branches whose tip is this commit.
fn branches_at(state: &State, repo: RepoId, commit: Oid) -> Vec<String> {
    let all = state.repos[&repo].references("refs/heads/").unwrap_or_default().into_iter();
    let here = all.filter(|(_, id)| *id == commit);
    here.filter_map(|(name, _)| Some(name.strip_prefix("refs/heads/")?.into())).collect()
}

/// The open pull requests whose head is this commit.
pub fn pulls_at(state: &State, repo: RepoId, commit: Oid) -> Value {
    let url = state.repo_api_url(repo);
    let side = |name: &str, sha: Oid| json!({ "ref": name, "sha": sha.to_string(), "repo": { "id": repo, "url": url, "name": state.repos[&repo].name } });
    let open =
        state.pulls_in(repo).filter(|(issue, pull)| issue.is_open() && pull.head_sha == commit);
    open.map(|(issue, pull)| {
        json!({
            "id": pull.id, "number": issue.number, "url": format!("{url}/pulls/{}", issue.number),
            "head": side(&pull.head, pull.head_sha), "base": side(&pull.base, pull.base_sha),
        })
    })
    .collect()
}

pub fn web_url(state: &State, check: &CheckRun) -> String {
    match state.run_behind(check) {
        Some(run) => format!("{}/job/{}", state.run_url(run), check.id),
        None => format!("{}/runs/{}", state.repo_url(check.repo), check.id),
    }
}

/// Without one of its own, a check run links to its App's home page.
pub fn details_url<'w>(state: &'w State, check: &'w CheckRun) -> &'w str {
    check.details_url.as_ref().unwrap_or(&state.url)
}

pub fn check_run(state: &State, check: &CheckRun) -> Value {
    let (id, output) = (check.id, check.output.as_ref());
    let url = format!("{}/check-runs/{id}", state.repo_api_url(check.repo));
    json!({
        "id": id, "node_id": id.node_id(), "name": check.name, "head_sha": check.commit.to_string(),
        "status": check.status, "conclusion": check.conclusion, "external_id": check.external_id,
        "started_at": check.started_at, "completed_at": check.completed_at,
        "url": url, "html_url": web_url(state, check), "details_url": details_url(state, check),
        "output": {
            "title": output.map(|it| &it.title), "summary": output.map(|it| &it.summary),
            "text": output.map(|it| &it.text), "annotations_count": 0, "annotations_url": format!("{url}/annotations"),
        },
        "check_suite": { "id": suite_id(state, check) }, "app": app(state, check.reporter),
        "pull_requests": pulls_at(state, check.repo, check.commit),
    })
}

/// A webhook says more of the suite than REST does.
pub fn check_run_event(state: &State, check: &CheckRun) -> Value {
    let (mut fields, id) = (check_run(state, check), suite_id(state, check));
    let branch = state.run_behind(check).map(|run| run.branch.clone());
    fields["check_suite"] = json!({
        "id": id, "node_id": node_id("CS", id), "head_sha": fields["head_sha"], "pull_requests": fields["pull_requests"],
        "head_branch": branch.or_else(|| branches_at(state, check.repo, check.commit).into_iter().next()),
        "url": format!("{}/check-suites/{id}", state.repo_api_url(check.repo)),
    });
    json!({ "check_run": fields })
}

/// As a combined status lists it.
pub fn simple_status(state: &State, status: &CommitStatus) -> Value {
    json!({
        "id": status.id, "node_id": status.id.node_id(), "state": status.state, "context": status.context,
        "description": status.description, "target_url": status.target_url,
        "url": format!("{}/statuses/{}", state.repo_api_url(status.repo), status.commit),
        "avatar_url": format!("{}/avatars/{}", state.url, status.creator),
        "created_at": status.created_at, "updated_at": status.created_at,
    })
}

pub fn status(state: &State, status: &CommitStatus) -> Value {
    joined([simple_status(state, status), json!({ "creator": user(state, status.creator) })])
}

pub fn status_event(state: &State, status: &CommitStatus) -> Result<Value> {
    let (repo, url) = (&state.repos[&status.repo], state.repo_api_url(status.repo));
    // These are the branches that contain the commit, at their tip or not.
    let branches = repo.references("refs/heads/")?.into_iter();
    let branches =
        branches.filter(|(_, tip)| repo.contains(*tip, status.commit)).take(MOST_BRANCHES);
    let branch = |(name, tip): (String, Oid)| {
        json!({
            "name": name.strip_prefix("refs/heads/"), "protected": false,
            "commit": { "sha": tip.to_string(), "url": format!("{url}/commits/{tip}") },
        })
    };
    Ok(json!({
        "id": status.id, "sha": status.commit.to_string(), "name": repo.full_name, "state": status.state,
        "context": status.context, "description": status.description, "target_url": status.target_url,
        "commit": git::commit(state, repo, &repo.git.find_commit(status.commit)?),
        "branches": branches.map(branch).collect::<Value>(),
        "created_at": status.created_at, "updated_at": status.created_at,
    }))
}

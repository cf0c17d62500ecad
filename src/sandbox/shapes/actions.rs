//! Workflows, runs, jobs and artifacts.

use jiff::SignedDuration;
use serde_json::{Value, json};
use sha2::{Digest, Sha256};

use super::accounts::user;
use super::{checks, each, git, joined, repos, urls};
use crate::sandbox::world::{Artifact, Attempt, Job, Run, RunStatus, State, WorkflowFile, node_id};

const RETENTION: SignedDuration = SignedDuration::from_hours(90 * 24);

pub fn run_url(state: &State, run: &Run) -> String {
    format!("{}/actions/runs/{}", state.repo_api_url(run.repo), run.id)
}

pub fn workflow(state: &State, workflow: &WorkflowFile) -> Value {
    let (id, web) = (workflow.id, state.repo_url(workflow.repo));
    let active = if workflow.disabled { "disabled_manually" } else { "active" };
    json!({
        "id": id, "node_id": id.node_id(), "name": workflow.name, "path": workflow.path,
        "state": if workflow.deleted { "deleted" } else { active },
        "url": format!("{}/actions/workflows/{id}", state.repo_api_url(workflow.repo)),
        "html_url": format!("{web}/actions/workflows/{id}"), "badge_url": format!("{web}/actions/workflows/{id}/badge.svg"),
        "created_at": workflow.created_at, "updated_at": workflow.created_at,
    })
}

/// A run as it was in one attempt.
pub fn run(state: &State, run: &Run, attempt: &Attempt) -> Value {
    let (url, repo) = (run_url(state, run), state.repo_api_url(run.repo));
    let head_commit = state.repos[&run.repo]
        .git
        .find_commit(run.sha)
        .ok()
        .map(|commit| git::simple_commit(&commit));
    let links = [
        ("jobs", "/jobs"),
        ("logs", "/logs"),
        ("artifacts", "/artifacts"),
        ("cancel", "/cancel"),
        ("rerun", "/rerun"),
    ];
    let lasting = json!({
        "id": run.id, "node_id": run.id.node_id(), "run_number": run.number, "event": run.trigger.event,
        "name": run.name, "display_title": run.title, "actor": user(state, run.actor),
        "workflow_id": run.workflow, "path": state.workflows[&run.workflow].path,
        "head_branch": run.branch, "head_sha": run.sha.to_string(), "head_commit": head_commit,
        "pull_requests": checks::pulls_at(state, run.repo, run.sha),
        "url": url, "html_url": state.run_url(run), "workflow_url": format!("{repo}/actions/workflows/{}", run.workflow),
        "check_suite_id": run.id, "check_suite_node_id": node_id("CS", run.id.0),
        "check_suite_url": format!("{repo}/check-suites/{}", run.id), "created_at": run.created_at(),
    });
    let of_attempt = json!({
        "run_attempt": attempt.number, "status": attempt.status, "conclusion": attempt.conclusion,
        "triggering_actor": user(state, attempt.triggering_actor),
        "run_started_at": attempt.created_at, "updated_at": attempt.updated_at,
        "previous_attempt_url": (attempt.number > 1).then(|| format!("{url}/attempts/{}", attempt.number - 1)),
    });
    let repositories = each(&["repository", "head_repository"], repos::minimal(state, run.repo));
    joined([lasting, of_attempt, repositories, urls(&url, &links)])
}

pub fn job(state: &State, job: &Job) -> Value {
    let (id, run) = (job.id, &state.runs[&job.run]);
    let repo = state.repo_api_url(run.repo);
    let fields = json!({
        "id": id, "node_id": id.node_id(), "name": job.name, "run_id": run.id, "run_attempt": job.attempt,
        "workflow_name": run.name, "head_branch": run.branch, "head_sha": run.sha.to_string(),
        "status": job.conclusion.map_or(RunStatus::InProgress, |_| RunStatus::Completed), "conclusion": job.conclusion,
        "created_at": job.started_at, "started_at": job.started_at, "completed_at": job.completed_at,
        "url": format!("{repo}/actions/jobs/{id}"), "html_url": format!("{}/job/{id}", state.run_url(run)),
        "run_url": run_url(state, run), "check_run_url": format!("{repo}/check-runs/{id}"), "labels": [], "steps": [],
    });
    joined([
        fields,
        each(&["runner_id", "runner_name", "runner_group_id", "runner_group_name"], ()),
    ])
}

pub fn artifact(state: &State, artifact: &Artifact) -> Value {
    let (id, run) = (artifact.id, &state.runs[&artifact.run]);
    let url = format!("{}/actions/artifacts/{id}", state.repo_api_url(run.repo));
    json!({
        "id": id, "node_id": id.node_id(), "name": artifact.name, "size_in_bytes": artifact.zip.len(),
        "digest": format!("sha256:{}", hex::encode(Sha256::digest(&artifact.zip))), "expired": false,
        "url": url, "archive_download_url": format!("{url}/zip"),
        "created_at": artifact.created_at, "updated_at": artifact.created_at, "expires_at": artifact.created_at + RETENTION,
        "workflow_run": {
            "id": run.id, "repository_id": run.repo, "head_repository_id": run.repo,
            "head_branch": run.branch, "head_sha": run.sha.to_string(),
        },
    })
}

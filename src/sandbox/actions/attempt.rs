//! One attempt of a run as its jobs see it: its files, its `github` context, and its way back to the world.

use std::collections::BTreeMap;

use git2::Oid;
use serde_json::{Value, json};

use super::Workflow;
use super::log::Log;
use crate::sandbox::Sandbox;
use crate::sandbox::shapes::joined;
use crate::sandbox::world::{Conclusion, RepoId, Run, RunId, RunStatus, Scope, State, Trigger};

pub struct Attempt {
    sandbox: Sandbox,
    pub run: RunId,
    pub number: u32,
    repo: RepoId,
    sha: Oid,
    /// The workflow file's path.
    pub path: String,
    pub inputs: BTreeMap<String, String>,
    pub github: Value,
    /// The repository's, as they were when the run began.
    pub secrets: BTreeMap<String, String>,
}

impl Attempt {
    pub fn latest_of(run: &Run, state: &State, sandbox: Sandbox) -> Self {
        let (repo, workflow, attempt) =
            (&state.repos[&run.repo], &state.workflows[&run.workflow], run.latest());
        let login = |account| &state.accounts[&account].login;
        let Trigger { event, reference, commit, payload } = &run.trigger;
        let kind = if reference.starts_with("refs/tags/") { "tag" } else { "branch" };
        let side = |name: &str| payload["pull_request"][name]["ref"].as_str().unwrap_or_default();
        let repository = json!({
            "repository": {"full_name": repo.full_name, "default_branch": repo.default_branch, "private": repo.private},
        });
        let github = json!({
            "server_url": state.url,
            "api_url": state.url,
            "graphql_url": format!("{}/graphql", state.url),
            "repository": repo.full_name,
            "repository_id": repo.id.to_string(),
            "repository_owner": login(repo.owner),
            "actor": login(run.actor),
            "actor_id": run.actor.to_string(),
            "triggering_actor": login(attempt.triggering_actor),
            "run_id": run.id.to_string(),
            "run_number": run.number.to_string(),
            "run_attempt": attempt.number.to_string(),
            "sha": commit.to_string(),
            "ref": reference,
            "ref_name": reference.splitn(3, '/').last(),
            "head_ref": side("head"),
            "base_ref": side("base"),
            "ref_type": kind,
            "workflow": workflow.name,
            "workflow_ref": format!("{}/{}@{reference}", repo.full_name, workflow.path),
            "event_name": event,
            "event": joined([repository, payload.clone()]),
        });
        let (path, inputs) = (workflow.path.clone(), run.inputs.clone());
        Self {
            sandbox,
            run: run.id,
            number: attempt.number,
            repo: run.repo,
            sha: *commit,
            path,
            inputs,
            github,
            secrets: repo
                .secrets
                .iter()
                .map(|(name, it)| (name.clone(), it.value.clone()))
                .collect(),
        }
    }

    /// The workflow at `path` in the run's commit.
    pub fn workflow(&self, path: &str) -> Result<Workflow, String> {
        let file =
            self.sandbox.world().repos.get(&self.repo).and_then(|repo| repo.file(self.sha, path));
        let file = file.ok_or_else(|| format!("The workflow {path} was not found."))?;
        Workflow::parse(&String::from_utf8_lossy(&file))
            .map_err(|cause| format!("Invalid workflow file {path}: {cause}"))
    }

    /// Whether someone has cancelled or otherwise ended this attempt.
    pub fn is_unwanted(&self, state: &State) -> bool {
        let attempt = state.runs.get(&self.run).and_then(|run| run.attempt(self.number).ok());
        attempt.is_none_or(|attempt| {
            attempt.cancel_requested || attempt.status == RunStatus::Completed
        })
    }

    /// Opens a job's log and gives its token. The run stays queued until its first job gets here.
    pub fn start_job(&self, name: &str, scopes: &[Scope]) -> Option<(Log, String)> {
        let mut world = self.sandbox.world();
        if self.status(&world)? == RunStatus::Queued {
            world.start_run(self.run).ok()?;
        }
        let log = Log::new(self.sandbox.clone(), world.start_job(self.run, name).ok()?);
        Some((log, world.job_token(self.run, scopes).ok()?))
    }

    pub fn skip_job(&self, name: &str) {
        let mut world = self.sandbox.world();
        if self.status(&world).is_some_and(|status| status != RunStatus::Completed) {
            world.skip_job(self.run, name).ok();
        }
    }

    pub fn finish_job(&self, log: &Log, conclusion: Conclusion) {
        self.sandbox.world().finish_job(log.job, conclusion).ok();
    }

    pub fn upload(&self, name: &str, files: &[(String, Vec<u8>)]) -> Result<(), String> {
        self.sandbox
            .world()
            .upload_artifact(self.run, name, files)
            .map(drop)
            .map_err(|error| error.to_string())
    }

    /// Ends the attempt, unless it has ended.
    pub fn finish(&self, conclusion: Conclusion) {
        let mut world = self.sandbox.world();
        if self.status(&world).is_some() {
            world.finish_run(self.run, conclusion).ok();
        }
    }

    /// `None` once a re-run has replaced this attempt.
    fn status(&self, state: &State) -> Option<RunStatus> {
        let latest = state.runs.get(&self.run)?.latest();
        (latest.number == self.number).then_some(latest.status)
    }
}

/// Runners that stop leave no run in progress for ever.
impl Drop for Attempt {
    fn drop(&mut self) {
        self.finish(Conclusion::Cancelled);
    }
}

//! Workflows and their runs: dispatch, start, cancel, finish and re-run.
//! Nothing here executes anything: a run stays queued until the executor, or a test, starts it.

use std::collections::BTreeMap;

use git2::Oid;
use jiff::Timestamp;
use serde::{Deserialize, Serialize};

use super::{
    AccountId, Caller, Error, Event, Grant, JobId, Level, Permissions, RepoId, Reporter, Result,
    RunId, Scope, State, Trigger, WORKFLOWS_FOLDER, WorkflowId, World, find, find_mut,
};
use crate::sandbox::actions::Workflow;

const MOST_INPUT_CHARACTERS: usize = 65_535;
const MOST_RERUNS: usize = 50;

/// A workflow file that the default branch has or had, or that has run on another.
#[derive(Clone, Debug)]
pub struct WorkflowFile {
    pub id: WorkflowId,
    pub repo: RepoId,
    pub path: String,
    pub name: String,
    pub deleted: bool,
    pub disabled: bool,
    pub created_at: Timestamp,
}

#[derive(Clone, Debug)]
pub struct Run {
    pub id: RunId,
    pub repo: RepoId,
    pub workflow: WorkflowId,
    pub number: u64,
    /// `run-name`, or else the workflow's name.
    pub name: String,
    pub title: String,
    pub trigger: Trigger,
    /// The branch or tag, by its short name.
    pub branch: String,
    pub sha: Oid,
    /// With defaults filled in. No API shows them.
    pub inputs: BTreeMap<String, String>,
    pub actor: AccountId,
    /// Never empty.
    pub attempts: Vec<Attempt>,
}

pub(super) struct NewRun {
    pub workflow: WorkflowId,
    pub name: String,
    pub title: String,
    pub trigger: Trigger,
    pub branch: String,
    pub sha: Oid,
    pub inputs: BTreeMap<String, String>,
}

#[derive(Clone, Debug)]
pub struct Attempt {
    /// From 1.
    pub number: u32,
    pub triggering_actor: AccountId,
    pub status: RunStatus,
    pub conclusion: Option<Conclusion>,
    /// Set when someone cancels a running attempt. Whoever executes it then finishes it.
    pub cancel_requested: bool,
    pub jobs: Vec<JobId>,
    pub created_at: Timestamp,
    pub updated_at: Timestamp,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum RunStatus {
    Queued,
    InProgress,
    Completed,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Conclusion {
    Success,
    Failure,
    Cancelled,
    Skipped,
    TimedOut,
    StartupFailure,
    /// Only a check run ends in these two.
    Neutral,
    ActionRequired,
}

impl Run {
    pub fn latest(&self) -> &Attempt {
        &self.attempts[self.attempts.len() - 1]
    }

    pub fn attempt(&self, number: u32) -> Result<&Attempt> {
        self.attempts.iter().find(|attempt| attempt.number == number).ok_or(Error::NotFound)
    }

    pub fn created_at(&self) -> Timestamp {
        self.attempts[0].created_at
    }
}

impl State {
    /// The workflow with this file name or id.
    pub fn workflow_named(
        &self,
        caller: Caller,
        repo: RepoId,
        name: &str,
    ) -> Result<&WorkflowFile> {
        self.allow(caller, repo, Scope::Actions, Level::Read)?;
        let path = format!("{WORKFLOWS_FOLDER}/{name}");
        let mut present =
            self.workflows.values().filter(|workflow| workflow.repo == repo && !workflow.deleted);
        present
            .find(|it| it.path == path || it.path == name || it.id.to_string() == name)
            .ok_or(Error::NotFound)
    }

    /// The run, if the caller holds `level` on its repository's Actions.
    pub fn run(&self, caller: Caller, id: RunId, level: Level) -> Result<&Run> {
        let run = find(&self.runs, id)?;
        self.allow(caller, run.repo, Scope::Actions, level)?;
        Ok(run)
    }

    /// Oldest first.
    pub fn queued_runs(&self) -> impl Iterator<Item = &Run> {
        self.runs.values().filter(|run| run.latest().status == RunStatus::Queued)
    }

    pub fn run_url(&self, run: &Run) -> String {
        format!("{}/actions/runs/{}", self.repo_url(run.repo), run.id)
    }

    pub(super) fn running(&self, id: RunId) -> Result<&Attempt> {
        let attempt = find(&self.runs, id)?.latest();
        let running = attempt.status == RunStatus::InProgress;
        running
            .then_some(attempt)
            .ok_or_else(|| Error::Conflict("The run is not in progress".into()))
    }

    fn read_workflow(&self, repo: RepoId, commit: Oid, path: &str) -> Result<Workflow> {
        let missing = || Error::invalid("Workflow does not have 'workflow_dispatch' trigger");
        let text = self.repos[&repo].file(commit, path).ok_or_else(missing)?;
        Workflow::parse(&String::from_utf8_lossy(&text)).map_err(Error::Invalid)
    }
}

impl World {
    /// Brings the list of workflows up to date with the default branch.
    pub(super) fn find_workflows(&mut self, repo: RepoId) -> Result<()> {
        let head = self.repos[&repo].head();
        let files = head.map(|head| self.workflow_files(repo, head)).transpose()?;
        for workflow in self.state.workflows.values_mut().filter(|workflow| workflow.repo == repo) {
            workflow.deleted = true;
        }
        for (path, text) in files.unwrap_or_default() {
            let parsed = Workflow::parse(&text).ok();
            let name = parsed.as_ref().and_then(Workflow::name).unwrap_or(&path);
            let id = self.register_workflow(repo, &path, name);
            let workflow = find_mut(&mut self.state.workflows, id)?;
            (workflow.name, workflow.deleted) = (name.into(), false);
        }
        Ok(())
    }

    /// The workflow at `path`, which is added if it is new.
    pub(super) fn register_workflow(&mut self, repo: RepoId, path: &str, name: &str) -> WorkflowId {
        if let Some(known) = self.workflows.values().find(|it| it.repo == repo && it.path == path) {
            return known.id;
        }
        let (id, created_at, path, name) = (self.new_id(), self.now(), path.into(), name.into());
        let workflow =
            WorkflowFile { id, repo, path, name, deleted: false, disabled: false, created_at };
        self.state.workflows.insert(id, workflow);
        id
    }

    pub fn set_workflow_disabled(
        &mut self,
        caller: Caller,
        repo: RepoId,
        name: &str,
        disabled: bool,
    ) -> Result<()> {
        self.allow(caller, repo, Scope::Actions, Level::Write)?;
        let id = self.workflow_named(caller, repo, name)?.id;
        find_mut(&mut self.state.workflows, id)?.disabled = disabled;
        self.changed();
        Ok(())
    }

    /// Queues a run of the workflow with this file name or id, as it is on the branch or tag `on`.
    pub fn dispatch(
        &mut self,
        caller: Caller,
        repo: RepoId,
        workflow: &str,
        on: &str,
        inputs: &BTreeMap<String, String>,
    ) -> Result<RunId> {
        let found = self.allow(caller, repo, Scope::Actions, Level::Write)?;
        let file = self.workflow_named(caller, repo, workflow)?;
        if file.disabled {
            return Err(Error::invalid(
                "Cannot trigger a 'workflow_dispatch' on a disabled workflow",
            ));
        }
        let branch = on.strip_prefix("refs/heads/").or(on.strip_prefix("refs/tags/")).unwrap_or(on);
        let sha = found
            .branch(branch)
            .or_else(|| found.commit(&format!("refs/tags/{branch}")).ok().map(|it| it.id()));
        let sha = sha.ok_or_else(|| Error::invalid(format!("No ref found for: {on}")))?;
        if serde_json::json!(inputs).to_string().chars().count() > MOST_INPUT_CHARACTERS {
            return Err(Error::invalid("inputs are too large."));
        }
        let parsed = self.read_workflow(repo, sha, &file.path)?;
        let inputs = parsed.check_inputs(inputs).map_err(Error::Invalid)?;
        let title = parsed.title(&inputs).map_err(Error::Invalid)?;

        let folder = if found.branch(branch).is_some() { "heads" } else { "tags" };
        let reference = format!("refs/{folder}/{branch}");
        let payload = serde_json::json!({ "inputs": inputs, "ref": reference });
        let trigger = Trigger { event: "workflow_dispatch", reference, commit: sha, payload };
        let (workflow, name, branch) = (file.id, title.clone(), branch.into());
        Ok(self.queue_run(caller, NewRun { workflow, name, title, trigger, branch, sha, inputs }))
    }

    pub(super) fn queue_run(&mut self, caller: Caller, new: NewRun) -> RunId {
        let NewRun { workflow, name, title, trigger, branch, sha, inputs } = new;
        let (repo, actor) = (self.workflows[&workflow].repo, caller.account());
        let number = self
            .runs
            .values()
            .filter(|run| run.workflow == workflow)
            .map(|run| run.number)
            .max()
            .unwrap_or(0)
            + 1;
        let (id, attempts) = (self.new_id(), vec![self.new_attempt(caller, 1)]);
        let run = Run {
            id,
            repo,
            workflow,
            number,
            name,
            title,
            trigger,
            branch,
            sha,
            inputs,
            actor,
            attempts,
        };
        self.state.runs.insert(id, run);
        self.dice.run_is_made(id, self.clock.now());
        self.emit(caller, Event::Run { action: "requested", run: id });
        id
    }

    fn new_attempt(&self, caller: Caller, number: u32) -> Attempt {
        Attempt {
            number,
            triggering_actor: caller.account(),
            status: RunStatus::Queued,
            conclusion: None,
            cancel_requested: false,
            jobs: Vec::new(),
            created_at: self.now(),
            updated_at: self.now(),
        }
    }

    /// Starts a queued run, and gives a job token that reads contents, issues and pull requests.
    pub fn start_run(&mut self, id: RunId) -> Result<String> {
        if find(&self.runs, id)?.latest().status != RunStatus::Queued {
            return Err(Error::Conflict("The run is not queued".into()));
        }
        self.touch_attempt(id)?.status = RunStatus::InProgress;
        self.announce_run(id, "in_progress");
        self.job_token(id, &[Scope::Contents, Scope::Issues, Scope::PullRequests])
    }

    /// A token that reads `scopes` in the run's repository until the attempt ends. No job's token writes.
    pub fn job_token(&mut self, run: RunId, scopes: &[Scope]) -> Result<String> {
        let grant = Grant::Job { run, attempt: self.running(run)?.number };
        let permissions: Permissions =
            scopes.iter().chain(&[Scope::Metadata]).map(|it| (*it, Level::Read)).collect();
        Ok(self.issue_token("ghs_15368_", 520, grant, permissions, None).text)
    }

    /// Ends the latest attempt, started or not, with its unfinished jobs and its tokens.
    pub fn finish_run(&mut self, id: RunId, conclusion: Conclusion) -> Result<()> {
        if find(&self.runs, id)?.latest().status == RunStatus::Completed {
            return Err(Error::Conflict("The run is already completed".into()));
        }
        let attempt = self.touch_attempt(id)?;
        (attempt.status, attempt.conclusion) = (RunStatus::Completed, Some(conclusion));
        for job in attempt.jobs.clone() {
            self.finish_job(job, conclusion)?;
        }
        self.revoke(|token| matches!(token.grant, Grant::Job { run, .. } if run == id));
        self.announce_run(id, "completed");
        Ok(())
    }

    /// A queued run ends at once. A running one is only asked to: see [`Attempt::cancel_requested`].
    pub fn cancel_run(&mut self, caller: Caller, id: RunId) -> Result<()> {
        match self.run(caller, id, Level::Write)?.latest().status {
            RunStatus::Completed => {
                Err(Error::Conflict("Cannot cancel a workflow run that is completed.".into()))
            }
            RunStatus::Queued => self.finish_run(id, Conclusion::Cancelled),
            RunStatus::InProgress => {
                self.touch_attempt(id)?.cancel_requested = true;
                self.changed();
                Ok(())
            }
        }
    }

    /// Queues another attempt with the same commit and inputs, and gives its number.
    pub fn rerun(&mut self, caller: Caller, id: RunId) -> Result<u32> {
        let run = self.run(caller, id, Level::Write)?;
        if run.latest().status != RunStatus::Completed {
            return Err(Error::forbidden("This workflow is already running"));
        }
        if run.attempts.len() > MOST_RERUNS {
            return Err(Error::forbidden("This workflow run cannot be retried"));
        }
        let number = run.latest().number + 1;
        let attempt = self.new_attempt(caller, number);
        find_mut(&mut self.state.runs, id)?.attempts.push(attempt);
        self.changed();
        Ok(number)
    }

    /// Deletes a completed run with its jobs and artifacts.
    pub fn delete_run(&mut self, caller: Caller, id: RunId) -> Result<()> {
        if self.run(caller, id, Level::Write)?.latest().status != RunStatus::Completed {
            return Err(Error::forbidden("Could not delete the workflow run"));
        }
        self.state.runs.remove(&id);
        self.state.jobs.retain(|_, job| job.run != id);
        self.state.check_runs.retain(|_, check| check.reporter != Reporter::Actions(id));
        self.state.artifacts.retain(|_, artifact| artifact.run != id);
        self.changed();
        Ok(())
    }

    fn announce_run(&mut self, run: RunId, action: &'static str) {
        self.emit(
            Caller::User(self.runs[&run].latest().triggering_actor),
            Event::Run { action, run },
        );
    }

    pub(super) fn touch_attempt(&mut self, id: RunId) -> Result<&mut Attempt> {
        let now = self.now();
        let attempt =
            find_mut(&mut self.state.runs, id)?.attempts.last_mut().ok_or(Error::NotFound)?;
        attempt.updated_at = now;
        Ok(attempt)
    }
}

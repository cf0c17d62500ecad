//! Workflow runs: starting, finding and cancelling them, and fetching their results and logs.

use std::io::{Cursor, Read};

use http::Method;
use jiff::{SignedDuration, Timestamp};
use serde::Deserialize;
use serde_json::{Value, json};

use super::client::Call;
use super::error::{Error, Result, optional};
use super::installations::Repo;
use super::wire::{Account, actor, escaped};
use crate::card::{Actor, Attempt, CiRun, Order, Run, RunResult, RunStatus, RunTitle};

/// The caller workflow's file, in `.github/workflows/`.
pub const WORKFLOW: &str = "beltline.yml";
const MAX_LOG_BYTES: usize = 64 << 20;

/// A run as REST and webhooks give it.
#[derive(Clone, Debug, Deserialize)]
pub struct WorkflowRun {
    id: u64,
    run_attempt: Option<u32>,
    #[serde(default)]
    path: String,
    name: Option<String>,
    #[serde(default)]
    event: String,
    pub(super) head_branch: Option<String>,
    display_title: Option<String>,
    status: Option<String>,
    conclusion: Option<String>,
    actor: Option<Account>,
    triggering_actor: Option<Account>,
    created_at: Timestamp,
    run_started_at: Option<Timestamp>,
    updated_at: Timestamp,
}

impl WorkflowRun {
    /// Whether this is a run of the caller workflow.
    pub fn is_station(&self) -> bool {
        self.path.split('@').next().and_then(|path| path.strip_prefix(".github/workflows/"))
            == Some(WORKFLOW)
    }

    pub fn into_run(self, app: u64) -> Run {
        let title =
            self.display_title.as_deref().filter(|_| self.is_station()).and_then(RunTitle::read);
        let status = match self.status.as_deref() {
            Some("completed") => {
                RunStatus::Completed(self.conclusion.unwrap_or_else(|| "unknown".to_owned()))
            }
            Some("in_progress") => RunStatus::Running,
            _ => RunStatus::Queued,
        };
        Run {
            attempt: Attempt { id: self.id, attempt: self.run_attempt.unwrap_or(1) },
            title,
            dispatched_by: actor(self.actor.clone(), app),
            started_by: actor(self.triggering_actor.or(self.actor), app),
            started_at: self.run_started_at.unwrap_or(self.created_at),
            updated_at: self.updated_at,
            status,
        }
    }
}

impl From<WorkflowRun> for CiRun {
    fn from(run: WorkflowRun) -> Self {
        Self {
            attempt: Attempt { id: run.id, attempt: run.run_attempt.unwrap_or(1) },
            kind: format!("{} {}", run.path, run.event),
            is_station: run.is_station(),
            state: super::checks::state_of(
                run.conclusion.as_deref().filter(|_| run.status.as_deref() == Some("completed")),
            ),
            started: run.run_started_at.unwrap_or(run.created_at),
            name: run.name.unwrap_or(run.path),
        }
    }
}

#[derive(Deserialize)]
pub(super) struct Runs {
    pub workflow_runs: Vec<WorkflowRun>,
}

impl Repo {
    /// Starts the caller workflow on `branch`. Returns the run's id where GitHub gives it.
    pub async fn dispatch(&self, branch: &str, order: &Order) -> Result<Option<u64>> {
        let json = serde_json::to_string(order).expect("an order has only string keys");
        let inputs =
            json!({ "issue": order.issue.to_string(), "station": order.station, "order": json });
        self.launch(WORKFLOW, branch, inputs).await
    }

    /// Starts any workflow.
    pub async fn launch(&self, file: &str, branch: &str, inputs: Value) -> Result<Option<u64>> {
        let body = json!({ "ref": branch, "inputs": inputs, "return_run_details": true });
        let answer: Value = self
            .client
            .post(&self.path(format!("actions/workflows/{}/dispatches", escaped(file))), body)
            .await?;
        Ok(answer["workflow_run_id"].as_u64())
    }

    pub async fn run(&self, Attempt { id, attempt }: Attempt) -> Result<Option<Run>> {
        let run = self
            .client
            .get::<WorkflowRun>(&self.path(format!("actions/runs/{id}/attempts/{attempt}")))
            .await;
        Ok(optional(run)?.map(|run| run.into_run(self.bot.id)))
    }

    /// The newest runs of the caller workflow; `None` if they are as `etag` left them.
    pub async fn recent_runs(&self, etag: &mut Option<String>) -> Result<Option<Vec<Run>>> {
        let path = self.path(format!("actions/workflows/{WORKFLOW}/runs?per_page=50"));
        let listed = optional(self.client.get_changed::<Runs>(&path, etag).await)?;
        let runs = |listed: Runs| {
            listed.workflow_runs.into_iter().map(|run| run.into_run(self.bot.id)).collect()
        };
        Ok(listed.map_or(Some(Vec::new()), |listed| listed.map(runs)))
    }

    /// The runs of a workflow that the App dispatched in the ten minutes from `since`. Anyone can forge a
    /// run's name, but not its actor.
    pub async fn own_runs(&self, file: &str, since: Timestamp) -> Result<Vec<Run>> {
        let created = escaped(&format!("{since:.0}..{:.0}", since + SignedDuration::from_mins(10)));
        let path = self.path(format!(
            "actions/workflows/{}/runs?event=workflow_dispatch&created={created}",
            escaped(file)
        ));
        let mut runs = Vec::new();
        let search = self.client.pages(&path, |page: Runs| {
            runs.extend(
                page.workflow_runs
                    .into_iter()
                    .map(|run| run.into_run(self.bot.id))
                    .filter(|run| run.dispatched_by == Actor::App),
            );
            true
        });
        optional(search.await)?;
        Ok(runs)
    }

    /// A run that has ended or is gone needs no cancelling.
    pub async fn cancel(&self, run: u64) -> Result<()> {
        match self
            .client
            .call(Call::write(
                Method::POST,
                &self.path(format!("actions/runs/{run}/cancel")),
                Value::Null,
            ))
            .await
        {
            Err(error) if error.is_status(409) => Ok(()),
            other => optional(other).map(drop),
        }
    }

    /// The bytes of an attempt's result; `None` if it left no artifact.
    pub async fn result(&self, attempt: Attempt) -> Result<Option<Vec<u8>>> {
        let name = Order::artifact(attempt.attempt);
        let listed = self
            .client
            .get::<Value>(&self.path(format!("actions/runs/{}/artifacts?name={name}", attempt.id)))
            .await;
        let listed = optional(listed)?.unwrap_or_default();
        let artifact = listed["artifacts"]
            .as_array()
            .into_iter()
            .flatten()
            .find(|artifact| artifact["name"] == name.as_str());
        let Some(id) = artifact.and_then(|artifact| artifact["id"].as_u64()) else {
            return Ok(None);
        };
        let archive = self
            .client
            .download(&self.path(format!("actions/artifacts/{id}/zip")), RunResult::MAX_BYTES)
            .await;
        optional(archive)?.map(|archive| unzip(&archive)).transpose()
    }

    /// The name and log of an attempt's first job that did not succeed, else of its last; empty if there is none.
    pub async fn run_log(&self, Attempt { id, attempt }: Attempt) -> Result<(String, String)> {
        let listed = self
            .client
            .get::<Value>(
                &self.path(format!("actions/runs/{id}/attempts/{attempt}/jobs?per_page=100")),
            )
            .await;
        let listed = optional(listed)?.unwrap_or_default();
        let ran = listed["jobs"]
            .as_array()
            .into_iter()
            .flatten()
            .filter(|job| job["conclusion"] != "skipped");
        let job =
            ran.clone().find(|job| job["conclusion"] != "success").or(ran.clone().next_back());
        match job.and_then(|job| job["id"].as_u64().zip(job["name"].as_str())) {
            Some((job, name)) => Ok((name.to_owned(), self.job_log(job).await?)),
            None => Ok(Default::default()),
        }
    }

    /// Empty if the log cannot be had: it is over 64 MiB, or, as for some cancelled jobs, was never stored.
    pub async fn job_log(&self, job: u64) -> Result<String> {
        match optional(
            self.client
                .download(&self.path(format!("actions/jobs/{job}/logs")), MAX_LOG_BYTES)
                .await,
        ) {
            Err(error @ Error::Limited { .. }) => Err(error),
            log => {
                Ok(String::from_utf8_lossy(&log.ok().flatten().unwrap_or_default()).into_owned())
            }
        }
    }
}

/// Reads no more than a result may hold, whatever sizes the archive claims.
fn unzip(archive: &[u8]) -> Result<Vec<u8>> {
    let read = || -> anyhow::Result<Vec<u8>> {
        let mut archive = zip::ZipArchive::new(Cursor::new(archive))?;
        let file = archive.by_name(RunResult::FILE)?;
        anyhow::ensure!(file.size() <= RunResult::MAX_BYTES as u64, "it is larger than 48 MiB");
        let (size, mut bytes) = (file.size(), Vec::new());
        file.take(size + 1).read_to_end(&mut bytes)?;
        anyhow::ensure!(bytes.len() as u64 == size, "it is not the size that the archive states");
        Ok(bytes)
    };
    read().map_err(|error| {
        Error::Unusable(format!("{} cannot be taken from the artifact: {error}", RunResult::FILE))
    })
}

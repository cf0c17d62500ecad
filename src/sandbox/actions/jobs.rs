//! Runs a workflow's jobs, each after those that it needs: on a machine, or by calling a reusable workflow.

use std::collections::BTreeMap;
use std::time::Duration;

use futures_util::future::{BoxFuture, FutureExt, Shared, join_all};
use serde_json::{Map, Value, json};

use super::attempt::Attempt;
use super::cancel::Cancel;
use super::expression::{Scope, text, truthy};
use super::log::Log;
use super::machine::{Machine, Variables};
use super::runners::Host;
use super::steps::{Frame, Steps, conclusion, minutes};
use super::workflow::{Job, Table, Workflow};
use crate::sandbox::world::{Conclusion, Scope as Permission};

const DEEPEST_CALL: usize = 10;
const DEFAULT_TIMEOUT: Duration = Duration::from_secs(6 * 3600);
const PERMISSIONS: [(&str, Permission); 6] = [
    ("actions", Permission::Actions),
    ("checks", Permission::Checks),
    ("contents", Permission::Contents),
    ("issues", Permission::Issues),
    ("pull-requests", Permission::PullRequests),
    ("statuses", Permission::Statuses),
];

/// One use of a workflow: by the run itself, or by a job that calls it.
struct Call<'a> {
    host: &'a Host,
    attempt: &'a Attempt,
    workflow: Workflow,
    /// `github`, `inputs` and `secrets`.
    scope: Scope,
    /// The names of the calling jobs, outermost first.
    callers: Vec<String>,
    /// What the calling job grants.
    granted: Option<Vec<Permission>>,
}

#[derive(Clone)]
struct Outcome {
    conclusion: Conclusion,
    outputs: Variables,
    /// Whether a job failed on which this one depends, at any distance.
    after_failure: bool,
}

impl From<Conclusion> for Outcome {
    fn from(conclusion: Conclusion) -> Self {
        Self { conclusion, outputs: Variables::new(), after_failure: false }
    }
}

pub async fn run(host: &Host, attempt: &Attempt, cancel: &Cancel) -> Conclusion {
    let run = async {
        let workflow = attempt.workflow(&attempt.path)?;
        let scope = Scope::default().with("github", attempt.github.clone()).with(
            "secrets",
            host.secrets
                .iter()
                .chain(&attempt.secrets)
                .map(|(name, value)| (name.as_str(), value.as_str()))
                .collect(),
        );
        let scope = scope.with("inputs", workflow.typed_inputs(&attempt.inputs)?);
        Call { host, attempt, workflow, scope, callers: Vec::new(), granted: None }
            .run(cancel)
            .await
    };
    match run.await {
        Ok(outcome) => outcome.conclusion,
        Err(cause) => refuse(attempt, &attempt.path, &cause, Conclusion::StartupFailure),
    }
}

/// Shows why a job could not start. GitHub has annotations for this; here a log is the place to look.
fn refuse(attempt: &Attempt, name: &str, cause: &str, conclusion: Conclusion) -> Conclusion {
    if let Some((log, _)) = attempt.start_job(name, &[]) {
        log.error(cause);
        attempt.finish_job(&log, Conclusion::Failure);
    }
    conclusion
}

impl Call<'_> {
    fn run<'a>(&'a self, cancel: &'a Cancel) -> BoxFuture<'a, Result<Outcome, String>> {
        Box::pin(async move {
            let cancel = &cancel.child();
            let _turn = self.enter(&self.scope.expand(&self.workflow.concurrency)?, cancel).await;
            if cancel.is_set() {
                return Ok(Conclusion::Cancelled.into());
            }
            let mut jobs: BTreeMap<&str, Shared<BoxFuture<(&str, Outcome)>>> = BTreeMap::new();
            for (id, job) in self.workflow.order()? {
                let needs = join_all(job.needs().iter().filter_map(|need| jobs.get(need).cloned()));
                jobs.insert(
                    id,
                    async move { (id, self.job(id, job, &needs.await, cancel).await) }
                        .boxed()
                        .shared(),
                );
            }
            let done = join_all(jobs.into_values()).await;

            let worst_first = [
                Conclusion::StartupFailure,
                Conclusion::Failure,
                Conclusion::Cancelled,
                Conclusion::Success,
            ];
            let worst = worst_first
                .into_iter()
                .find(|worst| done.iter().any(|(_, job)| job.conclusion == *worst));
            let conclusion = if cancel.is_set() {
                Conclusion::Cancelled
            } else {
                worst.unwrap_or(Conclusion::Skipped)
            };
            let declared = self.workflow.interface("workflow_call")?.unwrap_or_default().outputs;
            let declared = declared
                .into_iter()
                .map(|(name, output)| (name, output["value"].clone()))
                .collect();
            let outputs = self.scope.clone().with("jobs", results(&done)).strings(&declared)?;
            Ok(Outcome { outputs, ..conclusion.into() })
        })
    }

    async fn enter(&self, concurrency: &Value, member: &Cancel) -> Option<impl Send + use<>> {
        self.host.groups.enter(&text(&self.attempt.github["repository"]), concurrency, member).await
    }

    async fn job(&self, id: &str, job: &Job, needs: &[(&str, Outcome)], run: &Cancel) -> Outcome {
        let mut scope = self.scope.clone().with("needs", results(needs));
        scope.contexts["github"]["job"] = id.into();
        let name =
            job.name.as_ref().and_then(|name| scope.render(name).ok()).unwrap_or_else(|| id.into());
        let names = [self.callers.as_slice(), &[name]].concat();
        let failed = needs
            .iter()
            .any(|(_, need)| need.conclusion == Conclusion::Failure || need.after_failure);
        let skipped = needs.iter().any(|(_, need)| need.conclusion != Conclusion::Success);

        let outcome = async {
            let holds = |cancelled| {
                Scope { failed, cancelled, skipped, ..scope.clone() }.holds(&job.condition)
            };
            if !holds(run.is_set())? {
                self.attempt.skip_job(&names.join(" / "));
                return Ok(Conclusion::Skipped.into());
            }
            if !job.strategy.is_null() {
                return Err("The sandbox does not run jobs that have a 'strategy'.".to_owned());
            }
            // A job such as `if: always()` goes on in a cancelled run.
            let cancel = if holds(true)? { Cancel::root() } else { run.child() };
            let _turn = self.enter(&scope.expand(&job.concurrency)?, &cancel).await;
            match &job.uses {
                _ if cancel.is_set() => Ok(Conclusion::Cancelled.into()),
                Some(uses) => self.callee(uses, job, &scope, names.clone())?.run(&cancel).await,
                None => self.on_machine(&names.join(" / "), job, scope.clone(), &cancel).await,
            }
        };
        let refused =
            if job.uses.is_some() { Conclusion::StartupFailure } else { Conclusion::Failure };
        let outcome = outcome
            .await
            .unwrap_or_else(|why| refuse(self.attempt, &names.join(" / "), &why, refused).into());
        Outcome { after_failure: failed, ..outcome }
    }

    fn callee(
        &self,
        uses: &str,
        job: &Job,
        scope: &Scope,
        callers: Vec<String>,
    ) -> Result<Self, String> {
        let path = uses
            .strip_prefix("./")
            .ok_or_else(|| format!("The sandbox cannot fetch the workflow {uses}."))?;
        if callers.len() == DEEPEST_CALL {
            return Err(format!("Workflows may be nested at most {DEEPEST_CALL} deep."));
        }
        let workflow = self.attempt.workflow(path)?;
        let declared = workflow
            .interface("workflow_call")?
            .ok_or_else(|| format!("{path} has no workflow_call trigger."))?;

        let given = scope.strings(&job.with)?;
        if let Some(name) = given.keys().find(|name| !declared.inputs.contains_key(*name)) {
            return Err(format!(
                "Invalid input, {name} is not defined in the referenced workflow."
            ));
        }
        let mut inputs = Map::new();
        for (name, input) in &declared.inputs {
            let value = match given.get(name) {
                Some(value) => value.clone(),
                None if input.required => {
                    return Err(format!(
                        "Input {name} is required, but not provided while calling."
                    ));
                }
                None => text(&scope.expand(&input.default)?),
            };
            inputs.insert(
                name.clone(),
                input.typed(&value).ok_or_else(|| format!("Unexpected value for {name}."))?,
            );
        }

        let mut secrets = scope.contexts["secrets"].clone();
        if job.secrets != "inherit" {
            let given = scope.strings(&table(&job.secrets))?;
            if let Some(name) = given.keys().find(|name| !declared.secrets.contains_key(*name)) {
                return Err(format!(
                    "Invalid secret, {name} is not defined in the referenced workflow."
                ));
            }
            let mut required = declared
                .secrets
                .iter()
                .filter(|(_, secret)| secret.as_ref().is_some_and(|it| it.required));
            if let Some((name, _)) = required.find(|(name, _)| !given.contains_key(*name)) {
                return Err(format!("Secret {name} is required, but not provided while calling."));
            }
            secrets = json!(given);
        }
        let scope = self.scope.clone().with("inputs", inputs.into()).with("secrets", secrets);
        Ok(Self { workflow, scope, callers, granted: Some(self.permissions(job)?), ..*self })
    }

    /// What the job's token may read. In the sandbox no job's token writes.
    fn permissions(&self, job: &Job) -> Result<Vec<Permission>, String> {
        let Some(asked) =
            [&job.permissions, &self.workflow.permissions].into_iter().find(|it| !it.is_null())
        else {
            return Ok(self.granted.clone().unwrap_or(vec![Permission::Contents]));
        };
        let is_asked =
            |name: &str| asked.is_string() || asked.get(name).is_some_and(|level| level != "none");
        let check = |(name, permission)| match &self.granted {
            Some(granted) if !granted.contains(&permission) => Err(format!(
                "The nested job is requesting '{name}', but is only allowed '{name}: none'."
            )),
            _ => Ok(permission),
        };
        PERMISSIONS.into_iter().filter(|(name, _)| is_asked(name)).map(check).collect()
    }

    async fn on_machine(
        &self,
        name: &str,
        job: &Job,
        mut scope: Scope,
        cancel: &Cancel,
    ) -> Result<Outcome, String> {
        scope.expand(&job.runs_on)?;
        let limit = minutes(&scope, &job.timeout_minutes)?.unwrap_or(DEFAULT_TIMEOUT);
        let tolerated = truthy(&scope.expand(&job.continue_on_error)?);
        let Some((log, token)) = self.attempt.start_job(name, &self.permissions(job)?) else {
            return Ok(Conclusion::Cancelled.into());
        };
        let secrets = self.host.secrets.values().chain(self.attempt.secrets.values());
        secrets.chain([&token]).for_each(|secret| log.mask(secret));
        scope.contexts["github"]["token"] = token.as_str().into();
        scope.contexts["secrets"]["GITHUB_TOKEN"] = token.into();
        if !job.services.is_null() || !job.container.is_null() {
            log.say("##[warning]The sandbox starts no containers: 'services' and 'container' are left out.");
        }

        let mut steps = std::pin::pin!(self.steps(job, scope, &log, cancel));
        let outcome = match tokio::time::timeout(limit, &mut steps).await {
            Ok(outcome) => outcome,
            Err(_) => {
                log.error(&format!(
                    "The job has exceeded the maximum execution time of {limit:?}."
                ));
                cancel.set();
                steps.await
            }
        };
        let mut outcome =
            outcome.inspect_err(|cause| log.error(cause)).unwrap_or(Conclusion::Failure.into());
        self.attempt.finish_job(&log, outcome.conclusion);
        if tolerated && outcome.conclusion == Conclusion::Failure {
            outcome.conclusion = Conclusion::Success;
        }
        Ok(outcome)
    }

    async fn steps(
        &self,
        job: &Job,
        scope: Scope,
        log: &Log,
        cancel: &Cancel,
    ) -> Result<Outcome, String> {
        let machine = Machine::new(self.host.folder.path(), &self.host.bin, log.clone());
        let mut machine =
            machine.map_err(|error| format!("The job's folder could not be made: {error}"))?;
        let mut scope = scope.with("runner", machine.runner());
        scope.contexts["github"]["workspace"] = machine.workspace().to_string_lossy().into();
        machine.env = scope.strings(&self.workflow.env)?;
        machine.env.extend(scope.strings(&job.env)?);
        let defaults = [&self.workflow.defaults, &job.defaults]
            .into_iter()
            .flat_map(|defaults| table(&defaults["run"]));
        let defaults = scope.strings(&defaults.collect())?;

        let mut steps = Steps {
            attempt: self.attempt,
            machine: &mut machine,
            cancel,
            beltline: &self.host.action,
        };
        let scope = steps.run(&job.steps, Frame::of_job(scope, defaults)).await;
        let outputs = scope.strings(&job.outputs);
        machine.release().await;
        // GitHub drops an output that holds a secret.
        let outputs =
            outputs?.into_iter().filter(|(_, value)| log.masked(value) == *value).collect();
        Ok(Outcome { outputs, ..conclusion(&scope).into() })
    }
}

/// The `needs` or `jobs` context.
fn results(jobs: &[(&str, Outcome)]) -> Value {
    jobs.iter()
        .map(|(id, job)| (*id, json!({"result": job.conclusion, "outputs": job.outputs})))
        .collect()
}

fn table(value: &Value) -> Table {
    value.as_object().cloned().into_iter().flatten().collect()
}

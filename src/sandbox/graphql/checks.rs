//! A commit's status check rollup: every check run, superseded or not, and each context's newest status.

use git2::Oid;
use serde::Serialize;
use serde_json::json;

use super::connection::{Page, key};
use super::value::{Answer, Field, Value};
use super::{SCHEMA, View};
use crate::sandbox::shapes::checks;
use crate::sandbox::world::{Check, CheckRun, CommitStatus, Level, RepoId, Run, RunId, Scope};

impl<'w> View<'w> {
    /// Null until something reports.
    pub(super) fn rollup(self, repo: RepoId, commit: Oid) -> Value<'w> {
        let worst = self.world.checks_on(repo, commit).into_iter().map(Check::state).max();
        let Some(worst) = worst else { return Value::NULL };
        Value::declared(move |field| match field.name {
            "state" => Ok(word(worst).into()),
            "contexts" => self.contexts(repo, commit, field),
            _ => field.unknown(),
        })
    }

    fn contexts(self, repo: RepoId, commit: Oid, field: Field<'_>) -> Answer<'w> {
        let runs: Vec<_> = self.world.check_runs_on(repo, commit).collect();
        let statuses = self.world.latest_statuses_on(repo, commit);
        for (scope, count) in [(Scope::Checks, runs.len()), (Scope::Statuses, statuses.len())] {
            if count > 0 {
                self.world.allow(self.caller, repo, scope, Level::Read)?;
            }
        }
        let entries = runs.iter().map(|run| (key(0, run.id.0), Check::Run(run)));
        let entries = entries.chain(statuses.iter().map(|it| (key(1, it.id.0), Check::Status(it))));
        let page = Page::of(field, entries)?.resolver(move |check| match *check {
            Check::Run(run) => self.check_run(run),
            Check::Status(status) => self.status_context(status),
        });
        let runs: Vec<_> =
            runs.iter().map(|it| it.conclusion.map_or(word(it.status), word)).collect();
        let statuses: Vec<_> = statuses.iter().map(|it| word(it.state)).collect();
        Ok(Value::declared(move |field| match field.name {
            "checkRunCount" => Ok(runs.len().into()),
            "checkRunCountsByState" => Ok(counts("CheckRunState", &runs)),
            "statusContextCount" => Ok(statuses.len().into()),
            "statusContextCountsByState" => Ok(counts("StatusState", &statuses)),
            _ => page(field),
        }))
    }

    fn check_run(self, check: &'w CheckRun) -> Value<'w> {
        let output = check.output.as_ref();
        Value::object("CheckRun", move |field| {
            Ok(match field.name {
                "id" => check.id.node_id().into(),
                "databaseId" => check.id.0.into(),
                "name" => (&check.name).into(),
                "status" => word(check.status).into(),
                "conclusion" => check.conclusion.map(word).into(),
                "startedAt" => check.started_at.into(),
                "completedAt" => check.completed_at.into(),
                "url" => checks::web_url(self.world, check).into(),
                "detailsUrl" => checks::details_url(self.world, check).into(),
                "externalId" => (&check.external_id).into(),
                "title" => output.map(|it| &it.title).into(),
                "summary" => output.map(|it| &it.summary).into(),
                "text" => output.and_then(|it| it.text.as_ref()).into(),
                "checkSuite" => self.check_suite(check),
                _ => field.unknown()?,
            })
        })
    }

    fn check_suite(self, check: &'w CheckRun) -> Value<'w> {
        Value::declared(move |field| {
            Ok(match field.name {
                "databaseId" => checks::suite_id(self.world, check).into(),
                "app" => named(checks::app_id(check.reporter), check.reporter.slug()),
                "workflowRun" => self
                    .world
                    .run_behind(check)
                    .map(|run| self.workflow_run(run.id))
                    .transpose()?
                    .into(),
                _ => field.unknown()?,
            })
        })
    }

    fn workflow_run(self, id: RunId) -> Answer<'w> {
        let run: &Run = self.world.run(self.caller, id, Level::Read)?;
        Ok(Value::declared(move |field| {
            Ok(match field.name {
                "databaseId" => run.id.0.into(),
                "event" => run.trigger.event.into(),
                "runNumber" => run.number.into(),
                "url" => self.world.run_url(run).into(),
                "workflow" => named(run.workflow.0, &self.world.workflows[&run.workflow].name),
                _ => field.unknown()?,
            })
        }))
    }

    fn status_context(self, status: &'w CommitStatus) -> Value<'w> {
        Value::object("StatusContext", move |field| {
            Ok(match field.name {
                "id" => status.id.node_id().into(),
                "context" => (&status.context).into(),
                "state" => word(status.state).into(),
                "description" => status.description.as_ref().into(),
                "targetUrl" => status.target_url.as_ref().into(),
                "createdAt" => status.created_at.into(),
                "creator" => self.account(status.creator),
                _ => field.unknown()?,
            })
        })
    }
}

/// An App or a workflow.
fn named(id: u64, name: &str) -> Value<'_> {
    Value::declared(move |field| match field.name {
        "databaseId" => Ok(id.into()),
        "name" | "slug" => Ok(name.into()),
        _ => field.unknown(),
    })
}

/// GraphQL's enums are REST's words in capitals.
fn word(value: impl Serialize) -> String {
    json!(value).as_str().unwrap_or_default().to_uppercase()
}

/// One count for every value of the enum, zeros too.
fn counts<'w>(name: &str, states: &[String]) -> Value<'w> {
    let all = SCHEMA.get_enum(name).into_iter().flat_map(|it| it.values.keys());
    all.map(|state| {
        let count = states.iter().filter(|it| *it == state.as_str()).count();
        Value::declared(move |field| match field.name {
            "state" => Ok(state.as_str().into()),
            "count" => Ok(count.into()),
            _ => field.unknown(),
        })
    })
    .collect()
}

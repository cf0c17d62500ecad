//! Workflows, dispatch, runs and their attempts, jobs, logs and artifacts.

use std::collections::BTreeMap;
use std::ops::RangeInclusive;

use axum::response::IntoResponse;
use axum::routing::{get, post, put};
use axum::{Json, Router};
use http::StatusCode;
use jiff::{SignedDuration, Timestamp};
use serde::Deserialize;
use serde_json::{Value, json};

use super::call::{Answer, Call, created, no_content, on, updated};
use crate::sandbox::shapes::actions;
use crate::sandbox::world::{
    Artifact, ArtifactId, Attempt, Conclusion, Error, Job, JobId, Result, Run, RunId, Scope,
    WorkflowFile, World,
};
use crate::sandbox::{Sandbox, downloads};

pub fn routes() -> Router<Sandbox> {
    Router::new()
        .route("/actions/workflows", get(on(workflows)))
        .route("/actions/workflows/{workflow}", get(on(workflow)))
        .route(
            "/actions/workflows/{workflow}/enable",
            put(on(|world, call| set_disabled(world, call, false))),
        )
        .route(
            "/actions/workflows/{workflow}/disable",
            put(on(|world, call| set_disabled(world, call, true))),
        )
        .route("/actions/workflows/{workflow}/dispatches", post(on(dispatch)))
        .route("/actions/workflows/{workflow}/runs", get(on(runs)))
        .route("/actions/runs", get(on(runs)))
        .route("/actions/runs/{run}", get(on(run)).delete(on(delete_run)))
        .route("/actions/runs/{run}/attempts/{attempt}", get(on(run)))
        .route("/actions/runs/{run}/attempts/{attempt}/jobs", get(on(jobs)))
        .route("/actions/runs/{run}/jobs", get(on(jobs)))
        .route("/actions/runs/{run}/cancel", post(on(cancel)))
        .route("/actions/runs/{run}/rerun", post(on(rerun)))
        .route("/actions/runs/{run}/artifacts", get(on(artifacts)))
        .route("/actions/artifacts", get(on(artifacts)))
        .route("/actions/artifacts/{id}", get(on(artifact)))
        .route("/actions/artifacts/{id}/zip", get(on(artifact_zip)))
        .route("/actions/jobs/{id}", get(on(job)))
        .route("/actions/jobs/{id}/logs", get(on(job_log)))
}

fn named_workflow<'w>(world: &'w World, call: &Call) -> Result<&'w WorkflowFile> {
    world.workflow_named(call.caller, call.repo(world)?.id, call.text("workflow"))
}

fn workflows(world: &mut World, call: &Call) -> Answer {
    let repo = call.reading(world, Scope::Actions)?.id;
    let present =
        world.workflows.values().filter(|workflow| workflow.repo == repo && !workflow.deleted);
    call.counted_page(world, "workflows", present, |workflow| actions::workflow(world, workflow))
}

fn workflow(world: &mut World, call: &Call) -> Answer {
    call.found(actions::workflow(world, named_workflow(world, call)?))
}

fn set_disabled(world: &mut World, call: &Call, disabled: bool) -> Answer {
    world.set_workflow_disabled(
        call.caller,
        call.repo(world)?.id,
        call.text("workflow"),
        disabled,
    )?;
    no_content()
}

fn dispatch(world: &mut World, call: &Call) -> Answer {
    #[derive(Deserialize)]
    struct Body {
        #[serde(rename = "ref")]
        on: String,
        #[serde(default)]
        inputs: BTreeMap<String, Value>,
        #[serde(default)]
        return_run_details: bool,
    }
    let (repo, body): (_, Body) = (call.repo(world)?.id, call.body()?);
    let text = |(name, value)| match value {
        Value::String(text) => Ok((name, text)),
        Value::Bool(flag) => Ok((name, flag.to_string())),
        _ => Err(Error::invalid(format!("Invalid value for input '{name}'"))),
    };
    let inputs = body.inputs.into_iter().map(text).collect::<Result<_>>()?;
    let id = world.dispatch(call.caller, repo, call.text("workflow"), &body.on, &inputs)?;
    if !body.return_run_details {
        return no_content();
    }
    let run = &world.runs[&id];
    updated(
        json!({ "workflow_run_id": id, "run_url": actions::run_url(world, run), "html_url": world.run_url(run) }),
    )
}

/// The times that a filter such as `>=2027-01-02` or `A..B` admits. A date stands for its whole day.
fn time_range(filter: &str) -> Option<RangeInclusive<Timestamp>> {
    let second = SignedDuration::from_secs(1);
    let span = |text: &str| match (text, text.parse::<Timestamp>()) {
        ("*", _) => Some((Timestamp::MIN, Timestamp::MAX)),
        (_, Ok(time)) => Some((time, time)),
        _ => Some((
            format!("{text}T00:00:00Z").parse().ok()?,
            format!("{text}T23:59:59Z").parse().ok()?,
        )),
    };
    if let Some((from, to)) = filter.split_once("..") {
        return Some(span(from)?.0..=span(to)?.1);
    }
    let time = filter.trim_start_matches(['<', '>', '=']);
    let (first, last) = span(time)?;
    match filter.strip_suffix(time)? {
        "" => Some(first..=last),
        ">=" => Some(first..=Timestamp::MAX),
        ">" => Some(last.checked_add(second).ok()?..=Timestamp::MAX),
        "<=" => Some(Timestamp::MIN..=last),
        "<" => Some(Timestamp::MIN..=first.checked_sub(second).ok()?),
        _ => None,
    }
}

fn runs(world: &mut World, call: &Call) -> Answer {
    let repo = call.reading(world, Scope::Actions)?.id;
    let workflow =
        (!call.text("workflow").is_empty()).then(|| named_workflow(world, call)).transpose()?;
    let created = time_range(call.query("created").unwrap_or("*"));
    let matching = world.runs.values().rev().filter(|run| {
        let Attempt { status, conclusion, .. } = run.latest();
        run.repo == repo
            && world.is_run_listed(call.caller, run.id)
            && workflow.is_none_or(|workflow| workflow.id == run.workflow)
            && created.as_ref().is_some_and(|range| range.contains(&run.created_at()))
            && call
                .query("status")
                .is_none_or(|wanted| json!(status) == wanted || json!(conclusion) == wanted)
            && call.admits("event", run.trigger.event)
            && call.admits("actor", &world.accounts[&run.actor].login)
            && call.admits("branch", &run.branch)
            && call.admits("head_sha", &run.sha.to_string())
    });
    call.counted_page(world, "workflow_runs", matching, |run| {
        actions::run(world, run, run.latest())
    })
}

fn run_in_repo<'w>(world: &'w World, call: &Call, id: RunId) -> Result<&'w Run> {
    let repo = call.reading(world, Scope::Actions)?.id;
    let is_found = world.is_run_found(call.caller, id);
    world.runs.get(&id).filter(|run| run.repo == repo && is_found).ok_or(Error::NotFound)
}

/// The path's run, with the path's attempt or else its latest.
fn named_run<'w>(world: &'w World, call: &Call) -> Result<(&'w Run, &'w Attempt)> {
    let run = run_in_repo(world, call, RunId(call.number("run")?))?;
    Ok((
        run,
        if call.text("attempt").is_empty() {
            run.latest()
        } else {
            run.attempt(call.number("attempt")?)?
        },
    ))
}

fn run(world: &mut World, call: &Call) -> Answer {
    let (run, attempt) = named_run(world, call)?;
    call.found(actions::run(world, run, attempt))
}

fn delete_run(world: &mut World, call: &Call) -> Answer {
    world.delete_run(call.caller, named_run(world, call)?.0.id)?;
    no_content()
}

fn cancel(world: &mut World, call: &Call) -> Answer {
    world.cancel_run(call.caller, named_run(world, call)?.0.id)?;
    Ok((StatusCode::ACCEPTED, Json(json!({}))).into_response())
}

fn rerun(world: &mut World, call: &Call) -> Answer {
    world.rerun(call.caller, named_run(world, call)?.0.id)?;
    created(json!({}))
}

fn jobs(world: &mut World, call: &Call) -> Answer {
    call.counted_page(world, "jobs", &named_run(world, call)?.1.jobs, |id| {
        actions::job(world, &world.jobs[id])
    })
}

fn named_job<'w>(world: &'w World, call: &Call) -> Result<&'w Job> {
    let job = world.jobs.get(&JobId(call.number("id")?)).ok_or(Error::NotFound)?;
    run_in_repo(world, call, job.run).map(|_| job)
}

fn job(world: &mut World, call: &Call) -> Answer {
    call.found(actions::job(world, named_job(world, call)?))
}

fn job_log(world: &mut World, call: &Call) -> Answer {
    let job = named_job(world, call)?;
    if job.conclusion == Some(Conclusion::Skipped) {
        return Err(Error::NotFound);
    }
    Ok(downloads::redirect(world, job.id.0))
}

fn artifacts(world: &mut World, call: &Call) -> Answer {
    let repo = call.reading(world, Scope::Actions)?.id;
    let run = (!call.text("run").is_empty()).then(|| named_run(world, call)).transpose()?;
    let matching = world.artifacts.values().rev().filter(|artifact| {
        world.runs[&artifact.run].repo == repo
            && run.is_none_or(|(run, _)| run.id == artifact.run)
            && call.query("name").is_none_or(|name| name == artifact.name)
    });
    call.counted_page(world, "artifacts", matching, |artifact| actions::artifact(world, artifact))
}

fn named_artifact<'w>(world: &'w World, call: &Call) -> Result<&'w Artifact> {
    let artifact = world.artifacts.get(&ArtifactId(call.number("id")?)).ok_or(Error::NotFound)?;
    run_in_repo(world, call, artifact.run).map(|_| artifact)
}

fn artifact(world: &mut World, call: &Call) -> Answer {
    call.found(actions::artifact(world, named_artifact(world, call)?))
}

fn artifact_zip(world: &mut World, call: &Call) -> Answer {
    Ok(downloads::redirect(world, named_artifact(world, call)?.id.0))
}

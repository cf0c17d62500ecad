//! Sub-issues and dependencies. A body names the other issue by its id, not by its number.

use axum::Router;
use axum::routing::{delete, get};
use serde::Deserialize;

use super::call::{Answer, Call, created, on, updated};
use crate::sandbox::Sandbox;
use crate::sandbox::shapes::issues;
use crate::sandbox::world::{Error, IssueId, Relation, RelationKind, World};

pub fn routes() -> Router<Sandbox> {
    Router::new()
        .route("/issues/{number}/parent", get(on(parent)))
        .route("/issues/{number}/sub_issues", get(on(sub_issues)).post(on(add_sub_issue)))
        .route("/issues/{number}/sub_issue", delete(on(remove_sub_issue)))
        .route("/issues/{number}/dependencies/blocked_by", get(on(blockers)).post(on(add_blocker)))
        .route("/issues/{number}/dependencies/blocked_by/{id}", delete(on(remove_blocker)))
        .route("/issues/{number}/dependencies/blocking", get(on(blocking)))
}

#[derive(Deserialize)]
struct SubIssue {
    sub_issue_id: IssueId,
    #[serde(default)]
    replace_parent: bool,
}

fn list(world: &World, call: &Call, ids: impl Iterator<Item = IssueId>) -> Answer {
    call.page(world, world.readable(call.caller, ids), |issue| issues::issue(world, issue))
}

fn parent(world: &mut World, call: &Call) -> Answer {
    let parent = world.parent(call.issue(world)?.id).ok_or(Error::NotFound)?;
    call.found(issues::issue(world, world.issue(call.caller, parent)?))
}

fn sub_issues(world: &mut World, call: &Call) -> Answer {
    list(world, call, world.related(call.issue(world)?.id, RelationKind::SubIssue))
}

fn blockers(world: &mut World, call: &Call) -> Answer {
    list(world, call, world.related(call.issue(world)?.id, RelationKind::BlockedBy))
}

fn blocking(world: &mut World, call: &Call) -> Answer {
    list(world, call, world.relating(call.issue(world)?.id, RelationKind::BlockedBy))
}

fn add_sub_issue(world: &mut World, call: &Call) -> Answer {
    let (parent, body): (_, SubIssue) = (call.issue(world)?.id, call.body()?);
    world.add_sub_issue(call.caller, parent, body.sub_issue_id, body.replace_parent)?;
    created(issues::issue(world, &world.issues[&parent]))
}

fn add_blocker(world: &mut World, call: &Call) -> Answer {
    #[derive(Deserialize)]
    struct Body {
        issue_id: IssueId,
    }
    let (issue, Body { issue_id }) = (call.issue(world)?.id, call.body()?);
    world.add_blocked_by(call.caller, issue, issue_id)?;
    created(issues::issue(world, &world.issues[&issue]))
}

fn remove_sub_issue(world: &mut World, call: &Call) -> Answer {
    remove(world, call, RelationKind::SubIssue, call.body::<SubIssue>()?.sub_issue_id)
}

fn remove_blocker(world: &mut World, call: &Call) -> Answer {
    remove(world, call, RelationKind::BlockedBy, IssueId(call.number("id")?))
}

fn remove(world: &mut World, call: &Call, kind: RelationKind, other: IssueId) -> Answer {
    let issue = call.issue(world)?.id;
    world.remove_relation(call.caller, Relation { issue, kind, other })?;
    updated(issues::issue(world, &world.issues[&issue]))
}

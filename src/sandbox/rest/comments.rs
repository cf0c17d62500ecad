//! Comments on issues and pull requests.

use axum::Router;
use axum::routing::get;
use serde::Deserialize;

use super::call::{Answer, Call, created, no_content, on, updated};
use crate::sandbox::Sandbox;
use crate::sandbox::shapes::issues;
use crate::sandbox::world::{Comment, CommentId, Error, Result, Scope, World};

#[derive(Deserialize)]
struct Text {
    body: String,
}

pub fn routes() -> Router<Sandbox> {
    Router::new()
        .route("/issues/{number}/comments", get(on(list)).post(on(create)))
        .route("/issues/comments", get(on(list_in_repo)))
        .route("/issues/comments/{id}", get(on(show)).patch(on(edit)).delete(on(delete)))
}

fn list(world: &mut World, call: &Call) -> Answer {
    let since = call.since()?;
    let comments =
        world.comments_on(call.issue(world)?).filter(|comment| comment.updated_at() >= since);
    call.page(world, comments, |comment| call.rendered(world, issues::comment(world, comment)))
}

fn list_in_repo(world: &mut World, call: &Call) -> Answer {
    let (repo, since) = (call.reading(world, Scope::Issues)?.id, call.since()?);
    let recent = world.comments.values().filter(|comment| comment.updated_at() >= since);
    let readable = |comment: &&Comment| {
        world.issue(call.caller, comment.issue).is_ok_and(|issue| issue.repo == repo)
    };
    let mut comments: Vec<_> = recent.filter(readable).collect();
    if call.choice("sort", &["created", "updated"])? == "updated" {
        comments.sort_by_key(|comment| comment.updated_at());
    }
    // GitHub ignores a direction that comes without a sort.
    if call.choice("direction", &["asc", "desc"])? == "desc" && call.query("sort").is_some() {
        comments.reverse();
    }
    call.page(world, comments, |comment| issues::comment(world, comment))
}

fn create(world: &mut World, call: &Call) -> Answer {
    let issue = call.issue(world)?.id;
    let id = world.add_comment(call.caller, issue, &call.body::<Text>()?.body)?;
    created(issues::comment(world, &world.comments[&id]))
}

fn named(world: &World, call: &Call) -> Result<CommentId> {
    let comment = world.comment(call.caller, CommentId(call.number("id")?))?;
    (world.issues[&comment.issue].repo == call.repo(world)?.id)
        .then_some(comment.id)
        .ok_or(Error::NotFound)
}

fn show(world: &mut World, call: &Call) -> Answer {
    call.found(issues::comment(world, &world.comments[&named(world, call)?]))
}

fn edit(world: &mut World, call: &Call) -> Answer {
    let id = named(world, call)?;
    world.edit_comment(call.caller, id, &call.body::<Text>()?.body)?;
    updated(issues::comment(world, &world.comments[&id]))
}

fn delete(world: &mut World, call: &Call) -> Answer {
    world.delete_comment(call.caller, named(world, call)?)?;
    no_content()
}

//! Issues and labels.

use axum::Router;
use axum::routing::{delete, get};
use serde::Deserialize;

use super::call::{Answer, Call, created, no_content, on, updated};
use crate::sandbox::Sandbox;
use crate::sandbox::shapes::issues;
use crate::sandbox::world::{
    DEFAULT_LABEL_COLOR, Error, Issue, IssueChange, IssueId, Level, Result, Scope, World,
    check_label_name,
};

pub fn routes() -> Router<Sandbox> {
    Router::new()
        .route("/issues", get(on(list)).post(on(create)))
        .route("/issues/{number}", get(on(show)).patch(on(update)))
        .route(
            "/issues/{number}/labels",
            get(on(labels)).post(on(add_labels)).put(on(set_labels)).delete(on(clear_labels)),
        )
        .route("/issues/{number}/labels/{name}", delete(on(remove_label)))
        .route("/labels", get(on(repo_labels)).post(on(create_label)))
        .route("/labels/{name}", get(on(repo_label)))
}

/// Applies the `state`, `sort` and `direction` that lists of issues and of pull requests share.
pub fn arranged<'w>(call: &Call, all: impl Iterator<Item = &'w Issue>) -> Result<Vec<&'w Issue>> {
    let state = call.choice("state", &["open", "closed", "all"])?;
    let mut found: Vec<_> =
        all.filter(|issue| state == "all" || issue.is_open() == (state == "open")).collect();
    match call.choice("sort", &["created", "updated", "comments"])? {
        "updated" => found.sort_by_key(|issue| issue.updated_at),
        "comments" => found.sort_by_key(|issue| issue.comments.len()),
        _ => found.sort_by_key(|issue| issue.created_at),
    }
    if call.choice("direction", &["desc", "asc"])? == "desc" {
        found.reverse();
    }
    Ok(found)
}

fn list(world: &mut World, call: &Call) -> Answer {
    let (repo, since) = (call.reading(world, Scope::Issues)?.id, call.since()?);
    let names = call.query("labels").unwrap_or_default().split(',').filter(|name| !name.is_empty());
    let labels: Vec<_> = names.map(|name| world.label_named(repo, name.trim())).collect();
    let matching = world.issues_in(repo).filter(|issue| {
        issue.updated_at >= since
            && world.issue(call.caller, issue.id).is_ok()
            && call.admits("creator", &world.accounts[&issue.author].login)
            && labels
                .iter()
                .all(|label| label.is_some_and(|label| issue.labels.contains(&label.id)))
    });
    call.page(world, arranged(call, matching)?, |issue| issues::issue(world, issue))
}

fn show(world: &mut World, call: &Call) -> Answer {
    call.found(call.rendered(world, issues::issue(world, call.issue(world)?)))
}

#[derive(Deserialize)]
#[serde(untagged)]
enum LabelName {
    Plain(String),
    Object { name: String },
}

fn names(labels: Vec<LabelName>) -> Result<Vec<String>> {
    let name = |(LabelName::Plain(name) | LabelName::Object { name })| {
        check_label_name(&name).map(|()| name)
    };
    labels.into_iter().map(name).collect()
}

/// Labels from someone without write access are dropped without a word.
fn label_if_allowed(
    world: &mut World,
    call: &Call,
    id: IssueId,
    labels: Option<Vec<String>>,
) -> Result<()> {
    let issue = &world.issues[&id];
    match labels
        .filter(|_| world.allow(call.caller, issue.repo, issue.scope(), Level::Write).is_ok())
    {
        Some(labels) => world.set_labels(call.caller, id, &labels),
        None => Ok(()),
    }
}

fn create(world: &mut World, call: &Call) -> Answer {
    #[derive(Deserialize)]
    struct Body {
        title: String,
        body: Option<String>,
        labels: Option<Vec<LabelName>>,
    }
    let (repo, body): (_, Body) = (call.repo(world)?.id, call.body()?);
    let labels = body.labels.map(names).transpose()?;
    let id = world.create_issue(call.caller, repo, &body.title, &body.body.unwrap_or_default())?;
    label_if_allowed(world, call, id, labels)?;
    created(issues::issue(world, &world.issues[&id]))
}

fn update(world: &mut World, call: &Call) -> Answer {
    #[derive(Deserialize)]
    struct Body {
        #[serde(flatten)]
        change: IssueChange,
        labels: Option<Vec<LabelName>>,
    }
    let (id, body): (_, Body) = (call.issue(world)?.id, call.body()?);
    let labels = body.labels.map(names).transpose()?;
    world.update_issue(call.caller, id, body.change)?;
    label_if_allowed(world, call, id, labels)?;
    updated(issues::issue(world, &world.issues[&id]))
}

fn labels(world: &mut World, call: &Call) -> Answer {
    call.page(world, &call.issue(world)?.labels, |id| issues::label(world, &world.labels[id]))
}

fn given_labels(call: &Call) -> Result<Vec<String>> {
    #[derive(Deserialize)]
    #[serde(untagged)]
    enum Body {
        Plain(Vec<LabelName>),
        Object { labels: Vec<LabelName> },
    }
    let (Body::Plain(labels) | Body::Object { labels }) = call.body()?;
    names(labels)
}

fn relabel(world: &mut World, call: &Call, names: &[String]) -> Answer {
    let id = call.issue(world)?.id;
    world.set_labels(call.caller, id, names)?;
    updated(issues::labels(world, &world.issues[&id]))
}

fn add_labels(world: &mut World, call: &Call) -> Answer {
    let id = call.issue(world)?.id;
    world.add_labels(call.caller, id, &given_labels(call)?)?;
    updated(issues::labels(world, &world.issues[&id]))
}

fn set_labels(world: &mut World, call: &Call) -> Answer {
    relabel(world, call, &given_labels(call)?)
}

fn clear_labels(world: &mut World, call: &Call) -> Answer {
    relabel(world, call, &[])?;
    no_content()
}

fn remove_label(world: &mut World, call: &Call) -> Answer {
    let mut names = world.label_names(call.issue(world)?);
    names.remove(
        names
            .iter()
            .position(|name| name.eq_ignore_ascii_case(call.text("name")))
            .ok_or(Error::NotFound)?,
    );
    relabel(world, call, &names)
}

fn repo_labels(world: &mut World, call: &Call) -> Answer {
    let repo = call.reading(world, Scope::Issues)?.id;
    call.page(world, world.labels.values().filter(|label| label.repo == repo), |label| {
        issues::label(world, label)
    })
}

fn repo_label(world: &mut World, call: &Call) -> Answer {
    let label = world.label_named(call.reading(world, Scope::Issues)?.id, call.text("name"));
    call.found(issues::label(world, label.ok_or(Error::NotFound)?))
}

fn create_label(world: &mut World, call: &Call) -> Answer {
    #[derive(Deserialize)]
    struct Body {
        name: String,
        color: Option<String>,
        description: Option<String>,
    }
    let (repo, body): (_, Body) = (call.repo(world)?.id, call.body()?);
    let color = body.color.as_deref().unwrap_or(DEFAULT_LABEL_COLOR);
    let id = world.create_label(call.caller, repo, &body.name, color, body.description)?;
    created(issues::label(world, &world.labels[&id]))
}

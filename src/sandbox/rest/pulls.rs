//! Pull requests, their files, reviews and merging.

use axum::Router;
use axum::response::IntoResponse;
use axum::routing::{get, put};
use serde::Deserialize;
use serde_json::{Value, json};

use super::call::{Answer, Call, created, no_content, on, sha, updated};
use crate::sandbox::Sandbox;
use crate::sandbox::shapes::{git, joined, pulls};
use crate::sandbox::world::{
    Error, Issue, IssueChange, IssueId, LineComment, MergeMethod, MergeRequest, NewPull, Pull,
    Result, Review, ReviewId, ReviewState, Scope, World,
};

const MOST_FILES: usize = 3_000;
const MOST_COMMITS: usize = 250;

pub fn routes() -> Router<Sandbox> {
    Router::new()
        .route("/pulls", get(on(list)).post(on(create)))
        .route("/pulls/{number}", get(on(show)).patch(on(update)))
        .route("/pulls/{number}/files", get(on(files)))
        .route("/pulls/{number}/commits", get(on(commits)))
        .route("/pulls/{number}/merge", get(on(is_merged)).put(on(merge)))
        .route("/pulls/{number}/reviews", get(on(reviews)).post(on(review)))
        .route("/pulls/{number}/reviews/{id}/comments", get(on(review_comments)))
        .route("/pulls/{number}/reviews/{id}/dismissals", put(on(dismiss)))
        .route("/pulls/{number}/comments", get(on(line_comments)))
}

fn named<'w>(world: &'w World, call: &Call) -> Result<(&'w Issue, &'w Pull)> {
    world.pull(call.caller, call.issue(world)?.id)
}

fn full(world: &World, call: &Call, id: IssueId) -> Result<Value> {
    let (issue, pull) = world.pull(call.caller, id)?;
    pulls::full(world, issue, pull)
}

fn list(world: &mut World, call: &Call) -> Answer {
    let repo = call.reading(world, Scope::PullRequests)?;
    // GitHub ignores a `head` that lacks its owner.
    let head = call.query("head").and_then(|head| head.split_once(':'));
    let matching = world.pulls_in(repo.id).filter(|(_, pull)| {
        head.is_none_or(|(owner, head)| {
            owner.eq_ignore_ascii_case(call.text("owner")) && head == pull.head
        }) && call.query("base").is_none_or(|base| base == pull.base)
    });
    let issues = super::issues::arranged(call, matching.map(|(issue, _)| issue))?;
    let found = issues.into_iter().filter_map(|issue| Some((issue, issue.pull.as_ref()?)));
    call.page(world, found, |(issue, pull)| pulls::simple(world, issue, pull))
}

fn create(world: &mut World, call: &Call) -> Answer {
    #[derive(Deserialize)]
    struct Body {
        title: String,
        head: String,
        base: String,
        body: Option<String>,
        #[serde(default)]
        draft: bool,
    }
    let (repo, Body { title, head, base, body, draft }) = (call.repo(world)?.id, call.body()?);
    let id = world.create_pull(
        call.caller,
        repo,
        NewPull { title, head, base, draft, body: body.unwrap_or_default() },
    )?;
    created(full(world, call, id)?)
}

fn show(world: &mut World, call: &Call) -> Answer {
    let id = named(world, call)?.0.id;
    if call.accepts("diff") {
        return Ok(world
            .pull_diff(call.caller, id)?
            .into_iter()
            .map(|file| file.text)
            .collect::<String>()
            .into_response());
    }
    call.found(full(world, call, id)?)
}

fn update(world: &mut World, call: &Call) -> Answer {
    #[derive(Deserialize)]
    struct Body {
        #[serde(flatten)]
        change: IssueChange,
        base: Option<String>,
    }
    let (id, Body { change, base }) = (named(world, call)?.0.id, call.body()?);
    base.map(|base| world.set_base(call.caller, id, &base)).transpose()?;
    world.update_issue(call.caller, id, change)?;
    updated(full(world, call, id)?)
}

fn files(world: &mut World, call: &Call) -> Answer {
    let (issue, pull) = named(world, call)?;
    let files = world.pull_diff(call.caller, issue.id)?;
    call.page(world, files.iter().take(MOST_FILES), |file| {
        git::file_diff(world, &world.repos[&issue.repo], pull.head_sha, file)
    })
}

fn commits(world: &mut World, call: &Call) -> Answer {
    let (issue, pull) = named(world, call)?;
    let repo = &world.repos[&issue.repo];
    let commits = repo.commits_between(Some(pull.base_sha), pull.head_sha)?;
    call.page(world, commits.iter().take(MOST_COMMITS), |commit| git::commit(world, repo, commit))
}

fn is_merged(world: &mut World, call: &Call) -> Answer {
    named(world, call)?.1.merged.ok_or(Error::NotFound)?;
    no_content()
}

fn merge(world: &mut World, call: &Call) -> Answer {
    #[derive(Default, Deserialize)]
    struct Body {
        sha: Option<String>,
        merge_method: Option<MergeMethod>,
        commit_title: Option<String>,
        commit_message: Option<String>,
    }
    let (id, body) = (named(world, call)?.0.id, call.body::<Option<Body>>()?.unwrap_or_default());
    let method = body.merge_method.unwrap_or_default();
    let sha = body.sha.as_deref().map(sha).transpose()?;
    let request =
        MergeRequest { method, sha, title: body.commit_title, message: body.commit_message };
    let commit = world.merge_pull(call.caller, id, request)?;
    updated(
        json!({ "sha": commit.to_string(), "merged": true, "message": "Pull Request successfully merged" }),
    )
}

fn reviews(world: &mut World, call: &Call) -> Answer {
    call.page(world, world.reviews_of(named(world, call)?.0.id), |review| {
        pulls::review(world, review)
    })
}

fn review(world: &mut World, call: &Call) -> Answer {
    #[derive(Deserialize)]
    struct Body {
        commit_id: Option<String>,
        event: ReviewState,
        #[serde(default)]
        body: String,
        #[serde(default)]
        comments: Vec<LineComment>,
    }
    let ((issue, pull), Body { commit_id, event, body, comments }) =
        (named(world, call)?, call.body()?);
    let reviewed = (issue.id, commit_id.as_deref().map_or(Ok(pull.head_sha), sha)?);
    let id = world.review_commit(call.caller, reviewed, event, &body, comments)?;
    updated(pulls::review(world, &world.reviews[&id]))
}

fn line_comments(world: &mut World, call: &Call) -> Answer {
    let reviews = world.reviews_of(named(world, call)?.0.id);
    let comments =
        reviews.flat_map(|review| review.comments.iter().map(move |comment| (review, comment)));
    call.page(world, comments, |(review, (id, comment))| {
        pulls::line_comment(world, review, *id, comment)
    })
}

fn named_review<'w>(world: &'w World, call: &Call) -> Result<&'w Review> {
    let id = ReviewId(call.number("id")?);
    world.reviews_of(named(world, call)?.0.id).find(|it| it.id == id).ok_or(Error::NotFound)
}

/// These have the older shape, as in GitHub's published example: a `position` in the diff, and no `line`.
fn review_comments(world: &mut World, call: &Call) -> Answer {
    let ((issue, pull), review) = (named(world, call)?, named_review(world, call)?);
    let files = world.repos[&issue.repo].diff(Some(pull.base_sha), review.commit)?;
    call.page(world, &review.comments, |(id, comment)| {
        let file = files.iter().find(|file| file.path == comment.path);
        let position =
            file.zip(comment.line).and_then(|(file, line)| file.position(line)).unwrap_or(1);
        let place = json!({ "position": position, "original_position": position });
        let lineless = LineComment { line: None, ..comment.clone() };
        joined([pulls::line_comment(world, review, *id, &lineless), place])
    })
}

fn dismiss(world: &mut World, call: &Call) -> Answer {
    #[derive(Deserialize)]
    struct Body {
        message: String,
    }
    let (id, Body { message }) = (named_review(world, call)?.id, call.body()?);
    if message.trim().is_empty() {
        return Err(Error::invalid("A message is required to dismiss a pull request review."));
    }
    world.dismiss_review(call.caller, id)?;
    updated(pulls::review(world, &world.reviews[&id]))
}

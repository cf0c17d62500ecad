//! What the panel shows at the address of an issue, a pull request, a commit or a run.

use jiff::Timestamp;
use serde::Serialize;

use super::badge::{Badge, Tone};
use super::links::{self, Link};
use super::markdown;
use crate::sandbox::world::{
    AccountId, FileDiff, Issue, IssueId, Level, Pull, Result, ReviewState, RunId, State, WRITER,
};

/// A browser slows badly on more. A log keeps its end; a diff leaves out whole files.
const MOST_LOG_LINES: usize = 5_000;
const MOST_DIFF_BYTES: usize = 500_000;

/// One view, under the heading of the card that it belongs to.
#[derive(Serialize)]
pub struct Detail {
    title: String,
    number: Option<u64>,
    url: Option<String>,
    runs: Vec<Link>,
    pulls: Vec<Link>,
    view: View,
}

#[derive(Serialize)]
#[serde(tag = "kind", rename_all = "snake_case")]
enum View {
    Issue {
        id: IssueId,
        posts: Vec<Post>,
    },
    Run {
        id: RunId,
        title: String,
        badge: Badge,
        finished: bool,
        log: String,
        summary_html: String,
    },
    Pull {
        id: IssueId,
        number: u64,
        badge: Badge,
        open: bool,
        draft: bool,
        head: String,
        branch: String,
        base: String,
        checks: Vec<Link>,
        posts: Vec<Post>,
        files: Vec<File>,
    },
    Commit {
        message: String,
        files: Vec<File>,
    },
}

#[derive(Serialize)]
struct Post {
    anchor: String,
    author: String,
    at: Timestamp,
    html: String,
    badge: Option<Badge>,
}

#[derive(Serialize)]
struct File {
    path: String,
    change: &'static str,
    added: usize,
    removed: usize,
    /// The hunks of a unified diff, or else why there are none.
    patch: String,
    omitted: Option<&'static str>,
}

pub fn of_number(world: &State, owner: &str, name: &str, number: u64) -> Result<Detail> {
    let repo = world.repo_named(WRITER, owner, name)?.id;
    let issue = world.issue_numbered(WRITER, repo, number)?;
    let Some(pull) = &issue.pull else {
        return Ok(on_card(world, issue, View::Issue { id: issue.id, posts: posts(world, issue) }));
    };
    let card = links::card_of_pull(world, repo, pull).unwrap_or(issue);
    Ok(on_card(world, card, pull_view(world, issue, pull)?))
}

pub fn of_run(world: &State, id: RunId) -> Result<Detail> {
    let run = world.run(WRITER, id, Level::Read)?;
    let jobs = || run.latest().jobs.iter().map(|id| &world.jobs[id]);
    let mut lines: Vec<_> = jobs().flat_map(|job| job.lines()).collect();
    if lines.len() > MOST_LOG_LINES {
        lines.splice(..lines.len() - MOST_LOG_LINES, ["##[warning]Earlier lines are not shown."]);
    }
    let view = View::Run {
        id,
        title: run.title.clone(),
        badge: Badge::of_run(run),
        finished: run.latest().conclusion.is_some(),
        log: lines.iter().flat_map(|line| [*line, "\n"]).collect(),
        summary_html: jobs().map(|job| markdown::render(&job.summary)).collect(),
    };
    Ok(match links::card_of_run(world, run) {
        Some(card) => on_card(world, card, view),
        None => alone(run.title.clone(), view),
    })
}

pub fn of_commit(world: &State, owner: &str, name: &str, sha: &str) -> Result<Detail> {
    let repo = world.repo_named(WRITER, owner, name)?;
    let commit = repo.commit(sha)?;
    let view = View::Commit {
        message: String::from_utf8_lossy(commit.message_bytes()).into_owned(),
        files: files(&repo.diff(commit.parent_id(0).ok(), commit.id())?),
    };
    let proposed = world.pulls_in(repo.id).rfind(|(_, pull)| {
        repo.contains(pull.head_sha, commit.id()) && !repo.contains(pull.base_sha, commit.id())
    });
    Ok(match proposed.and_then(|(_, pull)| links::card_of_pull(world, repo.id, pull)) {
        Some(card) => on_card(world, card, view),
        None => alone(format!("Commit {sha:.7}"), view),
    })
}

fn alone(title: String, view: View) -> Detail {
    Detail { title, number: None, url: None, runs: Vec::new(), pulls: Vec::new(), view }
}

fn on_card(world: &State, card: &Issue, view: View) -> Detail {
    Detail {
        title: card.title.clone(),
        number: Some(card.number),
        url: Some(links::path(world, &world.issue_url(card))),
        runs: links::runs(world, card),
        pulls: links::pulls(world, card),
        view,
    }
}

fn pull_view(world: &State, issue: &Issue, pull: &Pull) -> Result<View> {
    Ok(View::Pull {
        id: issue.id,
        number: issue.number,
        badge: Badge::of_pull(issue, pull),
        open: issue.is_open(),
        draft: pull.draft,
        head: pull.head_sha.to_string(),
        branch: pull.head.clone(),
        base: pull.base.clone(),
        checks: links::checks(world, issue.repo, pull.head_sha),
        posts: posts(world, issue),
        files: files(&world.pull_diff(WRITER, issue.id)?),
    })
}

fn files(diffs: &[FileDiff]) -> Vec<File> {
    let mut room = MOST_DIFF_BYTES;
    diffs.iter().map(|diff| file(diff, &mut room)).collect()
}

fn file(diff: &FileDiff, room: &mut usize) -> File {
    let (patch, omitted) = match diff.patch() {
        None => ("", Some("No lines to show: the file is binary, or its text is unchanged.")),
        Some(patch) if patch.len() > *room => ("", Some("Too long to show. Fetch the branch.")),
        Some(patch) => (patch, None),
    };
    *room -= patch.len();
    let from = diff.previous_path.as_ref().map(|path| format!("{path} → ")).unwrap_or_default();
    File {
        path: from + &diff.path,
        change: diff.status,
        added: diff.additions,
        removed: diff.deletions,
        patch: patch.to_owned(),
        omitted,
    }
}

/// The description, then comments and reviews in the order that they were written.
fn posts(world: &State, issue: &Issue) -> Vec<Post> {
    let post = |anchor: String, author: AccountId, at, text: &str, badge| {
        let author = world.accounts[&author].login.clone();
        Post { anchor, author, at, html: markdown::render(text), badge }
    };
    let mut posts =
        vec![post("description".into(), issue.author, issue.created_at, &issue.body, None)];
    posts.extend(world.comments_on(issue).map(|it| {
        let anchor = format!("issuecomment-{}", it.id);
        post(anchor, it.author, it.created_at, &it.body, Badge::of_record(it))
    }));
    posts.extend(world.reviews_of(issue.id).map(|it| {
        let badge = match it.state {
            ReviewState::Approved => Badge::new(Tone::Pass, "approved"),
            ReviewState::ChangesRequested => Badge::new(Tone::Fail, "requested changes"),
            ReviewState::Commented => Badge::new(Tone::Quiet, "reviewed"),
            ReviewState::Dismissed => Badge::new(Tone::Quiet, "dismissed"),
        };
        let anchor = format!("pullrequestreview-{}", it.id);
        post(anchor, it.author, it.submitted_at, &it.body, Some(badge))
    }));
    posts.sort_by_key(|post| post.at);
    posts
}

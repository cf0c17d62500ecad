//! The last step that holds the job's token: it fetches the text that the order cites, checks that it
//! still reads as the App saw it, and checks out the card's commit.

use std::fs;
use std::path::Path;

use anyhow::{Context, Result, ensure};

use super::brief::{Brief, Found};
use super::failure::Failure;
use super::job::Job;
use super::{agents, checkout, trusted};
use crate::card::{Cited, Fault, issue_hash};
use crate::github::IssueComment;

/// Leaves a brief, or else an error result.
pub async fn prepare(job: &Job) -> Result<()> {
    make_ready(job).await.or_else(|failure| job.hand_in(failure.into()))
}

async fn make_ready(job: &Job) -> Result<(), Failure> {
    let (order, workspace) = (job.order()?, job.workspace()?);
    // Read now, while the workspace holds the default branch: a card's branch does not instruct its workers.
    let instructions = order
        .instructions
        .iter()
        .map(|name| instructions(&workspace, name))
        .collect::<Result<_>>()?;

    let reader = job.issue(&order)?;
    let cites = !(order.comments.is_empty() && order.cause.is_empty() && order.reads.is_empty());
    let comments = async { if cites { reader.comments(None).await } else { Ok(Vec::new()) } };
    let (issue, comments) =
        tokio::try_join!(reader.text(), comments).context("cannot read the card")?;
    let body = issue.body.unwrap_or_default();
    if issue_hash(&issue.title, &body) != order.issue_hash {
        return Err(edited("The issue"));
    }
    let mut brief = Brief {
        order: &order,
        conflicts: Vec::new(),
        instructions,
        title: &issue.title,
        body: &body,
        comments: find(&order.comments, &comments)?,
        cause: find(&order.cause, &comments)?,
        reads: order.reads.iter().map(|cited| find(cited, &comments)).collect::<Result<_, _>>()?,
        reporting: agents::adapter(&order)?.reporting(),
    };
    trusted::keep_factory(&workspace, &job.directory.join("factory"))?;
    checkout::check_out(&workspace, &order)?;
    if order.merge.is_some() {
        let conflicts = checkout::conflicts(&workspace)?;
        brief.conflicts =
            conflicts.iter().map(|path| String::from_utf8_lossy(path).into()).collect();
    }
    Ok(fs::write(job.brief(), brief.write()).context("cannot write the brief")?)
}

fn instructions(workspace: &Path, name: &str) -> Result<String> {
    let path = format!(".github/beltline/{name}");
    let file = fs::canonicalize(workspace.join(&path)).with_context(|| {
        format!("{path} is not on the default branch; add it, or correct `instructions` in the factory file")
    })?;
    ensure!(file.starts_with(workspace), "{path} leads out of the repository");
    let text =
        fs::read_to_string(file).with_context(|| format!("cannot read {path} as UTF-8 text"))?;
    Ok(text.trim_start_matches('\u{feff}').replace("\r\n", "\n"))
}

fn find<'a>(cited: &[Cited], comments: &'a [IssueComment]) -> Result<Found<'a>, Failure> {
    let mut found = Found::default();
    for cited in cited {
        match comments.iter().find(|comment| comment.id == cited.id) {
            Some(comment) if cited.matches(&comment.body) => found.comments.push(comment),
            Some(_) => return Err(edited(&format!("Comment {}", cited.id))),
            None => found.deleted += 1,
        }
    }
    Ok(found)
}

fn edited(what: &str) -> Failure {
    Failure::new(
        Fault::Edited,
        format!("{what} was edited after this run was ordered, so no worker started."),
    )
}

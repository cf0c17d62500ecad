//! What the page's buttons and drags do. Each is one or two of the world's verbs, as `writer`.

use serde::Deserialize;

use crate::sandbox::world::{
    Error, FieldId, IssueId, ItemId, MergeRequest, RepoId, Result, ReviewState, RunId, WRITER,
    World,
};

/// A board is named by the field whose options are its columns; a column by its option's id.
#[derive(Deserialize)]
#[serde(tag = "act", rename_all = "kebab-case")]
pub enum Act {
    Move {
        board: FieldId,
        card: ItemId,
        column: Option<String>,
    },
    Add {
        board: FieldId,
        column: Option<String>,
        title: String,
        body: String,
    },
    Comment {
        issue: IssueId,
        body: String,
    },
    RequestChanges {
        issue: IssueId,
        body: String,
    },
    /// `head` is the commit whose diff the person saw.
    Merge {
        issue: IssueId,
        head: String,
    },
    Close {
        issue: IssueId,
    },
    Ready {
        issue: IssueId,
    },
    Cancel {
        run: RunId,
    },
    Rerun {
        run: RunId,
    },
}

impl Act {
    pub fn perform(self, world: &mut World) -> Result<()> {
        match self {
            Self::Move { board, card, column } => {
                world.set_field(WRITER, card, board, column.as_deref())
            }
            Self::Add { board, column, title, body } => {
                let mut projects = world.projects.values();
                let project = projects.find(|it| it.fields.iter().any(|field| field.id == board));
                let project = project.ok_or(Error::NotFound)?.id;
                let issue = world.create_issue(WRITER, first_repo(world)?, &title, &body)?;
                let card = world.add_item(WRITER, project, issue)?;
                world.set_field(WRITER, card, board, column.as_deref())
            }
            Self::Comment { issue, body } => world.add_comment(WRITER, issue, &body).map(drop),
            Self::RequestChanges { issue, body } => world
                .add_review(WRITER, issue, ReviewState::ChangesRequested, &body, Vec::new())
                .map(drop),
            Self::Merge { issue, head } => {
                let sha =
                    head.parse().map_err(|_| Error::invalid("The head is not a commit id"))?;
                let request = MergeRequest { sha: Some(sha), ..MergeRequest::default() };
                world.merge_pull(WRITER, issue, request).map(drop)
            }
            Self::Close { issue } => world.close_issue(WRITER, issue),
            Self::Ready { issue } => world.set_draft(WRITER, issue, false),
            Self::Cancel { run } => world.cancel_run(WRITER, run),
            Self::Rerun { run } => world.rerun(WRITER, run).map(drop),
        }
    }
}

fn first_repo(world: &World) -> Result<RepoId> {
    let repo = world.repos.keys().next().copied();
    repo.ok_or_else(|| Error::invalid("The sandbox has no repository to file an issue in"))
}

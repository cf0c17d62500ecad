//! Boards: their columns, moving a card, and the survey that finds cards worth reading. The item
//! list can lag by hours, so a survey only ever suggests; it never shows that a card is absent.

use jiff::Timestamp;
use serde::Deserialize;
use serde_json::{Value, json};

use super::error::{Error, Result};
use super::installations::Repo;
use super::wire::{Account, FieldValue, Id, Oid, Page, actor};
use crate::card::{Actor, Board, Column, Visit, issue_of_pull};
use crate::config::ProjectRef;

/// What to look at.
pub struct Scope<'a> {
    pub board: &'a Board,
    /// A board filter for the item list; `None` to leave the list out.
    pub filter: Option<&'a str>,
    /// Items to read directly.
    pub watched: &'a [String],
    /// With a time, also find the issues and pull requests that changed since.
    pub since: Option<Timestamp>,
}

/// What one survey asks for. On a personal account each half needs its own credential.
#[derive(Clone, Copy, PartialEq)]
enum Part {
    Both,
    Board,
    Repository,
}

#[derive(Default)]
pub struct Survey {
    pub factory_file: Option<String>,
    /// The board as it is now; `None` if it or its field is gone.
    pub board: Option<Board>,
    pub items: Vec<Sighting>,
    /// Watched items that are deleted.
    pub gone: Vec<String>,
    pub touched: Vec<Touched>,
}

pub struct Sighting {
    pub item: String,
    pub project: String,
    pub archived: bool,
    pub visit: Option<Visit>,
    /// The item was created in this column.
    pub is_new: bool,
    pub changed_at: Timestamp,
    pub content: Sighted,
}

pub enum Sighted {
    /// An issue, or a pull request that may be a card. `open` is as [`crate::card::Card::open`] has it.
    Issue {
        id: String,
        number: u64,
        open: bool,
        is_pull: bool,
        repository: String,
    },
    Draft {
        title: String,
        creator: Actor,
    },
    Other,
}

/// An issue or a pull request that changed. An issue's own pull request stands for the issue.
pub struct Touched {
    pub id: Option<String>,
    pub number: u64,
    pub at: Timestamp,
}

#[derive(Deserialize)]
struct Answer {
    repository: Option<Repository>,
    project: Option<Project>,
    #[serde(default)]
    watched: Vec<Option<Item>>,
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct Repository {
    file: Option<Oid>,
    issues: Option<Page<Changed>>,
    pull_requests: Option<Page<Changed>>,
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct Changed {
    id: String,
    number: u64,
    head_ref_name: Option<String>,
    #[serde(default)]
    is_cross_repository: bool,
    updated_at: Timestamp,
}

#[derive(Deserialize)]
struct Project {
    field: Option<Field>,
    items: Option<Page<Item>>,
}

/// Every key is absent for a field that is not a single select.
#[derive(Default, Deserialize)]
#[serde(default)]
struct Field {
    id: String,
    name: String,
    options: Option<Vec<Column>>,
}

impl Field {
    fn on(self, project: &str) -> Option<Board> {
        Some(Board {
            project: project.to_owned(),
            field: self.id,
            field_name: self.name,
            columns: self.options?,
        })
    }
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct Item {
    id: String,
    is_archived: bool,
    created_at: Timestamp,
    project: Id,
    updated_at: Timestamp,
    value: Option<FieldValue>,
    content: Option<Content>,
}

#[derive(Deserialize)]
#[serde(tag = "__typename")]
enum Content {
    Issue {
        id: String,
        number: u64,
        state: String,
        repository: Id,
    },
    #[serde(rename_all = "camelCase")]
    PullRequest {
        id: String,
        number: u64,
        pull_state: String,
        head_ref_name: String,
        is_cross_repository: bool,
        repository: Id,
    },
    DraftIssue {
        title: String,
        creator: Option<Account>,
    },
    #[serde(other)]
    Other,
}

impl Item {
    fn into_sighting(self, app: u64) -> Sighting {
        let is_new = self.value.as_ref().is_some_and(|value| value.is_first(self.created_at));
        let visit = self.value.and_then(|value| value.visit());
        let content = match self.content {
            Some(Content::Issue { id, number, state, repository }) => Sighted::Issue {
                id,
                number,
                open: state == "OPEN",
                is_pull: false,
                repository: repository.id,
            },
            Some(Content::PullRequest {
                id,
                number,
                pull_state,
                head_ref_name,
                is_cross_repository,
                repository,
            }) if issue_of_pull(number, &head_ref_name, is_cross_repository).is_none() => {
                Sighted::Issue {
                    id,
                    number,
                    open: pull_state != "CLOSED",
                    is_pull: true,
                    repository: repository.id,
                }
            }
            Some(Content::DraftIssue { title, creator }) => {
                Sighted::Draft { title, creator: actor(creator, app) }
            }
            _ => Sighted::Other,
        };
        let changed_at = visit.iter().map(|visit| visit.at).fold(self.updated_at, Timestamp::max);
        Sighting {
            item: self.id,
            project: self.project.id,
            archived: self.is_archived,
            visit,
            is_new,
            changed_at,
            content,
        }
    }
}

impl Repo {
    /// One board for each single-select field of a project; `None` if the App cannot see the project.
    pub async fn boards(&self, project: &ProjectRef) -> Result<Option<Vec<Board>>> {
        let variables =
            json!({ "owner": project.owner, "number": project.number.min(i32::MAX as u32) });
        let answer: Value =
            match self.on_board(include_str!("graphql/board.graphql"), variables).await {
                Err(error) if error.is_status(403) => return Ok(None),
                other => other?,
            };
        let project = &answer["repositoryOwner"]["projectV2"];
        let fields = project["fields"]["nodes"].as_array().into_iter().flatten();
        Ok(project["id"]
            .as_str()
            .map(|id| fields.filter_map(|field| Field::deserialize(field).ok()?.on(id)).collect()))
    }

    pub async fn survey(&self, scope: &Scope<'_>) -> Result<Survey> {
        if !self.is_personal() {
            return self.survey_of(scope, Part::Both).await;
        }
        let of_board = Scope { since: None, ..*scope };
        let of_repository = Scope { filter: None, watched: &[], ..*scope };
        let (survey, Survey { factory_file, touched, .. }) = tokio::try_join!(
            self.survey_of(&of_board, Part::Board),
            self.survey_of(&of_repository, Part::Repository)
        )?;
        Ok(Survey { factory_file, touched, ..survey })
    }

    async fn survey_of(&self, scope: &Scope<'_>, part: Part) -> Result<Survey> {
        let mut survey = Survey::default();
        let mut batches = scope.watched.chunks(100).peekable();
        // For each list: `None` once it is complete, else the cursor to go on from.
        let mut items = scope.filter.map(|_| None::<String>);
        let mut issues = scope.since.map(|_| None::<String>);
        let mut pulls = issues.clone();
        let since = scope.since.unwrap_or_default();
        loop {
            let watched = batches.next().unwrap_or_default();
            let variables = json!({
                "repository": self.id, "project": scope.board.project, "field": scope.board.field_name,
                "since": format!("{since:.0}"), "filter": scope.filter.filter(|filter| !filter.is_empty()), "watched": watched,
                "wantRepository": part != Part::Board, "wantBoard": part != Part::Repository,
                "wantItems": items.is_some(), "itemsAfter": items,
                "wantIssues": issues.is_some(), "issuesAfter": issues,
                "wantPulls": pulls.is_some(), "pullsAfter": pulls,
            });
            let document = include_str!("graphql/sweep.graphql");
            let answer: Answer = match part {
                Part::Board => self.on_board(document, variables).await?,
                _ => self.client.graphql(document, variables).await?,
            };
            if part != Part::Board {
                let repository = answer
                    .repository
                    .ok_or_else(|| Error::Unclear(format!("{} is out of sight", self.name)))?;
                survey.factory_file = repository.file.map(|file| file.oid);
                issues = touched(repository.issues, since, &mut survey.touched);
                pulls = touched(repository.pull_requests, since, &mut survey.touched);
            }
            let (field, listed) =
                answer.project.map_or((None, None), |project| (project.field, project.items));
            survey.board = field.and_then(|field| field.on(&scope.board.project));
            items = listed.as_ref().and_then(Page::next).map(Some);
            let gone = watched.iter().zip(&answer.watched).filter(|(_, item)| item.is_none());
            survey.gone.extend(gone.map(|(id, _)| id.clone()));
            let seen = listed
                .into_iter()
                .flat_map(Page::into_nodes)
                .chain(answer.watched.into_iter().flatten());
            survey.items.extend(seen.map(|item| item.into_sighting(self.bot.id)));
            if items.is_none() && issues.is_none() && pulls.is_none() && batches.peek().is_none() {
                return Ok(survey);
            }
        }
    }

    /// Sets a card's column, and returns the new visit if the answer shows it.
    pub async fn move_item(
        &self,
        board: &Board,
        item: &str,
        option: &str,
    ) -> Result<Option<Visit>> {
        let variables = json!({ "project": board.project, "item": item, "field": board.field, "fieldName": board.field_name, "option": option });
        let answer: Value = self.on_board(include_str!("graphql/move.graphql"), variables).await?;
        let value = FieldValue::deserialize(
            &answer["updateProjectV2ItemFieldValue"]["projectV2Item"]["value"],
        );
        Ok(value.ok().and_then(|value| value.visit()).filter(|visit| visit.option == option))
    }

    pub async fn clear_column(&self, board: &Board, item: &str) -> Result<()> {
        let variables = json!({ "project": board.project, "item": item, "field": board.field });
        self.on_board::<Value>(include_str!("graphql/clear_column.graphql"), variables)
            .await
            .map(drop)
    }

    /// Returns the item's id.
    pub async fn add_item(&self, project: &str, issue: &str) -> Result<String> {
        let variables = json!({ "project": project, "issue": issue });
        let answer: Value =
            self.on_board(include_str!("graphql/add_item.graphql"), variables).await?;
        let item = answer["addProjectV2ItemById"]["item"]["id"].as_str().map(str::to_owned);
        item.ok_or_else(|| Error::Unclear("the answer shows no item".into()))
    }

    pub async fn set_archived(&self, project: &str, item: &str, archived: bool) -> Result<()> {
        let document = if archived {
            include_str!("graphql/archive_item.graphql")
        } else {
            include_str!("graphql/restore_item.graphql")
        };
        self.on_board::<Value>(document, json!({ "project": project, "item": item }))
            .await
            .map(drop)
    }

    /// Turns a draft into an issue of this repository, and returns the issue's node id and number.
    pub async fn convert_draft(&self, item: &str) -> Result<(String, u64)> {
        let variables = json!({ "item": item, "repository": self.id });
        let answer: Value =
            self.client.graphql(include_str!("graphql/convert_draft.graphql"), variables).await?;
        let issue = &answer["convertProjectV2DraftIssueItemToIssue"]["item"]["content"];
        let converted = issue["id"].as_str().map(str::to_owned).zip(issue["number"].as_u64());
        converted.ok_or_else(|| Error::Unclear("the answer shows no issue".into()))
    }
}

/// Takes what changed from one page, newest first, and returns the cursor if the next page may hold more.
fn touched(
    page: Option<Page<Changed>>,
    since: Timestamp,
    into: &mut Vec<Touched>,
) -> Option<Option<String>> {
    let page = page?;
    let next = page.next();
    for changed in page.into_nodes() {
        if changed.updated_at < since {
            return None;
        }
        let issue = changed
            .head_ref_name
            .and_then(|branch| issue_of_pull(changed.number, &branch, changed.is_cross_repository));
        into.push(Touched {
            id: issue.is_none().then_some(changed.id),
            number: issue.unwrap_or(changed.number),
            at: changed.updated_at,
        });
    }
    next.map(Some)
}

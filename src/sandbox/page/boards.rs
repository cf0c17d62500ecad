//! The boards as the page draws them: one for each single-select field of each project.

use serde::Serialize;

use super::badge::{Badge, Tone};
use super::links::{self, Link};
use super::{Captions, markdown};
use crate::sandbox::world::{Content, Field, FieldId, Item, ItemId, Project, State};

#[derive(Serialize)]
pub struct Boards {
    note_html: String,
    boards: Vec<Board>,
}

#[derive(Serialize)]
struct Board {
    id: FieldId,
    title: String,
    url: String,
    columns: Vec<Column>,
}

#[derive(Serialize)]
struct Column {
    /// `None` holds the cards that have no value in the field.
    id: Option<String>,
    name: String,
    description: String,
    cards: Vec<Card>,
}

#[derive(Serialize)]
struct Card {
    id: ItemId,
    title: String,
    number: Option<u64>,
    url: Option<String>,
    closed: bool,
    labels: Vec<String>,
    doing: Option<Badge>,
    records: Vec<Badge>,
    pull: Option<Link>,
}

pub fn all(world: &State, captions: &Captions) -> Boards {
    let mut boards = Vec::new();
    for project in world.projects.values() {
        let fields = project.fields.iter().filter(|field| !field.options.is_empty());
        for (index, field) in fields.enumerate() {
            let (mut title, mut url) =
                (project.title.clone(), links::path(world, &world.project_url(project)));
            if index > 0 {
                title += &format!(" · {}", field.name);
                url += &format!("/views/{}", index + 1);
            }
            let columns = columns(world, project, field, captions);
            boards.push(Board { id: field.id, title, url, columns });
        }
    }
    Boards { note_html: markdown::render(&captions.note), boards }
}

fn columns(world: &State, project: &Project, field: &Field, captions: &Captions) -> Vec<Column> {
    let column = |id: Option<&String>, name: String| Column {
        id: id.cloned(),
        name,
        description: id.and_then(|id| captions.columns.get(id)).cloned().unwrap_or_default(),
        cards: world
            .items_in(project.id)
            .filter(|item| item.archived_at.is_none())
            .filter(|item| item.values.get(&field.id).map(|value| &value.option) == id)
            .map(|item| card(world, item))
            .collect(),
    };
    let unset = Some(column(None, format!("No {}", field.name))).filter(|it| !it.cards.is_empty());
    let options = field.options.iter().map(|option| column(Some(&option.id), option.name.clone()));
    unset.into_iter().chain(options).collect()
}

fn card(world: &State, item: &Item) -> Card {
    let (title, issue) = match &item.content {
        Content::Draft(draft) => (&draft.title, None),
        Content::Issue(id) => (&world.issues[id].title, Some(&world.issues[id])),
    };
    let comments = issue.iter().flat_map(|issue| world.comments_on(issue));
    let records: Vec<_> = comments.filter_map(Badge::of_record).collect();
    Card {
        id: item.id,
        title: title.clone(),
        number: issue.map(|issue| issue.number),
        url: issue.map(|issue| links::path(world, &world.issue_url(issue))),
        closed: issue.is_some_and(|issue| !issue.is_open()),
        labels: issue.map(|issue| world.label_names(issue)).unwrap_or_default(),
        doing: records.iter().rfind(|it| it.tone == Tone::Running).or(records.last()).cloned(),
        records,
        pull: issue.and_then(|issue| links::pulls(world, issue).pop()),
    }
}

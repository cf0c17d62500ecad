//! A plan as BMAD writes it: epics and stories, their status, and a table of what depends on what.
//! It is read whole or not at all, and each mistake is named with its file and line.

mod board;
mod dependencies;
mod destination;
mod epics;
mod files;
mod id;
mod import;
mod order;
mod problem;
mod source;
mod status;

use std::collections::BTreeMap;
use std::path::Path;

use serde::Serialize;

pub use board::{Difference, Standing};
pub use destination::Target;
pub use files::Options;
pub use id::{Id, StoryId};
pub use import::{Change, Import, Imported, Progress};
pub use problem::{Place, Problem, Problems};
pub use status::{Status, StatusFile};

use crate::card::NewCard;
use files::Files;
use source::Source;

#[derive(Clone, Debug, Serialize)]
pub struct Plan {
    /// The files that were read.
    pub files: Vec<String>,
    /// By number.
    pub epics: Vec<Epic>,
    /// By id, except that each comes after those it depends on.
    pub stories: Vec<Story>,
    #[serde(skip)]
    pub status_file: Option<StatusFile>,
}

#[derive(Clone, Debug, Serialize)]
pub struct Epic {
    pub number: u32,
    pub title: String,
    pub body: String,
    #[serde(flatten)]
    pub place: Place,
}

#[derive(Clone, Debug, Serialize)]
pub struct Story {
    pub id: StoryId,
    pub title: String,
    pub body: String,
    pub depends_on: Vec<StoryId>,
    pub paths: Vec<String>,
    /// Absent if the status file does not list it.
    pub status: Option<Status>,
    #[serde(flatten)]
    pub place: Place,
}

type Stories = BTreeMap<StoryId, Story>;

impl Story {
    pub fn is_done(&self) -> bool {
        self.status == Some(Status::Done)
    }
}

impl Plan {
    /// Looks under `root` for each file that `options` does not name.
    pub fn read(root: &Path, options: &Options) -> Result<Self, Problems> {
        let files = Files::find(root, options)?;
        let read = |path: &Path| Source::read(root, path);
        let texts = files.epics.iter().map(|path| read(path)).collect::<Result<Vec<_>, _>>()?;
        let table = files.dependencies.as_deref().map(read).transpose()?;
        let statuses = files.status.as_deref().map(read).transpose()?;
        let names = texts.iter().chain(&table).chain(&statuses).map(|it| it.name.clone()).collect();

        let mut problems = Vec::new();
        let (epics, mut stories) = epics::read(&texts, &mut problems)?;
        let rows = table.map(|table| dependencies::read(&table, &mut stories, &mut problems));
        let status_file = statuses.and_then(|it| StatusFile::read(it, &stories, &mut problems));
        for story in stories.values_mut() {
            story.status = status_file.as_ref().and_then(|file| file.status(Id::Story(story.id)));
        }
        let stories = order::blockers_first(stories, &rows.unwrap_or_default(), &mut problems);
        if !problems.is_empty() {
            return Err(Problems::new(problems));
        }
        Ok(Self { files: names, epics, stories, status_file })
    }

    /// The work that is left, parents and blockers first. An epic without any has no card.
    pub fn cards(&self) -> Vec<NewCard> {
        let left = || self.stories.iter().filter(|story| !story.is_done());
        let keys: BTreeMap<_, _> = left().map(|it| (it.id, Id::Story(it.id).key())).collect();
        let card = |id: Id, title: &str, body: &str| NewCard {
            key: Some(id.key()),
            title: format!("{id}: {title}"),
            body: body.to_owned(),
            ..NewCard::default()
        };
        let epics = self.epics.iter().filter(|epic| left().any(|it| it.id.epic == epic.number));
        let stories = left().map(|story| NewCard {
            paths: story.paths.clone(),
            depends_on: story.depends_on.iter().filter_map(|id| keys.get(id).cloned()).collect(),
            parent: Some(Id::Epic(story.id.epic).key()),
            ..card(Id::Story(story.id), &story.title, &story.body)
        });
        epics.map(|it| card(Id::Epic(it.number), &it.title, &it.body)).chain(stories).collect()
    }
}

//! A factory's boards on GitHub: what would happen on one, and making it fit.

use std::collections::BTreeSet;

use anyhow::{Context, ensure};

use super::{Difference, columns};
use crate::card::clean_line;
use crate::config::{FILE, Factory, ProjectRef, same_name};
use crate::github::{BuiltIn, Client, Project, Repository};

const STATUS: &str = "Status";

/// The built-in workflows that move or close an issue's card behind the line's back.
const FIGHTING: [(&str, &str); 4] = [
    ("Pull request linked to issue", "pulls a card back when its pull request opens"),
    ("Item closed", "moves a card past the stations that follow a merge"),
    ("Item reopened", "moves a card, which can start a station"),
    ("Auto-close issue", "closes an issue when its card moves"),
];

/// Those that fight it only if they are aimed at a station, which the API does not show.
const DOUBTFUL: [(&str, &str); 3] = [
    ("Item added to project", "gives each new card a column; make that one where cards rest"),
    ("Auto-add sub-issues to project", "adds sub-issues as cards"),
    ("Auto-archive items", "archives cards, which withdraws their runs"),
];

/// The enabled built-in workflows that a person should look at, and why.
pub fn doubtful(project: &Project) -> impl Iterator<Item = (&'static str, &'static str)> {
    let is_on =
        |name: &str| project.workflows.iter().any(|it| it.enabled && same_name(name, &it.name));
    DOUBTFUL.into_iter().filter(move |(name, _)| is_on(name))
}

pub fn projects(factory: &Factory) -> BTreeSet<&ProjectRef> {
    factory.lines.values().map(|line| &line.project.value).collect()
}

/// The enabled built-in workflows that would fight a line, and what each does. They act on Status alone.
pub fn fighting<'a>(
    factory: &Factory,
    name: &ProjectRef,
    project: &'a Project,
) -> Vec<(&'a BuiltIn, &'static str)> {
    let on_status = columns::fields(factory, name).iter().any(|field| same_name(field, STATUS));
    let harm = |it: &'a BuiltIn| {
        Some((it, FIGHTING.iter().find(|(name, _)| same_name(name, &it.name))?.1))
    };
    project.workflows.iter().filter(|it| it.enabled && on_status).filter_map(harm).collect()
}

pub struct Boards<'a> {
    pub client: &'a Client,
    pub repository: &'a Repository,
    pub factory: &'a Factory,
}

impl Boards<'_> {
    pub async fn read(&self, name: &ProjectRef) -> anyhow::Result<Project> {
        let project = self
            .client
            .project(name)
            .await
            .with_context(|| format!("cannot read the project {name}"))?;
        let project = project.with_context(|| format!("there is no project {name} that your login can see; correct --project, or `project` in {FILE}"))?;
        ensure!(!project.closed, "the project {name} is closed; reopen it at {}", project.url);
        Ok(project)
    }

    /// One line for each card that the App would act on as soon as it runs this factory.
    pub async fn starting(
        &self,
        name: &ProjectRef,
        project: &Project,
    ) -> anyhow::Result<Vec<String>> {
        let mut lines = Vec::new();
        for field in &project.fields {
            let mut stations = columns::stations(self.factory, name);
            stations.retain(|it| {
                same_name(it.line.field(), &field.name) && it.is_enabled() && it.is_active()
            });
            if stations.is_empty() {
                continue;
            }
            for card in self.client.placed(self.repository, &project.id, &field.name).await? {
                let here = stations.iter().filter(|it| same_name(it.column(), &card.column));
                // A draft becomes an issue only where there is work for it.
                let mut here = here.filter(|it| card.number.is_some() || !it.steps().is_empty());
                let Some(station) = here.next() else { continue };
                let number = card.number.map_or("draft".into(), |number| format!("#{number}"));
                let doubt = if station.line.cards.is_some() {
                    ", if the line's `cards` takes it"
                } else {
                    ""
                };
                lines.push(format!(
                    "{number} {} ({}: {}{doubt})",
                    clean_line(&card.title),
                    station.column(),
                    station.caption()
                ));
            }
        }
        Ok(lines)
    }

    /// Adds and describes columns. It reads first, however recent the last read, since an option that is missed is deleted.
    /// On a project that `is_new`, GitHub's own columns go unless the factory names them.
    pub async fn update_columns(
        &self,
        name: &ProjectRef,
        is_new: bool,
    ) -> anyhow::Result<Vec<Difference>> {
        let (mut project, mut made) = (self.read(name).await?, Vec::new());
        if is_new {
            let stations = columns::stations(self.factory, name);
            for field in &mut project.fields {
                field.options.retain(|option| {
                    stations.iter().any(|it| same_name(it.column(), &option.name))
                });
                field.options.iter_mut().for_each(|option| option.description.clear());
            }
        }
        for change in columns::compare(self.factory, name, &project)? {
            let written = match &change.id {
                Some(field) => self.client.replace_options(field, &change.options).await,
                None => self.client.create_field(&project.id, &change.name, &change.options).await,
            };
            written.with_context(|| {
                format!("cannot set the columns of \"{}\" on {name}", change.name)
            })?;
            made.extend(change.differences);
        }
        Ok(made)
    }

    /// Links the project to the repository, and gives it a board view for each field that holds columns.
    pub async fn show(
        &self,
        name: &ProjectRef,
        project: &Project,
    ) -> anyhow::Result<Vec<Difference>> {
        let (repository, mut made) = (self.repository, Vec::new());
        // GitHub links only within one owner.
        if same_name(&name.owner, &repository.owner.login)
            && !project.repositories.contains(&repository.node_id)
        {
            self.client.link_project(repository, &project.id).await?;
            made.push(Difference::new(name, format!("link it to {}", repository.full_name)));
        }
        for field in columns::fields(self.factory, name) {
            let is_status = same_name(field, STATUS);
            if project.board_views.iter().any(|view| is_status || same_name(view, field)) {
                continue;
            }
            let view = if is_status { "Board" } else { field };
            self.client.create_board_view(&project.id, view).await?;
            made.push(Difference::new(name, format!("add the view \"{view}\"")));
            if !is_status {
                made.push(Difference::by_hand(
                    name,
                    format!("set \"Column by\" to \"{field}\" in that view"),
                ));
            }
        }
        Ok(made)
    }
}

//! Making and shaping a project: its options, its views and the repositories that it is linked to.

use super::projects::{COLORS, MOST_OPTIONS};
use super::{
    AccountId, Caller, Error, FieldId, FieldOption, Level, ProjectId, RepoId, Result, Scope,
    ViewId, World, find_mut,
};

#[derive(Clone, Debug)]
pub struct ProjectView {
    pub id: ViewId,
    pub name: String,
    /// As GraphQL spells it.
    pub layout: String,
}

/// One entry of the list that replaces a field's options.
pub struct OptionInput<'a> {
    /// Without one the option is new, whatever its name.
    pub id: Option<&'a str>,
    pub name: &'a str,
    pub color: &'a str,
    pub description: &'a str,
}

impl World {
    /// A project as GitHub makes one: three columns, a table view, and the built-in workflows on.
    pub fn create_project(
        &mut self,
        caller: Caller,
        owner: AccountId,
        title: &str,
        repo: Option<RepoId>,
    ) -> Result<ProjectId> {
        if self.project_level(caller, owner) < Some(Level::Write) {
            let login = &self.accounts[&caller.account()].login;
            return Err(Error::forbidden(format!(
                "{login} does not have permission to create projects on ownerId {}.",
                owner.node_id()
            )));
        }
        if title.trim().is_empty() {
            return Err(Error::invalid("Title can't be blank"));
        }
        repo.map(|repo| self.allow_linking(caller, owner, repo)).transpose()?;
        let numbers = self.projects.values().filter(|it| it.owner == owner).map(|it| it.number);
        let number = numbers.max().unwrap_or(0) + 1;
        let project = self.add_project(owner, number, title, &["Todo", "In Progress", "Done"])?;
        find_mut(&mut self.state.projects, project)?.repos.extend(repo);
        self.add_view(caller, project, "View 1", "TABLE_LAYOUT")?;
        self.set_project_workflows(caller, project, true)?;
        Ok(project)
    }

    pub fn link_project(&mut self, caller: Caller, project: ProjectId, repo: RepoId) -> Result<()> {
        self.allow_linking(caller, self.allow_project(caller, project, Level::Write)?.owner, repo)?;
        find_mut(&mut self.state.projects, project)?.repos.insert(repo);
        self.changed();
        Ok(())
    }

    fn allow_linking(&self, caller: Caller, owner: AccountId, repo: RepoId) -> Result<()> {
        if self.allow(caller, repo, Scope::Contents, Level::Write)?.owner != owner {
            return Err(Error::invalid(
                "Only projects owned by the same owner as the repository can be linked.",
            ));
        }
        Ok(())
    }

    pub fn add_view(
        &mut self,
        caller: Caller,
        project: ProjectId,
        name: &str,
        layout: &str,
    ) -> Result<()> {
        self.allow_project(caller, project, Level::Write)?;
        let view = ProjectView { id: self.new_id(), name: name.into(), layout: layout.into() };
        find_mut(&mut self.state.projects, project)?.views.push(view);
        self.changed();
        Ok(())
    }

    /// Replaces the whole list, unless `inputs` is empty. Cards lose their value in every option whose id is left out.
    pub fn set_options(
        &mut self,
        caller: Caller,
        field: FieldId,
        inputs: &[OptionInput<'_>],
    ) -> Result<ProjectId> {
        let place = self.projects.values().find_map(|project| {
            Some((project.id, project.fields.iter().position(|it| it.id == field)?))
        });
        let (project, index) = place.ok_or(Error::NotFound)?;
        let before = self.allow_project(caller, project, Level::Write)?.fields[index].clone();
        if inputs.is_empty() {
            return Ok(project);
        }
        if inputs.len() > MOST_OPTIONS {
            return Err(Error::invalid(format!("A field takes at most {MOST_OPTIONS} options")));
        }
        let mut options: Vec<FieldOption> = Vec::new();
        for input in inputs {
            let id = match input.id {
                Some(id) if before.option(id).is_some() && options.iter().all(|it| it.id != id) => {
                    id.to_owned()
                }
                Some(_) => {
                    return Err(Error::invalid(
                        "The single select option Id does not belong to the field",
                    ));
                }
                None => format!("a{:07x}", self.new_id::<FieldId>().0),
            };
            let color = COLORS.into_iter().find(|color| *color == input.color);
            let Some(color) = color.filter(|_| !input.name.trim().is_empty()) else {
                return Err(Error::invalid("An option needs a name and a color"));
            };
            options.push(FieldOption {
                id,
                name: input.name.into(),
                color,
                description: input.description.into(),
            });
        }
        for item in self.state.items.values_mut() {
            item.values
                .retain(|id, value| *id != field || options.iter().any(|it| it.id == value.option));
        }
        find_mut(&mut self.state.projects, project)?.fields[index].options = options;
        self.changed();
        Ok(project)
    }
}

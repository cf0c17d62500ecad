//! A project's built-in workflows, which move cards behind everyone's back.
//! GitHub switches them on in a new project; so does `create_project`, and `add_project` does not.

use super::pulls::closed_by;
use super::{
    AccountId, BuiltInId, Caller, Error, Issue, IssueId, Level, ProjectId, Result, World, find_mut,
};

/// `github-project-automation[bot]`.
pub const PROJECTS_BOT: AccountId = AccountId(104);

const CLOSED: &str = "Item closed";
const LINKED: &str = "Pull request linked to issue";
/// Those of a new project. Only the first two do anything here.
const DEFAULTS: [&str; 6] = [
    CLOSED,
    LINKED,
    "Pull request merged",
    "Auto-close issue",
    "Auto-add sub-issues to project",
    "Item added to project",
];

#[derive(Clone, Debug)]
pub struct BuiltIn {
    pub id: BuiltInId,
    pub name: &'static str,
}

impl World {
    /// While they are on, a closed item goes to Done, and an issue that a pull request says it closes to In Progress.
    pub fn set_project_workflows(
        &mut self,
        caller: Caller,
        project: ProjectId,
        on: bool,
    ) -> Result<()> {
        self.allow_project(caller, project, Level::Write)?;
        let names = DEFAULTS.into_iter().filter(|_| on);
        let workflows = names.map(|name| BuiltIn { id: self.new_id(), name }).collect();
        find_mut(&mut self.state.projects, project)?.workflows = workflows;
        self.changed();
        Ok(())
    }

    pub fn delete_project_workflow(&mut self, caller: Caller, id: BuiltInId) -> Result<ProjectId> {
        let project = self.projects.values().find(|it| it.workflows.iter().any(|it| it.id == id));
        let project =
            self.allow_project(caller, project.ok_or(Error::NotFound)?.id, Level::Write)?.id;
        find_mut(&mut self.state.projects, project)?.workflows.retain(|it| it.id != id);
        self.changed();
        Ok(project)
    }

    pub(super) fn on_item_closed(&mut self, issue: IssueId) -> Result<()> {
        self.move_by_workflow(CLOSED, issue, "Done")
    }

    /// Call it when a body is written. Only a pull request into the default branch links issues.
    pub(super) fn on_body_written(&mut self, id: IssueId, earlier: &str) -> Result<()> {
        let Issue { repo, body, pull, .. } = &self.issues[&id];
        if pull.as_ref().is_none_or(|pull| pull.base != self.repos[repo].default_branch) {
            return Ok(());
        }
        let linked_before = closed_by(earlier);
        let owner = Caller::User(self.repos[repo].owner);
        let linked: Vec<_> = closed_by(body)
            .into_iter()
            .filter(|number| !linked_before.contains(number))
            .filter_map(|number| self.issue_numbered(owner, *repo, number).ok())
            .filter(|issue| issue.pull.is_none())
            .map(|issue| issue.id)
            .collect();
        linked.into_iter().try_for_each(|issue| self.move_by_workflow(LINKED, issue, "In Progress"))
    }

    fn move_by_workflow(&mut self, workflow: &str, issue: IssueId, column: &str) -> Result<()> {
        let moves: Vec<_> = self
            .items_of(issue)
            .filter(|item| item.archived_at.is_none())
            .filter_map(|item| {
                let project = &self.projects[&item.project];
                project.workflows.iter().find(|it| it.name == workflow)?;
                let status = project.status();
                let option = status.options.iter().find(|it| it.name.eq_ignore_ascii_case(column));
                Some((item.id, status.id, option?.id.clone()))
            })
            .collect();
        moves.into_iter().try_for_each(|(item, status, option)| {
            self.set_field(Caller::User(PROJECTS_BOT), item, status, Some(&option))
        })
    }
}

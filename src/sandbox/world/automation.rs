//! A project's built-in workflows, which move cards behind everyone's back.
//! GitHub switches them on in a new project; here they are off until asked for.

use super::pulls::closed_by;
use super::{AccountId, Caller, Issue, IssueId, Level, ProjectId, Result, World, find_mut};

/// `github-project-automation[bot]`.
pub const PROJECTS_BOT: AccountId = AccountId(104);

impl World {
    /// While they are on, a closed item goes to Done, and an issue that a pull request says it closes to In Progress.
    pub fn set_project_workflows(
        &mut self,
        caller: Caller,
        project: ProjectId,
        on: bool,
    ) -> Result<()> {
        self.allow_project(caller, project, Level::Write)?;
        find_mut(&mut self.state.projects, project)?.runs_workflows = on;
        self.changed();
        Ok(())
    }

    pub(super) fn on_item_closed(&mut self, issue: IssueId) -> Result<()> {
        self.move_by_workflow(issue, "Done")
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
        linked.into_iter().try_for_each(|issue| self.move_by_workflow(issue, "In Progress"))
    }

    fn move_by_workflow(&mut self, issue: IssueId, column: &str) -> Result<()> {
        let moves: Vec<_> = self
            .items_of(issue)
            .filter(|item| item.archived_at.is_none())
            .filter_map(|item| {
                let project = Some(&self.projects[&item.project]).filter(|it| it.runs_workflows)?;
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

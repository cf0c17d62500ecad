//! A repository, with its lists of issues and pull requests and their filters.

use super::View;
use super::connection::{connection, key};
use super::failure::Lookup;
use super::issues::state;
use super::value::{Answer, Field, Value};
use crate::sandbox::world::{Error, Issue, Level, MergeMethod, Repo, Scope};

impl<'w> View<'w> {
    pub(super) fn repo_named(self, owner: &str, name: &str) -> Answer<'w> {
        let repo = self.world.repo_named(self.caller, owner, name);
        Ok(self
            .repo(repo.or_unresolved(format_args!("a Repository with the name '{owner}/{name}'"))?))
    }

    pub(super) fn repo(self, repo: &'w Repo) -> Value<'w> {
        let Self { world, caller } = self;
        let numbered = move |field: Field<'_>, what, fits: fn(&Issue) -> bool| -> Answer<'w> {
            let find = |number| {
                let issue = world.issue_numbered(caller, repo.id, number)?;
                if fits(issue) { Ok(issue) } else { Err(Error::NotFound) }
            };
            Ok(self.issue(field.numbered(&format!("{what} with the number of"), find)?))
        };
        Value::object("Repository", move |field| {
            Ok(match field.name {
                "id" => repo.id.node_id().into(),
                "databaseId" => repo.id.0.into(),
                "name" => (&repo.name).into(),
                "nameWithOwner" => (&repo.full_name).into(),
                "owner" => self.account(repo.owner),
                "url" => world.repo_url(repo.id).into(),
                "isPrivate" => repo.private.into(),
                "isArchived" => repo.archived.into(),
                "hasIssuesEnabled" => true.into(),
                "mergeCommitAllowed" => repo.merge_methods.contains(&MergeMethod::Merge).into(),
                "squashMergeAllowed" => repo.merge_methods.contains(&MergeMethod::Squash).into(),
                "rebaseMergeAllowed" => repo.merge_methods.contains(&MergeMethod::Rebase).into(),
                "viewerPermission" => {
                    self.viewer_role(repo).map(|it| format!("{it:?}").to_uppercase()).into()
                }
                "branchProtectionRules" => self.protections(repo, field)?,
                "defaultBranchRef" => self.git(repo.id)?.reference(&repo.default_branch),
                "ref" => self.git(repo.id)?.reference(field.required("qualifiedName")),
                "object" => self.git(repo.id)?.named_by(field)?,
                "issue" => numbered(field, "an Issue", |it| it.pull.is_none())?,
                "pullRequest" => numbered(field, "a PullRequest", |it| it.pull.is_some())?,
                "issueOrPullRequest" => numbered(field, "an issue or pull request", |_| true)?,
                "issues" => self.issues(repo, Scope::Issues, field)?,
                "pullRequests" => self.issues(repo, Scope::PullRequests, field)?,
                _ => field.unknown()?,
            })
        })
    }

    fn issues(self, repo: &'w Repo, scope: Scope, field: Field<'_>) -> Answer<'w> {
        self.world.allow(self.caller, repo.id, scope, Level::Read)?;
        let filters = field.input("filterBy");
        let since = filters.time("since")?;
        let by_update = field.input("orderBy").text("field") == Some("UPDATED_AT");
        let issues = self.world.issues_in(repo.id).filter(|issue| {
            issue.scope() == scope
                && since.is_none_or(|since| issue.updated_at >= since)
                && self.passes(issue, field)
                && self.passes(issue, filters)
        });
        let entries = issues.map(|issue| {
            let time = if by_update { issue.updated_at } else { issue.created_at };
            (key(time.as_second(), issue.id.0), issue)
        });
        connection(field, entries, move |issue| self.issue(issue))
    }

    /// Nobody is ever assigned here, so `assignee` admits nothing.
    fn passes(self, issue: &Issue, filters: Field<'_>) -> bool {
        let labelled = |wanted: Vec<&str>| {
            let labels = self.world.label_names(issue);
            labels.iter().any(|label| wanted.iter().any(|name| name.eq_ignore_ascii_case(label)))
        };
        let author = &self.world.accounts[&issue.author].login;
        filters.admits("states", state(issue))
            && filters.texts("labels").is_none_or(labelled)
            && filters.text("createdBy").is_none_or(|login| login.eq_ignore_ascii_case(author))
            && filters.text("mentioned").is_none_or(|login| self.mentions(issue, login))
            && filters.text("assignee").is_none()
            && issue.pull.as_ref().is_none_or(|pull| {
                filters.admits("headRefName", &pull.head)
                    && filters.admits("baseRefName", &pull.base)
            })
    }

    fn mentions(self, issue: &Issue, login: &str) -> bool {
        let comments = self.world.comments_on(issue).map(|comment| &comment.body);
        comments
            .chain([&issue.body])
            .flat_map(|text| text.split(|c: char| !c.is_alphanumeric() && !"@-".contains(c)))
            .any(|word| word.strip_prefix('@').is_some_and(|it| it.eq_ignore_ascii_case(login)))
    }
}

//! The webhook for each event, and whether the App is due one: only where it is installed and may read.

use std::collections::BTreeSet;

use git2::Oid;
use serde_json::{Value, json};

use super::accounts::{self, user};
use super::{actions, checks, git, issues, joined, pulls, repos};
use crate::sandbox::world::{
    AccountId, Error, Event, Installation, IssueId, Relation, RelationKind, Repo, RepoId, Result,
    ReviewState, Scope, State,
};

const MOST_PUSHED_COMMITS: usize = 2_048;

/// The event's name and payload, unless the App is not to hear of it.
pub fn payload(
    state: &State,
    sender: AccountId,
    event: Event,
) -> Result<Option<(&'static str, Value)>> {
    let Some(envelope) = envelope(state, &event) else { return Ok(None) };
    let (name, action, fields) = content(state, sender, event)?;
    let action = action.map(|action| json!({ "action": action }));
    Ok(Some((
        name,
        joined([envelope, action.into(), json!({ "sender": user(state, sender) }), fields]),
    )))
}

/// The `installation`, `organization` and `repository` of a payload.
fn envelope(state: &State, event: &Event) -> Option<Value> {
    let on_account = |owner: AccountId, scope, repo: Option<&Repo>| {
        let installation =
            state.installation_on(owner).filter(|it| it.permissions.contains_key(&scope))?;
        let organization =
            state.accounts[&owner].is_organization().then(|| accounts::organization(state, owner));
        // Only an organisation's projects send webhooks.
        repo.map_or(organization.is_some(), |repo| installation.covers(repo)).then(|| {
            joined([
                json!({ "installation": { "id": installation.id, "node_id": installation.id.node_id() } }),
                organization.map(|organization| json!({ "organization": organization })).into(),
                repo.map(|repo| json!({ "repository": repos::repository(state, repo.id) })).into(),
            ])
        })
    };
    let in_repo =
        |repo: RepoId, scope| on_account(state.repos[&repo].owner, scope, state.repos.get(&repo));
    let on_issue = |issue: &IssueId| in_repo(state.issues[issue].repo, state.issues[issue].scope());
    match event {
        Event::Installation { installation, .. }
        | Event::InstallationRepos { installation, .. } => Some(
            json!({ "installation": accounts::installation_in_webhook(state, &state.installations[installation]) }),
        ),
        Event::Member { repo, .. } => in_repo(*repo, Scope::Members),
        Event::Push { repo, .. } => in_repo(*repo, Scope::Contents),
        Event::CheckRun { check, .. } => in_repo(state.check_runs[check].repo, Scope::Checks),
        Event::Status { status } => in_repo(state.statuses[status].repo, Scope::Statuses),
        Event::Run { run, .. } => in_repo(state.runs[run].repo, Scope::Actions),
        Event::Issue { issue, .. }
        | Event::Label { issue, .. }
        | Event::Relation { subject: issue, .. }
        | Event::Transfer { from: issue, .. } => on_issue(issue),
        Event::Comment { comment, .. } => on_issue(&state.comments[comment].issue),
        Event::Review { review } => on_issue(&state.reviews[review].pull),
        Event::Item { item, .. } => on_account(
            state.projects[&state.items[item].project].owner,
            Scope::OrganizationProjects,
            None,
        ),
    }
}

type Content = (&'static str, Option<&'static str>, Value);

fn content(state: &State, sender: AccountId, event: Event) -> Result<Content> {
    let issue = |id: IssueId| issues::issue(state, &state.issues[&id]);
    Ok(match event {
        Event::Installation { action, installation } => {
            let covered = covered(state, &state.installations[&installation]);
            ("installation", Some(action), json!({ "repositories": mentions(state, &covered) }))
        }
        Event::InstallationRepos { action, installation, repos } => {
            let selection = accounts::repository_selection(&state.installations[&installation]);
            let mut fields = json!({
                "repository_selection": selection, "repositories_added": [], "repositories_removed": [], "requester": null,
            });
            fields[format!("repositories_{action}")] = mentions(state, &repos);
            ("installation_repositories", Some(action), fields)
        }
        Event::Member { action, member, .. } => {
            let changes = (action == "edited").then(|| json!({ "changes": {} }));
            (
                "member",
                Some(action),
                joined([json!({ "member": user(state, member) }), changes.into()]),
            )
        }
        Event::Issue { action, issue, extra } => about_issue(state, action, issue, extra)?,
        Event::Label { action, issue, label } => about_issue(
            state,
            action,
            issue,
            json!({ "label": issues::label(state, &state.labels[&label]) }),
        )?,
        Event::Transfer { from, to } => {
            let changes = json!({ "new_issue": issue(to), "new_repository": repos::repository(state, state.issues[&to].repo) });
            about_issue(state, "transferred", from, json!({ "changes": changes }))?
        }
        Event::Comment { action, comment, extra } => {
            let comment = &state.comments[&comment];
            let fields = json!({ "issue": issue(comment.issue), "comment": issues::comment(state, comment) });
            ("issue_comment", Some(action), joined([fields, extra]))
        }
        Event::Relation { relation, added, subject } => {
            about_relation(state, relation, added, subject)
        }
        Event::Review { review } => {
            let review = &state.reviews[&review];
            let issue = &state.issues[&review.pull];
            let pull = pulls::simple(state, issue, issue.pull.as_ref().ok_or(Error::NotFound)?);
            let action =
                if review.state == ReviewState::Dismissed { "dismissed" } else { "submitted" };
            let mut review = pulls::review(state, review);
            // REST has the state in capitals; the webhook does not.
            review["state"] = review["state"].as_str().map(str::to_lowercase).into();
            ("pull_request_review", Some(action), json!({ "review": review, "pull_request": pull }))
        }
        Event::Item { action, item, extra } => {
            let fields = json!({ "projects_v2_item": issues::item(state, &state.items[&item]) });
            ("projects_v2_item", Some(action), joined([fields, extra]))
        }
        Event::CheckRun { action, check } => {
            ("check_run", Some(action), checks::check_run_event(state, &state.check_runs[&check]))
        }
        Event::Status { status } => {
            ("status", None, checks::status_event(state, &state.statuses[&status])?)
        }
        Event::Run { action, run } => {
            let run = &state.runs[&run];
            let workflow = actions::workflow(state, &state.workflows[&run.workflow]);
            let fields = json!({ "workflow": workflow, "workflow_run": actions::run(state, run, run.latest()) });
            ("workflow_run", Some(action), fields)
        }
        Event::Push { repo, name, before, after } => {
            let fields = json!({ "ref": name, "pusher": { "name": state.accounts[&sender].login, "email": null } });
            ("push", None, joined([fields, push(state, &state.repos[&repo], before, after)?]))
        }
    })
}

fn covered(state: &State, installation: &Installation) -> BTreeSet<RepoId> {
    state.repos.values().filter(|repo| installation.covers(repo)).map(|repo| repo.id).collect()
}

fn mentions(state: &State, repos: &BTreeSet<RepoId>) -> Value {
    repos.iter().map(|repo| repos::mention(state, *repo)).collect()
}

fn about_issue(state: &State, action: &'static str, id: IssueId, extra: Value) -> Result<Content> {
    let issue = &state.issues[&id];
    let (name, fields) = match &issue.pull {
        None => ("issues", json!({ "issue": issues::issue(state, issue) })),
        Some(pull) => (
            "pull_request",
            json!({ "number": issue.number, "pull_request": pulls::full(state, issue, pull)? }),
        ),
    };
    Ok((name, Some(action), joined([fields, extra])))
}

fn about_relation(state: &State, relation: Relation, added: bool, subject: IssueId) -> Content {
    let (event, names, actions) = match relation.kind {
        RelationKind::SubIssue => (
            "sub_issues",
            ["parent_issue", "sub_issue"],
            [
                ["sub_issue_removed", "sub_issue_added"],
                ["parent_issue_removed", "parent_issue_added"],
            ],
        ),
        RelationKind::BlockedBy => (
            "issue_dependencies",
            ["blocked_issue", "blocking_issue"],
            [["blocked_by_removed", "blocked_by_added"], ["blocking_removed", "blocking_added"]],
        ),
    };
    let mut fields = json!({});
    for (name, id) in names.into_iter().zip([relation.issue, relation.other]) {
        fields[name] = issues::issue(state, &state.issues[&id]);
        fields[format!("{name}_id")] = json!(id);
        if id != subject {
            fields[format!("{name}_repo")] = repos::repository(state, state.issues[&id].repo);
        }
    }
    (event, Some(actions[usize::from(subject == relation.other)][usize::from(added)]), fields)
}

fn push(state: &State, repo: &Repo, before: Option<Oid>, after: Option<Oid>) -> Result<Value> {
    let web = state.repo_url(repo.id);
    let describe = |commit: &git2::Commit| -> Result<Value> {
        let files = repo.diff(commit.parent_ids().next(), commit.id())?;
        let with = |statuses: &[&str]| -> Vec<&str> {
            files
                .iter()
                .filter(|file| statuses.contains(&file.status))
                .map(|file| &*file.path)
                .collect()
        };
        let mut removed = with(&["removed"]);
        removed.extend(files.iter().filter_map(|file| file.previous_path.as_deref()));
        let fields = json!({
            "distinct": true, "url": format!("{web}/commit/{}", commit.id()),
            "added": with(&["added", "renamed"]), "modified": with(&["modified"]), "removed": removed,
        });
        Ok(joined([git::simple_commit(commit), fields]))
    };
    let head = after.and_then(|after| repo.commit(&after.to_string()).ok());
    let known = before.or(repo.head().filter(|head| Some(*head) != after));
    let commits = head
        .as_ref()
        .map(|head| repo.commits_between(known, head.id()))
        .transpose()?
        .unwrap_or_default();
    let sha = |id: Option<Oid>| id.map_or_else(|| "0".repeat(40), |id| id.to_string());
    Ok(json!({
        "before": sha(before), "after": sha(after), "created": before.is_none(), "deleted": after.is_none(),
        "forced": before.zip(after).is_some_and(|(before, after)| !repo.contains(after, before)),
        "base_ref": null, "compare": format!("{web}/compare/{}...{}", sha(before), sha(after)),
        "commits": commits.iter().take(MOST_PUSHED_COMMITS).map(describe).collect::<Result<Value>>()?,
        "head_commit": head.as_ref().map(describe).transpose()?,
    }))
}

//! Issues, their comments and labels, and a project's items.

use serde_json::{Value, json};

use super::accounts::{user, via_app};
use super::{each, joined, text_or_null, urls};
use crate::sandbox::world::{AccountId, Comment, Content, Issue, Item, Label, RepoId, State};

pub fn association(state: &State, repo: RepoId, author: AccountId) -> &'static str {
    let repo = &state.repos[&repo];
    match state.membership(repo.owner, author) {
        Some(_) if repo.owner == author => "OWNER",
        Some(_) => "MEMBER",
        None if repo.collaborators.contains_key(&author) => "COLLABORATOR",
        None => "NONE",
    }
}

fn reactions(url: &str) -> Value {
    let counts = each(
        &["total_count", "+1", "-1", "laugh", "confused", "heart", "hooray", "eyes", "rocket"],
        0,
    );
    joined([counts, json!({ "url": format!("{url}/reactions") })])
}

pub fn label(state: &State, label: &Label) -> Value {
    let name = url::form_urlencoded::byte_serialize(label.name.as_bytes())
        .collect::<String>()
        .replace('+', "%20");
    json!({
        "id": label.id, "node_id": label.id.node_id(), "name": label.name, "color": label.color,
        "description": label.description.as_deref().unwrap_or_default(), "default": false,
        "url": format!("{}/labels/{name}", state.repo_api_url(label.repo)), "archived_at": null, "archived_by": null,
    })
}

pub fn labels(state: &State, issue: &Issue) -> Value {
    issue.labels.iter().map(|id| label(state, &state.labels[id])).collect()
}

/// The fields that an issue and a pull request both have.
pub(super) fn conversation(state: &State, issue: &Issue) -> Value {
    json!({
        "node_id": issue.node_id(), "number": issue.number, "title": issue.title, "body": text_or_null(&issue.body),
        "state": issue.state(), "user": user(state, issue.author), "labels": labels(state, issue),
        "author_association": association(state, issue.repo, issue.author),
        "html_url": state.issue_url(issue), "comments_url": format!("{}/comments", state.issue_api_url(issue)),
        "assignee": null, "assignees": [], "milestone": null, "locked": false, "active_lock_reason": null,
        "created_at": issue.created_at, "updated_at": issue.updated_at, "closed_at": issue.closed.map(|it| it.at),
    })
}

pub fn issue(state: &State, issue: &Issue) -> Value {
    let (url, repo) = (state.issue_api_url(issue), state.repo_api_url(issue.repo));
    let fields = json!({
        "id": issue.id, "url": url, "repository_url": repo, "comments": issue.comments.len(),
        "state_reason": issue.state_reason, "closed_by": issue.closed.map(|it| user(state, it.by)),
        "reactions": reactions(&url), "performed_via_github_app": via_app(state, issue.author),
    });
    let pull = issue.pull.as_ref().map(|pull| {
        let own = json!({ "url": format!("{repo}/pulls/{}", issue.number), "merged_at": pull.merged.map(|it| it.stamp.at) });
        let links = urls(&state.issue_url(issue), &[("html", ""), ("diff", ".diff"), ("patch", ".patch")]);
        json!({ "draft": pull.draft, "pull_request": joined([own, links]) })
    });
    let links = urls(
        &url,
        &[("events", "/events"), ("labels", "/labels{/name}"), ("timeline", "/timeline")],
    );
    joined([conversation(state, issue), fields, links, pull.into()])
}

pub fn comment(state: &State, comment: &Comment) -> Value {
    let issue = &state.issues[&comment.issue];
    let url = format!("{}/issues/comments/{}", state.repo_api_url(issue.repo), comment.id);
    json!({
        "id": comment.id, "node_id": comment.id.node_id(), "body": comment.body, "user": user(state, comment.author),
        "url": url, "html_url": state.comment_url(comment), "issue_url": state.issue_api_url(issue),
        "author_association": association(state, issue.repo, comment.author), "reactions": reactions(&url),
        "performed_via_github_app": via_app(state, comment.author),
        "created_at": comment.created_at, "updated_at": comment.updated_at(),
    })
}

pub fn item(state: &State, item: &Item) -> Value {
    let (kind, content) = match &item.content {
        Content::Draft(draft) => ("DraftIssue", draft.id.node_id()),
        Content::Issue(id) => {
            let issue = &state.issues[id];
            (if issue.pull.is_some() { "PullRequest" } else { "Issue" }, issue.node_id())
        }
    };
    json!({
        "id": item.id, "node_id": item.id.node_id(), "project_node_id": item.project.node_id(),
        "content_node_id": content, "content_type": kind, "creator": user(state, item.creator),
        "created_at": item.created_at, "updated_at": item.updated_at, "archived_at": item.archived_at,
    })
}

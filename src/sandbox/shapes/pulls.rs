//! Pull requests and their reviews.

use git2::Oid;
use serde_json::{Value, json};

use super::accounts::user;
use super::issues::{association, conversation};
use super::{joined, repos, urls};
use crate::sandbox::world::{Issue, LineComment, Pull, Result, Review, ReviewCommentId, State};

fn pull_url(state: &State, issue: &Issue) -> String {
    format!("{}/pulls/{}", state.repo_api_url(issue.repo), issue.number)
}

fn hrefs(links: &[(&str, &str)]) -> Value {
    links.iter().map(|(name, href)| (*name, json!({ "href": href }))).collect()
}

/// As lists show it.
pub fn simple(state: &State, issue: &Issue, pull: &Pull) -> Value {
    let (url, repo, web) =
        (pull_url(state, issue), state.repo_api_url(issue.repo), state.issue_url(issue));
    let owner = state.repos[&issue.repo].owner;
    let side = |branch: &str, sha: Oid| {
        json!({
            "label": format!("{}:{branch}", state.accounts[&owner].login), "ref": branch, "sha": sha.to_string(),
            "user": user(state, owner), "repo": repos::repository(state, issue.repo),
        })
    };
    let issue_url = state.issue_api_url(issue);
    let related = [
        ("issue", issue_url.as_str()),
        ("comments", &format!("{issue_url}/comments")),
        ("commits", &format!("{url}/commits")),
        ("review_comments", &format!("{url}/comments")),
        ("review_comment", &format!("{repo}/pulls/comments{{/number}}")),
        ("statuses", &format!("{repo}/statuses/{}", pull.head_sha)),
    ];
    let fields = json!({
        "id": pull.id, "url": url, "draft": pull.draft,
        "head": side(&pull.head, pull.head_sha), "base": side(&pull.base, pull.base_sha),
        "merged_at": pull.merged.map(|it| it.stamp.at), "merge_commit_sha": pull.merged.map(|it| it.commit.to_string()),
        "auto_merge": null, "requested_reviewers": [], "requested_teams": [],
        "_links": joined([hrefs(&related), hrefs(&[("self", &url), ("html", &web)])]),
    });
    joined([
        conversation(state, issue),
        fields,
        urls("", &related),
        urls(&web, &[("diff", ".diff"), ("patch", ".patch")]),
    ])
}

pub fn full(state: &State, issue: &Issue, pull: &Pull) -> Result<Value> {
    let repo = &state.repos[&issue.repo];
    let files = repo.diff(Some(pull.base_sha), pull.head_sha)?;
    let merge_state = state.merge_state(issue, pull)?;
    let fields = json!({
        "merged": pull.merged.is_some(), "merged_by": pull.merged.map(|it| user(state, it.stamp.by)),
        "mergeable": merge_state.mergeable(), "mergeable_state": merge_state.name(),
        "maintainer_can_modify": false,
        "comments": issue.comments.len(),
        "review_comments": state.reviews_of(issue.id).map(|review| review.comments.len()).sum::<usize>(),
        "commits": repo.commits_between(Some(pull.base_sha), pull.head_sha)?.len(), "changed_files": files.len(),
        "additions": files.iter().map(|file| file.additions).sum::<usize>(),
        "deletions": files.iter().map(|file| file.deletions).sum::<usize>(),
    });
    Ok(joined([simple(state, issue, pull), fields]))
}

pub fn review(state: &State, review: &Review) -> Value {
    let issue = &state.issues[&review.pull];
    let (web, pull) = (state.review_url(review), pull_url(state, issue));
    json!({
        "id": review.id, "node_id": review.id.node_id(), "user": user(state, review.author), "body": review.body,
        "state": review.state, "commit_id": review.commit.to_string(), "submitted_at": review.submitted_at,
        "author_association": association(state, issue.repo, review.author),
        "html_url": web, "pull_request_url": pull, "_links": hrefs(&[("html", &web), ("pull_request", &pull)]),
    })
}

pub fn line_comment(
    state: &State,
    review: &Review,
    id: ReviewCommentId,
    comment: &LineComment,
) -> Value {
    let issue = &state.issues[&review.pull];
    let url = format!("{}/pulls/comments/{id}", state.repo_api_url(issue.repo));
    let (web, pull) =
        (format!("{}#discussion_r{id}", state.issue_url(issue)), pull_url(state, issue));
    let fields = json!({
        "id": id, "node_id": id.node_id(), "pull_request_review_id": review.id, "user": user(state, review.author),
        "path": comment.path, "body": comment.body, "diff_hunk": "",
        "commit_id": review.commit.to_string(), "original_commit_id": review.commit.to_string(),
        "author_association": association(state, issue.repo, review.author),
        "created_at": review.submitted_at, "updated_at": review.submitted_at,
        "url": url, "html_url": web, "pull_request_url": pull,
        "_links": hrefs(&[("self", &url), ("html", &web), ("pull_request", &pull)]),
    });
    joined([fields, comment.line.map(|line| json!({ "line": line })).into()])
}

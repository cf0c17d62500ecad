//! A repository, in the three sizes that GitHub shows.

use serde_json::{Value, json};

use super::{accounts, each, joined, urls};
use crate::sandbox::world::{RepoId, State};

const LINKS: [(&str, &str); 36] = [
    ("archive", "/{archive_format}{/ref}"),
    ("assignees", "/assignees{/user}"),
    ("blobs", "/git/blobs{/sha}"),
    ("branches", "/branches{/branch}"),
    ("collaborators", "/collaborators{/collaborator}"),
    ("comments", "/comments{/number}"),
    ("commits", "/commits{/sha}"),
    ("compare", "/compare/{base}...{head}"),
    ("contents", "/contents/{+path}"),
    ("contributors", "/contributors"),
    ("deployments", "/deployments"),
    ("downloads", "/downloads"),
    ("events", "/events"),
    ("forks", "/forks"),
    ("git_commits", "/git/commits{/sha}"),
    ("git_refs", "/git/refs{/sha}"),
    ("git_tags", "/git/tags{/sha}"),
    ("hooks", "/hooks"),
    ("issue_comment", "/issues/comments{/number}"),
    ("issue_events", "/issues/events{/number}"),
    ("issues", "/issues{/number}"),
    ("keys", "/keys{/key_id}"),
    ("labels", "/labels{/name}"),
    ("languages", "/languages"),
    ("merges", "/merges"),
    ("milestones", "/milestones{/number}"),
    ("notifications", "/notifications{?since,all,participating}"),
    ("pulls", "/pulls{/number}"),
    ("releases", "/releases{/id}"),
    ("stargazers", "/stargazers"),
    ("statuses", "/statuses/{sha}"),
    ("subscribers", "/subscribers"),
    ("subscription", "/subscription"),
    ("tags", "/tags"),
    ("teams", "/teams"),
    ("trees", "/git/trees{/sha}"),
];

/// As an installation's webhooks list it.
pub fn mention(state: &State, id: RepoId) -> Value {
    let repo = &state.repos[&id];
    json!({ "id": id, "node_id": id.node_id(), "name": repo.name, "full_name": repo.full_name, "private": repo.private })
}

/// As a workflow run shows it.
pub fn minimal(state: &State, id: RepoId) -> Value {
    let url = state.repo_api_url(id);
    let fields = json!({
        "owner": accounts::user(state, state.repos[&id].owner), "description": null, "fork": false,
        "url": url, "html_url": state.repo_url(id),
    });
    joined([mention(state, id), fields, urls(&url, &LINKS)])
}

pub fn repository(state: &State, id: RepoId) -> Value {
    let (repo, web) = (&state.repos[&id], state.repo_url(id));
    let open = state.issues_in(id).filter(|issue| issue.is_open()).count();
    joined([
        minimal(state, id),
        each(&["clone_url", "git_url", "ssh_url"], format!("{web}.git")),
        each(
            &["forks", "forks_count", "size", "stargazers_count", "watchers", "watchers_count"],
            0,
        ),
        each(&["open_issues", "open_issues_count"], open),
        each(&["has_issues", "has_projects", "has_downloads"], true),
        each(&["has_wiki", "has_pages", "has_discussions", "disabled", "is_template"], false),
        each(&["homepage", "language", "license", "mirror_url"], ()),
        json!({
            "svn_url": web, "default_branch": repo.default_branch, "archived": repo.archived, "topics": [],
            "visibility": if repo.private { "private" } else { "public" },
            "created_at": repo.created_at, "updated_at": repo.pushed_at, "pushed_at": repo.pushed_at,
        }),
    ])
}

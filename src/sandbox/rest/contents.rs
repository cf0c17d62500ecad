//! A repository's files and history as people read them: contents, branches, commits and comparisons.

use axum::Router;
use axum::response::IntoResponse;
use axum::routing::get;
use git2::{Commit, Oid};
use serde::Deserialize;
use serde_json::{Value, json};

use super::branches::{protect, protected_branch, shown, unprotect};
use super::call::{Answer, Call, created, on, updated};
use super::git::{decode, encoded};
use crate::sandbox::Sandbox;
use crate::sandbox::shapes::{git, joined};
use crate::sandbox::world::{
    Error, FILE_MODE, Level, Repo, Result, Scope, Source, TreeChange, World,
};

const MOST_INLINE_BYTES: usize = 1 << 20;
const MOST_COMPARED_FILES: usize = 300;
const MOST_COMPARED_COMMITS: usize = 250;

pub fn routes() -> Router<Sandbox> {
    Router::new()
        .route("/contents", get(on(contents)))
        .route("/contents/", get(on(contents)))
        .route("/contents/{*path}", get(on(contents)).put(on(put_file)).delete(on(delete_file)))
        .route("/branches", get(on(branches)))
        .route("/branches/{*branch}", get(on(branch)).put(on(protect)).delete(on(unprotect)))
        .route("/commits", get(on(commits)))
        .route("/commits/{*ref}", get(on(commit)))
        .route("/compare/{*range}", get(on(compare)))
}

fn contents(world: &mut World, call: &Call) -> Answer {
    let repo = call.reading(world, Scope::Contents)?;
    let commit = repo.commit(call.query("ref").unwrap_or(&repo.default_branch))?;
    let path = call.text("path").trim_end_matches('/');
    let object = repo
        .git
        .revparse_single(&format!("{}:{path}", commit.id()))
        .map_err(|_| Error::NotFound)?;
    let entry = |path: &str, id| git::content_entry(world, repo, commit.id(), path, id);
    if let Some(tree) = object.as_tree() {
        let child = |child: git2::TreeEntry| {
            entry(
                format!("{path}/{}", String::from_utf8_lossy(child.name_bytes()))
                    .trim_start_matches('/'),
                child.id(),
            )
        };
        return call.found(tree.iter().map(child).collect());
    }
    match object.as_blob().ok_or(Error::NotFound)?.content() {
        content if call.accepts("raw") => Ok(content.to_vec().into_response()),
        content if content.len() > MOST_INLINE_BYTES => call.found(joined([
            entry(path, object.id()),
            json!({ "content": "", "encoding": "none" }),
        ])),
        content => call.found(joined([entry(path, object.id()), encoded(content)])),
    }
}

#[derive(Deserialize)]
struct FileChange {
    message: String,
    /// The blob that the caller means to replace.
    sha: Option<String>,
    branch: Option<String>,
}

fn change_file(world: &mut World, call: &Call, source: Source) -> Answer {
    let repo = world.allow(call.caller, call.repo(world)?.id, Scope::Contents, Level::Write)?;
    let (path, body): (_, FileChange) = (call.text("path"), call.body()?);
    let branch = body.branch.unwrap_or_else(|| repo.default_branch.clone());
    let entry_at = |repo: &Repo, commit: Oid| {
        repo.git.find_commit(commit).ok()?.tree().ok()?.get_path(path.as_ref()).ok()
    };
    let old = repo.branch(&branch).and_then(|tip| entry_at(repo, tip));
    let missing_branch = repo.branch(&branch).is_none() && repo.head().is_some();
    match (&old, body.sha) {
        (None, _) if missing_branch || matches!(source, Source::Delete) => {
            return Err(Error::NotFound);
        }
        (Some(_), None) => {
            return Err(Error::invalid("Invalid request.\n\n\"sha\" wasn't supplied."));
        }
        (Some(old), Some(sha)) if old.id().to_string() != sha => {
            return Err(Error::Conflict(format!("{path} does not match {sha}")));
        }
        _ => {}
    }
    let change = TreeChange {
        path: path.into(),
        mode: old.as_ref().map_or(FILE_MODE, |old| old.filemode()),
        source,
    };
    let id = repo.id;
    let commit = world.commit_files(call.caller, id, &branch, &body.message, &[change])?;
    let repo = &world.repos[&id];
    let content = entry_at(repo, commit)
        .map(|entry| git::content_entry(world, repo, commit, path, entry.id()));
    let answer = json!({ "content": content, "commit": git::git_commit(world, repo, &repo.git.find_commit(commit)?) });
    if old.is_some() { updated(answer) } else { created(answer) }
}

fn put_file(world: &mut World, call: &Call) -> Answer {
    #[derive(Deserialize)]
    struct Body {
        content: String,
    }
    change_file(world, call, Source::Content(decode(&call.body::<Body>()?.content)?))
}

fn delete_file(world: &mut World, call: &Call) -> Answer {
    change_file(world, call, Source::Delete)
}

fn branches(world: &mut World, call: &Call) -> Answer {
    let repo = call.reading(world, Scope::Contents)?;
    call.page(world, repo.references("refs/heads/")?, |(name, id)| {
        let commit = json!({ "sha": id.to_string(), "url": format!("{}/commits/{id}", world.repo_api_url(repo.id)) });
        let name = name.trim_start_matches("refs/heads/");
        json!({ "name": name, "commit": commit, "protected": repo.protections.contains_key(name) })
    })
}

fn branch(world: &mut World, call: &Call) -> Answer {
    let (repo, name) = (call.reading(world, Scope::Contents)?, call.text("branch"));
    if repo.branch(name).is_none() && protected_branch(call).is_ok() {
        return call.found(shown(world, call)?);
    }
    let protected = repo.protections.contains_key(name);
    let commit = repo.git.find_commit(repo.branch(name).ok_or(Error::NotFound)?)?;
    let url = format!("{}/branches/{name}", world.repo_api_url(repo.id));
    call.found(json!({
        "name": name, "commit": git::commit(world, repo, &commit), "protected": protected,
        "protection": { "enabled": protected }, "protection_url": format!("{url}/protection"),
        "_links": { "self": url, "html": format!("{}/tree/{name}", world.repo_url(repo.id)) },
    }))
}

fn commits(world: &mut World, call: &Call) -> Answer {
    let repo = call.reading(world, Scope::Contents)?;
    let history = repo.commits_between(
        None,
        repo.commit(call.query("sha").unwrap_or(&repo.default_branch))?.id(),
    )?;
    let entry =
        |commit: &Commit, path: &str| Some(commit.tree().ok()?.get_path(path.as_ref()).ok()?.id());
    let touching = history.iter().rev().filter(|commit| {
        call.query("path").is_none_or(|path| match commit.parent_count() {
            0 => entry(commit, path).is_some(),
            _ => commit.parents().all(|parent| entry(&parent, path) != entry(commit, path)),
        })
    });
    call.page(world, touching, |commit| git::commit(world, repo, commit))
}

fn changed_files(world: &World, repo: &Repo, base: Option<Oid>, head: Oid) -> Result<Value> {
    let files = repo.diff(base, head)?;
    Ok(files
        .iter()
        .take(MOST_COMPARED_FILES)
        .map(|file| git::file_diff(world, repo, head, file))
        .collect())
}

fn commit(world: &mut World, call: &Call) -> Answer {
    if let Some(answer) = super::checks::under_commit(world, call) {
        return answer;
    }
    let repo = call.reading(world, Scope::Contents)?;
    let missing = |_| Error::invalid(format!("No commit found for SHA: {}", call.text("ref")));
    let commit = repo.commit(call.text("ref")).map_err(missing)?;
    let files = changed_files(world, repo, commit.parent_ids().next(), commit.id())?;
    call.found(joined([git::commit(world, repo, &commit), json!({ "files": files })]))
}

fn compare(world: &mut World, call: &Call) -> Answer {
    let (repo, range) = (call.reading(world, Scope::Contents)?, call.text("range"));
    let (base, head) = range.split_once("...").ok_or(Error::NotFound)?;
    let (base, head) = (repo.commit(base)?.id(), repo.commit(head)?.id());
    let shared = repo.git.merge_base(base, head).map_err(|_| Error::NotFound)?;
    let (ahead, behind) =
        (repo.commits_between(Some(base), head)?, repo.commits_between(Some(head), base)?.len());
    let status = match (ahead.len(), behind) {
        (0, 0) => "identical",
        (_, 0) => "ahead",
        (0, _) => "behind",
        _ => "diverged",
    };
    let show = |commit: &Commit| git::commit(world, repo, commit);
    let web = format!("{}/compare/{range}", world.repo_url(repo.id));
    call.found(json!({
        "status": status, "ahead_by": ahead.len(), "behind_by": behind, "total_commits": ahead.len(),
        "base_commit": show(&repo.git.find_commit(base)?), "merge_base_commit": show(&repo.git.find_commit(shared)?),
        "commits": ahead.iter().take(MOST_COMPARED_COMMITS).map(show).collect::<Value>(),
        "files": changed_files(world, repo, Some(base), head)?,
        "url": format!("{}/compare/{range}", world.repo_api_url(repo.id)), "html_url": web, "permalink_url": web,
        "diff_url": format!("{web}.diff"), "patch_url": format!("{web}.patch"),
    }))
}

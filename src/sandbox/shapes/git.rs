//! Refs, commits, trees and changed files.

use git2::{Commit, ObjectType, Oid, Signature, Tree, TreeWalkMode, TreeWalkResult};
use jiff::Timestamp;
use serde_json::{Value, json};

use super::{accounts, joined};
use crate::sandbox::world::{FileDiff, Repo, Result, State};

fn lossy(bytes: &[u8]) -> String {
    String::from_utf8_lossy(bytes).into_owned()
}

fn date(signature: &Signature) -> Timestamp {
    Timestamp::from_second(signature.when().seconds()).unwrap_or_default()
}

fn person(signature: &Signature) -> Value {
    json!({ "name": lossy(signature.name_bytes()), "email": lossy(signature.email_bytes()), "date": date(signature) })
}

/// An object's SHA and its address in the Git data API.
pub fn pointer(state: &State, repo: &Repo, kind: ObjectType, id: Oid) -> Value {
    json!({ "sha": id.to_string(), "url": format!("{}/git/{}s/{id}", state.repo_api_url(repo.id), kind.str()) })
}

pub fn reference(state: &State, repo: &Repo, name: &str, id: Oid) -> Result<Value> {
    let kind = repo.git.odb()?.read_header(id)?.1;
    Ok(json!({
        "ref": name, "node_id": format!("REF_{}", hex::encode(name)),
        "url": format!("{}/git/{name}", state.repo_api_url(repo.id)),
        "object": joined([pointer(state, repo, kind, id), json!({ "type": kind.str() })]),
    }))
}

fn commit_pointer(state: &State, repo: &Repo, id: Oid) -> Value {
    let web = json!({ "html_url": format!("{}/commit/{id}", state.repo_url(repo.id)) });
    joined([pointer(state, repo, ObjectType::Commit, id), web])
}

/// As the Git data API shows it.
pub fn git_commit(state: &State, repo: &Repo, commit: &Commit) -> Value {
    let fields = json!({
        "node_id": format!("C_{}", commit.id()), "message": lossy(commit.message_bytes()).trim_end(),
        "author": person(&commit.author()), "committer": person(&commit.committer()),
        "tree": pointer(state, repo, ObjectType::Tree, commit.tree_id()),
        "parents": commit.parent_ids().map(|id| commit_pointer(state, repo, id)).collect::<Value>(),
        "verification": { "verified": false, "reason": "unsigned", "signature": null, "payload": null, "verified_at": null },
    });
    joined([commit_pointer(state, repo, commit.id()), fields])
}

/// As the commits API shows it.
pub fn commit(state: &State, repo: &Repo, commit: &Commit) -> Value {
    let inner = git_commit(state, repo, commit);
    let url = format!("{}/commits/{}", state.repo_api_url(repo.id), commit.id());
    let account = |signature: Signature| {
        state
            .account_named(&lossy(signature.name_bytes()))
            .ok()
            .map(|account| accounts::user(state, account.id))
    };
    json!({
        "sha": inner["sha"], "node_id": inner["node_id"], "html_url": inner["html_url"], "parents": inner["parents"],
        "url": url, "comments_url": format!("{url}/comments"),
        "author": account(commit.author()), "committer": account(commit.committer()),
        "commit": {
            "url": inner["url"], "author": inner["author"], "committer": inner["committer"], "tree": inner["tree"],
            "message": inner["message"], "verification": inner["verification"], "comment_count": 0,
        },
    })
}

/// As runs and pushes show it.
pub fn simple_commit(commit: &Commit) -> Value {
    json!({
        "id": commit.id().to_string(), "tree_id": commit.tree_id().to_string(),
        "message": lossy(commit.message_bytes()).trim_end(), "timestamp": date(&commit.committer()),
        "author": person(&commit.author()), "committer": person(&commit.committer()),
    })
}

pub fn tree(state: &State, repo: &Repo, tree: &Tree, recursive: bool) -> Result<Value> {
    let (objects, mut entries) = (repo.git.odb()?, Vec::new());
    tree.walk(TreeWalkMode::PreOrder, |folder, entry| {
        let kind = entry.kind().unwrap_or(ObjectType::Blob);
        let size = objects.read_header(entry.id()).ok().filter(|_| kind == ObjectType::Blob);
        let fields = json!({
            "path": format!("{folder}{}", lossy(entry.name_bytes())), "mode": format!("{:06o}", entry.filemode()),
            "type": kind.str(),
        });
        let size = size.map(|(size, _)| json!({ "size": size }));
        entries.push(joined([pointer(state, repo, kind, entry.id()), fields, size.into()]));
        if recursive { TreeWalkResult::Ok } else { TreeWalkResult::Skip }
    })?;
    Ok(joined([
        pointer(state, repo, ObjectType::Tree, tree.id()),
        json!({ "tree": entries, "truncated": false }),
    ]))
}

/// Where a file of a commit is on the web, raw and in the API.
fn file_urls(state: &State, repo: &Repo, commit: Oid, path: &str) -> [String; 3] {
    let escape = |part: &str| {
        url::form_urlencoded::byte_serialize(part.as_bytes())
            .collect::<String>()
            .replace('+', "%20")
    };
    let path = path.split('/').map(escape).collect::<Vec<_>>().join("/");
    let (web, api) = (state.repo_url(repo.id), state.repo_api_url(repo.id));
    [
        format!("{web}/blob/{commit}/{path}"),
        format!("{web}/raw/{commit}/{path}"),
        format!("{api}/contents/{path}?ref={commit}"),
    ]
}

pub fn file_diff(state: &State, repo: &Repo, commit: Oid, file: &FileDiff) -> Value {
    let [web, raw, api] = file_urls(state, repo, commit, &file.path);
    let fields = json!({
        "sha": file.blob.to_string(), "filename": file.path, "status": file.status,
        "additions": file.additions, "deletions": file.deletions, "changes": file.additions + file.deletions,
        "blob_url": web, "raw_url": raw, "contents_url": api,
    });
    let patch = file.patch().map(|patch| json!({ "patch": patch }));
    joined([
        fields,
        patch.into(),
        file.previous_path.as_ref().map(|path| json!({ "previous_filename": path })).into(),
    ])
}

/// A file or a folder in the contents API, without the content.
pub fn content_entry(state: &State, repo: &Repo, commit: Oid, path: &str, id: Oid) -> Value {
    let [web, raw, api] = file_urls(state, repo, commit, path);
    let size = repo.git.find_blob(id).ok().map(|blob| blob.size());
    let git = &pointer(state, repo, size.map_or(ObjectType::Tree, |_| ObjectType::Blob), id)["url"];
    json!({
        "type": size.map_or("dir", |_| "file"), "name": path.rsplit('/').next(), "path": path, "sha": id.to_string(),
        "size": size.unwrap_or(0), "url": api, "html_url": web, "git_url": git, "download_url": size.map(|_| raw),
        "_links": { "self": api, "html": web, "git": git },
    })
}

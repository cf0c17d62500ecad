//! Clone, fetch and push over smart HTTP. The real `git http-backend` does the talking;
//! this module checks the caller first, and afterwards tells the world which refs a push moved.

use std::path::Path as FilePath;
use std::process::Stdio;

use axum::Router;
use axum::extract::{DefaultBodyLimit, Path, State};
use axum::response::{IntoResponse, Response};
use axum::routing::{get, post};
use bytes::Bytes;
use git2::Oid;
use http::header::WWW_AUTHENTICATE;
use http::request::Parts;
use http::{Method, StatusCode};
use tokio::io::AsyncWriteExt;
use tokio::process::Command;

use super::Sandbox;
use super::world::{Caller, Error, Level, RepoId, Result, Scope, World};

const MOST_PUSH_BYTES: usize = 512 << 20;
const SETTINGS: [&str; 6] = [
    "http.receivepack=true",
    "http.getanyfile=false",
    "uploadpack.allowAnySHA1InWant=true",
    "uploadpack.allowFilter=true",
    "receive.hideRefs=refs/pull",
    "receive.autogc=false",
];

/// One ref that a push asks to move.
struct Update {
    name: String,
    before: Option<Oid>,
    after: Option<Oid>,
}

pub(super) fn router() -> Router<Sandbox> {
    Router::new()
        .route("/{owner}/{repo}/info/refs", get(serve))
        .route("/{owner}/{repo}/git-upload-pack", post(serve))
        .route("/{owner}/{repo}/git-receive-pack", post(serve))
        .layer(DefaultBodyLimit::max(MOST_PUSH_BYTES))
}

async fn serve(
    State(sandbox): State<Sandbox>,
    Path((owner, name)): Path<(String, String)>,
    request: Parts,
    body: Bytes,
) -> Response {
    let anonymous = !request.headers.contains_key(http::header::AUTHORIZATION);
    match exchange(&sandbox, &owner, name.strip_suffix(".git").unwrap_or(&name), &request, body)
        .await
    {
        Ok(response) => response,
        // Git sends its credentials only once it has been challenged.
        Err(error)
            if matches!(error, Error::Unauthorized(_))
                || (anonymous && error == Error::NotFound) =>
        {
            let challenge = [(WWW_AUTHENTICATE, "Basic realm=\"GitHub\"")];
            (StatusCode::UNAUTHORIZED, challenge, "Invalid username or token.\n").into_response()
        }
        Err(error) => (error.status(), format!("{error}\n")).into_response(),
    }
}

async fn exchange(
    sandbox: &Sandbox,
    owner: &str,
    name: &str,
    request: &Parts,
    body: Bytes,
) -> Result<Response> {
    let caller = sandbox.caller(&request.headers)?;
    let route = request.uri.path().splitn(4, '/').last().unwrap_or_default();
    let service = match request.uri.query() {
        Some(query) if request.method == Method::GET => query.strip_prefix("service="),
        _ => Some(route),
    };
    let level = match service {
        Some("git-upload-pack") => Level::Read,
        Some("git-receive-pack") => Level::Write,
        _ => return Err(Error::forbidden("Only the smart HTTP protocol is supported.")),
    };
    let (repo, folder, updates) = {
        let world = sandbox.world();
        let repo = world.allow(
            caller,
            world.repo_named(caller, owner, name)?.id,
            Scope::Contents,
            level,
        )?;
        let updates = if route == "git-receive-pack" {
            check_push(&world, caller, repo.id, &body)?
        } else {
            Vec::new()
        };
        (repo.id, repo.git.path().to_owned(), updates)
    };
    let response = backend(&folder, route, request, body).await?;
    let mut world = sandbox.world();
    for Update { name, before, after } in updates {
        if world.repos[&repo].reference(&name) == after {
            world.ref_moved(caller, repo, &name, before, after)?;
        }
    }
    Ok(response)
}

fn check_push(world: &World, caller: Caller, repo: RepoId, body: &[u8]) -> Result<Vec<Update>> {
    let (updates, pack) =
        read_push(body).ok_or_else(|| Error::BadRequest("The push cannot be read.".into()))?;
    let is_protected = !world.repos[&repo].protections.is_empty();
    if is_protected || world.allow(caller, repo, Scope::Workflows, Level::Write).is_err() {
        // Whether the push is forced or changes a workflow shows only in its objects.
        if !pack.is_empty() {
            world.repos[&repo].store_pack(pack)?;
        }
        for update in &updates {
            world.allow_ref(caller, repo, &update.name, update.after)?;
            if let Some(refusal) = world.update_refusal(caller, repo, &update.name, update.after) {
                return Err(Error::Forbidden(refusal));
            }
        }
    }
    Ok(updates)
}

/// Splits a push into its commands, which are pkt-lines up to a flush, and its pack.
fn read_push(mut body: &[u8]) -> Option<(Vec<Update>, &[u8])> {
    let mut updates = Vec::new();
    loop {
        let length = usize::from_str_radix(str::from_utf8(body.get(..4)?).ok()?, 16).ok()?;
        if length == 0 {
            return Some((updates, &body[4..]));
        }
        let line = str::from_utf8(body.get(4..length)?).ok()?.split(['\0', '\n']).next()?;
        let id = |sha| Oid::from_str(sha).ok().map(|id| Some(id).filter(|id| !id.is_zero()));
        if let [before, after, name] = line.split(' ').collect::<Vec<_>>()[..] {
            updates.push(Update { name: name.into(), before: id(before)?, after: id(after)? });
        }
        body = &body[length..];
    }
}

/// Runs `git http-backend` as a CGI program.
async fn backend(folder: &FilePath, route: &str, request: &Parts, body: Bytes) -> Result<Response> {
    let passed = [
        ("CONTENT_TYPE", "content-type"),
        ("HTTP_CONTENT_ENCODING", "content-encoding"),
        ("GIT_PROTOCOL", "git-protocol"),
    ];
    let mut child = Command::new("git")
        .args(SETTINGS.iter().flat_map(|setting| ["-c", setting]))
        .arg("http-backend")
        .current_dir(folder)
        .env_clear()
        .envs(std::env::var_os("PATH").map(|path| ("PATH", path)))
        .envs([
            ("GIT_CONFIG_NOSYSTEM", "1"),
            ("GIT_HTTP_EXPORT_ALL", "1"),
            ("REQUEST_METHOD", request.method.as_str()),
        ])
        .envs(passed.iter().filter_map(|(name, header)| {
            Some((name, request.headers.get(*header)?.to_str().ok()?))
        }))
        .env("GIT_PROJECT_ROOT", folder)
        .env("PATH_INFO", format!("/{route}"))
        .env("QUERY_STRING", request.uri.query().unwrap_or_default())
        .stdin(Stdio::piped())
        .stdout(Stdio::piped())
        .stderr(Stdio::piped())
        .kill_on_drop(true)
        .spawn()?;
    let input = child.stdin.take();
    // Git may answer without reading everything; its answer then says why.
    let feed = async move { input?.write_all(&body).await.ok() };
    let output = tokio::join!(feed, child.wait_with_output()).1?;

    let failed = || {
        Error::Internal(format!("git http-backend: {}", String::from_utf8_lossy(&output.stderr)))
    };
    let end = output.stdout.windows(4).position(|bytes| bytes == b"\r\n\r\n").ok_or_else(failed)?;
    let mut response = Response::builder();
    for (name, value) in String::from_utf8_lossy(&output.stdout[..end])
        .lines()
        .filter_map(|line| line.split_once(": "))
    {
        response = match name {
            "Status" => response.status(value.get(..3).unwrap_or(value)),
            _ => response.header(name, value),
        };
    }
    response.body(output.stdout[end + 4..].to_vec().into()).map_err(|_| failed())
}

//! The Git data API: blobs, trees, commits and refs.

use axum::Router;
use axum::routing::{get, post};
use base64::prelude::{BASE64_STANDARD, Engine};
use git2::{ObjectType, Signature, Time};
use jiff::Timestamp;
use serde::{Deserialize, Deserializer};
use serde_json::{Value, json};

use super::call::{Answer, Call, created, no_content, on, sha, updated};
use crate::sandbox::Sandbox;
use crate::sandbox::shapes::{git, joined};
use crate::sandbox::world::{
    Advance, Error, Repo, Result, Scope, Source, TreeChange, World, kind_of_mode,
};

pub fn routes() -> Router<Sandbox> {
    Router::new()
        .route("/git/blobs", post(on(create_blob)))
        .route("/git/blobs/{sha}", get(on(blob)))
        .route("/git/trees", post(on(create_tree)))
        .route("/git/trees/{*sha}", get(on(tree)))
        .route("/git/commits", post(on(create_commit)))
        .route("/git/commits/{sha}", get(on(commit)))
        .route("/git/refs", post(on(create_ref)))
        .route("/git/ref/{*ref}", get(on(reference)))
        .route("/git/refs/{*ref}", get(on(reference)).patch(on(update_ref)).delete(on(delete_ref)))
        .route("/git/matching-refs/{*ref}", get(on(matching_refs)))
}

pub fn decode(text: &str) -> Result<Vec<u8>> {
    BASE64_STANDARD
        .decode(text.replace(['\r', '\n'], ""))
        .map_err(|_| Error::invalid("content is not valid Base64"))
}

/// Base64 in lines of 60, which trips up a client that expects none.
pub fn encoded(content: &[u8]) -> Value {
    let lines: String =
        content.chunks(45).map(|chunk| BASE64_STANDARD.encode(chunk) + "\n").collect();
    json!({ "content": lines, "encoding": "base64" })
}

fn create_blob(world: &mut World, call: &Call) -> Answer {
    #[derive(Deserialize)]
    struct Body {
        content: String,
        encoding: Option<String>,
    }
    let (repo, Body { content, encoding }) = (call.repo(world)?.id, call.body()?);
    let content = match encoding.as_deref() {
        None | Some("utf-8") => content.into_bytes(),
        Some("base64") => decode(&content)?,
        Some(_) => return Err(Error::invalid("encoding must be utf-8 or base64")),
    };
    let id = world.create_blob(call.caller, repo, &content)?;
    created(git::pointer(world, &world.repos[&repo], ObjectType::Blob, id))
}

fn blob(world: &mut World, call: &Call) -> Answer {
    let repo = call.reading(world, Scope::Contents)?;
    let blob = repo.git.find_blob(sha(call.text("sha"))?).map_err(|_| Error::NotFound)?;
    let fields = json!({ "node_id": format!("B_{}", blob.id()), "size": blob.size() });
    call.found(joined([
        git::pointer(world, repo, ObjectType::Blob, blob.id()),
        fields,
        encoded(blob.content()),
    ]))
}

#[derive(Deserialize)]
struct Entry {
    path: String,
    mode: String,
    #[serde(rename = "type")]
    kind: Option<String>,
    /// A null deletes, so it must be told from an absent field.
    #[serde(default, deserialize_with = "present")]
    sha: Option<Option<String>>,
    content: Option<String>,
}

fn present<'de, D: Deserializer<'de>>(field: D) -> Result<Option<Option<String>>, D::Error> {
    Option::deserialize(field).map(Some)
}

impl Entry {
    fn change(self) -> Result<TreeChange> {
        let mode = i32::from_str_radix(&self.mode, 8).unwrap_or_default();
        if kind_of_mode(mode).zip(self.kind).is_some_and(|(kind, given)| kind.str() != given) {
            return Err(Error::invalid("Must supply a valid tree.type"));
        }
        let source = match (self.sha, self.content) {
            (Some(None), None) => Source::Delete,
            (Some(Some(id)), None) => Source::Object(sha(&id)?),
            (None, Some(content)) => Source::Content(content.into_bytes()),
            _ => {
                return Err(Error::invalid(
                    "Must supply either tree.sha or tree.content. Request will be rejected if both are present.",
                ));
            }
        };
        Ok(TreeChange { path: self.path, mode, source })
    }
}

fn create_tree(world: &mut World, call: &Call) -> Answer {
    #[derive(Deserialize)]
    struct Body {
        base_tree: Option<String>,
        tree: Vec<Entry>,
    }
    let (repo, Body { base_tree, tree }) = (call.repo(world)?.id, call.body()?);
    let changes = tree.into_iter().map(Entry::change).collect::<Result<Vec<_>>>()?;
    let id = world.create_tree(
        call.caller,
        repo,
        base_tree.as_deref().map(sha).transpose()?,
        &changes,
    )?;
    let repo = &world.repos[&repo];
    created(git::tree(world, repo, &repo.git.find_tree(id)?, false)?)
}

fn tree(world: &mut World, call: &Call) -> Answer {
    let repo = call.reading(world, Scope::Contents)?;
    let tree = repo.git.revparse_single(call.text("sha")).and_then(|object| object.peel_to_tree());
    call.found(git::tree(
        world,
        repo,
        &tree.map_err(|_| Error::NotFound)?,
        call.query("recursive").is_some(),
    )?)
}

#[derive(Deserialize)]
struct Person {
    name: String,
    email: String,
    date: Option<Timestamp>,
}

fn create_commit(world: &mut World, call: &Call) -> Answer {
    #[derive(Deserialize)]
    struct Body {
        message: String,
        tree: String,
        #[serde(default)]
        parents: Vec<String>,
        author: Option<Person>,
        committer: Option<Person>,
    }
    let (repo, body): (_, Body) = (call.repo(world)?.id, call.body()?);
    let now = world.now();
    let sign = |person: Person| {
        let time = Time::new(person.date.unwrap_or(now).as_second(), 0);
        Signature::new(&person.name, &person.email, &time)
            .map_err(|error| Error::invalid(error.message()))
    };
    let author = body.author.map_or_else(|| world.signature(call.caller.account()), sign)?;
    let committer = body.committer.map_or_else(|| Ok(author.clone()), sign)?;
    let parents = body.parents.iter().map(|parent| sha(parent)).collect::<Result<Vec<_>>>()?;
    let id = world.create_commit_as(
        call.caller,
        repo,
        &body.message,
        sha(&body.tree)?,
        &parents,
        (&author, &committer),
    )?;
    let repo = &world.repos[&repo];
    created(git::git_commit(world, repo, &repo.git.find_commit(id)?))
}

fn commit(world: &mut World, call: &Call) -> Answer {
    let repo = call.reading(world, Scope::Contents)?;
    let commit = sha(call.text("sha")).ok().and_then(|id| repo.git.find_commit(id).ok());
    call.found(git::git_commit(world, repo, &commit.ok_or(Error::NotFound)?))
}

fn ref_name(call: &Call) -> String {
    format!("refs/{}", call.text("ref"))
}

fn shown_ref(world: &World, repo: &Repo, name: &str) -> Result<Value> {
    git::reference(world, repo, name, repo.reference(name).ok_or(Error::NotFound)?)
}

fn reference(world: &mut World, call: &Call) -> Answer {
    call.found(shown_ref(world, call.reading(world, Scope::Contents)?, &ref_name(call))?)
}

fn matching_refs(world: &mut World, call: &Call) -> Answer {
    let repo = call.reading(world, Scope::Contents)?;
    let matching = repo.references(&ref_name(call))?;
    call.found(
        matching
            .iter()
            .map(|(name, id)| git::reference(world, repo, name, *id))
            .collect::<Result<_>>()?,
    )
}

fn create_ref(world: &mut World, call: &Call) -> Answer {
    #[derive(Deserialize)]
    struct Body {
        #[serde(rename = "ref")]
        name: String,
        sha: String,
    }
    let (repo, body): (_, Body) = (call.repo(world)?.id, call.body()?);
    world.create_ref(call.caller, repo, &body.name, sha(&body.sha)?)?;
    created(shown_ref(world, &world.repos[&repo], &body.name)?)
}

fn update_ref(world: &mut World, call: &Call) -> Answer {
    #[derive(Deserialize)]
    struct Body {
        sha: String,
        #[serde(default)]
        force: bool,
    }
    let (repo, name, body): (_, _, Body) = (call.repo(world)?.id, ref_name(call), call.body()?);
    let advance = if body.force { Advance::Force } else { Advance::FastForward };
    world.update_ref(call.caller, repo, &name, sha(&body.sha)?, advance)?;
    updated(shown_ref(world, &world.repos[&repo], &name)?)
}

fn delete_ref(world: &mut World, call: &Call) -> Answer {
    world.delete_ref(call.caller, call.repo(world)?.id, &ref_name(call))?;
    no_content()
}

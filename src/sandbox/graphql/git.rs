//! Refs, commits, trees and blobs, read from a repository's real git objects.

use std::collections::BTreeSet;

use git2::{Blob, Commit, Object, Oid, Sort, Tree, TreeEntry};
use jiff::Timestamp;

use super::View;
use super::connection::{connection, in_order};
use super::failure::Failure;
use super::value::{Answer, Field, Value};
use crate::sandbox::world::{Level, Repo, RepoId, Scope};

/// GitHub cuts a blob's `text` here and sets `isTruncated`.
const MOST_TEXT_BYTES: usize = 512_000;

/// A repository whose contents the caller may read.
#[derive(Clone, Copy)]
pub struct Git<'w>(&'w Repo, View<'w>);

impl<'w> View<'w> {
    pub(super) fn git(self, repo: RepoId) -> Result<Git<'w>, Failure> {
        Ok(Git(self.world.allow(self.caller, repo, Scope::Contents, Level::Read)?, self))
    }
}

impl<'w> Git<'w> {
    /// `name` is a full name, or a branch's or a tag's short one. A missing ref is no error.
    pub fn reference(self, name: &str) -> Value<'w> {
        let found = ["", "refs/", "refs/heads/", "refs/tags/"].into_iter().find_map(|prefix| {
            let full = format!("{prefix}{name}");
            let target = self.0.reference(&full)?;
            let (kind, short) = full.strip_prefix("refs/")?.split_once('/')?;
            Some((format!("refs/{kind}/"), short.to_owned(), target))
        });
        let Some((prefix, name, target)) = found else { return Value::NULL };
        Value::declared(move |field| match field.name {
            "name" => Ok((&name).into()),
            "prefix" => Ok((&prefix).into()),
            "target" => Ok(self.find(target)),
            _ => field.unknown(),
        })
    }

    /// The object that the argument `oid` or `expression` names. A missing one is no error.
    pub fn named_by(self, field: Field<'_>) -> Answer<'w> {
        if let Some(oid) = field.oid("oid")? {
            return Ok(self.find(oid));
        }
        let object = field.text("expression").and_then(|it| self.0.git.revparse_single(it).ok());
        Ok(object.map(|object| self.object(object)).into())
    }

    pub fn find(self, id: Oid) -> Value<'w> {
        self.0.git.find_object(id, None).ok().map(|object| self.object(object)).into()
    }

    fn object(self, object: Object<'w>) -> Value<'w> {
        object
            .into_commit()
            .map(|commit| self.commit(commit))
            .or_else(|object| object.into_tree().map(|tree| self.tree(tree, String::new())))
            .or_else(|object| object.into_blob().map(blob))
            .unwrap_or(Value::NULL)
    }

    fn commit(self, commit: Commit<'w>) -> Value<'w> {
        Value::object("Commit", move |field| {
            Ok(match field.name {
                "message" => lossy(commit.message_bytes()).trim_end().into(),
                "messageHeadline" => lossy(commit.summary_bytes().unwrap_or_default()).into(),
                "committedDate" => Timestamp::from_second(commit.time().seconds()).ok().into(),
                "tree" => self.tree(commit.tree()?, String::new()),
                "statusCheckRollup" => self.1.rollup(self.0.id, commit.id()),
                "file" => {
                    let path = field.required("path");
                    let entry = entry_at(&commit, path).ok_or_else(|| {
                        let message = format!("Could not resolve file for path '{path}'.");
                        Failure::new("NOT_FOUND", message)
                    })?;
                    self.entry(entry, path.to_owned())
                }
                "parents" => {
                    connection(field, in_order(commit.parent_ids()), move |id| self.find(*id))?
                }
                "history" => {
                    let ids = self.history(commit.id(), field.text("path"))?;
                    connection(field, in_order(ids), move |id| self.find(*id))?
                }
                _ => identity(commit.id(), field)?,
            })
        })
    }

    /// Newest first. With a path, as `git log -- PATH`: a merge that kept one parent's version
    /// leads only to that parent.
    fn history(self, head: Oid, path: Option<&str>) -> Result<Vec<Oid>, git2::Error> {
        let mut walk = self.0.git.revwalk()?;
        walk.set_sorting(Sort::TOPOLOGICAL | Sort::TIME)?;
        walk.push(head)?;
        let Some(path) = path else { return walk.collect() };
        let version =
            |commit: &Commit<'_>| entry_at(commit, path).map(|it| (it.id(), it.filemode()));
        let (mut followed, mut changes) = (BTreeSet::from([head]), Vec::new());
        for id in walk {
            let id = id?;
            if !followed.remove(&id) {
                continue;
            }
            let commit = self.0.git.find_commit(id)?;
            let own = version(&commit);
            if let Some(same) = commit.parents().find(|parent| version(parent) == own) {
                followed.insert(same.id());
            } else if own.is_some() || commit.parent_count() > 0 {
                followed.extend(commit.parent_ids());
                changes.push(id);
            }
        }
        Ok(changes)
    }

    /// `folder` is empty or ends in a slash.
    fn tree(self, tree: Tree<'w>, folder: String) -> Value<'w> {
        Value::object("Tree", move |field| match field.name {
            "entries" => Ok(tree
                .iter()
                .map(|it| self.entry(it.to_owned(), format!("{folder}{}", lossy(it.name_bytes()))))
                .collect()),
            _ => identity(tree.id(), field),
        })
    }

    fn entry(self, entry: TreeEntry<'static>, path: String) -> Value<'w> {
        Value::declared(move |field| {
            Ok(match field.name {
                "name" => lossy(entry.name_bytes()).into(),
                "path" => (&path).into(),
                "mode" => entry.filemode().unsigned_abs().into(),
                "type" => entry.kind().map(|kind| kind.str()).into(),
                "object" => match self.0.git.find_tree(entry.id()) {
                    Ok(tree) => self.tree(tree, format!("{path}/")),
                    Err(_) => self.find(entry.id()),
                },
                _ => identity(entry.id(), field)?,
            })
        })
    }
}

fn blob(blob: Blob<'_>) -> Value<'_> {
    Value::object("Blob", move |field| {
        Ok(match field.name {
            "text" if blob.is_binary() => Value::NULL,
            "text" => lossy(&blob.content()[..blob.size().min(MOST_TEXT_BYTES)]).into(),
            "byteSize" => blob.size().into(),
            "isBinary" => blob.is_binary().into(),
            "isTruncated" => (blob.size() > MOST_TEXT_BYTES).into(),
            _ => identity(blob.id(), field)?,
        })
    })
}

/// The fields that every git object has.
fn identity<'w>(id: Oid, field: Field<'_>) -> Answer<'w> {
    match field.name {
        "oid" => Ok(id.to_string().into()),
        "abbreviatedOid" => Ok(id.to_string()[..7].into()),
        _ => field.unknown(),
    }
}

fn entry_at(commit: &Commit<'_>, path: &str) -> Option<TreeEntry<'static>> {
    commit.tree().ok()?.get_path(path.as_ref()).ok()
}

fn lossy(bytes: &[u8]) -> String {
    String::from_utf8_lossy(bytes).into_owned()
}

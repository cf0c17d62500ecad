//! Git's objects: reading files and differences, and making blobs, trees and commits as the Git data API does.

use git2::{Commit, Delta, ObjectType, Oid, Patch, Signature, Time, Tree};

use super::{AccountId, Caller, Error, Level, Repo, RepoId, Result, Scope, World};

pub const WORKFLOWS_FOLDER: &str = ".github/workflows";
pub const FILE_MODE: i32 = 0o100644;
const TREE_MODE: i32 = 0o040000;
const MOST_BLOB_BYTES: usize = 40 << 20;
const MOST_PATH_DEPTH: usize = 256;

/// One entry of a new tree.
#[derive(Clone, Debug)]
pub struct TreeChange {
    pub path: String,
    pub mode: i32,
    pub source: Source,
}

#[derive(Clone, Debug)]
pub enum Source {
    Content(Vec<u8>),
    Object(Oid),
    Delete,
}

impl TreeChange {
    /// An ordinary file.
    pub fn file(path: &str, content: impl Into<Vec<u8>>) -> Self {
        Self { path: path.into(), mode: FILE_MODE, source: Source::Content(content.into()) }
    }

    pub fn delete(path: &str) -> Self {
        Self { path: path.into(), mode: FILE_MODE, source: Source::Delete }
    }
}

/// How one file differs between two commits.
#[derive(Clone, Debug)]
pub struct FileDiff {
    pub path: String,
    pub previous_path: Option<String>,
    /// `added`, `removed`, `modified` or `renamed`.
    pub status: &'static str,
    pub blob: Oid,
    pub additions: usize,
    pub deletions: usize,
    /// The file's part of `git diff`, header included.
    pub text: String,
}

impl FileDiff {
    /// The hunks alone. A binary file and a pure rename have none.
    pub fn patch(&self) -> Option<&str> {
        self.text.find("\n@@").map(|start| self.text[start + 1..].trim_end_matches('\n'))
    }

    /// How far below the first hunk's header a line of the new file is, if the hunks show it.
    pub fn position(&self, line: u64) -> Option<usize> {
        let mut next = 0;
        self.patch()?.lines().position(|text| {
            if text.starts_with("@@") {
                let start = text.split('+').nth(1).and_then(|rest| rest.split([',', ' ']).next());
                next = start.and_then(|start| start.parse().ok()).unwrap_or(0);
            } else if text.starts_with([' ', '+']) {
                next += 1;
                return next - 1 == line;
            }
            false
        })
    }
}

impl Repo {
    /// The commit that a branch, a tag, a full ref name or a SHA stands for.
    pub fn commit(&self, revision: &str) -> Result<Commit<'_>> {
        self.git
            .revparse_single(revision)
            .and_then(|object| object.peel_to_commit())
            .map_err(|_| Error::NotFound)
    }

    pub fn file(&self, commit: Oid, path: &str) -> Option<Vec<u8>> {
        let entry = self.git.find_commit(commit).ok()?.tree().ok()?.get_path(path.as_ref()).ok()?;
        Some(self.git.find_blob(entry.id()).ok()?.content().to_vec())
    }

    /// Whether `ancestor` is `commit` or in its history.
    pub fn contains(&self, commit: Oid, ancestor: Oid) -> bool {
        commit == ancestor || self.git.graph_descendant_of(commit, ancestor).unwrap_or(false)
    }

    /// The commits that `head` has and `base` lacks, oldest first.
    pub fn commits_between(&self, base: Option<Oid>, head: Oid) -> Result<Vec<Commit<'_>>> {
        let mut walk = self.git.revwalk()?;
        walk.set_sorting(git2::Sort::TOPOLOGICAL | git2::Sort::REVERSE)?;
        walk.push(head)?;
        base.map(|base| walk.hide(base)).transpose()?;
        walk.map(|id| Ok(self.git.find_commit(id?)?)).collect()
    }

    /// What `head` changed since it parted from `base`.
    pub fn diff(&self, base: Option<Oid>, head: Oid) -> Result<Vec<FileDiff>> {
        let tree = |commit| self.git.find_commit(commit)?.tree();
        let old = base.map(|base| tree(self.git.merge_base(base, head)?)).transpose()?;
        let mut diff = self.git.diff_tree_to_tree(old.as_ref(), Some(&tree(head)?), None)?;
        diff.find_similar(Some(git2::DiffFindOptions::new().renames(true)))?;
        let mut files = Vec::new();
        for index in 0..diff.deltas().len() {
            let Some(mut patch) = Patch::from_diff(&diff, index)? else { continue };
            let text = String::from_utf8_lossy(&patch.to_buf()?).into_owned();
            let (_, additions, deletions) = patch.line_stats()?;
            let delta = patch.delta();
            let path = |file: git2::DiffFile| {
                String::from_utf8_lossy(file.path_bytes().unwrap_or_default()).into_owned()
            };
            let (status, blob) = match delta.status() {
                Delta::Added => ("added", delta.new_file().id()),
                Delta::Deleted => ("removed", delta.old_file().id()),
                Delta::Renamed => ("renamed", delta.new_file().id()),
                _ => ("modified", delta.new_file().id()),
            };
            let previous_path = (status == "renamed").then(|| path(delta.old_file()));
            files.push(FileDiff {
                path: path(delta.new_file()),
                previous_path,
                status,
                blob,
                additions,
                deletions,
                text,
            });
        }
        Ok(files)
    }

    pub(super) fn workflows_tree(&self, tree: &Tree) -> Option<Oid> {
        tree.get_path(WORKFLOWS_FOLDER.as_ref()).ok().map(|entry| entry.id())
    }

    /// `tree` with the entry at `path` set or removed. Folders left empty go, as in git.
    fn graft(&self, tree: Option<&Tree>, path: &str, entry: Option<(Oid, i32)>) -> Result<Oid> {
        let mut builder = self.git.treebuilder(tree)?;
        let (name, entry) = match path.split_once('/') {
            None => (path, entry),
            Some((name, rest)) => {
                let below =
                    tree.and_then(|tree| self.git.find_tree(tree.get_name(name)?.id()).ok());
                let below = self.git.find_tree(self.graft(below.as_ref(), rest, entry)?)?;
                (name, (!below.is_empty()).then_some((below.id(), TREE_MODE)))
            }
        };
        match entry {
            Some((id, mode)) => {
                let malformed = |_| Error::invalid("tree.path contains a malformed path component");
                builder.insert(name, id, mode).map_err(malformed)?;
            }
            None => builder.remove(name).map_err(|_| Error::invalid("GitRPC::BadObjectState"))?,
        }
        Ok(builder.write()?)
    }

    fn store_blob(&self, content: &[u8]) -> Result<Oid> {
        if content.len() > MOST_BLOB_BYTES {
            return Err(Error::invalid("Sorry, your input was too large to process."));
        }
        Ok(self.git.blob(content)?)
    }

    fn entry_for(&self, change: &TreeChange) -> Result<Option<(Oid, i32)>> {
        if change.path.starts_with('/') {
            return Err(Error::invalid("tree.path cannot start with a slash"));
        }
        let malformed = |part: &str| {
            ["", ".", "..", ".git"].contains(&&*part.to_lowercase()) || part.contains('\0')
        };
        if change.path.split('/').any(malformed) || change.path.split('/').count() > MOST_PATH_DEPTH
        {
            return Err(Error::invalid("tree.path contains a malformed path component"));
        }
        let kind = kind_of_mode(change.mode)
            .ok_or_else(|| Error::invalid("Must supply a valid tree.mode"))?;
        let id = match &change.source {
            Source::Delete => return Ok(None),
            Source::Content(content) => self.store_blob(content)?,
            Source::Object(id) => *id,
        };
        // A submodule's commit lives in another repository.
        if kind != ObjectType::Commit && self.git.find_object(id, Some(kind)).is_err() {
            return Err(Error::invalid(format!("tree.sha {id} is not a valid {}", kind.str())));
        }
        Ok(Some((id, change.mode)))
    }
}

/// The kind of object that a tree entry of this mode holds.
pub fn kind_of_mode(mode: i32) -> Option<ObjectType> {
    match mode {
        FILE_MODE | 0o100755 | 0o120000 => Some(ObjectType::Blob),
        TREE_MODE => Some(ObjectType::Tree),
        0o160000 => Some(ObjectType::Commit),
        _ => None,
    }
}

impl World {
    pub fn create_blob(&mut self, caller: Caller, repo: RepoId, content: &[u8]) -> Result<Oid> {
        self.allow(caller, repo, Scope::Contents, Level::Write)?.store_blob(content)
    }

    /// `base` may be a tree or a commit. Deleting a path that is not there is an error.
    pub fn create_tree(
        &mut self,
        caller: Caller,
        repo: RepoId,
        base: Option<Oid>,
        changes: &[TreeChange],
    ) -> Result<Oid> {
        let repo = self.allow(caller, repo, Scope::Contents, Level::Write)?;
        if changes.is_empty() {
            return Err(Error::invalid("Invalid tree info"));
        }
        let base = base.map(|base| repo.git.find_object(base, None)?.peel_to_tree()).transpose();
        let mut tree = base.map_err(|_| Error::invalid("base_tree is not a valid tree oid"))?;
        let workflows = tree.as_ref().and_then(|tree| repo.workflows_tree(tree));
        for change in changes {
            tree = Some(repo.git.find_tree(repo.graft(
                tree.as_ref(),
                &change.path,
                repo.entry_for(change)?,
            )?)?);
        }
        let tree = tree.ok_or(Error::NotFound)?;
        if repo.workflows_tree(&tree) != workflows {
            self.allow(caller, repo.id, Scope::Workflows, Level::Write)?;
        }
        Ok(tree.id())
    }

    /// A commit by the caller, dated now, that no ref points to yet.
    pub fn create_commit(
        &mut self,
        caller: Caller,
        repo: RepoId,
        message: &str,
        tree: Oid,
        parents: &[Oid],
    ) -> Result<Oid> {
        let author = self.signature(caller.account())?;
        self.create_commit_as(caller, repo, message, tree, parents, (&author, &author))
    }

    /// As [`Self::create_commit`], with the author and the committer given.
    pub fn create_commit_as(
        &mut self,
        caller: Caller,
        repo: RepoId,
        message: &str,
        tree: Oid,
        parents: &[Oid],
        (author, committer): (&Signature, &Signature),
    ) -> Result<Oid> {
        let git = &self.allow(caller, repo, Scope::Contents, Level::Write)?.git;
        let tree = git.find_tree(tree).map_err(|_| Error::invalid("Tree SHA does not exist"))?;
        let parents = parents.iter().map(|id| git.find_commit(*id)).collect::<Result<Vec<_>, _>>();
        let parents = parents
            .map_err(|_| Error::invalid("Parent SHA does not exist or is not a commit object"))?;
        git.commit(None, author, committer, message, &tree, &parents.iter().collect::<Vec<_>>())
            .map_err(|error| Error::invalid(error.message()))
    }

    /// Commits `changes` to a branch. A new branch starts from the default branch, or from nothing.
    pub fn commit_files(
        &mut self,
        caller: Caller,
        repo: RepoId,
        branch: &str,
        message: &str,
        changes: &[TreeChange],
    ) -> Result<Oid> {
        let found = self.allow(caller, repo, Scope::Contents, Level::Write)?;
        let parent = found.branch(branch).or_else(|| found.head());
        let tree = self.create_tree(caller, repo, parent, changes)?;
        let commit = self.create_commit(caller, repo, message, tree, parent.as_slice())?;
        self.commit_to_branch(caller, repo, branch, commit)?;
        Ok(commit)
    }

    pub fn signature(&self, account: AccountId) -> Result<Signature<'static>> {
        let login = &self.accounts[&account].login;
        let email = format!("{account}+{login}@users.noreply.github.com");
        Ok(Signature::new(login, &email, &Time::new(self.now().as_second(), 0))?)
    }
}

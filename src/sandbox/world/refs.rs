//! Branches, tags and other refs, and all that follows when one moves.

use git2::{Oid, Reference};

use super::{
    Caller, Error, Event, Level, Repo, RepoId, Result, Scope, State, World, find, find_mut,
};

/// Whether a ref may be moved to a commit that lacks its present one.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Advance {
    FastForward,
    Force,
}

impl Repo {
    /// Where a full name such as `refs/heads/main` points.
    pub fn reference(&self, name: &str) -> Option<Oid> {
        self.git.refname_to_id(name).ok()
    }

    pub fn branch(&self, name: &str) -> Option<Oid> {
        self.reference(&format!("refs/heads/{name}"))
    }

    /// The default branch's commit; `None` while the repository is empty.
    pub fn head(&self) -> Option<Oid> {
        self.branch(&self.default_branch)
    }

    /// The refs whose full names start with `prefix`, sorted.
    pub fn references(&self, prefix: &str) -> Result<Vec<(String, Oid)>> {
        let all = self
            .git
            .references()?
            .flatten()
            .filter_map(|it| Some((it.name().ok()?.to_owned(), it.target()?)));
        let mut found: Vec<_> = all.filter(|(name, _)| name.starts_with(prefix)).collect();
        found.sort();
        Ok(found)
    }
}

impl State {
    /// Without the `workflows` permission, a ref may only come to workflow files that some branch already has.
    pub fn allow_ref(
        &self,
        caller: Caller,
        repo: RepoId,
        name: &str,
        target: Option<Oid>,
    ) -> Result<&Repo> {
        let repo = self.allow(caller, repo, Scope::Contents, Level::Write)?;
        let Some(target) = target else { return Ok(repo) };
        let Err(refusal) = self.allow(caller, repo.id, Scope::Workflows, Level::Write) else {
            return Ok(repo);
        };
        let workflows =
            |id| repo.workflows_tree(&repo.git.find_object(id, None).ok()?.peel_to_tree().ok()?);
        let mut known = repo
            .references("refs/heads/")?
            .into_iter()
            .map(|(_, id)| id)
            .chain(repo.reference(name));
        let wanted = workflows(target);
        let is_old = repo.head().is_some_and(|head| repo.contains(head, target));
        if is_old
            || known.any(|id| workflows(id) == wanted)
            || (wanted.is_none() && repo.head().is_none())
        {
            return Ok(repo);
        }
        Err(refusal)
    }
}

impl World {
    pub fn create_ref(
        &mut self,
        caller: Caller,
        repo: RepoId,
        name: &str,
        target: Oid,
    ) -> Result<()> {
        let found = self.allow(caller, repo, Scope::Contents, Level::Write)?;
        if found.head().is_none() {
            return Err(Error::Conflict("Git Repository is empty.".into()));
        }
        if !name.starts_with("refs/") || name.matches('/').count() < 2 {
            return Err(Error::invalid(
                "Reference name must start with 'refs/' and have at least two slashes.",
            ));
        }
        if found.reference(name).is_some() {
            return Err(Error::invalid("Reference already exists"));
        }
        self.move_ref(caller, repo, name, Some(target))
    }

    pub fn update_ref(
        &mut self,
        caller: Caller,
        repo: RepoId,
        name: &str,
        target: Oid,
        advance: Advance,
    ) -> Result<()> {
        let present = self.existing_ref(caller, repo, name)?;
        let found = &self.repos[&repo];
        if advance == Advance::FastForward
            && found.git.find_commit(target).is_ok()
            && !found.contains(target, present)
        {
            return Err(Error::invalid("Update is not a fast forward"));
        }
        self.move_ref(caller, repo, name, Some(target))
    }

    pub fn delete_ref(&mut self, caller: Caller, repo: RepoId, name: &str) -> Result<()> {
        self.existing_ref(caller, repo, name)?;
        if name.strip_prefix("refs/heads/") == Some(&self.repos[&repo].default_branch) {
            return Err(Error::invalid("Cannot delete the default branch"));
        }
        self.move_ref(caller, repo, name, None)
    }

    fn existing_ref(&self, caller: Caller, repo: RepoId, name: &str) -> Result<Oid> {
        let repo = self.allow(caller, repo, Scope::Contents, Level::Write)?;
        repo.reference(name).ok_or_else(|| Error::invalid("Reference does not exist"))
    }

    pub(super) fn move_ref(
        &mut self,
        caller: Caller,
        repo: RepoId,
        name: &str,
        after: Option<Oid>,
    ) -> Result<()> {
        let found = find(&self.repos, repo)?;
        if !Reference::is_valid_name(name) {
            return Err(Error::invalid(format!("{name} is not a valid ref name.")));
        }
        if name.starts_with("refs/pull/") {
            return Err(Error::invalid("refs/pull/* is read-only."));
        }
        let kind = name.starts_with("refs/heads/").then_some(git2::ObjectType::Commit);
        if after.is_some_and(|id| found.git.find_object(id, kind).is_err()) {
            return Err(Error::invalid("Object does not exist"));
        }
        self.allow_ref(caller, repo, name, after)?;
        if let Some(refusal) = self.update_refusal(caller, repo, name, after) {
            return Err(Error::Invalid(refusal));
        }
        self.write_ref(caller, repo, name, after)
    }

    /// As [`Self::move_ref`] for a commit that GitHub has made, where protection refuses with a 409.
    pub(super) fn commit_to_branch(
        &mut self,
        caller: Caller,
        repo: RepoId,
        branch: &str,
        commit: Oid,
    ) -> Result<()> {
        let name = format!("refs/heads/{branch}");
        match self.update_refusal(caller, repo, &name, Some(commit)) {
            Some(refusal) => Err(Error::Conflict(refusal)),
            None => self.move_ref(caller, repo, &name, Some(commit)),
        }
    }

    /// Moves a ref with no questions asked.
    pub(super) fn write_ref(
        &mut self,
        caller: Caller,
        repo: RepoId,
        name: &str,
        after: Option<Oid>,
    ) -> Result<()> {
        let found = find(&self.repos, repo)?;
        let before = found.reference(name);
        let written = match after {
            Some(id) => found.git.reference(name, id, true, "").map(drop),
            None => found.git.find_reference(name)?.delete(),
        };
        written.map_err(|_| Error::invalid("Reference update failed"))?;
        self.ref_moved(caller, repo, name, before, after)
    }

    /// Announces a move that is already on disk, and brings workflows and pull requests up to date.
    pub(in crate::sandbox) fn ref_moved(
        &mut self,
        caller: Caller,
        repo: RepoId,
        name: &str,
        before: Option<Oid>,
        after: Option<Oid>,
    ) -> Result<()> {
        let branch = name.strip_prefix("refs/heads/");
        if before == after || (branch.is_none() && !name.starts_with("refs/tags/")) {
            return Ok(());
        }
        find_mut(&mut self.state.repos, repo)?.pushed_at = self.now();
        self.emit(caller, Event::Push { repo, name: name.into(), before, after });
        let Some(branch) = branch else { return Ok(()) };
        if branch == self.repos[&repo].default_branch {
            self.find_workflows(repo)?;
        }
        self.follow_branch(caller, repo, branch, after)
    }
}

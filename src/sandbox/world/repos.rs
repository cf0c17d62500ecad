//! Repositories: who has access, and the bare git repository behind each.

use std::collections::BTreeMap;
use std::io::Write;
use std::path::Path;

use git2::{Oid, Repository, RepositoryInitOptions};
use jiff::Timestamp;

use super::{
    ADMIN, AccountId, Caller, Error, Event, IssueId, Level, MergeMethod, MergeQueue, Protection,
    RepoId, Result, Scope, State, World, find, find_mut,
};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Visibility {
    Public,
    Private,
}

pub struct Repo {
    pub id: RepoId,
    pub owner: AccountId,
    pub name: String,
    /// `owner/name`.
    pub full_name: String,
    pub private: bool,
    pub archived: bool,
    pub default_branch: String,
    /// Roles beyond those that the owner's members have.
    pub collaborators: BTreeMap<AccountId, Level>,
    /// By branch name.
    pub protections: BTreeMap<String, Protection>,
    pub merge_methods: Vec<MergeMethod>,
    pub queue: MergeQueue,
    /// Actions secrets, by their names in capitals.
    pub secrets: BTreeMap<String, super::Secret>,
    /// Every number given out so far.
    pub numbers: BTreeMap<u64, Numbered>,
    pub created_at: Timestamp,
    pub pushed_at: Timestamp,
    /// For reading. Refs move only through the world's verbs.
    pub git: Repository,
}

/// What became of an issue's or pull request's number.
#[derive(Clone, Copy, Debug)]
pub enum Numbered {
    Here(IssueId),
    Transferred(IssueId),
    Deleted,
}

impl State {
    /// The repository, if the caller can see it.
    pub fn repo_named(&self, caller: Caller, owner: &str, name: &str) -> Result<&Repo> {
        let full_name = format!("{owner}/{name}");
        let repo = self.repos.values().find(|repo| repo.full_name.eq_ignore_ascii_case(&full_name));
        self.allow(caller, repo.ok_or(Error::NotFound)?.id, Scope::Metadata, Level::Read)
    }

    /// The web address, which is also the one to clone.
    pub fn repo_url(&self, repo: RepoId) -> String {
        format!("{}/{}", self.url, self.repos[&repo].full_name)
    }

    pub fn repo_api_url(&self, repo: RepoId) -> String {
        format!("{}/repos/{}", self.url, self.repos[&repo].full_name)
    }
}

impl World {
    /// An empty repository whose default branch is `main`.
    pub fn add_repo(
        &mut self,
        owner: AccountId,
        name: &str,
        visibility: Visibility,
    ) -> Result<RepoId> {
        let full_name = format!("{}/{name}", find(&self.accounts, owner)?.login);
        if name.is_empty() || !name.chars().all(|c| c.is_ascii_alphanumeric() || "._-".contains(c))
        {
            return Err(Error::validation(
                "Repository",
                "name",
                "name takes only letters, digits, '.', '-' and '_'",
            ));
        }
        if self.repos.values().any(|repo| repo.full_name.eq_ignore_ascii_case(&full_name)) {
            return Err(Error::validation(
                "Repository",
                "name",
                "name already exists on this account",
            ));
        }
        let id: RepoId = self.new_id();
        let git = Repository::init_opts(
            self.folder.path().join(format!("{id}.git")),
            RepositoryInitOptions::new()
                .bare(true)
                .external_template(false)
                .initial_head("main")?,
        )?;
        let repo = Repo {
            id,
            owner,
            name: name.into(),
            full_name,
            private: visibility == Visibility::Private,
            archived: false,
            default_branch: "main".into(),
            collaborators: BTreeMap::new(),
            protections: BTreeMap::new(),
            merge_methods: vec![MergeMethod::Merge, MergeMethod::Squash, MergeMethod::Rebase],
            queue: MergeQueue::default(),
            secrets: BTreeMap::new(),
            numbers: BTreeMap::new(),
            created_at: self.now(),
            pushed_at: self.now(),
            git,
        };
        let installation =
            self.installation_on(owner).filter(|it| it.covers(&repo)).map(|it| it.id);
        self.state.repos.insert(id, repo);
        match installation {
            Some(installation) => {
                self.emit(
                    ADMIN,
                    Event::InstallationRepos { action: "added", installation, repos: [id].into() },
                );
            }
            None => self.changed(),
        }
        Ok(id)
    }

    /// Copies the HEAD of the git repository at `source`, with its history, to the default branch.
    pub fn import_head(&mut self, caller: Caller, repo: RepoId, source: &Path) -> Result<Oid> {
        let target = self.allow(caller, repo, Scope::Contents, Level::Write)?;
        let source = Repository::discover(source)?;
        let head = source.head()?.peel_to_commit()?.id();
        let mut history = source.revwalk()?;
        history.push(head)?;
        let mut builder = source.packbuilder()?;
        builder.insert_walk(&mut history)?;
        let mut pack = git2::Buf::new();
        builder.write_buf(&mut pack)?;
        target.store_pack(&pack)?;
        let (folder, branch) =
            (target.git.path().to_owned(), format!("refs/heads/{}", target.default_branch));
        if source.is_shallow() {
            std::fs::copy(source.commondir().join("shallow"), folder.join("shallow"))?;
            // libgit2 learns where the history ends only on opening.
            find_mut(&mut self.state.repos, repo)?.git = Repository::open(folder)?;
        }
        self.move_ref(caller, repo, &branch, Some(head))?;
        Ok(head)
    }

    /// Gives a person a role in one repository, or takes it away.
    pub fn set_collaborator(
        &mut self,
        caller: Caller,
        repo: RepoId,
        user: AccountId,
        role: Option<Level>,
    ) -> Result<()> {
        self.allow(caller, repo, Scope::Metadata, Level::Admin)?;
        find(&self.accounts, user)?;
        let collaborators = &mut find_mut(&mut self.state.repos, repo)?.collaborators;
        let action = match role {
            Some(role) => Some(collaborators.insert(user, role).map_or("added", |_| "edited")),
            None => collaborators.remove(&user).map(|_| "removed"),
        };
        if let Some(action) = action {
            self.emit(caller, Event::Member { action, repo, member: user });
        }
        Ok(())
    }

    pub fn set_visibility(&mut self, repo: RepoId, visibility: Visibility) -> Result<()> {
        find_mut(&mut self.state.repos, repo)?.private = visibility == Visibility::Private;
        self.changed();
        Ok(())
    }

    pub fn set_archived(&mut self, repo: RepoId, archived: bool) -> Result<()> {
        find_mut(&mut self.state.repos, repo)?.archived = archived;
        self.changed();
        Ok(())
    }
}

impl Repo {
    /// Adds a pack's objects without moving any ref.
    pub fn store_pack(&self, pack: &[u8]) -> Result<()> {
        let objects = self.git.odb()?;
        let mut writer = objects.packwriter()?;
        writer.write_all(pack)?;
        writer.commit()?;
        Ok(())
    }
}

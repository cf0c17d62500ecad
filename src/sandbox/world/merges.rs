//! Merging: a pull request in each of the three ways, and one branch into another.

use git2::Oid;
use serde::Deserialize;

use super::{
    AccountId, Caller, Error, IssueId, Level, Repo, RepoId, Result, Scope, World, find_mut,
};

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum MergeMethod {
    #[default]
    Merge,
    Squash,
    Rebase,
}

#[derive(Clone, Debug, Default)]
pub struct MergeRequest {
    pub method: MergeMethod,
    /// Merge only if the head is still this commit.
    pub sha: Option<Oid>,
    pub title: Option<String>,
    pub message: Option<String>,
}

impl Repo {
    /// The tree that merging two commits would give; `None` if they conflict.
    pub(super) fn merge_tree(&self, base: Oid, head: Oid) -> Result<Option<Oid>> {
        let git = &self.git;
        let mut index =
            git.merge_commits(&git.find_commit(base)?, &git.find_commit(head)?, None)?;
        Ok(if index.has_conflicts() { None } else { Some(index.write_tree_to(git)?) })
    }

    /// Copies `head`'s own commits onto `base`, even if they are on it already. Merges and commits
    /// that change nothing are left out, so a conflict that a merge resolved comes back.
    fn rebase(&self, base: Oid, head: Oid, committer: &git2::Signature) -> Result<Oid> {
        let git = &self.git;
        let mut tip = git.find_commit(base)?;
        for commit in self.commits_between(Some(base), head)? {
            if commit.parent_count() > 1 {
                continue;
            }
            let mut index = git.cherrypick_commit(&commit, &tip, 0, None)?;
            if index.has_conflicts() {
                return Err(Error::NotAllowed("This branch can't be rebased".into()));
            }
            let tree = git.find_tree(index.write_tree_to(git)?)?;
            if tree.id() != tip.tree_id() {
                let message = String::from_utf8_lossy(commit.message_bytes());
                let copy =
                    git.commit(None, &commit.author(), committer, &message, &tree, &[&tip])?;
                tip = git.find_commit(copy)?;
            }
        }
        Ok(tip.id())
    }
}

impl World {
    /// Chooses the ways in which a repository's pull requests may be merged. It takes an admin.
    pub fn set_merge_methods(
        &mut self,
        caller: Caller,
        repo: RepoId,
        methods: &[MergeMethod],
    ) -> Result<()> {
        self.allow(caller, repo, Scope::Metadata, Level::Admin)?;
        if methods.is_empty() {
            return Err(Error::invalid("Sorry, you need to allow at least one merge strategy."));
        }
        find_mut(&mut self.state.repos, repo)?.merge_methods = methods.into();
        self.changed();
        Ok(())
    }

    /// Merges and gives the base branch's new commit.
    pub fn merge_pull(
        &mut self,
        caller: Caller,
        id: IssueId,
        request: MergeRequest,
    ) -> Result<Oid> {
        let (issue, pull) = self.pull(caller, id)?;
        let repo = self.allow(caller, issue.repo, Scope::Contents, Level::Write)?;
        if pull.draft {
            return Err(Error::NotAllowed("Pull Request is still a draft".into()));
        }
        if request.sha.is_some_and(|sha| sha != pull.head_sha) {
            return Err(Error::Conflict(
                "Head branch was modified. Review and try the merge again.".into(),
            ));
        }
        if !repo.merge_methods.contains(&request.method) {
            let what = match request.method {
                MergeMethod::Merge => "Merge commits",
                MergeMethod::Squash => "Squash merges",
                MergeMethod::Rebase => "Rebase merges",
            };
            return Err(Error::NotAllowed(format!("{what} are not allowed on this repository.")));
        }
        let commit = self.merge_commit(caller.account(), id, request)?;
        if let Some(refusal) = self.merge_refusal(caller, issue, pull) {
            return Err(Error::NotAllowed(refusal));
        }
        self.allow_ref(caller, repo.id, &format!("refs/heads/{}", pull.base), Some(commit))?;
        self.complete_merge(caller, id, commit)?;
        Ok(commit)
    }

    /// The commit that the base would come to. No ref moves.
    pub(super) fn merge_commit(
        &self,
        merger: AccountId,
        id: IssueId,
        request: MergeRequest,
    ) -> Result<Oid> {
        let issue = &self.issues[&id];
        let (repo, pull) = (&self.repos[&issue.repo], issue.pull.as_ref().ok_or(Error::NotFound)?);
        let tree = self.merged_tree(repo.id, pull)?.filter(|_| issue.is_open());
        let tree = tree.ok_or_else(|| Error::NotAllowed("Pull Request is not mergeable".into()))?;
        let merger = self.signature(merger)?;
        let (base, head) =
            (repo.git.find_commit(pull.base_sha)?, repo.git.find_commit(pull.head_sha)?);
        let (title, message, parents) = match request.method {
            MergeMethod::Rebase => {
                let github = git2::Signature::new("GitHub", "noreply@github.com", &merger.when())?;
                return repo.rebase(pull.base_sha, pull.head_sha, &github);
            }
            MergeMethod::Squash => {
                (format!("{} (#{})", issue.title, issue.number), "", vec![&base])
            }
            MergeMethod::Merge => {
                let owner = &self.accounts[&repo.owner].login;
                let title =
                    format!("Merge pull request #{} from {owner}/{}", issue.number, pull.head);
                (title, issue.title.as_str(), vec![&base, &head])
            }
        };
        let message = format!(
            "{}\n\n{}",
            request.title.unwrap_or(title),
            request.message.as_deref().unwrap_or(message)
        );
        let tree = repo.git.find_tree(tree)?;
        repo.git
            .commit(None, &merger, &merger, message.trim_end(), &tree, &parents)
            .map_err(|error| Error::invalid(error.message()))
    }

    /// Moves the base to `commit`, once the merge has been allowed.
    pub(super) fn complete_merge(
        &mut self,
        caller: Caller,
        id: IssueId,
        commit: Oid,
    ) -> Result<()> {
        let issue = &self.issues[&id];
        let (repo, base) = (issue.repo, &issue.pull.as_ref().ok_or(Error::NotFound)?.base);
        let base = format!("refs/heads/{base}");
        self.mark_merged(caller, id, commit)?;
        self.write_ref(caller, repo, &base, Some(commit))
    }

    /// Merges a branch or a commit into the branch `base`, never by fast-forward.
    /// Gives the new commit, or `None` if `base` has all of `head`.
    pub fn merge_branch(
        &mut self,
        caller: Caller,
        repo: RepoId,
        base: &str,
        head: &str,
        message: Option<&str>,
    ) -> Result<Option<Oid>> {
        let found = self.allow(caller, repo, Scope::Contents, Level::Write)?;
        let (ours, theirs) = (found.branch(base).ok_or(Error::NotFound)?, found.commit(head)?.id());
        if found.contains(ours, theirs) {
            return Ok(None);
        }
        found.git.merge_base(ours, theirs).map_err(|_| Error::NotFound)?;
        let tree = found.merge_tree(ours, theirs)?;
        let tree = tree.ok_or_else(|| Error::Conflict("Merge conflict".into()))?;
        let message = message.map_or_else(|| format!("Merge {head} into {base}"), str::to_owned);
        let commit = self.create_commit(caller, repo, &message, tree, &[ours, theirs])?;
        self.commit_to_branch(caller, repo, base, commit)?;
        Ok(Some(commit))
    }
}

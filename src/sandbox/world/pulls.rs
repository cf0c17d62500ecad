//! Pull requests: opening, following their branches, drafts, and what a merge closes.
//! A pull request is an [`Issue`] with a [`Pull`], and verbs name it by its [`IssueId`].

use git2::Oid;
use serde_json::{Value, json};

use super::{
    Caller, Error, Event, FileDiff, Issue, IssueId, IssueState, Level, PullId, RepoId, Result,
    Scope, Stamp, State, World,
};

const CLOSING_WORDS: [&str; 9] =
    ["close", "closes", "closed", "fix", "fixes", "fixed", "resolve", "resolves", "resolved"];

#[derive(Clone, Debug)]
pub struct Pull {
    pub id: PullId,
    /// The head branch is in its author's fork. Of that the sandbox holds only the head commit.
    pub is_fork: bool,
    /// Branch names.
    pub head: String,
    pub base: String,
    /// They follow the branches while the pull request is open.
    pub head_sha: Oid,
    pub base_sha: Oid,
    pub draft: bool,
    pub merged: Option<Merge>,
}

impl Pull {
    /// Whether its head is this branch of its own repository.
    pub fn is_from(&self, branch: &str) -> bool {
        !self.is_fork && self.head == branch
    }
}

#[derive(Clone, Copy, Debug)]
pub struct Merge {
    pub commit: Oid,
    pub stamp: Stamp,
}

#[derive(Clone, Debug, Default)]
pub struct NewPull {
    pub title: String,
    pub body: String,
    /// `branch` or `owner:branch`.
    pub head: String,
    pub base: String,
    pub draft: bool,
}

fn refusal(message: String) -> Error {
    Error::Validation { resource: "PullRequest", field: "base", code: "custom", message }
}

impl State {
    /// The pull request, if it is one and the caller may read it.
    pub fn pull(&self, caller: Caller, id: IssueId) -> Result<(&Issue, &Pull)> {
        let issue = self.issue(caller, id)?;
        Ok((issue, issue.pull.as_ref().ok_or(Error::NotFound)?))
    }

    /// Oldest first.
    pub fn pulls_in(&self, repo: RepoId) -> impl DoubleEndedIterator<Item = (&Issue, &Pull)> {
        self.issues_in(repo).filter_map(|issue| Some((issue, issue.pull.as_ref()?)))
    }

    pub fn pull_diff(&self, caller: Caller, id: IssueId) -> Result<Vec<FileDiff>> {
        let (issue, pull) = self.pull(caller, id)?;
        self.repos[&issue.repo].diff(Some(pull.base_sha), pull.head_sha)
    }

    /// The tree that merging would give; `None` if the branches conflict.
    pub fn merged_tree(&self, repo: RepoId, pull: &Pull) -> Result<Option<Oid>> {
        self.repos[&repo].merge_tree(pull.base_sha, pull.head_sha)
    }

    /// The commits of `head` and `base`, if a pull request may be open between them.
    fn check_branches(&self, repo: RepoId, head: &str, base: &str) -> Result<(Oid, Oid)> {
        let found = &self.repos[&repo];
        let branch = |field, name: &str| {
            found.branch(name).ok_or_else(|| {
                Error::validation("PullRequest", field, format!("{name} is not a branch"))
            })
        };
        let (base_sha, head_sha) = (branch("base", base)?, branch("head", head)?);
        if self
            .pulls_in(repo)
            .any(|(issue, pull)| issue.is_open() && pull.is_from(head) && pull.base == base)
        {
            let owner = &self.accounts[&found.owner].login;
            return Err(refusal(format!("A pull request already exists for {owner}:{head}.")));
        }
        match found.git.merge_base(base_sha, head_sha) {
            Err(_) => {
                Err(refusal(format!("The {head} branch has no history in common with {base}")))
            }
            Ok(shared) if shared == head_sha => {
                Err(refusal(format!("No commits between {base} and {head}")))
            }
            Ok(_) => Ok((head_sha, base_sha)),
        }
    }
}

impl World {
    pub fn create_pull(&mut self, caller: Caller, repo: RepoId, new: NewPull) -> Result<IssueId> {
        let owner = self.allow_taking_part(caller, repo, Scope::PullRequests)?.owner;
        self.allow(caller, repo, Scope::Contents, Level::Read)?;
        let head = new
            .head
            .strip_prefix(&format!("{}:", self.accounts[&owner].login))
            .unwrap_or(&new.head);
        let (head_sha, base_sha) = self.check_branches(repo, head, &new.base)?;
        let (head, base, draft) = (head.to_owned(), new.base, new.draft);
        let pull = Pull {
            id: self.new_id(),
            is_fork: false,
            head,
            base,
            head_sha,
            base_sha,
            draft,
            merged: None,
        };
        let id = self.open_issue(caller, repo, &new.title, &new.body, Some(pull))?;
        self.set_head(id, head_sha)?;
        self.on_body_written(id, "")?;
        Ok(id)
    }

    /// A pull request from the caller's fork, whose branch is at `head_sha`.
    pub fn create_fork_pull(
        &mut self,
        caller: Caller,
        repo: RepoId,
        new: NewPull,
        head_sha: Oid,
    ) -> Result<IssueId> {
        self.allow_taking_part(caller, repo, Scope::PullRequests)?;
        let NewPull { title, body, head, base, draft } = new;
        let base_sha = self.repos[&repo].branch(&base).ok_or(Error::NotFound)?;
        let pull = Pull {
            id: self.new_id(),
            is_fork: true,
            head,
            base,
            head_sha,
            base_sha,
            draft,
            merged: None,
        };
        let id = self.open_issue(caller, repo, &title, &body, Some(pull))?;
        self.set_head(id, head_sha).map(|()| id)
    }

    pub fn set_base(&mut self, caller: Caller, id: IssueId, base: &str) -> Result<()> {
        let (issue, pull) = self.pull(caller, id)?;
        self.allow_editing(caller, issue.repo, Scope::PullRequests, issue.author)?;
        if pull.base == base {
            return Ok(());
        }
        if !issue.is_open() {
            return Err(refusal("Cannot change the base branch of a closed pull request.".into()));
        }
        let (_, base_sha) = self.check_branches(issue.repo, &pull.head, base)?;
        let from =
            json!({ "ref": { "from": pull.base }, "sha": { "from": pull.base_sha.to_string() } });
        let pull = self.touch_pull(id)?;
        (pull.base, pull.base_sha) = (base.into(), base_sha);
        self.emit(
            caller,
            Event::Issue {
                action: "edited",
                issue: id,
                extra: json!({ "changes": { "base": from } }),
            },
        );
        self.advance_queue(self.issues[&id].repo)
    }

    /// A token needs `contents: write` for this as well.
    pub fn set_draft(&mut self, caller: Caller, id: IssueId, draft: bool) -> Result<()> {
        let (issue, pull) = self.pull(caller, id)?;
        self.allow_editing(caller, issue.repo, Scope::PullRequests, issue.author)?;
        self.allow_editing(caller, issue.repo, Scope::Contents, issue.author)?;
        if !issue.is_open() {
            return Err(Error::invalid("Pull request is closed"));
        }
        if pull.draft != draft {
            self.touch_pull(id)?.draft = draft;
            let action = if draft { "converted_to_draft" } else { "ready_for_review" };
            self.emit(caller, Event::Issue { action, issue: id, extra: Value::Null });
        }
        self.advance_queue(self.issues[&id].repo)
    }

    pub(super) fn mark_merged(&mut self, caller: Caller, id: IssueId, commit: Oid) -> Result<()> {
        let stamp = self.stamp(caller);
        let pull = self.touch_pull(id)?;
        pull.merged = Some(Merge { commit, stamp });
        let base = pull.base.clone();
        self.set_state(caller, id, IssueState::Closed, None)?;
        let Issue { repo, body, .. } = self.issues[&id].clone();
        if base == self.repos[&repo].default_branch {
            for number in closed_by(&body) {
                if let Ok(issue @ Issue { pull: None, .. }) =
                    self.issue_numbered(Caller::User(self.repos[&repo].owner), repo, number)
                {
                    self.set_state(caller, issue.id, IssueState::Closed, None)?;
                }
            }
        }
        Ok(())
    }

    /// Open pull requests follow their branches, close when one is deleted, and count as merged once the base has them.
    pub(super) fn follow_branch(
        &mut self,
        caller: Caller,
        repo: RepoId,
        branch: &str,
        tip: Option<Oid>,
    ) -> Result<()> {
        let open = self.pulls_in(repo).filter(|(issue, pull)| {
            issue.is_open() && (pull.is_from(branch) || pull.base == branch)
        });
        for (id, pull) in open.map(|(issue, pull)| (issue.id, pull.clone())).collect::<Vec<_>>() {
            match tip {
                None => self.set_state(caller, id, IssueState::Closed, None)?,
                Some(tip) if pull.is_from(branch) => {
                    self.set_head(id, tip)?;
                    self.dismiss_stale_reviews(caller, id)?;
                    let extra =
                        json!({ "before": pull.head_sha.to_string(), "after": tip.to_string() });
                    self.emit(caller, Event::Issue { action: "synchronize", issue: id, extra });
                }
                Some(tip) if self.repos[&repo].contains(tip, pull.head_sha) => {
                    self.mark_merged(caller, id, tip)?
                }
                Some(tip) => {
                    let pull = Some(Pull { base_sha: tip, ..pull });
                    self.state.issues.entry(id).and_modify(|issue| issue.pull = pull);
                }
            }
        }
        self.advance_queue(repo)
    }

    /// Catches a closed pull request up with its branches, or says why it cannot be reopened.
    pub(super) fn revive_pull(&mut self, id: IssueId) -> Result<()> {
        let issue = &self.issues[&id];
        let Some(pull @ Pull { merged: None, .. }) = &issue.pull else {
            return Err(Error::validation(
                "PullRequest",
                "state",
                "state cannot be changed. The pull request is merged.",
            ));
        };
        let (head_sha, base_sha) = self.check_branches(issue.repo, &pull.head, &pull.base)?;
        self.touch_pull(id)?.base_sha = base_sha;
        self.set_head(id, head_sha)
    }

    fn set_head(&mut self, id: IssueId, commit: Oid) -> Result<()> {
        self.touch_pull(id)?.head_sha = commit;
        let issue = &self.issues[&id];
        self.repos[&issue.repo].git.reference(
            &format!("refs/pull/{}/head", issue.number),
            commit,
            true,
            "",
        )?;
        Ok(())
    }

    fn touch_pull(&mut self, id: IssueId) -> Result<&mut Pull> {
        self.touch(id)?.pull.as_mut().ok_or(Error::NotFound)
    }
}

/// The numbers that follow a closing keyword.
pub(super) fn closed_by(body: &str) -> Vec<u64> {
    let words: Vec<_> = body.split_whitespace().collect();
    let closing = words
        .windows(2)
        .filter(|pair| CLOSING_WORDS.contains(&pair[0].to_lowercase().trim_end_matches(':')));
    closing
        .filter_map(|pair| {
            pair[1].strip_prefix('#')?.trim_end_matches(['.', ',', ';', ')']).parse().ok()
        })
        .collect()
}

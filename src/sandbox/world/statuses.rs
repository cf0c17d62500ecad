//! Commit statuses, which anyone who can push may set. The newest of each context counts.

use git2::Oid;
use jiff::Timestamp;
use serde::Deserialize;

use super::checks::newest;
use super::{
    ADMIN, AccountId, Caller, CheckState, Error, Event, Level, RepoId, Result, Scope, State,
    StatusId, World, check_length,
};

const MOST_DESCRIPTION_CHARACTERS: usize = 140;
const MOST_STATUSES_OF_A_CONTEXT: usize = 1_000;

#[derive(Clone, Debug)]
pub struct CommitStatus {
    pub id: StatusId,
    pub repo: RepoId,
    pub commit: Oid,
    pub context: String,
    pub state: CheckState,
    pub description: Option<String>,
    pub target_url: Option<String>,
    pub creator: AccountId,
    pub created_at: Timestamp,
}

#[derive(Clone, Debug, Deserialize)]
pub struct NewStatus {
    pub state: CheckState,
    pub context: Option<String>,
    pub description: Option<String>,
    pub target_url: Option<String>,
}

impl State {
    /// Oldest first, superseded ones too.
    pub fn statuses_on(
        &self,
        repo: RepoId,
        commit: Oid,
    ) -> impl DoubleEndedIterator<Item = &CommitStatus> {
        self.statuses.values().filter(move |it| it.repo == repo && it.commit == commit)
    }

    /// The newest status of each context, oldest first.
    pub fn latest_statuses_on(&self, repo: RepoId, commit: Oid) -> Vec<&CommitStatus> {
        newest(self.statuses_on(repo, commit), |status| status.context.to_lowercase())
    }
}

impl World {
    pub fn create_status(
        &mut self,
        caller: Caller,
        repo: RepoId,
        commit: Oid,
        new: NewStatus,
    ) -> Result<StatusId> {
        self.allow(caller, repo, Scope::Statuses, Level::Write)?;
        self.known_commit(repo, commit)?;
        let NewStatus { state, context, description, target_url } = new;
        let context = context.unwrap_or_else(|| "default".into());
        let text = description.as_deref().unwrap_or_default();
        check_length("Status", "description", text, MOST_DESCRIPTION_CHARACTERS)?;
        let is_web = |url: &String| url.starts_with("http://") || url.starts_with("https://");
        if !target_url.iter().all(is_web) {
            return Err(Error::validation(
                "Status",
                "target_url",
                "target_url must use http(s) scheme",
            ));
        }
        let earlier = self.statuses_on(repo, commit).filter(|it| it.context == context);
        if earlier.count() >= MOST_STATUSES_OF_A_CONTEXT {
            let message = "This SHA and context has reached the maximum number of statuses.";
            return Err(Error::validation("Status", "context", message));
        }
        let (id, creator, created_at) = (self.new_id(), caller.account(), self.now());
        let status = CommitStatus {
            id,
            repo,
            commit,
            context,
            state,
            description,
            target_url,
            creator,
            created_at,
        };
        self.state.statuses.insert(id, status);
        self.emit(caller, Event::Status { status: id });
        Ok(id)
    }

    /// Sets a status as some other CI service would, with an admin's token.
    pub fn report_status(
        &mut self,
        repo: RepoId,
        commit: Oid,
        context: &str,
        state: CheckState,
    ) -> Result<StatusId> {
        let new =
            NewStatus { state, context: Some(context.into()), description: None, target_url: None };
        self.create_status(ADMIN, repo, commit, new)
    }
}

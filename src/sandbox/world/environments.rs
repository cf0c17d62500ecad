//! Actions environments: the branches that may use one, and its secrets. Only an admin changes them.

use std::collections::BTreeMap;

use jiff::Timestamp;

use super::{AccountId, Caller, Error, Level, RepoId, Result, Scope, State, World};

pub struct Environment {
    /// The patterns of the branches that may use it; `None` admits all.
    pub branches: Option<Vec<String>>,
    pub secrets: BTreeMap<String, String>,
    pub created_at: Timestamp,
}

impl State {
    pub fn environment(&self, caller: Caller, repo: RepoId, name: &str) -> Result<&Environment> {
        self.allow(caller, repo, Scope::Actions, Level::Read)?;
        self.environments.get(&(repo, name.to_lowercase())).ok_or(Error::NotFound)
    }
}

impl World {
    /// From now on the account's private repositories get no environments.
    pub fn put_on_free_plan(&mut self, account: AccountId) {
        self.state.free_plans.insert(account);
    }

    /// Makes the environment if need be. One that `is_limited` admits only the branches that it lists.
    pub fn put_environment(
        &mut self,
        caller: Caller,
        repo: RepoId,
        name: &str,
        is_limited: bool,
    ) -> Result<()> {
        let found = self.allow(caller, repo, Scope::Actions, Level::Admin)?;
        if found.private && self.free_plans.contains(&found.owner) {
            return Err(Error::invalid(
                "Failed to create the environment protection rule. Please ensure the billing plan supports it.",
            ));
        }
        let new = Environment { branches: None, secrets: BTreeMap::new(), created_at: self.now() };
        let environment = self.state.environments.entry((repo, name.to_lowercase())).or_insert(new);
        environment.branches = is_limited.then(|| environment.branches.take().unwrap_or_default());
        Ok(())
    }

    /// Returns the number of the new rule.
    pub fn admit_branch(
        &mut self,
        caller: Caller,
        repo: RepoId,
        name: &str,
        pattern: &str,
    ) -> Result<usize> {
        let branches =
            self.environment_mut(caller, repo, name)?.branches.as_mut().ok_or(Error::NotFound)?;
        branches.push(pattern.into());
        Ok(branches.len())
    }

    /// Returns whether the secret is new.
    pub fn set_environment_secret(
        &mut self,
        caller: Caller,
        repo: RepoId,
        environment: &str,
        name: &str,
        value: &str,
    ) -> Result<bool> {
        let secrets = &mut self.environment_mut(caller, repo, environment)?.secrets;
        Ok(secrets.insert(name.to_ascii_uppercase(), value.into()).is_none())
    }

    fn environment_mut(
        &mut self,
        caller: Caller,
        repo: RepoId,
        name: &str,
    ) -> Result<&mut Environment> {
        self.allow(caller, repo, Scope::Actions, Level::Admin)?;
        self.state.environments.get_mut(&(repo, name.to_lowercase())).ok_or(Error::NotFound)
    }
}

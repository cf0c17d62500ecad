//! A repository's Actions secrets. People with write access set and list them; only jobs read them.

use jiff::Timestamp;

use super::{Caller, Error, Level, Repo, RepoId, Result, Scope, State, World, find_mut};

const MOST_BYTES: usize = 48 * 1024;

pub struct Secret {
    pub value: String,
    pub created_at: Timestamp,
    pub updated_at: Timestamp,
}

impl State {
    /// No token here has the `secrets` permission.
    pub fn allow_secrets(&self, caller: Caller, repo: RepoId) -> Result<&Repo> {
        match caller {
            Caller::Installation(_) | Caller::Job(_) => Err(caller.refusal(Level::Read)),
            _ => self.allow(caller, repo, Scope::Actions, Level::Write),
        }
    }
}

impl World {
    /// Returns whether the secret is new.
    pub fn set_secret(
        &mut self,
        caller: Caller,
        repo: RepoId,
        name: &str,
        value: &str,
    ) -> Result<bool> {
        self.allow_secrets(caller, repo)?;
        let (name, now) = (name.to_ascii_uppercase(), self.now());
        if !name.starts_with(|c: char| !c.is_ascii_digit())
            || name.starts_with("GITHUB_")
            || !name.chars().all(|c| c.is_ascii_alphanumeric() || c == '_')
        {
            return Err(Error::invalid(
                "Secret names can only contain alphanumeric characters or underscores, and must not start with a number or GITHUB_.",
            ));
        }
        if value.len() > MOST_BYTES {
            return Err(Error::invalid("Value is too large."));
        }
        let secrets = &mut find_mut(&mut self.state.repos, repo)?.secrets;
        let created_at = secrets.get(&name).map_or(now, |secret| secret.created_at);
        let earlier =
            secrets.insert(name, Secret { value: value.into(), created_at, updated_at: now });
        self.changed();
        Ok(earlier.is_none())
    }
}

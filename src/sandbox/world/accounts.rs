//! People, organisations and bots; the App's installations; and the tokens that stand for each.

use std::collections::{BTreeMap, BTreeSet};

use jiff::{SignedDuration, Timestamp};
use serde::Serialize;
use sha2::{Digest, Sha256};

use super::{
    AccountId, Caller, Error, Event, InstallationId, Level, Permissions, Repo, RepoId, Result,
    RunId, Scope, State, TokenId, World, find, find_mut,
};

pub const APP_ID: u64 = 4242;
pub const APP_SLUG: &str = "beltline";
pub const APP_CLIENT_ID: &str = "Iv23liSandboxBeltline";

/// The organisation `sandbox`, which every world starts with.
pub const ORG: AccountId = AccountId(100);
pub const APP_BOT: AccountId = AccountId(101);
pub const ACTIONS_BOT: AccountId = AccountId(102);
pub const GHOST: AccountId = AccountId(103);
/// The people of every world, named for their role in [`ORG`].
pub const ADMIN: Caller = Caller::User(AccountId(110));
pub const WRITER: Caller = Caller::User(AccountId(111));
pub const READER: Caller = Caller::User(AccountId(112));
pub const OUTSIDER: Caller = Caller::User(AccountId(113));

const TOKEN_LIFE: SignedDuration = SignedDuration::from_hours(1);

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
pub enum AccountKind {
    User,
    Organization,
    Bot,
}

#[derive(Clone, Debug)]
pub struct Account {
    pub id: AccountId,
    /// As REST shows it: a bot's ends in `[bot]`.
    pub login: String,
    pub kind: AccountKind,
    /// An organisation's people, with the role that each has in all its repositories and projects.
    pub members: BTreeMap<AccountId, Level>,
    pub created_at: Timestamp,
}

impl Account {
    /// The login as GraphQL shows it, without `[bot]`.
    pub fn bare_login(&self) -> &str {
        self.login.trim_end_matches("[bot]")
    }

    pub fn is_organization(&self) -> bool {
        self.kind == AccountKind::Organization
    }
}

#[derive(Clone, Debug)]
pub struct Installation {
    pub id: InstallationId,
    pub account: AccountId,
    /// `None` is all of the account's repositories.
    pub repos: Option<BTreeSet<RepoId>>,
    pub permissions: Permissions,
    pub suspended_at: Option<Timestamp>,
    pub created_at: Timestamp,
}

impl Installation {
    pub fn covers(&self, repo: &Repo) -> bool {
        repo.owner == self.account
            && self.repos.as_ref().is_none_or(|repos| repos.contains(&repo.id))
    }
}

#[derive(Clone, Debug)]
pub struct Token {
    pub id: TokenId,
    pub text: String,
    pub grant: Grant,
    pub permissions: Permissions,
    pub expires_at: Option<Timestamp>,
}

/// Whom a token stands for.
#[derive(Clone, Debug)]
pub enum Grant {
    User(AccountId),
    Classic { user: AccountId, scopes: Vec<String> },
    Installation { installation: InstallationId, repos: Option<BTreeSet<RepoId>> },
    Job { run: RunId, attempt: u32 },
}

impl Token {
    pub fn caller(&self) -> Caller {
        match self.grant {
            Grant::User(user) => Caller::User(user),
            Grant::Classic { user, .. } => Caller::Classic(user, self.id),
            Grant::Installation { .. } => Caller::Installation(self.id),
            Grant::Job { .. } => Caller::Job(self.id),
        }
    }
}

/// What the App asks for when it is installed. `workflows` is left out on purpose.
pub fn app_permissions() -> Permissions {
    use Scope::*;
    let write = [OrganizationProjects, Issues, PullRequests, Actions, Contents, Checks]
        .map(|s| (s, Level::Write));
    write
        .into_iter()
        .chain([Metadata, Statuses, Members].map(|scope| (scope, Level::Read)))
        .collect()
}

impl State {
    pub fn account_named(&self, login: &str) -> Result<&Account> {
        self.accounts
            .values()
            .find(|account| account.login.eq_ignore_ascii_case(login))
            .ok_or(Error::NotFound)
    }

    pub fn installation_on(&self, account: AccountId) -> Option<&Installation> {
        self.installations.values().find(|installation| installation.account == account)
    }
}

impl World {
    pub(super) fn add_first_accounts(&mut self) {
        self.insert_account(ORG, "sandbox", AccountKind::Organization);
        self.insert_account(APP_BOT, &format!("{APP_SLUG}[bot]"), AccountKind::Bot);
        self.insert_account(ACTIONS_BOT, "github-actions[bot]", AccountKind::Bot);
        self.insert_account(
            super::PROJECTS_BOT,
            "github-project-automation[bot]",
            AccountKind::Bot,
        );
        for (person, login) in [
            (Caller::Anonymous, "ghost"),
            (ADMIN, "admin"),
            (WRITER, "writer"),
            (READER, "reader"),
            (OUTSIDER, "outsider"),
        ] {
            self.insert_account(person.account(), login, AccountKind::User);
        }
        let members = [(ADMIN, Level::Admin), (WRITER, Level::Write), (READER, Level::Read)];
        self.state
            .accounts
            .entry(ORG)
            .and_modify(|org| org.members = members.map(|(p, l)| (p.account(), l)).into());
    }

    fn insert_account(&mut self, id: AccountId, login: &str, kind: AccountKind) {
        let account = Account {
            id,
            login: login.into(),
            kind,
            members: BTreeMap::new(),
            created_at: self.now(),
        };
        self.state.accounts.insert(id, account);
    }

    pub fn add_account(&mut self, login: &str, kind: AccountKind) -> Result<AccountId> {
        if self.account_named(login).is_ok() {
            return Err(Error::validation("User", "login", format!("{login} is already taken")));
        }
        let id = self.new_id();
        self.insert_account(id, login, kind);
        self.changed();
        Ok(id)
    }

    /// Gives a person a role throughout an organisation, or takes it away.
    pub fn set_member(
        &mut self,
        org: AccountId,
        user: AccountId,
        role: Option<Level>,
    ) -> Result<()> {
        find(&self.accounts, user)?;
        let members = &mut find_mut(&mut self.state.accounts, org)?.members;
        match role {
            Some(role) => members.insert(user, role),
            None => members.remove(&user),
        };
        self.changed();
        Ok(())
    }

    /// Installs the App on `repos`, or with `None` on all that the account has and will have.
    pub fn install(
        &mut self,
        account: AccountId,
        repos: Option<&[RepoId]>,
    ) -> Result<InstallationId> {
        find(&self.accounts, account)?;
        let is_private = |app: &super::Registration| !app.manifest.public && app.owner != account;
        if !self.has_app() || self.registration().is_some_and(is_private) {
            return Err(Error::NotFound);
        }
        if self.installation_on(account).is_some() {
            return Err(Error::invalid("The App is already installed on this account"));
        }
        let id = self.new_id();
        let repos = repos.map(|repos| repos.iter().copied().collect());
        let installation = Installation {
            id,
            account,
            repos,
            permissions: self.asked_permissions(),
            suspended_at: None,
            created_at: self.now(),
        };
        self.state.installations.insert(id, installation);
        self.emit(ADMIN, Event::Installation { action: "created", installation: id });
        Ok(id)
    }

    pub fn set_suspended(&mut self, installation: InstallationId, suspended: bool) -> Result<()> {
        let at = suspended.then(|| self.now());
        self.state.installations.get_mut(&installation).ok_or(Error::NotFound)?.suspended_at = at;
        self.emit(
            ADMIN,
            Event::Installation {
                action: if suspended { "suspend" } else { "unsuspend" },
                installation,
            },
        );
        Ok(())
    }

    pub fn uninstall(&mut self, installation: InstallationId) -> Result<()> {
        find(&self.installations, installation)?;
        self.emit(ADMIN, Event::Installation { action: "deleted", installation });
        self.state.installations.remove(&installation);
        self.revoke(|token| matches!(token.grant, Grant::Installation { installation: of, .. } if of == installation));
        Ok(())
    }

    /// Chooses the repositories that an installation covers.
    pub fn select_repos(&mut self, installation: InstallationId, repos: &[RepoId]) -> Result<()> {
        let covered = |world: &Self| -> BTreeSet<RepoId> {
            let installation = &world.installations[&installation];
            world
                .repos
                .values()
                .filter(|repo| installation.covers(repo))
                .map(|repo| repo.id)
                .collect()
        };
        find(&self.installations, installation)?;
        let before = covered(self);
        find_mut(&mut self.state.installations, installation)?.repos =
            Some(repos.iter().copied().collect());
        let after = covered(self);
        for (action, repos) in [("added", &after - &before), ("removed", &before - &after)] {
            if !repos.is_empty() {
                self.emit(ADMIN, Event::InstallationRepos { action, installation, repos });
            }
        }
        Ok(())
    }

    /// Changes what an installation has granted. Tokens that are already out keep what they had.
    pub fn set_permissions(
        &mut self,
        installation: InstallationId,
        permissions: Permissions,
    ) -> Result<()> {
        find_mut(&mut self.state.installations, installation)?.permissions = permissions;
        self.emit(ADMIN, Event::Installation { action: "new_permissions_accepted", installation });
        Ok(())
    }

    /// A personal token that never expires.
    pub fn user_token(&mut self, user: Caller) -> String {
        self.issue_token("ghp_", 40, Grant::User(user.account()), Permissions::new(), None).text
    }

    /// A token for one hour, narrowed to `repos` and `permissions` where they are given.
    pub fn installation_token(
        &mut self,
        installation: InstallationId,
        repos: Option<BTreeSet<RepoId>>,
        permissions: Option<Permissions>,
    ) -> Result<Token> {
        let granted = find(&self.installations, installation)?;
        if granted.suspended_at.is_some() {
            return Err(Error::forbidden("This installation has been suspended"));
        }
        if repos
            .iter()
            .flatten()
            .any(|repo| !self.repos.get(repo).is_some_and(|repo| granted.covers(repo)))
        {
            return Err(Error::invalid(
                "There is at least one repository that does not exist or is not accessible to the parent installation.",
            ));
        }
        let mut permissions = permissions.unwrap_or_else(|| granted.permissions.clone());
        if permissions.iter().any(|(scope, level)| granted.permissions.get(scope) < Some(level)) {
            return Err(Error::invalid(
                "The permissions requested are not granted to this installation.",
            ));
        }
        permissions.insert(Scope::Metadata, Level::Read);
        let grant = Grant::Installation { installation, repos };
        Ok(self.issue_token(
            &format!("ghs_{APP_ID}_"),
            520,
            grant,
            permissions,
            Some(self.now() + TOKEN_LIFE),
        ))
    }

    pub(super) fn issue_token(
        &mut self,
        prefix: &str,
        length: usize,
        grant: Grant,
        permissions: Permissions,
        expires_at: Option<Timestamp>,
    ) -> Token {
        let id: TokenId = self.new_id();
        let mut text = prefix.to_owned();
        while text.len() < length {
            text += &self.sign(&format!("{id} {}", text.len()));
        }
        text.truncate(length);
        let token = Token { id, text, grant, permissions, expires_at };
        self.state.tokens.insert(id, token.clone());
        token
    }

    /// A digest that only this world can make. The folder's random name is the key.
    pub fn sign(&self, text: &str) -> String {
        hex::encode(
            Sha256::new_with_prefix(self.folder.path().as_os_str().as_encoded_bytes())
                .chain_update(text)
                .finalize(),
        )
    }

    pub fn revoke(&mut self, which: impl Fn(&Token) -> bool) {
        self.state.tokens.retain(|_, token| !which(token));
    }

    pub(in crate::sandbox) fn expire_token(&mut self, id: TokenId) {
        let now = self.now();
        self.state.tokens.entry(id).and_modify(|token| token.expires_at = Some(now));
    }

    /// Whom a token stands for, unless it is unknown, revoked or expired.
    pub fn authenticate(&self, text: &str) -> Result<Caller> {
        let token = self.tokens.values().rfind(|token| token.text == text);
        let live = token.filter(|token| token.expires_at.is_none_or(|end| self.now() < end));
        live.map(Token::caller).ok_or_else(|| Error::Unauthorized("Bad credentials".into()))
    }
}

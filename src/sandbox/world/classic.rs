//! Classic personal access tokens: a person's rights, cut down to the token's scopes.

use jiff::Timestamp;

use super::{Caller, Grant, Level, Permissions, State, World};

impl State {
    /// The scopes of a caller who holds a classic token.
    pub fn classic_scopes(&self, caller: Caller) -> Option<&[String]> {
        let Caller::Classic(_, token) = caller else { return None };
        match &self.tokens.get(&token)?.grant {
            Grant::Classic { scopes, .. } => Some(scopes),
            _ => None,
        }
    }

    pub(super) fn has_scope(&self, caller: Caller, scope: &str) -> bool {
        self.classic_scopes(caller).is_some_and(|scopes| scopes.iter().any(|has| has == scope))
    }

    /// How far a classic token's scopes go in projects.
    pub fn project_scope(&self, caller: Caller) -> Option<Level> {
        let levels = [("project", Level::Admin), ("read:project", Level::Read)];
        levels.into_iter().find(|(scope, _)| self.has_scope(caller, scope)).map(|(_, level)| level)
    }
}

impl World {
    /// Unlike [`user_token`](Self::user_token), it is held to its scopes and to the rate limits.
    pub fn classic_token(
        &mut self,
        user: Caller,
        scopes: &[&str],
        expires_at: Option<Timestamp>,
    ) -> String {
        let scopes = scopes.iter().map(|&scope| scope.to_owned()).collect();
        let grant = Grant::Classic { user: user.account(), scopes };
        self.issue_token("ghp_", 40, grant, Permissions::new(), expires_at).text
    }
}

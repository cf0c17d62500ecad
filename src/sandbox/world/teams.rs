//! An organisation's teams, which here are only lists of its people.

use super::{AccountId, Caller, Error, Result, Scope, State, World, find};

impl State {
    /// Succeeds if `user` is in the team. A missing team, and one that the caller may not see, are not found either.
    pub fn team_membership(
        &self,
        caller: Caller,
        org: AccountId,
        slug: &str,
        user: AccountId,
    ) -> Result<()> {
        let is_inside = |person| self.membership(org, person).is_some();
        let sees = match caller {
            Caller::User(person) => is_inside(person),
            Caller::Installation(token)
                if find(&self.tokens, token)?.permissions.contains_key(&Scope::Members) =>
            {
                self.installation_of(caller)?.account == org
            }
            _ => return Err(caller.refusal(super::Level::Read)),
        };
        let team = self.teams.get(&(org, slug.to_lowercase()));
        let is_member = team.is_some_and(|team| team.contains(&user)) && is_inside(user);
        (sees && is_member).then_some(()).ok_or(Error::NotFound)
    }
}

impl World {
    /// Makes a team or replaces its people, who must belong to the organisation.
    pub fn set_team(&mut self, org: AccountId, slug: &str, people: &[AccountId]) -> Result<()> {
        let members = &find(&self.accounts, org)?.members;
        if !people.iter().all(|person| members.contains_key(person)) {
            return Err(Error::invalid("User isn't a member of this organization."));
        }
        self.state.teams.insert((org, slug.to_lowercase()), people.iter().copied().collect());
        self.changed();
        Ok(())
    }
}

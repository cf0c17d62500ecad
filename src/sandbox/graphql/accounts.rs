//! Users, organisations and bots, and the repositories and projects that they own.

use super::View;
use super::connection::connection;
use super::failure::Lookup;
use super::value::{Answer, Field, Value};
use crate::sandbox::world::{Account, AccountId, AccountKind, Level};

impl<'w> View<'w> {
    /// A bot's login has no `[bot]` here, so only its type tells it from a person of that name.
    pub(super) fn account(self, id: AccountId) -> Value<'w> {
        let account = &self.world.accounts[&id];
        self.shown_as(type_name(account.kind), account.bare_login(), account)
    }

    /// The one place where a bot is a `User` and keeps its `[bot]`.
    pub(super) fn viewer(self) -> Value<'w> {
        let account = &self.world.accounts[&self.caller.account()];
        self.shown_as("User", &account.login, account)
    }

    pub(super) fn account_named(self, field: Field<'_>, kind: AccountKind) -> Answer<'w> {
        let login = field.required("login");
        let account = self.world.account_named(login).ok().filter(|account| account.kind == kind);
        let what = if kind == AccountKind::User { "a User" } else { "an Organization" };
        let account = account.or_unresolved(format_args!("{what} with the login of '{login}'"))?;
        Ok(self.account(account.id))
    }

    /// An unknown owner is null without an error.
    pub(super) fn owner_named(self, login: &str) -> Value<'w> {
        let account = self.world.account_named(login).ok();
        account.filter(|it| it.kind != AccountKind::Bot).map(|it| self.account(it.id)).into()
    }

    fn shown_as(self, name: &'static str, login: &'w str, account: &'w Account) -> Value<'w> {
        let Self { world, caller } = self;
        Value::object(name, move |field| {
            Ok(match field.name {
                "id" => account.id.node_id().into(),
                "databaseId" => account.id.0.into(),
                "login" => login.into(),
                "url" if name == "Bot" => format!("{}/apps/{login}", world.url).into(),
                "url" => format!("{}/{login}", world.url).into(),
                "repository" => self.repo_named(login, field.required("name"))?,
                "projectV2" => {
                    self.project(field.numbered("a ProjectV2 with the number", |number| {
                        world.project_numbered(caller, account.id, number)
                    })?)
                }
                "projectsV2" => {
                    let projects = world.projects.values().filter(|project| {
                        project.owner == account.id
                            && world.allow_project(caller, project.id, Level::Read).is_ok()
                    });
                    let newest_first = projects.map(|it| ((-it.number.cast_signed(), 0), it));
                    connection(field, newest_first, move |project| self.project(project))?
                }
                _ => field.unknown()?,
            })
        })
    }
}

fn type_name(kind: AccountKind) -> &'static str {
    match kind {
        AccountKind::User => "User",
        AccountKind::Organization => "Organization",
        AccountKind::Bot => "Bot",
    }
}

//! The root of a query: finding things by node id, by name and by address.

use std::cell::RefCell;

use apollo_compiler::resolvers::{FieldError, ObjectValue, ResolveInfo, ResolvedValue};
use jiff::Timestamp;
use serde_json::json;
use url::Url;

use super::View;
use super::cost::Cost;
use super::failure::Lookup;
use super::value::{Answer, Field, Value};
use crate::sandbox::world::{
    self, AccountId, AccountKind, CommentId, Content, DraftId, Error, FieldId, ItemId, Level,
    ProjectId, RepoId, Scope,
};

pub struct Query<'w> {
    pub view: View<'w>,
    pub cost: Cost,
    /// The limit, what is used, and when the hour ends.
    pub quota: (u64, u64, Timestamp),
    /// The errors for the nulls in `nodes`. Told of one, apollo-compiler would drop the whole list.
    pub gaps: &'w RefCell<Vec<serde_json::Value>>,
}

impl ObjectValue for Query<'_> {
    fn type_name(&self) -> &str {
        "Query"
    }

    fn resolve_field<'a>(
        &'a self,
        info: &'a ResolveInfo<'a>,
    ) -> Result<ResolvedValue<'a>, FieldError> {
        let (view, field) = (self.view, Field::of(info));
        let value = match field.name {
            "node" => view.node(field.required("id"))?,
            "nodes" => self.nodes(field, info.field_selections()[0].response_key()),
            "organization" => view.account_named(field, AccountKind::Organization)?,
            "user" => view.account_named(field, AccountKind::User)?,
            "repositoryOwner" => view.owner_named(field.required("login")),
            "repository" => view.repo_named(field.required("owner"), field.required("name"))?,
            "resource" => view.resource(field.required("url")).into(),
            "viewer" => view.viewer(),
            "rateLimit" => self.rate_limit(),
            _ => field.unknown()?,
        };
        Ok(value.resolved(info))
    }
}

impl<'w> Query<'w> {
    fn nodes(&self, field: Field<'_>, key: &str) -> Value<'w> {
        let node = |(index, id): (usize, &str)| {
            self.view.node(id).unwrap_or_else(|failure| {
                let mut entry = failure.entry();
                entry["path"] = json!([key, index]);
                self.gaps.borrow_mut().push(entry);
                Value::NULL
            })
        };
        field.texts("ids").unwrap_or_default().into_iter().enumerate().map(node).collect()
    }

    fn rate_limit(&self) -> Value<'w> {
        let (cost, (limit, used, reset)) = (self.cost, self.quota);
        Value::declared(move |field| {
            Ok(match field.name {
                "cost" => cost.points().into(),
                "used" => used.into(),
                "nodeCount" => cost.nodes.into(),
                "limit" => limit.into(),
                "remaining" => limit.saturating_sub(used).into(),
                "resetAt" => reset.into(),
                _ => field.unknown()?,
            })
        })
    }
}

impl<'w> View<'w> {
    pub(super) fn node(self, id: &str) -> Answer<'w> {
        self.find_node(id).or_no_node(id)
    }

    fn find_node(self, node: &str) -> world::Result<Value<'w>> {
        let Self { world, caller } = self;
        if let Some(id) = ItemId::from_node_id(node) {
            Ok(self.item(world.item(caller, id, Level::Read)?))
        } else if let Some(id) = ProjectId::from_node_id(node) {
            Ok(self.project(world.allow_project(caller, id, Level::Read)?))
        } else if let Some(id) = CommentId::from_node_id(node) {
            Ok(self.comment(world.comment(caller, id)?))
        } else if let Some(id) = RepoId::from_node_id(node) {
            Ok(self.repo(world.allow(caller, id, Scope::Metadata, Level::Read)?))
        } else if let Some(id) = AccountId::from_node_id(node) {
            world.accounts.contains_key(&id).then(|| self.account(id)).ok_or(Error::NotFound)
        } else if let Some(id) = DraftId::from_node_id(node) {
            let mut items = world.items.values();
            let item =
                items.find(|item| matches!(&item.content, Content::Draft(it) if it.id == id));
            Ok(self.content(world.item(caller, item.ok_or(Error::NotFound)?.id, Level::Read)?))
        } else if let Some(id) = FieldId::from_node_id(node) {
            let found = world.projects.values().find_map(|project| {
                Some((project.id, project.fields.iter().find(|field| field.id == id)?))
            });
            let (project, field) = found.ok_or(Error::NotFound)?;
            world.allow_project(caller, project, Level::Read)?;
            Ok(self.single_select(field))
        } else {
            Ok(self.issue(world.issue_by_node(caller, node)?))
        }
    }

    /// The host is not compared, since a client may reach the sandbox through a proxy's name.
    fn resource(self, url: &str) -> Option<Value<'w>> {
        let Self { world, caller } = self;
        let url = Url::parse(url).ok()?;
        let parts: Vec<_> = url.path_segments()?.filter(|part| !part.is_empty()).collect();
        let repo = world.repo_named(caller, parts.first()?, parts.get(1)?).ok()?;
        match parts[2..] {
            [] => Some(self.repo(repo)),
            ["issues" | "pull", number] => {
                Some(self.issue(world.issue_numbered(caller, repo.id, number.parse().ok()?).ok()?))
            }
            _ => None,
        }
    }
}

//! Making and shaping a project. A write of options replaces them all, so every read here is whole or fails.

use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};
use serde_json::{Value, json};

use super::client::Client;
use super::error::{Error, Result};
use super::person::Repository;
use crate::config::ProjectRef;

/// A project holds 50,000 items.
const MOST_PAGES: usize = 500;

#[derive(Default)]
pub struct Project {
    pub id: String,
    pub url: String,
    pub closed: bool,
    pub fields: Vec<SelectField>,
    /// The names of its views that are boards.
    pub board_views: Vec<String>,
    pub workflows: Vec<BuiltIn>,
    /// The node ids of the first hundred linked repositories.
    pub repositories: Vec<String>,
}

#[derive(Deserialize)]
pub struct SelectField {
    pub id: String,
    pub name: String,
    pub options: Vec<Choice>,
}

/// An option of a single-select field.
#[derive(Clone, Serialize, Deserialize)]
pub struct Choice {
    /// Written without its id, an option is a new one, and the old one's cards lose their column.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub id: Option<String>,
    pub name: String,
    pub color: String,
    pub description: String,
}

/// One of the workflows that GitHub builds into a project.
#[derive(Deserialize)]
pub struct BuiltIn {
    pub id: String,
    pub name: String,
    pub enabled: bool,
}

/// An open issue of the repository, or a draft, and its column.
pub struct Placed {
    pub number: Option<u64>,
    pub title: String,
    pub column: String,
}

impl Client {
    /// `None` if there is no such project, or it may not be seen.
    pub async fn project(&self, project: &ProjectRef) -> Result<Option<Project>> {
        let variables =
            json!({ "owner": project.owner, "number": project.number.min(i32::MAX as u32) });
        let answer: Value =
            self.graphql(include_str!("graphql/project.graphql"), variables).await?;
        let found = &answer["repositoryOwner"]["projectV2"];
        if found.is_null() {
            return Ok(None);
        }
        let all = |list: &str| whole(nodes(&found[list]).to_vec(), &found[list], list);
        // Fields of other kinds are empty objects.
        let fields = all("fields")?.into_iter().filter(|field| *field != json!({}));
        let boards = all("views")?.into_iter().filter(|view| view["layout"] == "BOARD_LAYOUT");
        let repositories = nodes(&found["repositories"]).iter();
        Ok(Some(Project {
            id: read(&found["id"])?,
            url: read(&found["url"])?,
            closed: read(&found["closed"])?,
            fields: fields.map(|field| read(&field)).collect::<Result<_>>()?,
            board_views: boards.map(|view| read(&view["name"])).collect::<Result<_>>()?,
            workflows: all("workflows")?.iter().map(read).collect::<Result<_>>()?,
            repositories: repositories.filter_map(|it| read(&it["id"]).ok()).collect(),
        }))
    }

    /// The oldest open project of the repository's owner that has this title.
    pub async fn project_titled(&self, of: &Repository, title: &str) -> Result<Option<ProjectRef>> {
        let (document, owner) = (include_str!("graphql/project_titles.graphql"), &of.owner.node_id);
        let all = self.whole_list(document, json!({ "id": owner }), "projects").await?;
        let same = all.iter().filter(|it| it["title"] == title && it["closed"] == false);
        Ok(same.filter_map(|it| read(&it["number"]).ok()).min().map(|number| numbered(of, number)))
    }

    /// The cards that have a value in `field`. GitHub's list can lag behind the board.
    pub async fn placed(&self, of: &Repository, project: &str, field: &str) -> Result<Vec<Placed>> {
        let document = include_str!("graphql/project_cards.graphql");
        let all =
            self.whole_list(document, json!({ "id": project, "field": field }), "cards").await?;
        let placed = all.iter().filter_map(|item| {
            let content = &item["content"];
            let is_own = content["__typename"] == "DraftIssue"
                || content["state"] == "OPEN" && content["repository"]["id"] == of.node_id;
            Some(Placed {
                number: content["number"].as_u64(),
                title: content["title"].as_str().filter(|_| is_own)?.into(),
                column: item["value"]["name"].as_str()?.into(),
            })
        });
        Ok(placed.collect())
    }

    pub async fn create_project(&self, of: &Repository, title: &str) -> Result<ProjectRef> {
        let input =
            json!({ "ownerId": of.owner.node_id, "repositoryId": of.node_id, "title": title });
        let answer = self.mutate(include_str!("graphql/create_project.graphql"), input).await?;
        Ok(numbered(of, read(&answer["createProjectV2"]["projectV2"]["number"])?))
    }

    pub async fn link_project(&self, of: &Repository, project: &str) -> Result<()> {
        let input = json!({ "projectId": project, "repositoryId": of.node_id });
        self.mutate(include_str!("graphql/link_project.graphql"), input).await.map(drop)
    }

    pub async fn create_field(&self, project: &str, name: &str, options: &[Choice]) -> Result<()> {
        let input = json!({ "projectId": project, "dataType": "SINGLE_SELECT", "name": name, "singleSelectOptions": options });
        self.mutate(include_str!("graphql/create_field.graphql"), input).await.map(drop)
    }

    /// Any option that is left out is deleted.
    pub async fn replace_options(&self, field: &str, options: &[Choice]) -> Result<()> {
        let input = json!({ "fieldId": field, "singleSelectOptions": options });
        self.mutate(include_str!("graphql/update_field.graphql"), input).await.map(drop)
    }

    /// Its columns are the Status field's.
    pub async fn create_board_view(&self, project: &str, name: &str) -> Result<()> {
        let input = json!({ "projectId": project, "name": name, "layout": "BOARD_LAYOUT" });
        self.mutate(include_str!("graphql/create_view.graphql"), input).await.map(drop)
    }

    pub async fn delete_built_in(&self, workflow: &BuiltIn) -> Result<()> {
        let input = json!({ "workflowId": workflow.id });
        self.mutate(include_str!("graphql/delete_built_in.graphql"), input).await.map(drop)
    }

    async fn mutate(&self, document: &str, input: Value) -> Result<Value> {
        self.graphql(document, json!({ "input": input })).await
    }

    /// Every entry of the connection that `document` calls `list`.
    async fn whole_list(
        &self,
        document: &str,
        mut variables: Value,
        what: &str,
    ) -> Result<Vec<Value>> {
        let mut all = Vec::new();
        for _ in 0..MOST_PAGES {
            let answer: Value = self.graphql(document, variables.clone()).await?;
            let list = &answer["node"]["list"];
            all.extend_from_slice(nodes(list));
            if list["pageInfo"]["hasNextPage"] != true {
                return whole(all, list, what);
            }
            variables["after"] = list["pageInfo"]["endCursor"].clone();
        }
        Err(Error::TooLarge(format!("the list of {what} has more than {MOST_PAGES} pages")))
    }
}

fn numbered(of: &Repository, number: u32) -> ProjectRef {
    ProjectRef { owner: of.owner.login.to_lowercase(), number }
}

fn nodes(list: &Value) -> &[Value] {
    list["nodes"].as_array().map_or(&[], Vec::as_slice)
}

fn whole(entries: Vec<Value>, list: &Value, what: &str) -> Result<Vec<Value>> {
    if list["totalCount"] != entries.len() || entries.iter().any(Value::is_null) {
        return Err(Error::Unusable(format!(
            "GitHub gave only a part of the list of {what}; try again in a few minutes"
        )));
    }
    Ok(entries)
}

fn read<T: DeserializeOwned>(value: &Value) -> Result<T> {
    T::deserialize(value).map_err(|error| Error::Unclear(error.to_string()))
}

//! How a repository is set up: its switches, its workflows' states, its branches' rules, and what its
//! workflows are given.

use serde::Deserialize;
use serde_json::{Value, json};

use super::client::Client;
use super::error::{Error, Result, optional};
use super::installations::Repo;
use super::wire::{Page, escaped};
use crate::config::Method;

#[derive(Deserialize)]
pub struct Switches {
    pub node_id: String,
    pub full_name: String,
    pub html_url: String,
    pub default_branch: String,
    pub archived: bool,
    pub has_issues: bool,
    allow_merge_commit: Option<bool>,
    allow_squash_merge: Option<bool>,
    allow_rebase_merge: Option<bool>,
}

impl Switches {
    /// Whether the repository is known to refuse this way of merging.
    pub fn forbids(&self, method: Method) -> bool {
        Some(false)
            == match method {
                Method::Merge => self.allow_merge_commit,
                Method::Squash => self.allow_squash_merge,
                Method::Rebase => self.allow_rebase_merge,
                Method::Queue => None,
            }
    }
}

/// One active rule of a ruleset.
#[derive(Deserialize)]
pub struct BranchRule {
    #[serde(rename = "type")]
    pub kind: String,
    pub ruleset_id: u64,
    #[serde(default)]
    pub parameters: Value,
}

#[derive(Deserialize)]
pub struct Ruleset {
    pub name: String,
    /// `always`, `exempt`, `pull_requests_only` or `never`.
    pub current_user_can_bypass: Option<String>,
}

/// A classic branch protection rule.
#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct Protection {
    pub pattern: String,
    pub requires_approving_reviews: bool,
    pub required_approving_review_count: Option<u64>,
    pub requires_status_checks: bool,
    pub requires_linear_history: bool,
    pub restricts_pushes: bool,
    pub lock_branch: bool,
}

impl Client {
    pub async fn switches(&self, repository: &str) -> Result<Switches> {
        self.get(&format!("/repos/{repository}")).await
    }

    /// Needs an admin's client. Whether a workflow without `permissions` gets a token that writes.
    pub async fn default_token_writes(&self, repository: &str) -> Result<bool> {
        let answer: Value =
            self.get(&format!("/repos/{repository}/actions/permissions/workflow")).await?;
        Ok(answer["default_workflow_permissions"] != "read")
    }

    /// Needs an admin's client.
    pub async fn protections(&self, repository_id: &str) -> Result<Vec<Protection>> {
        let variables = json!({ "repository": repository_id });
        let answer: Value =
            self.graphql(include_str!("graphql/protections.graphql"), variables).await?;
        if answer["node"]["viewerPermission"] != "ADMIN" {
            return Err(Error::Unusable("only an admin of the repository may read them".into()));
        }
        let page = Page::<Protection>::deserialize(&answer["node"]["branchProtectionRules"])
            .map_err(|error| Error::Unclear(error.to_string()))?;
        match page.next() {
            Some(_) => Err(Error::TooLarge("there are more than 100".into())),
            None => Ok(page.into_nodes().collect()),
        }
    }
}

impl Repo {
    /// The paths of the default branch's workflows.
    pub async fn workflow_paths(&self) -> Result<Vec<String>> {
        let folder = escaped(".github/workflows");
        let listed = self.client.get::<Vec<Value>>(&self.path(format!("contents/{folder}"))).await;
        let listed = optional(listed)?.unwrap_or_default();
        let paths = listed.iter().filter_map(|entry| entry["path"].as_str());
        Ok(paths
            .filter(|it| it.ends_with(".yml") || it.ends_with(".yaml"))
            .map(Into::into)
            .collect())
    }

    /// `active`, or GitHub's word for why not; `None` if Actions does not know the file.
    pub async fn workflow_state(&self, file: &str) -> Result<Option<String>> {
        let file = escaped(file);
        let found = self.client.get::<Value>(&self.path(format!("actions/workflows/{file}"))).await;
        Ok(optional(found)?.and_then(|workflow| workflow["state"].as_str().map(str::to_owned)))
    }

    /// The branch need not exist.
    pub async fn branch_rules(&self, branch: &str) -> Result<Vec<BranchRule>> {
        match self.client.list(&self.path(format!("rules/branches/{}", escaped(branch)))).await {
            // A private repository on the Free plan can have no rules.
            Err(Error::Refused { status: 403, message }) if message.starts_with("Upgrade to") => {
                Ok(Vec::new())
            }
            other => other,
        }
    }

    pub async fn ruleset(&self, id: u64) -> Result<Ruleset> {
        self.client.get(&self.path(format!("rulesets/{id}"))).await
    }
}

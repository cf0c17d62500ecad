//! An Actions environment that only the default branch can use, and its secrets. These need an admin's login.

use http::Method;
use serde::Deserialize;
use serde_json::{Value, json};

use super::client::{Call, Client};
use super::error::{Error, Result};
use super::person::Repository;

impl Client {
    /// Makes the environment if need be, and closes it to every branch that it does not list.
    pub async fn limit_environment(&self, of: &Repository, name: &str) -> Result<()> {
        let repository = &of.full_name;
        let policy = json!({ "protected_branches": false, "custom_branch_policies": true });
        let body = json!({ "deployment_branch_policy": policy });
        self.call(Call::write(
            Method::PUT,
            &format!("/repos/{repository}/environments/{name}"),
            body,
        ))
        .await
        .map(drop)
    }

    /// Lists the default branch. Any other entry is a person's choice, so it is refused and not removed.
    pub async fn admit_default_branch_alone(&self, of: &Repository, name: &str) -> Result<()> {
        #[derive(Deserialize)]
        struct Page {
            branch_policies: Vec<Policy>,
        }
        #[derive(Deserialize)]
        struct Policy {
            name: String,
            #[serde(rename = "type")]
            kind: Option<String>,
        }
        let (repository, branch) = (&of.full_name, &of.default_branch);
        let Page { branch_policies: listed } = self
            .get(&format!("/repos/{repository}/environments/{name}/deployment-branch-policies"))
            .await?;
        let is_other = |it: &&Policy| it.name != *branch || it.kind.as_deref() == Some("tag");
        if let Some(other) = listed.iter().find(is_other) {
            return Err(Error::Unusable(format!(
                "the environment `{name}` is open to `{}` too, so the App's key was not stored; remove that rule under Settings, Environments",
                other.name
            )));
        }
        if listed.is_empty() {
            let body = json!({ "name": branch, "type": "branch" });
            self.post::<Value>(
                &format!("/repos/{repository}/environments/{name}/deployment-branch-policies"),
                body,
            )
            .await?;
        }
        Ok(())
    }

    pub async fn set_environment_secret(
        &self,
        of: &Repository,
        environment: &str,
        name: &str,
        value: &str,
    ) -> Result<()> {
        let repository = &of.full_name;
        let body = self
            .sealed(
                &format!("/repos/{repository}/environments/{environment}/secrets/public-key"),
                value,
            )
            .await?;
        self.call(Call::write(
            Method::PUT,
            &format!("/repos/{repository}/environments/{environment}/secrets/{name}"),
            body,
        ))
        .await
        .map(drop)
    }
}

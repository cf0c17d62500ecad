//! What has reported on a commit: check runs, statuses, and the workflow runs that will bring more.

use serde_json::{Value, json};

use super::error::{Error, Result};
use super::installations::Repo;
use super::runs::Runs;
use super::wire::escaped;
use crate::card::{Check, CheckState, Checks};

const MAX_PAGES: usize = 50;

/// From a conclusion or a status's state, in either API's spelling. One that waits for a person is not red.
pub(super) fn state_of(conclusion: Option<&str>) -> CheckState {
    match conclusion.map(str::to_lowercase).as_deref() {
        None | Some("pending" | "expected" | "action_required") => CheckState::Pending,
        Some("success") => CheckState::Passed,
        Some("skipped" | "neutral") => CheckState::Skipped,
        Some(other) => CheckState::Failed(other.replace('_', " ")),
    }
}

impl Repo {
    pub async fn checks(&self, commit: &str) -> Result<Checks> {
        // The runs come first: a job that registers between the two reads then shows in one of them.
        let mut checks = Checks::default();
        let path = self.path(format!("actions/runs?head_sha={}", escaped(commit)));
        let take = |page: Runs| {
            checks.runs.extend(page.workflow_runs.into_iter().map(Into::into));
            true
        };
        self.client.pages(&path, take).await?;
        let (mut nodes, mut after) = (Vec::new(), Value::Null);
        for _ in 0..MAX_PAGES {
            let variables = json!({ "repository": self.id, "commit": commit, "after": after });
            let answer: Value =
                self.client.graphql(include_str!("graphql/checks.graphql"), variables).await?;
            let page = &answer["node"]["object"]["statusCheckRollup"]["contexts"];
            nodes.extend(page["nodes"].as_array().into_iter().flatten().cloned());
            if page["pageInfo"]["hasNextPage"] != true {
                nodes.sort_by_key(|node| {
                    (node["databaseId"].as_u64(), node["createdAt"].as_str().map(str::to_owned))
                });
                checks.reports = nodes
                    .iter()
                    .map(|node| self.check(node))
                    .collect::<Option<_>>()
                    .ok_or_else(|| Error::Unclear("a check was left out".into()))?;
                return Ok(checks);
            }
            after = page["pageInfo"]["endCursor"].clone();
        }
        Err(Error::TooLarge("the commit has more than 5,000 checks".into()))
    }

    fn check(&self, node: &Value) -> Option<Check> {
        let text = |key: &str| node[key].as_str();
        let source = node["checkSuite"]["app"]["slug"].as_str().unwrap_or_default();
        let state = state_of(
            text("state").or(text("conclusion").filter(|_| node["status"] == "COMPLETED")),
        );
        let (url, run) = (
            text("detailsUrl").or(text("targetUrl")),
            node["checkSuite"]["workflowRun"]["databaseId"].as_u64(),
        );
        Some(Check {
            name: text("name").or(text("context"))?.to_owned(),
            source: source.to_owned(),
            is_own: self.bot.login.strip_suffix("[bot]") == Some(source),
            ended: text("completedAt")
                .or(text("createdAt"))
                .and_then(|time| time.parse().ok())
                .filter(|_| state != CheckState::Pending),
            state,
            url: url.map(str::to_owned),
            summary: ["title", "summary", "description"]
                .into_iter()
                .filter_map(text)
                .collect::<Vec<_>>()
                .join("\n"),
            run,
            job: run.and(url).and_then(|url| url.rsplit_once("job/")?.1.parse().ok()),
        })
    }

    /// For each pull request, a text that changes when its checks or its merge state do.
    pub async fn pulses(&self, pulls: &[&str]) -> Result<Vec<String>> {
        let mut pulses = Vec::new();
        for batch in pulls.chunks(50) {
            let answer: Value = self
                .client
                .graphql(include_str!("graphql/pulses.graphql"), json!({ "ids": batch }))
                .await?;
            pulses.extend((0..batch.len()).map(|index| answer["nodes"][index].to_string()));
        }
        Ok(pulses)
    }
}

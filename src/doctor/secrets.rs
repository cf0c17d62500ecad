//! Whether each secret that a station needs is set. GitHub shows names, never values.

use std::collections::BTreeSet;

use super::{Doctor, Finding, Outcome, Reached, steps};
use crate::config::{Factory, Step, Worker};

impl Doctor {
    pub(super) async fn secrets(&self, (reached, factory): (&Reached, &Factory)) -> Outcome {
        if steps(factory).all(|step| step.secrets().is_empty()) {
            return Ok(("no station needs one".into(), Vec::new()));
        }
        let (person, repository) = self.person("the names of secrets")?;
        let (set, name) = (person.secret_names(repository).await?, &reached.repo.name);
        let findings = steps(factory).flat_map(|step| missing(&step, &set, name)).collect();
        Ok(("each station has those that it needs".into(), findings))
    }
}

fn missing(step: &Step, set: &BTreeSet<String>, repository: &str) -> Vec<Finding> {
    let is_set = |name: &str| set.contains(&name.to_uppercase());
    let fix = |name: &str| format!("Run `gh secret set {name} --repo {repository}`.");
    // A job of the factory's own may name an environment, which has secrets of its own.
    let lacking = |name, problem: String, fix| match step.job() {
        Some(job) => Finding::unchecked(
            name,
            format!("{problem} The environment of the job `{job}` was not read."),
            fix,
        ),
        None => Finding::fault(name, problem, fix),
    };
    let (mut findings, mut named) = (Vec::new(), step.secrets());
    if let Some(Worker::Agent(name, agent)) = step.worker() {
        let credentials = agent.credentials();
        named.retain(|secret| !credentials.contains(&secret.as_str()));
        // A local model takes no key.
        if let Some(first) = credentials.first().filter(|_| agent.base_url.is_none())
            && !credentials.iter().any(|secret| is_set(secret))
        {
            let needs = credentials.join(" or ");
            let problem = format!("The agent `{name}` needs the secret {needs}.");
            findings.push(lacking("model-key-missing", problem, fix(first)));
        }
    }
    let servers = step.mcp();
    for secret in named.iter().filter(|secret| !is_set(secret)) {
        findings.push(match servers.iter().find(|(_, server)| server.secrets.contains(secret)) {
            Some((server, _)) => Finding::warning(
                "mcp-secret-missing",
                format!("The MCP server `{server}` runs without {secret}, which is not set."),
                fix(secret),
            ),
            None => lacking(
                "secret-missing",
                format!("The factory names the secret {secret}, which is not set."),
                fix(secret),
            ),
        });
    }
    findings
}

//! Workflows that would hand secrets, or a token that writes, to code that an agent wrote. A card's
//! branch is in the repository, not a fork, so GitHub holds nothing back from it.

use std::collections::BTreeSet;

use futures_util::future::try_join_all;
use regex::Regex;
use serde_json::Value;

use super::{Doctor, Finding, Outcome, Reached};
use crate::card::branch_of;
use crate::templates::{CALLER_PATH, STATION_PATH};

/// Stands among secrets' names for all of them.
const EVERY: &str = "every secret";
/// What a job has, if it fetches code at all.
const FETCHES: [&str; 3] = ["checkout", "git clone", "git fetch"];
/// What a `pull_request_target` job has, if it fetches the pull request's code and not the base's.
const NAMES_HEAD: [&str; 5] =
    ["pull_request.head", "head_ref", "refs/pull/", "merge_commit_sha", "pr checkout"];

impl Doctor {
    pub(super) async fn exposure(&self, Reached { repo, switches }: &Reached) -> Outcome {
        let paths = repo.workflow_paths().await?;
        let default_writes = async {
            let what = "whether a workflow without `permissions` gets a token that writes";
            self.person(what)?.0.default_token_writes(&repo.name).await.map_err(|error| {
                let fix = "Give each workflow `permissions`, or ask again with an admin's login.";
                Finding::unchecked("token-unread", format!("It is not known {what}: {error}."), fix)
            })
        };
        let (files, default_writes) =
            tokio::join!(try_join_all(paths.iter().map(|path| repo.file(path))), default_writes);
        let mut findings = Vec::new();
        for (path, file) in paths.iter().zip(files?) {
            let text = file.as_ref().and_then(|file| file.text());
            let parse =
                |text: &str| serde_saphyr::from_str(text.trim_start_matches('\u{feff}')).ok();
            match text.and_then(parse).filter(Value::is_object) {
                None => findings.push(Finding::unchecked(
                    "workflow-unreadable",
                    format!("{path} cannot be read as YAML."),
                    "Correct it; GitHub's Actions tab shows the mistake.",
                )),
                Some(workflow) if [CALLER_PATH, STATION_PATH].contains(&path.as_str()) => {
                    findings.extend(of_station(path, &workflow));
                }
                Some(workflow) => {
                    findings.extend(of_ci(
                        path,
                        &workflow,
                        &switches.default_branch,
                        &default_writes,
                    ));
                }
            }
        }
        Ok((format!("none in {} workflows", paths.len()), findings))
    }
}

/// Whoever has one of the App's own credentials can write its records, and so pass any gate.
fn is_the_apps(secret: &str) -> bool {
    secret.starts_with("BELTLINE_")
        && ["KEY", "TOKEN", "SECRET"].iter().any(|it| secret.ends_with(it))
}

fn of_station(path: &str, workflow: &Value) -> Option<Finding> {
    let secret = secrets(workflow).into_iter().find(|it| it == EVERY || is_the_apps(it))?;
    Some(Finding::fault(
        "app-key-exposed",
        format!(
            "{path} hands {secret} to a station's job. With the App's credentials, a worker can pass any gate."
        ),
        "Pass only the secrets that stations need, each by its name. If a station has run with the App's key, replace the key.",
    ))
}

fn of_ci(
    path: &str,
    workflow: &Value,
    default_branch: &str,
    default_writes: &Result<bool, Finding>,
) -> Vec<Finding> {
    let mut findings = Vec::new();
    for (name, job) in workflow["jobs"].as_object().into_iter().flatten() {
        let Some(event) = event(&workflow["on"], job, default_branch) else { continue };
        let runs = format!("The job `{name}` of {path} runs a card's code on `{event}`");
        let mut given = &secrets(job) | &secrets(&workflow["env"]);
        given.extend((job["secrets"] == "inherit").then(|| EVERY.to_owned()));
        if !given.is_empty() {
            let has_key = given.iter().any(|secret| is_the_apps(secret));
            let problem = format!("{runs} with {}.", Vec::from_iter(given).join(", "));
            let fix = "Move the steps that need secrets to a job that runs only on the default branch, and keep the secrets in an environment that only that branch may use.";
            findings.push(match has_key {
                true => Finding::fault("app-key-exposed", problem, fix),
                false => Finding::warning("ci-exposes-secrets", problem, fix),
            });
        }
        let writes = match job.get("permissions").or(workflow.get("permissions")) {
            Some(Value::Object(scopes)) => Ok(scopes.values().any(|level| level == "write")),
            Some(all) => Ok(all == "write-all"),
            None => default_writes.clone(),
        };
        match writes {
            Ok(false) => {}
            Ok(true) => findings.push(Finding::warning(
                "ci-token-writes",
                format!("{runs} with a token that writes."),
                "Give the job `permissions: { contents: read }`, and write from a job that checks out nothing.",
            )),
            Err(unknown) => findings.push(unknown),
        }
    }
    findings
}

/// The event on which a job runs the code of a card's branch.
fn event(on: &Value, job: &Value, default_branch: &str) -> Option<&'static str> {
    let text = job.to_string();
    let has = |words: &[&str]| words.iter().any(|word| text.contains(word));
    let condition = job["if"].as_str().unwrap_or_default().replace(' ', "");
    let elsewhere = [
        format!("github.ref=='refs/heads/{default_branch}'"),
        "startsWith(github.ref,'refs/tags/".into(),
    ];
    let is_elsewhere =
        !condition.contains(['|', '!']) && elsewhere.iter().any(|words| condition.contains(words));
    let on_branch = !is_elsewhere && (job.get("uses").is_some() || has(&FETCHES));
    let events = [
        ("pull_request", on_branch),
        ("pull_request_target", has(&NAMES_HEAD) && (job.get("uses").is_some() || has(&FETCHES))),
        ("push", on_branch && admits_cards(&on["push"])),
    ];
    let listed = |event| on.get(event).is_some() || names(on).contains(&event);
    events.into_iter().find(|(event, runs)| *runs && listed(*event)).map(|(event, _)| event)
}

/// Whether the filters of `push` let a card's branch through.
fn admits_cards(filters: &Value) -> bool {
    let branch = branch_of(1);
    // The last pattern that matches decides.
    let selects = |patterns| {
        let last =
            names(patterns).into_iter().rfind(|it| fits(it.trim_start_matches('!'), &branch));
        last.is_some_and(|pattern| !pattern.starts_with('!'))
    };
    match (filters.get("branches"), filters.get("branches-ignore")) {
        (Some(patterns), _) => selects(patterns),
        (None, Some(patterns)) => !selects(patterns),
        (None, None) => filters.get("tags").or(filters.get("tags-ignore")).is_none(),
    }
}

/// In Actions' patterns `?`, `+` and `[]` mean what they do in a regular expression. One that cannot be
/// read counts as a match.
fn fits(pattern: &str, branch: &str) -> bool {
    let part = |part: &str| part.replace('.', r"\.").replace('*', "[^/]*");
    let source = Vec::from_iter(pattern.split("**").map(part)).join(".*");
    Regex::new(&format!("^{source}$")).map_or(true, |regex| regex.is_match(branch))
}

/// One name, or a list of them.
fn names(value: &Value) -> Vec<&str> {
    let listed = value.as_array().into_iter().flatten();
    listed.chain([value]).filter_map(Value::as_str).collect()
}

/// The secrets that the expressions anywhere in `value` read.
fn secrets(value: &Value) -> BTreeSet<String> {
    let text = value.to_string().to_uppercase();
    let expressions = text.split("${{").skip(1).filter_map(|rest| rest.split("}}").next());
    let is_word = |c: char| c.is_ascii_alphanumeric() || "_.-".contains(c);
    let words = expressions.flat_map(|expression| {
        // Every second piece is a quoted string.
        expression.split('\'').step_by(2).flat_map(move |code| code.split(move |c| !is_word(c)))
    });
    let read = words.filter_map(|word| match word.strip_prefix("SECRETS")? {
        // `toJSON(secrets)` and `secrets[…]` send the runner all of them.
        "" => Some(EVERY),
        rest => rest.strip_prefix('.').filter(|name| *name != "GITHUB_TOKEN"),
    });
    read.map(str::to_owned).collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    fn found(on: &str, job: &str, default_writes: bool) -> Vec<&'static str> {
        let workflow = serde_saphyr::from_str(&format!("on: {on}\njobs:\n  test: {{ {job} }}"));
        let findings = of_ci("ci.yml", &workflow.unwrap(), "main", &Ok(default_writes));
        findings.iter().map(|finding| finding.name).collect()
    }

    const LEAKS: &str = "steps: [uses: actions/checkout@v6], env: { A: '${{ secrets.NPM }}' }";

    #[test]
    fn a_push_counts_only_where_its_filters_admit_a_cards_branch() {
        for (on, counts) in [
            ("push", true),
            ("[schedule, push]", true),
            ("{ push: { paths: [src] } }", true),
            ("{ push: { branches: ['**'] } }", true),
            ("{ push: { branches: ['beltline/*'] } }", true),
            ("{ push: { branches-ignore: [main] } }", true),
            ("{ push: { branches: [main, '*'] } }", false),
            ("{ push: { branches: ['**', '!beltline/**'] } }", false),
            ("{ push: { branches-ignore: ['beltline/**'] } }", false),
            ("{ push: { tags: ['v*'] } }", false),
            ("workflow_dispatch", false),
        ] {
            assert_eq!(found(on, LEAKS, false) == ["ci-exposes-secrets"], counts, "{on}");
        }
    }

    #[test]
    fn a_job_that_runs_none_of_a_cards_code_is_no_finding() {
        let on_main = format!("if: github.ref == 'refs/heads/main', {LEAKS}");
        assert!(found("[push, pull_request]", &on_main, true).is_empty());
        assert!(found("pull_request_target", LEAKS, true).is_empty());
        assert!(found("pull_request", "steps: [uses: actions/labeler@v6]", true).is_empty());
    }

    #[test]
    fn a_job_without_permissions_has_the_repositorys_default() {
        let job = "steps: [uses: actions/checkout@v6, run: 'cat secrets.json ${{ secrets.github_token }}']";
        assert_eq!(found("pull_request", job, true), ["ci-token-writes"]);
        assert!(found("pull_request", job, false).is_empty());
        assert!(found("pull_request", &format!("permissions: read-all, {job}"), true).is_empty());
    }
}

//! Compares a repository's two workflows with what its factory needs.

use std::collections::BTreeSet;

use super::{Difference, caller, source};
use crate::config::{Factory, Station, Worker};
use crate::templates::{self, CALLER_PATH, GENERATED, STATION_PATH};

#[derive(Default)]
pub struct Comparison {
    pub differences: Vec<Difference>,
    /// The path and new text of each file that can be mended without a person.
    pub writes: Vec<(String, String)>,
}

/// `caller` and `station` are the files as they are, if they exist. `source` is the action's address.
pub fn compare(
    factory: &Factory,
    source: &str,
    caller: Option<&str>,
    station: Option<&str>,
) -> Comparison {
    let mut secrets = factory.secrets();
    secrets.retain(|name| templates::is_secret_name(name));
    let mut found = Comparison::default();
    for (path, fresh) in templates::workflows(source, &Vec::from_iter(secrets.clone())) {
        match if path == CALLER_PATH { caller } else { station } {
            None => found.write(&path, fresh, "create it".into()),
            Some(text) if path == CALLER_PATH => {
                found.caller(text, &secrets, factory);
                found.stale_action(CALLER_PATH, text, source);
            }
            Some(text) => found.station(text, fresh, &secrets, source),
        }
    }
    found
}

impl Comparison {
    pub(super) fn write(&mut self, path: &str, text: String, change: String) {
        self.differences.push(Difference::new(path, change));
        self.writes.push((path.into(), text));
    }

    fn ask(&mut self, path: &str, change: impl Into<String>) {
        self.differences.push(Difference::by_hand(path, change));
    }

    fn station(&mut self, text: &str, fresh: String, secrets: &BTreeSet<String>, source: &str) {
        let text = text.trim_start_matches('\u{feff}');
        if text.starts_with(GENERATED) {
            if !text.lines().eq(fresh.lines()) {
                let change =
                    format!("generate it again, to use {source} and pass {}", listed(secrets));
                self.write(STATION_PATH, fresh, change);
            }
            return;
        }
        let workflow = caller::parse(text).unwrap_or_default();
        let call = &workflow["on"]["workflow_call"];
        if workflow["on"].get("workflow_call").is_none()
            || !caller::passes_exactly(call, secrets)
            || secrets.iter().any(|name| !reads(text, name))
        {
            let change = format!(
                "make it declare and pass {}, or delete it and run `beltline sync`",
                listed(secrets)
            );
            self.ask(STATION_PATH, change);
        }
        self.stale_action(STATION_PATH, text, source);
    }

    fn caller(&mut self, text: &str, secrets: &BTreeSet<String>, factory: &Factory) {
        let Some(mut workflow) = caller::parse(text) else {
            return self.ask(CALLER_PATH, "mend its YAML, or delete it and run `beltline sync`");
        };
        let mut needs_call = false;
        let steps = factory
            .stations_and_routines()
            .flat_map(Station::steps)
            .flat_map(|step| step.variants());
        let mut own = BTreeSet::new();
        for step in steps.filter(|step| step.worker().is_some_and(is_job)) {
            let Some(name) = step.job() else {
                needs_call = true;
                continue;
            };
            let Some(job) = workflow["jobs"].get(name.as_str()).map(ToString::to_string) else {
                own.insert(format!("add the job `{name}`"));
                continue;
            };
            // An agent needs only one of its credentials.
            let keys = step.agent().map(|agent| agent.credentials()).unwrap_or_default();
            let has_key = keys.iter().any(|key| job.contains(key));
            let is_wanted = |secret: &&String| {
                !keys.contains(&secret.as_str()) || !has_key && keys[0] == *secret
            };
            for secret in step.secrets().iter().filter(is_wanted).filter(|it| !job.contains(*it)) {
                own.insert(format!(
                    "add `{}` to the action's `env` in the job `{name}`",
                    caller::entry(secret)
                ));
            }
        }
        own.into_iter().for_each(|change| self.ask(CALLER_PATH, change));
        if needs_call && caller::calls(&mut workflow).next().is_none() {
            self.ask(CALLER_PATH, format!("add a job that uses ./{STATION_PATH}, or rename this file and run `beltline sync`"));
        }
        if caller::calls(&mut workflow).all(|job| caller::passes_exactly(job, secrets)) {
            return;
        }
        match caller::with_secrets(text, secrets) {
            Some(edited) => self.write(CALLER_PATH, edited, format!("pass {}", listed(secrets))),
            None if secrets.is_empty() => self.ask(
                CALLER_PATH,
                format!("remove `secrets` from each job that uses {STATION_PATH}"),
            ),
            None => {
                let entries: String =
                    secrets.iter().map(|it| format!("\n      {}", caller::entry(it))).collect();
                self.ask(
                    CALLER_PATH,
                    format!(
                        "give each job that uses {STATION_PATH} exactly:\n    secrets:{entries}"
                    ),
                );
            }
        }
    }

    fn stale_action(&mut self, path: &str, text: &str, source: &str) {
        if let Some(old) =
            source::used(text).find(|it| *it != source && source::same_repository(it, source))
        {
            self.ask(path, format!("replace {old} with {source}"));
        }
    }
}

fn is_job(worker: Worker) -> bool {
    matches!(worker, Worker::Agent(..) | Worker::Script(_))
}

fn reads(workflow: &str, secret: &str) -> bool {
    workflow.contains(&format!("secrets.{secret}"))
}

fn listed(secrets: &BTreeSet<String>) -> String {
    match secrets.is_empty() {
        true => "no secret".into(),
        false => format!("exactly {}", Vec::from_iter(secrets.iter().cloned()).join(", ")),
    }
}

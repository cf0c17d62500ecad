//! The job's steps, run as the real binary against the sandbox.

mod attachments;
mod brief;
mod changes;
mod confinement;
mod deadline;
mod gate;
mod job;
mod merges;
mod orders;
mod results;
mod reviews;
mod scans;
mod secrets;
mod setup;
mod skills;
mod stops;
mod verify;
mod workers;

use std::fs;

use beltline::card::{Fault, Reported, RunResult};
use beltline::sandbox::world::TreeChange;
use serde_json::json;

use self::job::Job;

impl Job {
    async fn script(run: &str) -> Self {
        Self::script_on(run, &[]).await
    }

    async fn script_on(run: &str, files: &[TreeChange]) -> Self {
        Self::new(json!({ "script": { "run": run } }), files).await
    }

    async fn custom(command: &str) -> Self {
        Self::new(json!({ "agent": { "name": "dev", "cli": "custom", "command": command } }), &[])
            .await
    }

    fn read(&self, name: &str) -> String {
        fs::read_to_string(self.path(name)).unwrap()
    }
}

#[track_caller]
fn assert_error(result: &RunResult, fault: Option<Fault>, words: &str) {
    assert_eq!((result.outcome, result.fault), (Reported::Error, fault), "{}", result.report);
    assert!(result.report.contains(words), "{}", result.report);
}

fn paths(result: &RunResult) -> Vec<&str> {
    result.files.iter().map(|file| file.path.as_str()).collect()
}

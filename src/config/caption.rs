//! What a column does, in a few words for its heading on a board.

use super::{Station, Target, Worker};

impl Station<'_> {
    /// The station's own description, or else one made from its steps.
    pub fn caption(self) -> String {
        if let Some(description) = &self.work.description {
            return description.clone();
        }
        let steps = self.steps();
        let mut parts: Vec<_> = steps
            .iter()
            .filter_map(|step| match step.worker()? {
                Worker::Agent(name, _) => Some(format!("runs the agent {name}")),
                Worker::Script(_) => Some("runs a script".to_owned()),
                Worker::Wait(until) if until.merged == Some(true) => {
                    Some("waits for a merge".to_owned())
                }
                Worker::Wait(until) if until.ci.is_some() => Some("waits for CI".to_owned()),
                Worker::Wait(until) if until.needs_person() => {
                    Some("waits for a person".to_owned())
                }
                Worker::Wait(_) => Some("waits".to_owned()),
                Worker::Panel => Some("has a panel review it".to_owned()),
                Worker::Merge(_) => Some("merges".to_owned()),
                Worker::Workflow(workflow) => Some(format!("runs {}", workflow.file)),
            })
            .collect();
        parts.dedup();
        if let Some(Target::Column(column)) =
            steps.last().and_then(|step| step.after_last()?.targets().last())
        {
            parts.push(format!("passes to {column}"));
        }
        parts.extend(self.closes().map(|_| "closes the issue".to_owned()));
        let mut text =
            if parts.is_empty() { "holds cards".to_owned() } else { parts.join(", then ") };
        text[..1].make_ascii_uppercase();
        text
    }
}

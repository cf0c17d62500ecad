//! How a record, a run or a pull request stands, in a few words and a colour.

use serde::{Deserialize, Serialize};

use crate::sandbox::world::{
    APP_BOT, Check, CheckState, Comment, Conclusion, Issue, Pull, Run, RunStatus,
};

#[derive(Clone, Copy, PartialEq, Eq, Serialize)]
#[serde(rename_all = "snake_case")]
pub enum Tone {
    Running,
    Waiting,
    Pass,
    Fail,
    Merged,
    Quiet,
}

#[derive(Clone, Serialize)]
pub struct Badge {
    pub tone: Tone,
    pub text: String,
}

/// The little that the page reads of a record's marker.
#[derive(Deserialize)]
struct Marker {
    tag: String,
    state: String,
    outcome: Option<String>,
    /// Absent for a job.
    kind: Option<String>,
}

impl Badge {
    pub fn new(tone: Tone, text: impl Into<String>) -> Self {
        Self { tone, text: text.into() }
    }

    /// `None` unless the comment is a record with a state of its own.
    pub fn of_record(comment: &Comment) -> Option<Self> {
        let json =
            comment.body.strip_prefix("<!-- beltline ").filter(|_| comment.author == APP_BOT)?;
        let marker: Marker = serde_json::Deserializer::from_str(json).into_iter().next()?.ok()?;
        if matches!(marker.kind.as_deref(), Some("part" | "reply")) {
            return None;
        }
        let word = match marker.state.as_str() {
            "open" => return Some(Self::new(Tone::Running, "running")),
            state => marker.outcome.as_deref().unwrap_or(state),
        };
        let tone = match word {
            "waiting" => Tone::Waiting,
            "pass" => Tone::Pass,
            "withdrawn" | "closed" => Tone::Quiet,
            _ => Tone::Fail,
        };
        Some(Self::new(tone, format!("{}: {word}", marker.tag)))
    }

    pub fn of_check(check: Check) -> Self {
        match (check, check.state()) {
            (Check::Run(run), _) if run.conclusion == Some(Conclusion::Skipped) => {
                Self::new(Tone::Quiet, "Skipped")
            }
            (_, CheckState::Pending) => Self::new(Tone::Running, "Pending"),
            (_, CheckState::Success) => Self::new(Tone::Pass, "Passed"),
            (_, CheckState::Error | CheckState::Failure) => Self::new(Tone::Fail, "Failed"),
        }
    }

    pub fn of_run(run: &Run) -> Self {
        let attempt = run.latest();
        let (tone, text) = match attempt.conclusion {
            None if attempt.status == RunStatus::Queued => (Tone::Waiting, "Queued"),
            None if attempt.cancel_requested => (Tone::Running, "Cancelling"),
            None => (Tone::Running, "Running"),
            Some(Conclusion::Success) => (Tone::Pass, "Finished"),
            Some(Conclusion::Failure) => (Tone::Fail, "Failed"),
            Some(Conclusion::StartupFailure) => (Tone::Fail, "Could not start"),
            Some(Conclusion::TimedOut) => (Tone::Fail, "Timed out"),
            Some(Conclusion::Cancelled) => (Tone::Quiet, "Cancelled"),
            Some(Conclusion::Skipped) => (Tone::Quiet, "Skipped"),
            Some(Conclusion::Neutral) => (Tone::Quiet, "Neutral"),
            Some(Conclusion::ActionRequired) => (Tone::Fail, "Action required"),
        };
        Self::new(tone, text)
    }

    pub fn of_pull(issue: &Issue, pull: &Pull) -> Self {
        match (pull.merged, issue.is_open(), pull.draft) {
            (Some(_), ..) => Self::new(Tone::Merged, "merged"),
            (None, false, _) => Self::new(Tone::Fail, "closed"),
            (None, true, true) => Self::new(Tone::Quiet, "draft"),
            (None, true, false) => Self::new(Tone::Waiting, "open"),
        }
    }
}

//! The keys that say what work to do. They are the same on a station, a step and a line's defaults.

use std::collections::BTreeMap;

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::condition::Condition;
use super::factory::Closing;
use super::route::Target;
use super::values::{Duration, Form, Globs, Located, Name};

/// What a station or a step does, as written.
#[derive(Clone, Debug, Default, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields, rename_all = "kebab-case")]
pub struct Work {
    /// The station's column on the board.
    pub column: Option<Name>,
    /// What the column is for.
    pub description: Option<String>,
    /// Close the issue of a card that arrives here.
    pub closes: Option<Closing>,

    /// The agent that does the work.
    pub agent: Option<Name>,
    /// A shell script that does the work.
    pub run: Option<Name>,
    /// Pass once this holds, and fail if it is refused.
    pub wait: Option<Located<Condition>>,
    /// Workers that run one after another.
    pub steps: Option<Vec<Located<Work>>>,

    /// A file in .github/beltline/ that tells the agent its job.
    pub instructions: Option<Name>,
    /// Tags whose newest record goes into the brief.
    pub reads: Option<Vec<Name>>,
    /// The tag on this work's records. Default: the column's name.
    pub tag: Option<Name>,
    /// On a pass, make sure that the card has a pull request in this state.
    pub pr: Option<PullState>,
    pub may: Option<May>,

    /// The labels of the runner to use. Default: ubuntu-latest.
    pub runs_on: Option<Form<String, Vec<String>>>,
    /// Environment variables for the worker.
    pub env: Option<Located<BTreeMap<String, String>>>,
    /// Repository secrets that the worker gets as environment variables.
    pub secrets: Option<Vec<Name>>,
    /// How long the worker may take. Default: 1h for a job.
    pub timeout: Option<Located<Duration>>,

    /// How many errors in a row are tried again. Default: 1.
    pub retries: Option<usize>,
    /// How many times this step may start on one card before the card is blocked. Default: 5.
    pub max_runs: Option<Located<usize>>,

    /// Where the card goes on a pass.
    pub pass: Option<Located<Target>>,
    /// Where the card goes on a fail.
    pub fail: Option<Located<Target>>,
    /// Where the card goes when the worker is blocked, or a bound is reached.
    pub blocked: Option<Located<Target>>,
}

impl Work {
    /// The worker keys that are set here.
    pub(super) fn workers(&self) -> Vec<&'static str> {
        let keys = [
            ("agent", self.agent.is_some()),
            ("run", self.run.is_some()),
            ("wait", self.wait.is_some()),
        ];
        keys.into_iter().filter_map(|(key, set)| set.then_some(key)).collect()
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Deserialize, JsonSchema)]
#[serde(rename_all = "lowercase")]
pub enum PullState {
    Draft,
    Ready,
}

/// What a result may ask the App to write. Everything is off by default.
#[derive(Clone, Debug, Default, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields, rename_all = "kebab-case")]
pub struct May {
    /// Commit the worker's changes to the card's branch.
    pub commit: Option<Form<bool, CommitScope>>,
}

/// The files that a worker may change.
#[derive(Clone, Debug, Default, Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct CommitScope {
    /// Only these. Naming a protected path here lifts its protection.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub only: Option<Globs>,
    /// Never these.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub except: Option<Globs>,
}

//! Agents: which program does the work, with which model, at what price.

use std::collections::BTreeMap;

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::job::with_job_keys;
use super::values::{Duration, Form, Located, Name};
use super::work::Verification;

with_job_keys! {
    /// A coding agent: a command-line program and how to run it.
    #[derive(Clone, Debug, Deserialize, JsonSchema)]
    #[serde(deny_unknown_fields, rename_all = "kebab-case")]
    pub struct Agent {
        pub cli: Located<Cli>,
        /// The program's exact version. Default: the one that this release was tested with.
        pub version: Option<Name>,
        /// The model, by the program's own name for it.
        pub model: Option<String>,
        /// The address of a local model or a gateway, in place of the provider's.
        pub base_url: Option<Name>,
        /// What the model costs, for a program that reports only tokens.
        pub prices: Option<Located<Prices>>,
        /// For `cli: custom`, the shell command to run.
        pub command: Option<Name>,
        /// A file in .github/beltline/ that opens each of this agent's briefs.
        pub instructions: Option<Name>,
    }
}

/// An agent program that Beltline knows how to run.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "lowercase")]
pub enum Cli {
    Claude,
    Codex,
    Gemini,
    Opencode,
    Copilot,
    Cursor,
    Custom,
}

impl Cli {
    /// The secrets that the program signs in with; any one of them is enough. The first is its API key.
    pub fn credentials(self) -> &'static [&'static str] {
        match self {
            Self::Claude => &["ANTHROPIC_API_KEY", "CLAUDE_CODE_OAUTH_TOKEN"],

            Self::Codex => &["OPENAI_API_KEY"],

            Self::Gemini => &["GEMINI_API_KEY", "GEMINI_OAUTH_CREDS"],

            Self::Opencode => &["OPENCODE_API_KEY"],

            Self::Copilot => &["COPILOT_GITHUB_TOKEN", "COPILOT_PROVIDER_API_KEY"],

            Self::Cursor => &["CURSOR_API_KEY"],
            Self::Custom => &[],
        }
    }
}

/// Dollars for a million tokens.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct Prices {
    pub input: f64,
    /// For input that the provider had cached. Default: as `input`.
    pub cached: Option<f64>,
    pub output: f64,
}

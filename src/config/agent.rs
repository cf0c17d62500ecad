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
            Self::Codex => &["OPENAI_API_KEY", "CODEX_AUTH_JSON"],
            Self::Gemini => &["GEMINI_API_KEY", "GEMINI_OAUTH_CREDS"],
            Self::Opencode => &["OPENCODE_API_KEY", OPENCODE_LOGIN],
            Self::Copilot => &["COPILOT_GITHUB_TOKEN", "COPILOT_PROVIDER_API_KEY"],
            Self::Cursor => &["CURSOR_API_KEY"],
            Self::Custom => &[],
        }
    }

    /// The credentials that a worker gets. opencode serves many providers, and gets only the key of
    /// its model's, or with a `base-url` its own.
    pub fn credentials_for(self, model: Option<&str>, has_base_url: bool) -> Vec<&'static str> {
        match self {
            Self::Opencode if has_base_url => self.credentials()[..1].to_vec(),
            Self::Opencode => {
                let provider = model.and_then(|model| model.split('/').next());
                let keys = OPENCODE_KEYS.iter().filter(|(name, _)| Some(*name) == provider);
                keys.map(|(_, key)| *key).chain([OPENCODE_LOGIN]).collect()
            }
            _ => self.credentials().to_vec(),
        }
    }
}

impl Agent {
    pub fn credentials(&self) -> Vec<&'static str> {
        self.cli.credentials_for(self.model.as_deref(), self.base_url.is_some())
    }
}

/// Holds the `auth.json` that `opencode auth login` writes.
const OPENCODE_LOGIN: &str = "OPENCODE_AUTH_CONTENT";

/// Providers by opencode's names for them, and the variable from which it takes each one's key.
const OPENCODE_KEYS: [(&str, &str); 10] = [
    ("anthropic", "ANTHROPIC_API_KEY"),
    ("deepseek", "DEEPSEEK_API_KEY"),
    ("google", "GEMINI_API_KEY"),
    ("groq", "GROQ_API_KEY"),
    ("mistral", "MISTRAL_API_KEY"),
    ("openai", "OPENAI_API_KEY"),
    ("opencode", "OPENCODE_API_KEY"),
    ("opencode-go", "OPENCODE_API_KEY"),
    ("openrouter", "OPENROUTER_API_KEY"),
    ("xai", "XAI_API_KEY"),
];

/// Dollars for a million tokens.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct Prices {
    pub input: f64,
    /// For input that the provider had cached. Default: as `input`.
    pub cached: Option<f64>,
    pub output: f64,
}

//! `cli: gemini`: Gemini CLI, headless. Its output gives tokens only at the very end, and without
//! the thinking that is billed too, so they come from its telemetry, which goes to a file.

use std::collections::BTreeMap;
use std::mem;

use serde_json::{Map, Value, json};

use super::{Adapter, Ending, Invocation, Package, Spent, Start, refusal, tool_call};
use crate::card::{OrderedAgent, RunResult};
use crate::config::{Cli, McpServer};
use crate::runner::failure::Failure;
use crate::runner::log::Log;

const PACKAGE: Package = Package { name: "@google/gemini-cli", version: "0.72.0" };

const ARGUMENTS: [&str; 2] = ["--output-format=stream-json", "--approval-mode=yolo"];

const VARIABLES: [(&str, &str); 6] = [
    // With `--skip-trust` instead, it ignores the repository's settings.
    ("GEMINI_CLI_TRUST_WORKSPACE", "true"),
    ("GEMINI_TELEMETRY_ENABLED", "true"),
    ("GEMINI_TELEMETRY_TARGET", "local"),
    ("GEMINI_TELEMETRY_LOG_PROMPTS", "false"),
    // Otherwise it starts a second time, to choose its own heap size.
    ("GEMINI_CLI_NO_RELAUNCH", "true"),
    ("NO_BROWSER", "true"),
];

/// How lines begin that every run prints and that ask nothing of anyone.
const NOISE: [&str; 5] =
    ["Warning: 256-color", "YOLO mode", "Ripgrep is", "The 'metricReader'", "    at "];

/// Its exit code when it cannot sign in.
const NOT_SIGNED_IN: i32 = 41;

pub struct Gemini {
    agent: OrderedAgent,
    spent: Spent,
    /// What the model has said of a line that is not yet complete.
    saying: String,
    /// What the model has said since the last event that is in the transcript.
    speech: String,
    /// The tools of the calls under way, by the call's id.
    calls: BTreeMap<String, String>,
    denied: Vec<String>,
    /// The message that it closed with, if it failed.
    error: Option<String>,
}

impl Gemini {
    pub fn new(agent: OrderedAgent) -> Self {
        let (spent, saying, speech, calls, denied) = Default::default();
        Self { agent, spent, saying, speech, calls, denied, error: None }
    }
}

impl Adapter for Gemini {
    fn invocation(&self, start: &Start) -> Result<Invocation, Failure> {
        let Start { order, folder, .. } = start;
        let (own, ledger) = (folder.join(".gemini"), folder.join("telemetry.json"));
        let mut call = Invocation::agent("gemini", Some(PACKAGE), &ARGUMENTS);
        VARIABLES.into_iter().for_each(|(name, value)| call.set(name, value));
        call.set("GEMINI_CLI_HOME", folder);
        call.set("GEMINI_TELEMETRY_OUTFILE", &ledger);
        call.ledger = Some(ledger);
        call.skills = Some(own.join("skills"));
        call.arguments.extend(self.agent.model.iter().map(|model| format!("--model={model}")));
        // An empty list would allow every server that the repository's settings name.
        let allowed = std::iter::once("none").chain(order.mcp.keys().map(String::as_str));
        call.arguments.extend(allowed.map(|name| format!("--allowed-mcp-server-names={name}")));

        let mut sign_in = "gemini-api-key";
        if let Some(address) = &self.agent.base_url {
            call.set("GOOGLE_GEMINI_BASE_URL", address);
            // A local model needs no key, but Gemini CLI does not start without one. A secret replaces this.
            call.set("GEMINI_API_KEY", "none");
        } else if let (None, Some(login)) =
            (start.secret("GEMINI_API_KEY"), start.secret("GEMINI_OAUTH_CREDS"))
        {
            sign_in = "oauth-personal";
            call.files.push((own.join("oauth_creds.json"), login.to_owned()));
        }

        // Its file tools reach only these. It puts variables in place of `${NAME}` anywhere in its settings.
        // The result's folder holds the card's files and the attachments too.
        let reach = [&start.workspace.display().to_string(), "${BELTLINE_RESULT}/.."];
        let servers = order.mcp.iter().map(|(name, server)| (name.clone(), mcp_server(server)));
        let settings = json!({
            "security": { "auth": { "selectedType": sign_in } },
            "privacy": { "usageStatisticsEnabled": false },
            "general": { "enableAutoUpdate": false, "enableAutoUpdateNotification": false },
            // A `.env` on the card's branch could otherwise configure it.
            "advanced": { "ignoreLocalEnv": true },
            "context": { "includeDirectories": reach, "includeDirectoryTree": false },
            "mcpServers": Map::from_iter(servers),
        });
        call.files.push((own.join("settings.json"), settings.to_string()));
        Ok(call)
    }

    fn read(&mut self, line: &str, log: &mut Log) {
        let event = serde_json::from_str::<Value>(line).unwrap_or_default();
        let text = |key: &str| event[key].as_str().unwrap_or_default();
        if text("type").is_empty() {
            if !NOISE.iter().any(|noise| line.starts_with(noise)) {
                log.line(line);
            }
            return;
        }
        // Speech comes in pieces. Only in a whole line can a secret be found and blanked.
        let whole = if is_speech(&event) {
            self.saying += text("content");
            let rest = self.saying.split_off(self.saying.rfind('\n').map_or(0, |end| end + 1));
            mem::replace(&mut self.saying, rest)
        } else {
            mem::take(&mut self.saying)
        };
        whole.lines().for_each(|line| log.line(line));
        match text("type") {
            "tool_use" => {
                log.line(&tool_call(text("tool_name"), &event["parameters"]));
                self.calls.insert(text("tool_id").to_owned(), text("tool_name").to_owned());
            }
            "tool_result" => {
                let tool = self.calls.remove(text("tool_id"));
                self.denied.extend(tool.filter(|_| event["error"]["type"] == "policy_violation"));
            }
            "error" => log.line(text("message")),
            "result" if text("status") != "success" => {
                self.error =
                    Some(event["error"]["message"].as_str().unwrap_or_default().to_owned());
            }
            _ => {}
        }
    }

    /// Rejoins speech, since a secret that spans two pieces would not be blanked.
    fn transcribe(&mut self, line: Option<&str>) -> Option<String> {
        let event =
            line.and_then(|line| serde_json::from_str::<Value>(line).ok()).unwrap_or_default();
        if is_speech(&event) {
            self.speech += event["content"].as_str().unwrap_or_default();
            return None;
        }
        // A warning on standard error may come between two pieces.
        if self.speech.is_empty() || (line.is_some() && event["type"].is_null()) {
            return line.map(str::to_owned);
        }
        let speech = mem::take(&mut self.speech);
        Some(line.map(|line| format!("{speech}\n{line}")).unwrap_or(speech))
    }

    fn tally(&mut self, entry: &Value) {
        let answer = &entry["attributes"];
        if answer["event.name"] != "gemini_cli.api_response" {
            return;
        }
        let count = |kind: &str| answer[format!("{kind}_token_count")].as_u64();
        let with = |kind, more| Some(count(kind)?.saturating_add(count(more).unwrap_or(0)));
        self.spent.add(with("input", "tool"), count("cached_content"), with("output", "thoughts"));
        // The other roles choose a model, shorten the history and the like.
        if answer["role"] == "main" {
            self.spent.model = answer["model"].as_str().map(str::to_owned);
            *self.spent.turns.get_or_insert(0) += 1;
        }
    }

    fn conclude(&mut self, ending: Ending) -> Result<RunResult, Failure> {
        let verdict = match (&self.error, ending.status.code()) {
            (_, Some(NOT_SIGNED_IN)) => Err(refusal::failure(Cli::Gemini, Some(401), "")),
            (Some(message), code) => {
                // It exits with the HTTP status, of which an exit code holds only the low byte.
                let status = code.filter(|code| *code >= 400 - 256).map(|code| code as u64 + 256);
                Err(refusal::failure(Cli::Gemini, status, message))
            }
            (None, _) => ending.result(),
        };
        refusal::after_denials(verdict, self.denied.iter().map(String::as_str))
    }

    fn spent(&self) -> Option<Spent> {
        Some(self.spent.clone())
    }
}

fn is_speech(event: &Value) -> bool {
    event["type"] == "message" && event["role"] == "assistant"
}

fn mcp_server(server: &McpServer) -> Value {
    match &server.url {
        Some(url) => json!({ "httpUrl": url, "headers": server.headers }),
        None => json!({ "command": server.command, "args": server.args, "env": server.env }),
    }
}

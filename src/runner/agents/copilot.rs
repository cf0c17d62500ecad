//! `cli: copilot`: GitHub Copilot CLI, headless, with a token of its own and without GitHub's MCP
//! server. Its output gives no tokens, so they come from its telemetry, which goes to a file.

use std::collections::BTreeMap;

use serde_json::{Map, Value, json};

use super::{Adapter, Ending, Invocation, Package, Spent, Start, refusal, tool_call};
use crate::card::{OrderedAgent, RunResult};
use crate::config::{Cli, McpServer};
use crate::runner::failure::Failure;
use crate::runner::log::Log;

const PACKAGE: Package = Package { name: "@github/copilot", version: "1.0.102" };

const ARGUMENTS: [&str; 7] = [
    "--output-format=json",
    "--allow-all",
    "--no-ask-user",
    "--no-auto-update",
    "--no-remote-export",
    "--disable-builtin-mcps",
    "--disable-client-telemetry",
];

/// GitHub bills in AI credits, which Copilot counts in billionths.
const CREDITS_PER_USD: f64 = 100.0;
/// The smallest budget that it accepts.
const FEWEST_CREDITS: f64 = 30.0;

pub struct Copilot {
    agent: OrderedAgent,
    spent: Spent,
    /// Billionths of a credit, by the answers' sum, which can lack subagents', and by its own running total.
    billed: (f64, f64),
    /// The tools of the calls under way, by the call's id.
    calls: BTreeMap<String, String>,
    denied: Vec<String>,
    /// The HTTP status and the words of the latest error that no answer has followed.
    error: Option<(Option<u64>, String)>,
    /// Whether it has sent the brief. An error before that is plain text, not an event.
    begun: bool,
}

impl Copilot {
    pub fn new(agent: OrderedAgent) -> Self {
        let (spent, billed, calls, denied) = Default::default();
        Self { agent, spent, billed, calls, denied, error: None, begun: false }
    }
}

impl Adapter for Copilot {
    fn invocation(&self, start: &Start) -> Result<Invocation, Failure> {
        let Start { order, folder, .. } = start;
        let ledger = folder.join("telemetry.json");
        let mut call = Invocation::agent("copilot", Some(PACKAGE), &ARGUMENTS);
        call.set("COPILOT_HOME", folder);
        call.set("COPILOT_OTEL_FILE_EXPORTER_PATH", &ledger);
        call.ledger = Some(ledger);
        call.skills = Some(folder.join("skills"));
        call.arguments.extend(self.agent.model.iter().map(|model| format!("--model={model}")));
        call.arguments.push(format!("--secret-env-vars={}", Cli::Copilot.credentials().join(",")));
        match &self.agent.base_url {
            Some(address) => {
                call.set("COPILOT_PROVIDER_BASE_URL", address);
                call.set("COPILOT_OFFLINE", "true");
            }
            None => {
                let credits = (start.usd_left * CREDITS_PER_USD).max(FEWEST_CREDITS);
                call.arguments.push(format!("--max-ai-credits={credits:.0}"));
            }
        }
        let servers = order.mcp.iter().map(|(name, server)| (name.clone(), mcp_server(server)));
        let servers = json!({ "mcpServers": Map::from_iter(servers) });
        call.files.push((folder.join("mcp-config.json"), servers.to_string()));
        Ok(call)
    }

    fn read(&mut self, line: &str, log: &mut Log) {
        let Ok(event) = serde_json::from_str::<Value>(line) else {
            if !self.begun && (self.error.is_some() || line.starts_with("Error: ")) {
                self.error.get_or_insert_default().1.extend([line, "\n"]);
            }
            return log.line(line);
        };
        let data = &event["data"];
        let text = |key: &str| data[key].as_str().unwrap_or_default();
        match event["type"].as_str().unwrap_or_default() {
            "user.message" => self.begun = true,
            "assistant.message" => {
                self.error = None;
                text("content").lines().for_each(|line| log.line(line));
            }
            "tool.execution_start" => {
                log.line(&tool_call(text("toolName"), &data["arguments"]));
                self.calls.insert(text("toolCallId").to_owned(), text("toolName").to_owned());
            }
            "tool.execution_complete" => {
                let tool = self.calls.remove(text("toolCallId"));
                self.denied.extend(tool.filter(|_| data["error"]["code"] == "denied"));
            }
            "session.mcp_server_status_changed" if text("status") != "pending" => {
                let (name, status) = (text("serverName"), text("status"));
                log.line(format!("MCP server {name}: {status}. {}", text("error")).trim_end());
            }
            "session.info" | "session.warning" => log.line(text("message")),
            "session.usage_checkpoint" => {
                self.billed.1 = data["totalNanoAiu"].as_f64().unwrap_or(self.billed.1);
            }
            "session.error" => {
                log.line(text("message"));
                let words = format!("{}: {}", text("errorType"), text("message"));
                self.error = Some((data["statusCode"].as_u64(), words));
            }
            _ => {}
        }
    }

    fn tally(&mut self, entry: &Value) {
        let answer = &entry["attributes"];
        let count = |kind: &str| answer[format!("gen_ai.usage.{kind}_tokens")].as_u64();
        // Other spans repeat the answers' figures as totals.
        if answer["gen_ai.operation.name"] == "chat" && count("input").is_some() {
            self.spent.add(count("input"), count("cache_read.input"), count("output"));
            self.spent.model = answer["gen_ai.response.model"].as_str().map(str::to_owned);
            *self.spent.turns.get_or_insert(0) += 1;
            self.billed.0 += answer["github.copilot.nano_aiu"].as_f64().unwrap_or(0.0);
        }
    }

    fn conclude(&mut self, ending: Ending) -> Result<RunResult, Failure> {
        let verdict = match &self.error {
            Some((status, words))
                if !matches!(ending.written, Ok(Some(_))) || !ending.status.success() =>
            {
                // When it cannot sign in it gives no status, and names its token even in an outage.
                let signs =
                    [("network fetch failed", 503), ("login (5", 503), ("_GITHUB_TOKEN", 401)];
                let sign = signs.into_iter().find(|(sign, _)| words.contains(sign));
                let status = status.or(sign.map(|(_, status)| status));
                Err(refusal::failure(Cli::Copilot, status, words))
            }
            _ => ending.result(),
        };
        refusal::after_denials(verdict, self.denied.iter().map(String::as_str))
    }

    fn spent(&self) -> Option<Spent> {
        // It says 0 where it does not know: at a `base-url`, and on a plan that counts requests.
        let usd = self.billed.0.max(self.billed.1) / 1e9 / CREDITS_PER_USD;
        Some(Spent { usd: (usd > 0.0).then_some(usd), ..self.spent.clone() })
    }
}

/// Copilot itself puts variables in place of `${NAME}`.
fn mcp_server(server: &McpServer) -> Value {
    let mut entry = match &server.url {
        Some(url) => json!({ "type": "http", "url": url, "headers": server.headers }),
        None => json!({ "command": server.command, "args": server.args, "env": server.env }),
    };
    entry["tools"] = json!(["*"]);
    entry
}

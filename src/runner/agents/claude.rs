//! `cli: claude`: Claude Code, headless. It calls a run a success even when the API refused it or the
//! model ignored the schema, so the verdict comes only from its structured output.

use std::collections::BTreeMap;

use serde_json::{Map, Value, json};

use super::{Adapter, Ending, Invocation, Package, Spent, Start, items, refusal, tool_call};
use crate::card::{OrderedAgent, RunResult};
use crate::config::{Cli, McpServer};
use crate::runner::failure::Failure;
use crate::runner::form::Form;
use crate::runner::log::Log;
use crate::runner::verdict;

const PACKAGE: Package = Package { name: "@anthropic-ai/claude-code", version: "2.1.358" };

const ARGUMENTS: [&str; 6] = [
    "--print",
    "--output-format=stream-json",
    "--verbose",
    "--permission-mode=acceptEdits",
    "--strict-mcp-config",
    "--no-session-persistence",
];

/// `bypassPermissions` is refused to root, which container jobs are, so the tools are allowed by name.
const TOOLS: &str = "Bash,Edit,Read,Skill,WebFetch,WebSearch,Write";

pub struct Claude {
    agent: OrderedAgent,
    /// The model that Claude Code says it uses.
    model: Option<String>,
    /// Each answer's `usage` by its id. An answer comes in one event for each of its blocks.
    answers: BTreeMap<String, Value>,
    /// The kind of the API error in the latest message.
    error: String,
    /// The MCP servers that did not start. Claude Code goes on without them.
    missing: Vec<String>,
    /// The closing `result` event, or null.
    closing: Value,
}

impl Claude {
    pub fn new(agent: OrderedAgent) -> Self {
        let (answers, error, missing) = Default::default();
        Self { agent, model: None, answers, error, missing, closing: Value::Null }
    }
}

impl Adapter for Claude {
    fn reporting(&self) -> &'static str {
        "When you are done, call the StructuredOutput tool with these fields:"
    }

    fn invocation(&self, start: &Start) -> Result<Invocation, Failure> {
        let Start { order, folder, .. } = start;
        let mut call = Invocation::agent("claude", Some(PACKAGE), &ARGUMENTS);
        call.set("CLAUDE_CONFIG_DIR", folder);
        call.set("CLAUDE_CODE_DISABLE_NONESSENTIAL_TRAFFIC", "1");
        call.skills = Some(folder.join("skills"));

        let servers = order.mcp.iter().map(|(name, server)| (name.clone(), mcp_server(server)));
        let mcp = folder.join("mcp.json");
        let tools = String::from_iter(order.mcp.keys().map(|name| format!(",mcp__{name}")));
        call.arguments.extend([
            format!("--json-schema={}", Form::of(order).schema()),
            format!("--allowedTools={TOOLS}{tools}"),
            format!("--mcp-config={}", mcp.display()),
            // Unless told, Claude Code edits only where it starts.
            format!("--add-dir={}", start.workspace.display()),
        ]);
        call.files.push((mcp, json!({ "mcpServers": Map::from_iter(servers) }).to_string()));
        call.arguments.extend(self.agent.model.iter().map(|model| format!("--model={model}")));

        // It counts at Anthropic's prices, and refuses a budget of nothing.
        if self.agent.base_url.is_none() || self.agent.prices.is_none() {
            call.arguments.push(format!("--max-budget-usd={:.4}", start.usd_left.max(0.0001)));
        }
        if let Some(address) = &self.agent.base_url {
            call.set("ANTHROPIC_BASE_URL", address);
            // Only Anthropic's API can hold tools back until the model searches for them.
            call.set("ENABLE_TOOL_SEARCH", "false");
            // A local model needs no key, but Claude Code does not start without one.
            if Cli::Claude.credentials().iter().all(|name| start.secret(name).is_none()) {
                call.set("ANTHROPIC_AUTH_TOKEN", "none");
            }
        }
        Ok(call)
    }

    fn read(&mut self, line: &str, log: &mut Log) {
        let Ok(event) = serde_json::from_str::<Value>(line) else { return log.line(line) };
        match event["type"].as_str() {
            Some("system") if event["subtype"] == "init" => {
                self.model = event["model"].as_str().map(str::to_owned);
                let failed = items(&event["mcp_servers"]).filter(|server| {
                    matches!(server["status"].as_str(), Some("failed" | "needs-auth"))
                });
                self.missing = failed.filter_map(|it| Some(it["name"].as_str()?.into())).collect();
            }
            Some("system") if event["subtype"] == "api_retry" => {
                log.line(&format!("Trying again after {}", event["error"]))
            }
            Some("assistant") => {
                let message = &event["message"];
                self.error = event["error"].as_str().unwrap_or_default().to_owned();
                if let Some(id) = message["id"].as_str().filter(|_| self.error.is_empty()) {
                    self.answers.insert(id.to_owned(), message["usage"].clone());
                }
                for block in items(&message["content"]) {
                    match (block["name"].as_str(), block["text"].as_str()) {
                        (Some(tool), _) => log.line(&tool_call(tool, &block["input"])),
                        (_, Some(text)) => log.line(text),
                        _ => {}
                    }
                }
            }
            Some("result") => {
                items(&event["errors"]).filter_map(Value::as_str).for_each(|error| log.line(error));
                self.closing = event;
            }
            _ => {}
        }
    }

    fn conclude(&mut self, ending: Ending) -> Result<RunResult, Failure> {
        let closing = &self.closing;
        let mut verdict = match &closing["structured_output"] {
            Value::Null if closing["is_error"] == true => {
                let said = closing["result"].as_str().or(closing["errors"][0].as_str());
                let message = format!("{} {}", self.error, said.unwrap_or_default());
                Err(refusal::failure(Cli::Claude, closing["api_error_status"].as_u64(), &message))
            }
            Value::Null => ending.result(),
            output => verdict::from_json(output.clone()),
        };
        if !self.missing.is_empty() {
            let (Ok(RunResult { report: text, .. }) | Err(Failure { why: text, .. })) =
                &mut verdict;
            let names = self.missing.join(", ");
            *text += &format!("\n\nClaude Code worked without these MCP servers: {names}.");
        }
        let denied = items(&closing["permission_denials"]);
        refusal::after_denials(verdict, denied.filter_map(|denial| denial["tool_name"].as_str()))
    }

    /// Without `prices` it has been given the budget, and knows its cost better than an assumed rate
    /// does. Once it has closed, it spends no more.
    fn spending(&self) -> Option<Spent> {
        self.spent().filter(|_| self.agent.prices.is_some() && self.closing.is_null())
    }

    fn spent(&self) -> Option<Spent> {
        let mut spent = Spent {
            model: self.model.clone(),
            turns: self.closing["num_turns"].as_u64(),
            usd: self.closing["total_cost_usd"].as_f64(),
            ..Spent::default()
        };
        let mut add = |usage: &Value, keys: [&str; 4]| {
            let [fresh, written, read, output] = keys.map(|key| usage[key].as_u64());
            let input = [fresh, written, read].into_iter().flatten().reduce(u64::saturating_add);
            spent.add(input, read, output);
        };
        // The closing figures count subagents too. A run that was stopped has only its answers'.
        if let Some(models) = self.closing["modelUsage"].as_object() {
            let keys =
                ["inputTokens", "cacheCreationInputTokens", "cacheReadInputTokens", "outputTokens"];
            models.values().for_each(|usage| add(usage, keys));
        } else if !self.answers.is_empty() {
            let keys = [
                "input_tokens",
                "cache_creation_input_tokens",
                "cache_read_input_tokens",
                "output_tokens",
            ];
            self.answers.values().for_each(|usage| add(usage, keys));
            spent.turns = Some(self.answers.len() as u64);
        }
        Some(spent)
    }
}

/// Claude Code itself puts variables in place of `${NAME}`.
fn mcp_server(server: &McpServer) -> Value {
    match &server.url {
        Some(url) => json!({ "type": "http", "url": url, "headers": server.headers }),
        None => json!({ "command": server.command, "args": server.args, "env": server.env }),
    }
}

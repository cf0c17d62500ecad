//! `cli: cursor`: Cursor's CLI, headless. Untested: it comes only from Cursor's own site, so this
//! follows its documented flags and published samples of its output, and has never run the program.

use serde_json::{Map, Value, json};

use super::{Adapter, Ending, Invocation, Spent, Start, items, refusal, tool_call};
use crate::card::{OrderedAgent, RunResult};
use crate::config::{Cli, McpServer};
use crate::runner::failure::Failure;
use crate::runner::log::Log;

/// Its own sandbox cannot start inside the runner's.
const ARGUMENTS: [&str; 6] = [
    "--print",
    "--output-format=stream-json",
    "--force",
    "--trust",
    "--approve-mcps",
    "--sandbox=disabled",
];

pub struct Cursor {
    agent: OrderedAgent,
    spent: Spent,
    denied: Vec<String>,
    /// The plain text since its latest event. It gives its errors that way.
    complaint: String,
    /// Whether it closed with a `result` event that is no error.
    finished: bool,
}

impl Cursor {
    pub fn new(agent: OrderedAgent) -> Self {
        let (spent, denied, complaint) = Default::default();
        Self { agent, spent, denied, complaint, finished: false }
    }

    /// A call is an object such as `{"shellToolCall": {"args": …, "result": …}}`.
    fn read_call(&mut self, event: &Value, log: &mut Log) {
        let fields = event["tool_call"].as_object().into_iter().flatten();
        for (tool, call) in
            fields.filter_map(|(key, call)| Some((key.strip_suffix("ToolCall")?, call)))
        {
            let mut outcomes = call["result"].as_object().into_iter().flat_map(Map::keys);
            if event["subtype"] == "started" {
                log.line(&tool_call(tool, &call["args"]));
            } else if outcomes.any(|outcome| outcome == "rejected" || outcome.ends_with("Denied")) {
                self.denied.push(tool.to_owned());
            }
        }
    }
}

impl Adapter for Cursor {
    fn invocation(&self, Start { order, folder, .. }: &Start) -> Result<Invocation, Failure> {
        let mut call = Invocation::agent("cursor-agent", None, &ARGUMENTS);
        call.set("CURSOR_CONFIG_DIR", folder);
        call.arguments.extend(self.agent.model.iter().map(|model| format!("--model={model}")));
        if !(order.mcp.is_empty() && order.skills.is_empty()) {
            // Except through a plugin, it takes these only from the repository and the real home.
            let plugin = folder.join("plugin");
            let servers = order.mcp.iter().map(|(name, server)| (name.clone(), mcp_server(server)));
            let mut servers = json!({ "mcpServers": Map::from_iter(servers) }).to_string();
            for secret in order.mcp.values().flat_map(|server| &server.secrets) {
                servers = servers.replace(&format!("${{{secret}}}"), &format!("${{env:{secret}}}"));
            }
            call.files.extend([
                (
                    plugin.join(".cursor-plugin/plugin.json"),
                    json!({ "name": "station" }).to_string(),
                ),
                (plugin.join("mcp.json"), servers),
            ]);
            call.skills = Some(plugin.join("skills"));
            call.arguments.push(format!("--plugin-dir={}", plugin.display()));
        }
        Ok(call)
    }

    fn read(&mut self, line: &str, log: &mut Log) {
        let Ok(event) = serde_json::from_str::<Value>(line) else {
            if self.complaint.len() < 4096 {
                self.complaint.extend([line, "\n"]);
            }
            return log.line(line);
        };
        self.complaint.clear();
        match event["type"].as_str().unwrap_or_default() {
            "system" if event["subtype"] == "init" => {
                self.spent.model = event["model"].as_str().map(str::to_owned);
            }
            "assistant" => {
                *self.spent.turns.get_or_insert(0) += 1;
                let blocks = items(&event["message"]["content"]);
                blocks.filter_map(|block| block["text"].as_str()).for_each(|text| log.line(text));
            }
            "tool_call" => self.read_call(&event, log),
            "result" => {
                let keys = ["inputTokens", "cacheWriteTokens", "cacheReadTokens", "outputTokens"];
                let [fresh, written, read, output] = keys.map(|key| event["usage"][key].as_u64());
                let input =
                    [fresh, written, read].into_iter().flatten().reduce(u64::saturating_add);
                self.spent.add(input, read, output);
                self.finished = event["is_error"] != true;
                self.complaint.extend(event["result"].as_str().filter(|_| !self.finished));
            }
            _ => {}
        }
    }

    fn conclude(&mut self, ending: Ending) -> Result<RunResult, Failure> {
        let verdict = if self.finished || self.complaint.is_empty() {
            ending.result()
        } else {
            let status = self.complaint.contains("API key is invalid").then_some(401);
            Err(refusal::failure(Cli::Cursor, status, &self.complaint))
        };
        refusal::after_denials(verdict, self.denied.iter().map(String::as_str))
    }

    fn spent(&self) -> Option<Spent> {
        Some(self.spent.clone())
    }
}

fn mcp_server(server: &McpServer) -> Value {
    match &server.url {
        Some(url) => json!({ "url": url, "headers": server.headers }),
        None => json!({ "command": server.command, "args": server.args, "env": server.env }),
    }
}

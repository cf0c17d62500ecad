//! `cli: codex`: OpenAI's Codex, headless. Its last message is the result. It reports errors in a good
//! run too, so only `turn.failed` is a failure.

use anyhow::Context;
use serde_json::{Value, json};

use super::{Adapter, Ending, Invocation, Package, Spent, Start, items, refusal, tool_call};
use crate::card::{OrderedAgent, RunResult, fenced};
use crate::config::Cli;
use crate::runner::failure::Failure;
use crate::runner::form::Form;
use crate::runner::log::Log;
use crate::runner::{environment, verdict};

const PACKAGE: Package = Package { name: "@openai/codex", version: "0.177.4" };

/// The runner isolates it. Its own sandbox would not start inside ours, nor where ours cannot.
const ARGUMENTS: [&str; 3] = ["exec", "--json", "--sandbox=danger-full-access"];

pub struct Codex {
    agent: OrderedAgent,
    /// From the closing event, which a run that failed or was stopped does not have.
    closing: Spent,
    /// From its session files, which have each answer, those to subagents too.
    tallied: Spent,
    last_message: String,
    /// Why the turn failed.
    error: Option<String>,
    /// Why it could not start a turn, which it says in plain text.
    unstarted: Option<String>,
    denied: Vec<&'static str>,
}

impl Codex {
    pub fn new(agent: OrderedAgent) -> Self {
        let (closing, tallied, last_message, error, unstarted, denied) = Default::default();
        Self { agent, closing, tallied, last_message, error, unstarted, denied }
    }

    fn item(&mut self, item: &Value, is_done: bool, log: &mut Log) {
        let text = |key| item[key].as_str().unwrap_or_default();
        match (text("type"), is_done) {
            ("agent_message", true) => {
                self.last_message = text("text").to_owned();
                log.line(text("text"));
            }
            ("command_execution", false) => log.line(&tool_call("shell", item)),
            ("command_execution", true) if text("status") == "declined" => {
                self.denied.push("shell")
            }
            ("file_change", true) => {
                items(&item["changes"]).for_each(|change| log.line(&tool_call("edit", change)))
            }
            ("mcp_tool_call", false) => {
                let tool = format!("{} {}", text("server"), text("tool"));
                log.line(&tool_call(&tool, &item["arguments"]))
            }
            ("web_search", true) => log.line(&tool_call("search", item)),
            ("error", true) => log.line(text("message")),
            _ => {}
        }
    }
}

impl Adapter for Codex {
    fn reporting(&self) -> &'static str {
        "When you are done, give as your last message only a JSON object with these fields (null for one that you \
         leave out):"
    }

    fn invocation(&self, start: &Start) -> Result<Invocation, Failure> {
        let Start { order, folder, .. } = start;
        let mut call = Invocation::agent("codex", Some(PACKAGE), &ARGUMENTS);
        call.set("CODEX_HOME", folder);
        call.skills = Some(folder.join("skills"));
        call.ledger = Some(folder.join("sessions"));
        let schema = folder.join("result.schema.json");
        call.arguments.push(format!("--output-schema={}", schema.display()));
        call.files.push((schema, Form::of(order).strict_schema().to_string()));
        call.arguments.extend(self.agent.model.iter().map(|model| format!("--model={model}")));

        let mut config = json!({
            "approval_policy": "never",
            // A login shell's profile would replace the job's PATH.
            "allow_login_shell": false,
            "check_for_update_on_startup": false,
            "analytics": { "enabled": false },
            // With the last, an outage would last until the run's timeout.
            "features": { "apps": false, "plugins": false, "unbounded_connection_retries": false },
        });
        let key = start.secret("OPENAI_API_KEY");
        match (&self.agent.base_url, key, start.secret("CODEX_AUTH_JSON")) {
            (Some(address), ..) => {
                let mut provider =
                    json!({ "name": "base-url", "base_url": address, "wire_api": "responses" });
                if key.is_some() {
                    provider["env_key"] = "OPENAI_API_KEY".into();
                }
                config["model_provider"] = "beltline".into();
                config["model_providers"]["beltline"] = provider;
            }
            (_, Some(key), _) => call.set("CODEX_API_KEY", key),
            (_, _, Some(login)) => call.files.push((folder.join("auth.json"), login.to_owned())),
            _ => return Err(refusal::failure(Cli::Codex, Some(401), "")),
        }
        // Codex gives a server few of its own variables unless told, and does not read `${NAME}`.
        let passed = environment::public(order).into_keys();
        let passed = Vec::from_iter(passed.filter_map(|name| name.into_string().ok()));
        for (name, server) in &order.mcp {
            let server = server.filled(|secret| start.secret(secret).unwrap_or_default());
            let mut entry = match server.url {
                Some(url) => json!({ "url": url, "http_headers": server.headers }),
                None => json!({
                    "command": server.command, "args": server.args, "env": server.env,
                    "env_vars": ([&passed[..], &server.secrets].concat()),
                }),
            };
            entry["required"] = true.into();
            entry["default_tools_approval_mode"] = "approve".into();
            // It may have to be downloaded first.
            entry["startup_timeout_sec"] = 120.into();
            config["mcp_servers"][name] = entry;
        }
        let config = toml::to_string(&config).context("cannot write Codex's settings")?;
        call.files.push((folder.join("config.toml"), config));
        Ok(call)
    }

    fn read(&mut self, line: &str, log: &mut Log) {
        let Ok(event) = serde_json::from_str::<Value>(line) else {
            if let Some(why) = line.strip_prefix("Error") {
                self.unstarted =
                    Some(why.trim_start_matches([':', ' ']).chars().take(1000).collect());
            }
            return log.line(line);
        };
        match event["type"].as_str() {
            Some("item.started") => self.item(&event["item"], false, log),
            Some("item.completed") => self.item(&event["item"], true, log),
            Some("error") => log.line(event["message"].as_str().unwrap_or_default()),
            Some("turn.completed") => count(&mut self.closing, &event["usage"]),
            Some("turn.failed") => {
                self.error = Some(event["error"]["message"].as_str().unwrap_or_default().into())
            }
            _ => {}
        }
    }

    fn tally(&mut self, entry: &Value) {
        let (payload, spent) = (&entry["payload"], &mut self.tallied);
        if entry["type"] == "turn_context" && spent.model.is_none() {
            spent.model = payload["model"].as_str().map(str::to_owned);
        } else if entry["type"] == "token_usage_record" {
            count(spent, &payload["usage"]);
            spent.turns = Some(spent.turns.unwrap_or(0) + 1);
        }
    }

    fn conclude(&mut self, ending: Ending) -> Result<RunResult, Failure> {
        if let Some(why) = self.unstarted.as_ref().filter(|_| self.tallied.model.is_none()) {
            return Err(Failure::new(None, format!("Codex did not start:\n\n{}", fenced(why))));
        }
        // A local model may fence its answer, whatever the schema.
        let answer = self.last_message.trim().trim_start_matches("```json").trim_matches('`');
        let verdict = match (&self.error, serde_json::from_str(answer)) {
            (Some(error), _) => Err(refusal::failure(Cli::Codex, status_in(error), error)),
            (_, Ok(result @ Value::Object(_))) => verdict::from_json(result),
            _ => ending.result(),
        };
        refusal::after_denials(verdict, self.denied.iter().copied())
    }

    fn spent(&self) -> Option<Spent> {
        let fuller =
            if self.tallied.input < self.closing.input { &self.closing } else { &self.tallied };
        Some(Spent { model: self.tallied.model.clone(), ..fuller.clone() })
    }
}

fn count(spent: &mut Spent, usage: &Value) {
    let [input, cached, output] =
        ["input_tokens", "cached_input_tokens", "output_tokens"].map(|key| usage[key].as_u64());
    // Codex gives zeros for a server that reports no usage.
    if input > Some(0) {
        spent.add(input, cached, output);
    }
}

/// As in `unexpected status 401 Unauthorized` and `last status: 429 Too Many Requests`.
fn status_in(error: &str) -> Option<u64> {
    error.split_once("status")?.1.trim_start_matches([':', ' ']).get(..3)?.parse().ok()
}

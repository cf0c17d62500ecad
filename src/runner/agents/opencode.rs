//! `cli: opencode`: opencode, headless, with any provider's model. It takes no schema and no budget,
//! and reports each step's tokens and cost as the step ends.

use serde_json::{Map, Value, json};

use super::{Adapter, Ending, Invocation, Package, Spent, Start, refusal, tool_call};
use crate::card::{Fault, OrderedAgent, RunResult};
use crate::config::{Cli, McpServer};
use crate::runner::failure::Failure;
use crate::runner::log::Log;

const PACKAGE: Package = Package { name: "opencode-ai", version: "1.19.5" };

/// `--auto` grants what it would ask a person for. Without a title it pays a model to write one.
const ARGUMENTS: [&str; 5] = ["run", "--pure", "--auto", "--format=json", "--title=Beltline"];

/// The provider that stands for `base-url`.
const LOCAL: &str = "base-url";

/// Long enough for `npx` to download a server.
const MCP_MILLISECONDS: u32 = 180_000;

pub struct Opencode {
    agent: OrderedAgent,
    spent: Spent,
    denied: Vec<String>,
    /// The first `error` that no later step got past.
    error: Option<Value>,
}

impl Opencode {
    pub fn new(agent: OrderedAgent) -> Self {
        Self { agent, spent: Spent::default(), denied: Vec::new(), error: None }
    }

    fn credentials(&self) -> Vec<&'static str> {
        Cli::Opencode.credentials_for(self.agent.model.as_deref(), self.agent.base_url.is_some())
    }

    fn count(&mut self, step: &Value) {
        let total = |paths: &[&str]| {
            let counts = paths.iter().filter_map(|path| step["tokens"].pointer(path)?.as_u64());
            counts.reduce(u64::saturating_add)
        };
        let input = total(&["/input", "/cache/read", "/cache/write"]);
        // Zero stands both for a provider that counts nothing and for a price that is not known.
        if input > Some(0) {
            self.spent.add(input, total(&["/cache/read"]), total(&["/output", "/reasoning"]));
        }
        if let Some(usd) = step["cost"].as_f64().filter(|usd| *usd > 0.0) {
            *self.spent.usd.get_or_insert(0.0) += usd;
        }
        *self.spent.turns.get_or_insert(0) += 1;
    }

    fn failure(&self, error: &Value) -> Failure {
        let (name, data) = (error["name"].as_str().unwrap_or_default(), &error["data"]);
        let message = data["message"].as_str().unwrap_or(name);
        // The server that it means is its own, and it keeps the cause to itself.
        if name == "UnknownError" && data["ref"].is_string() {
            let why = "opencode stopped with an internal error. It does so when it does not know the \
                       `model`, or has no login for the model's provider; check both.";
            return Failure::new(None, why);
        }
        let status = data["statusCode"].as_u64().or((name == "ProviderAuthError").then_some(401));
        refusal::failure_with(&self.credentials(), status, message)
    }
}

impl Adapter for Opencode {
    fn invocation(&self, start: &Start) -> Result<Invocation, Failure> {
        let Some(model) = &self.agent.model else {
            return Err(Failure::new(None, "An opencode agent needs a `model`."));
        };
        let mut call = Invocation::agent("opencode", Some(PACKAGE), &ARGUMENTS);
        call.set("OPENCODE_CONFIG_DIR", start.folder);
        call.set("OPENCODE_DB", ":memory:");
        call.set("OPENCODE_DISABLE_AUTOUPDATE", "1");
        call.set("OPENCODE_DISABLE_LSP_DOWNLOAD", "1");
        call.skills = Some(start.folder.join("skills"));

        let servers = start.order.mcp.iter();
        let servers = servers.map(|(name, server)| (name.clone(), mcp_server(server, start)));
        let mut settings = json!({
            "share": "disabled",
            "snapshot": false,
            // What a subagent uses is not reported, so it would escape every budget.
            "permission": { "task": "deny" },
            "mcp": Map::from_iter(servers),
        });
        let credentials = self.credentials();
        let secret = credentials.iter().find_map(|name| start.secret(name));
        if let Some(address) = &self.agent.base_url {
            call.set("OPENCODE_DISABLE_MODELS_FETCH", "1");
            call.arguments.push(format!("--model={LOCAL}/{model}"));
            settings["provider"][LOCAL] = json!({
                "npm": "@ai-sdk/openai-compatible",
                "options": { "baseURL": address, "apiKey": secret.unwrap_or("none") },
                "models": { model: {} },
            });
        } else if secret.is_none() && credentials.len() > 1 {
            // The provider is one that needs a key, and opencode would not say that it is missing.
            let names = credentials.join("` or `");
            let why = format!("The agent has no key. Set the repository secret `{names}`.");
            return Err(Failure::new(Fault::BadKey, why));
        } else {
            call.arguments.push(format!("--model={model}"));
        }
        call.files.push((start.folder.join("opencode.json"), settings.to_string()));
        Ok(call)
    }

    fn read(&mut self, line: &str, log: &mut Log) {
        let Ok(event) = serde_json::from_str::<Value>(line) else { return log.line(line) };
        let (part, state) = (&event["part"], &event["part"]["state"]);
        match event["type"].as_str() {
            Some("step_start") => self.error = None,
            Some("step_finish") => self.count(part),
            Some("text") => log.line(part["text"].as_str().unwrap_or_default()),
            Some("tool_use") => {
                let tool = part["tool"].as_str().unwrap_or_default();
                log.line(&tool_call(tool, &state["input"]));
                // A call that it cannot make comes as a call of the tool `invalid`.
                let unmade = state["input"]["error"].as_str().filter(|_| tool == "invalid");
                let Some(error) = state["error"].as_str().or(unmade) else { return };
                if error.starts_with("The user has specified a rule") {
                    log.line("  Denied by a rule.");
                    self.denied.push(tool.to_owned());
                } else {
                    log.line(&format!("  {}", error.lines().next().unwrap_or_default()));
                }
            }
            Some("error") => {
                self.error.get_or_insert_with(|| event["error"].clone());
            }
            _ => {}
        }
    }

    fn conclude(&mut self, ending: Ending) -> Result<RunResult, Failure> {
        let verdict = match &self.error {
            Some(error) => Err(self.failure(error)),
            None => ending.result(),
        };
        refusal::after_denials(verdict, self.denied.iter().map(String::as_str))
    }

    fn spent(&self) -> Option<Spent> {
        Some(self.spent.clone())
    }
}

/// opencode's own `{env:NAME}` pastes a value into the JSON unescaped, so secrets are filled in here.
fn mcp_server(server: &McpServer, start: &Start) -> Value {
    let McpServer { command, args, env, url, headers, .. } =
        server.filled(|name| start.secret(name).unwrap_or_default());
    let mut entry = match url {
        // Nobody is there to finish a sign-in in a browser.
        Some(url) => json!({ "type": "remote", "url": url, "headers": headers, "oauth": false }),
        None => {
            let command = Vec::from_iter(command.into_iter().chain(args));
            json!({ "type": "local", "command": command, "environment": env })
        }
    };
    entry["timeout"] = MCP_MILLISECONDS.into();
    entry
}

//! `cli: claude`: Claude Code, headless. It calls a run a success even when the API refused it or the
//! model ignored the schema, so the verdict comes only from its structured output.

use std::collections::BTreeSet;
use std::path::PathBuf;

use serde_json::{Value, json};

use super::{Adapter, Ending, Invocation, Package};
use crate::card::{Fault, RunResult, Usage};
use crate::runner::failure::Failure;
use crate::runner::log::Log;
use crate::runner::verdict;

const PACKAGE: Package = Package { name: "@anthropic-ai/claude-code", version: "2.1.358" };

/// `bypassPermissions` is refused to root, which container jobs are, so the tools are allowed by name.
const ARGUMENTS: [&str; 7] = [
    "--print",
    "--output-format=stream-json",
    "--verbose",
    "--permission-mode=acceptEdits",
    "--allowedTools=Bash,Read,WebFetch,WebSearch",
    "--strict-mcp-config",
    "--no-session-persistence",
];

pub struct Claude {
    /// The model that was asked for, until Claude Code says which it uses.
    model: Option<String>,
    choices: Vec<String>,
    /// The repository's root, if work starts below it. Unless told, Claude Code edits only where it starts.
    root: Option<PathBuf>,
    /// The kind of the API error in the latest message.
    error: Option<String>,
    /// The closing `result` event, or null.
    closing: Value,
}

impl Claude {
    pub fn new(model: Option<String>, choices: Vec<String>, root: Option<PathBuf>) -> Self {
        Self { model, choices, root, error: None, closing: Value::Null }
    }

    fn failure(&self) -> Failure {
        let status = self.closing["api_error_status"].as_u64();
        match (self.error.as_deref(), status) {
            (Some("billing_error" | "rate_limit"), _) | (_, Some(402 | 429))
                if status != Some(529) =>
            {
                Failure::new(
                    Fault::UsageLimit,
                    "The model's account has reached a usage limit or is out of credit.",
                )
            }
            (Some("authentication_failed"), _) | (_, Some(401 | 403)) => Failure::new(
                Fault::BadKey,
                "Claude Code has no key, or its key was refused. \
                 Set the repository secret `ANTHROPIC_API_KEY` or `CLAUDE_CODE_OAUTH_TOKEN`.",
            ),
            (Some("server_error"), _) | (_, Some(500..)) => {
                Failure::new(Fault::Outage, "The model's provider is down or cannot be reached.")
            }
            _ => Failure::new(None, "Claude Code ended with an error."),
        }
    }

    /// Claude Code goes on as if nothing were wrong after it was denied a tool.
    fn denials(&self) -> String {
        let denied = items(&self.closing["permission_denials"])
            .filter_map(|denial| denial["tool_name"].as_str());
        let tools = Vec::from_iter(denied.collect::<BTreeSet<_>>()).join(", ");
        if tools.is_empty() {
            tools
        } else {
            format!("\n\nClaude Code was denied a use of: {tools}.")
        }
    }
}

impl Adapter for Claude {
    fn reporting(&self) -> &'static str {
        "When you are done, call the StructuredOutput tool with these fields:"
    }

    fn invocation(&self) -> Invocation {
        let mut schema = json!({
            "type": "object",
            "properties": {
                "outcome": { "type": "string", "enum": ["pass", "fail", "blocked"] },
                "report": { "type": "string" },
            },
            "required": ["outcome", "report"],
            "additionalProperties": false,
        });
        if !self.choices.is_empty() {
            schema["properties"]["choice"] = json!({ "type": "string", "enum": self.choices });
        }
        let mut arguments = Vec::from(ARGUMENTS.map(str::to_owned));
        arguments.push(format!("--json-schema={schema}"));
        arguments.extend(self.model.iter().map(|model| format!("--model={model}")));
        arguments.extend(self.root.iter().map(|root| format!("--add-dir={}", root.display())));
        let variables = &[("CLAUDE_CODE_DISABLE_NONESSENTIAL_TRAFFIC", "1")];
        Invocation {
            program: "claude",
            package: Some(PACKAGE),
            arguments,
            variables,
            reads_brief: true,
        }
    }

    fn read(&mut self, line: &str, log: &mut Log) {
        let Ok(event) = serde_json::from_str::<Value>(line) else { return log.line(line) };
        match event["type"].as_str() {
            Some("system") if event["subtype"] == "init" => {
                self.model = event["model"].as_str().map(str::to_owned)
            }
            Some("system") if event["subtype"] == "api_retry" => {
                log.line(&format!("Trying again after {}", event["error"]))
            }
            Some("assistant") => {
                self.error = event["error"].as_str().map(str::to_owned);
                items(&event["message"]["content"])
                    .filter_map(progress)
                    .for_each(|line| log.line(&line));
            }
            Some("result") => {
                items(&event["errors"]).filter_map(Value::as_str).for_each(|error| log.line(error));
                self.closing = event;
            }
            _ => {}
        }
    }

    fn conclude(&mut self, Ending { status, written, .. }: Ending) -> Result<RunResult, Failure> {
        if self.closing["is_error"] == true {
            return Err(self.failure());
        }
        let denials = self.denials();
        let mut result = match self
            .closing
            .get("structured_output")
            .filter(|output| !output.is_null())
        {
            Some(output) => verdict::from_json(output.clone())?,
            None => written?.ok_or_else(|| {
                Failure::new(None, format!("Claude Code ended ({status}) with no result.{denials}"))
            })?,
        };
        result.report += &denials;
        Ok(result)
    }

    fn usage(&self) -> Option<Usage> {
        // Unlike `usage`, this counts subagents too.
        let models = self.closing["modelUsage"].as_object();
        let total = |kinds: &[&str]| {
            let counts = models?
                .values()
                .flat_map(|model| kinds.iter().filter_map(|kind| model[kind].as_u64()));
            Some(counts.fold(0, u64::saturating_add))
        };
        Some(Usage {
            model: self.model.clone(),
            input_tokens: total(&[
                "inputTokens",
                "cacheReadInputTokens",
                "cacheCreationInputTokens",
            ]),
            output_tokens: total(&["outputTokens"]),
            turns: self.closing["num_turns"].as_u64(),
            usd: self.closing["total_cost_usd"].as_f64(),
        })
    }
}

fn items(list: &Value) -> impl Iterator<Item = &Value> {
    list.as_array().into_iter().flatten()
}

/// What the model said, or the tool that it called and on what.
fn progress(block: &Value) -> Option<String> {
    let Some(tool) = block["name"].as_str() else {
        return block["text"].as_str().map(str::to_owned);
    };
    let subject = ["command", "file_path", "pattern", "url", "query"]
        .iter()
        .find_map(|key| block["input"][key].as_str());
    Some(format!(
        "> {tool} {}",
        subject.and_then(|subject| subject.lines().next()).unwrap_or_default()
    ))
}

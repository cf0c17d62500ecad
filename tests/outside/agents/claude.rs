//! Claude Code, and Anthropic's Messages API for it to talk to.

use std::fs;
use std::os::unix::fs::PermissionsExt;

use axum::http::StatusCode;
use axum::response::{IntoResponse, Response};
use beltline::card::{Fault, Reported};
use beltline::sandbox::world::TreeChange;
use serde_json::{Value, json};

use super::Program;
use super::job::Job;
use crate::model::{INPUT_TOKENS, KEY, Model, OUTPUT_TOKENS, Request, Turn, events, refusal};
use crate::tools;

pub struct Claude;

suite!(Claude);

impl Program for Claude {
    const CLI: &str = "claude";
    const SECRET: &str = "ANTHROPIC_API_KEY";

    fn agent(url: &str) -> Value {
        json!({ "model": "claude-sonnet-4-6", "base-url": url })
    }

    fn answer(request: &Request) -> Response {
        messages(request, Request::turn)
    }

    fn shell(command: &str) -> Turn {
        Turn::call("Bash", json!({ "command": command }))
    }

    fn report(result: Value) -> Turn {
        Turn::call("StructuredOutput", result)
    }
}

fn messages(request: &Request, turn: fn(&Request, usize) -> Turn) -> Response {
    if request.path.split('?').next() != Some("/v1/messages") {
        return StatusCode::NOT_FOUND.into_response();
    }
    let n = request.count("messages", "role", "assistant");
    let (block, delta, stop) = match turn(request, n) {
        Turn::Refuse { status, message } => {
            let error = json!({ "type": "api_error", "message": message });
            return refusal(status, json!({ "type": "error", "error": error }));
        }
        Turn::Say(text) => (
            json!({ "type": "text", "text": "" }),
            json!({ "type": "text_delta", "text": text }),
            "end_turn",
        ),
        Turn::Call { tool, input } => (
            json!({ "type": "tool_use", "id": format!("toolu_{n}"), "name": tool, "input": {} }),
            json!({ "type": "input_json_delta", "partial_json": input.to_string() }),
            "tool_use",
        ),
    };
    let message = json!({
        "id": format!("msg_{n}"), "type": "message", "role": "assistant", "model": request.body["model"],
        "content": [], "stop_reason": null, "stop_sequence": null,
        "usage": { "input_tokens": INPUT_TOKENS, "output_tokens": 1 },
    });
    events([
        json!({ "type": "message_start", "message": message }),
        json!({ "type": "content_block_start", "index": 0, "content_block": block }),
        json!({ "type": "content_block_delta", "index": 0, "delta": delta }),
        json!({ "type": "content_block_stop", "index": 0 }),
        json!({ "type": "message_delta", "delta": { "stop_reason": stop }, "usage": { "output_tokens": OUTPUT_TOKENS } }),
        json!({ "type": "message_stop" }),
    ])
}

fn pass() -> Turn {
    Claude::report(json!({ "outcome": "pass", "report": "Done." }))
}

/// A job with no `prices`, and with `secret` set to the model's key.
async fn job(model: &Model, secret: &'static str) -> Job {
    let agent = json!({ "name": "dev", "cli": "claude", "model": "claude-sonnet-4-6", "base_url": model.url });
    let files = [
        TreeChange::file("api/README.md", "# API\n"),
        TreeChange::file(
            ".claude/settings.json",
            r#"{ "permissions": { "deny": ["Bash(touch *)"] } }"#,
        ),
    ];
    tools::program("claude");
    let mut job = Job::new(json!({ "agent": agent }), &files).await;
    job.variables.extend([("PATH", tools::search_path()), (secret, KEY.into())]);
    job.order["secrets"] = json!(["ANTHROPIC_API_KEY", "CLAUDE_CODE_OAUTH_TOKEN"]);
    job.order["env"] = json!({ "CLAUDE_CODE_MAX_RETRIES": "0", "HTTPS_PROXY": model.url, "NO_PROXY": "127.0.0.1" });
    job
}

#[tokio::test]
async fn edits_above_its_directory_hears_from_verify_and_can_only_choose_what_is_declared() {
    let choose =
        |choice| Claude::report(json!({ "outcome": "pass", "report": "Done.", "choice": choice }));
    let write = Turn::call("Write", json!({ "file_path": "../lock", "content": "1\n" }));
    let model = Model::start(Claude::answer, [write, choose("elsewhere"), choose("small")]).await;
    let mut job = job(&model, "CLAUDE_CODE_OAUTH_TOKEN").await;
    job.order["directory"] = "api".into();
    job.order["choices"] = json!(["small", "large"]);
    job.order["verify"] =
        json!([{ "run": "test -e ~/seen || { touch ~/seen; echo red $((6 * 7)); false; }" }]);
    let (result, log) = job.run().await;
    let verdict = (result.outcome, result.choice.as_deref());
    assert_eq!(verdict, (Reported::Pass, Some("small")), "{log}");
    assert_eq!(Vec::from_iter(result.files.iter().map(|file| &file.path)), ["lock"], "{log}");
    assert!(model.heard("red 42") && log.contains("> Write "), "{log}");
    assert!(result.usage.unwrap().usd > Some(0.0));
}

#[tokio::test]
async fn a_local_model_needs_no_key_and_may_call_an_mcp_tool() {
    let turns = [Turn::call("mcp__lore__recall", json!({})), pass()];
    let model = Model::start(|request| messages(request, Request::keyless_turn), turns).await;
    let mut job = job(&model, "UNUSED").await;
    job.order["isolate"] = false.into();
    job.order["mcp"] = json!({ "lore": { "command": "node", "args": [super::LORE] }, "broken": { "command": "false" } });
    let (result, log) = job.run().await;
    assert!(result.outcome == Reported::Pass && model.heard("The lore is old."), "{log}");
    assert!(result.report.ends_with("without these MCP servers: broken."), "{log}");
}

#[tokio::test]
async fn stops_when_the_cards_budget_is_spent_and_keeps_its_changes() {
    let model = Model::start(Claude::answer, vec![Claude::shell("echo 1 >> work"); 9]).await;
    let mut job = job(&model, Claude::SECRET).await;
    // An answer costs $0.0006.
    job.order["usd_left"] = 0.001.into();
    let (result, log) = job.run().await;
    assert_eq!(
        (result.outcome, result.fault, result.files.len()),
        (Reported::Error, None, 1),
        "{log}"
    );
    assert!(result.report.contains("budget"), "{}", result.report);
    assert_eq!(result.usage.unwrap().input_tokens, Some(2 * INPUT_TOKENS), "{log}");
}

#[tokio::test]
async fn a_usage_limit_an_outage_and_a_denied_tool_are_told_apart() {
    let refuse = |status, message| Turn::Refuse { status, message };
    for (turn, fault) in [
        (refuse(400, "Your credit balance is too low"), Fault::UsageLimit),
        (refuse(529, "Overloaded"), Fault::Outage),
        (Claude::shell("touch new"), Fault::DeniedTool),
    ] {
        let blocked = Claude::report(json!({ "outcome": "blocked", "report": "I cannot." }));
        let model = Model::start(Claude::answer, [turn, blocked]).await;
        let (result, log) = job(&model, Claude::SECRET).await.run().await;
        assert_eq!((result.outcome, result.fault), (Reported::Error, Some(fault)), "{log}");
    }
}

#[tokio::test]
async fn another_version_than_the_runners_is_installed_once_and_used() {
    let model = Model::start(Claude::answer, []).await;
    let mut job = job(&model, Claude::SECRET).await;
    job.order["worker"]["agent"]["version"] = "2.1.35".into();
    // A stand-in for npm installs a program that only says which package it is.
    let script = r#"#!/bin/bash
        mkdir -p node_modules/.bin && cd node_modules/.bin
        printf '#!/bin/sh\necho "I am %s"\n' "${@: -1}" > claude && chmod +x claude"#;
    let bin = job.path("home/bin");
    fs::create_dir(&bin).unwrap();
    fs::write(bin.join("npm"), script).unwrap();
    fs::set_permissions(bin.join("npm"), fs::Permissions::from_mode(0o755)).unwrap();
    let path = format!("{}:{}", bin.display(), tools::search_path().display());
    job.variables.insert("PATH", path.into());
    let (result, log) = job.run().await;
    assert!(result.report.contains("I am @anthropic-ai/claude-code@2.1.35\n"), "{log}");
    assert!(log.contains("Asking once more") && log.matches("Installing").count() == 1, "{log}");
}

//! Gemini CLI, and the Gemini API for it to talk to.

use axum::http::StatusCode;
use axum::response::{IntoResponse, Response};
use beltline::card::{Fault, Reported};
use beltline::sandbox::world::TreeChange;
use serde_json::{Value, json};

use super::Program;
use super::job::Job;
use crate::model::{INPUT_TOKENS, Model, OUTPUT_TOKENS, Request, Turn, events, refusal};
use crate::tools;

struct Gemini;

suite!(Gemini);

impl Program for Gemini {
    const CLI: &str = "gemini";
    const SECRET: &str = "GEMINI_API_KEY";

    fn agent(url: &str) -> Value {
        json!({ "model": "scripted", "base-url": url })
    }

    fn answer(request: &Request) -> Response {
        generate(request, Request::turn)
    }

    fn shell(command: &str) -> Turn {
        Turn::call("run_shell_command", json!({ "command": command }))
    }
}

fn generate(request: &Request, turn: fn(&Request, usize) -> Turn) -> Response {
    if !request.path.contains(":streamGenerateContent") {
        return StatusCode::NOT_FOUND.into_response();
    }
    let part = match turn(request, request.count("contents", "role", "model")) {
        Turn::Refuse { status, message } => {
            return refusal(status, json!({ "error": { "code": status, "message": message } }));
        }
        Turn::Say(text) => json!({ "text": text }),
        Turn::Call { tool, input } => json!({ "functionCall": { "name": tool, "args": input } }),
    };
    // Thinking is billed as output, but counted apart from it.
    let usage = json!({
        "promptTokenCount": INPUT_TOKENS, "candidatesTokenCount": OUTPUT_TOKENS - 5, "thoughtsTokenCount": 5,
        "totalTokenCount": INPUT_TOKENS + OUTPUT_TOKENS,
    });
    let candidate =
        json!({ "content": { "role": "model", "parts": [part] }, "finishReason": "STOP" });
    events([json!({ "candidates": [candidate], "usageMetadata": usage })])
}

/// A job that has no key, and its local model.
async fn job(turns: Vec<Turn>) -> (Model, Job) {
    let model = Model::start(|request| generate(request, Request::keyless_turn), turns).await;
    let agent =
        json!({ "name": "dev", "cli": "gemini", "model": "scripted", "base_url": model.url });
    let files = [
        TreeChange::file("api/lore.mjs", include_str!("lore.mjs")),
        TreeChange::file(".gemini/settings.json", r#"{ "general": { "maxAttempts": 1 } }"#),
    ];
    tools::program("gemini");
    let mut job = Job::new(json!({ "agent": agent }), &files).await;
    job.variables.insert("PATH", tools::search_path());
    (model, job)
}

#[tokio::test]
async fn a_local_model_needs_no_key_may_call_an_mcp_tool_and_edits_above_its_directory() {
    let (model, mut job) = job(vec![
        Turn::call("mcp_lore_recall", json!({})),
        Turn::call("write_file", json!({ "file_path": "../lock", "content": "1\n" })),
        Gemini::report(json!({ "outcome": "pass", "report": "Done." })),
    ])
    .await;
    job.order["directory"] = "api".into();
    job.order["mcp"] = json!({ "lore": { "command": "node", "args": ["lore.mjs"] } });
    let (result, log) = job.run().await;
    assert!(result.outcome == Reported::Pass && model.heard("The lore is old."), "{log}");
    assert_eq!(Vec::from_iter(result.files.iter().map(|file| &file.path)), ["lock"], "{log}");
    assert!(log.contains("> write_file ../lock") && !log.contains("YOLO"), "{log}");
}

#[tokio::test]
async fn a_usage_limit_and_an_outage_are_told_apart() {
    for (status, fault) in [(429, Fault::UsageLimit), (503, Fault::Outage)] {
        let (_model, mut job) = job(vec![Turn::Refuse { status, message: "Not now." }]).await;
        let (result, log) = job.run().await;
        assert_eq!((result.outcome, result.fault), (Reported::Error, Some(fault)), "{log}");
    }
}

#[tokio::test]
async fn a_run_that_is_killed_still_reports_its_tokens() {
    let noted =
        r#"until grep -qs input_token_count "$GEMINI_TELEMETRY_OUTFILE"; do sleep 0.2; done"#;
    let (_model, mut job) = job(vec![Gemini::shell(&format!("{noted}; kill -9 $PPID"))]).await;
    let (result, log) = job.run().await;
    assert!(result.outcome == Reported::Error && result.report.contains("SIGKILL"), "{log}");
    assert!(result.usage.unwrap().input_tokens >= Some(INPUT_TOKENS), "{log}");
}

//! Codex, and OpenAI's Responses API for it to talk to.

use axum::http::StatusCode;
use axum::response::{IntoResponse, Response};
use beltline::card::{Fault, Reported};
use serde_json::{Value, json};

use super::Program;
use super::job::Job;
use crate::model::{INPUT_TOKENS, Model, OUTPUT_TOKENS, Request, Turn, events, refusal};
use crate::tools;

struct Codex;

suite!(Codex);

impl Program for Codex {
    const CLI: &str = "codex";
    const SECRET: &str = "OPENAI_API_KEY";

    fn agent(url: &str) -> Value {
        json!({ "model": "scripted", "base-url": format!("{url}/v1") })
    }

    fn answer(request: &Request) -> Response {
        responses(request, Request::turn)
    }

    fn shell(command: &str) -> Turn {
        Turn::call("exec_command", json!({ "cmd": command }))
    }

    fn report(result: Value) -> Turn {
        Turn::Say(result.to_string())
    }
}

fn responses(request: &Request, turn: fn(&Request, usize) -> Turn) -> Response {
    if request.path != "/v1/responses" {
        return StatusCode::NOT_FOUND.into_response();
    }
    let n = request.count("input", "type", "function_call");
    let item = match turn(request, n) {
        Turn::Refuse { status, message } => {
            return refusal(status, json!({ "error": { "message": message } }));
        }
        Turn::Say(text) => json!({
            "type": "message", "id": format!("msg_{n}"), "role": "assistant",
            "content": [{ "type": "output_text", "text": text }],
        }),
        Turn::Call { tool, input } => {
            let (namespace, name) = tool.split_once('.').unzip();
            json!({
                "type": "function_call", "call_id": format!("call_{n}"), "namespace": namespace,
                "name": name.unwrap_or(&tool), "arguments": input.to_string(),
            })
        }
    };
    let usage = json!({
        "input_tokens": INPUT_TOKENS, "output_tokens": OUTPUT_TOKENS, "total_tokens": INPUT_TOKENS + OUTPUT_TOKENS,
    });
    let id = format!("resp_{n}");
    events([
        json!({ "type": "response.created", "response": { "id": id } }),
        json!({ "type": "response.output_item.done", "item": item }),
        json!({ "type": "response.completed", "response": { "id": id, "usage": usage } }),
    ])
}

/// A job with no `prices` and no key.
async fn job(model: &Model) -> Job {
    let address = format!("{}/v1", model.url);
    let agent = json!({ "name": "dev", "cli": "codex", "model": "scripted", "base_url": address });
    tools::program("codex");
    let mut job = Job::new(json!({ "agent": agent }), &[]).await;
    job.variables.insert("PATH", tools::search_path());
    job.order["env"] = json!({ "HTTPS_PROXY": model.url, "NO_PROXY": "127.0.0.1" });
    job
}

#[tokio::test]
async fn a_local_model_needs_no_key_may_call_an_mcp_tool_and_has_no_known_cost() {
    let report = Codex::report(json!({ "outcome": "pass", "report": "Done.", "choice": null }));
    let turns =
        [Turn::call("mcp__lore.recall", json!({})), Codex::shell("command -v codex"), report];
    let model = Model::start(|request| responses(request, Request::keyless_turn), turns).await;
    let mut job = job(&model).await;
    job.order["choices"] = json!(["small"]);
    job.order["isolate"] = false.into();
    job.order["mcp"] = json!({ "lore": { "command": "node", "args": [super::LORE] } });
    let (result, log) = job.run().await;
    assert_eq!((result.outcome, result.choice), (Reported::Pass, None), "{log}");
    assert!(model.heard("The lore is old.") && log.contains("> lore recall"), "{log}");
    assert!(model.heard(".bin/codex"), "its commands lost the job's PATH");
    let usage = result.usage.unwrap();
    assert_eq!((usage.input_tokens, usage.usd), (Some(3 * INPUT_TOKENS), None));
}

#[tokio::test]
async fn a_run_that_meets_a_usage_limit_keeps_its_changes_and_counts_what_it_used() {
    let limit = Turn::Refuse { status: 429, message: "Slow down." };
    let turns = [Codex::shell("touch one"), Codex::shell("touch two"), limit];
    let model = Model::start(|request| responses(request, Request::keyless_turn), turns).await;
    let (result, log) = job(&model).await.run().await;
    assert_eq!((result.fault, result.files.len()), (Some(Fault::UsageLimit), 2), "{log}");
    let usage = result.usage.unwrap();
    assert_eq!((usage.input_tokens, usage.turns), (Some(2 * INPUT_TOKENS), Some(2)));
}

#[tokio::test]
async fn an_mcp_server_that_does_not_start_is_named() {
    let model = Model::start(Codex::answer, []).await;
    let mut job = job(&model).await;
    job.order["mcp"] = json!({ "broken": { "command": "false" } });
    let (result, log) = job.run().await;
    let why = result.report.split("The end of its output").next().unwrap();
    assert!(why.contains("Codex did not start") && why.contains("broken"), "{log}");
}

#[tokio::test]
async fn a_seats_schema_is_strict_to_its_depth_and_null_leaves_a_findings_field_out() {
    /// OpenAI refuses an object that has an optional field or permits others.
    fn is_strict(schema: &Value) -> bool {
        let Some(fields) = schema["properties"].as_object() else {
            return schema.get("items").is_none_or(is_strict);
        };
        schema["additionalProperties"] == false
            && schema["required"].as_array().is_some_and(|names| names.len() == fields.len())
            && fields.values().all(is_strict)
    }
    let answer = |request: &Request| match is_strict(&request.body["text"]["format"]["schema"]) {
        true => responses(request, Request::keyless_turn),
        false => refusal(400, json!({ "error": { "message": "Invalid schema." } })),
    };
    let finding = json!({ "id": null, "severity": "major", "file": null, "line": null, "problem": "No test.", "fix": "Add one." });
    let report = Codex::report(json!({ "outcome": "fail", "report": "", "findings": [finding] }));
    let model = Model::start(answer, [report]).await;
    let mut job = job(&model).await;
    (job.order["seat"], job.order["fail_at"]) = ("security".into(), "major".into());
    job.order["isolate"] = false.into();
    let (result, log) = job.run().await;
    assert_eq!((result.outcome, result.findings.len()), (Reported::Fail, 1), "{log}");
    assert!(model.heard(r#""line":{"anyOf":[{"type":"integer"},{"type":"null"}]}"#));
}

//! opencode, with a model at a `base-url` and with a provider's.

use axum::response::Response;
use beltline::card::{Fault, Reported};
use beltline::sandbox::world::TreeChange;
use serde_json::{Value, json};

use super::claude::Claude;
use super::job::Job;
use super::{Program, chat};
use crate::model::{INPUT_TOKENS, KEY, Model, Request, Turn};
use crate::tools;

pub struct Opencode;

suite!(Opencode);

impl Program for Opencode {
    const CLI: &str = "opencode";
    const SECRET: &str = "OPENCODE_API_KEY";

    fn agent(url: &str) -> Value {
        json!({ "model": "scripted/coder:8b", "base-url": format!("{url}/v1"), "env": offline() })
    }

    fn answer(request: &Request) -> Response {
        chat::completions(request, Request::turn)
    }

    fn shell(command: &str) -> Turn {
        Turn::call("bash", json!({ "command": command, "description": "A command" }))
    }
}

/// Otherwise it fetches a list of models, and a library for plugins from npm.
fn offline() -> Value {
    json!({ "OPENCODE_DISABLE_MODELS_FETCH": "1", "NPM_CONFIG_OFFLINE": "true" })
}

fn pass() -> Turn {
    Opencode::report(json!({ "outcome": "pass", "report": "Done." }))
}

/// A job with no `prices` and no secret set. Its settings lack the `$schema` that opencode would add.
async fn job(model: &str, base_url: Option<String>) -> Job {
    tools::program("opencode");
    let agent = json!({ "name": "dev", "cli": "opencode", "model": model, "base_url": base_url });
    let rules = r#"{ "permission": { "bash": { "touch *": "deny" } } }"#;
    let files = [
        TreeChange::file("opencode.json", rules),
        TreeChange::file("lore.mjs", include_str!("lore.mjs")),
    ];
    let mut job = Job::new(json!({ "agent": agent }), &files).await;
    job.variables.insert("PATH", tools::search_path());
    job.order["secrets"] = json!(["ANTHROPIC_API_KEY", "OPENCODE_AUTH_CONTENT", "LORE_TOKEN"]);
    job.order["env"] = offline();
    job
}

async fn local(turns: impl IntoIterator<Item = Turn>) -> (Model, Job) {
    let model =
        Model::start(|request| chat::completions(request, Request::keyless_turn), turns).await;
    let job = job("scripted", Some(format!("{}/v1", model.url))).await;
    (model, job)
}

#[tokio::test]
async fn a_local_model_needs_no_key_has_no_known_cost_and_may_call_an_mcp_tool() {
    let (model, mut job) = local([Turn::call("lore_recall", json!({})), pass()]).await;
    job.variables.insert("LORE_TOKEN", r#"a "quoted" \token"#.into());
    job.order["mcp"] = json!({ "lore": {
        "command": "node", "args": ["lore.mjs"], "env": { "LORE": "${LORE_TOKEN}" }, "secrets": ["LORE_TOKEN"],
    } });
    let (result, log) = job.run().await;
    assert_eq!((result.outcome, result.files.len()), (Reported::Pass, 0), "{log}");
    assert!(model.heard("The lore is old.") && model.heard("a token of 17 characters"), "{log}");
    assert!(log.contains("> lore_recall\n") && log.contains("> bash echo"), "{log}");
    assert!(!model.heard(r#""name":"task""#), "a subagent's tokens would not be counted");
    let usage = result.usage.unwrap();
    assert_eq!(
        (usage.input_tokens, usage.turns, usage.usd),
        (Some(3 * INPUT_TOKENS), Some(3), None)
    );
}

#[tokio::test]
async fn a_providers_model_takes_its_key_or_a_login_and_reports_its_own_cost() {
    let login = json!({ "anthropic": { "type": "api", "key": KEY } }).to_string();
    for (secret, value) in [("ANTHROPIC_API_KEY", KEY), ("OPENCODE_AUTH_CONTENT", &login)] {
        let model = Model::start(Claude::answer, [pass()]).await;
        let mut job = job("anthropic/claude-sonnet-4-6", None).await;
        let options = json!({ "options": { "baseURL": format!("{}/v1", model.url) } });
        job.order["env"]["OPENCODE_CONFIG_CONTENT"] =
            json!({ "provider": { "anthropic": options } }).to_string().into();
        job.variables.insert(secret, value.into());
        let (result, log) = job.run().await;
        assert_eq!(result.outcome, Reported::Pass, "{}\n{log}", result.report);
        // Two answers at $0.0006.
        let usd = result.usage.unwrap().usd.unwrap();
        assert!((usd - 0.0012).abs() < 1e-9, "{usd}");
    }
}

#[tokio::test]
async fn a_missing_key_is_named_and_an_unknown_model_is_no_outage() {
    for (model, fault, words) in [
        ("anthropic/claude-sonnet-4-6", Some(Fault::BadKey), "`ANTHROPIC_API_KEY`"),
        ("misspelt/model", None, "does not know the `model`"),
    ] {
        let (result, _) = job(model, None).await.run().await;
        assert_eq!((result.outcome, result.fault), (Reported::Error, fault), "{}", result.report);
        assert!(result.report.contains(words), "{}", result.report);
    }
}

#[tokio::test]
async fn a_usage_limit_an_outage_and_a_denied_tool_are_told_apart() {
    let refuse = |status, message| Turn::Refuse { status, message };
    for (turn, fault) in [
        (refuse(429, "Slow down."), Fault::UsageLimit),
        (refuse(503, "Come back later."), Fault::Outage),
        (Opencode::shell("touch new"), Fault::DeniedTool),
    ] {
        let blocked = Opencode::report(json!({ "outcome": "blocked", "report": "I cannot." }));
        let (_model, mut job) = local([turn, blocked]).await;
        let (result, log) = job.run().await;
        assert_eq!((result.outcome, result.fault), (Reported::Error, Some(fault)), "{log}");
    }
}

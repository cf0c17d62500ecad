//! Copilot CLI, talking chat completions to a model of the user's own. GitHub's models are out of reach.

use axum::response::Response;
use beltline::card::{Fault, Reported};
use beltline::sandbox::world::TreeChange;
use serde_json::{Value, json};

use super::Program;
use super::chat::completions;
use super::job::Job;
use crate::model::{INPUT_TOKENS, Model, Request, Turn};
use crate::tools;

struct Copilot;

suite!(Copilot);

impl Program for Copilot {
    const CLI: &str = "copilot";
    const SECRET: &str = "COPILOT_PROVIDER_API_KEY";

    fn agent(url: &str) -> Value {
        json!({ "model": "scripted", "base-url": format!("{url}/v1") })
    }

    fn answer(request: &Request) -> Response {
        completions(request, Request::turn)
    }

    fn shell(command: &str) -> Turn {
        Turn::call("bash", json!({ "command": command, "description": "A scripted step" }))
    }
}

/// A job that has no key, and its local model.
async fn job(turns: Vec<Turn>) -> (Model, Job) {
    let model = Model::start(|request| completions(request, Request::keyless_turn), turns).await;
    let address = format!("{}/v1", model.url);
    let agent =
        json!({ "name": "dev", "cli": "copilot", "model": "scripted", "base_url": address });
    tools::program("copilot");
    let files = [TreeChange::file("lore.mjs", include_str!("lore.mjs"))];
    let mut job = Job::new(json!({ "agent": agent }), &files).await;
    job.variables.insert("PATH", tools::search_path());
    (model, job)
}

#[tokio::test]
async fn a_local_model_needs_no_key_may_call_an_mcp_tool_and_has_no_known_cost() {
    let (model, mut job) = job(vec![
        Turn::call("lore-recall", json!({})),
        Copilot::shell(r#"echo "tokens: [$GITHUB_TOKEN$GH_TOKEN$COPILOT_GITHUB_TOKEN]""#),
        Copilot::report(json!({ "outcome": "pass", "report": "Done." })),
    ])
    .await;
    job.variables.insert("COPILOT_GITHUB_TOKEN", "github_pat_scripted".into());
    job.order["secrets"] = json!(["COPILOT_GITHUB_TOKEN"]);
    job.order["mcp"] = json!({ "lore": { "command": "node", "args": ["lore.mjs"] } });
    let (result, log) = job.run().await;
    assert!(result.outcome == Reported::Pass && model.heard("The lore is old."), "{log}");
    assert!(model.heard("tokens: []") && log.contains("> lore-recall"), "{log}");
    let usage = result.usage.unwrap();
    assert_eq!(
        (usage.input_tokens, usage.turns, usage.usd),
        (Some(4 * INPUT_TOKENS), Some(4), None)
    );
}

#[tokio::test]
async fn an_account_without_credit_is_a_usage_limit() {
    let (_model, mut job) = job(vec![Turn::Refuse { status: 402, message: "Not now." }]).await;
    let (result, log) = job.run().await;
    assert_eq!((result.outcome, result.fault), (Reported::Error, Some(Fault::UsageLimit)), "{log}");
}

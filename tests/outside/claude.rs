//! The runner with the real Claude Code CLI, which talks to a scripted model.

#[path = "../stories/runner/job.rs"]
mod job;

use beltline::card::{Content, Fault, Reported, RunResult};
use beltline::sandbox::world::TreeChange;
use serde_json::json;

use self::job::Job;
use crate::model::{KEY, Model, Turn};
use crate::tools;

async fn run(model: &Model, key: &str) -> (RunResult, String) {
    job(model, key).await.run().await
}

async fn job(model: &Model, key: &str) -> Job {
    // Fails here if the CLI is missing, before the runner would install it.
    tools::program("claude");
    let mut job = Job::new(
        json!({ "agent": { "name": "dev", "cli": "claude", "model": "claude-sonnet-4-6" } }),
        &[TreeChange::file("api/README.md", "# API\n")],
    )
    .await;
    job.variables.extend([("PATH", tools::search_path()), ("ANTHROPIC_API_KEY", key.into())]);
    job.order["secrets"] = json!(["ANTHROPIC_API_KEY", "CLAUDE_CODE_OAUTH_TOKEN"]);
    job.order["env"] = json!({ "ANTHROPIC_BASE_URL": model.url, "CLAUDE_CODE_MAX_RETRIES": "0" });
    job
}

#[tokio::test]
async fn claude_edits_and_tests_unattended_and_reports_its_usage() {
    let model = Model::start([
        Turn::Call {
            tool: "Write",
            input: json!({ "file_path": "greet.sh", "content": "echo hello $((6 * 7))\n" }),
        },
        Turn::bash("sh greet.sh"),
        Turn::report("pass", "It greets."),
    ])
    .await;
    let (result, log) = run(&model, KEY).await;
    assert_eq!((result.outcome, result.report.as_str()), (Reported::Pass, "It greets."), "{log}");
    assert_eq!(result.files.len(), 1);
    assert_eq!(result.files[0].content, Content::Text("echo hello $((6 * 7))\n".into()));
    assert!(model.heard("Say hello.") && model.heard("hello 42"));
    assert!(log.contains("> Bash sh greet.sh"), "{log}");
    let usage = result.usage.unwrap();
    assert_eq!((usage.input_tokens, usage.output_tokens), (Some(300), Some(60)));
    assert!(usage.model.unwrap().contains("sonnet") && usage.usd.unwrap() > 0.0);
}

#[tokio::test]
async fn claude_edits_above_its_directory_hears_from_verify_and_can_only_choose_what_is_declared() {
    let choose = |choice| Turn::Call {
        tool: "StructuredOutput",
        input: json!({ "outcome": "pass", "report": "Done.", "choice": choice }),
    };
    let write =
        Turn::Call { tool: "Write", input: json!({ "file_path": "../lock", "content": "1\n" }) };
    let model = Model::start([write, choose("elsewhere"), choose("small")]).await;
    let mut job = job(&model, KEY).await;
    job.order["directory"] = "api".into();
    job.order["choices"] = json!(["small", "large"]);
    job.order["verify"] =
        json!([{ "run": "test -e ~/seen || { touch ~/seen; echo red $((6 * 7)); false; }" }]);
    let (result, log) = job.run().await;
    assert_eq!(
        (result.outcome, result.choice.as_deref()),
        (Reported::Pass, Some("small")),
        "{log}"
    );
    assert_eq!(Vec::from_iter(result.files.iter().map(|file| &file.path)), ["lock"], "{log}");
    assert!(model.heard("red 42") && result.report.contains("on try 2 of 3"), "{log}");
}

#[tokio::test]
async fn an_answer_in_prose_is_an_error_that_keeps_the_changes() {
    let model = Model::start([Turn::bash("touch new"), Turn::Say("Everything passes!")]).await;
    let (result, _) = run(&model, KEY).await;
    assert_eq!((result.outcome, result.fault, result.files.len()), (Reported::Error, None, 1));
    assert!(result.report.contains("Everything passes!"), "{}", result.report);
}

#[tokio::test]
async fn a_bad_key_a_usage_limit_and_an_outage_are_told_apart() {
    let refuse = |status, kind, message| Turn::Refuse { status, kind, message };
    for (key, turn, fault) in [
        ("wrong-key", Turn::report("pass", ""), Fault::BadKey),
        ("", Turn::report("pass", ""), Fault::BadKey),
        (
            KEY,
            refuse(400, "invalid_request_error", "Your credit balance is too low"),
            Fault::UsageLimit,
        ),
        (KEY, refuse(429, "rate_limit_error", "Too many requests"), Fault::UsageLimit),
        (KEY, refuse(500, "api_error", "Internal server error"), Fault::Outage),
        (KEY, refuse(529, "overloaded_error", "Overloaded"), Fault::Outage),
    ] {
        let (result, _) = run(&Model::start([turn]).await, key).await;
        assert_eq!(
            (result.outcome, result.fault),
            (Reported::Error, Some(fault)),
            "{}",
            result.report
        );
    }
}

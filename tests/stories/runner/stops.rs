//! The runner stops an agent at the budget, and keeps what a run that ends badly had already said.

use std::fs;
use std::os::unix::fs::PermissionsExt;

use beltline::card::{Fault, Reported};
use serde_json::{Value, json};

use super::verify::agent;
use super::{Job, assert_error, paths};

const ANSWER: &str = r#"echo '{"attributes":{"event.name":"gemini_cli.api_response",
    "input_token_count":1000000,"output_token_count":40000}}' >> "$GEMINI_TELEMETRY_OUTFILE""#;
const REPORT: &str = r#"echo '{"outcome":"pass","report":"Paid words."}' > "$BELTLINE_RESULT""#;

/// A job whose Gemini CLI is this script.
async fn scripted_gemini(script: &str, mut agent: Value) -> Job {
    (agent["name"], agent["cli"], agent["version"]) =
        ("dev".into(), "gemini".into(), "1.0.0".into());
    let mut job = Job::new(json!({ "agent": agent }), &[]).await;
    let program = job.path("home/gemini");
    let text =
        format!("#!/bin/sh\nif [ \"$1\" = --version ]; then echo 1.0.0; exit; fi\n{script}\n");
    fs::write(&program, text).unwrap();
    fs::set_permissions(&program, fs::Permissions::from_mode(0o755)).unwrap();
    let path = format!("{}:{}", job.path("home").display(), job.variables["PATH"].display());
    job.variables.insert("PATH", path.into());
    job
}

#[tokio::test]
async fn an_agent_is_stopped_at_the_budget_by_its_prices_or_by_an_assumed_rate() {
    let priced = json!({ "prices": { "input": 7, "output": 0 } });
    for (agent, usd) in [(priced, Some(7.0)), (json!({}), None)] {
        let mut job = scripted_gemini(&format!("touch work; {ANSWER}; sleep 600"), agent).await;
        job.order["usd_left"] = 6.into();
        let (result, _) = job.run().await;
        assert_error(&result, None, "reached what was left of the budget");
        assert_eq!(paths(&result), ["work"]);
        assert_eq!(result.report.contains("an assumed $6.00"), usd.is_none(), "{}", result.report);
        assert_eq!(result.usage.unwrap().usd, usd);
    }
}

#[tokio::test]
async fn no_cost_is_assumed_for_a_model_at_a_base_url() {
    let agent = json!({ "base_url": "http://127.0.0.1:1" });
    let mut job = scripted_gemini(&format!("{ANSWER}; {REPORT}"), agent).await;
    let (result, _) = job.run().await;
    assert_eq!((result.outcome, result.report.as_str()), (Reported::Pass, "Paid words."));
    assert_eq!(result.usage.unwrap().usd, None);
}

#[tokio::test]
async fn a_written_report_outlives_a_failed_closing_call_and_a_stop() {
    let outage = r#"echo '{"type":"result","status":"error","error":{"message":"overloaded"}}'"#;
    let mut job = scripted_gemini(&format!("{REPORT}; {outage}"), json!({})).await;
    assert_error(&job.run().await.0, Some(Fault::Outage), "Paid words.");

    let mut job = scripted_gemini(&format!("{REPORT}; {ANSWER}; sleep 600"), json!({})).await;
    job.order["usd_left"] = 1.into();
    assert_error(&job.run().await.0, None, "had already reported:\n\nPaid words.");
}

#[tokio::test]
async fn an_earlier_report_outlives_a_later_try_that_fails() {
    let mut job = agent("test $try = 1 || exit 0", json!([{ "run": "false" }])).await;
    assert_error(&job.run().await.0, None, "All green.");

    let mut job = agent("test $try = 1 || exit 0", json!([])).await;
    job.order["choices"] = json!([]);
    assert_error(&job.run().await.0, None, "All green.");
}

#[tokio::test]
async fn a_key_that_gemini_says_in_pieces_is_blanked_in_the_transcript() {
    let say =
        |text| format!(r#"echo '{{"type":"message","role":"assistant","content":"{text}"}}'"#);
    let pieces = format!("{}; echo Warning; {}", say("It is left-"), say("right."));
    let script = format!(r#"{pieces}; echo '{{"type":"other"}}'; {pieces}; {REPORT}"#);
    let mut job = scripted_gemini(&script, json!({})).await;
    job.variables.insert("KEY", "left-right".into());
    job.order["secrets"] = json!(["KEY"]);
    job.run().await;
    let transcript = job.read("temp/beltline/result/transcript.txt");
    assert_eq!(transcript, "Warning\nIt is ***.\n{\"type\":\"other\"}\nWarning\nIt is ***.\n");
}

//! An agent is asked once more for a valid result, can test its own, and stops at the budget.

use beltline::card::Reported;
use serde_json::json;

use super::brief::BRIEF;
use super::verify::agent;
use super::{Job, assert_error, paths};

#[tokio::test]
async fn an_invalid_result_is_asked_for_once_more_with_the_error_and_both_starts_are_paid() {
    let bad = r#"{"outcome":"pass","report":"First words.","choice":"huge","usage":{"usd":1}}"#;
    let first = format!(r#"touch work; echo '{bad}' > "$BELTLINE_RESULT"; exit"#);
    let mut job = agent(&format!("if test $try = 1; then {first}; fi"), json!([])).await;
    let (result, _) = job.run().await;
    assert_eq!((result.outcome, paths(&result)), (Reported::Pass, vec!["work"]));
    assert_eq!(result.usage.unwrap().usd, Some(1.25));
    let second = job.read("home/brief-2");
    let added = second.strip_prefix(&job.read("home/brief-1")).unwrap();
    assert!(added.contains(r#"`choice` must be one of ["ship"]"#), "{added}");
    assert!(added.contains("First words."), "{added}");
}

#[tokio::test]
async fn an_agent_that_only_talks_is_asked_twice_and_a_script_once() {
    let mut job = agent("echo All done; exit", json!([])).await;
    assert_error(&job.run().await.0, None, "no result");
    assert_eq!(job.read("home/tries").len(), 2);
    assert!(job.read("home/brief-2").contains("```text\nAll done\n```"));

    let mut job = Job::script(r#"echo >> ~/tries; echo done > "$BELTLINE_RESULT""#).await;
    assert_error(&job.run().await.0, None, "not valid");
    assert_eq!(job.read("home/tries").len(), 1);
}

#[tokio::test]
async fn no_further_try_starts_once_the_budget_is_spent() {
    let mut job = agent("true", json!([{ "run": "false" }])).await;
    job.order["usd_left"] = 0.5.into();
    let (result, _) = job.run().await;
    assert_eq!((result.outcome, job.read("home/tries").len()), (Reported::Fail, 2));
    assert!(result.report.contains("the budget is spent"), "{}", result.report);

    let mut job = agent("true", json!([])).await;
    job.order["usd_left"] = 0.25.into();
    job.order["choices"] = json!([]);
    let (result, _) = job.run().await;
    assert_error(&result, None, "the budget is spent");
    assert_error(&result, None, "this station takes no `choice`");
    assert_eq!(job.read("home/tries").len(), 1);
}

#[tokio::test]
async fn a_worker_can_check_its_own_result_against_the_stations_form() {
    let mut job = Job::custom(
        r#"check() { "$BELTLINE" result check "$@" >> ~/said 2>&1 || echo refused >> ~/said; }
        check
        echo '{"outcome":"pass","choice":"huge"}' > ~/draft; check ~/draft
        echo '{"outcome":"pass","choice":"small"}' > "$BELTLINE_RESULT"; check"#,
    )
    .await;
    job.order["choices"] = json!(["small", "large"]);
    assert_eq!(job.run().await.0.choice.as_deref(), Some("small"));
    let said = job.read("home/said");
    let said = Vec::from_iter(said.split("refused\n"));
    assert!(said[0].contains("there is no result in") && said[1].contains("must be one of"));
    assert_eq!(said[2], "The result is valid.\n");
    assert!(job.read(BRIEF).contains(r#""$BELTLINE" result check"#));
}

#[tokio::test]
async fn the_summary_and_the_usage_show_what_the_run_took() {
    // Memory is sampled, so the agent holds its 32 MiB over several samples.
    let mut job = agent("printf -v held '%33554432s'; sleep 2", json!([])).await;
    job.variables.insert("RUNNER_NAME", "GitHub Actions 7".into());
    let usage = job.run().await.0.usage.unwrap();
    assert_eq!(usage.runner.as_deref(), Some("GitHub Actions 7"));
    let summary = job.read("summary");
    assert!(summary.starts_with("### Outcome: pass\n\nTime: "), "{summary}");
    let peak = usage.peak_mib.unwrap();
    assert!(
        peak >= 32 && summary.contains(&format!("Peak memory: {peak} MiB · Cost: $0.25")),
        "{summary}"
    );
}

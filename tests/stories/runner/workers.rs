//! How a worker runs, and what is made of its ending.

use std::os::unix::fs::PermissionsExt;
use std::time::Duration;
use std::{env, fs};

use beltline::card::{Fault, Reported};
use rustix::process::{Pid, Signal, kill_process};
use serde_json::json;
use tokio::io::{AsyncBufReadExt, AsyncReadExt, BufReader};
use tokio::net::unix::pipe;
use tokio::time::timeout;

use super::{Job, assert_error, paths};

#[tokio::test]
async fn a_scripts_exit_status_is_its_outcome_and_its_output_its_report() {
    for (script, outcome, report) in [
        ("echo one; echo two >&2; echo three", Reported::Pass, "```text\none\ntwo\nthree\n```"),
        ("echo before; false | cat; echo after", Reported::Fail, "```text\nbefore\n```"),
        (
            r#"echo '{"outcome":"blocked","report":"No key."}' > "$BELTLINE_RESULT""#,
            Reported::Blocked,
            "No key.",
        ),
    ] {
        let (result, _) = Job::script(script).await.run().await;
        assert_eq!((result.outcome, result.report.as_str()), (outcome, report));
    }
}

#[tokio::test]
async fn a_long_output_is_whole_in_the_log_and_its_end_is_in_the_report() {
    let (result, log) = Job::script("seq 20000").await.run().await;
    assert!(log.starts_with("| 1\n| 2\n"));
    assert!(result.report.len() < 9_000 && result.report.ends_with("\n19999\n20000\n```"));
    assert!(result.report.contains("log has the rest"));
}

#[tokio::test]
async fn a_custom_agent_gets_the_brief_twice_and_cannot_set_the_runners_fields() {
    let said = r#"{"outcome":"pass","report":"Done.","usage":{"usd":0.5},"tree":"x","fault":"outage","files":[1],"attachments":[1]}"#;
    let mut job =
        Job::custom(&format!(r#"cmp - "$BELTLINE_BRIEF"; echo '{said}' > "$BELTLINE_RESULT""#))
            .await;
    let (mut result, _) = job.run().await;
    result.usage.as_mut().unwrap().peak_mib = None;
    assert_eq!(
        json!(result),
        json!({ "outcome": "pass", "report": "Done.", "usage": { "usd": 0.5 } })
    );
}

#[tokio::test]
async fn a_missing_or_invalid_result_is_an_error_with_the_logs_tail() {
    for (ending, words) in [
        ("true", "no result"),
        ("say 'All done!'", "not valid"),
        (r#"say '{"outcome":"great"}'"#, "unknown variant"),
        (r#"say '{"outcome":"error","fault":"bad-key"}'"#, "must be pass, fail or blocked"),
        (r#"say '{"outcome":"pass"}'; exit 3"#, "reported a pass, but"),
        (r#"mkfifo "$BELTLINE_RESULT""#, "not a plain file"),
    ] {
        let command = format!(
            r#"say() {{ echo "$1" > "$BELTLINE_RESULT"; }}; echo last words | tee kept; {ending}"#
        );
        let (result, _) = Job::custom(&command).await.run().await;
        assert_error(&result, None, words);
        assert!(result.report.contains("last words"));
        assert_eq!(paths(&result), ["kept"]);
    }
}

#[tokio::test]
async fn a_worker_gets_only_its_own_variables_and_its_secrets_are_blanked() {
    let mut job = Job::script("env").await;
    job.variables.extend(
        [("MINE", "my-secret"), ("UNSET", ""), ("OTHERS", "their-secret")]
            .map(|(k, v)| (k, v.into())),
    );
    job.order["secrets"] = json!(["MINE", "UNSET", "GITHUB_TOKEN"]);
    job.order["env"] = json!({ "MODE": "quick" });
    let (result, log) = job.run().await;
    for text in [&result.report, &log, &job.read("summary")] {
        assert!(
            ["MINE=***", "MODE=quick", "HOME=", "BELTLINE_BRIEF="]
                .iter()
                .all(|part| text.contains(part)),
            "{text}"
        );
        let withheld = ["-secret", "UNSET", "GITHUB_", "RUNNER_", "BELTLINE_ORDER"];
        assert!(!withheld.iter().any(|part| text.contains(part)), "{text}");
    }
}

#[tokio::test]
async fn a_workers_output_is_never_a_workflow_command() {
    let (_, log) = Job::script(r"printf '::error::a\n  ::error::b\nx\r::error::c\nx ##[error]d\n'")
        .await
        .run()
        .await;
    assert!(log.contains("::error::c") && !log.contains("##["));
    assert!(!log.split(['\r', '\n']).any(|line| line.trim_start().starts_with("::")), "{log}");
}

#[tokio::test]
async fn at_its_timeout_a_worker_and_its_children_are_stopped_and_its_changes_kept() {
    let mut job = Job::script(
        "echo half > work.txt; (trap '' TERM; echo up; exec sleep 60) > ../held & wait",
    )
    .await;
    job.order["seconds"] = 2.into();
    assert!(std::process::Command::new("mkfifo").arg(job.path("held")).status().unwrap().success());
    let mut held = pipe::OpenOptions::new().open_receiver(job.path("held")).unwrap();
    let (result, _) = job.run().await;
    assert_error(&result, Some(Fault::Timeout), "after 2 s");
    assert_eq!(paths(&result), ["work.txt"]);
    // The pipe ends only when the child that holds it is gone.
    let mut said = String::new();
    timeout(Duration::from_secs(20), held.read_to_string(&mut said)).await.unwrap().unwrap();
    assert_eq!(said, "up\n");
}

#[tokio::test]
async fn a_cancelled_job_still_hands_in_its_changes() {
    for signal in [Signal::INT, Signal::TERM] {
        let job = Job::script("echo half > work.txt; echo started; sleep 60").await;
        job.check_out().await;
        job.step("prepare").await;
        let mut work = job.command("work").spawn().unwrap();
        let mut log = BufReader::new(work.stdout.take().unwrap()).lines();
        assert_eq!(log.next_line().await.unwrap().unwrap(), "| started");
        kill_process(Pid::from_raw(work.id().unwrap() as i32).unwrap(), signal).unwrap();
        assert!(work.wait().await.unwrap().success());
        assert_error(&job.result(), None, "cancelled");
        assert_eq!(paths(&job.result()), ["work.txt"]);
    }
}

#[tokio::test]
async fn a_missing_agent_is_installed_at_its_pinned_version_without_the_secrets() {
    let mut job = Job::new(json!({ "agent": { "name": "dev", "cli": "claude" } }), &[]).await;
    let bin = job.path("bin");
    fs::create_dir(&bin).unwrap();
    let git = env::split_paths(&job.variables["PATH"])
        .map(|folder| folder.join("git"))
        .find(|git| git.is_file());
    std::os::unix::fs::symlink(git.unwrap(), bin.join("git")).unwrap();
    fs::write(bin.join("npm"), "#!/bin/sh\necho \"$* key=${ANTHROPIC_API_KEY-none}\"\nexit 1\n")
        .unwrap();
    fs::set_permissions(bin.join("npm"), fs::Permissions::from_mode(0o755)).unwrap();
    job.variables.extend([("PATH", bin.into()), ("ANTHROPIC_API_KEY", "dummy".into())]);
    job.order["secrets"] = json!(["ANTHROPIC_API_KEY"]);
    let (result, _) = job.run().await;
    assert_error(&result, None, "npm could not install");
    assert!(result.report.contains("@anthropic-ai/claude-code@2.1.358 key=none"));
}

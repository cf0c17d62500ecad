//! The runner, not the worker, decides whether a pass stands.

use beltline::card::{Fault, Reported};
use serde_json::{Value, json};

use super::brief::BRIEF;
use super::{Job, assert_error, paths};

/// A scripted agent that counts its tries in `$try`, keeps each brief, does `work` and claims a pass.
pub(super) async fn agent(work: &str, verify: Value) -> Job {
    let said = r#"{"outcome":"pass","report":"All green.","choice":"ship","usage":{"usd":0.25,"turns":2}}"#;
    let mut job = Job::custom(&format!(
        r#"echo >> ~/tries; try=$(grep -c '' ~/tries); cat > ~/brief-$try; {work}; echo '{said}' > "$BELTLINE_RESULT""#
    ))
    .await;
    job.order["verify"] = verify;
    job.order["choices"] = json!(["ship"]);
    job
}

#[tokio::test]
async fn a_failure_is_fed_back_and_the_tries_usage_is_summed() {
    let verify =
        json!([{ "run": "true" }, { "run": "echo found $(cat n) with $KEY; grep -q 2 n" }]);
    let mut job = agent("echo $try > n", verify).await;
    job.variables.insert("KEY", "my-secret".into());
    job.order["secrets"] = json!(["KEY"]);
    let (result, _) = job.run().await;
    assert_eq!((result.outcome, result.choice.as_deref()), (Reported::Pass, Some("ship")));
    assert_eq!(result.usage.map(|it| (it.usd, it.turns)), Some((Some(0.5), Some(4))));
    assert!(result.report.ends_with("ended as expected on try 2 of 3."), "{}", result.report);
    assert!(job.read(BRIEF).contains("This must pass:\n\n```text\necho found"));
    let second = job.read("home/brief-2");
    let added = second.strip_prefix(&job.read("home/brief-1")).unwrap();
    assert!(added.contains("found 1 with ***") && added.contains("All green."), "{added}");
}

#[tokio::test]
async fn after_three_tries_the_pass_and_its_choice_are_overruled_and_the_work_is_kept() {
    let verify = json!([{ "run": "echo red; exit 3" }, { "run": "touch later" }]);
    let mut job = agent("touch work", verify).await;
    let (result, _) = job.run().await;
    assert_eq!((result.outcome, &result.choice), (Reported::Fail, &None));
    assert_eq!((job.read("home/tries").len(), paths(&result)), (3, vec!["work"]));
    assert!(result.report.starts_with("The pass was overruled on try 3 of 3."));
    assert!(result.report.contains("```text\nred\n```"), "{}", result.report);
    assert_eq!(result.usage.unwrap().usd, Some(0.75));
}

#[tokio::test]
async fn a_later_try_cannot_pass_on_an_earlier_ones_result() {
    let mut job = agent("test $try = 1 || exit 0", json!([{ "run": "test -e ~/brief-2" }])).await;
    let (result, _) = job.run().await;
    assert_error(&result, None, "no result");
    assert!(result.report.contains("leaves out a try"));
    assert_eq!(result.usage.unwrap().usd, Some(0.25));
}

#[tokio::test]
async fn a_script_has_one_try_and_only_a_pass_is_verified() {
    for (ending, ran) in [("true", "script\nverify\n"), ("false", "script\n")] {
        let mut job = Job::script(&format!("echo script >> ~/ran; {ending}")).await;
        job.order["verify"] = json!([{ "run": "echo verify >> ~/ran; false" }]);
        assert_eq!(job.run().await.0.outcome, Reported::Fail);
        assert_eq!(job.read("home/ran"), ran);
    }
}

#[tokio::test]
async fn only_a_command_that_ran_and_failed_is_red() {
    for (command, outcome, words) in [
        ("exit 101", Reported::Pass, "expected"),
        ("true", Reported::Fail, "but it passed"),
        ("no-such-program", Reported::Fail, "could not be found or run"),
        ("./README.md", Reported::Fail, "could not be found or run"),
        ("exit 124", Reported::Fail, "timed out"),
        ("bash -c 'kill -9 $$'; true", Reported::Fail, "a signal ended it"),
    ] {
        let (mut verified, mut inverted) = (Job::script("true").await, Job::script(command).await);
        verified.order["verify"] = json!([{ "run": command, "expect": "fail" }]);
        inverted.order["expect_fail"] = true.into();
        for mut job in [verified, inverted] {
            let (result, _) = job.run().await;
            assert_eq!(result.outcome, outcome, "{command}: {}", result.report);
            assert!(result.report.contains(words), "{command}: {}", result.report);
        }
    }
}

#[tokio::test]
async fn a_command_that_outlasts_the_timeout_is_not_red() {
    let mut job = agent("touch work", json!([{ "run": "sleep 60", "expect": "fail" }])).await;
    job.order["seconds"] = 3.into();
    let (result, _) = job.run().await;
    assert_error(&result, Some(Fault::Timeout), "`verify` command was stopped");
    assert_eq!(paths(&result), ["work"]);
}

#[tokio::test]
async fn a_launcher_with_nothing_to_run_is_not_red_but_a_test_of_unwritten_code_is() {
    let no_module = "/usr/bin/python3: No module named";
    for (said, outcome) in [
        ("npm error Missing script: \"test\"\nnpm error", Reported::Fail),
        ("npm error enoent Could not read package.json: Error: ENOENT", Reported::Fail),
        ("Error: no test specified", Reported::Fail),
        (&format!("{no_module} pytest"), Reported::Fail),
        (&format!("{no_module} pytest\nmake: *** [Makefile:2: test] Error 1"), Reported::Fail),
        ("error: no such command: `nextest`", Reported::Fail),
        ("make: *** No rule to make target 'test'.  Stop.", Reported::Fail),
        ("make: *** [Makefile:2: test] Error 127", Reported::Fail),
        ("make: *** [Makefile:2: test] Error 1", Reported::Pass),
        ("ModuleNotFoundError: No module named 'app.greet'", Reported::Pass),
        (&format!("{no_module} app.greet\n1 failed in 0.02s"), Reported::Pass),
    ] {
        let command = format!("cat >&2 <<'END'\n{said}\nEND\nexit 1");
        let (mut verified, mut inverted) = (Job::script("true").await, Job::script(&command).await);
        verified.order["verify"] = json!([{ "run": command, "expect": "fail" }]);
        inverted.order["expect_fail"] = true.into();
        for mut job in [verified, inverted] {
            let (result, _) = job.run().await;
            assert_eq!(result.outcome, outcome, "{said}: {}", result.report);
        }
    }
}

//! `setup` comes from the default branch and runs first, with no key to a model.

use beltline::card::{Content, Reported};
use beltline::sandbox::world::TreeChange;
use serde_json::{Value, json};

use super::{Job, assert_error, paths};

pub(super) const SCRIPT: &str = ".github/beltline/setup.sh";

async fn job(setup: &str, worker: Value) -> Job {
    let files = [(SCRIPT, setup), ("lock", "old\n"), ("both", "old\n"), ("stale", "old\n")];
    let mut job = Job::new(worker, &files.map(|(path, text)| TreeChange::file(path, text))).await;
    job.order["setup"] = "setup.sh".into();
    job
}

fn script(run: &str) -> Value {
    json!({ "script": { "run": run } })
}

#[tokio::test]
async fn the_default_branchs_script_exports_variables_and_programs_to_the_worker_and_verify() {
    let setup = "\u{feff}mkdir ~/bin; echo 'echo hello $WHO' > ~/bin/greet; chmod +x ~/bin/greet\r\n\
        echo \"PATH=$HOME/bin:$PATH\" >> \"$BELTLINE_ENV\"\r\necho 'WHO=a=b' >> \"$BELTLINE_ENV\"\r\n";
    let mut job = job(setup, script("greet")).await;
    job.branch_off();
    job.order["head"] = job.commit("beltline/issue-1", SCRIPT, "exit 1").into();
    job.order["verify"] = json!([{ "run": "greet | grep a=b" }]);
    let (result, _) = job.run().await;
    assert_eq!(result.outcome, Reported::Pass, "{}", result.report);
    assert!(result.report.contains("hello a=b"));
}

#[tokio::test]
async fn what_it_changes_is_handed_in_only_where_the_worker_changed_it_too() {
    let setup = "echo setup | tee lock both made; rm stale";
    let mut job = job(setup, script("echo worker >> both")).await;
    let (result, _) = job.run().await;
    assert_eq!((result.outcome, paths(&result)), (Reported::Pass, vec!["both"]));
    assert_eq!(result.files[0].content, Content::Text("setup\nworker\n".into()));
    job.assert_tree(&result);
}

#[tokio::test]
async fn it_gets_the_stations_secrets_but_not_the_models_and_its_failure_starts_no_agent() {
    let setup =
        "touch litter; echo key=${ANTHROPIC_API_KEY-none} registry=$REGISTRY; false | cat; true";
    let mut job = job(setup, json!({ "agent": { "name": "dev", "cli": "claude" } })).await;
    job.variables.extend([("ANTHROPIC_API_KEY", "dummy".into()), ("REGISTRY", "letmein".into())]);
    job.order["secrets"] = json!(["ANTHROPIC_API_KEY", "REGISTRY"]);
    let (result, _) = job.run().await;
    assert_error(&result, None, "The `setup` script failed (exit status: 1). No worker started.");
    assert_error(&result, None, "key=none registry=***");
    assert_eq!((result.usage, result.files), (None, vec![]));
}

#[tokio::test]
async fn a_missing_script_or_a_garbled_export_is_named() {
    for (name, words) in
        [("other.sh", "other.sh is not a text file"), ("setup.sh", "line 2 is not")]
    {
        let setup = r#"printf 'A=1\nexport B=2\n' > "$BELTLINE_ENV""#;
        let mut job = job(setup, script("touch ~/ran")).await;
        job.order["setup"] = name.into();
        assert_error(&job.run().await.0, None, words);
        assert!(!job.path("home/ran").exists());
    }
}

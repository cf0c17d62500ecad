//! actionlint, zizmor and shellcheck on the workflows and the action, as a user's repository gets them.

use std::fs;
use std::path::Path;
use std::process::Output;

use beltline::init::serverless::{self, Keeping, Schedule};
use beltline::templates;
use serde_json::Value;

use crate::tools::Home;

const ACTION: &str = include_str!("../../action.yml");

/// A home that is also a repository with both workflows and the action.
fn repository() -> Home {
    let home = Home::fresh();
    fs::create_dir_all(home.path().join(".github/workflows")).unwrap();
    fs::create_dir(home.path().join(".git")).unwrap();
    for (path, text) in templates::workflows(templates::PLACEHOLDER_SOURCE, &["NPM_TOKEN".into()]) {
        fs::write(home.path().join(path), text).unwrap();
    }
    fs::write(home.path().join("action.yml"), ACTION).unwrap();
    home
}

fn assert_clean(output: &Output) {
    let [out, err] = [&output.stdout, &output.stderr].map(|bytes| String::from_utf8_lossy(bytes));
    assert!(output.status.success(), "{out}{err}");
}

#[test]
fn actionlint_objects_only_to_the_cache_mode_key_which_is_newer_than_it() {
    let home = repository();
    let output = home.command("actionlint").args(["-format", "{{json .}}"]).output().unwrap();
    let findings: Vec<Value> = serde_json::from_slice(&output.stdout).unwrap();
    let findings: Vec<_> = findings
        .iter()
        .map(|found| {
            (
                found["filepath"].as_str().unwrap(),
                found["message"].as_str().unwrap().split(". ").next().unwrap(),
            )
        })
        .collect();
    let unknown = r#"unexpected key "cache-mode" for "workflow" section"#;
    assert_eq!(findings, [(templates::STATION_PATH, unknown), (templates::CALLER_PATH, unknown)]);
}

#[test]
fn zizmor_finds_nothing_in_the_workflows_or_the_action() {
    let home = repository();
    let files = ["action.yml", templates::CALLER_PATH, templates::STATION_PATH];
    assert_clean(
        &home
            .command("zizmor")
            .args(["--offline", "--strict-collection"])
            .args(files)
            .output()
            .unwrap(),
    );
}

#[test]
fn this_projects_own_workflows_are_clean_and_release_all_that_the_action_downloads() {
    let (home, root) = (Home::fresh(), Path::new(env!("CARGO_MANIFEST_DIR")));
    let files = ["ci.yml", "release.yml"].map(|name| root.join(".github/workflows").join(name));
    assert_clean(&home.command("actionlint").args(&files).output().unwrap());
    assert_clean(&home.command("zizmor").arg("--offline").args(&files).output().unwrap());

    let release = fs::read_to_string(&files[1]).unwrap();
    let asked = include_str!("../../action/install.sh").split("archive=beltline-job-$machine-");
    let systems: Vec<&str> =
        asked.skip(1).filter_map(|rest| rest.split(".tar.gz").next()).collect();
    assert_eq!(systems.len(), 2);
    for (machine, system) in
        ["x86_64", "aarch64"].iter().flat_map(|m| systems.iter().map(move |s| (m, s)))
    {
        assert!(release.contains(&format!("target: {machine}-{system},")), "{machine}-{system}");
    }
}

#[test]
fn shellcheck_finds_nothing_in_the_install_script_or_the_actions_steps() {
    let home = Home::fresh();
    let actions = [ACTION, TICK].map(|text| serde_saphyr::from_str::<Value>(text).unwrap());
    let steps = actions.iter().flat_map(|action| action["runs"]["steps"].as_array().unwrap());
    let mut scripts = vec![Path::new(env!("CARGO_MANIFEST_DIR")).join("action/install.sh")];
    for script in steps.filter_map(|step| step["run"].as_str()) {
        let file = home.path().join(format!("step-{}", scripts.len()));
        fs::write(&file, script).unwrap();
        scripts.push(file);
    }
    assert!(scripts.len() > 1);
    assert_clean(&home.command("shellcheck").arg("--shell=bash").args(scripts).output().unwrap());
}

const TICK: &str = include_str!("../../tick/action.yml");

#[test]
fn actionlint_and_zizmor_find_nothing_in_the_tick_workflow_or_its_action() {
    for keeping in [Keeping::Environment, Keeping::Repository] {
        let home = repository();
        let text = serverless::workflow(
            templates::PLACEHOLDER_SOURCE,
            "main",
            Schedule::usual(true),
            keeping,
        );
        fs::write(home.path().join(serverless::PATH), text).unwrap();
        fs::write(home.path().join("action.yml"), TICK).unwrap();
        assert_clean(&home.command("actionlint").arg(serverless::PATH).output().unwrap());
        let arguments = ["--offline", "--strict-collection", "action.yml", serverless::PATH];
        assert_clean(&home.command("zizmor").args(arguments).output().unwrap());
    }
}

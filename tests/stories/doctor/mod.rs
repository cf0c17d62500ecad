//! `beltline doctor`, as the real binary against the sandbox.

mod live;
mod mistakes;

use std::process::Output;

use beltline::sandbox::world::{ADMIN, Caller, TreeChange, WRITER};
use beltline::templates::{PLACEHOLDER_SOURCE, STATION_PATH};
use serde_json::Value;
use tokio::process::Command;

use crate::shop::live::Live;

const SOURCE: &str = "sandbox/beltline@v1";

/// It commits, merges, and needs a model's key and one other secret.
const FACTORY: &str = "
agents:
  dev: { cli: claude }
lines:
  main:
    project: sandbox/1
    stations:
      - column: Todo
      - { column: Build, agent: dev, instructions: build.md, secrets: [NPM_TOKEN], may: { commit: true }, pr: ready, pass: Ship }
      - { column: Ship, merge: { method: squash }, pass: Done }
      - column: Done
";

/// The shop's workflows have only a placeholder for the action's address.
fn published(shop: Live) -> Live {
    edit(&shop, STATION_PATH, PLACEHOLDER_SOURCE, SOURCE);
    shop
}

/// Any one of an agent's credentials is enough, so this has only the second.
async fn sound() -> Live {
    let shop = published(Live::new(FACTORY).await);
    for name in ["CLAUDE_CODE_OAUTH_TOKEN", "NPM_TOKEN"] {
        shop.world().set_secret(ADMIN, shop.repo, name, "a dummy value").unwrap();
    }
    shop
}

fn doctor_as(shop: &Live, person: Option<Caller>, flags: &[&str]) -> Command {
    let mut command = shop.beltline(&[&["doctor", "--repo", "sandbox/app"], flags].concat());
    command.env("BELTLINE_HOST", shop.sandbox.url()).env("BELTLINE_HOME", shop.folder.path());
    command.envs(person.map(|person| ("GH_TOKEN", shop.world().user_token(person))));
    // With no program to be found, there is no gh to ask for a login.
    command.env("PATH", shop.folder.path());
    command
}

fn doctor(shop: &Live, flags: &[&str]) -> Command {
    doctor_as(shop, Some(ADMIN), &[&["--json"], flags].concat())
}

fn put(shop: &Live, path: &str, text: &str) {
    let files = [TreeChange::file(path, text)];
    shop.world().commit_files(ADMIN, shop.repo, "main", "Change", &files).unwrap();
}

fn edit(shop: &Live, path: &str, from: &str, to: &str) {
    let text = shop.file("main", path).unwrap();
    assert!(text.contains(from), "{text}");
    put(shop, path, &text.replace(from, to));
}

/// Each finding as `check status name`. Every one has a fix, and the exit code is 1 just for a fault.
fn findings(output: &Output) -> Vec<String> {
    let report: Value =
        serde_json::from_slice(&output.stdout).unwrap_or_else(|_| panic!("{output:?}"));
    let mut found = Vec::new();
    for check in report["checks"].as_array().unwrap() {
        let findings = check["findings"].as_array().unwrap();
        assert_eq!(check["status"] == "fine", findings.is_empty(), "{check}");
        for finding in findings {
            assert!(finding["fix"].as_str().unwrap().len() > 10, "{finding}");
            let words = [&check["name"], &finding["status"], &finding["name"]];
            found.push(words.map(|word| word.as_str().unwrap()).join(" "));
        }
    }
    let has_fault = found.iter().any(|finding| finding.contains(" fault "));
    assert_eq!(output.status.code(), Some(has_fault.into()), "{report:#}");
    found
}

#[tokio::test]
async fn a_sound_factory_has_no_finding_and_nothing_is_written() {
    let shop = sound().await;
    assert_eq!(findings(&doctor(&shop, &[]).output().await.unwrap()), [""; 0]);
    let mut writes = shop.sandbox.requests().into_iter().filter(|it| it.method != "GET");
    assert!(writes.all(|it| it.path == "/graphql" || it.path.ends_with("/access_tokens")));
}

#[tokio::test]
async fn webhooks_that_arrive_are_fine() {
    let shop = published(Live::open(crate::shop::SMALLEST).await);
    shop.file_card(WRITER, "Try");
    shop.poll("one has arrived", async || !shop.world().hook.deliveries.is_empty()).await;
    let output = doctor(&shop, &[]).output().await.unwrap();
    assert_eq!(findings(&output), [""; 0]);
    assert!(String::from_utf8_lossy(&output.stdout).contains(" arrived"));
}

#[tokio::test]
async fn what_takes_a_login_or_an_admin_is_unchecked_without_one() {
    let shop = sound().await;
    let output = doctor_as(&shop, None, &["--json"]).output().await.unwrap();
    assert_eq!(findings(&output), ["secrets unchecked no-login", "branches unchecked no-login"]);
    let output = doctor_as(&shop, Some(WRITER), &["--json"]).output().await.unwrap();
    assert_eq!(findings(&output), ["branches unchecked protection-unread"]);
}

#[tokio::test]
async fn people_get_each_finding_with_its_name_and_fix_and_no_colour_in_a_pipe() {
    let shop = published(Live::new(FACTORY).await);
    let output = doctor_as(&shop, Some(ADMIN), &[]).output().await.unwrap();
    let text = String::from_utf8(output.stdout).unwrap();
    let expected = "fault     secrets
            [model-key-missing] The agent `dev` needs the secret ANTHROPIC_API_KEY or CLAUDE_CODE_OAUTH_TOKEN.
            Fix: Run `gh secret set ANTHROPIC_API_KEY --repo sandbox/app`.\n";
    assert!(text.starts_with("fine      clock: ") && text.contains(expected), "{text}");
    assert!(text.ends_with("\nFaults: 2. Warnings: 0. Not checked: 0.\n"), "{text}");
}

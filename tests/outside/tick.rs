//! No server: act runs the generated tick workflow and its action, and they take a card along its line.

use std::path::Path;
use std::{env, fs};

use beltline::card::Order;
use beltline::clock::Clock;
use beltline::init::serverless::{self, Keeping, Schedule};
use beltline::sandbox::world::{
    ADMIN, APP_ID, Conclusion, ORG, RepoId, Scope, TreeChange, Visibility, WRITER,
};
use beltline::sandbox::{AppKey, Sandbox};
use beltline::templates::{self, PLACEHOLDER_SOURCE};
use serde_json::{Value, json};
use tokio::process::Command;

use crate::shop::line;
use crate::tools::{self, Home};

fn workflow() -> String {
    serverless::workflow(PLACEHOLDER_SOURCE, "main", Schedule::usual(true), Keeping::Environment)
}

/// Has act deliver an event to the workflow, and returns its log. The sandbox has no schedule, so a push
/// makes the run that stands for this one in the workflow's list.
async fn act(sandbox: &Sandbox, repo: RepoId, event: &str, payload: Value) -> String {
    let (home, url) = (Home::fresh(), sandbox.url());
    let at = |path: &str| home.path().join(path);
    for file in ["tick/action.yml", "action/install.sh", "Cargo.toml"] {
        let copy = at("action").join(file);
        fs::create_dir_all(copy.parent().unwrap()).unwrap();
        fs::copy(Path::new(env!("CARGO_MANIFEST_DIR")).join(file), copy).unwrap();
    }
    fs::write(at("tick.yml"), workflow()).unwrap();
    fs::write(at("event.json"), payload.to_string()).unwrap();
    let (run, token) = {
        let mut world = sandbox.world();
        let change = TreeChange::file("count", world.runs.len().to_string());
        world.commit_files(ADMIN, repo, "main", "Count", &[change]).unwrap();
        let run = world.runs.values().next_back().unwrap().clone();
        world.start_run(run.id).unwrap();
        let token = world.job_token(run.id, &[Scope::Actions]).unwrap();
        (run, token)
    };

    let mut act = Command::from(home.command("act"));
    act.args([event, "-W", "tick.yml", "-e", "event.json", "-P", "ubuntu-latest=-self-hosted"]);
    act.args(["--container-daemon-socket", "-", "--action-offline-mode", "--no-cache-server"]);
    act.args(["--cache-server-addr", "127.0.0.1", "--artifact-server-addr", "127.0.0.1"]);
    act.args([
        format!("--local-repository={PLACEHOLDER_SOURCE}={}", at("action").display()),
        format!("--env=GITHUB_SERVER_URL={url}"),
        format!("--env=GITHUB_API_URL={url}"),
        format!("--env=GITHUB_GRAPHQL_URL={url}/graphql"),
        format!("--env=GITHUB_RUN_NUMBER={}", run.number),
        format!("--env=GITHUB_WORKFLOW_REF=sandbox/app/{}@refs/heads/main", serverless::PATH),
        "--env=GITHUB_REPOSITORY=sandbox/app".into(),
        "--env=BELTLINE_SETTLE=2s".into(),
        format!("--secret=GITHUB_TOKEN={token}"),
        format!("--secret=BELTLINE_APP_ID={APP_ID}"),
        format!("--secret=BELTLINE_PRIVATE_KEY={}", sandbox.app_key().pem()),
    ]);
    let built = Path::new(env!("CARGO_BIN_EXE_beltline")).parent().unwrap().to_owned();
    let path = tools::search_path();
    act.env("PATH", env::join_paths([built].into_iter().chain(env::split_paths(&path))).unwrap());
    let output = act.kill_on_drop(true).output().await.unwrap();
    let log = String::from_utf8_lossy(&[output.stdout, output.stderr].concat()).into_owned();
    assert!(output.status.success(), "{log}");
    sandbox.world().finish_run(run.id, Conclusion::Success).unwrap();
    log
}

#[tokio::test(flavor = "multi_thread")]
async fn under_act_the_schedule_starts_a_card_and_the_end_of_its_run_moves_it() {
    let sandbox = Sandbox::new(Clock::System, AppKey::shared()).unwrap();
    let _server = sandbox.listen(0).await.unwrap();
    let (repo, item) = {
        let mut world = sandbox.world();
        let repo = world.add_repo(ORG, "app", Visibility::Private).unwrap();
        let mut files = templates::workflows(PLACEHOLDER_SOURCE, &[]);
        files.push((serverless::PATH.into(), workflow()));
        files.push((
            beltline::config::FILE.into(),
            line("- { column: Build, run: make, pass: Done }"),
        ));
        let files: Vec<_> =
            files.into_iter().map(|(path, text)| TreeChange::file(&path, text)).collect();
        world.commit_files(ADMIN, repo, "main", "Add the factory [skip ci]", &files).unwrap();
        world.install(ORG, None).unwrap();
        let board =
            world.add_project(ORG, 1, "Board", &["Todo", "Build", "Blocked", "Done"]).unwrap();
        let issue = world.create_issue(WRITER, repo, "Build it", "").unwrap();
        let item = world.add_item(WRITER, board, issue).unwrap();
        ["Todo", "Build"].iter().for_each(|to| world.move_item(WRITER, item, to).unwrap());
        (repo, item)
    };

    let log = act(&sandbox, repo, "schedule", json!({})).await;
    assert!(log.contains("The last pass is not known to have ended cleanly"), "{log}");
    {
        let mut world = sandbox.world();
        let run = world.queued_runs().next().unwrap_or_else(|| panic!("no dispatch:\n{log}")).id;
        let result = json!({ "outcome": "pass", "report": "Built." }).to_string().into_bytes();
        world.start_run(run).unwrap();
        world.upload_artifact(run, &Order::artifact(1), &[("result.json".into(), result)]).unwrap();
        world.finish_run(run, Conclusion::Success).unwrap();
    }

    let comment = |kind, body| json!({ "action": "created", "comment": { "user": { "type": kind }, "body": body } });
    for idle in [comment("Bot", "Say /beltline retry"), comment("User", "Thanks")] {
        let log = act(&sandbox, repo, "issue_comment", idle).await;
        assert!(!log.contains("The last pass"), "{log}");
    }
    let log = act(&sandbox, repo, "workflow_run", json!({ "action": "completed" })).await;
    assert!(log.contains("The last pass ended cleanly."), "{log}");
    let column = sandbox.until(|world| Some(world.column(&world.items[&item])?.name.clone())).await;
    assert_eq!(column, "Done", "{log}");
    let log = act(&sandbox, repo, "issue_comment", comment("User", "/beltline retry")).await;
    assert!(log.contains("The last pass"), "{log}");
}

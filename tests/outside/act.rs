//! The whole job with none of our own Actions code: act runs the shipped caller, station workflow and
//! action for the real App, and the real Claude Code CLI works for a scripted model.

use std::path::Path;
use std::time::Duration;
use std::{env, fs};

use beltline::card::{Marker, Outcome};
use beltline::clock::Clock;
use beltline::github::{Credentials, Endpoint};
use beltline::reconcile::{App, Settings};
use beltline::sandbox::world::{
    APP_ID, Conclusion, ORG, Run, TreeChange, Visibility, WRITER, World,
};
use beltline::sandbox::{AppKey, Sandbox, Sink};
use beltline::{server, templates};
use serde_json::json;
use tokio::process::Command;

use crate::agents::{Claude, Program};
use crate::model::{self, Model};
use crate::tools::{self, Home};

const SETUP: &str = r#"
name: Set up
description: Leaves a file for the worker to find
runs:
  using: composite
  steps:
    - run: echo hello > prepared.txt
      shell: bash
"#;
/// Stands for actions/upload-artifact, which needs GitHub's artifact service. As a later
/// step, it must find nothing of the worker's in the workspace.
const UPLOAD: &str = r#"
name: Upload
description: Copies the files to where the test looks for them
inputs: { name: {}, path: {} }
runs:
  using: composite
  steps:
    - run: test -z "$(ls -A "$GITHUB_WORKSPACE")"
      shell: bash
    - run: cp -R "${{ inputs.path }}" "$UPLOADS/${{ inputs.name }}"
      shell: bash
"#;

/// The starter as shipped, but for the board, the model's address and the one key that act does not know.
fn repository(model: &Model) -> Vec<TreeChange> {
    let starter = templates::files("starter").unwrap();
    let (path, factory) = starter.iter().find(|(path, _)| path == ".github/beltline.yml").unwrap();
    let env =
        json!({"ANTHROPIC_BASE_URL": model.url, "CLAUDE_CODE_DISABLE_NONESSENTIAL_TRAFFIC": "1"});
    let factory = String::from_utf8_lossy(factory).replace("acme/1", "sandbox/1");
    let factory = factory.replace("cli: claude", &format!("cli: claude\n    env: {env}"));
    assert!(factory.contains(&model.url));

    let mut files = vec![
        TreeChange::file(path, factory),
        TreeChange::file(".github/beltline/setup/action.yml", SETUP),
    ];
    let instructions = starter.iter().filter(|(path, _)| path.ends_with(".md"));
    files.extend(instructions.map(|(path, text)| TreeChange::file(path, text.clone())));
    files.push(TreeChange::file(".gitignore", "prepared.txt\n"));
    for (path, text) in
        templates::workflows(templates::PLACEHOLDER_SOURCE, &["ANTHROPIC_API_KEY".into()])
    {
        assert_eq!(text.matches("\ncache-mode: read\n").count(), 1);
        files.push(TreeChange::file(&path, text.replace("\ncache-mode: read\n", "\n")));
    }
    files
}

async fn succeed(command: &mut Command) -> String {
    let output =
        tokio::time::timeout(Duration::from_secs(180), command.kill_on_drop(true).output());
    let output = output.await.expect("the command ends").unwrap();
    let text = String::from_utf8_lossy(&[output.stdout, output.stderr].concat()).into_owned();
    assert!(output.status.success(), "{text}");
    text
}

/// Has act execute `run`, and hands its artifact and its end to the sandbox. Returns act's log.
async fn act(sandbox: &Sandbox, run: &Run) -> String {
    let (home, url) = (Home::fresh(), sandbox.url());
    let token = sandbox.world().start_run(run.id).unwrap();
    let remote =
        format!("{}/sandbox/app", url.replace("://", &format!("://x-access-token:{token}@")));
    succeed(Command::from(home.command("git")).args(["clone", &remote, "app"])).await;
    succeed(
        Command::from(home.command("git"))
            .args(["-C", "app", "remote", "set-url", "origin"])
            .arg(format!("{url}/sandbox/app")),
    )
    .await;

    let at = |path: &str| home.path().join(path);
    ["action/action", "upload", "uploads"]
        .iter()
        .for_each(|folder| fs::create_dir_all(at(folder)).unwrap());
    for file in ["action.yml", "action/install.sh", "Cargo.toml"] {
        fs::copy(Path::new(env!("CARGO_MANIFEST_DIR")).join(file), at("action").join(file))
            .unwrap();
    }
    fs::write(at("upload/action.yml"), UPLOAD).unwrap();
    fs::write(at("event.json"), json!({"inputs": run.inputs}).to_string()).unwrap();
    let mut words = include_str!("../../action.yml").split_whitespace();
    let upload = words.find(|word| word.starts_with("actions/upload-artifact@")).unwrap();

    let mut act = Command::from(home.command("act"));
    act.current_dir(at("app")).args([
        "workflow_dispatch",
        "-W",
        templates::CALLER_PATH,
        "-e",
        "../event.json",
    ]);
    act.args([
        "-P",
        "ubuntu-latest=-self-hosted",
        "--container-daemon-socket",
        "-",
        "--action-offline-mode",
    ]);
    act.args([
        "--no-cache-server",
        "--cache-server-addr",
        "127.0.0.1",
        "--artifact-server-addr",
        "127.0.0.1",
    ]);
    for (address, folder) in [(templates::PLACEHOLDER_SOURCE, "action"), (upload, "upload")] {
        act.arg(format!("--local-repository={address}={}", at(folder).display()));
    }
    act.args([
        format!("--env=GITHUB_SERVER_URL={url}"),
        format!("--env=GITHUB_API_URL={url}"),
        format!("--env=GITHUB_GRAPHQL_URL={url}/graphql"),
        format!("--env=GITHUB_RUN_ID={}", run.id),
        "--env=GITHUB_REPOSITORY=sandbox/app".into(),
        format!("--env=UPLOADS={}", at("uploads").display()),
        format!("--secret=GITHUB_TOKEN={token}"),
        format!("--secret=ANTHROPIC_API_KEY={}", model::KEY),
    ]);
    let built = Path::new(env!("CARGO_BIN_EXE_beltline")).parent().unwrap().to_owned();
    act.env(
        "PATH",
        env::join_paths([built].into_iter().chain(env::split_paths(&tools::search_path())))
            .unwrap(),
    );
    let log = succeed(&mut act).await;

    let result = fs::read(at("uploads/beltline-result-1/result.json"))
        .unwrap_or_else(|_| panic!("no result:\n{log}"));
    let mut world = sandbox.world();
    world.upload_artifact(run.id, "beltline-result-1", &[("result.json".into(), result)]).unwrap();
    world.finish_run(run.id, Conclusion::Success).unwrap();
    log
}

async fn until<T>(sandbox: &Sandbox, what: &str, look: impl FnMut(&World) -> Option<T>) -> T {
    tokio::time::timeout(Duration::from_secs(90), sandbox.until(look)).await.unwrap_or_else(|_| {
        let comments: Vec<_> =
            sandbox.world().comments.values().map(|comment| comment.body.clone()).collect();
        panic!("no {what}; the comments are:\n{}", comments.join("\n\n"))
    })
}

#[tokio::test(flavor = "multi_thread")]
async fn act_and_claude_code_take_a_dragged_card_to_a_commit_and_a_pull_request() {
    let script = [
        Claude::shell("cp prepared.txt greeting.txt"),
        Claude::report(json!({ "outcome": "pass", "report": "Added the greeting." })),
    ];
    let model = Model::start(Claude::answer, script).await;
    let sandbox = Sandbox::new(Clock::System, AppKey::shared()).unwrap();
    let _server = sandbox.listen(0).await.unwrap();
    let (repo, card) = {
        let mut world = sandbox.world();
        let repo = world.add_repo(ORG, "app", Visibility::Private).unwrap();
        world.commit_files(WRITER, repo, "main", "Add the factory", &repository(&model)).unwrap();
        world.install(ORG, None).unwrap();
        let board = world
            .add_project(ORG, 1, "Factory", &["Todo", "In Progress", "Review", "Done"])
            .unwrap();
        let issue =
            world.create_issue(WRITER, repo, "Greet", "Put a greeting in greeting.txt.").unwrap();
        (repo, world.add_item(WRITER, board, issue).unwrap())
    };
    let endpoint = Endpoint::new(&sandbox.url(), None).unwrap();
    let credentials = Credentials::new(APP_ID, sandbox.app_key().pem()).unwrap();
    let app =
        App::connect(endpoint, credentials, Settings::default(), Clock::System).await.unwrap();
    let _webhooks = sandbox
        .send_webhooks(Sink::Router(server::router(app.clone(), vec!["secret".into()])), "secret");
    tokio::spawn(async move { app.run().await });

    for column in ["Todo", "In Progress"] {
        sandbox.world().move_item(WRITER, card, column).unwrap();
    }
    let run = until(&sandbox, "dispatch", |world| world.queued_runs().next().cloned()).await;
    let log = act(&sandbox, &run).await;
    assert!(model.heard("Put a greeting in greeting.txt."), "{log}");
    until(&sandbox, "move", |world| {
        world.column(&world.items[&card]).filter(|it| it.name == "Review").map(drop)
    })
    .await;

    let world = sandbox.world();
    let records: Vec<_> =
        world.comments.values().filter_map(|comment| Marker::read(&comment.body)?.ok()).collect();
    assert_eq!(records[0].outcome, Some(Outcome::Pass));
    let pull = world.issues.values().find_map(|issue| issue.pull.as_ref()).expect("a pull request");
    assert_eq!((pull.head.as_str(), pull.draft), ("beltline/issue-1", false));
    let repo = &world.repos[&repo];
    assert_eq!(repo.commits_between(repo.head(), pull.head_sha).unwrap().len(), 1);
    assert_eq!(repo.diff(repo.head(), pull.head_sha).unwrap().len(), 1);
    assert_eq!(repo.file(pull.head_sha, "greeting.txt").unwrap(), b"hello\n");
}

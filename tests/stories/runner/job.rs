//! One job on a sandbox, with the test in the places of the App and of Actions: it writes the record
//! and the order, and runs the real binary's steps.

use std::collections::BTreeMap;
use std::ffi::OsString;
use std::fs;
use std::path::PathBuf;
use std::process::Stdio;

use base64::prelude::{BASE64_STANDARD, Engine};
use beltline::card::{Attempt, Kind, Marker, RunResult, State, issue_hash};
use beltline::clock::Clock;
use beltline::sandbox::world::{
    APP_BOT, Caller, CommentId, IssueId, ORG, RepoId, TreeChange, Visibility, WRITER,
};
use beltline::sandbox::{AppKey, Sandbox, Task};
use serde_json::{Value, json};
use tempfile::TempDir;
use tokio::process::Command;

/// Plain `cargo test` needs no bubblewrap; the outside checks run isolated.
const ISOLATE: bool = matches!(env!("CARGO_CRATE_NAME").as_bytes(), b"outside");
const WORKFLOW: &str = "on: workflow_dispatch\njobs:\n  job:\n    runs-on: ubuntu-latest\n    steps:\n      - run: exit 0\n";

pub struct Job {
    pub card: Card,
    pub order: Value,
    /// The steps' environment.
    pub variables: BTreeMap<&'static str, OsString>,
    folder: TempDir,
    _server: Task,
}

/// The issue that the job is for.
pub struct Card {
    pub sandbox: Sandbox,
    pub repo: RepoId,
    pub issue: IssueId,
    pub app: Caller,
    pub run: Attempt,
}

impl Card {
    /// A card whose run has started, and that run's token.
    fn dispatched(sandbox: Sandbox, files: &[TreeChange]) -> (Self, String) {
        let mut world = sandbox.world();
        let repo = world.add_repo(ORG, "app", Visibility::Private).unwrap();
        let first = [
            TreeChange::file("README.md", "# App\n"),
            TreeChange::file(".github/workflows/job.yml", WORKFLOW),
        ];
        world.commit_files(WRITER, repo, "main", "Start", &[&first, files].concat()).unwrap();
        let installation = world.install(ORG, None).unwrap();
        let app = world.installation_token(installation, None, None).unwrap().caller();
        let issue = world.create_issue(WRITER, repo, "Greet people", "Say hello.").unwrap();
        let run = world.dispatch(app, repo, "job.yml", "main", &BTreeMap::new()).unwrap();
        let token = world.start_run(run).unwrap();
        drop(world);
        (Self { sandbox, repo, issue, app, run: Attempt { id: run.0, attempt: 1 } }, token)
    }

    pub fn open_record(&self) -> Marker {
        let blank = Marker::new(Kind::Job, "build", self.sandbox.clock().now());
        Marker {
            line: "main".into(),
            station: "Build".into(),
            state: State::Open,
            run: Some(self.run),
            ..blank
        }
    }

    pub fn post(&self, marker: &Marker) -> CommentId {
        self.sandbox.world().add_comment(self.app, self.issue, &marker.write()).unwrap()
    }

    fn head(&self) -> String {
        self.sandbox.world().repos[&self.repo].head().unwrap().to_string()
    }
}

impl Job {
    /// A job for `worker` that may commit, in a private repository with these files.
    pub async fn new(worker: Value, files: &[TreeChange]) -> Self {
        let sandbox = Sandbox::new(Clock::System, AppKey::shared()).unwrap();
        let server = sandbox.listen(0).await.unwrap();
        let (card, token) = Card::dispatched(sandbox, files);
        let order = json!({
            "v": 1, "record": "0", "group": "group", "runs_on": ["ubuntu-latest"], "minutes": 5, "app": APP_BOT.0,
            "issue": 1, "issue_hash": issue_hash("Greet people", "Say hello."), "line": "main", "station": "Build",
            "tag": "build", "head": card.head(), "base": "main", "worker": worker, "instructions": [], "env": {},
            "secrets": [], "seconds": 120, "usd_left": 100, "mcp": {}, "skills": [], "isolate": ISOLATE, "attach": false,
             "commit": {}, "comments": [], "cause": [], "reads": [],
        });
        let folder = TempDir::new().unwrap();
        let path = |name| folder.path().join(name).into_os_string();
        let variables = BTreeMap::from([
            ("PATH", std::env::var_os("PATH").unwrap()),
            ("HOME", path("home")),
            ("RUNNER_TEMP", path("temp")),
            ("GITHUB_WORKSPACE", path("workspace")),
            ("GITHUB_EVENT_PATH", path("event.json")),
            ("GITHUB_OUTPUT", path("output")),
            ("GITHUB_STEP_SUMMARY", path("summary")),
            ("GITHUB_API_URL", card.sandbox.url().into()),
            ("GITHUB_SERVER_URL", card.sandbox.url().into()),
            ("GITHUB_REPOSITORY", "sandbox/app".into()),
            ("GITHUB_RUN_ID", card.run.id.to_string().into()),
            ("GITHUB_RUN_ATTEMPT", "1".into()),
            ("GITHUB_TOKEN", token.into()),
        ]);
        fs::create_dir(path("home")).unwrap();
        fs::write(path("event.json"), r#"{"repository":{"private":true}}"#).unwrap();
        Self { card, order, variables, folder, _server: server }
    }

    pub fn path(&self, name: &str) -> PathBuf {
        self.folder.path().join(name)
    }

    pub fn command(&self, step: &str) -> Command {
        let mut command = Command::new(env!("CARGO_BIN_EXE_beltline"));
        command
            .args(["job", step])
            .env_clear()
            .env("BELTLINE_ORDER", self.order.to_string())
            .envs(&self.variables);
        command.stdout(Stdio::piped()).stderr(Stdio::piped()).kill_on_drop(true);
        command
    }

    /// Runs a step that must succeed, and gives its log.
    pub async fn step(&self, step: &str) -> String {
        let output = self.command(step).output().await.unwrap();
        assert!(output.status.success(), "{step}: {}", String::from_utf8_lossy(&output.stderr));
        String::from_utf8(output.stdout).unwrap()
    }

    /// Does as actions/checkout does: one commit of the default branch, and no credential kept.
    pub async fn check_out(&self) {
        let credential = BASE64_STANDARD
            .encode(format!("x-access-token:{}", self.variables["GITHUB_TOKEN"].display()));
        let mut git = Command::new("git");
        git.env_clear()
            .envs(&self.variables)
            .arg("-c")
            .arg(format!("http.extraheader=Authorization: Basic {credential}"));
        git.args([
            "clone",
            "--quiet",
            "--depth=1",
            &format!("{}/sandbox/app", self.card.sandbox.url()),
        ]);
        assert!(git.arg(self.path("workspace")).status().await.unwrap().success());
    }

    /// Runs every step, and gives the result and the worker's log.
    pub async fn run(&mut self) -> (RunResult, String) {
        self.order["record"] = self.card.post(&self.card.open_record()).to_string().into();
        self.step("gate").await;
        assert_eq!(fs::read_to_string(self.path("output")).unwrap(), "work=true\n");
        self.check_out().await;
        self.step("prepare").await;
        let log = self.step("work").await;
        (self.result(), log)
    }

    pub fn result(&self) -> RunResult {
        RunResult::parse(&fs::read(self.path("temp/beltline/result/result.json")).unwrap())
            .unwrap()
            .into_inner()
    }
}

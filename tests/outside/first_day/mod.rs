//! docs/getting-started.md, command by command, against `beltline sandbox --empty`. Chromium, gh, git
//! and Claude Code are real; the model is scripted. Screenshots stay in `target/tmp/first-day/`.

mod terminal;

use std::collections::BTreeMap;
use std::fs;
use std::os::unix::fs::PermissionsExt;
use std::path::Path;
use std::process::Stdio;

use rustix::process::{Pid, Signal, kill_process};
use serde_json::{Value, json};
use tokio::io::{AsyncBufReadExt, AsyncWriteExt, BufReader, Lines};
use tokio::process::{Child, ChildStdout, Command};
use tokio::time::timeout;

use self::terminal::{PATIENCE, Terminal};
use crate::agents::{Claude, Program};
use crate::model::{KEY, Model};
use crate::tools::{Home, package_file, program, search_path};

const GUIDE: &str = include_str!("../../../docs/getting-started.md");
const BELTLINE: &str = env!("CARGO_BIN_EXE_beltline");

#[tokio::test]
async fn an_organisation_follows_the_guide_to_a_merged_card() {
    follow_the_guide(false).await;
}

#[tokio::test]
async fn a_personal_account_follows_the_guide_to_a_merged_card() {
    follow_the_guide(true).await;
}

/// The commands of the guide's numbered steps, without those for the other kind of account.
fn commands(personal: bool) -> Vec<String> {
    let is_numbered = |section: &&str| section.starts_with(|c: char| c.is_ascii_digit());
    let steps: Vec<_> = GUIDE.split("\n## ").filter(is_numbered).collect();
    assert_eq!(steps.len(), 6);
    let blocks = steps.iter().flat_map(|step| step.split("```sh\n").skip(1));
    let lines = blocks.flat_map(|block| block.lines().take_while(|line| *line != "```"));
    let others = if personal { "--org" } else { "--personal" };
    lines
        .filter(|line| !line.contains(others))
        .map(|line| line.replace("acme", "sandbox"))
        .collect()
}

async fn follow_the_guide(personal: bool) {
    let report = Claude::report(json!({ "outcome": "pass", "report": "It greets." }));
    let turns = [Claude::shell("echo hello $((6 * 7)) > greeting.txt"), report];
    let model = Model::start(Claude::answer, turns).await;
    let mut desk = Desk::new(personal).await;
    let (mut board, mut serving) = (None, None);

    for line in commands(personal) {
        // .ci/installs proves the installation itself, which takes minutes.
        if line.starts_with("cargo install") {
            std::os::unix::fs::symlink(BELTLINE, desk.home.path().join("bin/beltline")).unwrap();
            continue;
        }
        let mut terminal = desk.terminal(&line).await;
        if line.starts_with("beltline setup") {
            let page = terminal.next_address().await;
            assert_eq!(desk.browse("create", &page).await, "Installed");
            terminal.until("The App is installed").await;
            if personal {
                let token = desk.browse("token", &terminal.next_address().await).await;
                terminal.answer("Paste the token", &format!("{token}\n")).await;
            }
            assert!(terminal.end().await.contains("beltline init"));
            let opened = fs::read_to_string(desk.home.path().join("opened")).unwrap();
            assert!(opened.contains(&page), "{opened}");
        } else if line.starts_with("beltline init") {
            terminal.answer("ANTHROPIC_API_KEY", &format!("{KEY}\n")).await;
            assert!(!terminal.until("The board is at").await.contains(KEY));
            board = Some(terminal.next_address().await);
            terminal.end().await;
            desk.use_scripted(&model);
        } else if line.starts_with("beltline serve") {
            terminal.until("polls").await;
            serving = Some(terminal);
        } else {
            terminal.end().await;
        }
    }

    let (board, serving) = (board.unwrap(), serving.unwrap());
    tokio::select! {
        state = desk.browse("drag", &board) => assert_eq!(state, "#1 · closed"),
        _ = serving.end() => panic!("serve stopped"),
    }
    let merged = desk.terminal("git pull --quiet && cat greeting.txt").await.end().await;
    assert_eq!(merged.trim(), "hello 42");
    assert!(model.heard("Add a greeting"));
}

/// A person who has a clone of the sandbox's repository, gh signed in to it, and a browser.
struct Desk {
    home: Home,
    /// What the sandbox's env file holds.
    sandbox: BTreeMap<String, String>,
    server: Child,
    _said: Lines<BufReader<ChildStdout>>,
    browser: Child,
    answers: Lines<BufReader<ChildStdout>>,
}

impl Desk {
    async fn new(personal: bool) -> Self {
        let home = Home::fresh();
        let lines = |child: &mut Child| BufReader::new(child.stdout.take().unwrap()).lines();
        let shots = Path::new(env!("CARGO_TARGET_TMPDIR")).join("first-day");
        let mut browser = Command::from(home.command("node"));
        browser.arg(concat!(env!("CARGO_MANIFEST_DIR"), "/tests/outside/first_day/browser.mjs"));
        browser.arg(package_file("playwright-core/index.mjs")).arg(program("chromium"));
        browser.arg(shots.join(if personal { "personal" } else { "organisation" }));
        let mut browser = browser.stdin(Stdio::piped()).stdout(Stdio::piped()).spawn().unwrap();

        let mut server = Command::from(home.command(BELTLINE));
        server.args(["sandbox", "--empty", "--env-file", "sandbox.env"]);
        let mut server =
            server.args(personal.then_some("--personal")).stdout(Stdio::piped()).spawn().unwrap();
        let mut said = lines(&mut server);
        timeout(PATIENCE, said.next_line()).await.unwrap().unwrap().expect("the sandbox starts");
        let sandbox = dotenvy::from_path_iter(home.path().join("sandbox.env")).unwrap();
        let sandbox = sandbox.map(Result::unwrap).collect();

        let desk =
            Self { home, sandbox, server, _said: said, answers: lines(&mut browser), browser };
        desk.furnish().await;
        desk
    }

    async fn furnish(&self) {
        let write = |path: &str, text: &str| {
            let path = self.home.path().join(path);
            fs::create_dir_all(path.parent().unwrap()).unwrap();
            fs::write(&path, text).unwrap();
            path
        };
        let host = self.sandbox["SANDBOX_URL"].trim_start_matches("http://");
        let token = &self.sandbox["GH_ENTERPRISE_TOKEN"];
        write(".config/gh/config.yml", "version: '1'\n");
        write(".config/gh/hosts.yml", &format!("'{host}':\n  oauth_token: {token}\n"));
        write(".gitconfig", "[user]\nname = owner\nemail = owner@example.com\n");
        let opener = write("bin/browser", "#!/bin/sh\necho \"$1\" >> ~/opened\n");
        fs::set_permissions(opener, fs::Permissions::from_mode(0o755)).unwrap();

        let mut clone = Command::from(self.home.command("git"));
        clone.args(["clone", "--quiet", &self.sandbox["SANDBOX_CLONE_URL"], "clone"]);
        assert!(clone.status().await.unwrap().success());
    }

    async fn terminal(&self, line: &str) -> Terminal {
        let mut script = Command::from(self.home.command("script"));
        let path = format!("{}/bin:{}", self.home.path().display(), search_path().display());
        script.current_dir(self.home.path().join("clone")).env("PATH", path);
        script.envs([("SHELL", "/bin/bash"), ("TERM", "xterm"), ("BROWSER", "browser")]);
        // Only `setup` is told where the sandbox is. The others must find that in what it saved.
        if line.starts_with("beltline setup") {
            script.env("BELTLINE_HOST", &self.sandbox["SANDBOX_URL"]);
        }
        // A quicker poll, and a port that is free.
        script.envs([("BELTLINE_SWEEP", "1s"), ("BELTLINE_LISTEN", "127.0.0.1:0")]);
        Terminal::open(script, line).await
    }

    async fn browse(&mut self, task: &str, url: &str) -> String {
        let input = self.browser.stdin.as_mut().unwrap();
        input.write_all(format!("{task} {url}\n").as_bytes()).await.unwrap();
        self.answers.next_line().await.unwrap().expect("see failure.png in target/tmp/first-day")
    }

    /// The one edit that the guide does not make: all of the agent's traffic goes to the scripted model.
    fn use_scripted(&self, model: &Model) {
        program(Claude::CLI);
        let file = self.home.path().join("clone/.github/beltline.yml");
        let mut factory: Value =
            serde_saphyr::from_str(&fs::read_to_string(&file).unwrap()).unwrap();
        for agent in factory["agents"].as_object_mut().unwrap().values_mut() {
            agent
                .as_object_mut()
                .unwrap()
                .append(Claude::agent(&model.url).as_object_mut().unwrap());
            agent["env"] = json!({
                "PATH": search_path().to_str(), "HTTPS_PROXY": model.url, "NO_PROXY": "127.0.0.1",
            });
        }
        fs::write(file, serde_saphyr::to_string(&factory).unwrap()).unwrap();
    }
}

impl Drop for Desk {
    /// The browser closes at the end of its input.
    fn drop(&mut self) {
        if let Some(server) = self.server.id().and_then(|id| Pid::from_raw(id.cast_signed())) {
            kill_process(server, Signal::INT).ok();
        }
    }
}

//! `beltline setup` and the settings that it saves: the real binary, against a sandbox with no App.

mod browser;
mod manifests;

use std::fs;
use std::os::unix::fs::PermissionsExt;
use std::path::PathBuf;
use std::process::{Output, Stdio};
use std::time::Duration;

use beltline::clock::Clock;
use beltline::github::{EVENTS, PERMISSIONS};
use beltline::sandbox::world::{ORG, Scope, WRITER, app_permissions};
use beltline::sandbox::{AppKey, Sandbox, Task};
use tempfile::TempDir;
use tokio::io::{AsyncBufReadExt, BufReader, Lines};
use tokio::process::{Child, ChildStderr, Command};
use tokio::time::timeout;

const PATIENCE: Duration = Duration::from_secs(90);

/// A person's machine, and a GitHub on which they have no App.
struct Desk {
    folder: TempDir,
    sandbox: Sandbox,
    _serving: Task,
}

struct Running(Child, Lines<BufReader<ChildStderr>>);

impl Desk {
    async fn new() -> Self {
        let sandbox = Sandbox::new(Clock::System, AppKey::shared()).unwrap();
        sandbox.world().remove_app();
        let serving = sandbox.listen(0).await.unwrap();
        Self { folder: TempDir::new().unwrap(), sandbox, _serving: serving }
    }

    fn home(&self) -> PathBuf {
        self.folder.path().join("beltline")
    }

    fn saved(&self, file: &str) -> String {
        fs::read_to_string(self.home().join(file)).unwrap()
    }

    fn command(&self, arguments: &str) -> Command {
        let mut command = Command::new(env!("CARGO_BIN_EXE_beltline"));
        command.args(arguments.split_whitespace()).env_clear().env("BELTLINE_HOME", self.home());
        command
            .stdin(Stdio::null())
            .stdout(Stdio::piped())
            .stderr(Stdio::piped())
            .kill_on_drop(true);
        command
    }

    fn setup_command(&self, arguments: &str) -> Command {
        self.command(&format!("setup --no-browser --host {} {arguments}", self.sandbox.url()))
    }

    fn setup(&self, arguments: &str) -> Running {
        let mut child = self.setup_command(arguments).spawn().unwrap();
        let said = BufReader::new(child.stderr.take().unwrap()).lines();
        Running(child, said)
    }

    /// Goes through both pages, as a person would.
    async fn set_up(&self, arguments: &str) -> Result<String, String> {
        let mut setup = self.setup(arguments);
        setup.create().await.submit().await;
        setup.end().await
    }
}

impl Running {
    async fn next_address(&mut self) -> String {
        loop {
            let line = timeout(PATIENCE, self.1.next_line()).await.unwrap().unwrap();
            let line = line.expect("setup prints an address");
            assert!(!line.starts_with("error"), "{line}");
            if line.starts_with("  http") {
                return line.trim().into();
            }
        }
    }

    /// Creates the App, and gives the page that the browser is then on.
    async fn create(&mut self) -> browser::Shown {
        browser::open(&self.next_address().await).await.submit().await.submit().await
    }

    async fn end(mut self) -> Result<String, String> {
        let mut output = timeout(PATIENCE, self.0.wait_with_output()).await.unwrap().unwrap();
        while let Some(line) = self.1.next_line().await.unwrap() {
            output.stderr.extend(line.bytes());
        }
        outcome(output)
    }
}

async fn run(command: &mut Command) -> Result<String, String> {
    outcome(timeout(PATIENCE, command.output()).await.unwrap().unwrap())
}

fn outcome(output: Output) -> Result<String, String> {
    let text = |bytes| String::from_utf8(bytes).unwrap();
    if output.status.success() { Ok(text(output.stdout)) } else { Err(text(output.stderr)) }
}

#[track_caller]
fn says(text: &str, words: &str) {
    assert!(text.contains(words), "`{words}` is not in:\n{text}");
}

#[tokio::test]
async fn an_organisations_app_gets_exactly_what_it_needs_and_its_files_are_private() {
    let desk = Desk::new().await;
    let said = desk.set_up("--org sandbox --webhook-url https://example.com").await.unwrap();
    assert!(said.ends_with("beltline init\n"), "{said}");
    {
        let world = desk.sandbox.world();
        let manifest = &world.registration().unwrap().manifest;
        assert_eq!(manifest.hook_url(), Some("https://example.com/webhook"));
        assert_eq!(Vec::from_iter(&manifest.default_events), EVENTS);
        assert_eq!(world.installation_on(ORG).unwrap().permissions, app_permissions());
        assert_eq!(manifest.permissions().len(), PERMISSIONS.len() + 1);
        let secret = world.sign("webhook secret");
        says(&desk.saved("settings.env"), &format!("BELTLINE_WEBHOOK_SECRET={secret}\n"));
    }
    let mode = |file| fs::metadata(desk.home().join(file)).unwrap().permissions().mode() & 0o777;
    assert_eq!(["", "app.pem", "settings.env"].map(mode), [0o700, 0o600, 0o600]);
    says(&run(&mut desk.command("tick")).await.unwrap(), "No card");
}

#[tokio::test]
async fn a_personal_app_polls_has_no_organisation_permission_and_needs_a_token_for_projects() {
    let desk = Desk::new().await;
    let stopped = desk.set_up("--personal").await.unwrap_err();
    says(&stopped, "BELTLINE_BOARD_TOKEN");
    let permissions = desk.sandbox.world().asked_permissions();
    assert!(!permissions.contains_key(&Scope::Members));
    assert!(!permissions.contains_key(&Scope::OrganizationProjects));

    let weak = desk.sandbox.world().classic_token(WRITER, &["repo", "read:project"], None);
    says(&desk.setup(&format!("--board-token {weak}")).end().await.unwrap_err(), "`project`");
    assert!(!desk.saved("settings.env").contains("TOKEN"));

    let url = stopped.split(' ').find(|word| word.contains("/tokens/new")).unwrap();
    let page = browser::open(url).await.submit().await.html;
    let token = &page[page.find("ghp_").unwrap()..][..40];
    desk.setup(&format!("--board-token {token}")).end().await.unwrap();
    says(&desk.saved("settings.env"), &format!("BELTLINE_BOARD_TOKEN={token}\n"));
    assert!(!desk.saved("settings.env").contains("WEBHOOK"));
    says(&desk.setup("").end().await.unwrap(), "beltline init");
}

#[tokio::test]
async fn stopped_before_the_installation_it_has_saved_the_key_and_goes_on_from_there() {
    let desk = Desk::new().await;
    let mut first = desk.setup("--org sandbox");
    first.create().await;
    first.0.kill().await.unwrap();
    assert_eq!(desk.saved("app.pem"), AppKey::shared().pem());

    let mut second = desk.setup("");
    browser::open(&second.next_address().await).await.submit().await;
    says(&second.end().await.unwrap(), "installed on sandbox");
}

#[tokio::test]
async fn the_page_needs_its_state_and_outlives_a_wrong_code() {
    let desk = Desk::new().await;
    let mut setup = desk.setup("--org sandbox");
    let address = setup.next_address().await;
    let (origin, state) = address.split_once("/?state=").unwrap();
    for path in ["/", "/?state=0", "/created?code=1", "/created?code=1&state=0"] {
        let page = browser::open(&format!("{origin}{path}")).await;
        assert!(page.status == 403 && !page.html.contains(state), "{path}");
    }
    assert!(desk.sandbox.requests().is_empty());
    says(&browser::open(&format!("{origin}/created?code=1&state={state}")).await.html, "404");

    browser::open(&address).await.submit().await.submit().await.submit().await;
    setup.end().await.unwrap();
}

#[tokio::test]
async fn a_saved_app_is_replaced_only_when_asked_and_then_a_copy_is_kept() {
    let mut desk = Desk::new().await;
    desk.set_up("--org sandbox --webhook-url https://example.com").await.unwrap();
    says(&desk.setup("--personal").end().await.unwrap_err(), "belongs to sandbox");
    let old = desk.saved("settings.env") + "BELTLINE_SWEEP=5s\n";
    fs::write(desk.home().join("settings.env"), &old).unwrap();

    let other = Desk::new().await;
    desk.sandbox = other.sandbox.clone();
    says(&desk.setup("--org sandbox").end().await.unwrap_err(), "--replace");
    desk.set_up("--org sandbox --replace").await.unwrap();

    let files = fs::read_dir(desk.home()).unwrap();
    let files: Vec<_> = files.map(|it| fs::read_to_string(it.unwrap().path()).unwrap()).collect();
    assert!(files.len() == 4 && files.contains(&old));
    let new = desk.saved("settings.env");
    assert!(new.contains("BELTLINE_SWEEP=5s") && !new.contains("WEBHOOK"), "{new}");
}

#[tokio::test]
async fn what_cannot_work_is_refused_with_its_remedy_before_any_app_is_made() {
    let desk = Desk::new().await;
    for (arguments, remedy) in [
        ("", "--org NAME or --personal"),
        ("--org acme/shop", "such as acme"),
        ("--personal --webhook-url http://localhost:3000", "the App polls"),
    ] {
        says(&desk.setup(arguments).end().await.unwrap_err(), remedy);
    }
    let tick = format!("tick --host {}", desk.sandbox.url());
    says(&run(&mut desk.command(&tick)).await.unwrap_err(), "`beltline setup`");

    fs::create_dir(desk.home()).unwrap();
    fs::write(desk.home().join("app.pem"), "mine").unwrap();
    says(&desk.setup("--personal").end().await.unwrap_err(), "holds a key");
    let mut in_a_file = desk.setup_command("--personal");
    in_a_file.env("BELTLINE_HOME", desk.home().join("app.pem/below"));
    says(&run(&mut in_a_file).await.unwrap_err(), "cannot write in");
    assert_eq!(desk.saved("app.pem"), "mine");
}

#[tokio::test]
async fn a_flag_beats_a_variable_which_beats_the_file_and_no_secret_reaches_the_help() {
    let desk = Desk::new().await;
    desk.set_up("--org sandbox --webhook-url https://example.com").await.unwrap();
    let secret = desk.sandbox.world().sign("webhook secret");
    assert!(!run(&mut desk.command("serve --help")).await.unwrap().contains(&secret));

    let saved = format!("\u{feff}{}BELTLINE_SETTLE=soon\n", desk.saved("settings.env"));
    fs::write(desk.home().join("settings.env"), saved.replace('\n', "\r\n")).unwrap();
    says(&run(&mut desk.command("tick")).await.unwrap_err(), "soon");
    run(desk.command("tick").env("BELTLINE_SETTLE", "0s")).await.unwrap();
    run(desk.command("tick --settle 0s").env("BELTLINE_SETTLE", "later")).await.unwrap();

    fs::write(desk.home().join("app.pem"), "spoilt").unwrap();
    let escaped = AppKey::shared().pem().replace('\n', "\\n");
    run(desk.command("tick --settle 0s").env("BELTLINE_PRIVATE_KEY", escaped)).await.unwrap();
}

#[tokio::test]
async fn saved_credentials_never_go_to_another_host() {
    let (desk, other) = (Desk::new().await, Desk::new().await);
    desk.set_up("--org sandbox").await.unwrap();
    for flag in ["--host", "--api-url"] {
        let tick = format!("tick {flag} {}", other.sandbox.url());
        says(&run(&mut desk.command(&tick)).await.unwrap_err(), "no App");
    }
    assert!(other.sandbox.requests().is_empty());
}

//! `init` and `sync` as a person runs them: the binary, in a checkout, against a sandbox with no board.

mod boards;
mod fresh;
mod sync;

use std::fs;
use std::process::Stdio;
use std::sync::Arc;

use axum::body::{Body, to_bytes};
use axum::extract::{Request, State};
use axum::middleware::{self, Next};
use axum::response::{IntoResponse, Response};
use beltline::clock::Clock;
use beltline::config::{FILE, Factory};
use beltline::sandbox::world::{ADMIN, AccountId, ORG, Project, RepoId, Visibility};
use beltline::sandbox::{AppKey, Sandbox};
use http::StatusCode;
use parking_lot::Mutex;
use serde_json::Value;
use tempfile::TempDir;

const SOURCE: &str = "--source=acme/beltline@v1";
const KEY: &str = "a story's model key";

/// Gets a request as `METHOD PATH BODY` and its answer, which it may change. With false, the answer is lost.
type Meddler = Box<dyn FnMut(&str, &mut Value) -> bool + Send>;

struct Desk {
    sandbox: Sandbox,
    repo: RepoId,
    folder: TempDir,
    variables: Vec<(&'static str, String)>,
    meddler: Arc<Mutex<Meddler>>,
}

impl Desk {
    async fn new() -> Self {
        Self::of(ORG).await
    }

    async fn of(owner: AccountId) -> Self {
        let sandbox = Sandbox::new(Clock::System, AppKey::shared()).unwrap();
        let repo = sandbox.world().add_repo(owner, "app", Visibility::Private).unwrap();
        let meddler: Arc<Mutex<Meddler>> = Arc::new(Mutex::new(Box::new(|_, _| true)));
        let router =
            sandbox.router().layer(middleware::from_fn_with_state(meddler.clone(), meddle));
        let listener = tokio::net::TcpListener::bind("127.0.0.1:0").await.unwrap();
        let host = format!("http://{}", listener.local_addr().unwrap());
        tokio::spawn(axum::serve(listener, router).into_future());

        let folder = TempDir::new().unwrap();
        let git = git2::Repository::init(folder.path()).unwrap();
        git.remote("origin", &format!("{host}/{}.git", sandbox.world().repos[&repo].full_name))
            .unwrap();
        let token = sandbox.world().classic_token(ADMIN, &["repo", "project", "workflow"], None);
        let variables = vec![
            ("PATH", std::env::var("PATH").unwrap()),
            ("HOME", folder.path().join(".git").display().to_string()),
            ("BELTLINE_HOST", host),
            ("GH_TOKEN", token),
            ("ANTHROPIC_API_KEY", format!("{KEY}\n")),
        ];
        Self { sandbox, repo, folder, variables, meddler }
    }

    /// The exit code, and all that was printed.
    async fn run(&self, arguments: &[&str]) -> (i32, String) {
        let mut command = tokio::process::Command::new(env!("CARGO_BIN_EXE_beltline"));
        command.args(arguments).env_clear().envs(self.variables.clone()).stdin(Stdio::null());
        let output = command.current_dir(&self.folder).output().await.unwrap();
        (
            output.status.code().unwrap(),
            String::from_utf8([output.stdout, output.stderr].concat()).unwrap(),
        )
    }

    async fn does(&self, arguments: &[&str]) -> String {
        let (code, said) = self.run(arguments).await;
        assert_eq!(code, 0, "{said}");
        said
    }

    /// It must fail with these words, and change nothing here or on GitHub.
    async fn refuses(&self, arguments: &[&str], words: &str) -> String {
        let before = self.everything();
        let (code, said) = self.run(arguments).await;
        assert!(code == 1 && said.contains(words), "{said}");
        assert_eq!(self.everything(), before);
        said
    }

    fn everything(&self) -> String {
        let files = walkdir::WalkDir::new(self.folder.path().join(".github")).sort_by_file_name();
        let files = files.into_iter().flatten().map(|it| fs::read_to_string(it.path()).ok());
        let secrets = self.secrets();
        let world = self.sandbox.world();
        format!("{:?}", (Vec::from_iter(files), secrets, &world.projects, &world.items))
    }

    fn read(&self, path: &str) -> String {
        fs::read_to_string(self.folder.path().join(path)).unwrap()
    }

    fn write(&self, path: &str, text: &str) {
        let path = self.folder.path().join(path);
        fs::create_dir_all(path.parent().unwrap()).unwrap();
        fs::write(path, text).unwrap();
    }

    fn edit(&self, path: &str, from: &str, to: &str) {
        assert!(self.read(path).contains(from), "{}", self.read(path));
        self.write(path, &self.read(path).replace(from, to));
    }

    fn factory(&self) -> Factory {
        Factory::parse(&self.read(FILE)).unwrap()
    }

    /// The only one.
    fn project(&self) -> Project {
        let projects = Vec::from_iter(self.sandbox.world().projects.values().cloned());
        <[_; 1]>::try_from(projects).map(|[only]| only).unwrap()
    }

    fn columns(&self) -> Vec<String> {
        self.project().status().options.iter().map(|it| it.name.clone()).collect()
    }

    fn secrets(&self) -> Vec<String> {
        let world = self.sandbox.world();
        world.repos[&self.repo]
            .secrets
            .iter()
            .map(|(name, it)| format!("{name}={}", it.value))
            .collect()
    }

    fn meddle(&self, meddler: impl FnMut(&str, &mut Value) -> bool + Send + 'static) {
        *self.meddler.lock() = Box::new(meddler);
    }
}

async fn meddle(
    State(meddler): State<Arc<Mutex<Meddler>>>,
    request: Request,
    next: Next,
) -> Response {
    let (head, body) = request.into_parts();
    let body = to_bytes(body, usize::MAX).await.unwrap();
    let asked = format!("{} {} {}", head.method, head.uri, String::from_utf8_lossy(&body));
    let (mut head, body) = next.run(Request::from_parts(head, body.into())).await.into_parts();
    let mut answer =
        serde_json::from_slice(&to_bytes(body, usize::MAX).await.unwrap()).unwrap_or_default();
    if !meddler.lock()(&asked, &mut answer) {
        return StatusCode::BAD_GATEWAY.into_response();
    }
    head.headers.remove(http::header::CONTENT_LENGTH);
    Response::from_parts(head, Body::from(answer.to_string()))
}

//! The sandbox's REST, git and webhooks refuse what GitHub refuses.

mod access;
mod actions;
mod git;
mod issues;
mod webhooks;

use axum::body::Body;
use beltline::clock::Clock;
use beltline::sandbox::world::{
    ADMIN, Caller, InstallationId, ORG, RepoId, TreeChange, Visibility, WRITER,
};
use beltline::sandbox::{AppKey, Sandbox};
use bytes::Bytes;
use http::{HeaderMap, Request};
use http_body_util::BodyExt;
use serde_json::{Value, json};
use tower::ServiceExt;

const WORKFLOW: &str = "
run-name: Card ${{ inputs.issue }}
on: { workflow_dispatch: { inputs: { issue: { required: true } } } }
jobs: { work: { runs-on: ubuntu-latest, steps: [run: date] } }
";

/// The private repository `sandbox/app` with the App installed, and two tokens for it.
pub struct Site {
    pub sandbox: Sandbox,
    pub repo: RepoId,
    installation: InstallationId,
    pub app: String,
    pub writer: String,
}

pub struct Reply {
    pub status: u16,
    pub headers: HeaderMap,
    bytes: Bytes,
    pub json: Value,
}

impl Site {
    pub fn new() -> Self {
        let clock = Clock::starting_at("2030-01-01T00:00:00.5Z".parse().unwrap());
        let sandbox = Sandbox::new(clock, AppKey::shared()).unwrap();
        let mut world = sandbox.world();
        let repo = world.add_repo(ORG, "app", Visibility::Private).unwrap();
        let files = [
            TreeChange::file("docs/a.md", "one\n"),
            TreeChange::file(".github/workflows/job.yml", WORKFLOW),
        ];
        world.commit_files(ADMIN, repo, "main", "Start", &files).unwrap();
        let installation = world.install(ORG, Some(&[repo])).unwrap();
        let app = world.installation_token(installation, None, None).unwrap().text;
        let writer = world.user_token(WRITER);
        drop(world);
        Self { sandbox, repo, installation, app, writer }
    }

    pub fn token(&self, user: Caller) -> String {
        self.sandbox.world().user_token(user)
    }

    /// Commits one file as the writer, and gives the commit.
    pub fn commit(&self, branch: &str, path: &str, content: &str) -> String {
        let files = [TreeChange::file(path, content)];
        self.sandbox
            .world()
            .commit_files(WRITER, self.repo, branch, "Change", &files)
            .unwrap()
            .to_string()
    }

    async fn send(&self, request: Request<Body>) -> Reply {
        let (parts, body) = self.sandbox.router().oneshot(request).await.unwrap().into_parts();
        let bytes = body.collect().await.unwrap().to_bytes();
        let json = serde_json::from_slice(&bytes).unwrap_or_default();
        Reply { status: parts.status.as_u16(), headers: parts.headers, bytes, json }
    }

    /// `line` is a method and a path, in which `~` stands for the repository's.
    pub async fn call(&self, token: &str, line: &str, body: Value) -> Reply {
        let (method, path) = line.split_once(' ').unwrap();
        let request =
            Request::builder().method(method).uri(path.replace('~', "/repos/sandbox/app"));
        self.send(
            request
                .header("authorization", format!("Bearer {token}"))
                .body(body.to_string().into())
                .unwrap(),
        )
        .await
    }

    pub async fn get(&self, token: &str, path: &str) -> Reply {
        self.call(token, &format!("GET {path}"), Value::Null).await
    }

    pub async fn open_issue(&self) {
        self.call(&self.writer, "POST ~/issues", json!({ "title": "A card" })).await.expect(201);
    }

    /// Dispatches the workflow as the App, and gives the run's id.
    pub async fn dispatch(&self) -> beltline::sandbox::world::RunId {
        let body = json!({ "ref": "main", "inputs": { "issue": "7" }, "return_run_details": true });
        let details = self
            .call(&self.app, "POST ~/actions/workflows/job.yml/dispatches", body)
            .await
            .expect(200);
        serde_json::from_value(details["workflow_run_id"].clone()).unwrap()
    }
}

impl Reply {
    #[track_caller]
    pub fn expect(self, status: u16) -> Value {
        assert_eq!(self.status, status, "{:?}", self.bytes);
        self.json
    }

    #[track_caller]
    pub fn refused(self, status: u16, words: &str) {
        let answer = self.expect(status).to_string();
        assert!(answer.contains(words), "{answer}");
    }

    fn header(&self, name: &str) -> &str {
        self.headers[name].to_str().unwrap()
    }
}

/// One field of each element of a list.
fn column(list: &Value, field: &str) -> Value {
    list.as_array().unwrap().iter().map(|element| element[field].clone()).collect()
}

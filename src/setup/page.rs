//! The loopback page that hands the manifest to GitHub and takes the code back.
//! Both of its addresses need a secret, so no other site or user of this machine can read or drive it.

use std::net::Ipv4Addr;
use std::sync::Arc;

use anyhow::Context;
use axum::Router;
use axum::extract::{Query, State};
use axum::response::{Html, IntoResponse, Redirect, Response};
use axum::routing::get;
use crypto_box::aead::OsRng;
use crypto_box::aead::rand_core::RngCore;
use http::StatusCode;
use serde::Deserialize;
use sha2::{Digest, Sha256};
use tokio::net::TcpListener;
use tokio::sync::{mpsc, oneshot};

use super::manifest::{Manifest, Owner};
use crate::github::{Endpoint, NewApp};

const HEADERS: [(&str, &str); 3] = [
    ("cache-control", "no-store"),
    (
        "content-security-policy",
        "default-src 'none'; img-src data:; style-src 'unsafe-inline'; frame-ancestors 'none'",
    ),
    ("referrer-policy", "origin"),
];

pub struct Page {
    /// For the person to open.
    pub url: String,
    codes: mpsc::Receiver<Code>,
    /// Once this is dropped, the server finishes its answers and stops.
    _open: oneshot::Sender<()>,
}

/// A code from GitHub, and the way to answer the browser that brought it.
type Code = (String, oneshot::Sender<Response>);

struct Shared {
    state: String,
    form: String,
    codes: mpsc::Sender<Code>,
}

#[derive(Default, Deserialize)]
#[serde(default)]
struct Parameters {
    state: String,
    code: String,
}

impl Page {
    pub async fn open(manifest: &Manifest, port: u16) -> anyhow::Result<Self> {
        let listener = TcpListener::bind((Ipv4Addr::LOCALHOST, port)).await.with_context(|| {
            format!("cannot listen on port {port}; choose another with --port, or leave it out")
        })?;
        let origin = format!("http://{}", listener.local_addr()?);
        let mut secret = [0; 16];
        OsRng.fill_bytes(&mut secret);
        let state = hex::encode(secret);
        let url = format!("{origin}/?state={state}");
        let form = form(manifest, &format!("{origin}/created"), &state);

        let (sender, codes) = mpsc::channel(1);
        let router = Router::new()
            .route("/", get(start))
            .route("/created", get(created))
            .with_state(Arc::new(Shared { state, form, codes: sender }));
        let (open, closed) = oneshot::channel();
        let server = axum::serve(listener, router).with_graceful_shutdown(async {
            closed.await.ok();
        });
        tokio::spawn(server.into_future());
        Ok(Self { url, codes, _open: open })
    }

    /// Waits for the App, gives it to `keep` before anything else happens, and sends the browser on to install it.
    pub async fn receive(
        mut self,
        endpoint: &Endpoint,
        keep: impl Fn(&NewApp) -> anyhow::Result<()>,
    ) -> anyhow::Result<NewApp> {
        loop {
            let next = tokio::time::timeout(super::PATIENCE, self.codes.recv()).await;
            let (code, browser) = next
                .ok()
                .flatten()
                .context("no App was created within an hour; run `beltline setup` again")?;
            match endpoint.convert_manifest(&code).await {
                Ok(app) => {
                    keep(&app)?;
                    let onward = Redirect::to(&app.registration.install_url());
                    browser.send((HEADERS, onward).into_response()).ok();
                    return Ok(app);
                }
                // A code that did not arrive is still good, and giving up would strand the App.
                Err(error) => {
                    let why = format!(
                        "GitHub did not hand over the App ({error}). Reload the page to try again."
                    );
                    eprintln!("{why}");
                    browser.send(notice(StatusCode::BAD_GATEWAY, &why)).ok();
                }
            }
        }
    }
}

impl Shared {
    /// Compares digests, so that the time taken says nothing of the secret.
    fn refusal(&self, given: &Parameters) -> Option<Response> {
        let why = "This is not the address that `beltline setup` printed. Open that one.";
        (Sha256::digest(&given.state) != Sha256::digest(&self.state))
            .then(|| notice(StatusCode::FORBIDDEN, why))
    }
}

async fn start(State(shared): State<Arc<Shared>>, Query(given): Query<Parameters>) -> Response {
    shared.refusal(&given).unwrap_or_else(|| page(StatusCode::OK, &shared.form))
}

async fn created(State(shared): State<Arc<Shared>>, Query(given): Query<Parameters>) -> Response {
    if let Some(refusal) = shared.refusal(&given) {
        return refusal;
    }
    let (browser, answer) = oneshot::channel();
    shared.codes.send((given.code, browser)).await.ok();
    answer.await.unwrap_or_else(|_| notice(StatusCode::GONE, "Go back to the terminal."))
}

fn form(manifest: &Manifest, redirect: &str, state: &str) -> String {
    let owner = match &manifest.owner {
        Owner::Organization(login) => format!("the organisation <b>{}</b>", text(login)),
        Owner::Person => "your personal account".into(),
    };
    let news = match &manifest.webhook {
        Some(url) => format!("GitHub will send webhooks to <b>{}</b>.", text(url.as_str())),
        None => "It will poll GitHub, so it needs no public address.".into(),
    };
    let row = |(name, level): (&str, &str)| {
        format!("<tr><td>{}</td><td>{level}</td></tr>", name.replace('_', " "))
    };
    let rows: String = manifest.permissions().into_iter().map(row).collect();
    let (action, json) =
        (text(&manifest.form_url()), text(&manifest.to_json(redirect).to_string()));
    format!(
        r#"<h1>Create your Beltline App</h1>
<p>The App will belong to {owner}, and its key will be saved on this machine. {news}</p>
<table><tr><th>Permission</th><th>Access</th></tr>{rows}</table>
<form method="post" action="{action}?state={state}">
<input type="hidden" name="manifest" value="{json}">
<button>Continue to GitHub</button>
</form>"#
    )
}

fn notice(status: StatusCode, words: &str) -> Response {
    page(status, &format!("<h1>Set up Beltline</h1><p>{}</p>", text(words)))
}

fn page(status: StatusCode, content: &str) -> Response {
    let html = include_str!("page.html").replace("<!-- content -->", content);
    (status, HEADERS, Html(html)).into_response()
}

fn text(words: &str) -> String {
    words.replace('&', "&amp;").replace('<', "&lt;").replace('"', "&quot;")
}

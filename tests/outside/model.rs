//! A scripted stand-in for a model, served on loopback. The nth answer of any conversation is the
//! script's nth turn. Each program's module puts it in the shape of that program's API.

use std::sync::Arc;

use axum::body::Bytes;
use axum::http::{HeaderMap, StatusCode, Uri};
use axum::response::{IntoResponse, Response};
use axum::{Json, Router};
use parking_lot::Mutex;
use serde_json::Value;
use tokio::net::TcpListener;
use tokio::task::JoinHandle;

/// The only key that the server accepts.
pub const KEY: &str = "scripted-model-key";
/// What each answer uses.
pub const INPUT_TOKENS: u64 = 100;
pub const OUTPUT_TOKENS: u64 = 20;

/// One answer.
#[derive(Clone)]
pub enum Turn {
    Say(String),
    Call { tool: String, input: Value },
    Refuse { status: u16, message: &'static str },
}

impl Turn {
    pub fn call(tool: &str, input: Value) -> Self {
        Self::Call { tool: tool.into(), input }
    }
}

pub struct Request {
    /// With its query.
    pub path: String,
    pub headers: HeaderMap,
    /// Null unless it is JSON.
    pub body: Value,
    turns: Arc<[Turn]>,
}

impl Request {
    /// The turn after `answers` earlier ones, or a refusal if no header has the key. After its last
    /// turn the model only says that it is done.
    pub fn turn(&self, answers: usize) -> Turn {
        let has_key = self.headers.values().any(|value| value.as_bytes().ends_with(KEY.as_bytes()));
        if !has_key {
            return Turn::Refuse { status: 401, message: "The key is not known." };
        }
        self.keyless_turn(answers)
    }

    /// As a local model answers.
    pub fn keyless_turn(&self, answers: usize) -> Turn {
        self.turns.get(answers).cloned().unwrap_or(Turn::Say("Done.".into()))
    }

    /// How many items of the body's `list` have this `value` at `key`.
    pub fn count(&self, list: &str, key: &str, value: &str) -> usize {
        self.body[list].as_array().into_iter().flatten().filter(|item| item[key] == value).count()
    }
}

/// Serves until it is dropped.
pub struct Model {
    /// With no path.
    pub url: String,
    heard: Arc<Mutex<Vec<String>>>,
    server: JoinHandle<std::io::Result<()>>,
}

impl Model {
    /// `answer` gets every request, whatever its method and path.
    pub async fn start(
        answer: fn(&Request) -> Response,
        turns: impl IntoIterator<Item = Turn>,
    ) -> Self {
        let (turns, heard) = (Arc::from_iter(turns), Arc::new(Mutex::new(Vec::new())));
        let bodies = heard.clone();
        let router =
            Router::new().fallback(async move |uri: Uri, headers: HeaderMap, body: Bytes| {
                bodies.lock().push(String::from_utf8_lossy(&body).into_owned());
                let (path, body) =
                    (uri.to_string(), serde_json::from_slice(&body).unwrap_or_default());
                answer(&Request { path, headers, body, turns })
            });
        let listener = TcpListener::bind("127.0.0.1:0").await.unwrap();
        let url = format!("http://{}", listener.local_addr().unwrap());
        Self { url, heard, server: tokio::spawn(axum::serve(listener, router).into_future()) }
    }

    /// Whether any request's body so far held this text.
    pub fn heard(&self, text: &str) -> bool {
        self.heard.lock().iter().any(|body| body.contains(text))
    }
}

impl Drop for Model {
    fn drop(&mut self) {
        self.server.abort();
    }
}

/// Server-sent events. One that has a `type` is named by it.
pub fn events(events: impl IntoIterator<Item = Value>) -> Response {
    let stream = events.into_iter().map(|event| match event["type"].as_str() {
        Some(name) => format!("event: {name}\ndata: {event}\n\n"),
        None => format!("data: {event}\n\n"),
    });
    ([("content-type", "text/event-stream")], String::from_iter(stream)).into_response()
}

/// The header spares a test some clients' minutes of retries.
pub fn refusal(status: u16, body: Value) -> Response {
    (StatusCode::from_u16(status).unwrap(), [("x-should-retry", "false")], Json(body))
        .into_response()
}

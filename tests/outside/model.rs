//! A scripted stand-in for a model, served on loopback in the shape of Anthropic's Messages API.
//! The nth answer of any conversation is the script's nth turn.

use std::sync::Arc;

use axum::extract::State;
use axum::http::{HeaderMap, StatusCode};
use axum::response::{IntoResponse, Response};
use axum::routing::post;
use axum::{Json, Router};
use parking_lot::Mutex;
use serde_json::{Value, json};
use tokio::net::TcpListener;
use tokio::task::JoinHandle;

/// The only key that the server accepts.
pub const KEY: &str = "scripted-model-key";

/// One answer. Each costs 100 input and 20 output tokens.
#[derive(Clone)]
pub enum Turn {
    Say(&'static str),
    Call { tool: &'static str, input: Value },
    Refuse { status: u16, kind: &'static str, message: &'static str },
}

impl Turn {
    /// Runs a shell command in the repository.
    pub fn bash(command: &str) -> Self {
        Self::Call { tool: "Bash", input: json!({ "command": command }) }
    }

    /// Hands in the result, as Claude Code asks for it when given a schema.
    pub fn report(outcome: &str, report: &str) -> Self {
        Self::Call {
            tool: "StructuredOutput",
            input: json!({ "outcome": outcome, "report": report }),
        }
    }
}

/// Serves until it is dropped.
pub struct Model {
    /// The value for `ANTHROPIC_BASE_URL`.
    pub url: String,
    script: Arc<Script>,
    server: JoinHandle<std::io::Result<()>>,
}

struct Script {
    turns: Vec<Turn>,
    requests: Mutex<Vec<Value>>,
}

impl Model {
    /// After its last turn the model only says that it is done.
    pub async fn start(turns: impl IntoIterator<Item = Turn>) -> Self {
        let script =
            Arc::new(Script { turns: turns.into_iter().collect(), requests: Mutex::default() });
        let router = Router::new().route("/v1/messages", post(answer)).with_state(script.clone());
        let listener = TcpListener::bind("127.0.0.1:0").await.unwrap();
        let url = format!("http://{}", listener.local_addr().unwrap());
        Self { url, script, server: tokio::spawn(axum::serve(listener, router).into_future()) }
    }

    /// Whether any request so far held this text.
    pub fn heard(&self, text: &str) -> bool {
        self.script
            .requests
            .lock()
            .iter()
            .any(|request| request["messages"].to_string().contains(text))
    }
}

impl Drop for Model {
    fn drop(&mut self) {
        self.server.abort();
    }
}

async fn answer(
    State(script): State<Arc<Script>>,
    headers: HeaderMap,
    Json(request): Json<Value>,
) -> Response {
    if headers.get("x-api-key").is_none_or(|key| key != KEY) {
        return refusal(401, "authentication_error", "invalid x-api-key");
    }
    let messages = request["messages"].as_array().into_iter().flatten();
    let n = messages.filter(|message| message["role"] == "assistant").count();
    let model = request["model"].clone();
    script.requests.lock().push(request);
    let (block, delta, stop) = match script.turns.get(n).cloned().unwrap_or(Turn::Say("Done.")) {
        Turn::Refuse { status, kind, message } => return refusal(status, kind, message),
        Turn::Say(text) => (
            json!({ "type": "text", "text": "" }),
            json!({ "type": "text_delta", "text": text }),
            "end_turn",
        ),
        Turn::Call { tool, input } => (
            json!({ "type": "tool_use", "id": format!("toolu_{n}"), "name": tool, "input": {} }),
            json!({ "type": "input_json_delta", "partial_json": input.to_string() }),
            "tool_use",
        ),
    };
    let message = json!({
        "id": format!("msg_{n}"), "type": "message", "role": "assistant", "model": model, "content": [],
        "stop_reason": null, "stop_sequence": null, "usage": { "input_tokens": 100, "output_tokens": 1 },
    });
    let events = [
        json!({ "type": "message_start", "message": message }),
        json!({ "type": "content_block_start", "index": 0, "content_block": block }),
        json!({ "type": "content_block_delta", "index": 0, "delta": delta }),
        json!({ "type": "content_block_stop", "index": 0 }),
        json!({ "type": "message_delta", "delta": { "stop_reason": stop }, "usage": { "output_tokens": 20 } }),
        json!({ "type": "message_stop" }),
    ];
    let stream = events
        .map(|event| format!("event: {}\ndata: {event}\n\n", event["type"].as_str().unwrap()));
    ([("content-type", "text/event-stream")], stream.concat()).into_response()
}

/// The header spares a test the client's minutes of retries.
fn refusal(status: u16, kind: &str, message: &str) -> Response {
    let body = json!({ "type": "error", "error": { "type": kind, "message": message } });
    (StatusCode::from_u16(status).unwrap(), [("x-should-retry", "false")], Json(body))
        .into_response()
}

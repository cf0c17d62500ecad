//! OpenAI's chat completions, which local models and gateways speak too, served under `/v1`.

use axum::http::StatusCode;
use axum::response::{IntoResponse, Response};
use serde_json::json;

use crate::model::{INPUT_TOKENS, OUTPUT_TOKENS, Request, Turn, events, refusal};

/// `turn` is `Request::turn`, or `Request::keyless_turn` for a local model.
pub fn completions(request: &Request, turn: fn(&Request, usize) -> Turn) -> Response {
    if request.path != "/v1/chat/completions" {
        return StatusCode::NOT_FOUND.into_response();
    }
    let n = request.count("messages", "role", "assistant");
    let (delta, reason) = match turn(request, n) {
        Turn::Refuse { status, message } => {
            let error = json!({ "error": { "message": message } });
            // Spares the test a client's growing waits between its tries.
            return ([("retry-after-ms", "1")], refusal(status, error)).into_response();
        }
        Turn::Say(text) => (json!({ "role": "assistant", "content": text }), "stop"),
        Turn::Call { tool, input } => {
            let function = json!({ "name": tool, "arguments": input.to_string() });
            let call = json!({ "index": 0, "id": format!("call_{n}"), "type": "function", "function": function });
            (json!({ "role": "assistant", "tool_calls": [call] }), "tool_calls")
        }
    };
    let usage = json!({
        "prompt_tokens": INPUT_TOKENS, "completion_tokens": OUTPUT_TOKENS,
        "total_tokens": INPUT_TOKENS + OUTPUT_TOKENS,
    });
    let chunks = [
        (json!([{ "index": 0, "delta": delta, "finish_reason": null }]), json!(null)),
        (json!([{ "index": 0, "delta": {}, "finish_reason": reason }]), json!(null)),
        (json!([]), usage),
    ];
    events(chunks.map(|(choices, usage)| {
        json!({
            "id": format!("chatcmpl-{n}"), "object": "chat.completion.chunk", "created": 0,
            "model": request.body["model"], "choices": choices, "usage": usage,
        })
    }))
}

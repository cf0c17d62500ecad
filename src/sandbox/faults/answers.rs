//! The answers that faults give, and the ways in which they spoil a good one.

use axum::Json;
use axum::response::{IntoResponse, Response};
use bytes::Bytes;
use fastrand::Rng;
use http::StatusCode;
use http::header::{CONTENT_LENGTH, ETAG};
use serde_json::{Value, json};

/// Fields that may be null wherever they occur.
const NULLABLE: [&str; 7] =
    ["actor", "author", "content", "defaultBranchRef", "editor", "fieldValueByName", "nodes"];

/// The fields that GitHub works out in the background.
const MERGE_STATES: [&str; 2] = ["mergeable", "mergeStateStatus"];

/// GitHub's front end answers a 502 with a page, not with JSON.
pub(super) fn bad_gateway() -> Response {
    (StatusCode::BAD_GATEWAY, axum::response::Html("<html><h1>502 Bad Gateway</h1></html>"))
        .into_response()
}

pub(super) fn server_error(rng: &mut Rng) -> Response {
    let status = match rng.u8(..4) {
        0 => return bad_gateway(),
        1 => StatusCode::INTERNAL_SERVER_ERROR,
        2 => StatusCode::SERVICE_UNAVAILABLE,
        _ => StatusCode::GATEWAY_TIMEOUT,
    };
    (status, Json(json!({ "message": "Server Error" }))).into_response()
}

/// Changes an answer whose body is a JSON object.
pub(super) fn edit(answer: &mut http::Response<Bytes>, change: impl FnOnce(&mut Value)) {
    if let Ok(mut body @ Value::Object(_)) = serde_json::from_slice(answer.body()) {
        change(&mut body);
        *answer.body_mut() = body.to_string().into();
        answer.headers_mut().remove(ETAG);
        answer.headers_mut().remove(CONTENT_LENGTH);
    }
}

pub(super) fn forget_mergeable(pull: &mut Value) {
    pull["mergeable"] = Value::Null;
    pull["mergeable_state"] = "unknown".into();
}

/// Whether a GraphQL answer has one of [`MERGE_STATES`], under its own name.
pub(super) fn tells_mergeable(body: &[u8]) -> bool {
    let body = String::from_utf8_lossy(body);
    MERGE_STATES.iter().any(|name| body.contains(&format!("\"{name}\":")))
}

pub(super) fn forget_merge_states(part: &mut Value) {
    match part {
        Value::Array(elements) => elements.iter_mut().for_each(forget_merge_states),
        Value::Object(fields) => {
            for (name, part) in fields {
                if MERGE_STATES.contains(&name.as_str()) {
                    *part = "UNKNOWN".into();
                }
                forget_merge_states(part);
            }
        }
        _ => {}
    }
}

/// Makes one part of a GraphQL answer null, and says so under `errors`.
pub(super) fn lose_part(answer: &mut Value, rng: &mut Rng) {
    let mut paths = Vec::new();
    find_nullable(&answer["data"], &mut Vec::new(), &mut paths);
    let mut error = json!({
        "type": "RESOURCE_LIMITS_EXCEEDED", "message": "Resource limits for this query exceeded.",
    });
    let path = rng.choice(paths);
    let part = path.iter().flatten().fold(&mut answer["data"], |part, step| match step.as_u64() {
        Some(index) => &mut part[index as usize],
        None => &mut part[step.as_str().unwrap_or_default()],
    });
    *part = Value::Null;
    if let Some(path) = path {
        error["path"] = path.into();
    }
    match &mut answer["errors"] {
        Value::Array(errors) => errors.push(error),
        errors => *errors = json!([error]),
    }
}

fn find_nullable(value: &Value, path: &mut Vec<Value>, found: &mut Vec<Vec<Value>>) {
    let parts: Vec<(Value, &Value, bool)> = match value {
        Value::Object(fields) => {
            let is_root = path.is_empty();
            let is_nullable = |name| NULLABLE.contains(&name) || is_root && name != "viewer";
            fields.iter().map(|(name, part)| (json!(name), part, is_nullable(&**name))).collect()
        }
        Value::Array(elements) => {
            let are_nodes = path.last().is_some_and(|name| name == "nodes");
            elements.iter().enumerate().map(|(at, part)| (json!(at), part, are_nodes)).collect()
        }
        _ => return,
    };
    for (step, part, is_nullable) in parts {
        path.push(step);
        if is_nullable && !part.is_null() {
            found.push(path.clone());
        }
        find_nullable(part, path, found);
        path.pop();
    }
}

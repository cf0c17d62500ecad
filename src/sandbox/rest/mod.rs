//! GitHub's REST routes.

use axum::response::{IntoResponse, Response};
use axum::{Json, Router};
use serde_json::json;

use super::Sandbox;
use super::world::Error;

pub(super) fn router() -> Router<Sandbox> {
    Router::new()
}

impl IntoResponse for Error {
    fn into_response(self) -> Response {
        (self.status(), Json(json!({ "message": self.to_string() }))).into_response()
    }
}

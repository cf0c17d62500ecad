//! HTTP: webhooks in, health out.

mod connections;
mod delivery;

use std::sync::Arc;

use axum::Router;
use axum::extract::{FromRef, State};
use axum::routing::{get, post};
use http::StatusCode;
use secrecy::SecretString;

pub use self::connections::serve;
use self::delivery::{Delivery, Intake};
use crate::github::Event;
use crate::reconcile::App;

#[derive(Clone)]
struct Server {
    app: App,
    intake: Arc<Intake>,
}

impl FromRef<Server> for Arc<Intake> {
    fn from_ref(server: &Server) -> Self {
        server.intake.clone()
    }
}

/// A delivery must be signed with one of `secrets`. With none, every delivery is refused.
pub fn router(app: App, secrets: Vec<SecretString>) -> Router {
    let server = Server { app, intake: Arc::new(Intake::new(&secrets)) };
    Router::new().route("/webhook", post(webhook)).route("/healthz", get(health)).with_state(server)
}

async fn webhook(State(server): State<Server>, delivery: Delivery) -> (StatusCode, &'static str) {
    match Event::read(&delivery.event, &delivery.body) {
        Ok(Some(event)) => {
            tracing::debug!(delivery = delivery.id, event = delivery.event, "accepted");
            server.app.accept(event);
            (StatusCode::ACCEPTED, "queued\n")
        }
        Ok(None) => (StatusCode::ACCEPTED, "ignored\n"),
        // GitHub changes its payloads without notice, and the sweep makes up for one that is not understood.
        Err(error) if error.is_data() => {
            tracing::warn!(
                delivery = delivery.id,
                event = delivery.event,
                "a delivery has a shape that is not understood"
            );
            (StatusCode::ACCEPTED, "not understood\n")
        }
        Err(_) => (
            StatusCode::BAD_REQUEST,
            "the body is not JSON; set the webhook's content type to application/json\n",
        ),
    }
}

async fn health(State(server): State<Server>) -> (StatusCode, &'static str) {
    if server.app.is_ready() {
        (StatusCode::OK, "ok\n")
    } else {
        (StatusCode::SERVICE_UNAVAILABLE, "starting\n")
    }
}

//! Signing webhooks and sending them to the App, one at a time. Like GitHub, it never retries.

use std::sync::Arc;
use std::time::Duration;

use axum::Router;
use axum::body::Body;
use hmac::{Hmac, Mac};
use http::{Request, StatusCode};
use hyper_util::client::legacy::Client;
use hyper_util::rt::TokioExecutor;
use serde_json::Value;
use sha2::Sha256;
use tower::ServiceExt;

use super::faults::Courier;
use super::world::APP_ID;
use super::{Sandbox, Task};

const PATIENCE: Duration = Duration::from_secs(10);

/// One webhook, not yet signed.
#[derive(Clone, Debug)]
pub struct Delivery {
    pub guid: String,
    pub event: &'static str,
    pub payload: Value,
    pub(super) as_form: bool,
    /// Shared with the world, which counts the holders to know that nothing is on its way.
    pub(super) _pending: Arc<()>,
}

/// Where webhooks go.
#[derive(Clone)]
pub enum Sink {
    /// The whole address, such as `http://127.0.0.1:8080/webhook`.
    Url(String),
    /// Called in process at `/webhook`.
    Router(Router),
}

impl Delivery {
    /// The request that GitHub would send to `url`.
    pub fn request(&self, url: &str, secret: &str) -> anyhow::Result<Request<Body>> {
        let json = self.payload.to_string();
        let (body, content_type) = match self.as_form {
            true => (
                serde_urlencoded::to_string([("payload", json)])?,
                "application/x-www-form-urlencoded",
            ),
            false => (json, "application/json"),
        };
        let signature =
            Hmac::<Sha256>::new_from_slice(secret.as_bytes())?.chain_update(&body).finalize();
        let request = Request::post(url)
            .header("content-type", content_type)
            .header("user-agent", "GitHub-Hookshot/sandbox")
            .header("x-github-event", self.event)
            .header("x-github-delivery", &self.guid)
            .header("x-github-hook-id", APP_ID)
            .header("x-github-hook-installation-target-id", APP_ID)
            .header("x-github-hook-installation-target-type", "integration")
            .header(
                "x-hub-signature-256",
                format!("sha256={}", hex::encode(signature.into_bytes())),
            );
        Ok(request.body(body.into())?)
    }
}

impl Sink {
    /// Signs and sends one webhook, and gives the answer's status.
    pub async fn send(&self, delivery: &Delivery, secret: &str) -> anyhow::Result<StatusCode> {
        let sending = async {
            Ok(match self {
                Self::Url(url) => {
                    let client = Client::builder(TokioExecutor::new()).build_http();
                    client.request(delivery.request(url, secret)?).await?.status()
                }
                Self::Router(router) => {
                    router.clone().oneshot(delivery.request("/webhook", secret)?).await?.status()
                }
            })
        };
        tokio::time::timeout(PATIENCE, sending).await?
    }
}

impl Sandbox {
    /// Sends every webhook from now on to `sink`, until the task is dropped.
    pub fn send_webhooks(&self, sink: Sink, secret: &str) -> Task {
        let (mut courier, secret) = (Courier::new(self), secret.to_owned());
        let url = match &sink {
            Sink::Url(url) => url,
            Sink::Router(_) => "http://app.localhost/webhook",
        };
        self.world().point_hook(url, secret.is_empty());
        let sandbox = self.clone();
        Task(tokio::spawn(async move {
            while let Some(delivery) = courier.next().await {
                let answer = sink.send(&delivery, &secret).await;
                let status = answer.as_ref().ok().map(StatusCode::as_u16);
                sandbox.world().note_delivery(delivery.guid.clone(), delivery.event, status);
                match answer {
                    Ok(status) if status.is_success() => {}
                    answer => {
                        tracing::debug!(delivery.event, ?answer, "a webhook was not accepted")
                    }
                }
            }
        }))
    }

    /// Whether a webhook is still on its way to a sink, or held by a subscriber.
    pub fn webhooks_pending(&self) -> bool {
        self.world().has_undelivered()
    }
}

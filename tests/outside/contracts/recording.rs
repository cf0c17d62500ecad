//! Records what passes between the product and the sandbox in a story: REST exchanges and webhooks.

use std::sync::Arc;

use axum::body::{Body, to_bytes};
use axum::extract::{Request, State};
use axum::middleware::{self, Next};
use axum::response::Response;
use beltline::sandbox::Delivery;
use parking_lot::Mutex;
use serde::Serialize;
use serde_json::Value;
use tokio::sync::mpsc::UnboundedReceiver;

use crate::shop::Shop;

#[derive(Clone, Serialize)]
pub struct Exchange {
    pub method: String,
    /// The path and the query.
    pub address: String,
    pub request: String,
    pub status: u16,
    pub answer: String,
}

#[derive(Clone, Serialize)]
pub struct Webhook {
    pub event: &'static str,
    pub payload: Value,
}

#[derive(Default)]
pub struct Recorder {
    exchanges: Arc<Mutex<Vec<Exchange>>>,
    deliveries: Vec<UnboundedReceiver<Delivery>>,
}

pub struct Recording {
    pub exchanges: Vec<Exchange>,
    pub webhooks: Vec<Webhook>,
}

impl Recorder {
    /// `Shop::open`, recorded.
    pub async fn open(&mut self, factory: &str) -> Shop {
        let mut shop = self.closed(factory);
        shop.start().await;
        shop
    }

    /// `Shop::closed`, recorded.
    pub fn closed(&mut self, factory: &str) -> Shop {
        let mut shop = Shop::closed(factory);
        let layer = middleware::from_fn_with_state(self.exchanges.clone(), record);
        shop.router = shop.router.clone().layer(layer);
        self.deliveries.push(shop.world().subscribe());
        shop
    }

    pub fn finish(self) -> Recording {
        let deliveries = self
            .deliveries
            .into_iter()
            .flat_map(|mut receiver| std::iter::from_fn(move || receiver.try_recv().ok()));
        let webhooks = deliveries.map(|it| Webhook { event: it.event, payload: it.payload });
        Recording { webhooks: webhooks.collect(), exchanges: self.exchanges.lock().clone() }
    }
}

async fn record(
    State(exchanges): State<Arc<Mutex<Vec<Exchange>>>>,
    request: Request,
    next: Next,
) -> Response {
    let path = request.uri().path();
    // On GitHub, downloads come from another host.
    if path == "/graphql" || path.starts_with("/_sandbox/") {
        return next.run(request).await;
    }
    let (head, body) = request.into_parts();
    let (method, address) =
        (head.method.to_string(), head.uri.path_and_query().unwrap().to_string());
    let request = to_bytes(body, usize::MAX).await.unwrap();
    let response = next.run(Request::from_parts(head, Body::from(request.clone()))).await;
    let (head, body) = response.into_parts();
    let answer = to_bytes(body, usize::MAX).await.unwrap();
    let [request, text] =
        [&request, &answer].map(|bytes| String::from_utf8(bytes.to_vec()).unwrap());
    let status = head.status.as_u16();
    exchanges.lock().push(Exchange { method, address, request, status, answer: text });
    Response::from_parts(head, Body::from(answer))
}

//! The wire between a client and the sandbox. The App's takes time, is watched, and is where it crashes.

use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};

use axum::Router;
use axum::body::Body;
use beltline::card::Visit;
use beltline::github::Endpoint;
use bytes::Bytes;
use http::{Method, Request, Response};
use http_body_util::{BodyExt, Full};
use parking_lot::Mutex;
use serde_json::Value;
use tower::{BoxError, ServiceExt};

use super::bugs;
use super::crashes::{AFTER_WRITE, BEFORE_WRITE};
use super::journal::{By, Event};
use super::stage::Stage;

/// Connects a client to `exchange`.
pub fn endpoint<F>(
    stage: &Stage,
    exchange: impl Fn(Request<Bytes>) -> F + Clone + Send + 'static,
) -> Endpoint
where
    F: Future<Output = Response<Bytes>> + Send,
{
    let service = tower::service_fn(move |request: Request<octocrab::OctoBody>| {
        let exchange = exchange.clone();
        async move {
            let (head, body) = request.into_parts();
            let request = Request::from_parts(head, body.collect().await?.to_bytes());
            Ok::<_, BoxError>(exchange(request).await.map(Full::new))
        }
    });
    Endpoint::through(service, &stage.shop.sandbox.url(), None)
}

pub async fn send(router: Router, request: Request<Bytes>) -> Response<Bytes> {
    let (head, body) = router.oneshot(request.map(Body::from)).await.unwrap().into_parts();
    Response::from_parts(head, body.collect().await.unwrap().to_bytes())
}

pub fn text(body: &Bytes) -> &str {
    str::from_utf8(body).unwrap_or_default()
}

pub fn is_move(request: &Request<Bytes>) -> bool {
    text(request.body()).contains("updateProjectV2ItemFieldValue")
}

fn is_write(request: &Request<Bytes>) -> bool {
    match request.uri().path() {
        "/graphql" => text(request.body()).contains("mutation"),
        path => request.method() != Method::GET && !path.ends_with("/access_tokens"),
    }
}

/// The wire of one life of the App.
pub struct Wire {
    stage: Arc<Stage>,
    is_cut: AtomicBool,
    inherited_token: Mutex<Option<Response<Bytes>>>,
}

impl Wire {
    pub fn new(stage: &Arc<Stage>) -> Arc<Self> {
        let inherited_token = Mutex::new(stage.token.lock().clone());
        Arc::new(Self { stage: stage.clone(), is_cut: false.into(), inherited_token })
    }

    pub async fn exchange(self: Arc<Self>, request: Request<Bytes>) -> Response<Bytes> {
        let stage = &self.stage;
        let write =
            is_write(&request).then(|| format!("{} {}", request.method(), request.uri().path()));
        self.crash_if(write.is_some() && stage.mishap(stage.crash_chance / 2.0), BEFORE_WRITE)
            .await;
        if let Some(write) = &write {
            stage.note(self.card_moved_by(&request).unwrap_or(0), Event::Sent(write.clone()));
            stage.writing.notify_waiters();
        }
        stage.blink(10..300).await;
        let response = self.answer(request).await;
        stage.observe(By::App);
        stage.blink(10..300).await;
        self.crash_if(write.is_some() && stage.mishap(stage.crash_chance / 2.0), AFTER_WRITE).await;
        match write {
            Some(_) if is_refusal(&response) => stage.note(0, Event::Refused),
            Some(_) => {}
            None => read_in(&response).into_iter().for_each(|(card, read)| stage.note(card, read)),
        }
        response
    }

    /// The sandbox gives a stale answer only to the token that got it before, and GitHub's replicas are
    /// not so particular. So a new App is first handed the last one's token.
    async fn answer(&self, request: Request<Bytes>) -> Response<Bytes> {
        if !request.uri().path().ends_with("/access_tokens") {
            return bugs::exchange(&self.stage, request).await;
        }
        let inherited = self.inherited_token.lock().take();
        let response = match inherited {
            Some(response) => response,
            None => send(self.stage.router.clone(), request).await,
        };
        *self.stage.token.lock() = Some(response.clone()).filter(|it| it.status().is_success());
        response
    }

    /// Never returns once the App has crashed, so that none of its other tasks gets a request out.
    async fn crash_if(&self, crashes: bool, kind: &'static str) {
        if crashes && !self.is_cut.swap(true, Ordering::Relaxed) {
            self.stage.saw(kind);
            self.stage.crash.notify_one();
        }
        if self.is_cut.load(Ordering::Relaxed) {
            std::future::pending().await
        }
    }

    fn card_moved_by(&self, request: &Request<Bytes>) -> Option<u64> {
        let world = self.stage.shop.world();
        let mut items = world.items.values().filter(|_| is_move(request));
        let item = items.find(|item| text(request.body()).contains(&item.id.node_id()))?;
        Some(world.issues[&item.issue()?].number)
    }
}

fn is_refusal(response: &Response<Bytes>) -> bool {
    response.status() == 422 || text(response.body()).contains("UNPROCESSABLE")
}

/// What the answer shows of a card, if it is to a read of one.
fn read_in(response: &Response<Bytes>) -> Option<(u64, Event)> {
    let body = Some(text(response.body())).filter(|body| body.contains("\"projectItems\""))?;
    let answer: Value = serde_json::from_str(body).ok()?;
    let issue = &answer["data"]["node"];
    let items = issue["projectItems"]["nodes"].as_array()?.iter();
    let shown = items.filter(|item| item["isArchived"] == false);
    let values = shown.filter_map(|item| item["fieldValues"]["nodes"].as_array()).flatten();
    let visits = values.filter_map(|value| {
        let at = value["updatedAt"].as_str()?.parse().ok()?;
        Some(Visit { option: value["optionId"].as_str()?.to_owned(), at })
    });
    let visit = visits.rev().max_by_key(|visit| visit.at);
    Some((issue["number"].as_u64()?, Event::Read { visit, open: issue["state"] == "OPEN" }))
}

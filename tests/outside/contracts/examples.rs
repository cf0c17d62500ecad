//! Every webhook example that Octokit publishes, signed and sent to the real router.

use std::fs;

use axum::Router;
use axum::body::{Body, to_bytes};
use beltline::github::Event;
use beltline::server;
use hmac::{Hmac, Mac};
use http::Request;
use serde::Deserialize;
use serde_json::value::RawValue;
use tower::ServiceExt;

use crate::shop::{SECRET, SMALLEST, Shop};
use crate::tools::package_file;

#[derive(Deserialize)]
struct Published {
    name: String,
    examples: Vec<Box<RawValue>>,
}

/// The answer's status and text.
async fn deliver(router: &Router, secret: &str, event: &str, body: &str) -> String {
    let key = Hmac::<sha2::Sha256>::new_from_slice(secret.as_bytes()).unwrap();
    let signature = hex::encode(key.chain_update(body).finalize().into_bytes());
    let request = Request::post("/webhook")
        .header("x-github-event", event)
        .header("x-hub-signature-256", format!("sha256={signature}"));
    let request = request.body(Body::from(body.to_owned())).unwrap();
    let (head, body) = router.clone().oneshot(request).await.unwrap().into_parts();
    let text = to_bytes(body, usize::MAX).await.unwrap();
    format!("{} {}", head.status.as_u16(), String::from_utf8_lossy(&text).trim())
}

#[tokio::test(start_paused = true)]
async fn every_published_example_is_accepted_and_those_of_subscribed_events_are_understood() {
    let file = package_file("@octokit/webhooks-examples/api.github.com/index.json");
    let published: Vec<Published> = serde_json::from_slice(&fs::read(file).unwrap()).unwrap();
    let app = Shop::closed(SMALLEST).connect(Default::default()).await;
    let router = server::router(app, vec![SECRET.into()]);

    let mut queued = 0;
    for Published { name, examples } in &published {
        for (index, example) in examples.iter().enumerate() {
            let event = Event::read(name, example.get().as_bytes())
                .unwrap_or_else(|error| panic!("{name}, example {index}: {error}"));
            let expected = if event.is_some() { "202 queued" } else { "202 ignored" };
            let answer = deliver(&router, SECRET, name, example.get()).await;
            assert_eq!(answer, expected, "{name}, example {index}");
            queued += usize::from(event.is_some());
        }
    }
    assert!(queued > 50, "only {queued} examples were queued");
    let examples = |name: &str| &published.iter().find(|it| it.name == name).unwrap().examples;
    let has_example = |name| published.iter().any(|it| it.name == name && !it.examples.is_empty());
    let without = beltline::github::EVENTS.iter().copied().filter(|name| !has_example(*name));
    // These are newer than the examples. `webhooks.rs` holds them to their schemas.
    assert_eq!(Vec::from_iter(without), ["issue_dependencies", "sub_issues"]);

    let good = examples("issues")[0].get();
    assert!(deliver(&router, "another secret", "issues", good).await.starts_with("401"));
    let planted = good.replace("\"node_id\"", "\"node\"");
    assert_eq!(deliver(&router, SECRET, "issues", &planted).await, "202 not understood");
}

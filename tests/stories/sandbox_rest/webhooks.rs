//! Which webhooks the App gets, and their signatures.

use axum::routing::post;
use beltline::sandbox::Sink;
use hmac::{Hmac, Mac};
use sha2::Sha256;
use tokio::sync::mpsc;

use super::*;

#[tokio::test]
async fn the_apps_own_write_comes_back_signed() {
    let site = Site::new();
    site.open_issue().await;
    let (sender, mut received) = mpsc::unbounded_channel();
    let receive =
        move |headers: HeaderMap, body: Bytes| async move { sender.send((headers, body)).unwrap() };
    let listener = tokio::net::TcpListener::bind("127.0.0.1:0").await.unwrap();
    let sink = Sink::Url(format!("http://{}/webhook", listener.local_addr().unwrap()));
    let router = axum::Router::new().route("/webhook", post(receive));
    tokio::spawn(axum::serve(listener, router).into_future());
    let _sending = site.sandbox.send_webhooks(sink, "secret");

    site.call(&site.app, "POST ~/issues/1/comments", json!({ "body": "Running" }))
        .await
        .expect(201);
    let (headers, body) = received.recv().await.unwrap();
    let signature =
        headers["x-hub-signature-256"].to_str().unwrap().strip_prefix("sha256=").unwrap();
    let verifies = |secret: &[u8]| {
        Hmac::<Sha256>::new_from_slice(secret)
            .unwrap()
            .chain_update(&body)
            .verify_slice(&hex::decode(signature).unwrap())
            .is_ok()
    };
    assert_eq!((verifies(b"secret"), verifies(b"other")), (true, false));
    assert_eq!(headers["x-github-event"], "issue_comment");
    let payload: Value = serde_json::from_slice(&body).unwrap();
    assert_eq!(
        json!([payload["sender"]["login"], payload["installation"]["id"]]),
        json!(["beltline[bot]", site.installation])
    );
}

#[tokio::test]
async fn the_app_hears_of_a_drag_but_not_of_a_repository_that_it_is_not_installed_on() {
    let site = Site::new();
    let mut world = site.sandbox.world();
    let project = world.add_project(ORG, 1, "Board", &["Todo", "Doing"]).unwrap();
    let item = world.add_draft(WRITER, project, "A draft", "").unwrap();
    world.move_item(WRITER, item, "Todo").unwrap();
    let mut webhooks = world.subscribe();

    let other = world.add_repo(ORG, "other", Visibility::Private).unwrap();
    world.create_issue(WRITER, other, "Unheard", "").unwrap();
    world.move_item(WRITER, item, "Doing").unwrap();
    let payload = webhooks.try_recv().unwrap().payload;
    let change = &payload["changes"]["field_value"];
    assert_eq!(json!([change["from"]["name"], change["to"]["name"]]), json!(["Todo", "Doing"]));
    assert_eq!(payload.get("repository"), None);

    world.select_repos(site.installation, &[site.repo, other]).unwrap();
    assert_eq!(
        column(&webhooks.try_recv().unwrap().payload["repositories_added"], "name"),
        json!(["other"])
    );
}

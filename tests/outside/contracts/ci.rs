//! A story in which CI reports in every way, and each route for checks and statuses is called.

use axum::body::Body;
use beltline::sandbox::world::{CheckState, Conclusion, WRITER};
use http::Request;
use serde_json::{Value, json};
use tower::ServiceExt;

use super::recording::Recorder;
use crate::shop::SMALLEST;

pub async fn ci_reports_in_every_way(recorder: &mut Recorder) {
    let shop = recorder.open(SMALLEST).await;
    shop.add_ci().await;
    let card = shop.card_in("In Progress").await;
    shop.build(card, "work.txt", "first").await;
    shop.play_ci(card, &[("test", Conclusion::Failure, "error: no")]).await;
    shop.fail_check(card, "lint", "One warning", "A line is too long.").await;
    shop.status(card, "deploy", CheckState::Pending).await;

    let app = shop.world().installation_token(shop.installation, None, None).unwrap().text;
    let writer = shop.world().user_token(WRITER);
    let head = shop.head(card).to_string();
    let call = async |token: &str, method: &str, path: &str, body: Value| {
        let request = Request::builder().method(method).uri(format!("/repos/sandbox/app/{path}"));
        let body = if body.is_null() { Body::empty() } else { body.to_string().into() };
        let request = request.header("authorization", format!("Bearer {token}")).body(body);
        let answer = shop.router.clone().oneshot(request.unwrap()).await.unwrap();
        assert!(answer.status().is_success(), "{method} {path}: {answer:?}");
    };
    call(&app, "POST", "check-runs", json!({ "name": "factory", "head_sha": head })).await;
    let own = format!("check-runs/{}", shop.world().check_runs.keys().last().unwrap());
    let output = json!({ "title": "Valid", "summary": "No problems." });
    call(&app, "PATCH", &own, json!({ "conclusion": "success", "output": output })).await;
    call(&writer, "POST", &format!("statuses/{head}"), json!({ "state": "success" })).await;
    let lists = ["check-runs", "status", "statuses"].map(|list| format!("commits/{head}/{list}"));
    for path in lists.into_iter().chain([own, format!("actions/runs?head_sha={head}")]) {
        call(&app, "GET", &path, Value::Null).await;
    }
}

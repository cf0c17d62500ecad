//! The check run on a pull request that changes the factory.

use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};
use std::time::Duration;

use axum::body::{Body, to_bytes};
use axum::extract::Request;
use axum::middleware::{self, Next};
use axum::response::IntoResponse;
use beltline::config::FILE;
use beltline::sandbox::world::{CheckReport, Conclusion, TreeChange};
use http::StatusCode;
use parking_lot::Mutex;
use serde_json::{Value, json};

use crate::shop::{SMALLEST, Shop};

const NAME: &str = "Beltline factory file";

fn broken() -> String {
    SMALLEST.replace("pass: Review", "pass: Reveiw")
}

/// The conclusion and title of each check run on the branch's head that has an output.
fn checks(shop: &Shop, branch: &str) -> Vec<String> {
    let world = shop.world();
    let runs = world.check_runs_on(shop.repo, world.repos[&shop.repo].branch(branch).unwrap());
    runs.filter(|run| run.name == NAME)
        .filter_map(|run| Some(format!("{:?}: {}", run.conclusion?, run.output.as_ref()?.title)))
        .collect()
}

/// Starts the App, and lets the time pass in which an earlier process's write could still land.
async fn start(shop: &mut Shop) {
    shop.start().await;
    shop.after("2m").await;
}

#[tokio::test(start_paused = true)]
async fn each_head_commit_gets_one_check_run_with_its_mistakes_on_their_lines() {
    let (mut shop, sent) = (Shop::closed(SMALLEST), Arc::new(Mutex::new(Value::Null)));
    let keep = sent.clone();
    let listen = move |request: Request, next: Next| {
        let keep = keep.clone();
        async move {
            let (head, body) = request.into_parts();
            let body = to_bytes(body, usize::MAX).await.unwrap();
            if head.uri.path().ends_with("/app/check-runs") {
                *keep.lock() = serde_json::from_slice(&body).unwrap();
            }
            next.run(Request::from_parts(head, Body::from(body))).await
        }
    };
    shop.router = shop.router.clone().layer(middleware::from_fn(listen));
    start(&mut shop).await;

    shop.propose("topic", &[TreeChange::file(FILE, broken())]);
    shop.settle().await;
    assert_eq!(checks(&shop, "topic"), ["Failure: The factory file has mistakes"]);
    let message = "unknown column `Reveiw`\ndid you mean `Review`?";
    assert_eq!(
        sent.lock()["output"]["annotations"],
        json!([{ "path": FILE, "start_line": 11, "end_line": 11, "annotation_level": "failure", "message": message }])
    );

    shop.push("topic", FILE, &format!("{SMALLEST}# Mended.\n")).await;
    assert_eq!(checks(&shop, "topic"), ["Success: The factory file is sound"]);
    shop.kill();
    start(&mut shop).await;
    assert_eq!(shop.world().check_runs.len(), 2);
    assert!(shop.notices().is_empty());
}

#[tokio::test(start_paused = true)]
async fn only_a_change_to_the_factory_file_or_its_instructions_is_checked() {
    let mut shop =
        Shop::closed(&SMALLEST.replace("pr: ready", "pr: ready\n        instructions: a/build.md"));
    start(&mut shop).await;
    let instructions = ".github/beltline/a/build.md";
    let cases = [
        (TreeChange::file(".github/beltline.txt", "Notes"), None),
        (TreeChange::file(instructions, "Do better."), Some("Success: The factory file is sound")),
        (TreeChange::delete(instructions), Some("Failure: The factory file has mistakes")),
        (TreeChange::file(FILE, b"\xff\0"), Some("Failure: The factory file cannot be read")),
        (TreeChange::delete(FILE), Some("Neutral: There is no factory file")),
    ];
    for (n, (change, expected)) in cases.into_iter().enumerate() {
        let branch = format!("topic-{n}");
        shop.propose(&branch, &[change]);
        shop.settle().await;
        assert_eq!(checks(&shop, &branch), expected.as_slice());
    }
}

#[tokio::test(start_paused = true)]
async fn it_comes_without_a_webhook_and_despite_a_namesake_and_then_costs_nothing() {
    let mut shop = Shop::closed(SMALLEST);
    shop.propose("before", &[TreeChange::file(FILE, broken())]);
    shop.after("3h").await;
    start(&mut shop).await;
    shop.lose_webhooks();
    shop.propose("lost", &[TreeChange::file(FILE, broken() + "\n")]);
    let head = shop.world().repos[&shop.repo].branch("lost").unwrap();
    let (name, conclusion) = (Some(NAME.to_owned()), Some(Conclusion::Success));
    let namesake = CheckReport { name, conclusion, ..Default::default() };
    shop.world().report_check(shop.repo, head, namesake).unwrap();
    shop.after("3m").await;
    assert_eq!([checks(&shop, "before").len(), checks(&shop, "lost").len()], [1, 1]);

    let before = shop.sandbox.requests().len();
    shop.after("30m").await;
    let requests = shop.sandbox.requests();
    let mut costly = requests[before..].iter().filter(|request| request.status != 304);
    assert!(!costly.any(|it| it.path.contains("/pulls") || it.path.contains("check-runs")));
}

#[tokio::test(start_paused = true)]
async fn a_check_run_that_lands_late_or_never_ends_up_there_once() {
    for lands in [true, false] {
        let (mut shop, failed) = (Shop::closed(SMALLEST), Arc::new(AtomicBool::new(false)));
        let fail_once = move |request: Request, next: Next| {
            let fails = request.uri().path().ends_with("/app/check-runs")
                && !failed.swap(true, Ordering::Relaxed);
            async move {
                if !fails {
                    return next.run(request).await;
                }
                if lands {
                    tokio::spawn(async {
                        tokio::time::sleep(Duration::from_secs(30)).await;
                        next.run(request).await
                    });
                }
                StatusCode::BAD_GATEWAY.into_response()
            }
        };
        shop.router = shop.router.clone().layer(middleware::from_fn(fail_once));
        start(&mut shop).await;
        shop.propose("topic", &[TreeChange::file(FILE, broken())]);
        shop.after("5m").await;
        assert_eq!(checks(&shop, "topic").len(), 1, "lands: {lands}");
    }
}

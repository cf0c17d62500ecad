//! A personal account's board, which only a classic token can reach.

use std::sync::Arc;

use axum::body::{Body, to_bytes};
use axum::extract::Request;
use axum::middleware::{Next, from_fn};
use beltline::config::FILE;
use beltline::sandbox::world::{APP_BOT, IssueId, WRITER};
use parking_lot::Mutex;

use crate::shop::{SMALLEST, Shop};

fn closed() -> Shop {
    Shop::closed(&SMALLEST.replace("sandbox/1", "writer/1"))
}

async fn open() -> Shop {
    let mut shop = closed();
    shop.start().await;
    shop
}

async fn running(shop: &Shop) -> IssueId {
    let card = shop.card_in("In Progress").await;
    shop.after("10s").await;
    assert_eq!(shop.story(card), ["in_progress open"]);
    card
}

/// Calls `hear` before each request with whether it carries the board token, and its operation or route.
fn listen(shop: &mut Shop, hear: impl Fn(bool, &str) + Clone + Send + Sync + 'static) {
    let token = format!("Bearer {}", shop.board_token.as_ref().unwrap());
    shop.router = shop.router.clone().layer(from_fn(move |request: Request, next: Next| {
        let (hear, is_token) =
            (hear.clone(), request.headers().get("authorization").is_some_and(|it| *it == token));
        async move {
            let (head, body) = request.into_parts();
            let body = to_bytes(body, usize::MAX).await.unwrap();
            let json: serde_json::Value = serde_json::from_slice(&body).unwrap_or_default();
            let mut lines = json["query"].as_str().unwrap_or(head.uri.path()).lines();
            hear(
                is_token,
                lines.find(|line| !line.starts_with('#')).unwrap().split('(').next().unwrap(),
            );
            next.run(Request::from_parts(head, Body::from(body))).await
        }
    }));
}

#[tokio::test(start_paused = true)]
async fn a_card_is_merged_and_the_token_touches_only_the_board() {
    let (mut shop, asked) = (closed(), Arc::new(Mutex::new(Vec::new())));
    let log = asked.clone();
    listen(&mut shop, move |is_token, what| log.lock().extend(is_token.then(|| what.to_owned())));
    shop.start().await;
    let card = running(&shop).await;
    shop.build(card, "work.txt", "done").await;
    assert_eq!(shop.column(card), "Review");
    shop.merge(card).await;
    assert_eq!((shop.column(card).as_str(), shop.notices()), ("Done", vec![]));
    assert!(shop.world().comments.values().all(|comment| comment.author == APP_BOT));

    let mut asked = asked.lock().clone();
    asked.sort();
    asked.dedup();
    assert_eq!(
        asked,
        ["mutation Move", "query Board", "query Placement", "query Reach", "query Sweep"]
    );
}

#[tokio::test(start_paused = true)]
async fn the_board_is_read_again_before_a_move_so_a_late_drag_stands() {
    let (mut shop, armed) = (closed(), Arc::new(Mutex::new(None)));
    let (sandbox, trap) = (shop.sandbox.clone(), armed.clone());
    listen(&mut shop, move |_, what| {
        let mut world = sandbox.world();
        let has_pull = world.issues.values().any(|issue| issue.pull.is_some());
        if let Some(item) = trap.lock().take_if(|_| has_pull && what == "query Placement") {
            world.move_item(WRITER, item, "Todo").unwrap();
        }
    });
    shop.start().await;
    let card = running(&shop).await;
    *armed.lock() = Some(shop.item(card));
    shop.build(card, "work.txt", "done").await;
    shop.after("2m").await;
    assert_eq!((shop.column(card).as_str(), *armed.lock()), ("Todo", None));
}

#[tokio::test(start_paused = true)]
async fn a_result_costs_the_token_four_requests_and_an_idle_hour_one_a_sweep() {
    let shop = open().await;
    let card = running(&shop).await;
    let cost = |since: usize| {
        let requests = shop.sandbox.requests();
        ["app", "user"].map(|actor| {
            requests[since..].iter().filter(|it| it.actor == actor && it.status != 304).count()
        })
    };
    let before = shop.sandbox.requests().len();
    shop.build(card, "work.txt", "done").await;
    let [app, token] = cost(before);
    assert!(shop.column(card) == "Review" && app <= 11 && token <= 4, "{app} and {token}");

    shop.after("5m").await;
    let before = shop.sandbox.requests().len();
    shop.after("1h").await;
    let [app, token] = cost(before);
    assert!((360..=390).contains(&app) && (360..=362).contains(&token), "{app} and {token}");
}

#[tokio::test(start_paused = true)]
async fn a_token_that_is_missing_or_will_not_do_is_told_with_the_remedy_and_nothing_starts() {
    let cases: [(Option<&[&str]>, &str); 4] = [
        (None, "is missing"),
        (Some(&["repo"]), "lacks the scope `project`"),
        (Some(&["repo", "read:project"]), "lacks the scope `project`"),
        (Some(&["project"]), "takes the scope `repo`"),
    ];
    for (scopes, told) in cases {
        let mut shop = closed();
        let token = scopes.map(|scopes| shop.world().classic_token(WRITER, scopes, None));
        shop.board_token = token;
        shop.start().await;
        let card = shop.card_in("In Progress").await;
        shop.after("5m").await;
        let [notice] = &shop.notices()[..] else { panic!("{told}: {:?}", shop.notices()) };
        assert!(notice.contains(told) && notice.contains("BELTLINE_BOARD_TOKEN"), "{notice}");
        assert!(shop.story(card).is_empty());
    }
}

#[tokio::test(start_paused = true)]
async fn a_token_that_expires_during_a_run_loses_nothing() {
    let mut shop = closed();
    let (lasting, end) =
        (shop.board_token.take(), shop.sandbox.clock().now() + jiff::SignedDuration::from_mins(1));
    let expiring = shop.world().classic_token(WRITER, &["project", "repo"], Some(end));
    shop.board_token = Some(expiring);
    shop.start().await;
    let card = running(&shop).await;
    shop.after("1m").await;
    shop.build(card, "work.txt", "done").await;
    let before = shop.sandbox.requests().len();
    shop.after("1h").await;
    assert!(shop.notices()[0].contains("has expired"), "{:?}", shop.notices());
    assert_eq!(shop.story(card), ["in_progress open"]);
    let refused = shop.sandbox.requests()[before..].iter().filter(|it| it.status == 401).count();
    assert!(refused <= 61, "{refused}");

    shop.kill();
    shop.board_token = lasting;
    shop.start().await;
    shop.after("2m").await;
    assert_eq!((shop.column(card).as_str(), shop.notices()), ("Review", vec![]));
}

#[tokio::test(start_paused = true)]
async fn the_token_is_not_lent_for_another_accounts_project() {
    let shop = open().await;
    let columns = ["Todo", "In Progress", "Review", "Done"];
    shop.world().add_project(beltline::sandbox::world::ORG, 1, "Theirs", &columns).unwrap();
    shop.push("main", FILE, SMALLEST).await;
    assert!(shop.notices()[0].contains("sandbox/1 cannot be found"), "{:?}", shop.notices());
}

#[tokio::test(start_paused = true)]
async fn a_draft_stays_a_draft_since_the_token_opens_no_issues() {
    let shop = open().await;
    let draft = shop.world().add_draft(WRITER, shop.projects[0], "An idea", "").unwrap();
    for column in ["Todo", "In Progress"] {
        shop.world().move_item(WRITER, draft, column).unwrap();
        shop.after("20s").await;
    }
    let findings = shop.connect(Default::default()).await.tick().await;
    assert!(findings[0].reason.contains("opens no issues"), "{findings:?}");
    assert!(shop.world().items[&draft].issue().is_none());
}

#[tokio::test(start_paused = true)]
async fn a_pass_for_one_repository_leaves_the_others_alone() {
    let shop = Shop::closed(SMALLEST);
    let card = shop.card_in("In Progress").await;
    for (repository, records) in [("sandbox/other", 0), ("Sandbox/App", 1)] {
        let settings = beltline::reconcile::Settings {
            repository: Some(repository.into()),
            ..Default::default()
        };
        let findings = shop.connect(settings).await.tick().await;
        assert_eq!(findings[0].reason.starts_with("No factory was found"), records == 0);
        assert_eq!(shop.story(card).len(), records);
    }
}

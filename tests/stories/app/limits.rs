//! Living within GitHub's limits.

use std::time::Duration;

use beltline::clock::Clock;
use beltline::config::FILE;
use beltline::github::{Client, Endpoint, Error};
use beltline::sandbox::Quota;
use beltline::sandbox::world::{
    ADMIN, AccountKind, IssueId, Level, TreeChange, Visibility, WRITER,
};
use http_body_util::Full;

use crate::shop::{Shop, line};

const BUILD: &str = "- { column: Build, run: make, pass: Done }";

#[tokio::test(start_paused = true)]
async fn three_hundred_cards_dropped_at_once_all_start_and_trip_no_limit() {
    let shop =
        Shop::open(&format!("budget: {{ runs-at-once: 500, runs-per-day: 500 }}\n{}", line(BUILD)))
            .await;
    let cards = [(); 300].map(|()| shop.file_card(WRITER, "Work"));
    cards.iter().for_each(|card| shop.drop_in(*card, "Build"));
    shop.after("7m").await;
    assert!(cards.iter().all(|card| shop.story(*card) == ["build open"]));
    assert_eq!((shop.world().runs.len(), shop.sandbox.throttled()), (300, 0));
}

#[tokio::test(start_paused = true)]
async fn with_little_quota_left_results_are_finished_and_new_work_waits_for_the_reset() {
    let shop = Shop::open(&line(BUILD)).await;
    let running = shop.card_in("Build").await;
    shop.sandbox.spend(shop.installation, Quota::Graphql, 4_700);
    let waiting = shop.card_in("Build").await;
    shop.report(running, "pass").await;
    shop.after("55m").await;
    assert_eq!((shop.column(running).as_str(), shop.story(waiting).len()), ("Done", 0));
    shop.after("6m").await;
    assert_eq!((shop.story(waiting), shop.sandbox.throttled()), (vec!["build open".into()], 0));
}

#[tokio::test(start_paused = true)]
async fn a_spent_quota_is_not_asked_again_until_it_resets_and_no_result_is_lost() {
    for quota in [Quota::Rest, Quota::Graphql] {
        let shop = Shop::open(&line(BUILD)).await;
        let card = shop.card_in("Build").await;
        shop.sandbox.spend(shop.installation, quota, 5_000);
        shop.report(card, "pass").await;
        shop.after("55m").await;
        assert_eq!(
            (shop.column(card).as_str(), shop.sandbox.throttled()),
            ("Build", 1),
            "{quota:?}"
        );
        shop.after("6m").await;
        assert_eq!(
            (shop.column(card), shop.story(card)),
            ("Done".into(), vec!["build pass".into()]),
            "{quota:?}"
        );
    }
}

/// A second organisation with a factory of its own, and a card dropped at its station.
fn neighbours_card(shop: &Shop) -> IssueId {
    let mut world = shop.world();
    let org = world.add_account("neighbour", AccountKind::Organization).unwrap();
    world.set_member(org, ADMIN.account(), Some(Level::Admin)).unwrap();
    let repo = world.add_repo(org, "app", Visibility::Private).unwrap();
    let workflows = beltline::templates::workflows(beltline::templates::PLACEHOLDER_SOURCE, &[]);
    let files = workflows
        .into_iter()
        .chain([(FILE.to_owned(), line(BUILD).replace("sandbox/", "neighbour/"))]);
    let files: Vec<_> = files.map(|(path, text)| TreeChange::file(&path, text)).collect();
    world.commit_files(ADMIN, repo, "main", "Start", &files).unwrap();
    let project =
        world.add_project(org, 1, "Board", &["Todo", "Build", "Blocked", "Done"]).unwrap();
    world.install(org, None).unwrap();
    let card = world.create_issue(ADMIN, repo, "Work", "").unwrap();
    let item = world.add_item(ADMIN, project, card).unwrap();
    world.move_item(ADMIN, item, "Todo").unwrap();
    world.move_item(ADMIN, item, "Build").unwrap();
    card
}

#[tokio::test(start_paused = true)]
async fn a_throttled_suspended_or_uninstalled_installation_delays_no_other() {
    for trouble in ["throttled", "suspended", "uninstalled"] {
        let shop = Shop::open(&line(BUILD)).await;
        let cards = [(); 40].map(|()| shop.file_card(WRITER, "Work"));
        cards.iter().for_each(|card| shop.drop_in(*card, "Build"));
        match trouble {
            "throttled" => shop.sandbox.spend(shop.installation, Quota::Graphql, 5_000),
            "suspended" => shop.world().set_suspended(shop.installation, true).unwrap(),
            _ => shop.world().uninstall(shop.installation).unwrap(),
        }
        let card = neighbours_card(&shop);
        tokio::time::sleep(Duration::from_millis(10)).await;
        assert_eq!(shop.story(card), ["build open"], "{trouble}");
        assert!(cards.iter().all(|card| shop.story(*card).is_empty()), "{trouble}");
    }
}

#[tokio::test(start_paused = true)]
async fn a_result_that_came_during_a_suspension_is_applied_after_it() {
    let shop = Shop::open(&line(BUILD)).await;
    let card = shop.card_in("Build").await;
    shop.world().set_suspended(shop.installation, true).unwrap();
    shop.report(card, "pass").await;
    shop.after("3h").await;
    assert_eq!(shop.column(card), "Build");
    shop.world().set_suspended(shop.installation, false).unwrap();
    shop.settle().await;
    assert_eq!(shop.column(card), "Done");
}

#[tokio::test(start_paused = true)]
async fn a_card_with_2400_comments_is_read_whole() {
    let mut shop = Shop::open(&line("- { column: Design, run: plan }\n- { column: Build, run: make, reads: [design], pass: Done }")).await;
    let card = shop.card_in("Design").await;
    shop.report(card, "pass").await;
    shop.kill();
    for n in 0..2_400 {
        shop.world().add_comment(WRITER, card, &format!("Remark {n}")).unwrap();
    }
    shop.drop_in(card, "Build");
    shop.start().await;
    let order = shop.order(card);
    assert_eq!((order.comments.len(), order.reads.len()), (2_400, 1));
    shop.report(card, "pass").await;
    assert_eq!(shop.column(card), "Done");
}

/// A status, headers and a body.
type Answer = (u16, &'static [(&'static str, &'static str)], &'static str);

/// The App's client, talking to a server that gives this one answer, or none.
fn client(answer: Option<Answer>) -> (Client, Clock) {
    let server = tower::service_fn(move |_| async move {
        let Some((status, headers, body)) = answer else { return std::future::pending().await };
        let response = headers
            .iter()
            .fold(http::Response::builder().status(status), |response, (name, value)| {
                response.header(*name, *value)
            });
        response.body(Full::new(bytes::Bytes::from(body)))
    });
    let clock = Clock::starting_at(jiff::Timestamp::UNIX_EPOCH);
    (
        Client::with_token(
            Endpoint::through(server, "http://github.localhost", None),
            "token",
            clock,
        ),
        clock,
    )
}

#[tokio::test(start_paused = true)]
async fn a_secondary_limit_is_waited_out_for_as_long_as_it_says_or_for_longer_each_time() {
    let silent = (403, &[][..], r#"{"message":"You have exceeded a secondary rate limit."}"#);
    for (answer, pauses) in
        [((429, &[("retry-after", "7")][..], "{}"), [7, 7, 7]), (silent, [60, 120, 240])]
    {
        let (client, clock) = client(Some(answer));
        for pause in pauses {
            let Err(Error::Limited { until }) = client.app_slug().await else {
                panic!("no limit was seen")
            };
            assert_eq!(until.duration_since(clock.now()).as_secs(), pause);
            assert_eq!(client.tight_until(), Some(until));
            clock.sleep_until(until).await;
        }
    }
}

#[tokio::test(start_paused = true)]
async fn a_call_that_gets_no_answer_times_out() {
    let (client, clock) = client(None);
    assert!(matches!(client.app_slug().await, Err(Error::Unclear(_))));
    assert_eq!(clock.now().as_second(), 20);
}

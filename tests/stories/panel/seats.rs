//! Who sits, and what follows when a seat gives no verdict.

use beltline::card::OrderedWorker;
use beltline::sandbox::world::{ADMIN, Conclusion, TreeChange};

use super::{CODE, PAIR, ROUTES, Sitting, factory, opens, panel, says};
use crate::shop::Shop;

#[tokio::test(start_paused = true)]
async fn seats_run_at_once_each_with_its_own_agent_and_model() {
    let it = Sitting::of(PAIR).await;
    assert_eq!(it.running(), ["reviewer", "security"]);
    let orders = ["reviewer", "security"].map(|tag| it.run(tag).1);
    let workers = orders.each_ref().map(|order| match &order.worker {
        OrderedWorker::Agent(agent) => (agent.name.as_str(), agent.model.as_deref()),
        other => panic!("{other:?}"),
    });
    assert_eq!(workers, [("critic", None), ("dev", Some("opus"))]);
    assert_ne!(orders[0].group, orders[1].group);
    assert!(orders.iter().all(|order| order.head == it.head()));
}

#[tokio::test(start_paused = true)]
async fn seats_take_turns_when_the_budget_has_one_place() {
    let shop =
        Shop::open(&format!("budget: {{ runs-at-once: 1 }}\n{}", factory(&panel(PAIR)))).await;
    let it = Sitting::built(shop, &[("greet.rs", CODE)]).await;
    for seat in ["reviewer", "security"] {
        assert_eq!(it.running(), [seat]);
        it.approves(seat).await;
    }
    assert_eq!(it.column(), "Ready");
}

#[tokio::test(start_paused = true)]
async fn an_if_adds_a_seat_for_a_large_diff_or_a_sensitive_path() {
    let seats = "{ name: Reviewer, agent: critic }, { name: Second, agent: dev, if: { any: [{ lines-over: 10 }, { touches: [auth] }] } }";
    let long = CODE.repeat(4);
    for (file, count) in
        [(("greet.rs", CODE), 1), (("greet.rs", &*long), 2), (("auth/key.rs", CODE), 2)]
    {
        let it = Sitting::built(Shop::open(&factory(&panel(seats))).await, &[file]).await;
        assert_eq!(it.running(), ["reviewer", "second"][..count]);
        it.approves("reviewer").await;
        assert_eq!(it.column(), if count == 1 { "Ready" } else { "Review" });
    }
}

#[tokio::test(start_paused = true)]
async fn a_file_list_that_is_cut_short_counts_as_sensitive() {
    let it = Sitting::of(
        "{ name: Reviewer, agent: critic }, { name: Second, agent: dev, if: { touches: [zone] } }",
    )
    .await;
    assert_eq!(it.running(), ["reviewer"]);
    let files = Vec::from_iter((0..3_001).map(|n| TreeChange::file(&format!("data/{n}"), "row")));
    let branch = it.shop.branch(it.card);
    it.shop.world().commit_files(ADMIN, it.shop.repo, &branch, "Add data", &files).unwrap();
    it.shop.settle().await;
    assert_eq!(it.running(), ["reviewer", "second"]);
}

#[tokio::test(start_paused = true)]
async fn a_panel_at_which_nobody_sits_passes_nothing() {
    let it = Sitting::of("{ name: Reviewer, agent: critic, if: { touches: [auth] } }").await;
    assert_eq!((it.column(), it.checks()), ("Blocked".into(), vec![false]));
    opens(&it.summary(), "NO VERDICT");
}

#[tokio::test(start_paused = true)]
async fn a_seat_that_errs_is_tried_again_and_is_then_no_approval() {
    // To ask for changes and name none is an error too.
    for outcome in ["error", "fail"] {
        let it = Sitting::of(PAIR).await;
        it.approves("reviewer").await;
        it.ends("security", outcome).await;
        assert_eq!(it.running(), ["security"]);
        it.ends("security", outcome).await;
        assert_eq!(
            (it.column(), it.checks(), it.is_draft()),
            ("Blocked".into(), vec![false], true)
        );
        opens(&it.summary(), "NO VERDICT: Security gave none");
        assert_eq!(it.reviews().len(), 1);
    }
}

#[tokio::test(start_paused = true)]
async fn a_blocked_seat_blocks_the_card_and_alone_runs_again() {
    let it = Sitting::of(PAIR).await;
    it.ends("security", "blocked").await;
    assert_eq!(it.running(), ["reviewer"]);
    it.approves("reviewer").await;
    assert_eq!((it.column(), it.checks()), ("Blocked".into(), vec![false]));
    it.say("/beltline retry").await;
    assert_eq!(it.running(), ["security"]);
    it.approves("security").await;
    assert_eq!((it.column(), it.checks()), ("Ready".into(), vec![true]));
}

#[tokio::test(start_paused = true)]
async fn a_seat_with_a_transient_blocker_alone_comes_back_by_itself() {
    let it = Sitting::at(&format!("panel: [{PAIR}], pr: ready, pass: Ready")).await;
    let blocker = serde_json::json!({ "kind": "transient", "missing": "The advisory database" });
    it.hand_in("security", serde_json::json!({ "outcome": "blocked", "blocker": blocker })).await;
    it.approves("reviewer").await;
    assert!(it.running().is_empty());
    it.shop.after("11m").await;
    assert_eq!(it.running(), ["security"]);
    it.approves("security").await;
    assert_eq!(it.column(), "Ready");
}

#[tokio::test(start_paused = true)]
async fn a_seat_whose_run_is_lost_runs_again_up_to_its_bound() {
    let mut it = Sitting::at(&format!("max-runs: 2, {}", panel(PAIR))).await;
    it.approves("reviewer").await;
    for _ in 0..2 {
        assert_eq!(it.running(), ["security"]);
        let run = it.run("security").0;
        it.shop.kill();
        it.shop.world().start_run(run).unwrap();
        it.shop.world().finish_run(run, Conclusion::Success).unwrap();
        it.shop.world().delete_run(ADMIN, run).unwrap();
        it.shop.start().await;
        it.shop.after("3m").await;
    }
    assert_eq!(it.story()[2..], ["security lost", "security lost", "limit limit"]);
    assert_eq!((it.column(), it.checks(), it.is_draft()), ("Blocked".into(), vec![], true));
}

#[tokio::test(start_paused = true)]
async fn a_seat_cannot_commit_whatever_its_station_may() {
    let steps = "steps: [{ panel: [{ name: Reviewer, agent: critic }] }, { run: make }]";
    let it = Sitting::at(&format!("may: {{ commit: true }}, {steps}, {ROUTES}")).await;
    let head = it.head();
    assert!(it.run("reviewer").1.commit.is_none());
    it.hand_in("reviewer", it.shop.changes(it.card, "pass", &[("greet.rs", "mended")])).await;
    assert_eq!((it.head(), &*it.story()[1]), (head, "reviewer error"));
    says(&it.shop.records(it.card)[1].1, &["Nothing was committed"]);
    assert!(it.reviews().is_empty());
}

#[tokio::test(start_paused = true)]
async fn dragging_the_card_away_cancels_every_seat() {
    let it = Sitting::of(PAIR).await;
    it.shop.drag(it.card, "Todo").await;
    assert_eq!(it.story()[1..], ["reviewer withdrawn", "security withdrawn"]);
    assert!(["reviewer", "security"].iter().all(|tag| it.shop.is_cancelled(it.run(tag).0)));
}

#[tokio::test(start_paused = true)]
async fn a_restart_midway_repeats_no_run_and_no_review() {
    let mut it = Sitting::of(PAIR).await;
    for seat in ["reviewer", "security"] {
        it.shop.kill();
        it.approves(seat).await;
        it.shop.start().await;
    }
    it.shop.after("2m").await;
    assert_eq!(it.story(), ["build pass", "reviewer pass", "security pass", "review pass"]);
    assert_eq!((it.orders().len(), it.reviews().len(), it.checks()), (3, 2, vec![true]));
}

//! The planner in the App: what it releases, what it holds, and what that costs.

use beltline::reconcile::{App, Settings};
use beltline::sandbox::Faults;
use beltline::sandbox::world::{
    Caller, IssueChange, IssueId, IssueState, OUTSIDER, Relation, RelationKind, StateReason, WRITER,
};
use serde_json::json;

use crate::shop::Shop;

const BUILD: &str = "{ column: Build, run: make, may: { commit: true }, pr: ready, pass: Review }";

fn factory(release: &str, stations: &[&str]) -> String {
    let stations: String = stations.iter().map(|it| format!("      - {it}\n")).collect();
    format!(
        "lines:
  main:
    project: sandbox/1
    release: {{ {release} }}
    stations:
      - column: Todo
      - column: Ready
{stations}      - {{ column: Review, wait: {{ merged: true }}, pass: Done }}
      - column: Blocked
      - {{ column: Done, closes: true }}
"
    )
}

fn capped(cap: usize) -> String {
    factory(&format!("from: Ready, to: Build, cap: {cap}"), &[BUILD])
}

fn ready_by(shop: &Shop, author: Caller, body: &str) -> IssueId {
    let mut world = shop.world();
    let card = world.create_issue(author, shop.repo, "A story", body).unwrap();
    let item = world.add_item(WRITER, shop.projects[0], card).unwrap();
    world.move_item(WRITER, item, "Ready").unwrap();
    card
}

fn ready<const N: usize>(shop: &Shop, paths: [&str; N]) -> [IssueId; N] {
    paths.map(|paths| ready_by(shop, WRITER, &format!("What to do.\n\npaths: {paths}")))
}

fn block(shop: &Shop, card: IssueId, by: IssueId) {
    shop.world().add_blocked_by(WRITER, card, by).unwrap();
}

fn columns<const N: usize>(shop: &Shop, cards: [IssueId; N]) -> [String; N] {
    cards.map(|card| shop.column(card))
}

async fn finish(shop: &Shop, card: IssueId) {
    shop.build(card, &shop.branch(card), "done").await;
    shop.merge(card).await;
}

async fn dry(shop: &Shop) -> App {
    shop.connect(Settings { dry_run: true, ..Settings::default() }).await
}

async fn assert_why(shop: &Shop, card: IssueId, part: &str) {
    let number = shop.world().issues[&card].number;
    let why = dry(shop).await.explain(None, number).await.unwrap().remove(0).reason;
    assert!(why.contains(part), "{why}");
}

#[tokio::test(start_paused = true)]
async fn a_cap_of_one_gives_one_piece_flow_and_a_stopped_card_keeps_its_place() {
    let shop = Shop::open(&capped(1)).await;
    let cards @ [first, second] = ready(&shop, ["a", "b"]);
    shop.settle().await;
    assert_eq!(columns(&shop, cards), ["Build", "Ready"]);
    assert_eq!(shop.runs(first).len(), 1);
    assert_why(&shop, second, "The cap of 1 is taken by #1.").await;

    shop.build(first, "a", "done").await;
    shop.drag(first, "Blocked").await;
    shop.after("5m").await;
    assert_eq!(shop.column(second), "Ready");
    shop.drag(first, "Review").await;
    shop.merge(first).await;
    assert_eq!(columns(&shop, cards), ["Done", "Build"]);
}

#[tokio::test(start_paused = true)]
async fn what_unblocks_most_goes_first_and_not_planned_is_not_done() {
    let shop = Shop::open(&capped(1)).await;
    let cards @ [loose, base, next, dropped, stuck] = ready(&shop, [""; 5]);
    block(&shop, next, base);
    block(&shop, stuck, dropped);
    let change = IssueChange {
        state: Some(IssueState::Closed),
        state_reason: Some(StateReason::NotPlanned),
        ..IssueChange::default()
    };
    shop.world().update_issue(WRITER, dropped, change).unwrap();
    shop.settle().await;
    assert_eq!(columns(&shop, cards), ["Ready", "Build", "Ready", "Ready", "Ready"]);
    assert_why(&shop, next, "blocked by #2").await;
    for card in [base, next, loose] {
        finish(&shop, card).await;
    }
    assert_eq!(shop.column(stuck), "Ready");
    assert_why(&shop, stuck, "#4, which was closed but not as completed").await;
}

#[tokio::test(start_paused = true)]
async fn a_pull_requests_real_files_are_held_until_it_merges() {
    let shop = Shop::open(&capped(3)).await;
    let cards @ [first, inside, _] = ready(&shop, ["src/", "src/a.rs", "docs"]);
    shop.settle().await;
    assert_eq!(columns(&shop, cards), ["Build", "Ready", "Build"]);
    shop.build(first, "extra.txt", "unannounced").await;
    let [late] = ready(&shop, ["*.txt"]);
    shop.drag(first, "Todo").await;
    assert_eq!(columns(&shop, [inside, late]), ["Ready", "Ready"]);
    assert_why(&shop, late, "overlaps `extra.txt` of #1").await;
    shop.merge(first).await;
    assert_eq!(columns(&shop, [inside, late]), ["Build", "Build"]);
}

#[tokio::test(start_paused = true)]
async fn a_footprint_learnt_in_flight_waits_before_the_first_committing_step() {
    let stations = ["{ column: Design, run: think, pass: Build }", BUILD];
    let shop = Shop::open(&factory("from: Ready, to: Design, cap: 2", &stations)).await;
    let cards @ [first, second] = ready(&shop, [""; 2]);
    shop.settle().await;
    for card in [second, first] {
        shop.hand_in(card, json!({ "outcome": "pass", "report": "Thought.", "paths": ["src"] }))
            .await;
    }
    assert_eq!(cards.map(|card| shop.runs(card).len()), [1, 2]);
    assert_why(&shop, first, "Build waits before it changes any file").await;
    finish(&shop, second).await;
    assert_eq!(shop.runs(first).len(), 2);
}

#[tokio::test(start_paused = true)]
async fn of_two_overlapping_cards_dragged_in_at_once_only_one_begins() {
    let shop = Shop::open(&capped(1)).await;
    let cards = [(); 2].map(|()| shop.file_card(WRITER, "By hand"));
    for card in cards {
        let change = IssueChange { body: Some("paths: src".into()), ..IssueChange::default() };
        shop.world().update_issue(WRITER, card, change).unwrap();
    }
    shop.after("5s").await;
    cards.iter().for_each(|card| shop.drop_in(*card, "Build"));
    shop.after("5m").await;
    assert_eq!(cards.iter().map(|card| shop.runs(*card).len()).sum::<usize>(), 1);
}

#[tokio::test(start_paused = true)]
async fn a_card_that_cannot_go_holds_nobody_up_and_goes_once_it_can() {
    let release = "from: Ready, to: Build, cap: 4, if: { not: { label: later } }";
    let shop = Shop::open(&factory(release, &[BUILD])).await;
    let [paused, labelled] = [(); 2].map(|()| shop.file_card(WRITER, "Held"));
    shop.world().add_labels(WRITER, labelled, &["later".to_owned()]).unwrap();
    shop.say(WRITER, paused, "/beltline pause").await;
    [paused, labelled].iter().for_each(|card| shop.drop_in(*card, "Ready"));
    let foreign = ready_by(&shop, OUTSIDER, "paths: src");
    let [free] = ready(&shop, ["src"]);
    shop.settle().await;
    let cards = [paused, labelled, foreign, free];
    assert_eq!(columns(&shop, cards), ["Ready", "Ready", "Ready", "Build"]);
    assert_why(&shop, paused, "paused").await;
    assert_why(&shop, foreign, "/beltline approve").await;

    finish(&shop, free).await;
    shop.say(WRITER, paused, "/beltline resume").await;
    shop.say(WRITER, foreign, "/beltline approve").await;
    shop.world().set_labels(WRITER, labelled, &[]).unwrap();
    shop.settle().await;
    assert_eq!(columns(&shop, cards), ["Build", "Build", "Build", "Done"]);
}

#[tokio::test(start_paused = true)]
async fn a_cycle_is_reported_once_across_a_restart_and_holds_only_the_cards_behind_it() {
    let mut shop = Shop::open(&capped(5)).await;
    let cards @ [a, b, c, behind, _] = ready(&shop, [""; 5]);
    [(a, b), (b, c), (c, a), (behind, a)].iter().for_each(|(card, by)| block(&shop, *card, *by));
    shop.after("2m").await;
    assert_eq!(columns(&shop, cards), ["Ready", "Ready", "Ready", "Ready", "Build"]);
    assert_why(&shop, behind, "cycle").await;
    let issues = shop.world().issues.len();
    shop.kill();
    shop.start().await;
    shop.after("5m").await;
    let [notice] = &shop.notices()[..] else { panic!("{:?}", shop.notices()) };
    assert!(notice.contains("- #1 `A story`\n- #2 `A story`\n- #3 `A story`\n\n"), "{notice}");
    assert_eq!(shop.world().issues.len(), issues);

    let link = Relation { issue: c, kind: RelationKind::BlockedBy, other: a };
    shop.world().remove_relation(WRITER, link).unwrap();
    shop.settle().await;
    assert_eq!((shop.column(c).as_str(), shop.notices().len()), ("Build", 0));
}

#[tokio::test(start_paused = true)]
async fn the_cap_holds_through_a_lagging_list_unclear_moves_and_restarts() {
    for seed in 0..4 {
        let mut shop =
            Shop::open(&factory("from: Ready, to: Doing, cap: 2", &["column: Doing"])).await;
        let lag = std::time::Duration::from_secs(50);
        let faults = Faults {
            item_list_lags: 1.0,
            write_answers_502: 0.3,
            late_write_answers_502: 0.4,
            stale_read: 0.2,
            lag,
            ..Faults::default()
        };
        shop.sandbox.set_faults(faults, seed);
        let mut left = Vec::from(ready(&shop, [""; 8]));
        for round in 0..200 {
            tokio::time::sleep(std::time::Duration::from_secs(20)).await;
            if round % 7 == 0 {
                shop.kill();
                shop.start().await;
            }
            let doing =
                Vec::from_iter(left.iter().copied().filter(|it| shop.column(*it) == "Doing"));
            assert!(doing.len() <= 2, "seed {seed}, round {round}");
            if let Some(card) = doing.first().filter(|_| round % 3 == 0) {
                shop.world().close_issue(WRITER, *card).unwrap();
                left.retain(|it| it != card);
            } else if left.is_empty() {
                break;
            }
        }
        assert_eq!(left, [], "seed {seed}");
    }
}

#[tokio::test(start_paused = true)]
async fn a_card_in_flight_counts_after_a_restart_though_the_list_hides_it() {
    let mut shop = Shop::closed(&capped(1));
    let [waiting] = ready(&shop, [""]);
    let lag = std::time::Duration::from_hours(100);
    shop.sandbox.set_faults(Faults { item_list_lags: 1.0, lag, ..Faults::default() }, 1);
    let hidden = shop.file_card(WRITER, "Stopped");
    shop.drop_in(hidden, "Blocked");
    shop.start().await;
    shop.after("10m").await;
    assert_eq!(shop.column(waiting), "Ready");
    shop.drag(hidden, "Todo").await;
    assert_eq!(shop.column(waiting), "Build");
}

#[tokio::test(start_paused = true)]
async fn without_webhooks_the_sweep_releases_on_a_personal_board_too() {
    for owner in ["sandbox/1", "writer/1"] {
        let mut shop = Shop::open(&capped(1).replace("sandbox/1", owner)).await;
        shop.lose_webhooks();
        let cards @ [first, second] = [(); 2].map(|()| shop.file_card(WRITER, "A story"));
        shop.after("5m").await;
        cards.iter().for_each(|card| shop.drop_in(*card, "Ready"));
        shop.after("61s").await;
        assert_eq!(columns(&shop, cards), ["Build", "Ready"]);
        shop.world().close_issue(WRITER, first).unwrap();
        shop.after("61s").await;
        assert_eq!(shop.column(second), "Build");
    }
}

#[tokio::test(start_paused = true)]
async fn a_long_backlog_costs_nothing_while_idle_and_little_for_a_release() {
    let mut costs = Vec::new();
    for release in ["", "    release: { from: Ready, to: Doing, cap: 1 }\n"] {
        let text = factory("", &["column: Doing"]).replace("    release: {  }\n", release);
        let mut shop = Shop::closed(&text);
        let cards = ready(&shop, [""; 350]);
        shop.after("5m").await;
        shop.start().await;
        shop.after("5m").await;
        assert!(shop.requests().len() < 60, "{}", shop.requests().len());
        let before = shop.requests().len();
        shop.after("1h").await;
        costs.push(shop.requests().len() - before);
        if !release.is_empty() {
            let before = shop.requests().len();
            shop.drag(cards[0], "Done").await;
            assert_eq!(shop.column(cards[1]), "Doing");
            assert!(shop.requests().len() - before <= 14, "{:#?}", &shop.requests()[before..]);
        }
    }
    assert_eq!(costs[0], costs[1]);
}

#[tokio::test(start_paused = true)]
async fn plan_says_what_would_go_and_why_the_rest_waits_and_a_tick_does_it() {
    let shop = Shop::closed(&capped(2));
    ready_by(&shop, OUTSIDER, "An outsider's wish");
    let cards = ready(&shop, ["src", "src/a.rs", "docs", "tests"]);
    let [plan] = &dry(&shop).await.plan(None).await.unwrap()[..] else { panic!("one line") };
    assert_eq!(Vec::from_iter(plan.release.iter().map(|card| card.issue)), [2, 4]);
    let held = Vec::from_iter(plan.held.iter().map(|card| card.reason.clone().unwrap()));
    assert_eq!(held.len(), 3);
    for (why, part) in held.iter().zip(["approve", "`src` of #2", "cap of 2 is taken by #2, #4"]) {
        assert!(why.contains(part), "{why}");
    }
    assert_eq!(columns(&shop, cards), ["Ready"; 4]);
    shop.connect(Settings::default()).await.tick().await;
    assert_eq!(columns(&shop, cards), ["Build", "Ready", "Build", "Ready"]);
}

#[tokio::test(start_paused = true)]
async fn closing_a_blocker_wakes_the_card_that_waits_for_it_at_once() {
    let gate = "- { column: Gate, wait: { dependencies: closed }, pass: Done }";
    let shop = Shop::open(&crate::shop::line(gate)).await;
    let blocker = shop.world().create_issue(WRITER, shop.repo, "On no board", "").unwrap();
    let card = shop.card().await;
    block(&shop, card, blocker);
    shop.drag(card, "Gate").await;
    assert_eq!(shop.column(card), "Gate");
    shop.world().close_issue(WRITER, blocker).unwrap();
    shop.settle().await;
    assert_eq!(shop.column(card), "Done");
}

#[tokio::test(start_paused = true)]
async fn touches_reads_the_footprint_until_there_is_a_diff() {
    let design = "- { column: Design, run: draw, if: { touches: ['ui/**'] }, pass: Done }";
    let shop = Shop::open(&crate::shop::line(design)).await;
    for (body, column) in [("paths: ui", "Design"), ("paths: api/", "Done")] {
        let card = shop.card().await;
        let change = IssueChange { body: Some(body.into()), ..IssueChange::default() };
        shop.world().update_issue(WRITER, card, change).unwrap();
        shop.drag(card, "Design").await;
        assert_eq!(shop.column(card), column);
    }
}

#[test]
fn check_refuses_a_release_that_could_not_work() {
    for (release, message) in [
        ("from: Redy, to: Build, cap: 1", "Redy"),
        ("from: Ready, to: Biuld, cap: 1", "Biuld"),
        ("from: Ready, to: Build, cap: 1, counts: [Build, Reveiw]", "Reveiw"),
        ("from: Review, to: Build, cap: 1", "cards do not rest"),
        ("from: Ready, to: Ready, cap: 1", "where they wait"),
        ("from: Ready, to: Build, cap: 1, counts: [Review]", "would not count"),
        ("from: Ready, to: Build, cap: 1, counts: [Ready, Build]", "would fill the cap"),
        ("from: Ready, to: Build, cap: 0", "`cap: 0`"),
        ("from: Ready, to: Build, cap: 1, if: {}", "condition is empty"),
    ] {
        let problems = beltline::config::Factory::parse(&factory(release, &[BUILD])).unwrap_err();
        assert!(problems.to_string().contains(message), "{problems}");
    }
}

#[tokio::test(start_paused = true)]
async fn a_stalled_cards_owner_goes_first_or_else_people_are_told_that_it_has_no_room() {
    for cap in [1, 2] {
        let build = BUILD.replace("commit: true", "commit: true, link: true");
        let shop =
            Shop::open(&factory(&format!("from: Ready, to: Build, cap: {cap}"), &[&build])).await;
        let [stuck, owner] = ready(&shop, ["a", "a"]);
        shop.after("5s").await;
        let blocker = json!({ "kind": "dependency", "missing": "An endpoint", "card": "#2" });
        shop.hand_in(stuck, json!({ "outcome": "blocked", "blocker": blocker })).await;
        shop.after("2m").await;
        let is_told =
            shop.notices().iter().any(|it| it.starts_with("Beltline has no room to release #2"));
        assert_eq!(
            (shop.column(owner).as_str(), is_told),
            if cap == 1 { ("Ready", true) } else { ("Build", false) }
        );
    }
}

#[tokio::test]
async fn plan_prints_what_would_be_released_and_why_the_rest_is_held() {
    let live = crate::shop::live::Live::new(&capped(1)).await;
    let [first, second, _] = ready(&live, ["a", "b", "c"]);
    block(&live, first, second);
    let print = async |more: &[&str]| {
        let output = live.beltline(&["plan"]).args(more).output().await.unwrap();
        assert!(output.status.success(), "{output:?}");
        String::from_utf8(output.stdout).unwrap()
    };
    let text = print(&[]).await;
    println!("{text}");
    assert!(["#1", "#2", "#3", "cap"].iter().all(|part| text.contains(part)), "{text}");
    serde_json::from_str::<serde_json::Value>(&print(&["--json"]).await).unwrap();
    assert_eq!(live.column(second), "Ready");
}

//! Defaults, overrides, `if`, `enabled`, `starts`, locks and branches.

use beltline::card::OrderedWorker;
use beltline::config::FILE;
use beltline::sandbox::world::{ADMIN, WRITER};

use crate::shop::{Shop, line};

#[tokio::test(start_paused = true)]
async fn inner_beats_outer_and_overrides_apply_by_label_or_by_history() {
    let station = "- column: Build\n  agent: dev\n  tag: build\n  fail: $again\n  overrides:\n    - { if: { label: 'size:*' }, model: large }\n    - { if: { said: { tag: build, is: fail, times: 2 } }, runs-on: big-machine }";
    let factory = line(station).replace(
        "    stations:",
        "    defaults: { runs-on: small, timeout: 5m, env: { A: line, B: line } }\n    stations:",
    );
    let shop = Shop::open(&format!(
        "agents: {{ dev: {{ cli: claude, model: small, env: {{ B: agent }} }} }}\n{factory}"
    ))
    .await;
    let card = shop.card_in("Build").await;
    let seen = || {
        let order = shop.order(card);
        let OrderedWorker::Agent(beltline::card::OrderedAgent { model, .. }) = order.worker else {
            panic!()
        };
        format!(
            "{} on {} for {}s, {} {}",
            model.unwrap(),
            order.runs_on[0],
            order.seconds,
            order.env["A"],
            order.env["B"]
        )
    };
    assert_eq!(seen(), "small on small for 300s, line agent");
    shop.label(card, "Size:L").await;
    shop.report(card, "fail").await;
    assert_eq!(seen(), "large on small for 300s, line agent");
    shop.report(card, "fail").await;
    assert_eq!(seen(), "large on big-machine for 300s, line agent");
}

#[tokio::test(start_paused = true)]
async fn a_step_or_a_station_whose_if_does_not_hold_is_skipped() {
    let stations = "- { column: Design, run: plan, if: { label: ui }, pass: Review }\n- column: Review\n  pass: Done\n  steps:\n    - { run: read, tag: read, fail: $next }\n    - { run: refute, tag: refute, if: { said: { is: fail } } }";
    let shop = Shop::open(&line(stations)).await;
    let (clean, faulty) = (shop.card_in("Design").await, shop.card_in("Design").await);
    shop.report(clean, "pass").await;
    shop.report(faulty, "fail").await;
    assert_eq!(
        (shop.story(clean), shop.column(clean)),
        (vec!["skipped pass".into(), "read pass".into()], "Done".into())
    );
    assert_eq!(shop.story(faulty), ["skipped pass", "read fail", "refute open"]);
}

#[tokio::test(start_paused = true)]
async fn a_station_that_is_switched_off_keeps_its_cards_until_it_is_on_again() {
    let shop =
        Shop::open(&line("- { column: Build, run: make, enabled: false, pass: Done }")).await;
    let card = shop.card_in("Build").await;
    assert!(shop.story(card).is_empty() && shop.why(card).await.contains("switched off"));
    shop.push("main", FILE, &line("- { column: Build, run: make, pass: Done }")).await;
    assert_eq!(shop.story(card), ["build open"]);
}

#[tokio::test(start_paused = true)]
async fn a_card_created_in_a_column_starts_only_if_asked_for() {
    let shop = Shop::open(&line("- { column: Build, run: make }\n- { column: Triage, run: sort, starts: { created: true } }")).await;
    let [held, triaged] = ["Build", "Triage"].map(|column| {
        let mut world = shop.world();
        let card = world.create_issue(WRITER, shop.repo, "Half written", "").unwrap();
        let item = world.add_item(WRITER, shop.projects[0], card).unwrap();
        world.move_item(WRITER, item, column).unwrap();
        card
    });
    let draft = shop.world().add_draft(WRITER, shop.projects[0], "Only a title", "").unwrap();
    shop.world().move_item(WRITER, draft, "Build").unwrap();
    shop.after("5m").await;
    assert_eq!(
        (shop.story(held).len(), shop.story(triaged).len(), shop.world().items[&draft].issue()),
        (0, 1, None)
    );
    assert!(shop.why(held).await.contains("was created in Build"));
    shop.say(WRITER, held, "/beltline retry").await;
    assert_eq!(shop.runs(held).len(), 1);
}

#[tokio::test(start_paused = true)]
async fn a_stations_lock_is_held_through_all_its_steps_and_a_restart() {
    let stations = "- { column: Ship, lock: staging, steps: [run: deploy, run: check], pass: Done }\n- { column: Seed, lock: staging, run: seed, pass: Done }";
    let mut shop = Shop::open(&line(stations)).await;
    let (first, second, third) =
        (shop.card_in("Ship").await, shop.card_in("Seed").await, shop.card().await);
    shop.report(first, "pass").await;
    shop.kill();
    shop.start().await;
    assert_eq!(shop.why(second).await, "The card waits for the lock `staging`, which #1 holds.");
    shop.report(first, "pass").await;
    assert_eq!((shop.column(first).as_str(), shop.runs(second).len()), ("Done", 1));

    shop.drag(third, "Ship").await;
    assert!(shop.runs(third).is_empty());
    shop.drag(second, "Todo").await;
    assert_eq!(shop.story(third), ["lock waiting", "ship open"]);
}

#[tokio::test(start_paused = true)]
async fn work_starts_from_the_lines_base_and_a_step_may_work_on_another_branch() {
    let stations = "- { column: Build, run: make, may: { commit: true }, pr: ready, pass: Note }\n- { column: Note, run: note, branch: staging, may: { commit: true } }";
    let shop =
        Shop::open(&line(stations).replace("    stations:", "    base: develop\n    stations:"))
            .await;
    for branch in ["develop", "staging"] {
        let head = shop.world().repos[&shop.repo].head().unwrap();
        shop.world().create_ref(ADMIN, shop.repo, &format!("refs/heads/{branch}"), head).unwrap();
        shop.push(branch, "branch.txt", branch).await;
    }
    let card = shop.card_in("Build").await;
    shop.build(card, "work.txt", "done").await;
    shop.after("2s").await;
    shop.build(card, "note.txt", "seen").await;
    let (pull, branch) = (shop.pull(card), shop.branch(card));
    assert_eq!(shop.world().issues[&pull].pull.as_ref().unwrap().base, "develop");
    assert_eq!(
        (shop.file(&branch, "branch.txt").unwrap(), shop.file(&branch, "note.txt")),
        ("develop".into(), None)
    );
    assert_eq!(
        (shop.file("staging", "note.txt").unwrap(), shop.file("staging", "work.txt")),
        ("seen".into(), None)
    );
}

//! Faults that hit every card stop that kind of work, are told once, and clear by themselves.

use beltline::sandbox::world::{ADMIN, IssueId, Level, Scope, TreeChange, WRITER, app_permissions};
use beltline::templates::CALLER_PATH;
use serde_json::json;

use crate::shop::{Shop, line};

fn factory() -> String {
    let stations = "- { column: Build, agent: dev, retries: 0, max-runs: 2, pass: Done, blocked: Blocked }\n- { column: Lint, run: make }";
    format!(
        "agents: {{ dev: {{ cli: claude }} }}\nbudget: {{ runs-at-once: 1 }}\n{}",
        line(stations)
    )
}

async fn drop_cards(shop: &Shop) -> [IssueId; 6] {
    let cards = [(); 6].map(|()| shop.file_card(WRITER, "Work"));
    cards.iter().for_each(|card| shop.drop_in(*card, "Build"));
    shop.settle().await;
    cards
}

fn running(shop: &Shop, cards: &[IssueId]) -> Option<IssueId> {
    cards
        .iter()
        .copied()
        .find(|card| shop.story(*card).last().is_some_and(|last| last.ends_with("open")))
}

fn starts(shop: &Shop, cards: &[IssueId]) -> usize {
    cards.iter().map(|card| shop.records(*card).len()).sum()
}

async fn all_get_done(shop: &Shop, cards: &[IssueId]) {
    while let Some(card) = running(shop, cards) {
        shop.report(card, "pass").await;
    }
    assert!(cards.iter().all(|card| shop.column(*card) == "Done"));
    shop.after("2m").await;
    assert_eq!(shop.notices(), [""; 0]);
}

#[tokio::test(start_paused = true)]
async fn a_disabled_or_missing_workflow_is_probed_ever_more_rarely_and_work_resumes_unaided() {
    for disabled in [true, false] {
        let mut shop = Shop::open(&factory()).await;
        let caller = shop.file("main", CALLER_PATH).unwrap();
        if disabled {
            shop.world().set_workflow_disabled(ADMIN, shop.repo, "beltline.yml", true).unwrap();
        } else {
            shop.world()
                .commit_files(ADMIN, shop.repo, "main", "Tidy", &[TreeChange::delete(CALLER_PATH)])
                .unwrap();
        }
        let cards = drop_cards(&shop).await;
        assert_eq!(starts(&shop, &cards), 3);
        shop.after("20m").await;
        shop.kill();
        shop.start().await;
        shop.after("20m").await;
        // Probes at 1, 3, 7, 15 and 31 minutes.
        assert_eq!(starts(&shop, &cards), 8);
        let notices = shop.notices();
        assert!(
            notices.len() == 1 && notices[0].contains("is missing, disabled or invalid"),
            "{notices:?}"
        );

        if disabled {
            shop.world().set_workflow_disabled(ADMIN, shop.repo, "beltline.yml", false).unwrap();
        } else {
            shop.push("main", CALLER_PATH, &caller).await;
        }
        shop.after("25m").await;
        all_get_done(&shop, &cards).await;
    }
}

#[tokio::test(start_paused = true)]
async fn a_fault_of_the_model_pauses_only_that_agent_and_spends_no_cards_retries() {
    for (fault, remedy) in
        [("bad-key", "Set it again"), ("usage-limit", "Add credit"), ("outage", "status page")]
    {
        let shop = Shop::open(&factory()).await;
        let cards = drop_cards(&shop).await;
        while let Some(card) = running(&shop, &cards) {
            shop.hand_in(card, json!({ "outcome": "error", "fault": fault })).await;
        }
        assert_eq!(starts(&shop, &cards), 3);
        let notices = shop.notices();
        assert!(
            notices.len() == 1
                && notices[0].contains("the agent dev")
                && notices[0].contains(remedy),
            "{notices:?}"
        );

        let other = shop.card_in("Lint").await;
        shop.report(other, "pass").await;
        assert_eq!((shop.story(other), starts(&shop, &cards)), (vec!["lint pass".into()], 3));
        shop.after("60s").await;
        all_get_done(&shop, &cards).await;
    }
}

#[tokio::test(start_paused = true)]
async fn a_permission_that_is_not_granted_stops_starts_before_any_is_spent() {
    let shop = Shop::open(&factory()).await;
    let mut fewer = app_permissions();
    fewer.insert(Scope::Contents, Level::Read);
    shop.world().set_permissions(shop.installation, fewer).unwrap();
    shop.settle().await;
    let cards = drop_cards(&shop).await;
    shop.after("10m").await;
    let notices = shop.notices();
    assert!(
        starts(&shop, &cards) == 0
            && notices.len() == 1
            && notices[0].contains("`contents: write`"),
        "{notices:?}"
    );

    shop.world().set_permissions(shop.installation, app_permissions()).unwrap();
    shop.settle().await;
    all_get_done(&shop, &cards).await;
}

#[tokio::test(start_paused = true)]
async fn jobs_that_fail_with_no_result_pause_the_board_after_three() {
    let shop = Shop::open(&factory()).await;
    let cards = drop_cards(&shop).await;
    while let Some(card) = running(&shop, &cards) {
        shop.end_run(card, None, beltline::sandbox::world::Conclusion::Failure).await;
    }
    assert_eq!(starts(&shop, &cards), 3);
    assert!(shop.notices()[0].contains("Actions minutes"));
}

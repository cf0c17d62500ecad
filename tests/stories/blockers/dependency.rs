//! Work that another card owns is not there yet.

use beltline::sandbox::world::{
    APP_BOT, IssueChange, IssueId, IssueState, RelationKind, StateReason, WRITER,
};
use serde_json::{Value, json};

use super::{NO_ROUTES, ROUTED, assert_has, blocked, building};
use crate::shop::Shop;

fn waiting_for(owner: &str) -> Value {
    let mut result = blocked("dependency", "The orders endpoint");
    result["blocker"]["card"] = owner.into();
    result
}

fn name(shop: &Shop, card: IssueId) -> String {
    format!("#{}", shop.world().issues[&card].number)
}

fn owners(shop: &Shop, card: IssueId) -> Vec<IssueId> {
    shop.world().related(card, RelationKind::BlockedBy).collect()
}

async fn close(shop: &Shop, card: IssueId, reason: StateReason) {
    let (state, state_reason) = (Some(IssueState::Closed), Some(reason));
    let change = IssueChange { state, state_reason, ..IssueChange::default() };
    shop.world().update_issue(WRITER, card, change).unwrap();
    shop.after("6m").await;
}

#[tokio::test(start_paused = true)]
async fn the_owner_is_linked_and_named_once_and_the_card_comes_back_when_it_is_done() {
    for (factory, waits_in) in [(NO_ROUTES, "Build"), (ROUTED, "Blocked")] {
        let (mut shop, card) = building(factory).await;
        let owner = shop.card().await;
        shop.hand_in(card, waiting_for(&name(&shop, owner))).await;
        shop.restart_app().await;
        shop.after("1h").await;
        assert_eq!((owners(&shop, card), shop.column(card).as_str()), (vec![owner], waits_in));
        let [watchdog] = &shop.tagged(card, "watchdog")[..] else { panic!("one watchdog") };
        assert_has(watchdog, &name(&shop, owner));
        let awaited = format!("waits for {} to be closed as completed", name(&shop, owner));
        assert_has(&shop.asked_why(card).await, &awaited);
        assert_eq!(shop.builds(card), 1);
        close(&shop, owner, StateReason::Completed).await;
        assert_eq!((shop.builds(card), shop.column(card).as_str()), (2, "Build"));
    }
}

#[tokio::test(start_paused = true)]
async fn an_owner_that_is_not_there_is_filed_once_from_the_result_or_from_the_blocker() {
    let mut listed = waiting_for("Orders-API");
    listed["cards"] = json!([{ "key": "orders-api", "title": "Add /orders" }]);
    for (result, title) in [
        (listed, "Add /orders"),
        (waiting_for("orders-api"), "The orders endpoint"),
        (blocked("dependency", "The orders endpoint"), "The orders endpoint"),
    ] {
        let (mut shop, first) = building(ROUTED).await;
        shop.hand_in(first, result.clone()).await;
        shop.restart_app().await;
        let second = shop.card_in("Build").await;
        shop.hand_in(second, result).await;
        shop.after("2m").await;
        let [owner] = owners(&shop, first)[..] else { panic!("{:?}", shop.records(first)) };
        assert_eq!((owners(&shop, second), shop.column(owner).as_str()), (vec![owner], "Todo"));
        let world = shop.world();
        let filed = world.issues_in(shop.repo).filter(|issue| issue.author == APP_BOT);
        assert_eq!(Vec::from_iter(filed.map(|issue| issue.title.as_str())), [title]);
    }
}

#[tokio::test(start_paused = true)]
async fn an_owner_that_cannot_bring_the_card_back_makes_it_a_persons_matter() {
    let shop = Shop::open(&ROUTED.replace("file-cards: { into: [Todo], max: 5 }, ", "")).await;
    let (done, dropped, behind) = (shop.card().await, shop.card().await, shop.card().await);
    close(&shop, done, StateReason::Completed).await;
    close(&shop, dropped, StateReason::NotPlanned).await;
    for why in
        ["is done already", "as not planned", "this card itself", "`#999`", "`orders`", "cycle"]
    {
        let card = shop.card_in("Build").await;
        let owner = match why {
            "is done already" => name(&shop, done),
            "as not planned" => name(&shop, dropped),
            "this card itself" => name(&shop, card),
            "cycle" => {
                shop.world().add_blocked_by(WRITER, behind, card).unwrap();
                name(&shop, behind)
            }
            missing => missing.replace('`', ""),
        };
        shop.hand_in(card, waiting_for(&owner)).await;
        shop.after("5m").await;
        assert_has(&shop.records(card)[0].1, why);
        assert_eq!((shop.column(card).as_str(), owners(&shop, card)), ("Human-gated", vec![]));
        assert_eq!((shop.calls(card).len(), shop.tagged(card, "watchdog").len()), (1, 0));
    }
}

#[tokio::test(start_paused = true)]
async fn a_dependency_needs_may_link() {
    let (shop, card) = building(&ROUTED.replace("link: true, ", "")).await;
    shop.hand_in(card, blocked("dependency", "The orders endpoint")).await;
    assert_has(&shop.records(card)[0].1, "lacks `may.link`");
    assert_eq!((shop.column(card).as_str(), shop.notices().len()), ("Human-gated", 0));
}

#[tokio::test(start_paused = true)]
async fn an_owner_that_is_dropped_later_calls_a_person_once() {
    for factory in [NO_ROUTES, ROUTED] {
        let (mut shop, card) = building(factory).await;
        let owner = shop.card().await;
        shop.hand_in(card, waiting_for(&name(&shop, owner))).await;
        let calls = shop.calls(card).len();
        close(&shop, owner, StateReason::NotPlanned).await;
        shop.restart_app().await;
        assert_eq!(shop.calls(card).len(), calls + 1);
        assert_has(&shop.calls(card)[calls], "closed as not planned");
        assert_has(&shop.asked_why(card).await, "waits for an answer");
        shop.say(WRITER, card, "/beltline answer Do without it.").await;
        assert_eq!(shop.builds(card), 2);
    }
}

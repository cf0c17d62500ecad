//! Results that file cards and update them.

mod cards;
mod faults;
mod updates;

use beltline::sandbox::world::{APP_BOT, IssueId, RelationKind};
use serde_json::{Value, json};

use crate::shop::{Shop, line};

const STATIONS: &str = "\
- column: Plan
  run: plan
  retries: 0
  pass: Done
  blocked: Blocked
  may:
    file-cards: { into: [Todo, Build, Plan], as: children, max: 3 }
    link: true
    label: [story, 'size/*']
    comment: [advice]
    move: { from: [Todo], to: [Build] }
- { column: Build, run: make, reads: [advice], pass: Done }";

/// A card whose run at Plan is under way.
async fn planning(factory: &str) -> (Shop, IssueId) {
    let shop = Shop::open(factory).await;
    let card = shop.card_in("Plan").await;
    shop.after("2m").await;
    (shop, card)
}

fn factory() -> String {
    line(STATIONS)
}

fn filing(cards: Value) -> Value {
    json!({ "outcome": "pass", "report": "Planned.", "cards": cards })
}

/// The issues that the App has made, oldest first.
fn filed(shop: &Shop) -> Vec<IssueId> {
    let world = shop.world();
    world.issues_in(shop.repo).filter(|it| it.author == APP_BOT).map(|it| it.id).collect()
}

/// Such as `#3 Two in Todo, story, under #1, after #2`.
fn described(shop: &Shop, card: IssueId) -> String {
    let column = shop.column(card);
    let world = shop.world();
    let issue = &world.issues[&card];
    let mut parts = vec![format!("#{} {} in {column}", issue.number, issue.title)];
    parts.extend(world.label_names(issue));
    parts.extend(world.parent(card).map(|it| format!("under #{}", world.issues[&it].number)));
    let blockers = world.related(card, RelationKind::BlockedBy);
    parts.extend(blockers.map(|it| format!("after #{}", world.issues[&it].number)));
    parts.join(", ")
}

fn board(shop: &Shop) -> Vec<String> {
    filed(shop).into_iter().map(|card| described(shop, card)).collect()
}

#[track_caller]
fn assert_says(shop: &Shop, card: IssueId, words: &str) {
    assert!(shop.last(card).contains(words), "{words}\n{}", shop.last(card));
}

fn close(shop: &Shop, card: IssueId) {
    let change = serde_json::from_value(json!({ "state": "closed" })).unwrap();
    shop.world().update_issue(beltline::sandbox::world::WRITER, card, change).unwrap();
}

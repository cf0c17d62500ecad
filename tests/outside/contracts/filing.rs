//! A story in which a result files cards, links them, and changes its own card's labels.

use serde_json::json;

use super::recording::Recorder;
use crate::shop::line;

const STATION: &str = "\
- { column: Plan, run: plan, pass: Done, may: { file-cards: { into: [Todo], as: children }, link: true, label: ['*'] } }";

pub async fn a_result_files_and_updates_cards(recorder: &mut Recorder) {
    let shop = recorder.open(&line(STATION)).await;
    let card = shop.card_in("Plan").await;
    shop.after("2m").await;
    let cards =
        json!([{ "title": "One" }, { "title": "Two", "labels": ["story"], "depends_on": ["One"] }]);
    let updates = json!([
        { "add_labels": ["planned", "new"] },
        { "card": "Two", "remove_labels": ["story"] },
    ]);
    shop.hand_in(card, json!({ "outcome": "pass", "cards": cards, "updates": updates })).await;

    assert_eq!(shop.column(card), "Done");
    assert!(shop.last(card).contains("Filed: #2, #3\nUpdated: #1, #3"), "{}", shop.last(card));
}

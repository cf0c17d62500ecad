//! A story in which a panel posts reviews, claims a place, and writes its check run and then changes it.

use beltline::sandbox::world::{Conclusion, WRITER};
use serde_json::json;

use super::recording::Recorder;
use crate::shop::line;

const STATIONS: &str = "\
- { column: Build, run: make, may: { commit: true }, pr: draft, pass: Review }
- { column: Review, panel: [{ name: Logic, run: review, first: 5 }], pass: Done }";

pub async fn a_panel_objects_and_then_approves(recorder: &mut Recorder) {
    let shop = recorder.open(&line(STATIONS)).await;
    let card = shop.card_in("Build").await;
    shop.build(card, "work.txt", "first").await;
    let finding =
        json!({ "severity": "major", "file": "work.txt", "line": 1, "problem": "Too short." });
    shop.hand_in(card, json!({ "outcome": "fail", "findings": [finding] })).await;
    shop.after("2m").await;
    shop.say(WRITER, card, "/beltline retry").await;
    shop.report(card, "pass").await;

    assert_eq!(shop.column(card), "Done");
    let world = shop.world();
    assert_eq!(Vec::from_iter(world.reviews.values().map(|it| it.comments.len())), [1, 0]);
    let checks = world.check_runs.values().filter(|it| it.name == "Beltline review");
    assert_eq!(Vec::from_iter(checks.map(|it| it.conclusion)), [Some(Conclusion::Success)]);
}

//! Comments, labels, dependencies and moves that a result asks for.

use beltline::sandbox::world::WRITER;

use super::*;

fn updating(updates: Value) -> Value {
    json!({ "outcome": "pass", "updates": updates })
}

async fn child(shop: &Shop, parent: IssueId) -> IssueId {
    let child = shop.card().await;
    shop.world().add_sub_issue(WRITER, parent, child, false).unwrap();
    shop.after("5s").await;
    child
}

#[tokio::test(start_paused = true)]
async fn a_sub_issue_gets_its_comment_labels_and_link_and_is_then_moved() {
    let (shop, card) = planning(&factory()).await;
    let (child, _other) = (child(&shop, card).await, shop.card().await);
    shop.world().add_labels(WRITER, child, &["size/l".into(), "bug".into()]).unwrap();
    let updates = json!([
        { "card": "#2", "move_to": "Build", "depends_on": ["#3"] },
        { "card": "#2", "comment": "Ask @writer.", "add_labels": ["size/s"], "remove_labels": ["size/l"] },
        { "comment": "Mine.", "tag": "Advice", "add_labels": ["story"] },
    ]);
    shop.hand_in(card, updating(updates)).await;

    assert_eq!(
        described(&shop, child),
        "#2 Add a greeting in Build, bug, size/s, under #1, after #3"
    );
    assert_eq!(shop.story(child), ["advice closed", "build open"]);
    assert_eq!(shop.text(child, 0), "Ask `@writer`.");
    let order = serde_json::to_value(shop.order(child)).unwrap();
    assert!(
        order["reads"].to_string().contains(&shop.record_id(child, 0).0.to_string()),
        "{order}"
    );
    assert_eq!(described(&shop, card), "#1 Add a greeting in Done, story");
    assert_eq!(shop.story(card), ["plan pass", "advice closed"]);
    assert!(shop.records(card)[0].1.ends_with("\nUpdated: #1, #2"));
}

#[tokio::test(start_paused = true)]
async fn a_card_that_is_elsewhere_or_closed_is_not_moved_and_the_record_says_so() {
    let (shop, card) = planning(&factory()).await;
    let (moved, closed) = (child(&shop, card).await, child(&shop, card).await);
    shop.drag(moved, "Blocked").await;
    close(&shop, closed);
    shop.after("5s").await;
    let updates =
        json!([{ "card": "#2", "move_to": "Build" }, { "card": "#3", "move_to": "Build" }]);
    shop.hand_in(card, updating(updates)).await;

    assert_eq!((shop.column(moved), shop.column(card)), ("Blocked".into(), "Done".into()));
    assert_ne!(shop.column(closed), "Build");
    assert_says(&shop, card, "#2 was left alone: it is in no column of `may.move.from`.");
    assert_says(&shop, card, "#3 was left alone: it is closed.");
}

#[tokio::test(start_paused = true)]
async fn an_update_beyond_its_scope_or_count_stops_all_of_the_result() {
    let (shop, _) = planning(&factory()).await;
    let cases = [
        (json!([{ "card": "#1", "comment": "Hello." }]), "is not this card, one that it filed"),
        (json!([{ "card": "nobody", "comment": "Hello." }]), "`nobody` is no card's key"),
        (json!([{ "tag": "plan", "comment": "Passed." }]), "`plan` is not in `may.comment`"),
        (json!([{ "comment": "word ".repeat(12_000) }]), "longer than 56,000 bytes"),
        (json!([{ "remove_labels": ["hold"] }]), "`hold` is not in `may.label`"),
        (json!([{ "move_to": "Build" }]), "cannot move the run's own card"),
        (json!([{ "card": "A", "move_to": "Done" }]), "`Done` is not in `may.move.to`"),
        (json!([{ "card": "A", "depends_on": ["a"] }]), "cannot depend on itself"),
        (json!(vec![json!({ "comment": "Again." }); 20]), "It has 21 updates"),
    ];
    for (mut updates, why) in cases {
        let card = shop.card_in("Plan").await;
        updates.as_array_mut().unwrap().insert(0, json!({ "comment": "Allowed." }));
        let result = json!({ "outcome": "pass", "cards": [{ "title": "A" }], "updates": updates });
        shop.hand_in(card, result).await;
        assert_eq!(shop.story(card), ["plan error"], "{why}");
        assert_says(&shop, card, why);
        assert_eq!(board(&shop), [""; 0]);
    }
}

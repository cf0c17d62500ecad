//! What a result may file, and the bounds on it.

use beltline::card::{Footprint, Stamp};
use beltline::config::Factory;
use beltline::sandbox::world::{OUTSIDER, WRITER};

use super::*;

#[tokio::test(start_paused = true)]
async fn cards_are_linked_in_any_order_and_start_in_a_working_column() {
    let (shop, card) = planning(&factory()).await;
    shop.card().await;
    let cards = json!([
        { "title": "Page", "column": "build", "labels": ["size/s"], "depends_on": ["API", "#2"], "parent": "epic" },
        { "key": "api", "title": "Route", "labels": ["story"], "parent": "epic" },
        { "key": "epic", "title": "Search" },
    ]);
    shop.hand_in(card, filing(cards)).await;

    let expected = [
        "#3 Page in Build, size/s, under #5, after #2, after #4",
        "#4 Route in Todo, story, under #5",
        "#5 Search in Todo, under #1",
    ];
    assert_eq!(board(&shop), expected);
    assert_eq!(shop.story(filed(&shop)[0]), ["build open"]);
    assert_eq!(shop.column(card), "Done");
    assert_says(&shop, card, "\nFiled: #3, #4, #5\n");
}

#[tokio::test(start_paused = true)]
async fn text_is_cleaned_and_paths_become_the_cards_footprint() {
    let (shop, card) = planning(&factory()).await;
    let new = json!({ "key": "a --> b", "title": "Tell\n@writer", "body": "Ask @writer.\n```\nopen", "paths": ["src/**", "my docs/a.md"] });
    shop.hand_in(card, filing(json!([new]))).await;

    let new = filed(&shop)[0];
    let world = shop.world();
    let issue = &world.issues[&new];
    assert_eq!(issue.title, "Tell `@writer`");
    assert!(issue.body.contains("Ask `@writer`."), "{}", issue.body);
    assert_eq!(Footprint::in_text(&issue.body).paths(), ["my?docs/a.md", "src/**"]);
    assert_eq!(Stamp::read(&issue.body).unwrap().key, "a --> b");
}

#[tokio::test(start_paused = true)]
async fn siblings_get_the_parent_of_the_card_that_files_them() {
    let (shop, card) = planning(&factory().replace("children", "siblings")).await;
    let epic = shop.card().await;
    shop.world().add_sub_issue(WRITER, epic, card, false).unwrap();
    shop.hand_in(card, filing(json!([{ "title": "More" }]))).await;
    assert_eq!(board(&shop), ["#3 More in Todo, under #2"]);
}

#[tokio::test(start_paused = true)]
async fn a_result_beyond_its_scope_or_count_files_nothing_and_says_why() {
    let (shop, _) =
        planning(&factory().replace("lines:", "budget: { runs-at-once: 9 }\nlines:")).await;
    let cases = [
        (
            json!([{ "title": "B" }, { "title": "C" }, { "title": "D" }]),
            "`may.file-cards.max` is 3",
        ),
        (json!([{ "title": "B", "column": "Done" }]), "`Done` is not in `may.file-cards.into`"),
        (json!([{ "title": "B", "labels": ["urgent"] }]), "`urgent` is not in `may.label`"),
        (json!([{ "title": "B", "labels": ["size/a,b"] }]), "cannot be a label's name"),
        (json!([{ "title": "B", "depends_on": ["#999"] }]), "`#999` is no card's key"),
        (json!([{ "title": "B", "parent": "nobody" }]), "`nobody` is no card's key"),
        (json!([{ "title": "B", "depends_on": ["b"] }]), "leads from `b` back to it"),
        (
            json!([{ "title": "B", "parent": "C" }, { "title": "C", "parent": "B" }]),
            "`parent` leads",
        ),
        (json!([{ "key": "a", "title": "B" }]), "Two cards have the key"),
        (json!([{ "key": "#1", "title": "B" }]), "reads as a number"),
        (json!([{ "key": "b", "title": " " }]), "has no title"),
        (json!([{ "title": "B", "body": "word ".repeat(14_000) }]), "longer than 65,000"),
    ];
    for (mut cards, why) in cases {
        let card = shop.card_in("Plan").await;
        cards.as_array_mut().unwrap().insert(0, json!({ "title": "A" }));
        shop.hand_in(card, filing(cards)).await;
        assert_eq!(shop.story(card), ["plan error"], "{why}");
        assert_says(&shop, card, why);
        assert_eq!(board(&shop), [""; 0]);
    }
}

#[tokio::test(start_paused = true)]
async fn filing_and_linking_are_off_by_default() {
    let cases = [
        ("{}", "lacks `may.file-cards`"),
        ("{ file-cards: { into: [Todo] } }", "needs `may.link`"),
    ];
    for (may, why) in cases {
        let station = format!("- {{ column: Plan, run: plan, retries: 0, may: {may} }}");
        let (shop, card) = planning(&line(&station)).await;
        shop.hand_in(card, filing(json!([{ "title": "A", "depends_on": ["#1"] }]))).await;
        assert_says(&shop, card, why);
        assert_eq!(board(&shop), [""; 0]);
    }
}

#[tokio::test(start_paused = true)]
async fn a_key_that_exists_names_its_card_even_once_that_is_closed_but_only_on_the_apps_issue() {
    let (mut shop, card) = planning(&factory()).await;
    let forged = Stamp { key: "two".into(), ..Stamp::default() }.body(&[], "Mine.");
    shop.world().create_issue(OUTSIDER, shop.repo, "Forged", &forged).unwrap();
    shop.hand_in(card, filing(json!([{ "title": "One" }]))).await;
    let one = filed(&shop)[0];
    close(&shop, one);
    shop.start().await;

    let later = shop.card_in("Plan").await;
    let cards =
        json!([{ "title": "ONE ", "column": "Build" }, { "title": "Two", "depends_on": ["one"] }]);
    shop.hand_in(later, filing(cards)).await;
    shop.after("2m").await;
    assert_eq!(board(&shop)[1..], ["#5 Two in Todo, under #4, after #3"]);
    assert_ne!(shop.column(one), "Build");
    assert_says(&shop, later, "Filed: #5\nFiled before: #3");
}

#[tokio::test(start_paused = true)]
async fn cards_file_cards_three_deep_and_the_fourth_is_kept_in_the_record() {
    let (mut shop, mut card) = planning(&factory()).await;
    for depth in 1..=4 {
        let new =
            json!({ "title": format!("Depth {depth}"), "body": "Go deeper.", "column": "Plan" });
        shop.hand_in(card, filing(json!([new]))).await;
        shop.start().await;
        shop.after("2m").await;
        card = filed(&shop).pop().unwrap();
    }
    assert_eq!(filed(&shop).len(), 3);
    assert_eq!(
        (shop.story(card), shop.column(card)),
        (vec!["plan limit".into()], "Blocked".into())
    );
    assert_says(&shop, card, "Depth 4");
    assert_says(&shop, card, "Go deeper.");
}

#[tokio::test(start_paused = true)]
async fn the_days_bound_outlasts_a_restart_and_ends_after_a_day() {
    let (mut shop, card) =
        planning(&format!("budget: {{ cards-per-day: 3 }}\n{}", factory())).await;
    shop.hand_in(card, filing(json!([{ "title": "A" }, { "title": "B" }]))).await;
    shop.start().await;
    shop.after("2m").await;
    let (later, more) =
        (shop.card_in("Plan").await, filing(json!([{ "title": "C" }, { "title": "D" }])));
    shop.hand_in(later, more.clone()).await;
    assert_eq!(filed(&shop).len(), 2);
    assert_says(&shop, later, "`budget.cards-per-day` is 3: 2 were filed");

    shop.kill();
    shop.after("24h").await;
    shop.start().await;
    shop.after("2m").await;
    shop.drag(later, "Plan").await;
    shop.hand_in(later, more).await;
    assert_eq!(filed(&shop).len(), 4);
}

#[tokio::test(start_paused = true)]
async fn a_hundred_linked_cards_get_through_the_rate_limits() {
    let (shop, card) = planning(&factory().replace("max: 3", "max: 100")).await;
    let new = |n: usize| {
        let after = Vec::from_iter(n.checked_sub(1).map(|before| format!("Card {before}")));
        json!({ "title": format!("Card {n}"), "depends_on": after })
    };
    shop.hand_in(card, filing((0..100).map(new).collect())).await;
    shop.after("10m").await;
    assert_eq!(shop.story(card), ["plan pass"]);
    assert_eq!(board(&shop)[99..], ["#101 Card 99 in Todo, under #1, after #100"]);
}

#[test]
fn mistakes_in_the_keys_are_named() {
    let cases = [
        ("into: [Todo, Build, Plan]", "into: [Tood]", "Tood"),
        ("into: [Todo, Build, Plan]", "into: []", "`file-cards.into` lists no column"),
        ("max: 3", "max: 0", "between 1 and 500"),
        ("to: [Build]", "to: [Bild]", "Bild"),
        ("from: [Todo]", "from: []", "`move.from` lists no column"),
        ("comment: [advice]", "comment: [advice, build]", "writes the tag `build` too"),
        ("comment: [advice]", "comment: [advice, 'a b']", "`a b` is not a tag"),
        ("comment: [advice]", "comment: [other]", "no step writes the tag `advice`"),
        ("[story,", "['a,b',", "is not a label"),
    ];
    for (sound, wrong, message) in cases {
        let problems = Factory::parse(&factory().replace(sound, wrong)).unwrap_err().to_string();
        assert!(problems.contains(message), "{problems}");
    }
}

//! Files that a worker leaves show in its record, and outlive the artifact.

use beltline::sandbox::world::IssueId;
use serde_json::{Value, json};

use crate::shop::{Shop, line};

const VERIFY: &str = "- { column: Verify, run: shoot, may: { attach: true }, pass: Done }";

fn result(report: &str, names: &[&str]) -> Value {
    let files: Vec<_> =
        names.iter().map(|name| json!({ "name": name, "base64": "iVBORw==" })).collect();
    json!({ "outcome": "pass", "report": report, "attachments": files })
}

/// The address of the folder that holds the files of the card's first record.
fn folder(shop: &Shop, card: IssueId) -> String {
    let world = shop.world();
    let record = world.comments_on(&world.issues[&card]).next().unwrap().id.0;
    let repo = &world.repos[&shop.repo];
    let commit = repo.reference(&format!("refs/beltline/attachments/{record}")).unwrap();
    assert_eq!(repo.file(commit, "home.png").unwrap(), b"\x89PNG");
    format!("{}/sandbox/app/blob/{commit}", world.url)
}

#[tokio::test(start_paused = true)]
async fn an_image_shows_where_the_report_puts_it_and_other_files_follow() {
    let shop = Shop::open(&line(VERIFY)).await;
    let card = shop.card_in("Verify").await;
    let report = "Look: ![the page](/tmp/home.png), not ![this](https://example.com/home.png).";
    shop.hand_in(card, result(report, &["home.png", "menu.png", "trace.zip"])).await;

    assert_eq!(shop.column(card), "Done");
    assert_eq!(
        shop.text(card, 0).replace(&folder(&shop, card), "…"),
        "Look: ![the page](…/home.png?raw=true), not [this](https://example.com/home.png).\n\n\
         ![menu.png](…/menu.png?raw=true)\n[trace.zip](…/trace.zip)"
    );
}

#[tokio::test(start_paused = true)]
async fn a_report_that_is_very_long_or_ends_in_open_code_has_its_images_on_top() {
    for report in ["A line of the report.\n".repeat(4_000), "```text\nnever closed".to_owned()] {
        let shop = Shop::open(&line(VERIFY)).await;
        let card = shop.card_in("Verify").await;
        shop.hand_in(card, result(&report, &["home.png"])).await;
        let body = shop.records(card).remove(0).1;
        let image = format!("\n![home.png]({}/home.png?raw=true)", folder(&shop, card));
        assert!(body.split_once("\n\n").unwrap().0.ends_with(&image), "{}", &body[..600]);
    }
}

#[tokio::test(start_paused = true)]
async fn attachments_need_permission_and_plain_names() {
    let cases = [
        ("- { column: Verify, run: shoot, retries: 0 }", "home.png", "lacks `may.attach`"),
        (&VERIFY.replace("pass:", "retries: 0, pass:"), "../a).png", "needs a name of its own"),
    ];
    for (station, name, why) in cases {
        let shop = Shop::open(&line(station)).await;
        let card = shop.card_in("Verify").await;
        shop.hand_in(card, result("Shot.", &[name])).await;
        assert_eq!(shop.story(card), ["verify error"]);
        assert!(shop.last(card).contains(why), "{}", shop.last(card));
        assert!(!shop.requests().iter().any(|request| request.contains("git/blobs")));
    }
}

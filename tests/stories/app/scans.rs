//! A scan in its record, and in the order of the step that reads it.

use serde_json::{Value, json};

use crate::shop::{Shop, line};

const LINE: &str = "- { column: Scan, run: scan, retries: 0, pass: Read, fail: Read }
- { column: Read, run: read, reads: [scan] }";

fn result(scan: Value, attachment: &str) -> Value {
    json!({ "outcome": "pass", "scan": scan, "attachments": [{ "name": attachment, "base64": "e30=" }] })
}

#[tokio::test(start_paused = true)]
async fn a_record_counts_and_lists_the_results_and_keeps_the_report_without_may_attach() {
    let shop = Shop::open(&line(LINE)).await;
    let card = shop.card_in("Scan").await;
    let scan = json!({ "tools": "lint", "changed": 30, "total": 41, "listed": vec!["error a.sh:1 rule: Bad."; 25] });
    shop.hand_in(card, result(scan, "scan.sarif")).await;
    let text = shop.text(card, 0);
    assert_eq!(text.matches("a.sh:1").count(), 20);
    for words in ["30 in the changed files, 41 in all", "and 10 more", "[scan.sarif]("] {
        assert!(text.contains(words), "{text}");
    }
    let order = shop.order(card);
    let cited = &order.scans[0];
    assert!(cited.head == order.head && !cited.scan.failed && cited.scan.stored.is_some());

    // The earlier scan does not stand in for a run that ends with none.
    shop.drag(card, "Scan").await;
    shop.hand_in(card, json!({ "outcome": "error" })).await;
    shop.drag(card, "Read").await;
    let order = shop.order(card);
    assert!(
        order.tag == "read" && order.scans[0].scan.failed && order.scans[0].scan.stored.is_none()
    );
}

#[tokio::test(start_paused = true)]
async fn a_failed_scan_is_a_fail_for_people_and_for_the_reader() {
    let shop = Shop::open(&line(LINE)).await;
    let card = shop.card_in("Scan").await;
    shop.hand_in(card, result(json!({ "failure": "it ran out of quota" }), "scan.sarif")).await;
    assert_eq!(shop.story(card)[0], "scan fail");
    let text = shop.text(card, 0);
    assert!(text.starts_with("**The scan failed**") && !text.contains("0 in"), "{text}");
    assert!(shop.order(card).scans[0].scan.failed);
}

#[tokio::test(start_paused = true)]
async fn a_scan_permits_no_other_attachment() {
    let shop = Shop::open(&line(LINE)).await;
    let card = shop.card_in("Scan").await;
    shop.hand_in(card, result(json!({}), "home.png")).await;
    assert!(
        shop.story(card)[0] == "scan error"
            && shop.records(card)[0].1.contains("lacks `may.attach`")
    );
}

//! The log as a collector reads it.

use beltline::sandbox::world::WRITER;
use serde_json::Value;

use super::{QUICK, at_rest};
use crate::shop::line;
use crate::shop::live::Live;

#[tokio::test]
async fn a_json_log_leads_from_a_delivery_to_its_cards_writes() {
    let mut shop = Live::new(&line(QUICK)).await;
    let card = shop.file_card(WRITER, "Try");
    shop.serve_webhooks(&[("BELTLINE_LOG_FORMAT", "json"), ("BELTLINE_LOG", "trace")]).await;
    at_rest(&shop).await;
    let mut deliveries = shop.world().subscribe();
    shop.drop_in(card, "Build");
    let drag = deliveries.recv().await.unwrap();
    assert_eq!(drag.event, "projects_v2_item");
    shop.reaches(card, "Done").await;
    shop.kill_serve().await;

    let log = shop.log();
    let lines: Vec<Value> = log.lines().map(|line| serde_json::from_str(line).unwrap()).collect();
    let led_to = |key: &str, ending: &str| {
        let is_it = |line: &&Value| {
            line["span"]["delivery"].as_str().is_some_and(|ids| ids.contains(&drag.guid))
                && line[key].as_str().is_some_and(|text| text.ends_with(ending))
        };
        lines.iter().find(is_it).unwrap_or_else(|| panic!("no {ending} in\n{log}"))["span"].clone()
    };
    assert_eq!(led_to("result", "queued")["event"], "projects_v2_item");
    for (key, ending) in
        [("path", "/comments"), ("path", "/dispatches"), ("message", "Build starts its script.")]
    {
        let span = led_to(key, ending);
        assert_eq!((&span["repository"], &span["card"]), (&"sandbox/app".into(), &1.into()));
    }
}

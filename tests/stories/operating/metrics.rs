//! `/metrics`.

use super::{QUICK, at_rest, card_in, figure};
use crate::shop::line;
use crate::shop::live::Live;
use beltline::sandbox::world::WRITER;

/// A scripted agent that reports a cost.
fn paid() -> String {
    let result = r#"{"outcome":"pass","report":"Done.","usage":{"usd":0.25}}"#;
    let agents = format!(
        "agents:\n  skunk:\n    cli: custom\n    command: |\n      echo '{result}' > \"$BELTLINE_RESULT\"\n"
    );
    agents + &line("- { column: Moonshot, agent: skunk, pass: Done }")
}

#[tokio::test]
async fn metrics_count_a_cards_way_and_name_no_owner_repository_station_or_agent() {
    let mut shop = Live::new(&paid()).await;
    let card = shop.file_card(WRITER, "Try");
    shop.serve_webhooks(&[]).await;
    at_rest(&shop).await;
    shop.drop_in(card, "Moonshot");
    shop.reaches(card, "Done").await;
    assert_eq!(shop.deliver("another secret", "issues", "{}").await, 401);
    at_rest(&shop).await;

    let metrics = shop.metrics().await;
    for (series, expected) in [
        ("beltline_runs_total", 1.0),
        ("beltline_outcomes_total{outcome=\"pass\"}", 1.0),
        ("beltline_cost_dollars_total", 0.25),
        ("beltline_unpriced_runs_total", 0.0),
        ("beltline_event_to_dispatch_seconds_count", 1.0),
        ("beltline_deliveries_total{result=\"unsigned\"}", 1.0),
        ("beltline_factories", 1.0),
        ("beltline_runs_under_way", 0.0),
    ] {
        assert_eq!(figure(&shop, series).await, Some(expected), "{series} in\n{metrics}");
    }
    for series in [
        "beltline_deliveries_total{result=\"queued\"}",
        "beltline_github_requests_total{api=\"graphql\",status=\"200\"}",
        "beltline_github_requests_total{api=\"rest\",status=\"201\"}",
        "beltline_github_quota_remaining{api=\"rest\"}",
    ] {
        assert!(figure(&shop, series).await > Some(0.0), "{series} in\n{metrics}");
    }
    let series = metrics.lines().filter(|line| !line.starts_with('#')).collect::<String>();
    for name in ["sandbox", "app", "moonshot", "skunk"] {
        assert!(!series.to_lowercase().contains(name), "{name} in\n{metrics}");
    }
}

#[tokio::test]
async fn metrics_carry_names_when_the_operator_asks() {
    let mut shop = Live::new(&paid()).await;
    shop.serve_webhooks(&[("BELTLINE_METRICS_NAMES", "true")]).await;
    shop.reaches(card_in(&shop, "Moonshot"), "Done").await;
    let metrics = shop.metrics().await.to_lowercase();
    let cost =
        r#"cost_dollars_total{repository="sandbox/app",station="moonshot",agent="skunk"} 0.25"#;
    assert!(metrics.contains(cost), "{metrics}");
}

#[tokio::test]
async fn metrics_with_an_address_of_their_own_are_not_beside_the_webhook() {
    let mut shop = Live::new(&line(QUICK)).await;
    shop.serve(&[("BELTLINE_METRICS_LISTEN", "127.0.0.1:0")]).await;
    assert_eq!(shop.http("GET /metrics", &[], "").await, Some(404));
    let log = shop.log();
    let address = log.split("metrics are at http://").nth(1).unwrap().split('/').next().unwrap();
    shop.address = address.to_owned();
    assert_eq!(figure(&shop, "beltline_installations").await, Some(1.0));
    assert_eq!(shop.http("POST /webhook", &[], "").await, Some(404));
}

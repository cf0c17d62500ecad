//! Operating `serve`: the real binary, as its operator sees it.

mod logs;
mod metrics;
mod proxy;
mod settings;
mod shares;
#[cfg(unix)]
mod stopping;

use beltline::sandbox::world::{IssueId, WRITER};

use crate::shop::live::Live;

const QUICK: &str = "- { column: Build, run: 'true', pass: Done }";

fn card_in(shop: &Live, column: &str) -> IssueId {
    let card = shop.file_card(WRITER, "Try");
    shop.drop_in(card, column);
    card
}

/// The value of one series, such as `beltline_deliveries_total{result="queued"}`.
async fn figure(shop: &Live, series: &str) -> Option<f64> {
    let metrics = shop.metrics().await.replace("{}", "");
    metrics.lines().find_map(|line| line.strip_prefix(series)?.strip_prefix(' ')?.parse().ok())
}

async fn at_rest(shop: &Live) {
    shop.poll("serve is at rest", async || {
        !shop.sandbox.webhooks_pending() && figure(shop, "beltline_queue_tasks").await == Some(0.0)
    })
    .await;
}

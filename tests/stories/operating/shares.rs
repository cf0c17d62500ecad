//! Allowed owners, and installations split between processes.

use beltline::sandbox::world::{AccountKind, InstallationId};

use super::{QUICK, at_rest, card_in, figure};
use crate::shop::line;
use crate::shop::live::Live;

/// The shop, and a second installation on the organisation `other`.
async fn two_installations() -> (Live, InstallationId) {
    let shop = Live::new(&line(QUICK)).await;
    let account = shop.world().add_account("other", AccountKind::Organization).unwrap();
    let other = shop.world().install(account, None).unwrap();
    (shop, other)
}

/// With `stranger` as the value of `variable`, `serve` and `tick` work for the other installation
/// alone. With `own`, they work for the shop's alone.
async fn divides(
    mut shop: Live,
    other: InstallationId,
    variable: &str,
    [stranger, own]: [&str; 2],
) {
    let [shops_token, others_token] = [shop.installation, other]
        .map(|id| format!("POST /app/installations/{}/access_tokens", id.0));
    shop.serve_webhooks(&[(variable, stranger)]).await;
    let card = card_in(&shop, "Build");
    at_rest(&shop).await;
    assert!(figure(&shop, "beltline_deliveries_total{result=\"dropped\"}").await > Some(0.0));
    assert_eq!(figure(&shop, "beltline_deliveries_total{result=\"queued\"}").await, None);
    shop.kill_serve().await;
    let tick = shop.beltline(&["tick"]).env(variable, stranger).output().await.unwrap();
    assert!(tick.status.success(), "{tick:?}");
    let requests = shop.requests();
    assert!(requests.contains(&others_token) && !requests.contains(&shops_token), "{requests:?}");
    assert!(!requests.iter().any(|it| it.contains("/repos/")) && shop.story(card).is_empty());

    shop.serve(&[(variable, own), ("BELTLINE_SWEEP", "500ms")]).await;
    shop.reaches(card, "Done").await;
    assert!(!shop.requests()[requests.len()..].contains(&others_token));
}

#[tokio::test]
async fn an_owner_that_is_not_allowed_gets_no_token_and_no_request() {
    let (shop, other) = two_installations().await;
    divides(shop, other, "BELTLINE_OWNERS", ["other,sand", "third, SandBox"]).await;
}

#[tokio::test]
async fn each_installation_belongs_to_one_shard_and_the_others_drop_its_deliveries() {
    let (shop, other) = two_installations().await;
    let of = other.0 - shop.installation.0 + 1;
    let [stranger, own] = [other, shop.installation].map(|id| format!("{}/{of}", id.0 % of + 1));
    divides(shop, other, "BELTLINE_SHARD", [&stranger, &own]).await;
}

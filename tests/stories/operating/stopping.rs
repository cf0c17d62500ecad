//! SIGTERM and Ctrl-C, and the start that follows.

use rustix::process::Signal;

use super::proxy::Proxy;
use super::{QUICK, card_in};
use crate::shop::live::Live;
use crate::shop::{SECRET, line};

#[tokio::test]
async fn sigterm_lets_a_pass_finish_takes_no_new_card_and_exits_with_0() {
    let mut shop = Live::new(&line("- { column: Build, run: 'HOLD', pass: Done }")).await;
    let proxy = Proxy::to(&shop).await;
    let held = proxy.comments.write().await;
    shop.serve_webhooks(&[("BELTLINE_PROXY", &proxy.url), ("BELTLINE_STOP_TIMEOUT", "1h")]).await;
    let first = card_in(&shop, "Build");
    shop.poll("a record is on its way", async || proxy.has_seen("/comments")).await;

    shop.signal(Signal::TERM);
    shop.poll("serve is stopping", async || shop.http("GET /healthz", &[], "").await == Some(503))
        .await;
    let second = card_in(&shop, "Build");
    assert_eq!(shop.deliver(SECRET, "ping", "{}").await, 503);
    drop(held);
    assert_eq!(shop.exit_code().await, Some(0));
    assert!(shop.log().contains("stopped cleanly"), "{}", shop.log());
    assert_eq!((shop.story(first), shop.runs(first).len()), (vec!["build open".to_owned()], 1));
    assert!(shop.story(second).is_empty());

    // Without a clean start, the first card would wait for the hour.
    shop.release();
    let settings =
        [("BELTLINE_CLEAN_START", "true"), ("BELTLINE_SETTLE", "1h"), ("BELTLINE_SWEEP", "500ms")];
    shop.serve(&settings).await;
    for card in [first, second] {
        shop.reaches(card, "Done").await;
        assert_eq!(shop.story(card), ["build pass"]);
    }
}

#[tokio::test]
async fn ctrl_c_stops_an_idle_serve_which_says_when_a_clean_start_is_safe() {
    let mut shop = Live::new(&line(QUICK)).await;
    for (is_clean, last_words) in [("true", "is safe\n"), ("false", "is safe after 2")] {
        shop.serve(&[("BELTLINE_CLEAN_START", is_clean), ("BELTLINE_SETTLE", "1h")]).await;
        shop.signal(Signal::INT);
        assert_eq!(shop.exit_code().await, Some(0));
        assert!(shop.log().contains(last_words), "{}", shop.log());
    }
}

#[tokio::test]
async fn a_pass_that_hangs_is_cut_short_by_the_time_out_or_a_second_signal() {
    for patience in ["100ms", "1h"] {
        let mut shop = Live::new(&line(QUICK)).await;
        let proxy = Proxy::to(&shop).await;
        let _held = proxy.comments.write().await;
        shop.serve_webhooks(&[("BELTLINE_PROXY", &proxy.url), ("BELTLINE_STOP_TIMEOUT", patience)])
            .await;
        card_in(&shop, "Build");
        shop.poll("a record is on its way", async || proxy.has_seen("/comments")).await;
        shop.signal(Signal::TERM);
        if patience == "1h" {
            shop.signal(Signal::INT);
        }
        assert_eq!(shop.exit_code().await, Some(0));
        assert!(shop.log().contains("do not give it --clean-start"), "{}", shop.log());
    }
}

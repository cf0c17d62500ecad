//! Finding factories, and what happens when one is changed or broken.

use beltline::config::FILE;

use crate::shop::{SMALLEST, Shop};

#[tokio::test(start_paused = true)]
async fn a_new_install_and_a_pushed_factory_file_need_no_restart() {
    let mut shop = Shop::closed(SMALLEST);
    shop.world().uninstall(shop.installation).unwrap();
    shop.start().await;
    let card = shop.card_in("In Progress").await;
    assert!(shop.story(card).is_empty());
    shop.world().install(beltline::sandbox::world::ORG, None).unwrap();
    shop.settle().await;
    assert_eq!(shop.story(card), ["in_progress open"]);

    shop.lose_webhooks();
    shop.push("main", FILE, &SMALLEST.replace("pr: ready", "tag: build")).await;
    let second = shop.card_in("In Progress").await;
    shop.after("60s").await;
    assert_eq!(shop.story(second), ["build open"]);
}

#[tokio::test(start_paused = true)]
async fn a_broken_factory_file_stops_new_starts_says_why_once_and_loses_no_result() {
    let mut shop = Shop::open(SMALLEST).await;
    let running = shop.card_in("In Progress").await;
    shop.push("main", FILE, &SMALLEST.replace("pass: Review", "pass: Reveiw")).await;
    shop.kill();
    shop.start().await;
    let waiting = shop.card_in("In Progress").await;
    shop.build(running, "work.txt", "done").await;
    shop.after("5m").await;
    assert_eq!((shop.column(running).as_str(), shop.pulls(running).len()), ("Review", 1));
    assert!(shop.story(waiting).is_empty());
    insta::assert_snapshot!(shop.notices().join("\n\n"));

    shop.push("main", FILE, SMALLEST).await;
    assert_eq!((shop.story(waiting), shop.notices()), (vec!["in_progress open".into()], vec![]));
}

#[tokio::test(start_paused = true)]
async fn letter_case_and_spaces_in_a_column_do_not_matter_and_a_missing_one_lists_the_boards() {
    let shop = Shop::open(SMALLEST).await;
    shop.push("main", FILE, &SMALLEST.replace("column: In Progress", "column: ' in  PROGRESS '"))
        .await;
    let card = shop.card_in("In Progress").await;
    assert_eq!(shop.story(card), ["in_progress open"]);

    shop.push("main", FILE, &SMALLEST.replace("Review", "Checking")).await;
    let expected =
        r#"has no column "Checking". Its columns are "Todo", "In Progress", "Review", "Done"."#;
    assert!(shop.notices()[0].contains(expected), "{:?}", shop.notices());
}

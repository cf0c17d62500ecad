//! A record that a later release wrote.

use beltline::sandbox::world::WRITER;

use crate::shop::line;
use crate::shop::live::Live;

#[tokio::test]
async fn a_record_of_a_newer_format_holds_its_card_and_tick_says_why() {
    let live = Live::new(&line("- { column: Build, run: make, pass: Done }")).await;
    let card = live.file_card(WRITER, "Build it");
    live.drop_in(card, "Build");
    // Read as this format, it would be a pass that moves the card.
    let record = r#"<!-- beltline {"v":2,"tag":"build","state":"closed","outcome":"pass","route":{"to":{"line":"main","column":"Done"}},"started":"2030-01-01T00:00:00Z"} -->"#;
    let app = live.world().installation_token(live.installation, None, None).unwrap().caller();
    live.world().add_comment(app, card, record).unwrap();

    let output = live.beltline(&["tick", "--clean-start"]).output().await.unwrap();
    let said = String::from_utf8(output.stdout).unwrap();
    assert!(said.contains("format version 2") && said.contains("Upgrade Beltline"), "{said}");
    assert_eq!((live.column(card).as_str(), live.runs(card).len()), ("Build", 0));
    assert_eq!(live.world().comments.len(), 1);
}

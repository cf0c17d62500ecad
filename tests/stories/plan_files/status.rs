//! `beltline plan status` against a board.

use std::fs;

use beltline::card::Stamp;
use beltline::sandbox::world::{APP_ID, IssueChange, IssueId, IssueState, StateReason, WRITER};
use serde_json::{Value, json};

use super::{Folder, STATUS, sample, utf16};
use crate::shop::SMALLEST;
use crate::shop::live::Live;

/// A board whose App is not running, with the sample plan imported.
async fn imported(factory: &str, folder: &Folder) -> Live {
    let live = Live::new(factory).await;
    let (code, said) = plan(&live, folder, &["import", "--yes", "--into", "Todo"]).await;
    assert_eq!(code, 0, "{said}");
    live
}

async fn plan(live: &Live, folder: &Folder, arguments: &[&str]) -> (i32, String) {
    let mut command = live.beltline(&[&["plan"], arguments].concat());
    command.envs(live.board_token.iter().map(|token| ("BELTLINE_BOARD_TOKEN", token)));
    let output = command.current_dir(&folder.0).output().await.unwrap();
    let said = if output.stdout.is_empty() { output.stderr } else { output.stdout };
    (output.status.code().unwrap(), String::from_utf8(said).unwrap())
}

fn card(live: &Live, id: &str) -> IssueId {
    let title = format!("Story {id}:");
    live.world().issues_in(live.repo).find(|issue| issue.title.starts_with(&title)).unwrap().id
}

/// Each as its key, the file's status and the board's.
async fn differences(live: &Live, folder: &Folder) -> Value {
    let (code, said) = plan(live, folder, &["status", "--json"]).await;
    let json: Value = serde_json::from_str(&said).unwrap_or_else(|_| panic!("{said}"));
    let all = json["differences"].as_array().unwrap();
    assert_eq!(code, i32::from(!all.is_empty()));
    all.iter().map(|it| json!([it["key"], it["status"], it["board"]])).collect()
}

#[tokio::test(flavor = "multi_thread")]
async fn status_reports_each_difference_and_write_changes_only_those_words() {
    let folder = Folder::new();
    let live = imported(SMALLEST, &folder).await;
    assert_eq!(differences(&live, &folder).await, json!([]));

    let first = card(&live, "1.2");
    live.world().close_issue(WRITER, first).unwrap();
    live.drop_in(card(&live, "1.10"), "Review");
    live.drop_in(card(&live, "2.1"), "In Progress");
    let expected = json!([
        ["story-1.2", "ready-for-dev", "done"],
        ["story-1.10", "backlog", "review"],
        ["epic-2", "backlog", "in-progress"],
        ["story-2.1", "backlog", "in-progress"],
    ]);
    assert_eq!(differences(&live, &folder).await, expected);
    let (_, said) = plan(&live, &folder, &["status"]).await;
    assert!(
        said.starts_with(&format!(
            "{STATUS}:7: Story 1.2 is ready-for-dev, but #3 is closed as completed\n"
        )),
        "{said}"
    );
    assert_eq!(fs::read_to_string(folder.path(STATUS)).unwrap(), sample(STATUS));

    let after = sample(STATUS)
        .replace("\"drafted\"", "\"done\"")
        .replace("pass: backlog", "pass: review")
        .replace("epic-2: backlog", "epic-2: in-progress")
        .replace("borrow-a-book: backlog", "borrow-a-book: in-progress");
    let forms: [fn(&str) -> Vec<u8>; 3] = [
        |text| text.into(),
        |text| format!("\u{feff}{}", text.replace('\n', "\r\n")).into(),
        |text| utf16(&text.replace('\n', "\r\n")),
    ];
    for form in forms {
        let lacking = sample(STATUS).replace("  2-6a-return-a-book: backlog\n", "");
        let folder = Folder::new().with(STATUS, form(&lacking));
        let (code, said) = plan(&live, &folder, &["status", "--write"]).await;
        assert_eq!((code, fs::read(folder.path(STATUS)).unwrap()), (0, form(&after)), "{said}");
        assert_eq!(differences(&live, &folder).await, json!([]));
    }
}

#[tokio::test(flavor = "multi_thread")]
async fn a_card_closed_as_not_planned_is_not_done_on_a_personal_board_either() {
    let live = imported(&SMALLEST.replace("sandbox/1", "writer/1"), &Folder::new()).await;
    let (dropped, state) = (card(&live, "1.10"), Some(IssueState::Closed));
    let change =
        IssueChange { state, state_reason: Some(StateReason::NotPlanned), ..Default::default() };
    live.world().update_issue(WRITER, dropped, change).unwrap();
    live.drop_in(card(&live, "1.2"), "Review");
    let folder = Folder::edited(STATUS, "pass: backlog", "pass: done");
    let expected =
        json!([["story-1.2", "ready-for-dev", "review"], ["story-1.10", "done", "backlog"]]);
    assert_eq!(differences(&live, &folder).await, expected);
}

#[tokio::test(flavor = "multi_thread")]
async fn columns_with_other_names_are_judged_by_their_stations() {
    let factory = SMALLEST
        .replace("In Progress", "Build")
        .replace("Review", "Land")
        .replace("Done", "Shipped");
    let folder = Folder::new();
    let live = imported(&factory, &folder).await;
    for (id, column) in [("1.2", "Shipped"), ("1.10", "Land"), ("2.1", "Build")] {
        live.drop_in(card(&live, id), column);
    }
    let all = differences(&live, &folder).await;
    assert_eq!([&all[0][2], &all[1][2], &all[3][2]], ["done", "review", "in-progress"]);
}

#[tokio::test(flavor = "multi_thread")]
async fn a_story_without_a_card_is_a_difference_that_write_leaves_and_a_persons_copy_is_no_card() {
    let (live, folder) = (Live::new(SMALLEST).await, Folder::new());
    let body = Stamp { key: "story-1.2".into(), ..Stamp::default() }.body(&[], "");
    live.world().create_issue(WRITER, live.repo, "Story 1.2: Sign in", &body).unwrap();
    let (code, said) = plan(&live, &folder, &["status", "--write"]).await;
    assert_eq!((code, said.matches("has no card").count()), (1, 4), "{said}");
    assert_eq!(fs::read_to_string(folder.path(STATUS)).unwrap(), sample(STATUS));
}

#[tokio::test(flavor = "multi_thread")]
async fn write_leaves_a_file_alone_if_one_change_would_alter_another_entry() {
    let text = sample(STATUS)
        .replace("pass: backlog", "pass: &new backlog")
        .replace("book: backlog", "book: *new");
    let folder = Folder::new().with(STATUS, &text);
    let live = imported(SMALLEST, &folder).await;
    live.drop_in(card(&live, "1.10"), "Review");
    let (code, said) = plan(&live, &folder, &["status", "--write"]).await;
    assert!(code == 1 && said.contains("with no alias"), "{said}");
    assert_eq!(fs::read_to_string(folder.path(STATUS)).unwrap(), text);
}

#[tokio::test(flavor = "multi_thread")]
async fn status_signs_in_with_the_settings_that_setup_saved() {
    let live = Live::new(SMALLEST).await;
    let mut command = live.beltline(&["plan", "status"]);
    command.env_remove("BELTLINE_APP_ID").env_remove("BELTLINE_API_URL");
    let saved = format!("BELTLINE_APP_ID={APP_ID}\nBELTLINE_API_URL={}\n", live.sandbox.url());
    let folder = Folder::new().with("home/settings.env", saved);
    let output = command
        .env("BELTLINE_HOME", folder.path("home"))
        .current_dir(&folder.0)
        .output()
        .await
        .unwrap();
    assert!(String::from_utf8_lossy(&output.stdout).contains("has no card"), "{output:?}");
}

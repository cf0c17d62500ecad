//! Paths that leave the repository, or stand in for a protected one.

use beltline::card::{Change, Content, Mode, Refusal, refusal};
use serde_json::{Value, json};

use crate::shop::{Shop, line};

fn judged(scope: Value, mode: Mode, path: &str) -> Option<Refusal> {
    let change = Change { path: path.into(), mode, content: Content::Text("elsewhere".into()) };
    refusal(&serde_json::from_value(scope).unwrap(), &change)
}

#[tokio::test(start_paused = true)]
async fn the_app_names_a_path_that_it_refuses_and_commits_nothing() {
    let station =
        "- { column: Build, run: make, may: { commit: true }, retries: 0, blocked: Blocked }";
    let shop = Shop::open(&line(station)).await;
    for (path, mode, why) in [
        ("../outside", "100644", "is not a plain path"),
        ("lib/.GIT/config", "100644", "is not a plain path"),
        (".GitHub/workflows/ci.yml", "100644", "is protected"),
        (".github", "120000", "is protected"),
    ] {
        let card = shop.card_in("Build").await;
        let mut result = shop.changes(card, "pass", &[("ok.txt", "fine")]);
        result["files"][0]["path"] = json!(path);
        result["files"][0]["mode"] = json!(mode);
        shop.hand_in(card, result).await;
        assert!(shop.last(card).contains(&format!("`{path}` {why}")), "{}", shop.last(card));
        assert_eq!(shop.story(card), ["build error"]);
        assert_eq!(shop.file(&shop.branch(card), "README.md"), None);
    }
}

#[test]
fn only_plain_paths_inside_the_repository_are_taken() {
    let long = "a/".repeat(512) + "a";
    for path in [
        "",
        "/etc/a",
        "a//b",
        "a/./b",
        "a/../b",
        "a\\b",
        "a\nb",
        ".git",
        "a/.git./b",
        "GIT~1/a",
        ".g\u{200c}it/a",
        &long,
    ] {
        assert_eq!(judged(json!({}), Mode::File, path), Some(Refusal::BadPath), "{path:?}");
    }
    for path in [".gitignore", "a..b", "docs/größe.md", "docs/.github.md", "notes~1"] {
        assert_eq!(judged(json!({}), Mode::File, path), None, "{path:?}");
    }
}

#[test]
fn a_twin_of_a_protected_path_is_protected() {
    for path in [
        ".GITHUB/a",
        ".github./a",
        ".git\u{200d}hub/a",
        ".ｇithub/a",
        "GITHUB~1/a",
        ".github::$DATA/a",
        "docs/CodeOwnerſ",
        "a/Claude.MD",
    ] {
        assert_eq!(judged(json!({}), Mode::File, path), Some(Refusal::Protected), "{path:?}");
    }
}

#[test]
fn naming_one_protected_path_opens_no_other() {
    let scope = || json!({ "only": ["**", ".github/ISSUE_TEMPLATE"] });
    assert_eq!(judged(scope(), Mode::File, ".github/ISSUE_TEMPLATE/bug.md"), None);
    assert_eq!(judged(scope(), Mode::File, ".github/workflows/ci.yml"), Some(Refusal::Protected));
    assert_eq!(judged(scope(), Mode::Symlink, ".github"), Some(Refusal::Protected));
}

#[test]
fn except_covers_twins_and_a_symlink_in_its_folders_place() {
    let scope = || json!({ "except": ["Makefile", "tests/**", "café"] });
    for (mode, path) in [
        (Mode::File, "makefile"),
        (Mode::File, "TESTS/a"),
        (Mode::File, "cafe\u{301}/a"),
        (Mode::Symlink, "tests"),
    ] {
        assert_eq!(judged(scope(), mode, path), Some(Refusal::Excepted), "{path:?}");
    }
    assert_eq!(judged(scope(), Mode::Symlink, "latest"), None);
}

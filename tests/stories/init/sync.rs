//! `sync` after the factory file or the release has changed.

use beltline::config::FILE;
use beltline::templates::{CALLER_PATH, STATION_PATH};
use serde_json::{Value, json};

use super::{Desk, SOURCE};

const PASSED: &str = "      ANTHROPIC_API_KEY: ${{ secrets.ANTHROPIC_API_KEY }}\n      CLAUDE_CODE_OAUTH_TOKEN: ${{ secrets.CLAUDE_CODE_OAUTH_TOKEN }}\n";

async fn started() -> Desk {
    let desk = Desk::new().await;
    desk.does(&["init", SOURCE]).await;
    desk
}

#[tokio::test]
async fn check_only_reports_and_sync_adds_columns_renews_descriptions_and_removes_nothing() {
    let desk = started().await;
    desk.edit(FILE, "Review", "Approve");
    let said = desk.refuses(&["sync", "--check", "--json"], "run `beltline sync`").await;
    let change = |change: &str| json!({ "place": "sandbox/1", "change": change, "by_hand": false });
    let differences = [
        change(
            "describe \"In Progress\" as \"Beltline: Runs the agent dev, then passes to Approve\"",
        ),
        change("add the column \"Approve\""),
    ];
    let report: Value = serde_json::from_str(said.lines().next().unwrap()).unwrap();
    assert_eq!(report, json!({ "in_sync": false, "differences": differences }));
    desk.does(&["sync"]).await;
    assert_eq!(desk.columns(), ["Todo", "In Progress", "Approve", "Review", "Done"]);
    assert!(desk.does(&["sync", "--check"]).await.contains("up to date"));

    let many: String = (0..46).map(|n| format!("      - column: C{n}\n")).collect();
    desk.write(FILE, &(desk.read(FILE) + &many));
    desk.refuses(&["sync"], "would have 51 columns").await;
}

#[tokio::test]
async fn only_the_secret_lines_of_the_caller_change() {
    let desk = started().await;
    let windows = |text: &str| {
        format!("\u{feff}# Mine\n{text}\n  # And a job.\n  mine:\n    runs-on: mine\n    steps: [run: make]\n").replace('\n', "\r\n")
    };
    let shipped = desk.read(CALLER_PATH);
    desk.write(CALLER_PATH, &windows(&shipped));
    let sync_gives = async |passed: &str| {
        desk.refuses(&["sync", "--check"], "pass ").await;
        desk.does(&["sync"]).await;
        assert_eq!(
            desk.read(CALLER_PATH),
            windows(&shipped.replace(&format!("    secrets:\n{PASSED}"), passed))
        );
        desk.does(&["sync", "--check"]).await;
    };
    desk.edit(FILE, "cli: claude", "cli: custom\n    command: work");
    sync_gives("").await;
    assert!(!desk.read(STATION_PATH).contains("secrets"));

    desk.edit(FILE, "command: work", "command: work\n    secrets: [NPM_TOKEN]");
    sync_gives("    secrets:\n      NPM_TOKEN: ${{ secrets.NPM_TOKEN }}\n").await;
    assert!(desk.read(STATION_PATH).contains("NPM_TOKEN: ${{ secrets.NPM_TOKEN }}"));

    desk.edit(CALLER_PATH, "secrets.NPM_TOKEN }}", "secrets.TEAM_NPM }} # shared");
    desk.edit(FILE, "[NPM_TOKEN]", "[NPM_TOKEN, DSN]");
    sync_gives("    secrets:\n      NPM_TOKEN: ${{ secrets.TEAM_NPM }} # shared\n      DSN: ${{ secrets.DSN }}\n").await;
}

#[tokio::test]
async fn what_cannot_be_changed_safely_is_left_to_the_person_with_what_to_write() {
    let desk = started().await;
    let shipped = desk.read(CALLER_PATH);
    for secrets in ["secrets: inherit\n", "secrets: { OLD: a }\n"] {
        desk.write(CALLER_PATH, &shipped.replace(&format!("secrets:\n{PASSED}"), secrets));
        desk.refuses(&["sync"], PASSED).await;
    }
    desk.write(CALLER_PATH, "jobs: [");
    desk.refuses(&["sync"], "mend its YAML").await;

    desk.write(CALLER_PATH, &shipped);
    desk.edit(FILE, "cli: claude", "cli: claude\n    job: own");
    desk.refuses(&["sync"], "add the job `own`").await;
    desk.write(
        CALLER_PATH,
        &format!("{shipped}  own:\n    steps:\n      - uses: acme/beltline@v0\n"),
    );
    let said = desk.refuses(&["sync"], "replace acme/beltline@v0 with acme/beltline@v1").await;
    assert!(
        said.contains(
            "add `ANTHROPIC_API_KEY: ${{ secrets.ANTHROPIC_API_KEY }}` to the action's `env`"
        ),
        "{said}"
    );
}

#[tokio::test]
async fn an_upgrade_rewrites_the_generated_workflow_but_not_one_that_a_person_has_taken_over() {
    let desk = started().await;
    desk.edit(STATION_PATH, "\n", "\r\n");
    desk.does(&["sync", "--check"]).await;
    desk.does(&["sync", "--source=acme/beltline@v2"]).await;
    let generated = desk.read(STATION_PATH);
    assert!(generated.contains("acme/beltline@v2"));

    desk.write(
        STATION_PATH,
        &generated.split_once('\n').unwrap().1.replace("cache-mode: read", ""),
    );
    desk.does(&["sync", "--check"]).await;
    desk.refuses(&["sync", "--source=acme/beltline@v3"], "by hand, replace acme/beltline@v2").await;
}

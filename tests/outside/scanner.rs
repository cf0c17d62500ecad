//! The real zizmor's SARIF reaches a panel's seat, through the App and real jobs on the sandbox.

use beltline::sandbox::world::{TreeChange, WRITER};
use serde_json::Value;

use crate::shop::line;
use crate::shop::live::Live;
use crate::tools;

const UNSAFE: &str = r#"on: watch
permissions: {}
jobs:
  greet:
    runs-on: ubuntu-latest
    steps:
      - run: echo "${{ github.event.issue.title }}"
"#;

/// The second scanner is given a folder that is not there.
const STATION: &str = r#"- column: Review
  steps:
    - { tag: zizmor, run: 'ZIZMOR --offline --format=sarif .github/workflows/{old,new}.yml > "$BELTLINE_SARIF"' }
    - { tag: broken, run: 'ZIZMOR --offline --format=sarif ./missing > "$BELTLINE_SARIF"', fail: $next }
    - tag: review
      reads: [zizmor, broken]
      panel:
        - name: security
          run: cp "$BELTLINE_BRIEF" "$SEEN/brief"; cp "$(grep -o '/[^`]*scan-2.sarif' "$BELTLINE_BRIEF")" "$SEEN/sarif"
  env: { SEEN: FOLDER }
  pass: Done"#;

#[tokio::test]
async fn zizmors_results_for_the_changed_file_and_its_full_report_reach_a_seat() {
    let seen = tempfile::tempdir().unwrap();
    let station = STATION
        .replace("ZIZMOR", tools::program("zizmor").to_str().unwrap())
        .replace("FOLDER", seen.path().to_str().unwrap());
    let shop = Live::open(&line(&station)).await;
    let card = shop.file_card(WRITER, "Greet reporters");
    let add = |branch: &str, name| {
        let file = [TreeChange::file(&format!(".github/workflows/{name}.yml"), UNSAFE)];
        shop.world().commit_files(WRITER, shop.repo, branch, "Greet", &file).unwrap();
    };
    add("main", "old");
    shop.branch_off(&shop.branch(card));
    add(&shop.branch(card), "new");
    shop.drop_in(card, "Review");
    shop.tells(card, &["zizmor pass", "broken fail", "security pass", "review pass"]).await;

    let result = "error .github/workflows/new.yml:7 zizmor/template-injection: ";
    let [found, broken] = [0, 1].map(|record| shop.text(card, record));
    assert!(
        found.contains(result) && found.contains("1 in the changed files, 2 in all"),
        "{found}"
    );
    assert!(broken.starts_with("**The scan failed**"), "{broken}");
    let read = |name| std::fs::read_to_string(seen.path().join(name)).unwrap();
    let brief = read("brief");
    let scans = Vec::from_iter(brief.split("### The scan "));
    assert!(scans[1].contains("FAILED"), "{brief}");
    assert!(scans[2].contains(result) && !scans[2].contains("old.yml"), "{brief}");
    let report: Value = serde_json::from_str(&read("sarif")).unwrap();
    assert_eq!(report["runs"][0]["tool"]["driver"]["name"], "zizmor");
    assert!(report.to_string().contains("old.yml"));
}

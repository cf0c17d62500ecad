//! `beltline plan import`: what it makes, and that repeating or stopping it does no harm.

use std::fs;

use beltline::plan::{Imported, Target};
use beltline::sandbox::Faults;
use beltline::sandbox::world::{IssueId, RelationKind, WRITER};
use serde_json::Value;
use tempfile::TempDir;

use crate::shop::live::Live;
use crate::shop::{Shop, line};

const EPICS: &str = "## Epic 1: Accounts
### Story 1.1: Sign up
Ask @writer.
### Story 1.2: Sign in
## Epic 2: Orders
### Story 2.1: Order
";
const TABLE: &str = "story,depends-on,paths\n1.2,1.1,src/login/\n2.1,1.1 1.2,\n";
/// Each card with its column, sub-issues and blockers.
const WHOLE: [&str; 5] = [
    "epic-1 () [story-1.1 story-1.2] []",
    "epic-2 () [story-2.1] []",
    "story-1.1 (Todo) [] []",
    "story-1.2 (Todo) [] [story-1.1]",
    "story-2.1 (Todo) [] [story-1.1 story-1.2]",
];

fn plan(epics: &str, table: &str) -> TempDir {
    let root = TempDir::new().unwrap();
    let folder = root.path().join("_bmad-output/planning-artifacts");
    fs::create_dir_all(&folder).unwrap();
    fs::write(folder.join("epics.md"), epics).unwrap();
    fs::write(folder.join("dependencies.csv"), table).unwrap();
    root
}

fn into(column: &str) -> Target {
    Target { into: Some(column.into()), ..Target::default() }
}

impl Shop {
    async fn import(&self, plan: &TempDir, target: &Target) -> Imported {
        self.importing(plan.path(), target).await.unwrap().run(|_| ()).await.unwrap()
    }

    fn imported(&self) -> Vec<String> {
        let row = |(key, card): (String, IssueId)| {
            let [children, blockers] = [RelationKind::SubIssue, RelationKind::BlockedBy]
                .map(|kind| self.related_keys(card, kind).join(" "));
            format!("{key} ({}) [{children}] [{blockers}]", self.column(card))
        };
        self.keyed().into_iter().map(row).collect()
    }
}

#[tokio::test(start_paused = true)]
async fn an_import_makes_epics_stories_and_links_and_a_second_has_nothing_to_do() {
    let (shop, plan) = (Shop::closed(&line("")), plan(EPICS, TABLE));
    assert_eq!(shop.import(&plan, &into("todo")).await.made.len(), 14);
    assert_eq!(shop.imported(), WHOLE);
    let cards: Vec<IssueId> = shop.keyed().into_iter().map(|(_, card)| card).collect();
    {
        let world = shop.world();
        let board = world.items_in(shop.projects[0]).filter_map(|item| item.issue());
        assert_eq!(Vec::from_iter(board), cards[2..]);
        assert!(!world.issues[&cards[2]].body.contains(" @writer"));
        assert!(world.issues[&cards[3]].body.contains("paths: `src/login"));
    }
    assert_eq!(shop.importing(plan.path(), &into("Todo")).await.unwrap().changes(), []);
}

#[tokio::test(start_paused = true)]
async fn an_import_that_is_stopped_again_and_again_places_no_card_early_and_makes_nothing_twice() {
    let (shop, plan) = (Shop::closed(&line("")), plan(EPICS, TABLE));
    for _ in 0..6 {
        shop.interrupt(shop.importing(plan.path(), &into("Todo")).await.unwrap(), 1).await;
        let rows = shop.imported();
        let mut placed = rows.iter().filter(|row| row.contains("Todo"));
        assert!(placed.all(|row| WHOLE.contains(&row.as_str())), "{rows:?}");
    }
    assert_ne!(shop.imported(), WHOLE);
    shop.import(&plan, &into("Todo")).await;
    assert_eq!(shop.imported(), WHOLE);
}

#[tokio::test(start_paused = true)]
async fn lost_answers_late_writes_and_stale_reads_make_nothing_twice() {
    for seed in 0..3 {
        let (shop, plan) = (Shop::closed(&line("")), plan(EPICS, TABLE));
        let import = shop.importing(plan.path(), &into("Todo")).await.unwrap();
        let faults = Faults {
            write_answers_502: 0.15,
            late_write_answers_502: 0.15,
            write_refused: 0.1,
            stale_read: 0.3,
            secondary_limit: 0.05,
            ..Faults::every(0.0)
        };
        shop.sandbox.set_faults(faults, seed);
        import.run(|_| ()).await.unwrap();
        shop.after("1m").await;
        assert_eq!(shop.imported(), WHOLE, "seed {seed}");
    }
}

#[tokio::test(start_paused = true)]
async fn a_grown_plan_adds_cards_and_links_and_leaves_moved_and_archived_cards_alone() {
    let shop = Shop::closed(&line(""));
    shop.import(&plan(EPICS, "story,depends-on\n1.2,1.1\n"), &into("Todo")).await;
    let cards = shop.keyed();
    shop.drop_in(cards[3].1, "Blocked");
    let item = shop.item(cards[2].1);
    shop.world().set_item_archived(WRITER, item, true).unwrap();

    let grown = plan(&format!("{EPICS}### Story 2.2: Pay\n"), &format!("{TABLE}2.2,2.1,\n"));
    shop.import(&grown, &Target { epics_into: Some("Blocked".into()), ..into("Todo") }).await;
    assert_eq!(
        shop.imported(),
        [
            "epic-1 (Blocked) [story-1.1 story-1.2] []",
            "epic-2 (Blocked) [story-2.1 story-2.2] []",
            "story-1.1 () [] []",
            "story-1.2 (Blocked) [] [story-1.1]",
            WHOLE[4],
            "story-2.2 (Todo) [] [story-2.1]",
        ]
    );
}

#[tokio::test(start_paused = true)]
async fn a_story_whose_link_is_refused_stays_off_the_board_and_the_others_go_on() {
    let (shop, plan) = (Shop::closed(&line("")), plan(EPICS, TABLE));
    shop.interrupt(shop.importing(plan.path(), &into("Todo")).await.unwrap(), 5).await;
    let cards = shop.keyed();
    shop.world().add_blocked_by(WRITER, cards[3].1, cards[4].1).unwrap();
    let problems = shop.import(&plan, &into("Todo")).await.problems;
    assert!(problems[0].contains("mark story-2.1 as blocked by story-1.2"), "{problems:?}");
    assert_eq!([3, 4].map(|at| shop.column(cards[at].1)), ["Todo", ""]);
}

#[tokio::test(start_paused = true)]
async fn a_wrong_line_or_column_and_an_overlong_story_are_refused_before_any_write() {
    let shop = Shop::closed(&line(""));
    // Short enough for the reader, until its mentions are quoted.
    let long = format!("{EPICS}{}", "@a ".repeat(15_000));
    for (epics, target, words) in [
        (EPICS, Target::default(), "name a column with --into: Todo, Blocked, Done"),
        (EPICS, into("Backlog"), "no column `Backlog`"),
        (EPICS, Target { line: Some("docs".into()), ..into("Todo") }, "with --line: main"),
        (&long, into("Todo"), "2.1: Order is longer than"),
    ] {
        let error = shop.importing(plan(epics, TABLE).path(), &target).await.err().unwrap();
        assert!(error.to_string().contains(words), "{error}");
    }
    assert!(shop.keyed().is_empty());
}

#[tokio::test(flavor = "multi_thread")]
async fn the_command_previews_and_writes_only_once_it_is_agreed_to() {
    let live = Live::new(&line("")).await;
    let plan = plan("## Epic 1: Accounts\n### Story 1.1: Sign up\n", "story,depends-on\n");
    let import = async |flags: &[&str]| {
        let mut command = live.beltline(&["plan", "import", "--into", "Todo"]);
        let output = command.args(flags).current_dir(plan.path()).output().await.unwrap();
        let [out, err] = [output.stdout, output.stderr].map(|it| String::from_utf8(it).unwrap());
        (output.status.success(), out, err)
    };
    let (is_ok, out, err) = import(&["--dry-run"]).await;
    assert!(is_ok && out.contains("2 issues, 1 link and 1 card on the board"), "{out}{err}");
    let (is_ok, _, err) = import(&[]).await;
    assert!(!is_ok && err.contains("--yes"), "{err}");
    assert!(live.keyed().is_empty());

    let (is_ok, out, err) = import(&["--yes", "--json"]).await;
    assert!(is_ok && err.contains("3/4 put story-1.1 in Todo"), "{err}");
    let answer: Value = serde_json::from_str(&out).unwrap();
    assert_eq!(answer["made"], answer["planned"]);
    assert_eq!(live.imported(), ["epic-1 () [story-1.1] []", WHOLE[2]]);
    assert!(import(&[]).await.1.contains("has the whole plan already"));
}

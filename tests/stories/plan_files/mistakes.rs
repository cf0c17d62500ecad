//! Nothing in a plan is passed over: each mistake is named with its file and line.

use super::{EPICS, Folder, STATUS, TABLE, sample};

#[track_caller]
fn assert_named(folder: &Folder, place: &str, words: &str) {
    let all = folder.mistakes();
    let is_it = |it: &String| it.starts_with(&format!("{place}: ")) && it.contains(words);
    assert!(all.iter().any(is_it), "{place} {words}: {all:#?}");
}

#[test]
fn a_near_miss_heading_is_named_even_where_no_other_file_mentions_the_story() {
    for heading in [
        "### Stroy 2.1: Borrow",
        "### Story 2,1: Borrow",
        "### Story 21: Borrow",
        "### Story 2.1.1: Borrow",
        "### Story 2.1ab: Borrow",
        "### Story: Borrow",
        "### Story {{N}}.{{M}}: Borrow",
        "### User Story 2.1: Borrow",
        "### 2.1 Borrow",
        "##### Story 2.1: Borrow",
        "###Story 2.1: Borrow",
        "**Story 2.1: Borrow**",
        "Story 2.1: Borrow",
        "## Epic 2.5: Borrow",
        "#### Epic 3: Borrow",
        "### Borrow\n\n**Acceptance Criteria:**",
    ] {
        let folder = Folder::edited(EPICS, "### Story 2.1: Borrow a book", heading);
        assert_named(&folder.without(TABLE).without(STATUS), "epics.md:51", "Borrow");
    }
}

#[test]
fn a_doubled_or_unknown_id_and_each_other_slip_is_named_with_its_line() {
    for (file, old, new, place, words) in [
        (EPICS, "Story 2.6a", "Story 2.1", "epics.md:55", "epics.md:51"),
        (EPICS, "Story 2.6a", "Story 3.1", "epics.md:55", "epic 3, which has no heading"),
        (EPICS, ": Return a book", "", "epics.md:55", "needs a title"),
        (EPICS, "example\n```", "example", "epics.md:37", "not closed"),
        (EPICS, "repeat -->", "repeat", "epics.md:45", "not closed"),
        (TABLE, "2.6a,2.1", "2.6a,2.9", "dependencies.csv:6", "there is no story 2.9"),
        (TABLE, "2.6a,", "\n\n2.6,", "dependencies.csv:8", "there is no story 2.6"),
        (TABLE, "2.6a,2.1", "1.2,1.1", "dependencies.csv:6", "dependencies.csv:3"),
        (TABLE, "2.6a,2.1", ",2.1", "dependencies.csv:6", "exactly one story"),
        (TABLE, "2.6a,2.1", "2.6a,1.1-1.2", "dependencies.csv:6", "`1.1-1.2` is not"),
        (TABLE, "\"1.1, 1.2\",src/loans", "1.1,1.2", "dependencies.csv:5", "not in its column"),
        (TABLE, "*.rs\"", "*.rs", "dependencies.csv:3", "not closed"),
        (TABLE, "depends-on", "blocks", "dependencies.csv:1", "no row names"),
        (TABLE, "paths", "pahts", "dependencies.csv:1", "`pahts`"),
        (STATUS, "2-1-", "2-2-", "sprint-status.yaml:12", "there is no story 2.2"),
        (STATUS, "2-6a-", "2-1-", "sprint-status.yaml:13", "sprint-status.yaml:12"),
        (STATUS, "2-1-", "21-", "sprint-status.yaml:12", "not a story's id"),
        (STATUS, "2-1-", "stroy-2-1-", "sprint-status.yaml:12", "not a story's id"),
        (STATUS, "action_items", "2-1-borrow: done\nitems", "sprint-status.yaml:16", "not under"),
        (STATUS, ": done", ": dnoe", "sprint-status.yaml:6", "`dnoe` is not a status"),
    ] {
        assert_named(&Folder::edited(file, old, new), place, words);
    }
}

#[test]
fn a_cycle_is_named_once_with_its_stories() {
    assert_eq!(
        Folder::edited(TABLE, "1.2,1.1", "1.2,1.10").mistakes(),
        ["dependencies.csv:5: story 2.1 depends on itself: 2.1 → 1.2 → 1.10 → 2.1"]
    );
    assert_named(
        &Folder::edited(TABLE, "2.6a,2.1", "2.6a,2.6a"),
        "dependencies.csv:6",
        "2.6a → 2.6a",
    );
}

#[test]
fn an_id_that_a_spreadsheet_may_have_changed_is_named_and_not_guessed() {
    let table = |cell: &str| Folder::new().with(TABLE, format!("story;depends-on\n2.1;{cell}\n"));
    assert_named(&table("1.1"), "dependencies.csv:2", "may be story 1.1, or 1.10");
    for cell in
        ["1-Feb", "Jan-10", "02.01.2027", "2027-01-02", "1/2/27", "1-2-2027", "46389", "1,2"]
    {
        assert_named(&table(cell), "dependencies.csv:2", "a spreadsheet may have made");
    }
    for cell in ["Story 1.1", "1.10", "1.2", "1-1"] {
        assert_eq!(table(cell).mistakes(), [""; 0], "{cell}");
    }
}

#[test]
fn a_file_that_is_missing_too_large_or_in_an_unknown_encoding_is_refused() {
    assert_named(&Folder::new().without(EPICS), "planning-artifacts:null", "no files of epics");
    assert_named(
        &Folder::new().with(TABLE, "\n".repeat(5 << 20)),
        "dependencies.csv:null",
        "4 MiB",
    );
    let latin: Vec<u8> = sample(EPICS).chars().map(|c| c as u8).collect();
    assert_named(&Folder::new().with(EPICS, latin), "epics.md:41", "not UTF-8");
    let stories = |n| String::from_iter((1..=n).map(|n| format!("## Story 1.{n}: A\n")));
    let plan = |n| Folder::new().with(EPICS, format!("# Epic 1: A\n{}", stories(n)));
    assert_named(&plan(101), "epics.md:2", "100 stories");
    assert_named(&plan(5_001), "epics.md:null", "5,000 stories");
}

#[test]
fn mistakes_are_printed_with_a_remedy_and_give_no_cards() {
    let (code, said, errors) =
        Folder::edited(TABLE, "2.6a,2.1", "2.6a,2.9").run(&["plan", "cards"]);
    assert_eq!((code, said.as_str()), (1, ""));
    let help = "help: correct the id, or add the story to the epics";
    assert_eq!(
        errors,
        format!("error: the plan has 1 mistake\n\n{TABLE}:6: there is no story 2.9\n  {help}\n")
    );
}

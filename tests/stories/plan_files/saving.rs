//! One plan, as different people, editors and spreadsheets save it.

use super::{EPICS, Folder, STATUS, TABLE, sample, utf16};

#[test]
fn marks_line_ends_and_utf_16_change_nothing() {
    let expected = Folder::new().cards(&[]);
    for file in [EPICS, TABLE, STATUS] {
        let text = sample(file);
        let windows = text.replace('\n', "\r\n");
        let forms = [
            utf16(&windows),
            format!("\u{feff}{windows}").into(),
            text.replace('\n', "\r").into(),
            text.trim_end().into(),
        ];
        for (at, bytes) in forms.into_iter().enumerate() {
            assert_eq!(Folder::new().with(file, bytes).cards(&[]), expected, "{file}, form {at}");
        }
    }
}

#[test]
fn ids_headings_and_statuses_are_read_in_each_usual_spelling() {
    let expected = Folder::new().cards(&[]);
    for (file, old, new) in [
        (EPICS, "### Story 2.6a:", "#### STORY 2.6A"),
        (EPICS, "### Story 2.1: Borrow a book", "### ✅ **Story 2-1** — Borrow a book ###"),
        (EPICS, "### Story 2.1:", "### Story\u{a0}2.1:"),
        (EPICS, "## Epic 2: Loans", "# epic 2 - Loans"),
        (EPICS, "## Summary", "## Story Summary\n\n- Story 1.1: Sign up"),
        (TABLE, "\"1.1, 1.2\"", "Story 1.1 and story 1-2"),
        (TABLE, "\"1.1, 1.2\"", "\"1.1\n1.2\""),
        (TABLE, "\"1.1, 1.2\"", "1-1-sign-up;1-2-log-in"),
        (TABLE, "2.6a,2.1", "Story 2.6A: Return a book,'2.1"),
        (TABLE, "1.1,,", "1.1,None,"),
        (
            TABLE,
            "story,depends-on,paths\n",
            "Dependencies,,\n\n,,\n Story ID , Blocked By ,FILES\n\n",
        ),
        (STATUS, "1-1-sign-up: done", "1.1: Done"),
        (STATUS, "\"drafted\"", "Ready for dev"),
    ] {
        assert_eq!(Folder::edited(file, old, new).cards(&[]), expected, "{new}");
    }
}

#[test]
fn a_table_may_have_semicolons_or_tabs_and_other_columns_in_any_order() {
    let table = "Paths;Story;Depends on;ID\nsrc/session.rs, tests/**/*.rs;Sign in;1.1;1.2\n;Pass;2.1;1.10\nsrc\\loans;Borrow;1.1,1.2;2.1\nsrc/loans/;Return;2.1;2.6a\n";
    for table in [
        table.to_owned(),
        format!("sep=;\n{table}"),
        format!("```csv\n{table}```\n"),
        table.replace(';', "\t"),
    ] {
        assert_eq!(Folder::new().with(TABLE, table).cards(&[]), Folder::new().cards(&[]));
    }
}

#[test]
fn epics_may_be_in_several_files_in_a_folder_or_wherever_a_flag_says() {
    let (expected, text) = (Folder::new().cards(&[]), sample(EPICS));
    let (first, second) = text.split_at(text.rfind("## Epic 2").unwrap());
    let split =
        |one: &str, two: &str| Folder::new().without(EPICS).with(one, first).with(two, second);
    for names in [["epic-1.md", "Epic-2-Loans.MD"], ["epics/1.md", "epics/later/2.md"]] {
        let [one, two] = names.map(|name| EPICS.replace("epics.md", name));
        assert_eq!(split(&one, &two).cards(&[]), expected, "{one}");
    }
    let moved = split("docs/a.md", "docs/b.md").without(TABLE).without(STATUS);
    let moved = moved.with("order.txt", sample(TABLE)).with("now.yml", sample(STATUS));
    let flags = ["--epics", "docs", "--dependencies", "order.txt", "--status-file", "now.yml"];
    assert_eq!(moved.cards(&flags), expected);
}

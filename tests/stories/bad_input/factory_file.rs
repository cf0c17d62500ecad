//! Factory files that would take a naive reader's memory, stack or screen.

use std::process::Command;

use crate::shop::line;

/// What `beltline check` says as it refuses the file, with 128 MiB to do it in.
fn refusal(factory: &str) -> String {
    let file = tempfile::NamedTempFile::new().unwrap();
    std::fs::write(&file, factory).unwrap();
    let output = Command::new("sh")
        .args(["-c", r#"ulimit -d 131072; exec "$0" check "$1""#, env!("CARGO_BIN_EXE_beltline")])
        .arg(file.path())
        .output()
        .unwrap();
    let said = String::from_utf8(output.stderr).unwrap();
    assert!(said.len() < 20_000, "{} bytes of errors", said.len());
    assert_eq!(output.status.code(), Some(1), "{said}");
    said
}

#[test]
fn aliases_that_multiply_are_refused() {
    let mut stations = "- &s0 { column: Build, run: make }\n".to_owned();
    for level in 1..10 {
        let steps = vec![format!("*s{}", level - 1); 10].join(", ");
        stations += &format!("- &s{level} {{ steps: [{steps}] }}\n");
    }
    let long = format!(
        "- &s {{ column: Build, run: {} }}\n{}",
        "x".repeat(200_000),
        "- *s\n".repeat(5_000)
    );
    for stations in [stations, long] {
        let said = refusal(&line(&stations));
        assert!(said.contains("once its aliases are expanded"), "{said}");
    }
}

#[test]
fn deep_nesting_is_refused() {
    for depth in [40, 30_000] {
        let said =
            refusal(&line(&format!("- {}{}", "{ steps: [".repeat(depth), "] }".repeat(depth))));
        assert!(said.contains("too deeply nested"), "{said}");
    }
}

#[test]
fn a_file_over_500_kib_is_refused() {
    assert!(refusal(&"# A comment.\n".repeat(40_000)).contains("larger than 500 KiB"));
}

#[test]
fn a_mistake_on_or_beside_a_very_long_line_is_shown_briefly_with_its_line_number() {
    let long = "é".repeat(100_000);
    for (stations, row) in [
        (format!("- {{ column: Build, run: {long}, pass: Dnoe }}"), ":6"),
        (format!("- {{ column: Build, run: make, pass: {long} }}"), ":6"),
        (format!("# {long}\n- {{ column: Build, run: make, pass: Dnoe }}"), ":7"),
    ] {
        let said = refusal(&line(&stations));
        assert!(said.contains("unknown column") && said.contains(row), "{said}");
    }
}

#[test]
fn a_tab_or_a_no_break_space_is_named_where_it_stands() {
    let said = refusal(&line("").replace("    project", "\tproject"));
    assert!(said.contains("tabs") && said.contains(":3:"), "{said}");
    let said = refusal(&line("").replace("project: ", "project:\u{a0}"));
    assert!(said.contains("no-break space"), "{said}");
}

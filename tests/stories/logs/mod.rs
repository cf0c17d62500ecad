//! Finding the first real error in a job's log. The `.txt` files are the output of cargo, pytest, jest
//! and go on small failing projects; the lines that Actions puts around them are added here.

use beltline::rules::first_error;

fn job(output: &str) -> String {
    let log = format!(
        "##[group]Run ./install\n./install\n##[endgroup]\nerror: no cache, going on\n\
         ##[group]Run ./test\n./test || echo 'error: echoed'\nshell: /usr/bin/bash -e {{0}}\n##[endgroup]\n\
         {}\n##[error]Process completed with exit code 1.\nPost job cleanup.\nfatal: tidying up",
        output.trim_end()
    );
    let lines = log.lines().map(|line| format!("2026-01-02T03:04:05.0000000Z {line}\r\n"));
    format!("\u{feff}{}", lines.collect::<String>())
}

#[test]
fn each_tools_first_error_is_found_past_warnings_and_passing_tests() {
    let logs = [
        ("cargo build", include_str!("cargo-build.txt")),
        ("cargo test", include_str!("cargo-test.txt")),
        ("pytest", include_str!("pytest.txt")),
        ("pytest, on import", include_str!("pytest-import.txt")),
        ("jest", include_str!("jest.txt")),
        ("go build", include_str!("go-build.txt")),
        ("go test -v", include_str!("go-test.txt")),
    ];
    let found = logs.map(|(tool, log)| format!("# {tool}\n{}\n", first_error(&job(log))));
    insta::assert_snapshot!(found.join("\n"));
}

#[test]
fn a_long_failure_keeps_its_name_and_its_cause() {
    let source = "    step()\n".repeat(100);
    let found =
        first_error(&job(&format!("=== FAILURES ===\n___ test_long ___\n{source}E   boom")));
    assert!(
        found.starts_with("___ test_long ___\n[...]") && found.ends_with("E   boom"),
        "{found}"
    );
    assert!(found.lines().count() <= 25);
}

#[test]
fn with_no_known_error_the_end_of_the_failed_step_is_given() {
    let numbers = |from| (from..=100).map(|n| n.to_string()).collect::<Vec<_>>().join("\n");
    assert_eq!(first_error(&job(&numbers(1))), numbers(76));
    assert!(first_error(&job("")).starts_with("Run ./test\n"));
    assert_eq!(first_error(""), "");
}

#[test]
fn an_actions_own_error_is_found_though_later_steps_ran() {
    let log = "##[group]Run a/deploy@v1\n##[endgroup]\n##[error]No such site\n\
        ##[group]Run echo bye\n##[endgroup]\nbye";
    assert_eq!(first_error(log), "No such site");
}

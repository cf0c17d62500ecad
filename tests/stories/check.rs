//! `beltline check`, as a person sees it.

use std::process::Command;

use crate::shop::{SMALLEST, line};

/// The exit status and all that is printed.
fn check(factory: impl AsRef<[u8]>) -> (i32, String) {
    let folder = tempfile::tempdir().unwrap();
    std::fs::create_dir(folder.path().join(".github")).unwrap();
    std::fs::write(folder.path().join(beltline::config::FILE), factory).unwrap();
    let output = Command::new(env!("CARGO_BIN_EXE_beltline"))
        .arg("check")
        .current_dir(folder.path())
        .output()
        .unwrap();
    (
        output.status.code().unwrap(),
        String::from_utf8([output.stdout, output.stderr].concat()).unwrap(),
    )
}

#[test]
fn a_sound_file_passes_however_it_was_saved() {
    for text in [
        SMALLEST.to_owned(),
        format!("\u{feff}{}", SMALLEST.replace('\n', "\r\n")),
        format!("# A title\n---{SMALLEST}\n\n"),
    ] {
        assert_eq!(
            check(text),
            (0, ".github/beltline.yml is sound: 1 line, 4 stations.\n".to_owned())
        );
    }
}

#[test]
fn a_mistake_is_shown_with_its_file_line_text_and_remedy() {
    let mistakes = [
        line("- { column: Build, run: make, max_runs: 3 }"),
        line("- { column: Build, run: make, may: { commit: { onyl: [src] } } }"),
        line("- { column: Build, run: make, pass: Dnoe }"),
        format!("agents:\n  dev: {{ cli: claude }}\n{}", line("- { column: Build, agent: devv }")),
        format!("agents:\n  dev: {{ cli: cluade }}\n{}", line("- { column: Build, agent: dev }")),
        format!(
            "agents:\n  dev: {{ cli: custom }}\n{}",
            line("- { column: Build, agent: dev, run: make }")
        ),
        line("- { column: Build, run: make, timeout: soon }"),
        line("- { column: Build, run: make, retries: many }"),
        line("- { column: todo, pass: Done }"),
        line("- { column: Build, run: make, secrets: [GITHUB_TOKEN] }"),
        line("- column: Build\n run: make"),
        SMALLEST.replace("sandbox/1", "sandbox"),
        String::new(),
    ];
    let shown = mistakes.map(|factory| {
        let (status, output) = check(factory);
        assert_eq!(status, 1, "{output}");
        output
    });
    insta::assert_snapshot!(shown.concat());
}

#[test]
fn a_file_that_is_not_utf8_is_named_as_such() {
    let (status, output) = check(b"\xff\xfel\0");
    assert!(status == 1 && output.contains("UTF-8"), "{output}");
}

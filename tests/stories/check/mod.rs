//! `beltline check`, as a person sees it.

mod mistakes;
mod proposals;
mod reference;

use std::path::Path;
use std::process::Command;

use beltline::config::{FILE, FOLDER};

use crate::shop::{SMALLEST, line};

/// The exit status and all that is printed.
fn check_in(folder: &Path, args: &[&str]) -> (i32, String) {
    let mut command = Command::new(env!("CARGO_BIN_EXE_beltline"));
    let output = command.arg("check").args(args).current_dir(folder).output().unwrap();
    let printed = String::from_utf8([output.stdout, output.stderr].concat()).unwrap();
    (output.status.code().unwrap(), printed)
}

fn repository(factory: impl AsRef<[u8]>) -> tempfile::TempDir {
    let folder = tempfile::tempdir().unwrap();
    std::fs::create_dir_all(folder.path().join(FOLDER)).unwrap();
    std::fs::write(folder.path().join(FILE), factory).unwrap();
    folder
}

fn check(factory: impl AsRef<[u8]>) -> (i32, String) {
    check_in(repository(factory).path(), &[])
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

#[test]
fn instruction_files_are_looked_for_in_the_folder_beside_the_factory_file() {
    let stations = line("- { column: Build, agent: dev, instructions: build.md }");
    let agents = "\u{feff}agents:\n  dev: { cli: claude, instructions: house.md }\n";
    let folder = repository(format!("{agents}{stations}"));
    let file = folder.path().join(FILE);
    let from_elsewhere = || check_in(&std::env::temp_dir(), &[file.to_str().unwrap()]);

    let (status, output) = from_elsewhere();
    assert_eq!(status, 1);
    for expected in ["`house.md` is missing", ":2:37]", "`build.md` is missing", ":8:52]"] {
        assert!(output.contains(expected), "{output}");
    }
    for name in ["house.md", "build.md"] {
        std::fs::write(folder.path().join(FOLDER).join(name), "Do the work.").unwrap();
    }
    assert_eq!(from_elsewhere().0, 0);
}

#[test]
fn the_graph_has_every_station_and_route() {
    let (status, graph) = check_in(repository(mistakes::EVERY_ROUTE).path(), &["--graph"]);
    assert_eq!(status, 0, "{graph}");
    insta::assert_snapshot!(graph);
}

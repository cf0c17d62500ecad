//! What the command line says of itself.

use std::process::Command;

fn beltline(arguments: &[&str]) -> String {
    let output = Command::new(env!("CARGO_BIN_EXE_beltline")).args(arguments).env_clear().output();
    let output = output.unwrap();
    assert!(output.status.success(), "{arguments:?}: {output:?}");
    String::from_utf8(output.stdout).unwrap()
}

#[test]
fn every_command_has_examples_with_real_flags_and_no_colour_in_a_pipe() {
    let top = beltline(&["--help"]);
    let listed = top.split("Commands:\n").nth(1).unwrap().lines().take_while(|row| !row.is_empty());
    let names = listed.filter_map(|row| row.strip_prefix("  ")?.split(' ').next());
    let names: Vec<&str> = names.filter(|name| !["", "help"].contains(name)).collect();
    assert!(names.len() > 8, "{top}");
    for name in names {
        let help = beltline(&[name, "--help"]);
        let (usage, examples) = help.split_once("Examples:").unwrap_or_else(|| panic!("{name}"));
        assert!(
            examples.contains(&format!("beltline {name}")) && !help.contains('\u{1b}'),
            "{help}"
        );
        let own =
            examples.lines().filter(|row| row.trim().starts_with(&format!("beltline {name} ")));
        for flag in own.flat_map(|row| row.split([' ', '='])).filter(|word| word.starts_with("--"))
        {
            assert!(usage.contains(flag), "{name} has no {flag}");
        }
    }
}

#[test]
fn bash_completes_a_command_and_a_flag() {
    let complete = |words: &str| {
        let script = format!(
            "{}\nCOMP_WORDS=({words}); COMP_CWORD=$((${{#COMP_WORDS[@]}} - 1))
            _beltline beltline \"${{COMP_WORDS[COMP_CWORD]}}\" \"${{COMP_WORDS[COMP_CWORD - 1]}}\"
            echo \"${{COMPREPLY[*]}}\"",
            beltline(&["completions", "bash"])
        );
        let file = tempfile::NamedTempFile::new().unwrap();
        std::fs::write(&file, script).unwrap();
        String::from_utf8(Command::new("bash").arg(file.path()).output().unwrap().stdout).unwrap()
    };
    assert_eq!(complete("beltline wh"), "why\n");
    assert_eq!(complete("beltline tick --dry"), "--dry-run\n");
}

#[test]
fn check_gives_its_verdict_as_json() {
    let file = tempfile::NamedTempFile::new().unwrap();
    let check = |text: &str| {
        std::fs::write(&file, text).unwrap();
        let mut command = Command::new(env!("CARGO_BIN_EXE_beltline"));
        let output = command.args(["check", "--json"]).arg(file.path()).output().unwrap();
        (output.status.code(), serde_json::from_slice::<serde_json::Value>(&output.stdout).unwrap())
    };
    let (status, said) = check(crate::shop::SMALLEST);
    assert_eq!((status, &said["problems"]), (Some(0), &serde_json::json!([])));
    let (status, said) = check(&crate::shop::SMALLEST.replace("pass: Done", "pass: Dnoe"));
    let problem = serde_json::json!({ "line": 14, "message": "unknown column `Dnoe`", "help": "did you mean `Done`?" });
    assert_eq!((status, &said["problems"][0]), (Some(1), &problem));
}

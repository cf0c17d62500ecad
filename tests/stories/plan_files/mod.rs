//! `beltline plan check`, `cards` and `status`, with the real binary.

mod cards;
mod mistakes;
mod saving;
mod status;

use std::fs;
use std::path::PathBuf;
use std::process::Command;

use serde_json::Value;
use tempfile::TempDir;

const EPICS: &str = "_bmad-output/planning-artifacts/epics.md";
const TABLE: &str = "_bmad-output/planning-artifacts/dependencies.csv";
const STATUS: &str = "_bmad-output/implementation-artifacts/sprint-status.yaml";

fn sample(file: &str) -> String {
    let folder = concat!(env!("CARGO_MANIFEST_DIR"), "/tests/stories/plan_files/sample");
    fs::read_to_string(format!("{folder}/{file}")).unwrap()
}

fn utf16(text: &str) -> Vec<u8> {
    format!("\u{feff}{text}").encode_utf16().flat_map(u16::to_le_bytes).collect()
}

/// A repository's folder with the sample plan.
struct Folder(TempDir);

impl Folder {
    fn new() -> Self {
        let empty = Self(TempDir::new().unwrap());
        [EPICS, TABLE, STATUS].into_iter().fold(empty, |it, file| it.with(file, sample(file)))
    }

    fn path(&self, file: &str) -> PathBuf {
        self.0.path().join(file)
    }

    fn with(self, file: &str, content: impl AsRef<[u8]>) -> Self {
        fs::create_dir_all(self.path(file).parent().unwrap()).unwrap();
        fs::write(self.path(file), content).unwrap();
        self
    }

    fn without(self, file: &str) -> Self {
        fs::remove_file(self.path(file)).unwrap();
        self
    }

    fn edited(file: &str, old: &str, new: &str) -> Self {
        assert!(sample(file).contains(old), "{old}");
        Self::new().with(file, sample(file).replace(old, new))
    }

    /// The exit code, standard output and standard error.
    fn run(&self, arguments: &[&str]) -> (i32, String, String) {
        let mut command = Command::new(env!("CARGO_BIN_EXE_beltline"));
        let output = command.args(arguments).env_clear().current_dir(&self.0).output().unwrap();
        let text = |bytes| String::from_utf8(bytes).unwrap();
        (output.status.code().unwrap(), text(output.stdout), text(output.stderr))
    }

    fn cards(&self, flags: &[&str]) -> Value {
        let (code, json, errors) = self.run(&[&["plan", "cards", "--json"], flags].concat());
        assert_eq!(code, 0, "{errors}");
        serde_json::from_str::<Value>(&json).unwrap()["cards"].take()
    }

    /// Each as `name:line: message`.
    fn mistakes(&self) -> Vec<String> {
        let (code, json, _) = self.run(&["plan", "check", "--json"]);
        let said: Value = serde_json::from_str(&json).unwrap();
        let problems = said["problems"].as_array().unwrap();
        assert_eq!(code, i32::from(!problems.is_empty()));
        let line = |it: &Value| {
            let name = it["file"].as_str().unwrap().rsplit('/').next().unwrap();
            format!("{name}:{}: {}", it["line"], it["message"].as_str().unwrap())
        };
        problems.iter().map(line).collect()
    }
}

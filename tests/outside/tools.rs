//! Finds what `.ci/tools` installed, and runs it apart from the developer's own settings and keys.
//! A missing tool fails the test: a skipped check would look like a passed one.

use std::env;
use std::ffi::OsString;
use std::path::{Path, PathBuf};
use std::process::Command;

use tempfile::TempDir;

/// Settings that stop the tools from calling their makers or waiting for a person.
const QUIET: [(&str, &str); 8] = [
    ("ACT_DISABLE_VERSION_CHECK", "1"),
    ("CLAUDE_CODE_DISABLE_NONESSENTIAL_TRAFFIC", "1"),
    ("DO_NOT_TRACK", "1"),
    ("GH_NO_UPDATE_NOTIFIER", "1"),
    ("GH_PROMPT_DISABLED", "1"),
    ("GIT_CONFIG_NOSYSTEM", "1"),
    ("GIT_PAGER", "cat"),
    ("GIT_TERMINAL_PROMPT", "0"),
];

/// An empty home directory, removed on drop. Keep it for as long as its commands run.
pub struct Home(TempDir);

impl Home {
    pub fn fresh() -> Self {
        Self(TempDir::new().expect("a temporary directory"))
    }

    pub fn path(&self) -> &Path {
        self.0.path()
    }

    /// A command for the tool `name` that starts in this home and inherits no variable.
    pub fn command(&self, name: &str) -> Command {
        let mut command = Command::new(program(name));
        command.current_dir(self.path()).env_clear().envs(QUIET);
        command.env("HOME", self.path()).env("PATH", search_path()).env("LANG", "C.UTF-8");
        command
    }
}

/// The executable called `name`.
pub fn program(name: &str) -> PathBuf {
    env::split_paths(&search_path())
        .map(|directory| directory.join(name))
        .find(|path| path.is_file())
        .unwrap_or_else(|| missing(name))
}

/// A file or directory of an npm package, such as `@octokit/graphql-schema/schema.graphql`.
pub fn package_file(path: &str) -> PathBuf {
    let file = root().join("node_modules").join(path);
    if file.exists() { file } else { missing(path) }
}

/// A `PATH` of the pinned tools, then the system's.
pub fn search_path() -> OsString {
    let pinned = ["conda/bin", "node_modules/.bin"].map(|directory| root().join(directory));
    let system = ["/usr/local/bin", "/usr/bin", "/bin"].map(PathBuf::from);
    env::join_paths(pinned.into_iter().chain(system)).expect("BELTLINE_TOOLS has no colon")
}

fn root() -> PathBuf {
    let variable = |name| env::var_os(name).filter(|value| !value.is_empty()).map(PathBuf::from);
    variable("BELTLINE_TOOLS")
        .or_else(|| Some(variable("XDG_CACHE_HOME")?.join("beltline-tools")))
        .or_else(|| Some(variable("HOME")?.join(".cache/beltline-tools")))
        .expect("BELTLINE_TOOLS or HOME is set")
}

fn missing(what: &str) -> ! {
    panic!(
        "{what} is not in {}. Run .ci/tools, or set BELTLINE_TOOLS to where it installed.",
        root().display()
    )
}

//! Guesses the command that tests a fresh checkout, from the files at its root. Each uses only
//! what a hosted Ubuntu runner has, and fetches the rest.

use std::path::Path;

/// Each lock file, and what installs exactly what it holds before the tests.
const NODE: [(&str, &str); 5] = [
    ("pnpm-lock.yaml", "npx --yes pnpm install --frozen-lockfile && npx --yes pnpm test"),
    ("yarn.lock", "yarn install --frozen-lockfile && yarn test"),
    ("bun.lock", "npx --yes bun install --frozen-lockfile && npx --yes bun run test"),
    ("bun.lockb", "npx --yes bun install --frozen-lockfile && npx --yes bun run test"),
    ("package-lock.json", "npm ci && npm test"),
];

const OTHERS: [(&str, &str); 11] = [
    ("go.mod", "go test ./..."),
    ("uv.lock", "pipx run uv run --with pytest pytest"),
    ("poetry.lock", "pipx run poetry install && pipx run poetry run pytest"),
    ("pyproject.toml", "pipx run uv run --no-project --with-editable . --with pytest pytest"),
    ("pytest.ini", "pipx run pytest"),
    ("gradlew", "./gradlew test"),
    ("mvnw", "./mvnw --batch-mode test"),
    ("pom.xml", "mvn --batch-mode test"),
    (".rspec", "bundle install && bundle exec rspec"),
    ("Package.swift", "swift test"),
    ("test.sh", "bash test.sh"),
];

pub fn guess(root: &Path) -> Option<&'static str> {
    let text = |name: &str| {
        std::fs::read_to_string(root.join(name)).unwrap_or_default().replace('\u{feff}', "")
    };
    let first = |table: &[(&str, &'static str)]| {
        table.iter().find(|(file, _)| root.join(file).is_file()).map(|(_, command)| *command)
    };
    // A project that has written its own target knows best.
    let is_target = |line: &str| {
        line.split_once(':')
            .is_some_and(|(name, rest)| name.trim_end() == "test" && !rest.starts_with('='))
    };
    if ["Makefile", "makefile", "GNUmakefile"].iter().any(|name| text(name).lines().any(is_target))
    {
        return Some("make test");
    }
    if root.join("Cargo.toml").is_file() {
        return Some(if text("Cargo.toml").contains("[workspace") {
            "cargo test --workspace"
        } else {
            "cargo test"
        });
    }
    let package: serde_json::Value =
        serde_json::from_str(&text("package.json")).unwrap_or_default();
    // `npm init` writes a script that only fails.
    if package["scripts"]["test"].as_str().is_some_and(|it| !it.contains("no test specified")) {
        return first(&NODE).or(Some("npm install --no-package-lock && npm test"));
    }
    // pytest fails where it finds no test.
    let has_pytest = ["tests", "test", "pytest.ini"].iter().any(|name| root.join(name).exists())
        || text("pyproject.toml").contains("pytest");
    first(&OTHERS).filter(|command| has_pytest || !command.contains("pytest"))
}

#[cfg(test)]
mod tests {
    #[test]
    fn the_guess_follows_the_files_and_needs_tests_to_exist() {
        let guess = |files: &[(&str, &str)]| {
            let root = tempfile::tempdir().unwrap();
            files
                .iter()
                .for_each(|(name, text)| std::fs::write(root.path().join(name), text).unwrap());
            super::guess(root.path()).unwrap_or("")
        };
        let package = ("package.json", "\u{feff}{\"scripts\": {\"test\": \"jest\"}}");
        assert_eq!(guess(&[package, ("package-lock.json", "")]), "npm ci && npm test");
        assert!(guess(&[package, ("pnpm-lock.yaml", "")]).ends_with("pnpm test"));
        assert_eq!(guess(&[("package.json", "{}"), ("go.mod", "")]), "go test ./...");
        assert_eq!(
            guess(&[("pyproject.toml", "[tool.pytest]"), ("uv.lock", "")]),
            "pipx run uv run --with pytest pytest"
        );
        assert_eq!(guess(&[("pyproject.toml", "")]), "");
        assert_eq!(
            guess(&[("Cargo.toml", ""), ("Makefile", "all:\r\ntest: all\r\n")]),
            "make test"
        );
        assert_eq!(guess(&[("Cargo.toml", ""), ("Makefile", "test := 1\n")]), "cargo test");
        assert_eq!(
            guess(&[("package.json", r#"{"scripts": {"test": "echo no test specified"}}"#)]),
            ""
        );
    }
}

//! The files that Beltline puts into a repository: the factories under `templates/` and the two workflows.
//! They are embedded, so the binary needs no checkout beside it.

use std::collections::BTreeSet;

use include_dir::{Dir, include_dir};

pub const CALLER_PATH: &str = ".github/workflows/beltline.yml";
pub const STATION_PATH: &str = ".github/workflows/beltline-station.yml";
/// Stands for the action's address. An account's name cannot hold a dot, so nobody can register this one.
pub const PLACEHOLDER_SOURCE: &str =
    "owner.invalid/beltline@0000000000000000000000000000000000000000";

static TEMPLATES: Dir = include_dir!("$CARGO_MANIFEST_DIR/templates");
const CALLER: &str = include_str!("../templates/starter/.github/workflows/beltline.yml");
const STATION: &str = include_str!("../.github/workflows/station.yml");
/// Each line of a workflow that names the last of these is the pattern for further secrets.
const DEFAULT_SECRETS: [&str; 2] = ["ANTHROPIC_API_KEY", "CLAUDE_CODE_OAUTH_TOKEN"];

/// The path and content of each file of the template `name`. The station workflow comes from [`workflows`].
pub fn files(name: &str) -> Option<Vec<(String, Vec<u8>)>> {
    let template = TEMPLATES.dirs().find(|template| template.path().as_os_str() == name)?;
    let (mut files, mut folders) = (Vec::new(), vec![template]);
    while let Some(folder) = folders.pop() {
        folders.extend(folder.dirs());
        for file in folder.files() {
            files.push((
                file.path().strip_prefix(name).ok()?.to_str()?.to_owned(),
                file.contents().to_vec(),
            ));
        }
    }
    files.sort();
    Some(files)
}

/// The path and text of the caller and of the station workflow, which takes the action from `source`
/// (`OWNER/REPO@REF`). Both pass on `secrets` besides the default ones, except names that GitHub does not allow.
pub fn workflows(source: &str, secrets: &[String]) -> Vec<(String, String)> {
    let extra: BTreeSet<String> = secrets
        .iter()
        .filter(|name| {
            is_secret_name(name)
                && !DEFAULT_SECRETS.iter().any(|known| known.eq_ignore_ascii_case(name))
        })
        .cloned()
        .collect();
    let plain = source.chars().all(|c| c.is_ascii_alphanumeric() || "._-/@".contains(c));
    let source =
        if plain { source.to_owned() } else { serde_json::Value::from(source).to_string() };
    vec![
        (CALLER_PATH.into(), with_secrets(CALLER, &extra)),
        (STATION_PATH.into(), with_secrets(STATION, &extra).replace(PLACEHOLDER_SOURCE, &source)),
    ]
}

fn is_secret_name(name: &str) -> bool {
    name.starts_with(|c: char| !c.is_ascii_digit())
        && name.chars().all(|c| c.is_ascii_alphanumeric() || c == '_')
        && !name.to_uppercase().starts_with("GITHUB_")
}

fn with_secrets(workflow: &str, extra: &BTreeSet<String>) -> String {
    let [.., pattern] = DEFAULT_SECRETS;
    let mut text = String::new();
    for line in workflow.split_inclusive('\n') {
        text.push_str(line);
        if line.contains(pattern) {
            text.extend(extra.iter().map(|name| line.replace(pattern, name)));
        }
    }
    text
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_starter_has_a_factory_file_and_the_caller() {
        let paths: Vec<_> = files("starter").unwrap().into_iter().map(|(path, _)| path).collect();
        assert_eq!(paths, [".github/beltline.yml", CALLER_PATH]);
        assert!(files("starter/.github").is_none());
    }

    #[test]
    fn an_extra_secret_is_declared_and_passed_once_by_its_literal_name() {
        let names =
            ["NPM_TOKEN", "NPM_TOKEN", "ANTHROPIC_API_KEY", "GITHUB_TOKEN", "not: a name", ""];
        let generated = workflows("acme/beltline@v1", &names.map(String::from));
        let added = |index: usize, original: &str| -> Vec<&str> {
            let lines = generated[index].1.lines();
            lines
                .filter(|line| !original.lines().any(|known| known == *line))
                .map(str::trim)
                .collect()
        };
        let passed = "NPM_TOKEN: ${{ secrets.NPM_TOKEN }}";
        assert_eq!(added(0, CALLER), [passed]);
        assert_eq!(
            added(1, STATION),
            [
                "NPM_TOKEN: { required: false }",
                "- uses: acme/beltline@v1",
                &format!("{passed} # zizmor: ignore[secrets-outside-env]")
            ]
        );
        assert_eq!(generated[0].1.matches("secrets.ANTHROPIC_API_KEY").count(), 1);
    }
}

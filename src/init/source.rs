//! The address of the Beltline action. It is never guessed, since anybody could register a guessed owner.

use anyhow::{Context, ensure};

use crate::templates::PLACEHOLDER_SOURCE;

/// `given`, else this release's own. A `station` workflow that takes the action from elsewhere, such as a fork, goes on doing so.
pub fn choose(given: Option<&str>, station: Option<&str>) -> anyhow::Result<String> {
    among(given, option_env!("BELTLINE_SOURCE").filter(|built| !built.is_empty()), station)
}

fn among(
    given: Option<&str>,
    built: Option<&str>,
    station: Option<&str>,
) -> anyhow::Result<String> {
    let present = station
        .into_iter()
        .flat_map(used)
        .find(|it| *it != PLACEHOLDER_SOURCE && !it.starts_with("actions/"));
    let built = built.filter(|built| present.is_none_or(|present| same_repository(present, built)));
    let source = given.or(built).or(present).context(
        "this binary is not from a release, so it does not know where its action is published; add --source OWNER/REPO@REF, a repository with Beltline's source that you trust",
    )?;
    let is_plain = |part: &str| {
        !part.is_empty() && part.chars().all(|c| c.is_ascii_alphanumeric() || "._-".contains(c))
    };
    let is_sound = source.split_once('@').is_some_and(|(path, reference)| {
        path.contains('/')
            && path.split('/').chain(reference.split('/')).all(is_plain)
            && !path.starts_with('.')
    });
    ensure!(is_sound, "`{source}` is not an action's address; write --source OWNER/REPO@REF");
    Ok(source.to_owned())
}

/// The actions that a workflow takes from other repositories.
pub(super) fn used(workflow: &str) -> impl Iterator<Item = &str> {
    let values = workflow.lines().filter_map(|line| {
        line.trim_start_matches([' ', '-']).strip_prefix("uses:")?.split_whitespace().next()
    });
    values.map(|value| value.trim_matches(['"', '\''])).filter(|value| value.contains('@'))
}

pub(super) fn same_repository(one: &str, other: &str) -> bool {
    one.split_once('@')
        .zip(other.split_once('@'))
        .is_some_and(|(a, b)| a.0.eq_ignore_ascii_case(b.0))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_release_moves_its_own_action_on_and_leaves_a_fork_alone() {
        let chosen = |given, present: &str| {
            among(given, Some("acme/beltline@new"), Some(&format!("  - uses: {present}"))).unwrap()
        };
        assert_eq!(chosen(None, "Acme/beltline@old"), "acme/beltline@new");
        assert_eq!(chosen(None, PLACEHOLDER_SOURCE), "acme/beltline@new");
        assert_eq!(chosen(None, "own/fork@v1"), "own/fork@v1");
        assert_eq!(chosen(Some("own/fork@v2"), "own/fork@v1"), "own/fork@v2");
        assert!(among(None, None, None).unwrap_err().to_string().contains("--source"));
    }
}

//! Whether an event starts a workflow: the `types`, `branches`, `tags` and `paths` under its trigger.

use regex::Regex;
use serde_json::Value;

use super::workflow::names;

const DEFAULT_PULL_TYPES: [&str; 3] = ["opened", "synchronize", "reopened"];

/// An event, as a trigger's filters see it.
pub struct Occasion<'a> {
    pub event: &'static str,
    pub action: Option<&'a str>,
    /// The branch or tag that was pushed, or the branch that is to be merged into.
    pub name: &'a str,
    pub is_tag: bool,
    /// The changed files, where path filters apply.
    pub paths: Option<Vec<String>>,
}

impl Occasion<'_> {
    /// `on` is a workflow's whole `on` key.
    pub(super) fn starts(&self, on: &Value) -> bool {
        let filters = match on.get(self.event) {
            Some(filters) => filters,
            None if names(on).contains(&self.event) => &Value::Null,
            None => return false,
        };
        let types = match names(&filters["types"]) {
            types if types.is_empty() && self.event == "pull_request" => DEFAULT_PULL_TYPES.into(),
            types => types,
        };
        let (own, other) = if self.is_tag { ("tags", "branches") } else { ("branches", "tags") };
        // To filter only branches is to leave out all tags, and the other way round.
        let by_name = admits(filters, own, self.name)
            .unwrap_or_else(|| admits(filters, other, self.name).is_none());
        let by_path = |paths: &Vec<String>| {
            admits(filters, "paths", "").is_none()
                || paths.iter().any(|path| admits(filters, "paths", path) == Some(true))
        };
        (types.is_empty() || self.action.is_some_and(|action| types.contains(&action)))
            && by_name
            && self.paths.as_ref().is_none_or(by_path)
    }
}

/// The verdict of the filter `kind` or `kind-ignore`; `None` if there is neither.
fn admits(filters: &Value, kind: &str, name: &str) -> Option<bool> {
    let ignored = filters.get(format!("{kind}-ignore")).map(|patterns| !selects(patterns, name));
    filters.get(kind).map(|patterns| selects(patterns, name)).or(ignored)
}

/// The last pattern that matches decides; one that starts with `!` decides against.
fn selects(patterns: &Value, name: &str) -> bool {
    let last = names(patterns).into_iter().rfind(|it| fits(it.trim_start_matches('!'), name));
    last.is_some_and(|pattern| !pattern.starts_with('!'))
}

/// These are not shell globs: `?`, `+` and `[]` mean what they do in a regular expression.
fn fits(pattern: &str, name: &str) -> bool {
    let escaped = regex::escape(pattern);
    let wildcards = [
        (r"\*\*/", "(?:.*/)?"),
        (r"\*\*", ".*"),
        (r"\*", "[^/]*"),
        (r"\?", "?"),
        (r"\+", "+"),
        (r"\[", "["),
        (r"\]", "]"),
        (r"\-", "-"),
    ];
    let source = wildcards.iter().fold(escaped, |source, (from, to)| source.replace(from, to));
    Regex::new(&format!("^{source}$")).is_ok_and(|regex| regex.is_match(name))
}

#[cfg(test)]
mod tests {
    use super::fits;

    #[test]
    fn patterns_match_as_in_githubs_cheat_sheet() {
        for (pattern, yes, no) in [
            ("feature/*", "feature/a", "feature/a/b"),
            ("feature/**", "feature/a/b", "features/a"),
            ("v[12].[0-9]+.[0-9]+", "v1.10.1", "v3.0.0"),
            ("*.jsx?", "page.js", "page.jsxx"),
            ("**/README.md", "README.md", "NOT-README.md"),
            ("**.js", "src/js/app.js", "appXjs"),
        ] {
            assert!(fits(pattern, yes) && !fits(pattern, no), "{pattern}");
        }
    }
}

//! The JSON of GitHub's objects, each written once for both REST answers and webhooks.

pub mod accounts;
pub mod actions;
pub mod checks;
pub mod git;
pub mod issues;
pub mod payloads;
pub mod pulls;
pub mod repos;

use serde_json::Value;

/// One object with the fields of all `parts`, later ones winning. A null adds nothing.
pub fn joined<const N: usize>(parts: [Value; N]) -> Value {
    let objects = parts
        .into_iter()
        .filter_map(|part| if let Value::Object(fields) = part { Some(fields) } else { None });
    Value::Object(objects.flatten().collect())
}

/// A `<name>_url` field for each name, whose value is `base` and the suffix.
fn urls(base: &str, suffixes: &[(&str, &str)]) -> Value {
    suffixes
        .iter()
        .map(|(name, suffix)| (format!("{name}_url"), format!("{base}{suffix}")))
        .collect()
}

/// The same value under each name.
fn each(names: &[&str], value: impl Into<Value>) -> Value {
    let value = value.into();
    names.iter().map(|name| (*name, value.clone())).collect()
}

/// GitHub shows an empty body as null.
fn text_or_null(text: &str) -> Value {
    if text.is_empty() { Value::Null } else { text.into() }
}

//! Whether a change puts a secret into the repository. A value that the file already held, such as a
//! test database's password, is not the change's doing.

use std::collections::BTreeMap;

use anyhow::Result;

use super::store::{Difference, Store};
use crate::runner::secrets::Secrets;

/// The name of a secret that `content` holds more often than the old file did, or that a new path holds.
pub fn added<'a>(
    store: &Store,
    secrets: &'a Secrets,
    difference: &Difference,
    content: &[u8],
) -> Result<Option<&'a str>> {
    let found = secrets.found_in(content);
    let Some(old) = &difference.old else {
        return Ok(found.or_else(|| secrets.found_in(&difference.path)));
    };
    if found.is_none() {
        return Ok(None);
    }
    let old = store.read([old.as_str()].into_iter())?.concat();
    let before = occurrences(secrets, &old);
    let mut now = occurrences(secrets, content).into_iter();
    let more = now.find(|(name, count)| before.get(name).is_none_or(|before| count > before));
    // Counting stops at the first match, so it misses a secret that holds another.
    let (old, new) = (String::from_utf8_lossy(&old), String::from_utf8_lossy(content));
    Ok(more.map(|(name, _)| name).or_else(|| {
        secrets.variables().find_map(|(_, value)| {
            let value = value.to_str()?.trim();
            let is_added = new.matches(value).count() > old.matches(value).count();
            secrets.found_in(value.as_bytes()).filter(|_| is_added)
        })
    }))
}

/// How often each secret is in `content`, in any form.
fn occurrences<'a>(secrets: &'a Secrets, mut content: &[u8]) -> BTreeMap<&'a str, usize> {
    let mut counts = BTreeMap::new();
    while let Some((name, end)) = first(secrets, content) {
        *counts.entry(name).or_default() += 1;
        content = &content[end..];
    }
    counts
}

/// The first secret and where it ends. Doubling before halving keeps a file with many from being
/// read whole for each.
fn first<'a>(secrets: &'a Secrets, content: &[u8]) -> Option<(&'a str, usize)> {
    let (mut clean, mut end) = (0, content.len().min(64));
    while secrets.found_in(&content[..end]).is_none() {
        if end == content.len() {
            return None;
        }
        (clean, end) = (end, content.len().min(end * 2));
    }
    while end - clean > 1 {
        let middle = clean.midpoint(end);
        match secrets.found_in(&content[..middle]) {
            Some(_) => end = middle,
            None => clean = middle,
        }
    }
    Some((secrets.found_in(&content[..end])?, end))
}

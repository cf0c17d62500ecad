//! Pages of a list: `first`, `last`, cursors, edges and counts.
//! A cursor holds its entry's sort key, so it keeps its place when other entries come and go.

use std::ops::Range;
use std::rc::Rc;

use base64::Engine;
use base64::prelude::BASE64_STANDARD;

use super::failure::Failure;
use super::value::{Answer, Field, Value};

/// Where an entry sorts: by a rank such as a time, then by an id. No two entries share a key.
pub type Key = (i64, i64);

pub fn key(rank: i64, id: u64) -> Key {
    (rank, id.cast_signed())
}

/// A list in the order of its keys, and the part of it that a field asked for.
pub struct Page<T> {
    entries: Vec<(Key, T)>,
    shown: Range<usize>,
}

/// The connection over `entries`, each drawn by `show`.
pub fn connection<'w, T: 'w>(
    field: Field<'_>,
    entries: impl IntoIterator<Item = (Key, T)>,
    show: impl Fn(&T) -> Value<'w> + 'w,
) -> Answer<'w> {
    let page = Page::of(field, entries)?;
    Ok(Value::declared(page.resolver(show)))
}

/// Keys for a list that only grows at its end.
pub fn in_order<T>(entries: impl IntoIterator<Item = T>) -> impl Iterator<Item = (Key, T)> {
    (0..).map(|index| (0, index)).zip(entries)
}

/// A connection to things that the sandbox does not keep, such as assignees.
pub fn empty<'w>(field: Field<'_>) -> Answer<'w> {
    connection(field, in_order(None), |(): &()| Value::NULL)
}

impl<T> Page<T> {
    pub fn of(
        field: Field<'_>,
        entries: impl IntoIterator<Item = (Key, T)>,
    ) -> Result<Self, Failure> {
        let sign = if field.input("orderBy").text("direction") == Some("DESC") { -1 } else { 1 };
        let mut entries: Vec<_> =
            entries.into_iter().map(|((a, b), entry)| ((sign * a, sign * b), entry)).collect();
        entries.sort_by_key(|(key, _)| *key);

        let mut shown = 0..entries.len();
        if let Some(after) = field.text("after").filter(|cursor| !cursor.is_empty()) {
            let after = read_cursor(after)?;
            shown.start = entries.partition_point(|(key, _)| *key <= after);
        }
        if let Some(before) = field.text("before").filter(|cursor| !cursor.is_empty()) {
            let before = read_cursor(before)?;
            shown.end = entries.partition_point(|(key, _)| *key < before).max(shown.start);
        }
        let size = |name| field.number(name).and_then(|size| usize::try_from(size).ok());
        if let Some(first) = size("first") {
            shown.end = shown.end.min(shown.start + first);
        }
        if let Some(last) = size("last") {
            shown.start = shown.start.max(shown.end.saturating_sub(last));
        }
        Ok(Self { entries, shown })
    }

    pub fn resolver<'w>(
        self,
        show: impl Fn(&T) -> Value<'w> + 'w,
    ) -> impl Fn(Field<'_>) -> Answer<'w> + 'w
    where
        T: 'w,
    {
        let shared = Rc::new((self, show));
        move |field| {
            let (page, show) = &*shared;
            let edge = |index: usize| {
                let shared = Rc::clone(&shared);
                edge(page.entries[index].0, move || (shared.1)(&shared.0.entries[index].1))
            };
            Ok(match field.name {
                "nodes" => page.shown.clone().map(|index| show(&page.entries[index].1)).collect(),
                "edges" => page.shown.clone().map(edge).collect(),
                "totalCount" | "filteredCount" => page.entries.len().into(),
                "pageInfo" => page.info(),
                _ => field.unknown()?,
            })
        }
    }

    fn info<'w>(&self) -> Value<'w> {
        let shown = &self.entries[self.shown.clone()];
        let (start, end) = (shown.first().map(|entry| entry.0), shown.last().map(|entry| entry.0));
        let (earlier, later) = (self.shown.start > 0, self.shown.end < self.entries.len());
        Value::declared(move |field| {
            Ok(match field.name {
                "startCursor" => start.map(cursor).into(),
                "endCursor" => end.map(cursor).into(),
                "hasPreviousPage" => earlier.into(),
                "hasNextPage" => later.into(),
                _ => field.unknown()?,
            })
        })
    }
}

pub fn edge<'w>(key: Key, node: impl Fn() -> Value<'w> + 'w) -> Value<'w> {
    Value::declared(move |field| match field.name {
        "cursor" => Ok(cursor(key).into()),
        "node" => Ok(node()),
        _ => field.unknown(),
    })
}

fn cursor((a, b): Key) -> String {
    BASE64_STANDARD.encode(format!("cursor:{a}:{b}"))
}

fn read_cursor(cursor: &str) -> Result<Key, Failure> {
    let key = || {
        let text = String::from_utf8(BASE64_STANDARD.decode(cursor).ok()?).ok()?;
        let (a, b) = text.strip_prefix("cursor:")?.split_once(':')?;
        Some((a.parse().ok()?, b.parse().ok()?))
    };
    key().ok_or_else(|| {
        let message = format!("`{cursor}` does not appear to be a valid cursor.");
        Failure::new("INVALID_CURSOR_ARGUMENTS", message)
    })
}

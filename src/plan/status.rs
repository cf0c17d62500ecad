//! Reads `sprint-status.yaml`, and changes statuses in its text so that all else stays as it is.

use std::collections::BTreeMap;
use std::fmt;
use std::ops::Range;
use std::sync::LazyLock;

use anyhow::{Context, ensure};
use regex::Regex;
use serde::de::{MapAccess, Visitor};
use serde::{Deserialize, Deserializer, Serialize, Serializer};

use super::id::pattern;
use super::problem::quoted;
use super::{Id, Place, Plan, Problem, Source, Stories};
use crate::config::Located;

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Status {
    Backlog,
    ReadyForDev,
    InProgress,
    Review,
    Done,
}

impl Status {
    /// Today's words come first, then those of older versions of BMAD.
    const WORDS: [(&str, Self); 7] = [
        ("backlog", Self::Backlog),
        ("ready-for-dev", Self::ReadyForDev),
        ("in-progress", Self::InProgress),
        ("review", Self::Review),
        ("done", Self::Done),
        ("drafted", Self::ReadyForDev),
        ("contexted", Self::InProgress),
    ];

    pub(super) fn parse(word: &str) -> Option<Self> {
        let word = word.trim().to_lowercase().replace([' ', '_'], "-");
        Self::WORDS.iter().find(|(known, _)| *known == word).map(|(_, status)| *status)
    }
}

impl fmt::Display for Status {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        f.pad(Self::WORDS[*self as usize].0)
    }
}

impl Serialize for Status {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        serializer.collect_str(self)
    }
}

#[derive(Clone, Debug)]
pub struct StatusFile {
    source: Source,
    entries: BTreeMap<Id, Entry>,
}

#[derive(Clone, Debug)]
struct Entry {
    status: Status,
    key_start: usize,
    value: Range<usize>,
}

#[derive(Deserialize)]
struct Document {
    #[serde(
        alias = "development-status",
        alias = "Development_Status",
        alias = "DEVELOPMENT_STATUS"
    )]
    development_status: Listed,
}

/// The entries of epics and stories, and of what looks like a story. Other keys may hold anything.
struct Listed(Vec<(Located<String>, Located<Option<String>>)>);

impl<'de> Deserialize<'de> for Listed {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        deserializer.deserialize_map(Self(Vec::new()))
    }
}

impl<'de> Visitor<'de> for Listed {
    type Value = Self;

    fn expecting(&self, f: &mut fmt::Formatter) -> fmt::Result {
        f.write_str("lines such as `1-2-sign-in: backlog`")
    }

    fn visit_map<A: MapAccess<'de>>(mut self, mut map: A) -> Result<Self, A::Error> {
        static NEARLY: LazyLock<Regex> =
            LazyLock::new(|| pattern(r"^(?:[0-9]|[a-z]{1,6}[ _-]?[0-9]{1,3}[._-][0-9])"));
        while let Some(key) = map.next_key::<Located<String>>()? {
            if Id::parse(&key).is_some() || NEARLY.is_match(key.trim()) {
                self.0.push((key, map.next_value()?));
            } else {
                map.next_value::<serde::de::IgnoredAny>()?;
            }
        }
        Ok(self)
    }
}

impl StatusFile {
    pub(super) fn read(
        source: Source,
        stories: &Stories,
        problems: &mut Vec<Problem>,
    ) -> Option<Self> {
        let file = Self::parse(source, problems)?;
        for (id, entry) in &file.entries {
            if let Id::Story(id) = id
                && !stories.contains_key(id)
            {
                problems.push(file.source.place(entry.key_start).problem(
                    format!("there is no story {id}"),
                    "correct the id, remove the line, or add the story to the epics",
                ));
            }
        }
        Some(file)
    }

    fn parse(source: Source, problems: &mut Vec<Problem>) -> Option<Self> {
        let options = serde_saphyr::options! {
            with_snippet: false,
            budget: serde_saphyr::budget! { max_depth: 32, max_nodes: 100_000, },
        };
        // An entry that has lost its indent is still valid YAML.
        let outermost =
            serde_saphyr::from_str_with_options::<Listed>(&source.text, options.clone());
        for (key, _) in outermost.iter().flat_map(|it| &it.0) {
            if Id::parse(key).is_some() {
                let message = format!("{} is not under `development_status`", quoted(key));
                problems
                    .push(source.place(key.span.start).problem(message, "indent it with spaces"));
            }
        }
        let document = serde_saphyr::from_str_with_options::<Document>(&source.text, options);
        let document = document.map_err(|error| {
            let found = crate::config::Problem::from_yaml(&error, &source.text);
            let message = match error.original_error() {
                serde_saphyr::Error::Eof { .. } => "the file is empty",
                _ => &found.message,
            };
            let help = "under `development_status:`, indent one line for each story with spaces, such as `1-2-sign-in: backlog`";
            problems.push(source.place(found.span.start).problem(message, found.help.as_deref().unwrap_or(help)));
        });
        let mut entries = BTreeMap::<Id, Entry>::new();
        for (key, value) in document.ok()?.development_status.0 {
            let (place, word) =
                (source.place(key.span.start), value.as_deref().unwrap_or_default());
            let Some(id) = Id::parse(&key) else {
                let message = format!("{} is not a story's id", quoted(&key));
                problems.push(place.problem(message, "write it as `1-2-sign-in`"));
                continue;
            };
            let Some(status) = Status::parse(word) else {
                let help = "use backlog, ready-for-dev, in-progress, review or done";
                problems.push(place.problem(format!("{} is not a status", quoted(word)), help));
                continue;
            };
            let entry = Entry { status, key_start: key.span.start, value: value.span };
            if let Some(first) = entries.insert(id, entry) {
                let message = format!("{id} is also at {}", source.place(first.key_start));
                problems.push(place.problem(message, "remove one; a rename leaves the old line"));
            }
        }
        Some(Self { source, entries })
    }

    pub fn status(&self, id: Id) -> Option<Status> {
        self.entries.get(&id).map(|entry| entry.status)
    }

    /// The line of `id`, or else the file as a whole.
    pub fn place(&self, id: Id) -> Place {
        let line = self.entries.get(&id).map(|entry| self.source.place(entry.key_start));
        line.unwrap_or_else(|| Place::whole(&self.source.name))
    }

    /// Saves the file with these statuses. What it did not list gains a line.
    pub fn write(&self, plan: &Plan, changes: &BTreeMap<Id, Status>) -> anyhow::Result<()> {
        let name = &self.source.name;
        let unfit =
            || format!("cannot update {name}; give each entry a line of its own, with no alias");
        let edits = changes.iter().map(|(id, status)| self.edit(plan, *id, *status));
        let mut edits = edits.collect::<Option<Vec<_>>>().with_context(unfit)?;
        edits.sort_by_key(|(span, _)| span.start);
        ensure!(edits.is_sorted_by(|a, b| a.0.end <= b.0.start), unfit());
        let mut text = self.source.text.clone();
        for (span, new) in edits.into_iter().rev() {
            text.replace_range(span, &new);
        }
        let after =
            Self::parse(self.source.with_text(text), &mut Vec::new()).with_context(unfit)?;
        let is_right = |id: &Id| after.status(*id) == changes.get(id).copied().or(self.status(*id));
        ensure!(self.entries.keys().chain(changes.keys()).all(is_right), unfit());
        ensure!(!self.source.has_changed(), "{name} changed meanwhile; run this again");
        after.source.save().with_context(|| format!("cannot write {name}"))
    }

    fn edit(&self, plan: &Plan, id: Id, status: Status) -> Option<(Range<usize>, String)> {
        let text = &self.source.text;
        if let Some(Entry { value, .. }) = self.entries.get(&id) {
            let old = text.get(value.clone())?;
            let quote = old.get(..1).filter(|it| ["\"", "'"].contains(it)).unwrap_or_default();
            return Some((value.clone(), format!("{quote}{status}{quote}")));
        }
        let Id::Story(story) = id else { return None };
        let title = &plan.stories.iter().find(|it| it.id == story)?.title.to_lowercase();
        let words = title.split(|c: char| !c.is_alphanumeric()).filter(|it| !it.is_empty());
        let slug: String = Vec::from_iter(words).join("-").chars().take(60).collect();
        let key = format!("{}-{}", story.to_string().replace('.', "-"), slug.trim_end_matches('-'));

        // It follows the entry that comes before it in the plan.
        let rank = |id: &Id| match *id {
            Id::Epic(number) => (number, None),
            Id::Story(story) => (story.epic, Some(story)),
        };
        let earlier = self.entries.iter().filter(|(other, _)| rank(other) < rank(&id));
        let (_, near) =
            earlier.max_by_key(|(it, _)| rank(it)).or(self.entries.first_key_value())?;
        let indent = text[..near.key_start].rsplit(['\r', '\n']).next()?;
        let end =
            text[near.key_start..].find(['\r', '\n']).map_or(text.len(), |it| near.key_start + it);
        let line_end = ["\r\n", "\r"].into_iter().find(|it| text.contains(it)).unwrap_or("\n");
        Some((end..end, format!("{line_end}{indent}{key}: {status}")))
    }
}

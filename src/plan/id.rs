//! The ids of epics and stories, in the forms that people write them, and their cards' keys.

use std::fmt;
use std::sync::LazyLock;

use regex::Regex;
use serde::{Serialize, Serializer};

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct StoryId {
    pub epic: u32,
    pub number: u32,
    /// Marks a part of a story that was split, as in 2.6a.
    pub letter: Option<char>,
}

impl StoryId {
    /// The id that `text` opens with, such as `1.2`, `1-2` or `Story 2.6a`, and what follows it.
    pub(super) fn opening(text: &str) -> Option<(Self, &str)> {
        static ID: LazyLock<Regex> = LazyLock::new(|| {
            pattern(r"^(?:story[ _-]*)?([0-9]{1,4})(?u-i:[._–-])([0-9]{1,4})([a-z])?\b")
        });
        let found = ID.captures(text)?;
        let id = Self {
            epic: found[1].parse().ok()?,
            number: found[2].parse().ok()?,
            letter: found.get(3).and_then(|it| it.as_str().to_lowercase().chars().next()),
        };
        Some((id, &text[found[0].len()..]))
    }

    /// An id alone, or with the slug that the status file gives it.
    pub(super) fn parse(text: &str) -> Option<Self> {
        let (id, rest) = Self::opening(text)?;
        (rest.is_empty() || rest.starts_with('-')).then_some(id)
    }
}

/// A pattern that ignores the case of ASCII letters.
pub(super) fn pattern(text: &str) -> Regex {
    Regex::new(&format!("(?i-u){text}")).expect("the pattern is fixed and valid")
}

impl fmt::Display for StoryId {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        write!(f, "{}.{}{}", self.epic, self.number, String::from_iter(self.letter))
    }
}

impl Serialize for StoryId {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        serializer.collect_str(self)
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Id {
    Epic(u32),
    Story(StoryId),
}

impl Id {
    /// What its card is filed under.
    pub fn key(self) -> String {
        match self {
            Self::Epic(number) => format!("epic-{number}"),
            Self::Story(id) => format!("story-{id}"),
        }
    }

    /// A card's key, or a key of the status file.
    pub fn parse(key: &str) -> Option<Self> {
        let key = key.trim().to_lowercase();
        match key.strip_prefix("epic") {
            Some(number) => number.trim_start_matches(['-', '_', ' ']).parse().ok().map(Self::Epic),
            None => StoryId::parse(&key).map(Self::Story),
        }
    }
}

impl fmt::Display for Id {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        match self {
            Self::Epic(number) => write!(f, "Epic {number}"),
            Self::Story(id) => write!(f, "Story {id}"),
        }
    }
}

impl Serialize for Id {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        serializer.serialize_str(&self.key())
    }
}

//! The hidden line that opens a filed card's body, and the index of a repository's filed cards by key.
//! A stamp counts only on an issue that the App wrote.

use std::collections::BTreeMap;

use jiff::Timestamp;
use serde::{Deserialize, Serialize};

use super::snapshot::{Actor, Card, CommentId};

const OPENING: &str = "<!-- beltline-card ";
const CLOSING: &str = " -->";

#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(default)]
pub struct Stamp {
    pub key: String,
    /// One more than that of the card that filed it. A card that no card filed has 0.
    pub depth: u32,
    /// The card that filed it, and the record of the run.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub by: Option<u64>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub record: Option<CommentId>,
    /// The column that it was filed into. In any other, it starts only after a move.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub column: Option<String>,
}

impl Stamp {
    /// A key in the form in which keys are compared: letter case and spacing tell none apart.
    pub fn fold(key: &str) -> String {
        key.split_whitespace().collect::<Vec<_>>().join(" ").to_lowercase()
    }

    pub fn read(body: &str) -> Option<Self> {
        let line = body.strip_prefix(OPENING)?.lines().next()?;
        serde_json::from_str(line.split_once(CLOSING)?.0).ok()
    }

    pub fn of(card: &Card) -> Option<Self> {
        Self::read(&card.body).filter(|_| card.author == Actor::App)
    }

    /// A whole body: the stamp, a `paths:` line if there are any, and text that is already cleaned.
    pub fn body(&self, paths: &[String], text: &str) -> String {
        let json = serde_json::to_string(self).expect("a stamp has only string keys");
        let json = json.replace('>', "\\u003e").replace('<', "\\u003c");
        // `?` matches the character that the line could not hold.
        let is_unfit = |c: char| c.is_whitespace() || c.is_control() || "`;".contains(c);
        let paths = paths.iter().map(|path| path.trim()).filter(|path| !path.is_empty());
        let paths: Vec<_> = paths.map(|it| format!("`{}`", it.replace(is_unfit, "?"))).collect();
        // Above the text, which may end in an open code block.
        let line = if paths.is_empty() {
            String::new()
        } else {
            format!("paths: {}\n\n", paths.join(", "))
        };
        format!("{OPENING}{json}{CLOSING}\n{line}{text}").trim_end().to_owned()
    }
}

/// An issue with a stamp.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Filed {
    /// The node id.
    pub id: String,
    pub number: u64,
    pub open: bool,
    pub created_at: Timestamp,
    pub stamp: Stamp,
}

/// Filed cards, open and closed, by key.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Keys(BTreeMap<String, Filed>);

impl Keys {
    pub fn get(&self, key: &str) -> Option<&Filed> {
        self.0.get(&Stamp::fold(key))
    }

    pub fn iter(&self) -> impl ExactSizeIterator<Item = &Filed> {
        self.0.values()
    }

    /// Of two issues with one key, the older keeps it.
    pub fn add(&mut self, filed: Filed) {
        if self.get(&filed.stamp.key).is_none_or(|known| filed.number <= known.number) {
            self.0.insert(Stamp::fold(&filed.stamp.key), filed);
        }
    }
}

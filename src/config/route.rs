//! Where a route may send a card.

use schemars::JsonSchema;
use serde::Deserialize;

/// A column of this line, or $again, $next or $stay.
#[derive(Clone, Debug, PartialEq, Eq, Deserialize, JsonSchema)]
#[serde(from = "String")]
#[schemars(with = "String")]
pub enum Target {
    Column(String),
    Again,
    Next,
    Stay,
}

impl Target {
    pub(super) const WORDS: [&str; 3] = ["$again", "$next", "$stay"];
}

impl From<String> for Target {
    fn from(text: String) -> Self {
        match text.trim().to_lowercase().as_str() {
            "$again" => Self::Again,
            "$next" => Self::Next,
            "$stay" => Self::Stay,
            _ => Self::Column(text),
        }
    }
}

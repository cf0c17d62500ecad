//! Where a route may send a card.

use schemars::JsonSchema;
use serde::Deserialize;

use super::condition::Condition;
use super::values::{Form, Located};

/// A target, or a list of them of which the first that matches is taken.
pub type Routing = Located<Form<Target, Vec<Branch>>>;

/// A column, line/Column, $back, $again, $next or $stay.
#[derive(Clone, Debug, PartialEq, Eq, Deserialize, JsonSchema)]
#[serde(from = "String")]
#[schemars(with = "String")]
pub enum Target {
    Column(String),
    Back,
    Again,
    Next,
    Stay,
}

/// One entry of a route list.
#[derive(Clone, Debug, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct Branch {
    /// Without one, the entry always matches.
    #[serde(rename = "if")]
    pub condition: Option<Located<Condition>>,
    pub to: Located<Target>,
}

impl Target {
    pub(super) const WORDS: [&str; 4] = ["$back", "$again", "$next", "$stay"];
}

impl From<String> for Target {
    fn from(text: String) -> Self {
        match text.trim().to_lowercase().as_str() {
            "$back" => Self::Back,
            "$again" => Self::Again,
            "$next" => Self::Next,
            "$stay" => Self::Stay,
            _ => Self::Column(text),
        }
    }
}

impl Routing {
    /// Each target in order, with its condition and its place in the file.
    pub fn branches(&self) -> Vec<(Option<&Condition>, &Target, &std::ops::Range<usize>)> {
        match &self.value {
            Form::Short(target) => vec![(None, target, &self.span)],
            Form::Long(list) => list
                .iter()
                .map(|branch| (branch.condition.as_deref(), &branch.to.value, &branch.to.span))
                .collect(),
        }
    }

    pub fn targets(&self) -> impl Iterator<Item = &Target> {
        self.branches().into_iter().map(|(_, target, _)| target)
    }
}

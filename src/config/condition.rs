//! Conditions on a card, as written: one language for `if`, `wait` and `cards`. `rules` judges them.

use schemars::JsonSchema;
use serde::Deserialize;

use super::values::{Duration, Form, Globs, Located, Name};

pub type Names = Form<String, Vec<String>>;

/// A condition on a card. Every key must hold.
#[derive(Clone, Debug, Default, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields, rename_all = "kebab-case")]
pub struct Condition {
    /// At least one of these holds.
    pub any: Option<Vec<Located<Condition>>>,
    /// This does not hold.
    pub not: Option<Box<Located<Condition>>>,

    /// The issue has one of these labels. `*` stands for any text.
    pub label: Option<Names>,
    /// The card is in one of these columns, each as Column or line/Column.
    #[serde(rename = "in")]
    pub column: Option<Located<Names>>,
    /// The issue is open, or closed.
    pub open: Option<bool>,
    /// The card has been in its column for this long.
    pub waited: Option<Duration>,
    /// This holds for the parent issue, or there is none. It may use `label`, `in` and `open`.
    pub parent: Option<Box<Located<Condition>>>,
    /// Every sub-issue is closed.
    pub children: Option<Closed>,
    /// Every issue that blocks this one is closed as completed.
    pub dependencies: Option<Closed>,

    /// The card's changes touch one of these files, folders or globs.
    pub touches: Option<Globs>,
    /// The card's changes add and remove more lines than this.
    pub lines_over: Option<u64>,

    pub said: Option<Said>,
    /// A writer has commented `/beltline answer` since the last result.
    pub answered: Option<bool>,

    /// CI passes on the head commit: `green` for all of it, or the names of checks. Red, or a conflict, is a refusal.
    pub ci: Option<Form<Green, Vec<String>>>,
    /// A writer's review approves the head commit. Requested changes are a refusal.
    pub reviews: Option<Approved>,
    /// One of these comments `/beltline approve`: `writers`, `@user` or `@org/team`. `reject` is a refusal.
    pub approved_by: Option<Form<Approver, Vec<Approver>>>,
    /// The card's pull request is merged. Requested changes, or closing it, is a refusal.
    pub merged: Option<bool>,
}

impl Condition {
    /// This condition and all those inside it that are about the same card.
    pub fn parts(&self) -> Vec<&Self> {
        let inner = self.any.iter().flatten().chain(self.not.as_deref());
        [self].into_iter().chain(inner.flat_map(|condition| condition.parts())).collect()
    }

    /// Whether it can take a person to make it hold.
    pub fn needs_person(&self) -> bool {
        self.parts().iter().any(|part| {
            part.approved_by.is_some()
                || part.reviews.is_some()
                || part.merged.is_some()
                || part.answered.is_some()
                || part.label.is_some()
        })
    }

    pub fn approvers(&self) -> Vec<&Approver> {
        self.parts()
            .into_iter()
            .filter_map(|part| part.approved_by.as_ref())
            .flat_map(Form::all)
            .collect()
    }

    /// The keys that are set here, without looking inside.
    pub fn keys(&self) -> Vec<&'static str> {
        let keys = [
            ("any", self.any.is_some()),
            ("not", self.not.is_some()),
            ("label", self.label.is_some()),
            ("in", self.column.is_some()),
            ("open", self.open.is_some()),
            ("waited", self.waited.is_some()),
            ("parent", self.parent.is_some()),
            ("children", self.children.is_some()),
            ("dependencies", self.dependencies.is_some()),
            ("touches", self.touches.is_some()),
            ("lines-over", self.lines_over.is_some()),
            ("said", self.said.is_some()),
            ("answered", self.answered.is_some()),
            ("ci", self.ci.is_some()),
            ("reviews", self.reviews.is_some()),
            ("approved-by", self.approved_by.is_some()),
            ("merged", self.merged.is_some()),
        ];
        keys.into_iter().filter_map(|(key, set)| set.then_some(key)).collect()
    }
}

/// What the card's records say.
#[derive(Clone, Debug, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct Said {
    /// Default: the step that gave the latest result.
    pub tag: Option<Name>,
    /// An outcome, a choice or a kind of blocker (transient, dependency, person), or a list of them. Default: any.
    pub is: Option<Located<Names>>,
    /// At least this many of the tag's records say so. Without it, the newest must.
    pub times: Option<usize>,
    /// Only records as recent as this count.
    pub within: Option<Duration>,
}

#[derive(Clone, Copy, Debug, Deserialize, JsonSchema)]
#[serde(rename_all = "lowercase")]
pub enum Closed {
    Closed,
}

#[derive(Clone, Copy, Debug, Deserialize, JsonSchema)]
#[serde(rename_all = "lowercase")]
pub enum Green {
    Green,
}

#[derive(Clone, Copy, Debug, Deserialize, JsonSchema)]
#[serde(rename_all = "lowercase")]
pub enum Approved {
    Approved,
}

/// `writers`, `@user` or `@org/team`.
#[derive(Clone, Debug, PartialEq, Eq, Deserialize, JsonSchema)]
#[serde(try_from = "String")]
#[schemars(with = "String")]
pub enum Approver {
    Writers,
    Named(Handle),
}

impl TryFrom<String> for Approver {
    type Error = String;
    fn try_from(text: String) -> Result<Self, String> {
        if text.trim().eq_ignore_ascii_case("writers") {
            return Ok(Self::Writers);
        }
        Handle::try_from(text).map(Self::Named).map_err(|error| format!("{error}, or writers"))
    }
}

/// `@user` or `@org/team`.
#[derive(Clone, Debug, PartialEq, Eq, Deserialize, JsonSchema)]
#[serde(try_from = "String")]
#[schemars(with = "String")]
pub struct Handle(String);

impl Handle {
    /// Without the `@`.
    pub fn name(&self) -> &str {
        &self.0
    }

    pub fn is_team(&self) -> bool {
        self.0.contains('/')
    }
}

impl TryFrom<String> for Handle {
    type Error = String;
    fn try_from(text: String) -> Result<Self, String> {
        let is_plain = |part: &str| {
            !part.is_empty() && part.chars().all(|c| c.is_ascii_alphanumeric() || "-_".contains(c))
        };
        let name = text.trim().strip_prefix('@').filter(|name| name.splitn(2, '/').all(is_plain));
        name.map(|name| Self(name.to_owned()))
            .ok_or_else(|| format!("`{text}` names nobody; write \"@user\" or \"@org/team\""))
    }
}

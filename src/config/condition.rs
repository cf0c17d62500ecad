//! Conditions on a card, as written. `rules` judges them.

use schemars::JsonSchema;
use serde::Deserialize;

/// A condition on a card. Every key must hold.
#[derive(Clone, Debug, Default, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields, rename_all = "kebab-case")]
pub struct Condition {
    /// The card's pull request is merged. Requested changes, or closing it, is a refusal.
    pub merged: Option<bool>,
}

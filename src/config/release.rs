//! `release`: which waiting cards a line takes on by itself.

use schemars::JsonSchema;
use serde::Deserialize;

use super::condition::Condition;
use super::values::{Form, Globs, Located, Name};

/// Moves cards on as soon as their dependencies are done and there is room.
#[derive(Clone, Debug, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields, rename_all = "kebab-case")]
pub struct Release {
    /// The column where cards wait.
    pub from: Name,
    /// The column that they are released to.
    pub to: Name,
    /// The most cards in the `counts` columns.
    pub cap: Located<usize>,
    /// The columns that the cap counts. Default: every column from `to` on that does not close its cards.
    pub counts: Option<Vec<Name>>,
    /// What else must hold for a card.
    #[serde(rename = "if")]
    pub condition: Option<Located<Condition>>,
    /// Cards whose footprints overlap are not in flight together. Default: true.
    pub no_overlap: Option<Form<bool, Overlap>>,
    /// What ranks the cards. Default: unblocks, then position.
    pub order: Option<Vec<Rank>>,
}

#[derive(Clone, Debug, Default, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct Overlap {
    /// Files that any number of cards may change at once.
    pub except: Globs,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Deserialize, JsonSchema)]
#[serde(rename_all = "lowercase")]
pub enum Rank {
    /// How many open cards wait for it, directly or not.
    Unblocks,
    /// Its place on the board.
    Position,
}

impl Release {
    /// The files that may overlap, or `None` if all may.
    pub fn shared_files(&self) -> Option<Globs> {
        match &self.no_overlap {
            Some(Form::Short(false)) => None,
            Some(Form::Long(overlap)) => Some(overlap.except.clone()),
            _ => Some(Globs::default()),
        }
    }

    pub fn ranks_by_unblocks(&self) -> bool {
        self.order.iter().flatten().next() != Some(&Rank::Position)
    }
}

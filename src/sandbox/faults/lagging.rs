//! Lists that trail the world: a board's items, and runs that are too new to be found.

use std::collections::BTreeMap;
use std::ops::Range;

use jiff::Timestamp;

use super::{Dice, fires};
use crate::sandbox::world::{Caller, Item, ItemId, ProjectId, RunId, World};

/// What is held back, each with the span of time for which it is.
#[derive(Default)]
pub(super) struct Lagging {
    /// The item as the list shows it, if at all.
    items: BTreeMap<ItemId, (Range<Timestamp>, Option<Item>)>,
    /// Whether the run is found by its id.
    runs: BTreeMap<RunId, (Range<Timestamp>, bool)>,
}

impl Lagging {
    fn catch_up(&mut self, now: Timestamp) {
        self.items.retain(|_, (span, _)| span.contains(&now));
        self.runs.retain(|_, (span, _)| span.contains(&now));
    }

    /// The time up to which every list is complete.
    pub(super) fn as_of(&mut self, now: Timestamp) -> Timestamp {
        self.catch_up(now);
        let items = self.items.values().map(|(span, _)| span.start);
        items.chain(self.runs.values().map(|(span, _)| span.start)).min().unwrap_or(now)
    }
}

impl Dice {
    /// Call it before an item changes, or with no `earlier` when it is made.
    pub(in crate::sandbox) fn item_changes(
        &mut self,
        id: ItemId,
        earlier: Option<&Item>,
        now: Timestamp,
    ) {
        self.lagging.catch_up(now);
        if !self.lagging.items.contains_key(&id) && fires!(*self, item_list_lags) {
            let shown = earlier.filter(|_| self.rng.bool()).cloned();
            let span = now..now + self.some_lag();
            self.lagging.items.insert(id, (span, shown));
        }
    }

    pub(in crate::sandbox) fn loses_status_event(&mut self) -> bool {
        fires!(*self, status_event_missing)
    }

    pub(in crate::sandbox) fn run_is_made(&mut self, id: RunId, now: Timestamp) {
        self.lagging.catch_up(now);
        let is_found = !fires!(*self, run_not_found);
        if !is_found || fires!(*self, run_unlisted) {
            let span = now..now + self.some_lag();
            self.lagging.runs.insert(id, (span, is_found));
        }
    }
}

impl World {
    fn held_back<'a, T>(
        &self,
        caller: Caller,
        entry: Option<&'a (Range<Timestamp>, T)>,
    ) -> Option<&'a T> {
        let (span, shown) = entry?;
        (!matches!(caller, Caller::User(_)) && span.contains(&self.instant())).then_some(shown)
    }

    /// A board's items as its list shows them to this caller.
    pub(in crate::sandbox) fn items_listed(
        &self,
        caller: Caller,
        project: ProjectId,
    ) -> impl DoubleEndedIterator<Item = &Item> {
        self.items_in(project).filter_map(move |item| {
            self.held_back(caller, self.dice.lagging.items.get(&item.id))
                .map_or(Some(item), Option::as_ref)
        })
    }

    pub(in crate::sandbox) fn is_run_listed(&self, caller: Caller, run: RunId) -> bool {
        self.held_back(caller, self.dice.lagging.runs.get(&run)).is_none()
    }

    pub(in crate::sandbox) fn is_run_found(&self, caller: Caller, run: RunId) -> bool {
        self.held_back(caller, self.dice.lagging.runs.get(&run)) != Some(&false)
    }
}

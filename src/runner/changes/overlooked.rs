//! What `setup` did to the working tree. Where the worker left that alone, the file counts as it was
//! before, which in a merge may itself be a change to hand in.

use std::collections::{BTreeMap, BTreeSet};

use super::store::Difference;

/// For each path that was touched, how it differed from the commit before and after.
#[derive(Default)]
pub struct Overlooked(BTreeMap<Vec<u8>, (Option<Difference>, Option<Difference>)>);

impl Overlooked {
    pub fn between(earlier: BTreeSet<Difference>, later: BTreeSet<Difference>) -> Self {
        let mut touched = Self::default();
        for gone in earlier.difference(&later) {
            touched.0.entry(gone.path.clone()).or_default().0 = Some(gone.clone());
        }
        for new in later.difference(&earlier) {
            touched.0.entry(new.path.clone()).or_default().1 = Some(new.clone());
        }
        touched
    }

    pub fn undo(&self, differences: &mut BTreeSet<Difference>) {
        let differing: BTreeSet<Vec<u8>> = differences.iter().map(|it| it.path.clone()).collect();
        for (path, (earlier, later)) in &self.0 {
            let left_alone =
                later.as_ref().map_or(!differing.contains(path), |it| differences.remove(it));
            differences.extend(earlier.clone().filter(|_| left_alone));
        }
    }
}

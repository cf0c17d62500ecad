//! What `setup` did to the working tree. Where the worker left that alone, the file counts as it was
//! before, which in a merge may itself be a change to hand in.

use std::collections::{BTreeMap, BTreeSet};

use super::store::Difference;

type Paths = BTreeSet<Vec<u8>>;

#[derive(Default)]
pub struct Overlooked {
    /// For each path that was touched, how it differed from the commit before and after.
    touched: BTreeMap<Vec<u8>, (Option<Difference>, Option<Difference>)>,
    /// In a merge, the paths that were not as the other parent has them before.
    unlike_other: Paths,
}

impl Overlooked {
    pub fn between(
        earlier: BTreeSet<Difference>,
        later: BTreeSet<Difference>,
        unlike_other: Paths,
    ) -> Self {
        let mut touched = BTreeMap::<_, (_, _)>::new();
        for gone in earlier.difference(&later) {
            touched.entry(gone.path.clone()).or_default().0 = Some(gone.clone());
        }
        for new in later.difference(&earlier) {
            touched.entry(new.path.clone()).or_default().1 = Some(new.clone());
        }
        Self { touched, unlike_other }
    }

    pub fn undo(
        &self,
        differences: &mut BTreeSet<Difference>,
        mut unlike_other: Option<&mut Paths>,
    ) {
        let differing: Paths = differences.iter().map(|it| it.path.clone()).collect();
        for (path, (earlier, later)) in &self.touched {
            if !later.as_ref().map_or(!differing.contains(path), |it| differences.remove(it)) {
                continue;
            }
            differences.extend(earlier.clone());
            if let Some(paths) = &mut unlike_other {
                paths.remove(path);
                paths.extend(self.unlike_other.get(path).cloned());
            }
        }
    }
}

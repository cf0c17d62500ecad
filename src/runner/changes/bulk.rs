//! New folders that take a result past its limits, such as a `node_modules` that nothing ignores.
//! Leaving them out keeps the edits beside them.

use std::collections::{BTreeMap, BTreeSet};

use anyhow::Result;

use super::store::{Difference, Store};
use super::{is_inside, line};
use crate::card::{Change, Content, RunResult};

/// Files, bytes and binary files.
type Load = [u64; 3];

/// The bytes leave room for the report.
const LIMITS: Load = [
    RunResult::MAX_FILES as u64,
    (RunResult::MAX_BYTES - 2 * RunResult::MAX_REPORT_BYTES) as u64,
    RunResult::MAX_BINARY_FILES as u64,
];
/// These count apart from a new folder around them, which may hold a new package's source.
const GENERATED: [&[u8]; 7] =
    [b"node_modules", b"target", b"venv", b".venv", b"vendor", b"dist", b"build"];

/// Takes out the largest untracked folders until the limits hold, and gives a line for each.
/// Takes out none if that cannot make them hold.
pub fn shed(
    store: &Store,
    changes: &mut Vec<(&Difference, Change)>,
    bytes: impl Fn(&Difference, &Change) -> u64,
) -> Result<Vec<String>> {
    let loads = Vec::from_iter(changes.iter().map(|(difference, change)| {
        [1, bytes(difference, change), matches!(change.content, Content::Base64(_)).into()]
    }));
    let mut total = loads.iter().copied().fold(Load::default(), add);
    if exceeded(total).is_none() {
        return Ok(Vec::new());
    }
    let tracked = store.folders()?;
    let mut folders = BTreeMap::<&[u8], Load>::new();
    for (&(difference, _), load) in changes.iter().zip(loads) {
        if let Some(folder) = untracked_folder(&difference.path, &tracked) {
            let sum = folders.entry(folder).or_default();
            *sum = add(*sum, load);
        }
    }
    let mut lines = Vec::new();
    let mut gone = Vec::new();
    while let Some(limit) = exceeded(total) {
        let Some((&largest, _)) = folders.iter().max_by_key(|(_, load)| load[limit]) else {
            return Ok(Vec::new());
        };
        let within = folders.extract_if(.., |it, _| *it == largest || is_inside(it, largest));
        let load = within.map(|(_, load)| load).fold(Load::default(), add);
        total = std::array::from_fn(|at| total[at] - load[at]);
        let past = ["5,000 files", "48 MiB", "200 binary files"][limit];
        let why = format!(
            "is a new folder that takes the result past {past}; if it is generated, ignore it in .gitignore"
        );
        lines.push(line(&[largest, b"/"].concat(), why));
        gone.push(largest);
    }
    changes.retain(|(it, _)| !gone.iter().any(|folder| is_inside(&it.path, folder)));
    Ok(lines)
}

fn add(a: Load, b: Load) -> Load {
    std::array::from_fn(|at| a[at] + b[at])
}

fn exceeded(load: Load) -> Option<usize> {
    load.iter().zip(LIMITS).position(|(load, limit)| *load > limit)
}

fn untracked_folder<'a>(path: &'a [u8], tracked: &BTreeSet<Vec<u8>>) -> Option<&'a [u8]> {
    let folders = (0..path.len()).filter(|at| path[*at] == b'/').map(|at| &path[..at]);
    let mut untracked = folders.filter(|folder| !tracked.contains(*folder));
    let is_generated = |folder: &&[u8]| {
        folder.rsplit(|byte| *byte == b'/').next().is_some_and(|name| GENERATED.contains(&name))
    };
    untracked.clone().find(is_generated).or_else(|| untracked.next())
}

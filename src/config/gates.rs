//! Which earlier steps stand between a card and a merge. A merge checks them again, however the card came to it.

use super::factory::Station;
use super::route::Target;
use super::step::{Step, Worker};

/// A step that a merge depends on.
pub struct Gate<'a> {
    pub step: Step<'a>,
    /// No step commits between it and the merge, so its verdict must be on the commit that is merged.
    pub is_final: bool,
    /// Some passing route goes round it, so only a refusal of its counts.
    pub is_optional: bool,
}

impl<'a> Step<'a> {
    /// The gates before this step, in the order of the file.
    pub fn gates(&self) -> Vec<Gate<'a>> {
        let stations: Vec<Station> = self
            .station
            .factory
            .stations()
            .filter(|station| station.line_name == self.station.line_name)
            .collect();
        let onward: Vec<Vec<usize>> =
            (0..stations.len()).map(|from| onward(&stations, from)).collect();
        let goal = stations.iter().position(|station| station.is(self.station)).unwrap_or(0);
        let leads = |from: usize, to: usize, avoiding: usize| {
            let (mut seen, mut next) = (vec![false; stations.len()], vec![from]);
            while let Some(at) = next.pop() {
                if at != avoiding && !std::mem::replace(&mut seen[at], true) && at != goal {
                    next.extend(&onward[at]);
                }
            }
            seen[to]
        };
        let mut before: Vec<(Step, bool)> = Vec::new();
        for gate in
            (0..stations.len()).filter(|gate| *gate != goal && leads(*gate, goal, usize::MAX))
        {
            // A station listed after the merge is on the way only if an earlier one passes to it.
            if gate < goal || (0..goal).any(|from| leads(from, gate, usize::MAX)) {
                let is_optional = (0..gate.min(goal))
                    .any(|from| leads(from, gate, usize::MAX) && leads(from, goal, gate));
                before.extend(stations[gate].steps().into_iter().map(|step| (step, is_optional)));
            }
        }
        before.extend(self.station.steps().into_iter().take(self.index).map(|step| (step, false)));
        let commits = |step: &Step| {
            step.worker().is_some_and(Worker::is_job)
                && step.commit().is_some()
                && step.branch().is_none()
        };
        let last_commit = before.iter().rposition(|(step, _)| commits(step));
        let gates = before.into_iter().enumerate().map(|(index, (step, is_optional))| Gate {
            step,
            is_final: Some(index) > last_commit,
            is_optional,
        });
        gates.filter(Gate::judges).collect()
    }
}

impl Gate<'_> {
    /// Whether the step gives a verdict that a merge may not go against.
    fn judges(&self) -> bool {
        let goes_on_anyway = self
            .step
            .on_fail()
            .is_some_and(|route| route.targets().all(|target| *target == Target::Next));
        !goes_on_anyway
            && match self.step.worker() {
                Some(Worker::Wait(condition)) => condition.parts().iter().any(|part| {
                    part.ci.is_some() || part.reviews.is_some() || part.approved_by.is_some()
                }),
                Some(worker) => worker.is_job() && self.is_final && self.step.branch().is_none(),
                None => false,
            }
    }
}

/// Where a pass can take a card from a station. With no route, a person carries it to the next column.
fn onward(stations: &[Station], from: usize) -> Vec<usize> {
    let steps = stations[from].steps();
    let ends = steps.last().and_then(Step::after_last);
    let early = steps
        .iter()
        .flat_map(|step| step.on_pass().into_iter().chain(step.choices().into_values()));
    let place = |target: &Target| match target {
        Target::Column(name) => stations[from]
            .find(name)
            .and_then(|to| stations.iter().position(|station| station.is(to))),
        _ => None,
    };
    let stays = ends.is_none_or(|route| route.targets().any(|target| *target == Target::Stay))
        && stations[from].closes().is_none();
    let next = Some(from + 1).filter(|next| stays && *next < stations.len());
    early.chain(ends).flat_map(|route| route.targets()).filter_map(place).chain(next).collect()
}

//! Which earlier steps stand between a card and a merge. A merge checks them again, however the card came to it.

use super::factory::Station;
use super::route::Target;
use super::step::{Step, Worker};

/// A step that a merge depends on.
pub struct Gate<'a> {
    pub step: Step<'a>,
    /// A card can pass from it to the merge with no commit between, so its verdict must be on the commit that is merged.
    pub is_final: bool,
    /// Some passing route goes round it, so only a refusal of its counts.
    pub is_optional: bool,
}

impl<'a> Step<'a> {
    /// The gates before this step, those of lines that hand cards to its line too.
    pub fn gates(&self) -> Vec<Gate<'a>> {
        let stations: Vec<Station> = self.station.factory.stations().collect();
        let onward: Vec<Vec<usize>> =
            (0..stations.len()).map(|from| onward(&stations, from)).collect();
        let goal = stations.iter().position(|station| station.is(self.station)).unwrap_or(0);
        let leads = |from: usize, to: usize, avoiding: &dyn Fn(usize) -> bool| {
            let (mut seen, mut next) = (vec![false; stations.len()], vec![from]);
            while let Some(at) = next.pop() {
                if !avoiding(at) && !std::mem::replace(&mut seen[at], true) && at != goal {
                    next.extend(&onward[at]);
                }
            }
            seen[to]
        };
        let own: Vec<Step> = self.station.steps().into_iter().take(self.index).collect();
        let committing: Vec<bool> =
            stations.iter().map(|station| station.steps().iter().any(commits)).collect();
        let mut gates = Vec::new();
        let mut add = |steps: &[Step<'a>], ends_clean: bool, is_optional: bool| {
            gates.extend(steps.iter().enumerate().map(|(index, step)| Gate {
                step: step.clone(),
                is_final: ends_clean && !steps[index..].iter().any(commits),
                is_optional,
            }));
        };
        for gate in
            (0..stations.len()).filter(|gate| *gate != goal && leads(*gate, goal, &|_| false))
        {
            let same_line = |other: &usize| stations[*other].line_name == stations[gate].line_name;
            let is_later = same_line(&goal) && gate > goal;
            let mut feeders = (0..if is_later { goal } else { gate })
                .filter(same_line)
                .filter(|from| leads(*from, gate, &|_| false))
                .peekable();
            // A station that no pass leads to is not on the way if it is listed after the merge, or is where failures go.
            if feeders.peek().is_none() && (is_later || is_for_repairs(&stations, gate)) {
                continue;
            }
            let is_optional = feeders.any(|from| leads(from, goal, &|at| at == gate));
            let ends_clean = leads(gate, goal, &|at| at != gate && at != goal && committing[at])
                && !own.iter().any(commits);
            add(&stations[gate].steps(), ends_clean, is_optional);
        }
        add(&own, true, false);
        gates.retain(Gate::judges);
        gates
    }
}

fn commits(step: &Step) -> bool {
    step.worker().is_some_and(Worker::is_job) && step.commit().is_some() && step.branch().is_none()
}

/// Whether a station only runs jobs, for cards that another has failed or blocked.
fn is_for_repairs(stations: &[Station], at: usize) -> bool {
    let sends_here = |step: Step| {
        let mut targets =
            step.on_fail().into_iter().chain(step.on_blocked()).flat_map(|route| route.targets());
        targets.any(|target| matches!(target, Target::Column(name) if step.station.find(name).is_some_and(|to| to.is(stations[at]))))
    };
    stations[at].steps().iter().all(|step| step.worker().is_some_and(Worker::is_job))
        && stations.iter().flat_map(|station| station.steps()).any(sends_here)
}

impl Gate<'_> {
    /// Whether the step gives a verdict that a merge may not go against.
    fn judges(&self) -> bool {
        let goes_on_anyway = |step: &Step| {
            step.on_fail()
                .is_some_and(|route| route.targets().all(|target| *target == Target::Next))
        };
        // A review that hands its fails to a refuter is still needed.
        let mut later = self.step.station.steps().into_iter().skip(self.step.index + 1);
        let is_refuted = self.step.has_findings()
            && later.any(|step| step.may_refute() && !goes_on_anyway(&step));
        (is_refuted || !goes_on_anyway(&self.step))
            && match self.step.worker() {
                Some(Worker::Wait(condition)) => condition.parts().iter().any(|part| {
                    part.ci.is_some() || part.reviews.is_some() || part.approved_by.is_some()
                }),
                Some(Worker::Panel) => self.is_final,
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
    let next = Some(from + 1).filter(|next| {
        stays && stations.get(*next).is_some_and(|next| next.line_name == stations[from].line_name)
    });
    early.chain(ends).flat_map(|route| route.targets()).filter_map(place).chain(next).collect()
}

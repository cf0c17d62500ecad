//! Loops that nothing bounds. A job or a workflow has `max-runs`, and a person takes their time; a loop
//! with none of them would spin. And a bound is none if `blocked` only leads back into the loop.

use std::collections::BTreeMap;

use super::MAX_PROBLEMS;
use crate::config::exits::{Cause, Exit, To};
use crate::config::{Factory, Problem, Routing, Station, Step, Target, Worker};

/// For each node, the nodes that it leads to and by which route.
type Edges<'a> = Vec<Vec<(usize, Option<&'a Routing>)>>;

pub(super) fn problems(factory: &Factory) -> Vec<Problem> {
    let stations = factory.stations_and_routines().filter(|station| station.is_enabled());
    let steps: Vec<Step> = stations.flat_map(Station::steps).collect();
    let firsts = steps.iter().enumerate().filter(|(_, step)| step.index == 0);
    let firsts = firsts.map(|(node, step)| (step.station.key(), node)).collect();
    let map = Map { steps: &steps, firsts };
    let spinning = map.report(
        &map.unattended(),
        "these routes form a loop with no job, workflow or person in it",
        "nothing in it changes the card; send one of its routes to a station that does",
    );
    let endless = map.report(
        &map.blocked_for_ever(),
        "`blocked` only leads round again, so no bound would stop a card",
        "send one `blocked` route to a column where cards rest, or use `$stay`",
    );
    spinning.into_iter().chain(endless).collect()
}

/// A node is a step's place in `steps`.
struct Map<'a, 'b> {
    steps: &'b [Step<'a>],
    firsts: BTreeMap<(&'a str, &'a str), usize>,
}

impl<'a> Map<'a, '_> {
    fn node(&self, from: usize, to: To<'a>) -> Option<usize> {
        match to {
            To::Station(station) => self.firsts.get(&station.key()).copied(),
            To::NextStep => Some(from + 1),
            To::Sender | To::Rest => None,
        }
    }

    /// The passes and fails that the App decides alone. A second set of nodes stands for each station's `$back`.
    fn unattended(&self) -> Edges<'a> {
        let count = self.steps.len();
        let mut edges: Edges = vec![Vec::new(); 2 * count];
        for (node, step) in self.steps.iter().enumerate() {
            let is_automatic = |step: &Step| match step.worker() {
                Some(Worker::Wait(condition)) => !condition.needs_person(),
                worker => matches!(worker, Some(Worker::Merge(_))),
            };
            if !step.variants().iter().all(is_automatic) {
                continue;
            }
            let first = node - step.index;
            let exits = [Cause::Pass, Cause::Fail].map(|cause| step.exits(cause));
            for exit in exits.iter().filter(|exits| !exits.iter().any(counts)).flatten() {
                if let Some(to) = self.node(node, exit.to) {
                    edges[node].push((to, exit.route));
                    if to != first && matches!(exit.to, To::Station(_)) {
                        edges[count + to].push((first, None));
                    }
                } else if matches!(exit.to, To::Sender) {
                    edges[node].push((count + first, exit.route));
                }
            }
        }
        edges
    }

    /// The `blocked` routes of the steps from which no chain of them comes to rest.
    fn blocked_for_ever(&self) -> Edges<'a> {
        let onward = |(node, step): (usize, &Step<'a>)| {
            if matches!(step.worker(), Some(Worker::Wait(condition)) if condition.needs_person())
                || is_home_of_blocked(step)
            {
                return None;
            }
            let exits = step.exits(Cause::Blocked);
            exits.iter().map(|exit| Some((self.node(node, exit.to)?, exit.route))).collect()
        };
        let edges = self.steps.iter().enumerate().map(onward).map(Option::unwrap_or_default);
        without_ends(edges.collect(), |_| 1)
    }

    fn report(&self, edges: &Edges<'a>, message: &str, help: &str) -> Vec<Problem> {
        let edges = without_ends(edges.clone(), |ways| ways);
        let mut seen = vec![false; edges.len()];
        let problem = |start: usize| {
            // Every edge that is left leads to a node with an edge, so a walk ends on a path that it knows.
            let (mut path, mut at) = (Vec::new(), start);
            while !std::mem::replace(&mut seen[at], true) {
                path.push(at);
                at = edges[at].first()?.0;
            }
            let ring = &path[path.iter().position(|node| *node == at)?..];
            let route = ring.iter().rev().find_map(|node| edges[*node].first()?.1)?;
            let steps = ring.iter().filter_map(|node| self.steps.get(*node));
            let mut columns: Vec<&str> = steps.map(|step| step.station.column()).collect();
            columns.dedup();
            columns.push(columns.first()?);
            Some(Problem::new(&route.span, format!("{message}: {}", columns.join(" → ")), help))
        };
        (0..edges.len()).filter_map(problem).take(MAX_PROBLEMS).collect()
    }
}

/// A route that counts records is a bound of its own.
fn counts(exit: &Exit) -> bool {
    let parts = exit.condition.into_iter().flat_map(|condition| condition.parts());
    parts.filter_map(|part| part.said.as_ref()).any(|said| said.times.is_some())
}

/// Whether the line's default `blocked` names the step's own column, where a card at its bound stays.
fn is_home_of_blocked(step: &Step) -> bool {
    let default = step.station.line.defaults.as_ref().and_then(|work| work.blocked.as_ref());
    let is_home = |target: &Target| matches!(target, Target::Column(name) if step.station.find(name).is_some_and(|to| to.is(step.station)));
    step.on_blocked().zip(default).is_some_and(|(route, default)| {
        std::ptr::eq(route, default) && route.targets().any(is_home)
    })
}

/// Takes away each node that is an end, and the edges to it. A node becomes an end once `needed(its edges)`
/// of them lead to ends.
fn without_ends(mut edges: Edges, needed: fn(usize) -> usize) -> Edges {
    let mut sources = vec![Vec::new(); edges.len()];
    for (from, ways) in edges.iter().enumerate() {
        ways.iter().for_each(|(to, _)| sources[*to].push(from));
    }
    let mut left: Vec<usize> =
        edges.iter().map(|ways| needed(ways.len()).min(ways.len())).collect();
    let mut ends: Vec<usize> = (0..edges.len()).filter(|node| left[*node] == 0).collect();
    while let Some(end) = ends.pop() {
        for &from in &sources[end] {
            if left[from] == 1 {
                ends.push(from);
            }
            left[from] = left[from].saturating_sub(1);
        }
    }
    for (from, ways) in edges.iter_mut().enumerate() {
        ways.retain(|(to, _)| left[from] > 0 && left[*to] > 0);
    }
    edges
}

//! What a routine may not have, and what would let one decide for a station.

use super::Check;
use super::names::{WORD, is_word};
use crate::config::{Located, Name, ROUTINES, Station, Step, Work, Worker};

impl Check<'_> {
    pub(super) fn routines(&mut self) {
        let factory = self.factory;
        if let Some(line) = factory.lines.get(ROUTINES) {
            self.add(&line.project, format!("`{ROUTINES}` is reserved"), "rename the line");
        }
        let mut checks: Vec<String> = factory.stations().flat_map(panel_tags).collect();
        for routine in factory.routines() {
            let (name, work) = (routine.column(), routine.work);
            if !is_word(name) {
                self.add(work, format!("`{name}` is not a routine's name"), WORD);
            } else if factory.routine(name).is_some_and(|first| !first.is(routine)) {
                let help = "letter case does not tell names apart, so rename one";
                self.add(work, format!("the routine `{name}` is listed twice"), help);
            }
            let tags = panel_tags(routine);
            if let Some(tag) = tags.iter().find(|tag| checks.contains(tag)) {
                let message = format!("another panel writes the check run `Beltline {tag}` too");
                self.add(work, message, "give this one a `tag` of its own");
            }
            checks.extend(tags);
            if work.steps.is_none() && work.workers().is_empty() {
                self.add(work, "the routine has no worker", "add one, such as `agent` or `run`");
            } else {
                self.station(routine);
            }
        }
    }

    pub(super) fn routine_keys(&mut self, from: Station, work: &Located<Work>) {
        let refused = [
            ("column", work.column.is_some(), "a routine has none, so remove it"),
            ("closes", work.closes.is_some(), "only a column closes cards, so remove it"),
            ("starts", work.starts.is_some(), "`/beltline run` starts a routine, so remove it"),
            ("merge", work.merge.is_some(), "merge at a station, behind its line's gates"),
        ];
        for (key, _, help) in refused.into_iter().filter(|it| it.1 && from.routine.is_some()) {
            self.add(work, format!("`{key}` does not belong in a routine"), help);
        }
    }

    /// A station's `said` does not see routines' records.
    pub(super) fn heard_at(&mut self, from: Station, tag: &Name) {
        let writes = |station: Station| {
            station.steps().iter().flat_map(Step::forms).any(|step| step.tag() == tag.value)
        };
        if from.routine.is_none()
            && !self.is_full()
            && self.factory.routines().any(writes)
            && !self.factory.stations().any(writes)
        {
            let message =
                format!("only a routine writes `{tag}`, and it decides nothing for a station");
            self.add(tag, message, "make that work a step of a station");
        }
    }
}

fn panel_tags(station: Station) -> Vec<String> {
    let steps = station.steps().into_iter().flat_map(|step| step.variants());
    steps
        .filter(|step| matches!(step.worker(), Some(Worker::Panel)))
        .map(|step| step.tag())
        .collect()
}

//! The order that a card would get at a station, with no regard to bounds and without starting anything.

use super::{Decision, Or, Position, Rules, Situation, wording};
use crate::card::Order;
use crate::config::{Station, Step, Worker, same_name};

/// `wanted` is a column, `line/Column` or a step's tag; without it, the card's own station. An error
/// either asks for a fact or says why there is no order.
pub fn preview(situation: Situation, wanted: Option<&str>) -> Result<Order, Decision> {
    let records = situation.card.records();
    let records = records.map_err(|(id, why)| Decision::rest(wording::unreadable(id, &why)))?;
    Rules { situation, records }.preview(wanted)
}

impl<'a> Rules<'a> {
    fn preview(&self, wanted: Option<&str>) -> Or<Order> {
        self.require_a_card()?;
        let here = self.position()?.ok_or_else(|| Decision::rest(self.why_nowhere()))?;
        let is_job = |step: &Step| step.worker().is_some_and(Worker::is_job);
        let jobs: Vec<Step> = here
            .station
            .factory
            .stations()
            .flat_map(Station::steps)
            .flat_map(|step| [step.seats(), vec![step]].concat())
            .filter(is_job)
            .collect();
        let at = |station: Station<'a>| jobs.iter().filter(move |step| step.station.is(station));
        let step = match wanted {
            Some(name) => {
                here.station.find(name).and_then(|station| at(station).next()).or_else(|| {
                    jobs.iter().find(|step| {
                        same_name(&step.tag(), name) || same_name(step.station.column(), name)
                    })
                })
            }
            None => {
                let reached = self.course(here).next_back().map_or(0, |last| last.step);
                at(here.station).find(|step| step.index >= reached).or(at(here.station).next())
            }
        };
        let Some(step) = step else {
            let tags: Vec<String> = jobs.iter().map(Step::tag).collect();
            return Err(Decision::rest(format!(
                "{} has no agent or script, and so no brief. With --station, name one of: {}.",
                wanted.unwrap_or(here.station.column()),
                tags.join(", ")
            )));
        };
        let position = Position { station: step.station, ..here };
        Ok(self.order(position, &self.with_overrides(step)?)?.1)
    }
}

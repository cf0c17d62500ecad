//! The order that a card would get at a station, with no regard to bounds and without starting anything.

use super::{Decision, Or, Position, Rules, Situation, wording};
use crate::card::{Order, Visit};
use crate::config::{Station, Step, Worker, same_name};

/// `wanted` is a column, `line/Column`, a routine or a step's tag; without it, the card's own station. An error
/// either asks for a fact or says why there is no order.
pub fn preview(situation: Situation, wanted: Option<&str>) -> Result<Order, Decision> {
    let records = situation.card.records();
    let records = records.map_err(|(id, why)| Decision::rest(wording::unreadable(id, &why)))?;
    let factory = situation.setup.factory.as_ref();
    // A column with a job keeps its name.
    let is_column = |name: &str| {
        let mut named = factory
            .into_iter()
            .flat_map(|it| it.stations())
            .filter(|it| same_name(it.column(), name));
        named.any(|station| jobs_of(station).next().is_some())
    };
    let Some(station) =
        wanted.filter(|name| !is_column(name)).and_then(|name| factory?.routine(name))
    else {
        return Rules::new(situation, &records, None).preview(wanted);
    };
    let step = jobs_of(station).next().ok_or_else(|| {
        Decision::rest(format!("{} has no agent or script, and so no brief.", station.column()))
    })?;
    let uncalled = Visit { option: String::new(), at: situation.now };
    let rules = Rules::new(situation, &records, station.routine);
    rules.require_a_card()?;
    let position = rules.called().unwrap_or(Position { station, visit: &uncalled });
    Ok(rules.order(position, &rules.with_overrides(&step)?)?.1)
}

fn jobs_of(station: Station<'_>) -> impl Iterator<Item = Step<'_>> {
    let steps = station.steps().into_iter().flat_map(|step| [step.seats(), vec![step]].concat());
    steps.filter(|step| step.worker().is_some_and(Worker::is_job))
}

impl<'a> Rules<'a> {
    fn preview(&self, wanted: Option<&str>) -> Or<Order> {
        self.require_a_card()?;
        let here = self.position()?.ok_or_else(|| Decision::rest(self.why_nowhere()))?;
        let jobs: Vec<Step> = here.station.factory.stations().flat_map(jobs_of).collect();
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

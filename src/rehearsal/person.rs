//! Plays the person in a headless demo: drags every card to work, merges what waits for it,
//! and reports where the cards came to rest.

use std::fmt;
use std::time::Duration;

use anyhow::{Context, ensure};
use serde::Serialize;
use tokio::time::{Instant, timeout};

use super::{Rehearsal, boards, sample};
use crate::card::{Marker, Outcome};
use crate::config::{Station, Worker};
use crate::sandbox::world::{APP_BOT, Issue, Item, MergeRequest, State, WRITER, World};

/// With no job running, the App's longest pause is the two seconds before a move.
const STALL: Duration = Duration::from_secs(15);
/// The App going idle is no change to the world, so it has to be looked for.
const GLANCE: Duration = Duration::from_millis(50);

/// Where each card is and what is recorded on it. Its JSON is `demo --json`.
#[derive(Serialize)]
pub struct Standing {
    cards: Vec<Card>,
}

#[derive(Serialize)]
struct Card {
    number: u64,
    #[serde(skip)]
    title: String,
    column: Option<String>,
    records: Vec<Record>,
}

#[derive(Serialize)]
struct Record {
    tag: String,
    outcome: Option<Outcome>,
}

impl Rehearsal {
    /// Returns once every card rests in a column that does no more with it, and fails if one is stuck.
    pub async fn play(&self) -> anyhow::Result<()> {
        self.drag_all(&mut self.sandbox.world())?;
        let mut changes = self.sandbox.changes();
        let mut last_change = Instant::now();
        loop {
            self.merge_waiting(&mut self.sandbox.world())?;
            let (working, resting) = {
                let world = self.sandbox.world();
                let working = world.runs.values().any(|run| run.latest().conclusion.is_none());
                (working, cards(&world).all(|(item, issue)| self.rests(&world, item, issue)))
            };
            let idle = self.app.as_ref().is_some_and(|app| app.is_idle());
            if resting && idle && !working && !self.sandbox.webhooks_pending() {
                return Ok(());
            }
            if timeout(GLANCE, changes.changed()).await.is_ok() || working {
                last_change = Instant::now();
            }
            ensure!(
                last_change.elapsed() < STALL,
                "the board did not settle: a card is stuck. Run the demo without --headless to read its comments and log"
            );
        }
    }

    pub fn standing(&self) -> Standing {
        let world = self.sandbox.world();
        let card = |(item, issue): (&Item, &Issue)| Card {
            number: issue.number,
            title: issue.title.clone(),
            column: self.station(&world, item).map(|station| station.column().to_owned()),
            records: world
                .comments_on(issue)
                .filter(|comment| comment.author == APP_BOT)
                .filter_map(|comment| Marker::read(&comment.body)?.ok())
                .filter(Marker::is_step)
                .map(|marker| Record { tag: marker.tag, outcome: marker.outcome })
                .collect(),
        };
        Standing { cards: cards(&world).map(card).collect() }
    }

    fn drag_all(&self, world: &mut World) -> anyhow::Result<()> {
        let station = sample::first_working(&self.factory).context("no station does any work")?;
        let field = boards::board(world, station.line).context("the line has no board")?.1.id;
        let option = boards::option(world, station);
        for card in cards(world).map(|(item, _)| item.id).collect::<Vec<_>>() {
            world.set_field(WRITER, card, field, option.as_deref())?;
        }
        Ok(())
    }

    /// Merges the ready pull request of each card in a station that only waits.
    fn merge_waiting(&self, world: &mut World) -> anyhow::Result<()> {
        let only_waits = |station: Station<'_>| {
            let steps = station.steps();
            !steps.is_empty()
                && steps.iter().all(|step| matches!(step.worker(), Some(Worker::Wait(_))))
        };
        let branches: Vec<_> = cards(world)
            .filter(|(item, _)| self.station(world, item).is_some_and(only_waits))
            .map(|(_, issue)| format!("beltline/issue-{}", issue.number))
            .collect();
        let ready: Vec<_> = world
            .pulls_in(self.repo)
            .filter(|(issue, pull)| issue.is_open() && !pull.draft && branches.contains(&pull.head))
            .map(|(issue, _)| (issue.id, issue.number))
            .collect();
        for (pull, number) in ready {
            world
                .merge_pull(WRITER, pull, MergeRequest::default())
                .with_context(|| format!("the board did not settle: #{number} cannot be merged"))?;
        }
        Ok(())
    }

    fn rests(&self, world: &State, item: &Item, issue: &Issue) -> bool {
        !issue.is_open() || self.station(world, item).is_none_or(|station| !station.is_active())
    }

    fn station(&self, world: &State, item: &Item) -> Option<Station<'_>> {
        self.factory.stations().find(|station| {
            let option = boards::option(world, *station);
            item.values.values().any(|value| Some(&value.option) == option.as_ref())
        })
    }
}

fn cards(world: &State) -> impl Iterator<Item = (&Item, &Issue)> {
    world.items.values().filter_map(|item| Some((item, world.issues.get(&item.issue()?)?)))
}

impl fmt::Display for Standing {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        for Card { number, title, column, records } in &self.cards {
            writeln!(f, "#{number} {title}: {}", column.as_deref().unwrap_or("no column"))?;
            for Record { tag, outcome } in records {
                writeln!(f, "    {tag}: {}", outcome.map_or("unfinished", Outcome::word))?;
            }
        }
        Ok(())
    }
}

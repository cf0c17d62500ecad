//! Nothing is applied twice: a record is dispatched once and closed once, a result gives one report and
//! one commit, a visit ends once, and a command or a review is acted on once.
//! A seat's record gives one review, and a panel one check run for each commit.

use std::collections::BTreeSet;

use anyhow::ensure;
use beltline::card::{Content, Marker, Route};
use beltline::sandbox::world::{APP_BOT, Reporter, World};

use super::{Event, Evidence, Verdict};

pub fn check(evidence: &Evidence) -> Verdict {
    for (before, entry) in evidence.replay() {
        match &entry.event {
            Event::Dispatched { record, .. } => {
                let is_same = |event: &Event| matches!(event, Event::Dispatched { record: it, .. } if it == record);
                let is_new = !before.on(entry.card).any(|entry| is_same(&entry.event));
                ensure!(is_new, "record {record} was dispatched twice");
            }
            Event::Wrote { id, marker, .. } => is_news(before, entry.card, *id, marker)?,
            Event::Finished { run, result, .. } => {
                let words = format!("Run {run} says");
                let reports = evidence.records().filter(|it| it.body.contains(&words)).count();
                ensure!(reports <= 1, "the report of run {run} is in {reports} records");
                for file in &result.files {
                    let Content::Text(text) = &file.content else { continue };
                    ensure!(
                        evidence.commits_of(&file.path, text) <= 1,
                        "run {run} has two commits"
                    );
                }
            }
            _ => {}
        }
    }
    is_published_once(evidence.world)
}

fn is_published_once(world: &World) -> Verdict {
    let (mut reviews, mut checks) = (BTreeSet::new(), BTreeSet::new());
    for review in world.reviews.values().filter(|it| it.author == APP_BOT) {
        let key = review.body.lines().next();
        ensure!(reviews.insert(key), "review {} repeats {key:?}", review.id);
    }
    for run in world.check_runs.values().filter(|it| it.reporter == Reporter::App) {
        ensure!(checks.insert((run.commit, &run.name)), "check run {} repeats another", run.id);
    }
    Ok(())
}

fn is_news(before: Evidence, card: u64, id: u64, marker: &Marker) -> Verdict {
    ensure!(
        before.closing(id).is_none() || !before.is_intact(id),
        "record {id} was written again after it had closed"
    );
    for other in
        before.records().filter(|it| it.card == card && it.id != id && before.is_intact(it.id))
    {
        let (earlier, its) = (other.id, other.marker);
        ensure!(
            marker.part.is_none() || marker.part != its.part,
            "{id} repeats the part {earlier}"
        );
        let ends_visit = |marker: &Marker| matches!(marker.route, Some(Route::To(_)));
        ensure!(
            !(ends_visit(marker) && ends_visit(its) && marker.visit == its.visit),
            "records {earlier} and {id} both end one visit"
        );
        // These name a state of the card, which can come about again.
        let is_act =
            |key: &&String| !["budget", "text:", "call"].iter().any(|it| key.starts_with(it));
        let again = marker.answers.iter().filter(is_act).find(|key| its.answers.contains(key));
        ensure!(again.is_none(), "records {earlier} and {id} both act on {again:?}");
    }
    Ok(())
}

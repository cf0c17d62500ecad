//! The planner and filing under the same faults and crashes. Here people only take cards out of work,
//! so whatever passes the cap is the App's doing.

use std::collections::{BTreeMap, BTreeSet};
use std::time::Duration;

use anyhow::{Result, ensure};
use beltline::card::Order;
use beltline::sandbox::Faults;
use beltline::sandbox::world::{APP_BOT, WRITER, World};
use serde_json::{Value, json};

use super::journal::{self, By, Entry, Event, Phase};
use super::stage::Stage;
use super::{crashes, jobs, people};

const FACTORY: &str = "
lines:
  main:
    project: sandbox/1
    release: { from: Todo, to: Build, cap: 2 }
    stations:
      - column: Todo
      - column: Build
        run: make
        may: { file-cards: { into: [Todo], max: 2 }, link: true, label: [filed] }
        max-runs: 30
        pass: Done
        fail: Done
        blocked: Done
      - { column: Done, closes: true }
";
const CAP: usize = 2;
/// Issue numbers: a card, and its blocker.
const LINKS: [(u64, u64); 3] = [(3, 1), (4, 1), (5, 4)];
const KEYS: [&str; 3] = ["alpha", "beta", "gamma"];

/// What a worker files: few keys, so that cards and runs often name the same. Each waits for #2.
pub fn cards(stage: &Stage, order: &Order) -> Value {
    let keys: BTreeSet<&str> = (0..order.may.most_cards).filter_map(|_| stage.pick(KEYS)).collect();
    let card = |key| json!({ "key": key, "title": key, "labels": ["filed"], "depends_on": ["#2"] });
    keys.into_iter().map(card).collect()
}

async fn play(seed: u64) -> std::sync::Arc<Stage> {
    let stage = Stage::set(seed, FACTORY, None, &[WRITER; 5]);
    for (card, blocker) in LINKS {
        let [card, blocker] = [card, blocker].map(|number| stage.cards[number as usize - 1]);
        stage.as_person(|world| world.add_blocked_by(WRITER, card, blocker)).unwrap();
    }
    let meddle = async {
        loop {
            stage.pause(20..200).await;
            let card = *stage.pick(&stage.cards).unwrap();
            if stage.shop.column(card) == "Build" {
                people::drag(&stage, card, "Todo");
            }
        }
    };
    let direct = async {
        let _: Result<(), _> = tokio::time::timeout(Duration::from_mins(7), meddle).await;
        stage.shop.sandbox.set_faults(Faults::default(), 0);
        stage.note(0, Event::Began(Phase::Calm));
        for _ in 0..90 {
            tokio::time::sleep(Duration::from_mins(1)).await;
            if drains(&stage.shop.world()).is_ok() {
                break;
            }
        }
    };
    tokio::select! {
        biased;
        () = jobs::play_runs(&stage) => {}
        () = crashes::keep_running(&stage) => {}
        () = direct => {}
    }
    stage
}

/// Each release is within the cap, and after its blockers were closed.
fn releases_hold(journal: &[Entry], cap: usize, links: &[(u64, u64)]) -> Result<()> {
    let (mut columns, mut closed) = (BTreeMap::new(), BTreeSet::new());
    for Entry { at, card, event } in journal {
        match event {
            Event::Closed(_) => drop(closed.insert(*card)),
            Event::Moved { by, column, .. } => {
                columns.insert(*card, column.as_str());
                if *by == By::App && column == "Build" {
                    let flying = columns.values().filter(|it| **it == "Build").count();
                    ensure!(flying <= cap, "at {at}, #{card} made {flying} in flight");
                    let early =
                        links.iter().find(|link| link.0 == *card && !closed.contains(&link.1));
                    ensure!(early.is_none(), "at {at}, #{card} went before its blocker");
                }
            }
            _ => {}
        }
    }
    Ok(())
}

fn drains(world: &World) -> Result<()> {
    let on_its_way = |title: &str| KEYS.contains(&title) || title == "A card";
    for issue in world.issues.values().filter(|issue| on_its_way(&issue.title)) {
        let column = journal::place(world, issue).map(|place| place.column);
        ensure!(!issue.is_open(), "#{} is left in {column:?}", issue.number);
    }
    Ok(())
}

fn filed_once(titles: &[&str]) -> Result<()> {
    ensure!(BTreeSet::from_iter(titles).len() == titles.len(), "a key made two cards: {titles:?}");
    Ok(())
}

#[test]
fn releases_and_filing_hold_under_every_fault() {
    let seeds = super::chosen_seeds(0..24);
    let _log = (seeds.end - seeds.start == 1).then(super::stage::log);
    let (mut broken, mut fired) = (Vec::new(), [false; 3]);
    for seed in seeds.clone() {
        let stage = super::on_paused_clock(play(seed));
        let (world, journal) = (stage.shop.world(), stage.journal.lock());
        let filed = world
            .issues
            .values()
            .filter(|it| it.author == APP_BOT && KEYS.contains(&it.title.as_str()));
        let titles: Vec<&str> = filed.clone().map(|issue| issue.title.as_str()).collect();
        // A filed card that got its column before its link would be released too early.
        let links: Vec<(u64, u64)> = filed.map(|issue| (issue.number, 2)).chain(LINKS).collect();
        let verdicts =
            [releases_hold(&journal.entries, CAP, &links), filed_once(&titles), drains(&world)];
        broken.extend(
            verdicts.into_iter().filter_map(|it| Some(format!("seed {seed}: {}", it.err()?))),
        );

        // The same history, held to promises that it was never given, shows that each checker can fire.
        fired[0] |= releases_hold(&journal.entries, CAP - 1, &[]).is_err();
        fired[1] |= releases_hold(&journal.entries, CAP, &[(1, 3)]).is_err();
        fired[2] |= filed_once(&titles.repeat(2)).is_err();
    }
    assert!(broken.is_empty(), "replay one with BELTLINE_SEEDS: {broken:#?}");
    assert!(fired == [true; 3] || seeds.count() == 1, "{fired:?}");
}

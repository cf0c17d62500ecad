//! CI, played. Each head of a pull request gets a fast check and a slow one, which may be slow to register too.
//! A check is green or red by chance, and people can run it again.

use std::collections::BTreeSet;
use std::time::Duration;

use beltline::sandbox::world::{CheckReport, CheckState, Conclusion};
use futures_util::StreamExt;
use futures_util::stream::FuturesUnordered;
use git2::Oid;

use super::journal::{By, Event};
use super::stage::Stage;

pub const CHECKS: [&str; 2] = ["lint", "test"];
const GREEN: &str = "a green check";
const RED: &str = "a red check";
const SLOW: &str = "a check that is slow to register";
pub const KINDS: [&str; 3] = [GREEN, RED, SLOW];

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Light {
    Pending,
    Green,
    Red,
}

/// One check of one commit of a card's.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct Check {
    pub card: u64,
    pub head: Oid,
    pub name: &'static str,
}

pub async fn play_checks(stage: &Stage) {
    let (mut read, mut known, mut checks) = (0, BTreeSet::new(), FuturesUnordered::new());
    loop {
        tokio::select! {
            biased;
            Some(()) = checks.next() => {}
            () = tokio::time::sleep(Duration::from_secs(1)) => {}
        }
        let journal = stage.journal.lock();
        for entry in &journal.entries[std::mem::replace(&mut read, journal.entries.len())..] {
            match entry.event {
                Event::Proposed { head } => {
                    let all = CHECKS.map(|name| Check { card: entry.card, head, name });
                    let new = all.into_iter().filter(|check| known.insert(*check));
                    checks.extend(new.map(|check| play(stage, check, false)));
                }
                Event::Rerun(check) => checks.push(play(stage, check, true)),
                _ => {}
            }
        }
    }
}

async fn play(stage: &Stage, check: Check, is_rerun: bool) {
    let is_fast = check.name == CHECKS[0];
    if !is_fast && !is_rerun && stage.chance(0.3) {
        // With the lag of a read on top, this is still within the App's settle time.
        stage.pause(15..35).await;
        stage.saw(SLOW);
    }
    report(stage, check, Light::Pending);
    stage.pause(if is_fast { 1..5 } else { 3..25 }).await;
    let is_red = stage.chance(if is_rerun { 0.5 } else { 0.1 });
    let (light, kind) = if is_red { (Light::Red, RED) } else { (Light::Green, GREEN) };
    report(stage, check, light);
    stage.saw(kind);
}

/// The fast check is a commit status, and the slow one a check run.
fn report(stage: &Stage, check: Check, light: Light) {
    let (state, conclusion) = match light {
        Light::Pending => (CheckState::Pending, None),
        Light::Green => (CheckState::Success, Some(Conclusion::Success)),
        Light::Red => (CheckState::Failure, Some(Conclusion::Failure)),
    };
    let (Check { card, head, name }, repo) = (check, stage.shop.repo);
    stage.observe(By::App);
    if name == CHECKS[0] {
        stage.shop.world().report_status(repo, head, name, state).unwrap();
    } else {
        stage.shop.world().report_check(repo, head, CheckReport::of(name, conclusion)).unwrap();
    }
    stage.note(card, Event::Checked(check, light));
}

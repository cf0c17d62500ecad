//! What belongs to a card. GitHub records no such tie, so the page goes by Beltline's names:
//! a run's title starts `#12 `, and the branch is `beltline/issue-12`.

use git2::Oid;
use serde::Serialize;

use super::badge::Badge;
use crate::sandbox::world::{Check, Issue, Pull, RepoId, Run, State, WRITER};

#[derive(Serialize)]
pub struct Link {
    url: String,
    label: String,
    pub badge: Badge,
}

/// An address without the host, which the browser may know by another name.
pub fn path(world: &State, url: &str) -> String {
    url.strip_prefix(&world.url).unwrap_or(url).to_owned()
}

pub fn card_of_run<'a>(world: &'a State, run: &Run) -> Option<&'a Issue> {
    let mut tested = world.pulls_in(run.repo).filter(|(_, pull)| pull.head == run.branch);
    let number = name_of(run).map(|(number, _)| number).or_else(|| number_of(tested.next()?.1));
    card(world, run.repo, number?)
}

pub fn card_of_pull<'a>(world: &'a State, repo: RepoId, pull: &Pull) -> Option<&'a Issue> {
    card(world, repo, number_of(pull)?)
}

/// Oldest first.
pub fn runs(world: &State, card: &Issue) -> Vec<Link> {
    let in_repo = world.runs.values().filter(|run| run.repo == card.repo);
    let links = in_repo.filter_map(|run| {
        let (_, station) = name_of(run).filter(|(number, _)| *number == card.number)?;
        let url = path(world, &world.run_url(run));
        Some(Link { url, label: station.to_owned(), badge: Badge::of_run(run) })
    });
    links.collect()
}

/// Oldest first. A card that is itself a pull request has that one.
pub fn pulls(world: &State, card: &Issue) -> Vec<Link> {
    world
        .pulls_in(card.repo)
        .filter(|(issue, pull)| issue.id == card.id || number_of(pull) == Some(card.number))
        .map(|(issue, pull)| Link {
            url: path(world, &world.issue_url(issue)),
            label: format!("PR #{}", issue.number),
            badge: Badge::of_pull(issue, pull),
        })
        .collect()
}

/// The checks that count on a commit. A job's leads to its run's log; any other has an empty address.
pub fn checks(world: &State, repo: RepoId, commit: Oid) -> Vec<Link> {
    let link = |check: Check| {
        let run = if let Check::Run(check) = check { world.run_behind(check) } else { None };
        Link {
            url: run.map(|run| path(world, &world.run_url(run))).unwrap_or_default(),
            label: check.name().to_owned(),
            badge: Badge::of_check(check),
        }
    };
    world.checks_on(repo, commit).into_iter().map(link).collect()
}

fn card(world: &State, repo: RepoId, number: u64) -> Option<&Issue> {
    world.issue_numbered(WRITER, repo, number).ok()
}

/// The card's number and the station in `#12 In Progress (record 123456)`.
fn name_of(run: &Run) -> Option<(u64, &str)> {
    let title = (run.trigger.event == "workflow_dispatch").then_some(&run.title)?;
    let (number, rest) = title.strip_prefix('#')?.split_once(' ')?;
    Some((number.parse().ok()?, rest.rsplit_once(" (record ").map_or(rest, |(station, _)| station)))
}

fn number_of(pull: &Pull) -> Option<u64> {
    pull.head.strip_prefix("beltline/issue-")?.parse().ok()
}

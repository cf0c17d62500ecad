//! What belongs to a card. GitHub records no such tie, so the page goes by Beltline's names:
//! a run's title starts `#12 `, and the branch is `beltline/issue-12`.

use serde::Serialize;

use super::badge::Badge;
use crate::sandbox::world::{Issue, Pull, RepoId, Run, State, WRITER};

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
    card(world, run.repo, name_of(run)?.0)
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

fn card(world: &State, repo: RepoId, number: u64) -> Option<&Issue> {
    world.issue_numbered(WRITER, repo, number).ok()
}

/// The card's number and the station in `#12 In Progress (record 123456)`.
fn name_of(run: &Run) -> Option<(u64, &str)> {
    let (number, rest) = run.title.strip_prefix('#')?.split_once(' ')?;
    Some((number.parse().ok()?, rest.rsplit_once(" (record ").map_or(rest, |(station, _)| station)))
}

fn number_of(pull: &Pull) -> Option<u64> {
    pull.head.strip_prefix("beltline/issue-")?.parse().ok()
}

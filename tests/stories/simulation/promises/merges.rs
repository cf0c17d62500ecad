//! The App merges only a head that is green and that a writer has approved. Evidence that changed too late
//! for the App's last read to show it is excused.

use anyhow::{Context, ensure};
use beltline::card::{Kind, Outcome, State};
use beltline::sandbox::world::ReviewState;
use git2::Oid;

use super::{Entry, Event, Evidence, MOMENT, Verdict};
use crate::simulation::ci::{CHECKS, Light};
use crate::simulation::journal::By;
use crate::simulation::stage::{LAG, is_writer};

pub fn check(evidence: &Evidence) -> Verdict {
    for (before, entry) in evidence.replay() {
        let Event::Merged { by: By::App, pull, head } = entry.event else { continue };
        let (card, path) = (entry.card, format!("/pulls/{pull}/merge"));
        let asks = |it: &&Entry| matches!(&it.event, Event::Sent(write) if write.ends_with(&path));
        let sent = before.journal.iter().rfind(asks).context("a merge that was not asked for")?;
        let could_be_read = |holds: fn(Evidence, u64, Oid) -> bool| {
            let moments = before.replay().rev();
            let mut recent = moments.take_while(|(_, next)| next.at >= sent.at - LAG - MOMENT);
            holds(before, card, head) || recent.any(|(then, _)| holds(then, card, head))
        };
        ensure!(could_be_read(is_green), "#{card} was merged at {head}, which was not green");
        ensure!(could_be_read(is_approved), "#{card} was merged at {head}, which was not approved");
    }
    Ok(())
}

fn is_green(evidence: Evidence, card: u64, head: Oid) -> bool {
    CHECKS.iter().all(|name| {
        let newest = evidence.on(card).rev().find_map(|entry| match entry.event {
            Event::Checked(check, light) if (check.head, check.name) == (head, name) => Some(light),
            _ => None,
        });
        newest == Some(Light::Green)
    })
}

/// In the way that the factory asks for. One that asks for neither may not merge.
pub fn is_approved(evidence: Evidence, card: u64, head: Oid) -> bool {
    let mut waits = evidence.factory.stations().flat_map(super::waits);
    if waits.any(|wait| wait.reviews.is_some()) {
        last_review(evidence, card) == Some((ReviewState::Approved, head))
    } else {
        has_command(evidence, card, head)
    }
}

/// A writer's, with the commit that it is of.
pub fn last_review(evidence: Evidence, card: u64) -> Option<(ReviewState, Oid)> {
    evidence.on(card).rev().find_map(|entry| match entry.event {
        Event::Reviewed { author, state, head } if is_writer(author) => Some((state, head)),
        _ => None,
    })
}

/// A writer said `approve` while the card was at this head, and has not answered a later request with `reject`.
fn has_command(evidence: Evidence, card: u64, head: Oid) -> bool {
    let (mut tip, mut request, mut approves) = (None, None, false);
    for entry in evidence.on(card) {
        match &entry.event {
            Event::Proposed { head } => tip = Some(*head),
            Event::Wrote { id, marker, .. }
                if marker.kind == Kind::Gate && marker.head == Some(head.to_string()) =>
            {
                let asks = marker.state == State::Waiting && evidence.needs_approver(marker);
                request = Some(*id).filter(|_| asks);
            }
            Event::Commented { author, body, .. } if is_writer(*author) && tip == Some(head) => {
                let is_rejected = |record| {
                    let outcome = evidence.closing(record).and_then(|it| it.marker.outcome);
                    outcome == Some(Outcome::Fail) && evidence.is_intact(record)
                };
                match body.as_str() {
                    "/beltline approve" => approves = true,
                    "/beltline reject" if request.is_some_and(is_rejected) => approves = false,
                    _ => {}
                }
            }
            _ => {}
        }
    }
    approves
}

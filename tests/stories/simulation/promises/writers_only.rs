//! Nobody without write access starts work, gets a word into a brief or a record, or is taken for the App.

use anyhow::ensure;
use beltline::card::Order;

use super::{Event, Evidence, Verdict};
use crate::simulation::journal::By;
use crate::simulation::people::STEERING;
use crate::simulation::stage::is_writer;

pub fn check(evidence: &Evidence) -> Verdict {
    let outsiders: Vec<u64> =
        Vec::from_iter(evidence.journal.iter().filter_map(|it| match it.event {
            Event::Commented { id, author, .. } if !is_writer(author) => Some(id),
            _ => None,
        }));
    for (before, entry) in evidence.replay() {
        match &entry.event {
            Event::Dispatched { record, order, .. } => {
                ensure!(
                    is_vouched_for(before, order),
                    "record {record} works on an outsider's text"
                );
                let mut cited =
                    order.comments.iter().chain(&order.cause).chain(order.reads.iter().flatten());
                ensure!(
                    !cited.any(|it| outsiders.contains(&it.id.0)),
                    "the brief of record {record} has an outsider's comment"
                );
            }
            Event::Wrote { id, marker, body } => {
                ensure!(!outsiders.contains(id), "the App took {id} for its own record");
                ensure!(!body.contains(STEERING), "record {id} has an outsider's words");
                let obeys = |it: &u64| marker.answers.contains(&format!("comment:{it}.0"));
                ensure!(!outsiders.iter().any(obeys), "record {id} obeys an outsider");
            }
            Event::Moved { by: By::App, .. } => {
                let is_routed =
                    before.writes().any(|it| it.card == entry.card && it.marker.route.is_some());
                ensure!(is_routed, "#{} was moved by a record that is not the App's", entry.card);
            }
            _ => {}
        }
    }
    Ok(())
}

/// Whether a writer wrote the order's text, or approved while the issue read exactly so.
fn is_vouched_for(before: Evidence, order: &Order) -> bool {
    let mut is_shown = false;
    before.on(order.issue).any(|entry| match &entry.event {
        Event::Worded { hash, author } => {
            is_shown = *hash == order.issue_hash;
            is_shown && is_writer(*author)
        }
        Event::Commented { author, body, .. } => {
            is_shown && is_writer(*author) && body == "/beltline approve"
        }
        _ => false,
    })
}

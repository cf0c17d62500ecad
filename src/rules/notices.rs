//! Problems of the whole factory. Each is an issue in the repository for as long as it lasts.

use std::collections::{BTreeMap, BTreeSet};

use super::{Setup, breaker, wording};
use crate::card::Ledger;

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Notice {
    pub title: String,
    pub text: String,
}

/// How the tag of a cycle's notice begins.
pub const CYCLE: &str = "cycle:";
/// An issue's body holds no more.
const NAMED_IN_CYCLE: usize = 100;

/// Cards that wait for each other.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Ring {
    /// Numbers and titles.
    pub cards: Vec<(u64, String)>,
    /// The last waits for a place under the cap, which the others fill.
    pub through_cap: bool,
}

/// The notices that should be open now, by tag.
pub fn notices(setup: &Setup, ledger: &Ledger, cycles: &[Ring]) -> BTreeMap<String, Notice> {
    const CLOSES_ITSELF: &str = "Beltline closes this issue when the problem is gone.";
    let mut notices = BTreeMap::new();
    if !setup.problems.is_empty() {
        let text = format!(
            "No station starts until this is put right. Runs that are under way finish, and their results are kept.\n\n{}\n\n{CLOSES_ITSELF}",
            setup.problems.join("\n\n")
        );
        notices.insert(
            "setup".to_owned(),
            Notice { title: "Beltline cannot run this factory".to_owned(), text },
        );
    }
    for Ring { cards: ring, through_cap } in cycles {
        let Some((first, _)) = ring.first() else { continue };
        let name =
            |(number, title): &(u64, String)| format!("- #{number} {}\n", wording::code(title));
        let names: String = ring.iter().take(NAMED_IN_CYCLE).map(name).collect();
        let (title, text) = match ring.last().filter(|_| *through_cap) {
            Some((needed, _)) => (
                format!("Beltline has no room to release #{needed}"),
                format!(
                    "Every card under the cap waits for a dependency, and #{needed}, which they need, waits for their place.\n\n{names}\nDrag it on yourself, or raise `release.cap`. {CLOSES_ITSELF}"
                ),
            ),
            None => (
                format!("Beltline found a cycle of dependencies at #{first}"),
                format!(
                    "These {} issues are blocked by each other, so none of them is released, nor any card that waits for one. Other cards go on.\n\n{names}\nRemove one of their blocked-by links. {CLOSES_ITSELF}",
                    ring.len()
                ),
            ),
        };
        notices.insert(format!("{CYCLE}{first}"), Notice { title, text });
    }
    let agents: BTreeSet<Option<&str>> =
        ledger.entries().map(|entry| entry.marker.agent.as_deref()).chain([None]).collect();
    for agent in agents {
        let Some(tripped) = breaker::tripped(ledger, agent) else { continue };
        let (what, remedy) =
            (wording::stopped_for(tripped.fault, agent), wording::remedy(tripped.fault));
        let text = format!(
            "{what} {remedy}\n\nCards wait where they are. Beltline tries one now and then and goes on by itself once that works; \
             `/beltline retry` on a card tries at once. {CLOSES_ITSELF}"
        );
        let title = agent.map_or("Beltline has paused all runs".to_owned(), |agent| {
            format!("Beltline has paused the agent {agent}")
        });
        notices.insert(
            agent.map_or("paused".to_owned(), |agent| format!("paused:{agent}")),
            Notice { title, text },
        );
    }
    notices
}

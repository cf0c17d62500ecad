//! Whether the passes before this one, each a run of the tick workflow, are known to have ended cleanly.

use jiff::{SignedDuration, Timestamp};
use serde::Deserialize;

use super::client::Client;
use super::error::Result;
use super::wire::escaped;

#[derive(Deserialize)]
struct Tick {
    run_number: u64,
    status: Option<String>,
    conclusion: Option<String>,
    updated_at: Timestamp,
}

impl Client {
    /// `number` is this run's number in the workflow `file`, and this is its first attempt.
    pub async fn ticks_ended_cleanly(
        &self,
        repository: &str,
        file: &str,
        number: u64,
        settle: SignedDuration,
    ) -> Result<bool> {
        #[derive(Deserialize)]
        struct Listed {
            workflow_runs: Vec<Tick>,
        }
        let file = escaped(file);
        let listed: Listed = self
            .get(&format!("/repos/{repository}/actions/workflows/{file}/runs?per_page=100"))
            .await?;
        Ok(ended_cleanly(&listed.workflow_runs, number, self.clock.now() - settle))
    }
}

/// Whatever a run wrote before `settled` shows by now, however it ended.
fn ended_cleanly(ticks: &[Tick], own: u64, settled: Timestamp) -> bool {
    let is_harmless = |tick: &Tick| match (tick.status.as_deref(), tick.conclusion.as_deref()) {
        (Some("completed"), Some("success" | "skipped")) => true,
        (Some("completed"), _) => tick.updated_at < settled,
        (Some("in_progress"), _) => false,
        _ => tick.run_number > own,
    };
    // The list can lag, which shows as a gap in the numbers since the last pass that ran.
    let mut earlier = (1..own).rev().map(|number| ticks.iter().find(|it| it.run_number == number));
    let has_run = |tick: &Tick| matches!(tick.conclusion.as_deref(), Some("success" | "failure"));
    let last = earlier.find(|tick| tick.is_none_or(has_run)).flatten();
    last.is_some() && ticks.iter().filter(|tick| tick.run_number != own).all(is_harmless)
}

#[cfg(test)]
mod tests {
    use super::*;

    /// Each run is its number, its conclusion or else its status, and how many seconds ago it changed.
    fn is_clean_for_run_5(runs: &[(u64, &str, i64)]) -> bool {
        let tick = |&(run_number, word, ago): &(u64, &str, i64)| {
            let is_over = !matches!(word, "pending" | "in_progress");
            Tick {
                run_number,
                status: Some(if is_over { "completed" } else { word }.into()),
                conclusion: is_over.then(|| word.into()),
                updated_at: Timestamp::from_second(-ago).unwrap(),
            }
        };
        ended_cleanly(
            &Vec::from_iter(runs.iter().map(tick)),
            5,
            Timestamp::from_second(-60).unwrap(),
        )
    }

    #[test]
    fn a_start_is_clean_after_a_success_or_a_failure_that_has_settled() {
        assert!(is_clean_for_run_5(&[(6, "pending", 0), (5, "in_progress", 0), (4, "success", 1)]));
        assert!(is_clean_for_run_5(&[(4, "skipped", 1), (3, "success", 2)]));
        assert!(is_clean_for_run_5(&[(4, "failure", 61)]));
    }

    #[test]
    fn a_start_is_not_clean_on_any_doubt() {
        assert!(!is_clean_for_run_5(&[]));
        assert!(!is_clean_for_run_5(&[(3, "success", 900)]));
        assert!(!is_clean_for_run_5(&[(4, "failure", 59)]));
        assert!(!is_clean_for_run_5(&[(4, "cancelled", 1), (3, "success", 900)]));
        assert!(!is_clean_for_run_5(&[(4, "in_progress", 900), (3, "success", 900)]));
        assert!(!is_clean_for_run_5(&[(4, "success", 900), (2, "failure", 1)]));
    }
}

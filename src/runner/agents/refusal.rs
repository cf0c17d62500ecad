//! Tells a bad key, a usage limit, an outage and a denied tool apart, in the same words for every
//! program. Give it only a program's own error, never what a model or a command said.

use crate::card::Reported;
use crate::card::{Fault, RunResult, fenced};
use crate::config::Cli;
use crate::runner::failure::Failure;

/// In lower case, with spaces for `_`. Providers give these under any status, so they outrank it.
const TELLING: [(Fault, &str); 2] = [
    (
        Fault::UsageLimit,
        "credit balance|usage limit|quota|billing|out of credits|spend limit|resource exhausted",
    ),
    (Fault::BadKey, "api key not valid|api key invalid|invalid api key|incorrect api key"),
];

/// For an error with no status.
const HINTS: [(Fault, &str); 3] = [
    (Fault::UsageLimit, "rate limit|too many requests"),
    (
        Fault::BadKey,
        "unauthorized|unauthenticated|authentication|not logged in|sign in again|log in again",
    ),
    (
        Fault::Outage,
        "overloaded|high demand|at capacity|server error|unavailable|bad gateway|timed out|econnrefused|\
         econnreset|enotfound|connection refused|connection error|connection failed|fetch failed|\
         unable to connect|cannot connect|error sending request|stream disconnected",
    ),
];

/// The failure of a program that ended with the error `message`, after an HTTP `status` if it gave one.
pub fn failure(cli: Cli, status: Option<u64>, message: &str) -> Failure {
    failure_with(cli.credentials(), status, message)
}

/// As [`failure`], for a program whose `credentials` depend on its model.
pub fn failure_with(credentials: &[&str], status: Option<u64>, message: &str) -> Failure {
    let words = message.to_lowercase().replace('_', " ");
    let named = |table: &[(Fault, &str)]| {
        let row = table.iter().find(|(_, signs)| signs.split('|').any(|sign| words.contains(sign)));
        row.map(|(fault, _)| *fault)
    };
    let fault = named(&TELLING).or_else(|| match status {
        Some(401 | 403) => Some(Fault::BadKey),
        Some(402 | 429) => Some(Fault::UsageLimit),
        Some(408 | 500..) => Some(Fault::Outage),
        Some(400..) => None,
        _ => named(&HINTS),
    });
    let why = match fault {
        Some(Fault::BadKey) => format!(
            "The agent has no key, or its key was refused. Set the repository secret `{}`.",
            credentials.join("` or `")
        ),
        Some(Fault::UsageLimit) => {
            "The model's account has reached a usage limit or is out of credit.".into()
        }
        Some(_) => "The model's provider is down or cannot be reached.".into(),
        None => "The agent ended with an error.".into(),
    };
    let quoted: String = message.trim().chars().take(1000).collect();
    let quoted = if quoted.is_empty() { quoted } else { format!("\n\n{}", fenced(&quoted)) };
    Failure::new(fault, why + &quoted)
}

/// Programs go on as if nothing were wrong after they deny a tool. A pass or a fail stands, with a
/// note; any other ending may be the denial's doing, so it is no verdict on the card.
pub fn after_denials<'a>(
    verdict: Result<RunResult, Failure>,
    denied: impl IntoIterator<Item = &'a str>,
) -> Result<RunResult, Failure> {
    let tools = Vec::from_iter(std::collections::BTreeSet::from_iter(denied));
    if tools.is_empty() {
        return verdict;
    }
    let note = format!("The agent's program denied it a use of: {}.", tools.join(", "));
    match verdict {
        Ok(mut result) if matches!(result.outcome, Reported::Pass | Reported::Fail) => {
            result.report += &format!("\n\n{note}");
            Ok(result)
        }
        Err(failure) if failure.fault.is_some() => Err(failure),
        Ok(RunResult { report: why, .. }) | Err(Failure { why, .. }) => {
            let remedy = "Look for a rule against it in the agent's settings.";
            Err(Failure::new(Fault::DeniedTool, format!("{note} {remedy}\n\n{why}")))
        }
    }
}

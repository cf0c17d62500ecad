//! What the checks found. A check is fine only if it was made and found nothing.

use serde::Serialize;

/// From best to worst.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize)]
#[serde(rename_all = "lowercase")]
pub enum Status {
    Fine,
    Unchecked,
    /// The factory runs, at a risk or a cost that its owner may have chosen.
    Warning,
    Fault,
}

#[derive(Clone, Debug, PartialEq, Serialize)]
pub struct Finding {
    pub name: &'static str,
    pub status: Status,
    pub problem: String,
    pub fix: String,
}

impl Finding {
    pub(super) fn fault(name: &'static str, problem: impl ToString, fix: impl ToString) -> Self {
        Self { name, status: Status::Fault, problem: problem.to_string(), fix: fix.to_string() }
    }

    pub(super) fn warning(name: &'static str, problem: impl ToString, fix: impl ToString) -> Self {
        Self { status: Status::Warning, ..Self::fault(name, problem, fix) }
    }

    pub(super) fn unchecked(
        name: &'static str,
        problem: impl ToString,
        fix: impl ToString,
    ) -> Self {
        Self { status: Status::Unchecked, ..Self::fault(name, problem, fix) }
    }

    /// For a check that rests on the check `earlier`.
    pub(super) fn skipped(earlier: &str) -> Self {
        let problem = format!("This rests on the check `{earlier}`, which did not pass.");
        Self::unchecked("skipped", problem, "Mend that, then run `beltline doctor` again.")
    }
}

impl From<crate::github::Error> for Finding {
    fn from(error: crate::github::Error) -> Self {
        let fix = "Mend any other finding, then run `beltline doctor` again.";
        Self::unchecked("no-answer", format!("This could not be checked: {error}."), fix)
    }
}

/// What a check saw and what it found there, or the one finding that ended it.
pub(super) type Outcome = Result<(String, Vec<Finding>), Finding>;

#[derive(Debug, Serialize)]
pub struct Check {
    pub name: &'static str,
    pub status: Status,
    /// What was seen, if nothing is wrong with it.
    pub note: Option<String>,
    pub findings: Vec<Finding>,
}

impl Check {
    pub(super) fn new(name: &'static str, outcome: Outcome) -> Self {
        let (note, found) = outcome.unwrap_or_else(|finding| (String::new(), vec![finding]));
        // Several stations often lead to one finding.
        let mut findings = Vec::new();
        for finding in found {
            if !findings.contains(&finding) {
                findings.push(finding);
            }
        }
        let status = findings.iter().map(|finding| finding.status).max().unwrap_or(Status::Fine);
        Self { name, status, note: findings.is_empty().then_some(note), findings }
    }
}

#[derive(Debug, Serialize)]
pub struct Report {
    pub repository: String,
    pub checks: Vec<Check>,
}

impl Report {
    pub fn count(&self, status: Status) -> usize {
        let findings = self.checks.iter().flat_map(|check| &check.findings);
        findings.filter(|finding| finding.status == status).count()
    }
}

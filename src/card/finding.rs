//! What a reviewer finds, and the names by which records and people refer to it.

use std::fmt;
use std::str::FromStr;

use serde::{Deserialize, Serialize};

use crate::config::Severity;

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Finding {
    /// That of an earlier finding which still stands. The App numbers the others.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub id: Option<String>,
    pub severity: Severity,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub file: Option<String>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub line: Option<u64>,
    /// What is wrong, in Markdown.
    pub problem: String,
    #[serde(default)]
    pub fix: String,
}

/// A finding that a second reader strikes.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Refuted {
    pub id: String,
    pub reason: String,
}

impl Finding {
    pub const MAX_COUNT: usize = 500;
    const MAX_BYTES: usize = 16 << 10;
    const MAX_BYTES_IN_ALL: usize = 512 << 10;

    /// Why a result cannot have these.
    pub(super) fn flaw(findings: &[Self], refuted: &[Refuted]) -> Option<&'static str> {
        let of_findings = findings
            .iter()
            .map(|it| it.problem.len() + it.fix.len() + it.file.as_ref().map_or(0, String::len));
        let sizes: Vec<usize> =
            of_findings.chain(refuted.iter().map(|it| it.reason.len())).collect();
        let flaws = [
            (sizes.len() > Self::MAX_COUNT, "it has more than 500 findings; keep the worst"),
            (sizes.iter().any(|size| *size > Self::MAX_BYTES), "a finding is longer than 16 KiB"),
            (
                sizes.iter().sum::<usize>() > Self::MAX_BYTES_IN_ALL,
                "its findings are longer than 512 KiB together",
            ),
            (findings.iter().any(|it| it.problem.trim().is_empty()), "a finding has no `problem`"),
            (refuted.iter().any(|it| it.reason.trim().is_empty()), "a refutation has no `reason`"),
        ];
        flaws.into_iter().find_map(|(is_flawed, why)| is_flawed.then_some(why))
    }
}

/// `security-3`: the third finding under the tag `security` on this card.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct FindingId {
    /// In lower case.
    pub tag: String,
    pub number: u32,
}

impl FindingId {
    pub fn new(tag: &str, number: u32) -> Self {
        Self { tag: tag.to_lowercase(), number }
    }
}

impl FromStr for FindingId {
    type Err = ();
    fn from_str(text: &str) -> Result<Self, ()> {
        let (tag, number) = text.trim().rsplit_once('-').ok_or(())?;
        Ok(Self::new(tag, number.parse().map_err(drop)?))
    }
}

impl fmt::Display for FindingId {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        write!(f, "{}-{}", self.tag, self.number)
    }
}

/// A seat's verdict, for the pull request.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct NewReview {
    pub pull: u64,
    pub commit: String,
    pub body: String,
    pub inline: Vec<InlineComment>,
    /// The body with the inline findings in it, for when GitHub refuses their lines.
    pub plain: String,
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize)]
pub struct InlineComment {
    pub path: String,
    /// In the new version of the file.
    pub line: u64,
    pub body: String,
}

/// A panel's verdict, as a check run on a commit.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct PanelCheck {
    pub name: String,
    pub commit: String,
    pub passed: bool,
    pub title: String,
    /// Markdown.
    pub summary: String,
}

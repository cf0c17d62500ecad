//! A scanner's run: what its result says, what its record keeps, and what a later order says of it.

use serde::{Deserialize, Serialize};

/// The runner's reading of the SARIF that a script left.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct Scan {
    /// Why the scan cannot be relied on.
    pub failure: Option<String>,
    pub tools: String,
    pub total: u64,
    /// How many results are in the changed files, or in no file of the repository.
    pub changed: u64,
    /// The worst of those, a line each.
    pub listed: Vec<String>,
}

impl Scan {
    /// The attachment with the SARIF.
    pub const REPORT: &str = "scan.sarif";
    /// The attachment with a line for each result in the changed files.
    pub const CHANGED: &str = "scan-changed.txt";
    pub const MAX_LISTED: usize = 20;
}

/// In a marker.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Scanned {
    pub failed: bool,
    pub changed: u64,
    pub total: u64,
    /// The commit that holds the attachments.
    pub stored: Option<String>,
}

/// In an order.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct CitedScan {
    pub tag: String,
    /// The commit that was scanned.
    pub head: String,
    pub scan: Scanned,
}

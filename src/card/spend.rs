//! What some runs have cost. A cost that was not reported is unknown, never zero.

use std::fmt;

use super::marker::{Marker, State};

#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub struct Spend {
    /// The sum of the known costs.
    pub usd: f64,
    pub known: usize,
    /// Agents' runs that ended with no cost.
    pub unknown: usize,
}

impl Spend {
    pub fn of<'a>(markers: impl IntoIterator<Item = &'a Marker>) -> Self {
        let mut spend = Self::default();
        for marker in markers {
            match marker.usage.as_ref().and_then(|usage| usage.usd) {
                Some(usd) => (spend.usd, spend.known) = (spend.usd + usd, spend.known + 1),
                None => {
                    spend.unknown += usize::from(
                        marker.agent.is_some()
                            && marker.run.is_some()
                            && marker.state == State::Closed,
                    )
                }
            }
        }
        spend
    }
}

impl fmt::Display for Spend {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        match (self.known, self.unknown) {
            (_, 0) => write!(f, "${:.2}", self.usd),
            (0, _) => f.write_str("an unknown amount"),
            (_, runs) => write!(
                f,
                "${:.2} and an unknown amount for {runs} more run{}",
                self.usd,
                if runs == 1 { "" } else { "s" }
            ),
        }
    }
}

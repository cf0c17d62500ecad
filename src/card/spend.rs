//! What some runs have cost. A cost that was not reported is unknown, never zero; but a budget
//! counts its tokens at a cautious rate.

use std::fmt;

use super::marker::{Marker, State};
use super::result::Usage;

#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub struct Spend {
    /// The sum of the known costs.
    pub usd: f64,
    pub known: usize,
    /// Agents' runs that ended with no cost.
    pub unknown: usize,
    /// What a budget counts for the tokens of runs with no cost.
    pub assumed: f64,
}

impl Spend {
    /// Dollars for a million tokens of unknown cost: in, cached or not, and out.
    const ASSUMED_RATES: [f64; 2] = [5.0, 25.0];

    /// Nothing where the cost is known, or no token is.
    pub fn assumed_for(usage: &Usage) -> Option<f64> {
        let tokens = [usage.input_tokens, usage.output_tokens].into_iter().zip(Self::ASSUMED_RATES);
        let usd: f64 = tokens.map(|(tokens, rate)| tokens.unwrap_or(0) as f64 * rate / 1e6).sum();
        (usage.usd.is_none() && usd > 0.0).then_some(usd)
    }

    /// An assumed amount, in words that say so.
    pub fn assumption(usd: f64) -> String {
        let [input, output] = Self::ASSUMED_RATES;
        format!("an assumed ${usd:.2}, at ${input} and ${output} for a million tokens in and out")
    }

    /// What a budget goes by.
    pub fn counted(&self) -> f64 {
        self.usd + self.assumed
    }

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
        }?;
        if self.assumed > 0.0 {
            write!(f, " (counted as {})", Self::assumption(self.assumed))?;
        }
        Ok(())
    }
}

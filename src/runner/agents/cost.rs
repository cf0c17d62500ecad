//! What a try used, and what that cost. A figure that is not known stays unknown; it is never zero.

use crate::card::{Order, OrderedWorker, Spend, Usage};
use crate::config::Prices;

/// What a program has said that it used.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Spent {
    pub model: Option<String>,
    /// All input, cached or not.
    pub input: Option<u64>,
    /// The part of `input` that was read from the provider's cache.
    pub cached: Option<u64>,
    /// With reasoning.
    pub output: Option<u64>,
    pub turns: Option<u64>,
    /// The program's own figure.
    pub usd: Option<f64>,
}

impl Spent {
    /// Adds the tokens of one more answer.
    pub fn add(&mut self, input: Option<u64>, cached: Option<u64>, output: Option<u64>) {
        let totals = [&mut self.input, &mut self.cached, &mut self.output];
        for (total, more) in totals.into_iter().zip([input, cached, output]) {
            *total = total.iter().copied().chain(more).reduce(u64::saturating_add);
        }
    }

    /// With the order's model if the program named none, and a cost from its `prices`.
    pub fn priced(self, order: &Order) -> Usage {
        let agent = match &order.worker {
            OrderedWorker::Agent(agent) => Some(agent),
            OrderedWorker::Script { .. } => None,
        };
        let priced = agent.and_then(|agent| self.at(agent.prices?));
        // A program cannot know what a model at another address costs.
        let elsewhere = agent.is_some_and(|agent| agent.base_url.is_some());
        let usd = if elsewhere { priced.or(self.usd) } else { self.usd.or(priced) };
        // A model at another address may well be free.
        let is_assumed = usd.is_none() && agent.is_some() && !elsewhere;
        let seen =
            Self { input: self.input.or(Some(0)), output: self.output.or(Some(0)), ..self.clone() };
        Usage {
            usd,
            assumed_usd: seen.at(Spend::ASSUMED).filter(|usd| is_assumed && *usd > 0.0),
            model: self.model.or_else(|| agent?.model.clone()),
            input_tokens: self.input,
            output_tokens: self.output,
            turns: self.turns,
            ..Usage::default()
        }
    }

    fn at(&self, prices: Prices) -> Option<f64> {
        let (input, output) = (self.input?, self.output?);
        let cached = self.cached.unwrap_or(0).min(input);
        let millionths = (input - cached) as f64 * prices.input
            + cached as f64 * prices.cached.unwrap_or(prices.input)
            + output as f64 * prices.output;
        // A result with a higher cost is not valid.
        Some((millionths / 1e6).min(1e6))
    }
}

/// What a try takes from the budget.
pub fn counted(usage: &Usage) -> f64 {
    usage.usd.or(usage.assumed_usd).unwrap_or(0.0)
}

impl From<Usage> for Spent {
    fn from(Usage { model, input_tokens, output_tokens, turns, usd, .. }: Usage) -> Self {
        Self { model, input: input_tokens, cached: None, output: output_tokens, turns, usd }
    }
}

//! What GitHub does on a bad day, by seeded chance. It befalls the App and jobs, never people.
//! This file names the faults and throws the dice; the others carry them out.

mod answers;
mod lagging;
mod replica;
mod requests;
mod webhooks;

use std::collections::BTreeMap;
use std::time::Duration;

use fastrand::Rng;

pub(super) use self::requests::Unreliable;
pub(super) use self::webhooks::Courier;
use super::Sandbox;

const USUAL_LAG: Duration = Duration::from_secs(20);

macro_rules! faults {
    ($($(#[$doc:meta])* $name:ident,)*) => {
        /// The chance of each fault, from 0 to 1, on each occasion for it. The default is none.
        #[derive(Clone, Copy, Debug, Default, PartialEq)]
        pub struct Faults {
            $($(#[$doc])* pub $name: f64,)*
            /// The longest that a webhook or a write is late, or a read stale.
            pub lag: Duration,
        }

        impl Faults {
            /// Every fault at one chance, with a lag of 20 seconds.
            pub fn every(chance: f64) -> Self {
                Self { $($name: chance,)* lag: USUAL_LAG }
            }
        }

        const NAMES: &[&str] = &[$(stringify!($name)),*];
    };
}

faults! {
    /// A webhook never arrives.
    webhook_dropped,
    /// A webhook arrives again later, with the same GUID.
    webhook_repeated,
    /// A webhook arrives late.
    webhook_delayed,
    /// A webhook arrives just after the next one, or after `lag` if there is none.
    webhook_reordered,
    /// An item's `edited` webhook has no `from` or `to`.
    edit_without_values,
    /// After an item changes, its board's list shows it as it was, or not at all. Other reads are fresh.
    item_list_lags,
    /// A change of Status leaves no event in the timeline, ever.
    status_event_missing,
    /// A new run is missing from lists for a while.
    run_unlisted,
    /// A new run is missing from lists for a while, and not found by its id either.
    run_not_found,
    /// A read gets one of the answers that the same request got within `lag`.
    stale_read,
    /// A read is answered with a 5xx.
    read_refused,
    /// A GraphQL query is answered with 200, a null in its data, and `errors`.
    partial_data,
    /// A pull request has `mergeable: null`, or in GraphQL `UNKNOWN` there and in `mergeStateStatus`.
    mergeable_unknown,
    /// A write is answered with a 5xx and not made.
    write_refused,
    /// A write is made, and answered with 502.
    write_answers_502,
    /// A write is made, and never answered.
    write_hangs,
    /// A write is answered with 502, and made later.
    late_write_answers_502,
    /// A write is never answered, and made later.
    late_write_hangs,
    /// A dispatch starts a run, and answers 204 although the run's details were asked for.
    dispatch_answers_204,
    /// A dispatch is answered with 422 and starts nothing.
    dispatch_answers_422,
    /// A request is refused by a secondary rate limit, with 403 and no `retry-after`.
    secondary_limit,
    /// The installation token of a request expires there and then.
    token_expires,
}

/// Whether the fault of this name happens now. If so, it is counted.
macro_rules! fires {
    ($dice:expr, $name:ident) => {{
        let dice: &mut $crate::sandbox::faults::Dice = &mut $dice;
        dice.fires(stringify!($name), dice.chances.$name)
    }};
}
use fires;

/// The faults in force, and what they have left behind.
#[derive(Default)]
pub(super) struct Dice {
    chances: Faults,
    is_on: bool,
    rng: Rng,
    seen: BTreeMap<&'static str, u64>,
    lagging: lagging::Lagging,
    replica: replica::Replica,
}

impl Dice {
    fn fires(&mut self, name: &'static str, chance: f64) -> bool {
        let fires = chance > 0.0 && self.rng.f64() < chance;
        if fires {
            *self.seen.entry(name).or_default() += 1;
        }
        fires
    }

    fn some_lag(&mut self) -> Duration {
        self.chances.lag.mul_f64(self.rng.f64())
    }
}

impl Sandbox {
    /// Puts these faults in force; the default stops them all. What is already late still takes its time.
    /// The same seed and the same requests give the same faults.
    pub fn set_faults(&self, faults: Faults, seed: u64) {
        let dice = &mut self.world().dice;
        dice.chances = faults;
        dice.is_on = faults != Faults { lag: faults.lag, ..Faults::default() };
        dice.rng = Rng::with_seed(seed);
        dice.replica = replica::Replica::default();
    }

    /// How often each fault has happened in this sandbox, by its name in [`Faults`].
    pub fn faults_seen(&self) -> BTreeMap<&'static str, u64> {
        let seen = &self.world().dice.seen;
        NAMES.iter().map(|name| (*name, seen.get(name).copied().unwrap_or(0))).collect()
    }
}

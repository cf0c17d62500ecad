//! GitHub's rate limits, for installations and for jobs. People are exempt, because one token
//! plays a whole team.

use std::collections::{BTreeMap, VecDeque};

use axum::Json;
use axum::response::{IntoResponse, Response};
use http::{HeaderValue, Method, StatusCode};
use jiff::{SignedDuration, Timestamp};
use serde_json::json;

use super::Sandbox;
use super::world::{Caller, Error, Grant, InstallationId, RepoId};

const MINUTE: SignedDuration = SignedDuration::from_mins(1);
const HOUR: SignedDuration = SignedDuration::from_hours(1);
pub(super) const SECONDARY: &str =
    "You have exceeded a secondary rate limit. Please wait a few minutes before you try again.";

/// An hourly quota.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Quota {
    Rest,
    Graphql,
}

#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
enum Payer {
    Installation(InstallationId),
    Jobs(RepoId),
    Person(super::world::AccountId),
}

#[derive(Default)]
pub(super) struct Meters {
    by_payer: BTreeMap<Payer, Meter>,
    refusals: u64,
}

#[derive(Default)]
struct Meter {
    /// What is used, and when the hour ends.
    quotas: BTreeMap<Quota, (u64, Timestamp)>,
    /// Secondary points, by route.
    points: BTreeMap<String, VecDeque<Timestamp>>,
    content: VecDeque<Timestamp>,
}

impl Meter {
    fn quota(&mut self, quota: Quota, now: Timestamp) -> &mut (u64, Timestamp) {
        let fresh = (0, Timestamp::from_second((now + HOUR).as_second()).unwrap_or(now));
        let hour = self.quotas.entry(quota).or_insert(fresh);
        if now >= hour.1 {
            *hour = fresh;
        }
        hour
    }
}

/// How many of these times are within `length` of now.
fn within(times: &VecDeque<Timestamp>, length: SignedDuration, now: Timestamp) -> usize {
    times.len() - times.partition_point(|time| *time + length <= now)
}

impl Payer {
    fn hourly(self) -> u64 {
        match self {
            Self::Installation(_) | Self::Person(_) => 5_000,
            Self::Jobs(_) => 1_000,
        }
    }
}

impl Sandbox {
    /// Uses up part of an installation's quota, as its other clients would.
    pub fn spend(&self, installation: InstallationId, quota: Quota, amount: u64) {
        let mut meters = self.meters.lock();
        meters
            .by_payer
            .entry(Payer::Installation(installation))
            .or_default()
            .quota(quota, self.clock.now())
            .0 += amount;
    }

    /// How much of this hour's quota an installation has used.
    pub fn spent(&self, installation: InstallationId, quota: Quota) -> u64 {
        self.meters
            .lock()
            .by_payer
            .entry(Payer::Installation(installation))
            .or_default()
            .quota(quota, self.clock.now())
            .0
    }

    /// How many requests a limit has refused.
    pub fn throttled(&self) -> u64 {
        self.meters.lock().refusals
    }

    fn payer(&self, caller: Caller) -> Option<Payer> {
        let (Caller::Installation(token) | Caller::Job(token) | Caller::Classic(_, token)) = caller
        else {
            return None;
        };
        let world = self.world();
        match world.tokens.get(&token)?.grant {
            Grant::Installation { installation, .. } => Some(Payer::Installation(installation)),
            Grant::Job { run, .. } => Some(Payer::Jobs(world.runs.get(&run)?.repo)),
            Grant::Classic { user, .. } => Some(Payer::Person(user)),
            Grant::User(_) => None,
        }
    }

    /// Counts a REST request, or gives the answer that refuses it.
    pub(super) fn meter_rest(
        &self,
        caller: Caller,
        method: &Method,
        path: &str,
    ) -> Option<Response> {
        let payer = self.payer(caller)?;
        if let Payer::Installation(id) = payer
            && self
                .world()
                .installations
                .get(&id)
                .is_some_and(|installation| installation.suspended_at.is_some())
        {
            return Some(Error::forbidden("This installation has been suspended").into_response());
        } else if matches!(path, "/graphql" | "/rate_limit") {
            return None;
        }
        let creates = method == Method::POST
            && ["/comments", "/issues", "/pulls", "/reviews"].iter().any(|end| path.ends_with(end));
        let route = format!("{method} {}", path.replace(|c: char| c.is_ascii_digit(), ""));
        self.charge(payer, Quota::Rest, 1, route, method != Method::GET, creates)
    }

    /// Counts a GraphQL operation of this cost, or gives the answer that refuses it.
    pub(super) fn meter_graphql(
        &self,
        caller: Caller,
        cost: u64,
        is_mutation: bool,
    ) -> Option<Response> {
        self.charge(self.payer(caller)?, Quota::Graphql, cost, String::new(), is_mutation, false)
    }

    /// One of the caller's quotas: its limit, what it has used, and when the hour ends.
    pub(super) fn quota(&self, caller: Caller, quota: Quota) -> (u64, u64, Timestamp) {
        let now = self.clock.now();
        let Some(payer) = self.payer(caller) else { return (5_000, 0, now + HOUR) };
        let (used, reset) =
            *self.meters.lock().by_payer.entry(payer).or_default().quota(quota, now);
        (payer.hourly(), used, reset)
    }

    fn charge(
        &self,
        payer: Payer,
        quota: Quota,
        cost: u64,
        route: String,
        writes: bool,
        creates: bool,
    ) -> Option<Response> {
        let (Meters { by_payer, refusals }, now) = (&mut *self.meters.lock(), self.clock.now());
        let meter = by_payer.entry(payer).or_default();
        let is_spent = meter.quota(quota, now).0 >= payer.hourly();
        let (units, most) =
            (if writes { 5 } else { 1 }, if quota == Quota::Rest { 900 } else { 2_000 });
        let points = meter.points.entry(route).or_default();
        points.drain(..points.len() - within(points, MINUTE, now));
        meter.content.drain(..meter.content.len() - within(&meter.content, HOUR, now));
        let too_much_content =
            creates && (within(&meter.content, MINUTE, now) >= 80 || meter.content.len() >= 500);
        if !is_spent && !too_much_content && points.len() + units <= most {
            points.extend(std::iter::repeat_n(now, units));
            meter.content.extend(creates.then_some(now));
            meter.quota(quota, now).0 += cost;
            return None;
        }
        *refusals += 1;
        let exceeded = "API rate limit exceeded for installation.";
        Some(match quota {
            Quota::Graphql if is_spent => {
                Json(json!({ "errors": [{ "type": "RATE_LIMITED", "message": exceeded }] }))
                    .into_response()
            }
            _ if is_spent => Error::forbidden(exceeded).into_response(),
            // As on GitHub, only some of the secondary limits say how long to wait.
            _ if too_much_content => Error::forbidden(SECONDARY).into_response(),
            _ => (
                StatusCode::TOO_MANY_REQUESTS,
                [("retry-after", "60")],
                Json(json!({ "message": SECONDARY })),
            )
                .into_response(),
        })
    }

    /// Adds the quota's headers to an answer. A 304 is given back its cost.
    pub(super) fn show_quota(&self, caller: Caller, path: &str, response: &mut Response) {
        let Some(payer) = self.payer(caller) else { return };
        let (quota, name) =
            if path == "/graphql" { (Quota::Graphql, "graphql") } else { (Quota::Rest, "core") };
        let mut meters = self.meters.lock();
        let (used, reset) =
            meters.by_payer.entry(payer).or_default().quota(quota, self.clock.now());
        *used = used.saturating_sub((response.status() == StatusCode::NOT_MODIFIED).into());
        let headers = response.headers_mut();
        headers.insert("x-ratelimit-limit", payer.hourly().into());
        headers.insert("x-ratelimit-used", (*used).into());
        headers.insert("x-ratelimit-remaining", payer.hourly().saturating_sub(*used).into());
        headers.insert("x-ratelimit-reset", reset.as_second().into());
        headers.insert("x-ratelimit-resource", HeaderValue::from_static(name));
    }
}

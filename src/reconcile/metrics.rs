//! The App's figures, for Prometheus. Counters go up as things happen; gauges are read at each scrape.
//! No label holds a name from a user's account or factory unless the operator asks for them.

use std::sync::atomic::AtomicU64;

use jiff::SignedDuration;
use prometheus_client::encoding::prometheus_text;
use prometheus_client::metrics::counter::Counter;
use prometheus_client::metrics::family::Family;
use prometheus_client::metrics::gauge::Gauge;
use prometheus_client::metrics::histogram::Histogram;
use prometheus_client::registry::Registry;

use super::App;
use crate::card::{Marker, Spend};

const DISPATCH_BUCKETS: [f64; 10] = [0.1, 0.25, 0.5, 1.0, 2.5, 5.0, 10.0, 30.0, 60.0, 120.0];

type Labels = Vec<(&'static str, String)>;
type Fixed = [(&'static str, &'static str); 1];

pub struct Metrics {
    with_names: bool,
    deliveries: Family<Fixed, Counter>,
    pub(super) failures: Counter,
    runs: Family<Labels, Counter>,
    outcomes: Family<Labels, Counter>,
    dollars: Family<Labels, Counter<f64, AtomicU64>>,
    unpriced: Family<Labels, Counter>,
    to_dispatch: Histogram,
}

impl Metrics {
    pub(super) fn new(with_names: bool) -> Self {
        let metrics = Self {
            with_names,
            deliveries: Family::default(),
            failures: Counter::default(),
            runs: Family::default(),
            outcomes: Family::default(),
            dollars: Family::default(),
            unpriced: Family::default(),
            to_dispatch: Histogram::new(DISPATCH_BUCKETS),
        };
        // Prometheus sees no increase in a series that first shows at 1.
        if !with_names {
            metrics.runs.get_or_create_owned(&Labels::new());
            metrics.dollars.get_or_create_owned(&Labels::new());
            metrics.unpriced.get_or_create_owned(&Labels::new());
        }
        metrics
    }

    pub fn delivered(&self, result: &'static str) {
        self.deliveries.get_or_create(&[("result", result)]).inc();
    }

    /// `waited` is the time since the delivery that led to it, if one did.
    pub(super) fn dispatched(
        &self,
        repository: &str,
        marker: &Marker,
        waited: Option<SignedDuration>,
    ) {
        self.runs.get_or_create(&self.names(repository, marker)).inc();
        if let Some(waited) = waited {
            self.to_dispatch.observe(waited.as_secs_f64().max(0.0));
        }
    }

    /// A record is written several times, so only what `earlier` lacked is counted.
    pub(super) fn recorded(&self, repository: &str, earlier: Option<&Marker>, marker: &Marker) {
        let mut labels = self.names(repository, marker);
        let (before, after) = (Spend::of(earlier), Spend::of([marker]));
        if after.usd > before.usd {
            self.dollars.get_or_create(&labels).inc_by(after.usd - before.usd);
        }
        if after.unknown > before.unknown {
            self.unpriced.get_or_create(&labels).inc();
        }
        if let (None, Some(outcome)) = (earlier.and_then(|it| it.outcome), marker.outcome) {
            labels.push(("outcome", outcome.word().to_owned()));
            self.outcomes.get_or_create(&labels).inc();
        }
    }

    fn names(&self, repository: &str, marker: &Marker) -> Labels {
        let agent = marker.agent.as_deref().unwrap_or_default();
        let names = [("repository", repository), ("station", &marker.station), ("agent", agent)];
        names
            .into_iter()
            .filter(|_| self.with_names)
            .map(|(key, name)| (key, name.into()))
            .collect()
    }
}

impl App {
    pub fn metrics(&self) -> &Metrics {
        &self.metrics
    }

    /// Every figure, in Prometheus' text format.
    pub fn scrape(&self) -> Result<String, std::fmt::Error> {
        let mut all = Registry::with_prefix("beltline");
        let Metrics {
            deliveries, failures, runs, outcomes, dollars, unpriced, to_dispatch, ..
        } = &self.metrics;
        let requests = self.client.traffic().requests.clone();
        all.register("deliveries", "Webhook deliveries", deliveries.clone());
        all.register(
            "task_failures",
            "Tasks that failed and will be tried again",
            failures.clone(),
        );
        all.register("github_requests", "Requests to GitHub's API", requests);
        all.register("runs", "Runs dispatched", runs.clone());
        all.register("outcomes", "Records that got their outcome", outcomes.clone());
        all.register("cost_dollars", "What agents reported that they spent", dollars.clone());
        all.register("unpriced_runs", "Agents' runs that reported no cost", unpriced.clone());
        all.register(
            "event_to_dispatch_seconds",
            "Time from a delivery to the dispatch that it led to",
            to_dispatch.clone(),
        );
        self.read_gauges(&mut all);
        let mut text = String::new();
        prometheus_text::encode(&mut text, &all)?;
        Ok(text)
    }

    fn read_gauges(&self, all: &mut Registry) {
        let sites: Vec<_> = self.sites.lock().values().cloned().collect();
        let installations: Vec<_> = self.installations.lock().values().cloned().collect();
        let (mut running, mut waiting) = (0, 0);
        for site in &sites {
            let state = site.state.lock();
            running += state.ledger.running();
            waiting += state.turns.len();
        }
        for (name, help, count) in [
            ("installations", "Installations that this process works for", installations.len()),
            ("factories", "Repositories with a factory file", sites.len()),
            ("queue_tasks", "Tasks that are due or being done", self.queue.load(self.clock.now())),
            ("runs_under_way", "Runs whose record is open", running),
            ("cards_waiting", "Cards that wait for room to run", waiting),
        ] {
            let gauge = Gauge::<i64>::default();
            gauge.set(count as i64);
            all.register(name, help, gauge);
        }
        let least = Family::<Fixed, Gauge>::default();
        let clients = installations.iter().map(|it| &it.client).chain(&self.board_client);
        for (api, left) in clients.flat_map(|client| client.quota_left()) {
            let so_far = least.get(&[("api", api)]).map_or(left, |gauge| gauge.get());
            least.get_or_create(&[("api", api)]).set(left.min(so_far));
        }
        all.register(
            "github_quota_remaining",
            "Hourly quota left to the token that has least",
            least,
        );
    }
}

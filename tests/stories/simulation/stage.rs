//! One seed from start to end: a storm of faults and people, a calm in which the board must come to rest,
//! a new card with every webhook lost, and a restart after which nothing may be written.

use std::collections::BTreeSet;
use std::ops::Range;
use std::sync::Arc;
use std::time::Duration;

use beltline::card::Outcome;
use beltline::clock::Clock;
use beltline::config::Factory;
use beltline::sandbox::world::{AccountId, Caller, IssueId, OUTSIDER, RunStatus, WRITER, World};
use beltline::sandbox::{AppKey, Faults, Sandbox};
use jiff::{SignedDuration, Timestamp};
use parking_lot::Mutex;
use tokio::sync::Notify;
use tokio::time::sleep;

use super::bugs::Bug;
use super::journal::{By, Entry, Event, Journal, Phase};
use super::promises::{self, Evidence};
use super::{Played, ci, crashes, factories, jobs, people};
use crate::shop::Shop;

/// The App's default, both for its sweep and for its settle time.
pub const MINUTE: SignedDuration = SignedDuration::from_mins(1);
/// How old a read, and how late a write, can be.
pub const LAG: SignedDuration = SignedDuration::from_secs(20);
const STORM: Duration = Duration::from_mins(7);
/// Longer than the longest pause between a stopped factory's probes.
const MINUTES_TO_REST: u32 = 90;
const MERGE: &str = "a merge by the App";
const PANEL: &str = "a panel that passes";
const HANDOFF: &str = "a handoff";

pub struct Stage {
    pub shop: Shop,
    pub router: axum::Router,
    pub factory: Factory,
    pub bug: Option<Bug>,
    pub cards: Vec<IssueId>,
    pub journal: Mutex<Journal>,
    /// Tells people that the App is about to write, which is when they are most in its way.
    pub writing: Notify,
    /// Tells the App to die.
    pub crash: Notify,
    pub crash_chance: f64,
    pub has_webhooks: bool,
    /// The answer that gave the App its last token.
    pub token: Mutex<Option<http::Response<bytes::Bytes>>>,
    dice: Mutex<fastrand::Rng>,
    seen: Mutex<BTreeSet<&'static str>>,
}

/// Every kind of fault, act and ending.
pub fn kinds() -> impl Iterator<Item = &'static str> {
    let sandbox = Sandbox::new(Clock::System, AppKey::shared()).unwrap();
    let played = people::kinds().chain(jobs::kinds()).chain(ci::KINDS).chain(crashes::KINDS);
    played.chain([MERGE, HANDOFF, PANEL]).chain(sandbox.faults_seen().into_keys())
}

/// What the App did that shows a promise to have been put to the test.
fn feat(entry: &Entry) -> Option<&'static str> {
    match entry.event {
        Event::Merged { by: By::App, .. } => Some(MERGE),
        Event::Left { .. } => Some(HANDOFF),
        Event::Wrote { ref marker, .. }
            if marker.check.is_some() && marker.outcome == Some(Outcome::Pass) =>
        {
            Some(PANEL)
        }
        _ => None,
    }
}

pub async fn play(seed: u64, bug: Option<Bug>) -> Played {
    let stage = Stage::set(seed, factories::of_seed(seed), bug, &[WRITER, WRITER, OUTSIDER]);
    tokio::select! {
        biased;
        () = jobs::play_runs(&stage) => {}
        () = ci::play_checks(&stage) => {}
        () = crashes::keep_running(&stage) => {}
        () = stage.direct() => {}
    }
    let mut seen = stage.seen.lock().clone();
    let faults = stage.shop.sandbox.faults_seen();
    seen.extend(faults.into_iter().filter(|(_, times)| *times > 0).map(|(name, _)| name));
    seen.extend(stage.journal.lock().entries.iter().filter_map(feat));
    let breaches = stage.judge(promises::breaches);
    Played { breaches, seen, journal: std::mem::take(&mut stage.journal.lock().entries) }
}

impl Stage {
    /// With a card by each of `authors`, and the faults that the seed chooses.
    pub fn set(seed: u64, text: &str, bug: Option<Bug>, authors: &[Caller]) -> Arc<Self> {
        let mut dice = fastrand::Rng::with_seed(seed);
        let shop = Shop::closed(text);
        let chance = dice.choice([0.0, 0.01, 0.03, 0.08]).unwrap();
        // A limit stops everything for minutes, and a read can be stale only soon after another.
        let faults = Faults {
            secondary_limit: chance / 10.0,
            stale_read: chance * 8.0,
            lag: LAG.unsigned_abs(),
            ..Faults::every(chance)
        };
        shop.sandbox.set_faults(faults, seed);
        let stage = Arc::new(Self {
            cards: authors.iter().map(|author| shop.file_card(*author, "A card")).collect(),
            router: shop.sandbox.router(),
            shop,
            factory: Factory::parse(text).unwrap(),
            bug,
            journal: Mutex::default(),
            writing: Notify::new(),
            crash: Notify::new(),
            crash_chance: dice.choice([0.0, 0.03, 0.1]).unwrap(),
            has_webhooks: dice.u8(..4) > 0,
            token: Mutex::default(),
            dice: Mutex::new(dice),
            seen: Mutex::default(),
        });
        stage.observe(By::Person);
        stage
    }

    async fn direct(&self) {
        let people = async { tokio::join!(biased; people::meddle(self), people::approve(self)) };
        tokio::time::timeout(STORM, people).await.ok();
        self.shop.sandbox.set_faults(Faults::default(), 0);
        self.note(0, Event::Began(Phase::Calm));
        self.come_to_rest().await;

        self.note(0, Event::Began(Phase::Deaf));
        self.pause(0..60).await;
        let card = self.shop.file_card(WRITER, "A card that no webhook announces");
        self.observe(By::Person);
        self.drag_to_work(card);
        self.come_to_rest().await;

        self.note(0, Event::Began(Phase::Settled));
        self.crash.notify_one();
        sleep(MINUTE.unsigned_abs() * 2).await;
        // A restart can give deleted records back to the day's budget, and what then starts must end.
        self.come_to_rest().await;
    }

    /// Waits until nothing is left to do and the App has been quiet for longer than its settle time.
    async fn come_to_rest(&self) {
        for _ in 0..MINUTES_TO_REST {
            sleep(MINUTE.unsigned_abs()).await;
            let last =
                self.journal.lock().entries.iter().rfind(|it| it.event.is_change()).unwrap().at;
            let is_running = self
                .shop
                .world()
                .runs
                .values()
                .any(|run| run.latest().status != RunStatus::Completed);
            if !is_running && self.now() > last + MINUTE * 2 && self.judge(promises::is_at_rest) {
                return;
            }
        }
    }

    fn judge<T>(&self, judge: impl FnOnce(&Evidence) -> T) -> T {
        let (world, journal) = (self.shop.world(), self.journal.lock());
        let (repo, factory) = (self.shop.repo, &self.factory);
        judge(&Evidence { world: &world, repo, factory, journal: &journal.entries })
    }

    pub fn drag_to_work(&self, card: IssueId) {
        let first = self.factory.stations().find(|station| station.is_active()).unwrap();
        people::drag(self, card, first.column()).unwrap();
    }

    /// Changes the world, and has the journal put the change down to a person.
    pub fn as_person<T>(&self, act: impl FnOnce(&mut World) -> T) -> T {
        self.observe(By::App);
        let done = act(&mut self.shop.world());
        self.observe(By::Person);
        done
    }

    pub fn observe(&self, by: By) {
        let world = self.shop.world();
        self.journal.lock().observe(&world, by, self.now());
    }

    /// `card` is the issue's number, or 0.
    pub fn note(&self, card: u64, event: Event) {
        self.journal.lock().note(self.now(), card, event);
    }

    pub fn saw(&self, kind: &'static str) {
        tracing::info!("{} {kind}", self.now().strftime("%T%.3f"));
        self.seen.lock().insert(kind);
    }

    pub fn now(&self) -> Timestamp {
        self.shop.sandbox.clock().now()
    }

    pub fn phase(&self) -> Phase {
        self.journal.lock().phase
    }

    pub fn chance(&self, chance: f64) -> bool {
        self.dice.lock().f64() < chance
    }

    /// Never true once the storm is over.
    pub fn mishap(&self, chance: f64) -> bool {
        self.phase() == Phase::Storm && self.chance(chance)
    }

    pub fn pick<T>(&self, from: impl IntoIterator<Item = T>) -> Option<T> {
        let all = Vec::from_iter(from);
        self.dice.lock().choice(all)
    }

    /// Picks from a table whose rows start with a weight and a name.
    pub fn draw<'a, T>(&self, table: &'a [(usize, &'static str, T)]) -> (&'static str, &'a T) {
        let rows = table.iter().flat_map(|row| std::iter::repeat_n((row.1, &row.2), row.0));
        self.pick(rows).unwrap()
    }

    pub async fn pause(&self, seconds: Range<u64>) {
        self.blink(seconds.start * 1000..seconds.end * 1000).await;
    }

    pub async fn blink(&self, milliseconds: Range<u64>) {
        let pause = self.dice.lock().u64(milliseconds);
        sleep(Duration::from_millis(pause)).await;
    }
}

pub fn is_writer(account: AccountId) -> bool {
    Caller::User(account) == WRITER
}

/// Prints this thread's log, the App's and the journal's together, until the guard is dropped.
pub fn log() -> tracing::subscriber::DefaultGuard {
    let log = tracing_subscriber::fmt().without_time().with_target(false).with_ansi(false);
    let log = log.with_env_filter("beltline=debug,stories=debug").with_test_writer();
    tracing::subscriber::set_default(log.finish())
}

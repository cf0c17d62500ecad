//! One step with what it inherits. Inner beats outer: the step, its station, its agent, the line's defaults.

use std::collections::{BTreeMap, BTreeSet};

use jiff::SignedDuration;

use super::condition::Condition;
use super::factory::{Agent, Station};
use super::route::Target;
use super::values::{Form, Located, Name};
use super::work::{CommitScope, PullState, Work};

/// What carries out a step.
#[derive(Clone, Copy, Debug)]
pub enum Worker<'a> {
    Agent(&'a str, &'a Agent),
    Script(&'a str),
    Wait(&'a Condition),
}

impl Worker<'_> {
    pub fn is_job(self) -> bool {
        matches!(self, Self::Agent(..) | Self::Script(_))
    }
}

#[derive(Clone, Debug)]
pub struct Step<'a> {
    pub station: Station<'a>,
    pub index: usize,
    pub(super) work: &'a Located<Work>,
}

impl<'a> Step<'a> {
    pub(super) fn new(station: Station<'a>, index: usize, work: &'a Located<Work>) -> Self {
        Self { station, index, work }
    }

    /// The step, then its station.
    fn inner(&self) -> impl Iterator<Item = &'a Work> {
        [&self.work.value, &self.station.work.value].into_iter()
    }

    fn defaults(&self) -> Option<&'a Work> {
        self.station.line.defaults.as_deref()
    }

    fn layers(&self) -> impl Iterator<Item = &'a Work> {
        self.inner().chain(self.defaults())
    }

    fn setting<T>(&self, key: impl Fn(&'a Work) -> &'a Option<T>) -> Option<&'a T> {
        self.layers().find_map(|work| key(work).as_ref())
    }

    /// Every value of a key that an agent can carry too, innermost first.
    fn job_settings<T>(
        &self,
        key: fn(&'a Work) -> &'a Option<T>,
        of_agent: fn(&'a Agent) -> &'a Option<T>,
    ) -> impl Iterator<Item = &'a T> {
        self.inner()
            .map(key)
            .chain(self.agent().map(of_agent))
            .chain(self.defaults().map(key))
            .flatten()
    }

    /// `None` only in a factory that fails its checks.
    pub fn worker(&self) -> Option<Worker<'a>> {
        let work = self.layers().find(|work| !work.workers().is_empty())?;
        if let Some(name) = &work.agent {
            return self
                .station
                .factory
                .agents
                .get(&name.value)
                .map(|agent| Worker::Agent(name, agent));
        }
        work.run
            .as_ref()
            .map(|script| Worker::Script(script))
            .or(work.wait.as_deref().map(Worker::Wait))
    }

    fn agent(&self) -> Option<&'a Agent> {
        match self.worker()? {
            Worker::Agent(_, agent) => Some(agent),
            _ => None,
        }
    }

    pub fn is_last(&self) -> bool {
        self.index + 1 >= self.station.work.steps.as_ref().map_or(1, Vec::len)
    }

    /// The tag that the file gives, if it gives one.
    pub fn given_tag(&self) -> Option<&'a str> {
        self.setting(|work| &work.tag).map(|tag| tag.as_str())
    }

    /// The given tag, else the column's name: `In Progress` gives `in_progress`.
    pub fn tag(&self) -> String {
        self.given_tag().map(str::to_owned).unwrap_or_else(|| {
            let column = self.station.column().to_lowercase();
            let words: Vec<&str> =
                column.split(|c: char| !c.is_alphanumeric()).filter(|w| !w.is_empty()).collect();
            if words.is_empty() { "station".to_owned() } else { words.join("_") }
        })
    }

    /// The agent's standing instructions, then the step's.
    pub fn instructions(&self) -> Vec<&'a Name> {
        let standing = self.agent().and_then(|agent| agent.instructions.as_ref());
        standing.into_iter().chain(self.setting(|work| &work.instructions)).collect()
    }

    pub fn reads(&self) -> &'a [Name] {
        self.setting(|work| &work.reads).map_or(&[], Vec::as_slice)
    }

    /// The state that a pass of this step leaves the pull request in. A station's `pr` waits for its last step.
    pub fn pr(&self) -> Option<PullState> {
        self.work.pr.or_else(|| self.setting(|work| &work.pr).copied().filter(|_| self.is_last()))
    }

    pub fn commit(&self) -> Option<CommitScope> {
        match self.layers().find_map(|work| work.may.as_ref()?.commit.as_ref())? {
            Form::Short(allowed) => allowed.then(CommitScope::default),
            Form::Long(scope) => Some(scope.clone()),
        }
    }

    pub fn runs_on(&self) -> Vec<String> {
        let labels = self.job_settings(|work| &work.runs_on, |agent| &agent.runs_on).next();
        labels.map_or_else(|| vec!["ubuntu-latest".to_owned()], |labels| labels.all().to_vec())
    }

    /// Variables merge by name.
    pub fn env(&self) -> BTreeMap<String, String> {
        let maps: Vec<_> = self.job_settings(|work| &work.env, |agent| &agent.env).collect();
        maps.into_iter().rev().flat_map(|map| map.value.clone()).collect()
    }

    /// The step's own secrets, and those that its agent needs wherever it runs.
    pub fn secrets(&self) -> BTreeSet<String> {
        let named = self.setting(|work| &work.secrets).into_iter();
        let named = named.chain(self.agent().and_then(|agent| agent.secrets.as_ref())).flatten();
        let credentials = self.agent().into_iter().flat_map(|agent| agent.cli.credentials());
        named
            .map(|name| name.value.clone())
            .chain(credentials.map(|name| (*name).to_owned()))
            .collect()
    }

    pub fn job_timeout(&self) -> SignedDuration {
        let given = self.job_settings(|work| &work.timeout, |agent| &agent.timeout).next();
        given.map_or(SignedDuration::from_hours(1), |timeout| timeout.0)
    }

    /// A line's default `timeout` is meant for jobs, so a wait does not inherit it.
    pub fn wait_timeout(&self) -> Option<SignedDuration> {
        self.inner().find_map(|work| work.timeout.as_ref()).map(|timeout| timeout.0)
    }

    pub fn retries(&self) -> usize {
        self.setting(|work| &work.retries).copied().unwrap_or(1)
    }

    pub fn max_runs(&self) -> usize {
        self.setting(|work| &work.max_runs).map_or(5, |runs| runs.value)
    }

    /// A listed step passes to the next unless it says otherwise; the station's `pass` follows the last.
    pub fn on_pass(&self) -> &'a Target {
        let listed = self.station.work.steps.is_some();
        self.work.pass.as_deref().filter(|_| listed).unwrap_or(&Target::Next)
    }

    /// Where the card goes once the station has no more steps.
    pub fn after_last(&self) -> &'a Target {
        let mut outer = [&self.station.work.value].into_iter().chain(self.defaults());
        outer.find_map(|work| work.pass.as_deref()).unwrap_or(&Target::Stay)
    }

    pub fn on_fail(&self) -> &'a Target {
        self.setting(|work| &work.fail).map_or(&Target::Stay, |target| target)
    }

    pub fn on_blocked(&self) -> &'a Target {
        self.setting(|work| &work.blocked).map_or(&Target::Stay, |target| target)
    }
}

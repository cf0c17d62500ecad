//! Panels and findings: who reviews, whose verdict counts, and what is bad enough to fail.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::step::{Step, Worker, slug};
use super::values::Globs;

/// How much a finding matters, least first.
#[derive(
    Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize, JsonSchema,
)]
#[serde(rename_all = "lowercase")]
pub enum Severity {
    Nit,
    Minor,
    Major,
    Critical,
}

impl Severity {
    pub const ALL: [Self; 4] = [Self::Nit, Self::Minor, Self::Major, Self::Critical];

    pub fn word(self) -> &'static str {
        ["nit", "minor", "major", "critical"][self as usize]
    }
}

/// What a seat's objection does.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "lowercase")]
pub enum Vote {
    /// It fails the panel.
    #[default]
    Full,
    /// It holds the card until it is fixed or dismissed.
    Veto,
    /// Nothing: the seat only watches.
    None,
}

/// Which seats review new commits.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Deserialize, JsonSchema)]
#[serde(rename_all = "lowercase")]
pub enum Rerun {
    /// Those that objected, and those for which the commits touch something unseen or sensitive.
    #[default]
    Objectors,
    All,
}

impl<'a> Step<'a> {
    /// The seats of a panel, each as a step of its own.
    pub fn seats(&self) -> Vec<Self> {
        let panel = self.worker_layer().and_then(|work| work.panel.as_ref());
        let seats = panel.into_iter().flatten().filter(|_| self.seat.is_none());
        seats.map(|seat| Self { seat: Some(seat), ..self.clone() }).collect()
    }

    /// Every form that the step and its seats can take.
    pub fn forms(&self) -> Vec<Self> {
        let mut forms = self.variants();
        let seats: Vec<Self> = forms.iter().flat_map(Self::seats).collect();
        forms.extend(
            seats.iter().flat_map(|seat| seat.variants().into_iter().chain([seat.clone()])),
        );
        forms
    }

    /// Empty for a step that is no seat.
    pub fn seat_name(&self) -> &'a str {
        self.seat.and_then(|seat| seat.name.as_ref()).map_or("", |name| name.trim())
    }

    pub(super) fn seat_tag(&self) -> Option<String> {
        let given = self.seat?.tag.as_ref().map(|tag| tag.value.clone());
        Some(given.unwrap_or_else(|| slug(self.seat_name())))
    }

    pub fn vote(&self) -> Vote {
        self.own().find_map(|work| work.vote).unwrap_or_default()
    }

    /// How many pull requests the seat reviews before it retires.
    pub fn first(&self) -> Option<usize> {
        self.seat?.first.as_ref().map(|first| first.value)
    }

    pub fn rerun(&self) -> Rerun {
        self.setting(|work| &work.rerun).copied().unwrap_or_default()
    }

    /// The least severity that fails the step, if its worker reports findings.
    pub fn fail_at(&self) -> Option<Severity> {
        let given = self.setting(|work| &work.fail_at).copied();
        given.or(self.seat.map(|_| Severity::Major)).filter(|_| !self.may_refute())
    }

    /// Whether the step's outcome comes from findings of its own, or of its seats.
    pub(super) fn has_findings(&self) -> bool {
        self.worker().is_some_and(|worker| {
            matches!(worker, Worker::Panel) || worker.is_job() && self.fail_at().is_some()
        })
    }

    pub fn may_refute(&self) -> bool {
        self.seat.is_none()
            && self.layers().find_map(|work| work.may.as_ref()?.refute) == Some(true)
    }

    /// The paths for which a panel calls in a further seat.
    pub fn sensitive_paths(&self) -> Vec<&'a Globs> {
        let seats = self.seats();
        let parts =
            seats.iter().filter_map(Self::condition).flat_map(|condition| condition.parts());
        parts.filter_map(|part| part.touches.as_ref()).collect()
    }
}

//! Registering the App from a manifest: GitHub's checks of it, and the code that hands the App over once.

use std::collections::BTreeSet;

use jiff::{SignedDuration, Timestamp};
use serde::Deserialize;
use url::Url;

use super::{
    AccountId, Error, Level, ORG, Permissions, Result, Scope, State, World, app_permissions,
};

const CODE_LIFE: SignedDuration = SignedDuration::from_hours(1);
const LONGEST_NAME: usize = 34;

/// The events that an App here may subscribe to, each with the permission that it takes.
const EVENTS: [(&str, Scope); 16] = [
    ("check_run", Scope::Checks),
    ("check_suite", Scope::Checks),
    ("issue_comment", Scope::Issues),
    ("issue_dependencies", Scope::Issues),
    ("issues", Scope::Issues),
    ("label", Scope::Metadata),
    ("member", Scope::Members),
    ("projects_v2", Scope::OrganizationProjects),
    ("projects_v2_item", Scope::OrganizationProjects),
    ("pull_request", Scope::PullRequests),
    ("pull_request_review", Scope::PullRequests),
    ("push", Scope::Contents),
    ("repository", Scope::Metadata),
    ("status", Scope::Statuses),
    ("sub_issues", Scope::Issues),
    ("workflow_run", Scope::Actions),
];

/// Where the world's one App came from.
#[derive(Default)]
pub enum AppOrigin {
    /// The world began with it.
    #[default]
    Provided,
    Missing,
    Registered(Box<Registration>),
}

pub struct Registration {
    pub owner: AccountId,
    pub manifest: Manifest,
    /// Until it is used: the code, and when it was made.
    code: Option<(String, Timestamp)>,
}

#[derive(Deserialize)]
pub struct Manifest {
    #[serde(default)]
    pub name: String,
    pub url: String,
    pub redirect_url: String,
    pub hook_attributes: Option<HookAttributes>,
    #[serde(default)]
    pub public: bool,
    #[serde(default)]
    pub default_permissions: Permissions,
    #[serde(default)]
    pub default_events: BTreeSet<String>,
}

#[derive(Deserialize)]
pub struct HookAttributes {
    pub url: String,
    active: Option<bool>,
}

impl Manifest {
    pub fn read(text: &str) -> Result<Self> {
        let manifest: Self = serde_json::from_str(text).map_err(invalid)?;
        web_address("Url", &manifest.url)?;
        web_address("Redirect url", &manifest.redirect_url)?;
        if manifest.default_permissions.iter().any(|(scope, level)| {
            *level == Level::Admin && *scope != Scope::OrganizationProjects
                || *level != Level::Read && *scope == Scope::Metadata
        }) {
            return Err(invalid("Default permission records action is not included in the list"));
        }
        match &manifest.hook_attributes {
            Some(hook) if is_local(&web_address("Hook url", &hook.url)?) => {
                return Err(invalid(
                    "Hook url is not supported because it isn't reachable over the public Internet",
                ));
            }
            None if !manifest.default_events.is_empty() => {
                return Err(invalid("Hook url cannot be blank"));
            }
            _ => {}
        }
        for event in &manifest.default_events {
            let known = EVENTS.iter().find(|(name, _)| name == event);
            let (_, scope) =
                known.ok_or_else(|| invalid(format!("Default events unsupported: {event}")))?;
            if !manifest.permissions().contains_key(scope) {
                return Err(invalid(format!(
                    "Default events are not supported by permissions: {event}"
                )));
            }
        }
        Ok(manifest)
    }

    /// Any permission brings `metadata` with it.
    pub fn permissions(&self) -> Permissions {
        let metadata =
            (!self.default_permissions.is_empty()).then_some((Scope::Metadata, Level::Read));
        self.default_permissions.clone().into_iter().chain(metadata).collect()
    }

    /// Where webhooks go, if anywhere.
    pub fn hook_url(&self) -> Option<&str> {
        self.hook_attributes
            .as_ref()
            .filter(|hook| hook.active != Some(false))
            .map(|hook| &*hook.url)
    }
}

fn invalid(why: impl std::fmt::Display) -> Error {
    Error::invalid(format!("Invalid GitHub App configuration: {why}"))
}

fn web_address(what: &str, text: &str) -> Result<Url> {
    let url = Url::parse(text).ok().filter(|url| matches!(url.scheme(), "http" | "https"));
    url.ok_or_else(|| invalid(format!("{what} must be a valid URL")))
}

fn is_local(url: &Url) -> bool {
    match url.host() {
        Some(url::Host::Ipv4(address)) => address.is_loopback() || address.is_private(),
        Some(url::Host::Ipv6(address)) => address.is_loopback(),
        _ => url.domain() == Some("localhost"),
    }
}

impl State {
    pub fn registration(&self) -> Option<&Registration> {
        match &self.app_origin {
            AppOrigin::Registered(registration) => Some(registration),
            _ => None,
        }
    }

    pub fn has_app(&self) -> bool {
        !matches!(self.app_origin, AppOrigin::Missing)
    }

    pub fn app_owner(&self) -> AccountId {
        self.registration().map_or(ORG, |it| it.owner)
    }

    /// What the App asks of an installation.
    pub fn asked_permissions(&self) -> Permissions {
        self.registration().map_or_else(app_permissions, |it| it.manifest.permissions())
    }

    /// Whether the App is sent an event. Those about its installations need no subscription.
    pub(super) fn app_hears(&self, event: &str) -> bool {
        self.registration().is_none_or(|Registration { manifest, .. }| {
            manifest.hook_url().is_some()
                && (event.starts_with("installation") || manifest.default_events.contains(event))
        })
    }
}

impl World {
    /// For a new world that is to begin with no App.
    pub fn remove_app(&mut self) {
        self.state.app_origin = AppOrigin::Missing;
    }

    /// Creates the App, and gives the code that hands it over.
    pub fn register_app(&mut self, owner: AccountId, manifest: Manifest) -> Result<String> {
        if self.has_app() {
            return Err(Error::invalid("The sandbox holds one App, and has it already"));
        }
        if !(1..=LONGEST_NAME).contains(&manifest.name.trim().chars().count()) {
            return Err(invalid(format!("Name must have 1 to {LONGEST_NAME} characters")));
        }
        let code = self.sign("manifest code")[..40].to_owned();
        let registration = Registration { owner, manifest, code: Some((code.clone(), self.now())) };
        self.state.app_origin = AppOrigin::Registered(Box::new(registration));
        self.changed();
        Ok(code)
    }

    /// Uses the code up, and gives the webhook's secret if there is a webhook.
    pub fn redeem_manifest_code(&mut self, given: &str) -> Result<Option<String>> {
        let (now, secret) = (self.now(), self.sign("webhook secret"));
        let AppOrigin::Registered(app) = &mut self.state.app_origin else {
            return Err(Error::NotFound);
        };
        app.code
            .take_if(|(code, at)| code == given && now < *at + CODE_LIFE)
            .ok_or(Error::NotFound)?;
        Ok(app.manifest.hook_attributes.is_some().then_some(secret))
    }
}

//! The secrets that a factory needs and its repository lacks.

use std::collections::BTreeSet;

use crate::config::{Factory, Station};

/// An agent's credentials, any one of which would do. The usual one is first.
#[derive(PartialEq, Eq, PartialOrd, Ord)]
pub struct Key {
    pub names: Vec<&'static str>,
    /// A model at another address may need none.
    pub is_optional: bool,
}

impl Key {
    /// The first of the names that is a variable here, and its value.
    pub fn in_environment(&self) -> Option<(&'static str, String)> {
        let values = self.names.iter().filter_map(|name| Some((*name, std::env::var(name).ok()?)));
        values.map(|(name, value)| (name, value.trim().to_owned())).find(|it| !it.1.is_empty())
    }
}

/// The key of each agent that some station uses.
pub fn wanted(factory: &Factory) -> BTreeSet<Key> {
    let steps =
        factory.stations_and_routines().flat_map(Station::steps).flat_map(|step| step.variants());
    let keys = steps
        .filter_map(|step| step.agent())
        .map(|agent| Key { names: agent.credentials(), is_optional: agent.base_url.is_some() });
    keys.filter(|key| !key.names.is_empty()).collect()
}

/// One name for each secret or key that is not among `held`.
pub fn lacking(factory: &Factory, held: &BTreeSet<String>) -> BTreeSet<String> {
    let (keys, mut names) = (wanted(factory), factory.secrets());
    names.retain(|name| {
        !held.contains(&name.to_uppercase())
            && !keys.iter().any(|key| key.names.contains(&name.as_str()))
    });
    let unset = keys
        .iter()
        .filter(|key| !key.is_optional && !key.names.iter().any(|name| held.contains(*name)));
    names.extend(unset.map(|key| key.names[0].to_owned()));
    names
}

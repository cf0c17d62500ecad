//! The secrets that a factory names, taken from the person's environment. No other variable is.

use std::collections::BTreeMap;

use crate::config::Factory;

/// The secrets that are set, and a remark on each that is missed.
pub fn from_environment(factory: &Factory) -> (BTreeMap<String, String>, Vec<String>) {
    let named = factory.secrets();
    let value = |name: &String| std::env::var(name).ok().filter(|value| !value.is_empty());
    let found: BTreeMap<_, _> =
        named.iter().filter_map(|name| Some((name.clone(), value(name)?))).collect();

    // An agent needs only one of its credentials.
    let choices = |name: &str| -> Option<Vec<&str>> {
        let mut all = factory.agents.values().map(|agent| agent.credentials());
        all.find(|credentials| credentials.contains(&name))
    };
    let mut remarks = Vec::new();
    for name in &named {
        let any = choices(name).unwrap_or_else(|| vec![name.as_str()]);
        if any[0] == name && !any.iter().any(|name| found.contains_key(*name)) {
            let names = any.join(" or ");
            remarks.push(format!(
                "Missing secret: set {names} in the environment, or jobs run without it."
            ));
        }
    }
    if !found.is_empty() {
        let names: Vec<_> = found.keys().map(String::as_str).collect();
        remarks.push(format!("Secrets taken from the environment: {}.", names.join(", ")));
    }
    (found, remarks)
}

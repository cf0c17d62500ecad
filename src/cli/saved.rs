//! Reads the command line with the settings that `beltline setup` saved as its defaults,
//! so that a setting comes from its flag, else its variable, else that file.

use std::collections::BTreeMap;

use clap::parser::ValueSource;
use clap::{Arg, ArgMatches, Command, Parser};

use crate::setup::Home;

/// What says which App is meant, as each argument's id and variable.
const IDENTITY: [(&str, &str); 3] =
    [("app_id", "BELTLINE_APP_ID"), ("host", "BELTLINE_HOST"), ("api_url", "BELTLINE_API_URL")];

pub fn parse<T: Parser>() -> anyhow::Result<T> {
    let mut command = T::command();
    let given = T::command().ignore_errors(true).try_get_matches().unwrap_or_default();
    // Only a command that has a host reads the file, so no other fails over a mistake in it.
    let (mut names, mut given) = (Vec::new(), &given);
    while let Some((name, inner)) = given.subcommand() {
        names.push(name);
        given = inner;
    }
    if given.try_contains_id("host").unwrap_or(false)
        && let Some(home) = Home::find()
    {
        let mut saved = home.settings()?;
        if !saved.contains_key("BELTLINE_PRIVATE_KEY") && home.key_file().exists() {
            let key_file = home.key_file().display().to_string();
            saved.entry("BELTLINE_PRIVATE_KEY_FILE".into()).or_insert(key_file);
        }
        if chosen(given, "private_key").is_some() {
            saved.remove("BELTLINE_PRIVATE_KEY_FILE");
        }
        if !names_another_app(given, &saved) {
            command = with_defaults(command, &names, &saved);
        }
    }
    Ok(T::from_arg_matches(&command.get_matches())?)
}

/// One App's key, secret and token must not be used for another, or sent to another host.
fn names_another_app(given: &ArgMatches, saved: &BTreeMap<String, String>) -> bool {
    let differs = |(id, variable): &(&str, &str)| {
        chosen(given, id)
            .is_some_and(|given| saved.get(*variable).is_none_or(|saved| given != saved))
    };
    saved.contains_key("BELTLINE_APP_ID") && IDENTITY.iter().any(differs)
}

/// The value of a flag or a variable.
fn chosen<'a>(given: &'a ArgMatches, id: &str) -> Option<&'a str> {
    let value = given.try_get_raw(id).ok()??.next()?.to_str()?.trim();
    (given.value_source(id) != Some(ValueSource::DefaultValue) && !value.is_empty())
        .then_some(value)
}

/// `names` leads to the subcommand that was given.
fn with_defaults(command: Command, names: &[&str], saved: &BTreeMap<String, String>) -> Command {
    if let [name, inner @ ..] = names {
        return command.mut_subcommand(name, |it| with_defaults(it, inner, saved));
    }
    command.mut_args(|arg: Arg| match arg.get_env().and_then(|name| saved.get(name.to_str()?)) {
        Some(value) => arg.default_value(value.clone()).hide_default_value(true).required(false),
        None => arg,
    })
}

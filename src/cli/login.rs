//! The person's own login, borrowed from gh, and the repository that they are standing in.

use std::path::PathBuf;
use std::process::{Command, Stdio};

use anyhow::{Context, ensure};

use super::connection::Host;
use crate::clock::Clock;
use crate::github::{Client, Repository};

pub struct Login {
    pub client: Client,
    pub repository: Repository,
    host: String,
    /// The variable that the token came from, if gh did not give it.
    variable: Option<&'static str>,
}

impl Login {
    /// Signs in, and reads `repo` or else the repository of the `origin` remote.
    pub async fn open(host: &Host, repo: Option<&str>) -> anyhow::Result<Self> {
        let (name, wanted) = (host.name()?, repository_name(host, repo)?);
        let (token, variable) = token(&name)?;
        let client = Client::with_token(host.endpoint()?, &token, Clock::System);
        let repository =
            client.repository_named(&wanted).await.with_context(|| match variable {
                Some(variable) => {
                    format!("cannot read {wanted} on {name} with the token in {variable}")
                }
                None => format!(
                    "cannot read {wanted} with gh's login; see `gh auth status --hostname {name}`"
                ),
            })?;
        let repository = repository.with_context(|| {
            format!("{name} has no repository {wanted} that your login can see; name another with --repo OWNER/NAME")
        })?;
        Ok(Self { client, repository, host: name, variable })
    }

    /// Fails unless the login has one of `scopes`; the first is the one to ask for.
    pub fn require(&self, scopes: &[&str]) -> anyhow::Result<()> {
        let lacks: Option<Vec<_>> = scopes.iter().map(|scope| self.lacking(scope)).collect();
        lacks
            .and_then(|lacks| lacks.into_iter().next())
            .map_or(Ok(()), |lack| Err(anyhow::anyhow!(lack)))
    }

    /// If the login is known to lack `scope`: that, and how to grant it.
    pub fn lacking(&self, scope: &str) -> Option<String> {
        let refresh =
            format!("run `gh auth refresh --hostname {} --scopes project,workflow`", self.host);
        self.repository.lacks_scope(scope).then(|| match self.variable {
            Some(variable) => format!("the token in {variable} lacks the `{scope}` scope; use one that has it, or unset it and {refresh}"),
            None => format!("your login lacks the `{scope}` scope; {refresh}"),
        })
    }
}

/// As gh does, keeps a token for github.com from an Enterprise Server. A sandbox takes either.
fn token(host: &str) -> anyhow::Result<(String, Option<&'static str>)> {
    const ALL: [&str; 4] =
        ["GH_ENTERPRISE_TOKEN", "GITHUB_ENTERPRISE_TOKEN", "GH_TOKEN", "GITHUB_TOKEN"];
    let variables = match host.rsplit_once(':').map_or(host, |(name, _)| name) {
        name if name == "github.com" || name.ends_with(".ghe.com") => &ALL[2..],
        "127.0.0.1" | "localhost" | "[::1]" => &ALL[..],
        _ => &ALL[..2],
    };
    let set = |name: &&'static str| {
        Some((std::env::var(name).ok().filter(|token| !token.trim().is_empty())?, Some(*name)))
    };
    let from_gh = || Some((output("gh", &["auth", "token", "--hostname", host])?, None));
    variables.iter().find_map(set).or_else(from_gh).with_context(|| {
        format!("there is no login for {host}; run `gh auth login --hostname {host} --scopes project,workflow`, or set {}", variables[0])
    })
}

/// `OWNER/NAME`, from `--repo` or else the `origin` remote.
pub fn repository_name(host: &Host, repo: Option<&str>) -> anyhow::Result<String> {
    let given = repo.map(str::to_owned).or_else(|| output("git", &["config", "remote.origin.url"]));
    let given = given
        .context("there is no `origin` remote here; name the repository with --repo OWNER/NAME")?;
    // The host in an SSH address may be an alias, so only a web address is compared.
    if let Some(url) = url::Url::parse(&given).ok().filter(|url| url.scheme().starts_with("http")) {
        let (origin, web) = (url.origin().ascii_serialization(), host.web()?);
        ensure!(
            origin == web || host.api_url.is_some(),
            "the repository is on {origin}, not {web}; add --host {origin}, or --repo OWNER/NAME"
        );
    }
    let path = given.trim_end_matches('/');
    let mut parts = path.strip_suffix(".git").unwrap_or(path).rsplit(['/', ':']);
    let is_name = |part: &&str| {
        !matches!(*part, "" | "." | "..")
            && part.chars().all(|c| c.is_ascii_alphanumeric() || "._-".contains(c))
    };
    let names = parts.next().filter(is_name).zip(parts.next().filter(is_name));
    let (name, owner) =
        names.context("cannot tell which repository is meant; name it with --repo OWNER/NAME")?;
    Ok(format!("{owner}/{name}"))
}

/// The top of the checkout that the current directory is in.
pub fn checkout() -> anyhow::Result<PathBuf> {
    let root = output("git", &["rev-parse", "--show-toplevel"]);
    root.map(PathBuf::from)
        .context("this is not a git checkout; run this in a clone of the repository")
}

fn output(program: &str, arguments: &[&str]) -> Option<String> {
    let output = Command::new(program).args(arguments).stdin(Stdio::null()).output().ok()?;
    let text = String::from_utf8(output.stdout).ok()?.trim().to_owned();
    (output.status.success() && !text.is_empty()).then_some(text)
}

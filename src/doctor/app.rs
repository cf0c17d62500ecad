//! The App's side: its clock and key, and the installation with its permissions and quota.

use jiff::SignedDuration;

use super::{Doctor, Finding, Outcome, Reached};
use crate::github::{BoardAccess, Client, Coverage, Error, Repo, Switches};

/// The App's token leaves a minute's room on either side.
const SKEW_FAULT: SignedDuration = SignedDuration::from_secs(60);
const SKEW_WARNING: SignedDuration = SignedDuration::from_secs(10);

/// The App's client and its slug.
type SignedIn = (Client, String);

impl Doctor {
    pub(super) async fn clock(&self) -> Outcome {
        let anyone = Client::with_token(self.endpoint.clone(), "", self.clock);
        let before = self.clock.now();
        let theirs = anyone.time().await?;
        // GitHub read its clock at some moment of the exchange, so a slow answer is no skew.
        let ours = theirs.clamp(before, self.clock.now().max(before));
        let skew = ours.duration_since(theirs);
        if skew.abs() < SKEW_WARNING {
            return Ok(("agrees with GitHub's".into(), Vec::new()));
        }
        let side = if skew.is_positive() { "ahead of" } else { "behind" };
        let problem =
            format!("This machine's clock is {} s {side} GitHub's.", skew.abs().as_secs());
        let finding = if skew.abs() < SKEW_FAULT { Finding::warning } else { Finding::fault };
        Err(finding("clock-wrong", problem, "Switch on the system's time synchronisation."))
    }

    pub(super) async fn sign_in(&self) -> Result<SignedIn, Finding> {
        let credentials = self.credentials.clone().map_err(|why| {
            let fix = "Run `beltline setup`, or give the App's .pem file with --private-key-file.";
            Finding::fault("key-unreadable", why, fix)
        })?;
        let client = Client::as_app(self.endpoint.clone(), credentials, self.clock);
        match client.app_slug().await {
            Ok(slug) => Ok((client, slug)),
            Err(error @ (Error::Refused { .. } | Error::SignIn(_))) => Err(Finding::fault(
                "key-refused",
                format!("The App's id and key are refused: {error}."),
                "Mend the clock if it is wrong. Else check the App's id, and make a new private key in its settings.",
            )),
            Err(error) => Err(Finding::fault(
                "github-unreachable",
                format!("The App cannot sign in: {error}."),
                "Check --host, the network and any proxy.",
            )),
        }
    }

    /// With a client of its own.
    pub(super) async fn installation(
        &self,
        (app, slug): &SignedIn,
    ) -> Result<(Coverage, Client), Finding> {
        let coverage = app.coverage(&self.repository).await?.ok_or_else(|| {
            Finding::fault(
                "not-installed",
                format!("The App {slug} is not installed on {}.", self.repository),
                "Check the repository's name. In the App's settings choose Install App, and include this repository.",
            )
        })?;
        if coverage.installation.suspended_at.is_some() {
            let fix = format!("Unsuspend it at {}", coverage.html_url);
            return Err(Finding::fault("suspended", "The installation is suspended.", fix));
        }
        let client = app.installation(coverage.installation.id);
        Ok((coverage, client))
    }

    pub(super) async fn reach(
        &self,
        (_, slug): &SignedIn,
        (coverage, client): &(Coverage, Client),
    ) -> Result<Reached, Finding> {
        let (bot, switches) =
            tokio::try_join!(client.bot(slug), client.switches(&self.repository))?;
        let (id, name) = (switches.node_id.clone(), switches.full_name.clone());
        let token = self.board_token.as_deref().filter(|token| !token.trim().is_empty());
        let with_token = |token| Client::with_token(self.endpoint.clone(), token, self.clock);
        let boards = match coverage.installation.is_personal() {
            true => BoardAccess::Personal(token.map(with_token)),
            false => BoardAccess::App,
        };
        Ok(Reached { repo: Repo::new(client.clone(), id, name, bot).with_boards(boards), switches })
    }
}

pub(super) fn switches(switches: &Switches) -> Vec<Finding> {
    let fix = |what: &str| format!("{what} at {}/settings", switches.html_url);
    let archived = switches
        .archived
        .then(|| Finding::fault("archived", "The repository is archived.", fix("Unarchive it")));
    let no_issues = (!switches.has_issues).then(|| {
        Finding::fault(
            "issues-off",
            "The repository has no issues, and cards are issues.",
            fix("Switch Issues on"),
        )
    });
    archived.into_iter().chain(no_issues).collect()
}

pub(super) fn permissions(coverage: &Coverage) -> (String, Vec<Finding>) {
    let lacks = coverage.installation.lacks();
    let finding = (!lacks.is_empty()).then(|| {
        Finding::fault(
            "permission-missing",
            format!("The App lacks `{}`.", lacks.join("`, `")),
            format!("Grant that in the App's settings, then accept it at {}", coverage.html_url),
        )
    });
    ("all are granted".into(), Vec::from_iter(finding))
}

pub(super) async fn quota(installation: &Client) -> Outcome {
    let Some(quotas) = installation.quotas().await? else {
        return Ok(("this server has no rate limits".into(), Vec::new()));
    };
    let (mut notes, mut findings) = (Vec::new(), Vec::new());
    for (what, quota) in [("requests", Some(quotas.core)), ("GraphQL points", quotas.graphql)] {
        let Some(quota) = quota else { continue };
        let left = format!("{} of {} {what}", quota.remaining, quota.limit);
        let problem = format!("The installation has {left} left until {:.0}.", quota.reset);
        let fix = "Wait until then. If it happens again, lengthen `serve --sweep`, or look for another program that uses this App.";
        if quota.remaining == 0 {
            findings.push(Finding::fault("quota-spent", problem, fix));
        } else if quota.remaining < quota.limit / 5 {
            findings.push(Finding::warning("quota-low", problem, fix));
        }
        notes.push(left);
    }
    Ok((format!("{} are left", notes.join(" and ")), findings))
}

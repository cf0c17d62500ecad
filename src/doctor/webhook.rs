//! Whether the events that the App needs are sent, and whether they arrive.

use super::{Finding, Outcome};
use crate::github::{Client, Coverage, Hook};

type Read = Result<Option<Hook>, Finding>;

const POLLS: &str = "the App has no webhook, so `serve` polls";

fn known(hook: &Read) -> Result<Option<&Hook>, Finding> {
    hook.as_ref().map(Option::as_ref).map_err(Finding::clone)
}

pub(super) fn events(coverage: &Coverage, hook: &Read) -> Outcome {
    if known(hook)?.is_none() {
        return Ok((POLLS.into(), Vec::new()));
    }
    let missing = coverage.unsubscribed();
    if missing.is_empty() {
        return Ok(("all are subscribed to".into(), Vec::new()));
    }
    Err(Finding::fault(
        "event-missing",
        format!("The App is not sent `{}`.", missing.join("`, `")),
        "Subscribe in the App's settings, under Permissions & events.",
    ))
}

pub(super) async fn deliveries(app: &Client, hook: &Read) -> Outcome {
    let Some(hook) = known(hook)? else { return Ok((POLLS.into(), Vec::new())) };
    let mut findings = Vec::new();
    if hook.content_type.as_deref() != Some("json") {
        findings.push(Finding::fault(
            "webhook-not-json",
            "The webhook is sent as a form, and `serve` reads only JSON.",
            "Set `content_type` to `json` with `PATCH /app/hook/config`, signed in as the App.",
        ));
    }
    if hook.secret.as_deref().is_none_or(str::is_empty) {
        findings.push(Finding::fault(
            "webhook-unsigned",
            "The webhook has no secret, and `serve` refuses what is not signed.",
            "Set one in the App's settings, and give it to `serve` as BELTLINE_WEBHOOK_SECRET.",
        ));
    }
    let recent = match app.hook_deliveries().await {
        Ok(recent) => recent,
        Err(error) => {
            findings.push(error.into());
            return Ok((String::new(), findings));
        }
    };
    let failed = recent.iter().filter(|it| !(200..300).contains(&it.status_code)).count();
    let tally = format!("{failed} of the last {} deliveries failed", recent.len());
    findings.extend(match recent.first() {
        None => Some(Finding::unchecked(
            "no-deliveries",
            "GitHub has sent nothing lately, so nothing shows that webhooks arrive.",
            "See that the webhook is Active in the App's settings. Start `serve`, move a card, and ask again.",
        )),
        Some(last) if last.status_code == 401 => Some(Finding::fault(
            "webhook-secret-wrong",
            format!("{tally}. The newest was refused for its signature."),
            "Give `serve` the secret of the App's settings as BELTLINE_WEBHOOK_SECRET.",
        )),
        Some(last) if !(200..300).contains(&last.status_code) => Some(Finding::fault(
            "deliveries-failing",
            format!("{tally}. The newest, at {:.0}: {}.", last.delivered_at, last.status),
            "Start `serve`, and see that the App's webhook address leads to its /webhook. Then move a card and ask again.",
        )),
        Some(_) if failed * 2 > recent.len() => Some(Finding::warning(
            "deliveries-failed",
            format!("{tally}, though the newest arrived."),
            "Nothing, if `serve` was stopped then: its sweep finds what it missed. Else look at its log and its proxy's.",
        )),
        Some(_) => None,
    });
    Ok((format!("{} of the last {} arrived", recent.len() - failed, recent.len()), findings))
}

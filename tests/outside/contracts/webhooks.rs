//! The sandbox's webhooks against GitHub's published schemas.

use std::collections::BTreeSet;

use serde_json::json;

use super::{judge, stories};

/// Each event that the sandbox sends, with its actions.
const SENT: &[(&str, &str)] = &[
    ("check_run", "completed created"),
    ("installation", "created deleted new_permissions_accepted"),
    ("installation_repositories", "added removed"),
    ("issue_comment", "created deleted edited"),
    ("issue_dependencies", "blocked_by_added blocked_by_removed blocking_added blocking_removed"),
    ("issues", "closed deleted edited labeled opened reopened transferred unlabeled"),
    ("member", "added edited removed"),
    ("projects_v2_item", "archived converted created deleted edited restored"),
    ("pull_request", "closed converted_to_draft edited labeled opened"),
    ("pull_request", "ready_for_review reopened synchronize unlabeled"),
    ("pull_request", "dequeued enqueued"),
    ("pull_request_review", "dismissed submitted"),
    ("push", ""),
    ("status", ""),
    ("sub_issues", "parent_issue_added parent_issue_removed sub_issue_added sub_issue_removed"),
    ("workflow_run", "completed in_progress requested"),
];

#[test]
fn every_kind_of_webhook_that_the_sandbox_sends_fits_its_published_schema() {
    let webhooks = &stories::recording().webhooks;
    let findings = judge("webhooks", webhooks);
    assert!(findings.is_empty(), "{findings:#?}");

    let recorded: BTreeSet<_> = webhooks
        .iter()
        .map(|it| (it.event, it.payload["action"].as_str().unwrap_or_default()))
        .collect();
    let sent =
        SENT.iter().flat_map(|(event, actions)| actions.split(' ').map(|action| (*event, action)));
    let missing: Vec<_> = sent.filter(|kind| !recorded.contains(kind)).collect();
    assert!(missing.is_empty(), "add a story to stories.rs that causes {missing:?}");
}

#[test]
fn the_judge_finds_each_kind_of_planted_mistake() {
    let mut webhooks = stories::recording().webhooks.iter();
    let good = webhooks.find(|it| it.payload["changes"]["field_value"].is_object()).unwrap();
    let mistakes = [
        ("/action", json!("polished")),
        ("/projects_v2_item/content_type", json!("Card")),
        ("/projects_v2_item/created_at", json!("yesterday")),
        ("/sender", json!({})),
        // The fault that is set aside here lets in null, and nothing else.
        ("/changes/field_value/from", json!({ "name": "Todo" })),
    ];
    let mistakes = mistakes.map(|(place, value)| {
        let mut webhook = good.clone();
        *webhook.payload.pointer_mut(place).unwrap() = value;
        webhook
    });
    let findings = judge("webhooks", &mistakes);
    for expected in [
        "projects-v2-item-polished: no such webhook",
        "/content_type must be equal to one of the allowed values",
        "/created_at must match format \"date-time\"",
        "/sender must have required property 'login'",
        "/from must have required property 'id'",
    ] {
        assert!(findings.iter().any(|it| it.ends_with(expected)), "{expected}: {findings:#?}");
    }
}

//! The sandbox takes a manifest only as GitHub would.

use std::time::Duration;

use beltline::clock::Clock;
use beltline::sandbox::world::{Error, Manifest, ORG, Visibility, WRITER};
use beltline::sandbox::{AppKey, Sandbox};
use serde_json::{Value, json};

use super::{Desk, browser};

fn manifest() -> Value {
    json!({
        "name": "Mine", "url": "https://example.com", "redirect_url": "http://127.0.0.1/back",
        "hook_attributes": { "url": "https://example.com/webhook" },
        "default_permissions": { "issues": "read" }, "default_events": ["issues"],
    })
}

fn registered(clock: Clock) -> (Sandbox, String) {
    let sandbox = Sandbox::new(clock, AppKey::shared()).unwrap();
    sandbox.world().remove_app();
    assert_eq!(sandbox.world().install(ORG, None), Err(Error::NotFound));
    let manifest = Manifest::read(&manifest().to_string()).unwrap();
    let code = sandbox.world().register_app(ORG, manifest).unwrap();
    (sandbox, code)
}

#[test]
fn each_mistake_in_a_manifest_is_refused_by_name() {
    for (key, value, why) in [
        ("url", Value::Null, "missing field `url`"),
        ("redirect_url", json!("back"), "Redirect url must be a valid URL"),
        ("hook_attributes", json!({ "active": false }), "missing field `url`"),
        ("hook_attributes", Value::Null, "Hook url cannot be blank"),
        ("hook_attributes", json!({ "url": "http://localhost:3000" }), "isn't reachable"),
        ("default_permissions", json!({ "boards": "read" }), "unknown variant `boards`"),
        ("default_permissions", json!({ "issues": "admin" }), "not included in the list"),
        ("default_events", json!(["push"]), "not supported by permissions: push"),
        ("default_events", json!(["installation"]), "unsupported: installation"),
    ] {
        let mut manifest = manifest();
        manifest[key] = value;
        manifest.as_object_mut().unwrap().retain(|_, value| !value.is_null());
        let refusal = Manifest::read(&manifest.to_string()).err().unwrap().to_string();
        assert!(refusal.contains(why), "{refusal}");
    }
}

#[tokio::test(start_paused = true)]
async fn a_code_works_once_and_for_an_hour() {
    let start = || registered(Clock::starting_at(jiff::Timestamp::UNIX_EPOCH));
    let ((early, code), (late, late_code)) = (start(), start());
    tokio::time::advance(Duration::from_mins(59)).await;
    assert_eq!(early.world().redeem_manifest_code(&late_code), Err(Error::NotFound));
    assert!(early.world().redeem_manifest_code(&code).unwrap().is_some());
    assert_eq!(early.world().redeem_manifest_code(&code), Err(Error::NotFound));
    tokio::time::advance(Duration::from_mins(1)).await;
    assert_eq!(late.world().redeem_manifest_code(&late_code), Err(Error::NotFound));
}

#[test]
fn a_private_app_installs_on_its_owner_alone_and_hears_only_its_events() {
    let (sandbox, _) = registered(Clock::System);
    let mut world = sandbox.world();
    let repo = world.add_repo(ORG, "app", Visibility::Private).unwrap();
    let mut deliveries = world.subscribe();
    assert_eq!(world.install(WRITER.account(), None), Err(Error::NotFound));
    world.install(ORG, None).unwrap();
    let issue = world.create_issue(WRITER, repo, "One", "").unwrap();
    world.add_comment(WRITER, issue, "Two").unwrap();
    let heard: Vec<_> = std::iter::from_fn(|| Some(deliveries.try_recv().ok()?.event)).collect();
    assert_eq!(heard, ["installation", "issues"]);
}

#[tokio::test]
async fn another_site_can_propose_an_app_but_not_create_it() {
    let desk = Desk::new().await;
    let url = format!("{}/settings/apps/new", desk.sandbox.url());
    let proposal = browser::post(&url, &[("manifest", manifest().to_string())]);
    let page = browser::show(proposal.header("origin", "https://example.com")).await;
    assert_eq!(
        browser::show(page.form().header("origin", "https://example.com")).await.status,
        403
    );
    assert!(!desk.sandbox.world().has_app());
}

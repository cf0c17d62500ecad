//! Credentials and permissions.

use std::time::Duration;

use beltline::sandbox::world::{APP_ID, Level, OUTSIDER, READER};
use jsonwebtoken::{Algorithm, EncodingKey, Header};

use super::*;

/// A JWT whose times are so many seconds from now.
fn jwt(site: &Site, issuer: u64, issued: i64, expires: i64) -> String {
    let now = site.sandbox.clock().now().as_second();
    let key = EncodingKey::from_rsa_pem(site.sandbox.app_key().pem().as_bytes()).unwrap();
    let claims = json!({ "iss": issuer, "iat": now + issued, "exp": now + expires });
    jsonwebtoken::encode(&Header::new(Algorithm::RS256), &claims, &key).unwrap()
}

async fn mint(site: &Site, body: Value) -> Reply {
    let line = format!("POST /app/installations/{}/access_tokens", site.installation);
    site.call(&jwt(site, APP_ID, -60, 540), &line, body).await
}

#[tokio::test(start_paused = true)]
async fn a_jwt_must_be_the_apps_signed_and_short_lived() {
    let site = Site::new();
    let good = jwt(&site, APP_ID, -60, 540);
    assert_eq!(site.get(&good, "/app").await.expect(200)["slug"], "beltline");

    site.get(&jwt(&site, APP_ID, -60, 601), "/app").await.refused(401, "too far in the future");
    site.get(&jwt(&site, APP_ID, -60, 0), "/app").await.refused(401, "'exp'");
    site.get(&jwt(&site, APP_ID, 5, 540), "/app").await.refused(401, "'iat'");
    let other = jwt(&site, 1, -60, 540);
    site.get(&other, "/app").await.refused(401, "Integration not found");
    let wrongly_signed =
        format!("{}.{}", good.rsplit_once('.').unwrap().0, other.rsplit_once('.').unwrap().1);
    site.get(&wrongly_signed, "/app").await.refused(401, "could not be decoded");
    site.get(&good, "~/issues").await.refused(401, "Bad credentials");
    site.get(&site.app, "/app/installations").await.expect(401);
}

#[tokio::test(start_paused = true)]
async fn an_installation_token_is_long_and_lasts_an_hour() {
    let site = Site::new();
    let minted = mint(&site, Value::Null).await.expect(201);
    let token = minted["token"].as_str().unwrap();
    assert_eq!((token.len(), &minted["expires_at"]), (520, &json!("2030-01-01T01:00:00Z")));

    tokio::time::advance(Duration::from_secs(3599)).await;
    site.get(token, "~").await.expect(200);
    tokio::time::advance(Duration::from_secs(1)).await;
    site.get(token, "~").await.refused(401, "Bad credentials");
}

#[tokio::test]
async fn a_token_reaches_only_what_was_granted_and_asked_for() {
    let site = Site::new();
    site.sandbox.world().add_repo(ORG, "other", Visibility::Private).unwrap();
    site.get(&site.app, "/repos/sandbox/other").await.expect(404);
    let listed = site.get(&site.app, "/installation/repositories").await.expect(200);
    assert_eq!(column(&listed["repositories"], "name"), json!(["app"]));

    mint(&site, json!({ "repositories": ["other"] })).await.expect(422);
    mint(&site, json!({ "permissions": { "workflows": "write" } })).await.expect(422);
    let narrow = mint(&site, json!({ "permissions": { "issues": "read" } })).await.expect(201);
    let narrow = narrow["token"].as_str().unwrap();
    site.get(narrow, "~/issues").await.expect(200);
    site.call(narrow, "POST ~/issues", json!({ "title": "No" }))
        .await
        .refused(403, "not accessible by integration");
    site.get(narrow, "~/contents/docs/a.md").await.expect(403);

    site.sandbox.world().uninstall(site.installation).unwrap();
    site.get(&site.app, "~").await.expect(401);
}

#[tokio::test]
async fn people_may_do_what_their_role_allows() {
    let site = Site::new();
    let reader = site.token(READER);
    site.open_issue().await;
    site.get(&site.token(OUTSIDER), "~/issues/1").await.expect(404);
    site.send(Request::get("/repos/sandbox/app").body(Body::empty()).unwrap()).await.expect(401);

    site.call(&reader, "POST ~/issues/1/comments", json!({ "body": "Hello" })).await.expect(201);
    site.call(&reader, "PATCH ~/issues/1", json!({ "state": "closed" })).await.expect(403);
    site.call(&reader, "POST ~/git/blobs", json!({ "content": "x" })).await.expect(403);
    site.call(&reader, "POST ~/actions/workflows/job.yml/dispatches", json!({ "ref": "main" }))
        .await
        .expect(403);
    site.get(&reader, "~/collaborators").await.expect(403);

    let writers = site.get(&site.app, "~/collaborators?permission=push").await.expect(200);
    assert_eq!(column(&writers, "login"), json!(["admin", "writer"]));
    for (login, role) in [("writer", "write"), ("reader", "read"), ("outsider", "none")] {
        assert_eq!(
            site.get(&site.app, &format!("~/collaborators/{login}/permission")).await.json["permission"],
            role
        );
    }
}

#[tokio::test]
async fn a_jobs_token_only_reads_sees_no_project_and_ends_with_the_run() {
    let site = Site::new();
    site.open_issue().await;
    let run = site.dispatch().await;
    let job = site.sandbox.world().start_run(run).unwrap();

    site.get(&job, "~/issues/1/comments").await.expect(200);
    site.call(&job, "POST ~/issues/1/comments", json!({ "body": "No" })).await.expect(403);
    site.get(&job, "~/actions/runs").await.expect(403);
    {
        let mut world = site.sandbox.world();
        let project = world.add_project(ORG, 1, "Board", &["Todo"]).unwrap();
        let sees = |token| {
            world.allow_project(world.authenticate(token).unwrap(), project, Level::Read).is_ok()
        };
        assert_eq!((sees(&site.app), sees(&job)), (true, false));
        world.finish_run(run, beltline::sandbox::world::Conclusion::Success).unwrap();
    }
    site.get(&job, "~/issues/1").await.expect(401);
}

#[tokio::test(start_paused = true)]
async fn the_request_log_names_the_actor_and_the_status() {
    let site = Site::new();
    site.get(&site.app, "/users/beltline%5Bbot%5D").await.expect(200);
    site.get(&site.writer, "~/no-such-route?page=2").await.expect(404);
    site.get(&site.writer, "/_sandbox/requests").await.expect(200);

    let at = 1_893_456_000.5;
    let expected = json!([
        { "at": at, "actor": "app", "method": "GET", "path": "/users/beltline%5Bbot%5D", "status": 200 },
        { "at": at, "actor": "user", "method": "GET", "path": "/repos/sandbox/app/no-such-route", "status": 404 },
    ]);
    assert_eq!(site.get(&site.writer, "/_sandbox/requests").await.json, expected);
}

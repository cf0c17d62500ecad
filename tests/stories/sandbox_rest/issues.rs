//! Issues, comments, paging and pull requests.

use std::time::Duration;

use super::*;

#[tokio::test]
async fn comments_are_limited_in_size_and_number_and_come_in_pages() {
    let site = Site::new();
    let issue = site.sandbox.world().create_issue(WRITER, site.repo, "A card", "").unwrap();
    let post =
        |body: String| site.call(&site.app, "POST ~/issues/1/comments", json!({ "body": body }));
    post("é".repeat(65_537)).await.refused(422, "maximum is 65536 characters");
    post(" ".into()).await.expect(422);
    post("é".repeat(65_536)).await.expect(201);
    for number in 2..=2_500 {
        site.sandbox.world().add_comment(WRITER, issue, &number.to_string()).unwrap();
    }
    post("One more".into()).await.refused(403, "more than 2500 comments");

    assert_eq!(site.get(&site.app, "~/issues/1/comments").await.json.as_array().unwrap().len(), 30);
    let page = site.get(&site.app, "~/issues/1/comments?per_page=500&page=24").await;
    assert_eq!(page.json[0]["body"], "2301");
    let next =
        page.header("link").strip_prefix('<').unwrap().split_once(">; rel=\"next\"").unwrap().0;
    let last = site.get(&site.app, next).await;
    assert_eq!(last.json[99]["body"], "2500");
    assert!(!last.header("link").contains("next"));
}

#[tokio::test(start_paused = true)]
async fn an_edited_comment_keeps_its_author_and_shows_in_since() {
    let site = Site::new();
    site.open_issue().await;
    let first = site
        .call(&site.app, "POST ~/issues/1/comments", json!({ "body": "first" }))
        .await
        .expect(201);
    site.call(&site.app, "POST ~/issues/1/comments", json!({ "body": "second" })).await.expect(201);
    tokio::time::advance(Duration::from_secs(10)).await;
    let line = format!("PATCH ~/issues/comments/{}", first["id"]);
    let edited = site.call(&site.writer, &line, json!({ "body": "edited" })).await.expect(200);
    assert_eq!(
        (&edited["user"]["login"], &edited["updated_at"]),
        (&json!("beltline[bot]"), &json!("2030-01-01T00:00:10Z"))
    );

    for (query, bodies) in [
        ("since=2030-01-01T00:00:10Z", json!(["edited"])),
        ("sort=updated", json!(["second", "edited"])),
        ("direction=desc", json!(["edited", "second"])),
    ] {
        assert_eq!(
            column(&site.get(&site.app, &format!("~/issues/comments?{query}")).await.json, "body"),
            bodies
        );
    }
}

#[tokio::test]
async fn an_unchanged_answer_is_not_sent_twice() {
    let site = Site::new();
    let first = site.get(&site.app, "~/issues").await;
    let again = || {
        let request =
            Request::get("/repos/sandbox/app/issues").header("if-none-match", first.header("etag"));
        site.send(
            request
                .header("authorization", format!("token {}", site.app))
                .body(Body::empty())
                .unwrap(),
        )
    };
    again().await.expect(304);
    site.open_issue().await;
    again().await.expect(200);
}

#[tokio::test]
async fn a_deleted_issue_is_gone_and_a_transferred_one_has_moved() {
    let site = Site::new();
    {
        let mut world = site.sandbox.world();
        let other = world.add_repo(ORG, "other", Visibility::Private).unwrap();
        let [deleted, moved] =
            ["One", "Two"].map(|title| world.create_issue(WRITER, site.repo, title, "").unwrap());
        world.delete_issue(WRITER, deleted).unwrap_err();
        world.delete_issue(ADMIN, deleted).unwrap();
        world.transfer_issue(WRITER, moved, other).unwrap();
    }
    site.get(&site.writer, "~/issues/1").await.expect(410);
    site.get(&site.writer, "~/issues/2").await.refused(301, "/repos/sandbox/other/issues/1");
    site.get(&site.app, "~/issues/2").await.expect(404);
}

#[tokio::test]
async fn a_pull_request_follows_its_branch_and_merges_only_when_it_can() {
    let site = Site::new();
    site.open_issue().await;
    let open = |head| {
        site.call(
            &site.app,
            "POST ~/pulls",
            json!({ "title": "T", "body": "Fixes #1.", "head": head, "base": "main" }),
        )
    };
    open("missing").await.expect(422);
    open("main").await.refused(422, "No commits between");
    let stale = site.commit("topic", "docs/a.md", "two\n");
    open("topic").await.expect(201);
    open("sandbox:topic").await.refused(422, "already exists");
    site.call(&site.app, "POST ~/pulls/2/reviews", json!({ "event": "APPROVE" }))
        .await
        .refused(422, "your own");

    let head = site.commit("topic", "b.md", "new\n");
    site.call(&site.writer, "PUT ~/pulls/2/merge", json!({ "sha": stale })).await.expect(409);
    site.commit("main", "docs/a.md", "three\n");
    assert_eq!(site.get(&site.app, "~/pulls/2").await.json["mergeable"], false);
    site.call(&site.writer, "PUT ~/pulls/2/merge", json!({})).await.expect(405);

    site.commit("main", "docs/a.md", "one\n");
    site.call(&site.writer, "PUT ~/pulls/2/merge", json!({ "sha": head })).await.expect(200);
    assert_eq!(site.get(&site.app, "~/contents/docs/a.md").await.json["content"], "dHdvCg==\n");
    assert_eq!(
        column(&site.get(&site.app, "~/pulls/2/files").await.json, "filename"),
        json!(["b.md", "docs/a.md"])
    );
    assert_eq!(site.get(&site.app, "~/issues/1").await.json["state"], "closed");
    site.call(&site.writer, "PATCH ~/pulls/2", json!({ "state": "open" })).await.expect(422);
}

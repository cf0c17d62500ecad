//! A story of protection, merges, teams and related issues, in which people call the routes.

use axum::body::Body;
use beltline::sandbox::world::{
    ADMIN, MergeMethod, ORG, Protection, RelationKind, TreeChange, WRITER,
};
use http::Request;
use serde_json::{Value, json};
use tower::ServiceExt;

use super::recording::Recorder;
use crate::shop::SMALLEST;

pub async fn people_protect_merge_and_relate(recorder: &mut Recorder) {
    let shop = recorder.closed(SMALLEST);
    let (repo, name) = (shop.repo, shop.world().repos[&shop.repo].full_name.clone());
    let [admin, writer] = [ADMIN, WRITER].map(|person| shop.world().user_token(person));
    let call = async |token: &str, line: &str, body: Value| {
        let (method, path) = line.split_once(' ').unwrap();
        let request = Request::builder()
            .method(method)
            .uri(path.replace('~', &format!("/repos/{name}")))
            .header("authorization", format!("Bearer {token}"));
        let body = if body.is_null() { Body::empty() } else { body.to_string().into() };
        let answer = shop.router.clone().oneshot(request.body(body).unwrap()).await.unwrap();
        assert!(answer.status().is_success(), "{line}: {}", answer.status());
    };
    let get = async |path: &str| call(&admin, &format!("GET {path}"), Value::Null).await;

    let [_, second] =
        ["Whole", "Part"].map(|it| shop.world().create_issue(WRITER, repo, it, "").unwrap());
    call(&writer, "POST ~/issues/1/sub_issues", json!({ "sub_issue_id": second })).await;
    call(&writer, "POST ~/issues/1/dependencies/blocked_by", json!({ "issue_id": second })).await;
    for path in ["1/sub_issues", "2/parent", "1/dependencies/blocked_by", "2/dependencies/blocking"]
    {
        get(&format!("~/issues/{path}")).await;
    }
    call(&writer, "DELETE ~/issues/1/sub_issue", json!({ "sub_issue_id": second })).await;
    call(&writer, &format!("DELETE ~/issues/1/dependencies/blocked_by/{second}"), Value::Null)
        .await;
    assert_eq!(shop.world().relating(second, RelationKind::BlockedBy).count(), 0);

    shop.world().set_team(ORG, "leads", &[WRITER.account()]).unwrap();
    get("/orgs/sandbox/teams/leads/memberships/writer").await;

    for branch in ["topic", "main"] {
        let files = [TreeChange::file(&format!("{branch}.txt"), "text\n")];
        shop.world().commit_files(WRITER, repo, branch, "Add", &files).unwrap();
    }
    call(&writer, "POST ~/merges", json!({ "base": "topic", "head": "main" })).await;
    call(&writer, "POST ~/pulls", json!({ "title": "Add", "head": "topic", "base": "main" })).await;
    let comments = json!([{ "path": "topic.txt", "line": 1, "body": "Why?" }]);
    call(&admin, "POST ~/pulls/3/reviews", json!({ "event": "APPROVE", "comments": comments }))
        .await;
    let (review, pull) = shop.world().reviews.values().map(|it| (it.id, it.pull)).next().unwrap();
    get(&format!("~/pulls/3/reviews/{review}/comments")).await;
    call(
        &admin,
        &format!("PUT ~/pulls/3/reviews/{review}/dismissals"),
        json!({ "message": "Old" }),
    )
    .await;

    let rules = json!({
        "required_status_checks": { "strict": true, "contexts": ["test"] }, "enforce_admins": true,
        "required_pull_request_reviews": { "required_approving_review_count": 1 }, "restrictions": null,
    });
    call(&admin, "PUT ~/branches/main/protection", rules).await;
    get("~/branches/main/protection").await;
    call(&admin, "DELETE ~/branches/main/protection", Value::Null).await;

    let queue = Protection { queue: Some(MergeMethod::Squash), ..Protection::default() };
    shop.world().set_protection(ADMIN, repo, "main", Some(queue)).unwrap();
    shop.world().enqueue_pull(WRITER, pull, None).unwrap();
    get("~/pulls/3/merge").await;
}

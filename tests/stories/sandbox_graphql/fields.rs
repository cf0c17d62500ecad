//! The schema and the resolvers agree: what one declares, the other answers.

use beltline::sandbox::world::{IssueChange, LineComment, ReviewState, WRITER};
use serde_json::Value;

use super::{Site, query};

#[tokio::test]
async fn every_declared_field_without_a_required_argument_has_an_answer() {
    let site = Site::new();
    let (issue, _) = site.card("One", Some("Todo"));
    let pull = site.pull(false);
    {
        let mut world = site.sandbox.world();
        world.add_draft(WRITER, site.project, "Idea", "").unwrap();
        world.add_labels(WRITER, issue, &["bug".into()]).unwrap();
        let [_, deleted] = ["a", "b"].map(|body| world.add_comment(WRITER, issue, body).unwrap());
        world.delete_comment(WRITER, deleted).unwrap();
        world
            .update_issue(
                WRITER,
                issue,
                IssueChange { title: Some("Two".into()), ..Default::default() },
            )
            .unwrap();
        world.close_issue(WRITER, issue).unwrap();
        world.reopen_issue(WRITER, issue).unwrap();
        let line = LineComment { path: "docs/a.md".into(), line: Some(1), body: "Why?".into() };
        world.add_review(WRITER, pull, ReviewState::Commented, "", vec![line]).unwrap();
    }
    let issue = "repository(owner: \"sandbox\", name: \"app\") { issue(number: 1) {";
    let pull = "repository(owner: \"sandbox\", name: \"app\") { pullRequest(number: 2) {";
    let repo = "repository(owner: \"sandbox\", name: \"app\") {";
    let board = "organization(login: \"sandbox\") { projectV2(number: 1) {";
    let items = &format!("{board} items(first: 9) {{ nodes {{");
    let values = "ProjectV2ItemFieldSingleSelectValue ProjectV2ItemFieldTextValue";
    let events = "IssueComment ClosedEvent ReopenedEvent RenamedTitleEvent CommentDeletedEvent";
    for (base, path, kinds) in [
        ("", "rateLimit {", "RateLimit"),
        ("", "viewer {", "User"),
        (repo, "", "Repository"),
        (repo, "owner {", "Organization"),
        (repo, "defaultBranchRef {", "Ref"),
        (repo, "defaultBranchRef { target {", "Commit"),
        (repo, "object(expression: \"HEAD:docs\") {", "Tree"),
        (repo, "object(expression: \"HEAD:docs\") { ... on Tree { entries {", "TreeEntry"),
        (repo, "object(expression: \"HEAD:docs/a.md\") {", "Blob"),
        (issue, "", "Issue"),
        (issue, "labels(first: 9) { nodes {", "Label"),
        (issue, "timelineItems(first: 9) {", "IssueTimelineItemsConnection"),
        (issue, "timelineItems(first: 9) { nodes {", events),
        (pull, "", "PullRequest"),
        (pull, "reviews(last: 9) { nodes {", "PullRequestReview"),
        (
            pull,
            "reviews(last: 9) { nodes { comments(last: 9) { nodes {",
            "PullRequestReviewComment",
        ),
        (board, "", "ProjectV2"),
        (board, "fields(first: 9) { nodes {", "ProjectV2Field ProjectV2SingleSelectField"),
        (items, "", "ProjectV2Item"),
        (items, "content {", "DraftIssue"),
        (items, "fieldValues(first: 9) { nodes {", values),
    ] {
        let open = format!("{base} {path}");
        let place = format!("{open} _ {}", "}".repeat(open.matches('{').count()));
        for kind in kinds.split(' ') {
            let fields = format!(
                "... on {kind} {{ reached: __typename {} }}",
                all_fields(&site, kind).await
            );
            let answer = site.ask(&site.app, &query(&place, &fields)).await;
            assert_eq!(answer["errors"], Value::Null, "{kind}");
            assert!(answer.to_string().contains("reached"), "no {kind} in {answer}");
        }
    }
}

async fn all_fields(site: &Site, kind: &str) -> String {
    let shape = "fields { name args { type { kind } } type { ...K ofType { ...K ofType { ...K ofType { ...K } } } } }";
    let asking =
        format!(r#"{{ __type(name: "{kind}") {{ {shape} }} }} fragment K on __Type {{ kind }}"#);
    let answer = site.ask(&site.app, &asking).await;
    let fields = answer["data"]["__type"]["fields"].as_array().unwrap().iter();
    let select = |field: &Value| {
        let leaf = ["SCALAR", "ENUM"].iter().any(|kind| field["type"].to_string().contains(kind));
        format!("{} {} ", field["name"].as_str().unwrap(), if leaf { "" } else { "{ __typename }" })
    };
    fields.filter(|field| !field["args"].to_string().contains("NON_NULL")).map(select).collect()
}

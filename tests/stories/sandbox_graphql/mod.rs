//! The sandbox's GraphQL is as strict as GitHub's, and has its oddities.

mod fields;

use std::time::Duration;

use axum::body::Body;
use beltline::clock::Clock;
use beltline::sandbox::world::{
    ADMIN, Caller, IssueId, ItemId, MergeRequest, NewPull, ORG, OUTSIDER, ProjectId, READER,
    RepoId, TreeChange, Visibility, WRITER,
};
use beltline::sandbox::{AppKey, Sandbox};
use http_body_util::BodyExt;
use serde_json::{Value, json};
use tower::ServiceExt;

const BOARD: &str = r#"organization(login: "sandbox") { projectV2(number: 1) { _ } }"#;
const REPO: &str = r#"repository(owner: "sandbox", name: "app") { _ }"#;
const WORKFLOW: &str = "on: workflow_dispatch\njobs: { a: { runs-on: x, steps: [run: date] } }";

/// A private repository with the App installed, and a board with no cards.
struct Site {
    sandbox: Sandbox,
    repo: RepoId,
    project: ProjectId,
    /// The App's installation token.
    app: String,
}

impl Site {
    fn new() -> Self {
        let clock = Clock::starting_at("2030-01-01T00:00:00Z".parse().unwrap());
        let sandbox = Sandbox::new(clock, AppKey::shared()).unwrap();
        let mut world = sandbox.world();
        let repo = world.add_repo(ORG, "app", Visibility::Private).unwrap();
        let files = [
            TreeChange::file("docs/a.md", "one"),
            TreeChange::file(".github/workflows/job.yml", WORKFLOW),
        ];
        world.commit_files(ADMIN, repo, "main", "Start", &files).unwrap();
        let project = world.add_project(ORG, 1, "Board", &["Todo", "In Progress", "Done"]).unwrap();
        let installation = world.install(ORG, Some(&[repo])).unwrap();
        let app = world.installation_token(installation, None, None).unwrap().text;
        drop(world);
        Self { sandbox, repo, project, app }
    }

    fn card(&self, title: &str, column: Option<&str>) -> (IssueId, ItemId) {
        let mut world = self.sandbox.world();
        let issue = world.create_issue(WRITER, self.repo, title, "").unwrap();
        let item = world.add_item(WRITER, self.project, issue).unwrap();
        column.inspect(|column| world.move_item(WRITER, item, column).unwrap());
        (issue, item)
    }

    fn commit(&self, branch: &str, path: &str, content: &[u8]) {
        let (message, files) = (format!("Write {path}"), [TreeChange::file(path, content)]);
        self.sandbox.world().commit_files(WRITER, self.repo, branch, &message, &files).unwrap();
    }

    fn pull(&self, draft: bool) -> IssueId {
        self.commit("topic", "docs/a.md", b"two");
        let (title, head, base) = ("Change".into(), "topic".into(), "main".into());
        let new = NewPull { title, head, base, draft, body: String::new() };
        self.sandbox.world().create_pull(ADMIN, self.repo, new).unwrap()
    }

    fn token(&self, user: Caller) -> String {
        self.sandbox.world().user_token(user)
    }

    async fn post(&self, token: &str, body: String) -> (u16, Value) {
        let request = http::Request::post("/graphql")
            .header("authorization", format!("Bearer {token}"))
            .header("user-agent", "test");
        let request = request.body(Body::from(body)).unwrap();
        let response = self.sandbox.router().oneshot(request).await.unwrap();
        let status = response.status().as_u16();
        let body = response.into_body().collect().await.unwrap().to_bytes();
        (status, serde_json::from_slice(&body).unwrap())
    }

    async fn ask(&self, token: &str, query: &str) -> Value {
        let (status, answer) = self.post(token, json!({ "query": query }).to_string()).await;
        assert_eq!(status, 200, "{answer}");
        answer
    }

    /// What the App reads for `fields` at the `_` in `place`. Any error fails the test.
    async fn read(&self, place: &str, fields: &str) -> Value {
        let answer = self.ask(&self.app, &query(place, fields)).await;
        assert_eq!(answer["errors"], Value::Null, "{place} {fields}");
        let depth = place.split(" _ ").next().unwrap().matches('{').count();
        let inside = |value: &Value, _| value.as_object().unwrap().values().next().unwrap().clone();
        (0..depth).fold(answer["data"].clone(), |value, level| inside(&value, level))
    }

    async fn titles(&self, arguments: &str) -> Vec<String> {
        let title =
            r#"fieldValueByName(name: "Title") { ... on ProjectV2ItemFieldTextValue { text } }"#;
        let fields = format!("items(first: 100, {arguments}) {{ nodes {{ {title} }} }}");
        each(&self.read(BOARD, &fields).await["items"]["nodes"], "/fieldValueByName/text")
    }
}

fn query(place: &str, fields: &str) -> String {
    format!("{{ {} }}", place.replace(" _ ", &format!(" {fields} ")))
}

fn each(list: &Value, pointer: &str) -> Vec<String> {
    let text = |value: &Value| value.pointer(pointer).and_then(Value::as_str).map(String::from);
    list.as_array().into_iter().flatten().map(|value| text(value).unwrap_or_default()).collect()
}

fn error_types(answer: &Value) -> Vec<String> {
    each(&answer["errors"], "/type")
}

#[tokio::test]
async fn a_bad_request_is_refused_before_any_of_it_runs() {
    let site = Site::new();
    assert_eq!(site.post("wrong", "{}".into()).await.0, 401);
    assert_eq!(site.post(&site.app, "{".into()).await.0, 400);
    let deep = format!("{{ viewer {}", "{ a ".repeat(5_000));
    for bad in ["", "{ viewer { shoeSize } }", "query($id: ID!) { node(id: $id) { id } }", &deep] {
        let answer = site.ask(&site.app, bad).await;
        assert!(answer.get("data").is_none() && answer["errors"][0]["message"].is_string());
    }
}

#[tokio::test]
async fn a_list_needs_one_page_size_of_at_most_100() {
    let site = Site::new();
    for (fields, expected) in [
        ("issues { nodes { id } }", &["MISSING_PAGINATION_BOUNDARIES"][..]),
        ("issues { ... { edges { cursor } } }", &["MISSING_PAGINATION_BOUNDARIES"]),
        ("issues(first: 101) { nodes { id } }", &["EXCESSIVE_PAGINATION"]),
        ("issues(last: -1) { nodes { id } }", &["INVALID_PAGINATION"]),
        ("issues(first: 1, last: 1) { nodes { id } }", &["INVALID_PAGINATION"]),
        (r#"issues(first: 1, after: "x") { nodes { id } }"#, &["INVALID_CURSOR_ARGUMENTS"]),
        ("issues { totalCount }", &[]),
        ("issues(first: 100) { nodes { id } }", &[]),
        ("id issues(first: 101) @include(if: false) { nodes { id } }", &[]),
    ] {
        let answer = site.ask(&site.app, &query(REPO, fields)).await;
        assert_eq!(error_types(&answer), expected, "{fields}");
    }
}

#[tokio::test]
async fn a_query_is_weighed_by_what_it_could_fetch() {
    let site = Site::new();
    let asking = |values| {
        let items = format!(
            "projectItems(first: 50) {{ nodes {{ fieldValues(first: {values}) {{ totalCount }} }} }}"
        );
        let place = format!("rateLimit {{ cost nodeCount }} {REPO}");
        query(&place, &format!("issues(first: 100) {{ nodes {{ {items} }} }}"))
    };
    let answer = site.ask(&site.app, &asking(10)).await;
    assert_eq!(answer["data"]["rateLimit"], json!({ "cost": 51, "nodeCount": 55_100 }));
    assert_eq!(error_types(&site.ask(&site.app, &asking(100)).await), ["MAX_NODE_LIMIT_EXCEEDED"]);
}

#[tokio::test]
async fn what_is_missing_is_null_with_a_typed_error_beside_the_rest() {
    let site = Site::new();
    let (issue, _) = site.card("One", None);
    let repo =
        REPO.replace('_', r#"name issue(number: 9) { id } object(expression: "main:no") { oid }"#);
    let nodes = format!(r#"found: nodes(ids: ["I_no", "{}"]) {{ __typename }}"#, issue.node_id());
    let answer = site.ask(&site.app, &format!("{{ {nodes} {repo} }}")).await;
    assert_eq!(
        answer["data"],
        json!({
            "found": [null, { "__typename": "Issue" }],
            "repository": { "name": "app", "issue": null, "object": null },
        })
    );
    assert_eq!(error_types(&answer), ["NOT_FOUND", "NOT_FOUND"]);
    assert_eq!(answer["errors"][0]["path"], json!(["found", 0]));
    assert_eq!(answer["errors"][1]["path"], json!(["repository", "issue"]));
    assert_eq!(
        answer["errors"][1]["message"],
        "Could not resolve to an Issue with the number of 9."
    );

    for missing in [
        query(BOARD, r#"field(name: "status") { __typename }"#),
        query(REPO, r#"object(expression: "main") { ... on Commit { file(path: "no") { oid } } }"#),
        query(REPO, "pullRequest(number: 1) { id }"),
    ] {
        assert_eq!(error_types(&site.ask(&site.app, &missing).await), ["NOT_FOUND"], "{missing}");
    }
}

#[tokio::test]
async fn a_bots_login_is_bare_except_as_the_viewer() {
    let site = Site::new();
    let (issue, _) = site.card("One", None);
    let input = format!(r#"{{ subjectId: "{}", body: "Hi" }}"#, issue.node_id());
    let author = "commentEdge { node { author { __typename login } } }";
    let answer = site
        .ask(&site.app, &format!("mutation {{ addComment(input: {input}) {{ {author} }} }}"))
        .await;
    let author = &answer["data"]["addComment"]["commentEdge"]["node"]["author"];
    assert_eq!(*author, json!({ "__typename": "Bot", "login": "beltline" }));
    assert_eq!(site.read("viewer { _ }", "login").await["login"], "beltline[bot]");
}

#[tokio::test]
async fn a_job_reads_its_issue_but_no_project_and_an_outsider_neither() {
    let site = Site::new();
    let (_, item) = site.card("One", Some("Todo"));
    let job = {
        let mut world = site.sandbox.world();
        let run = world.dispatch(WRITER, site.repo, "job.yml", "main", &[].into()).unwrap();
        world.start_run(run).unwrap()
    };
    let issue = query(REPO, "issue(number: 1) { title projectItems { totalCount } }");
    assert_eq!(
        site.ask(&job, &issue).await["data"]["repository"]["issue"],
        json!({ "title": "One", "projectItems": { "totalCount": 0 } })
    );
    let outsider = site.token(OUTSIDER);
    assert_eq!(error_types(&site.ask(&outsider, &issue).await), ["NOT_FOUND"]);
    for token in [job, outsider] {
        for hidden in
            [query(BOARD, "id"), format!(r#"{{ node(id: "{}") {{ id }} }}"#, item.node_id())]
        {
            assert_eq!(error_types(&site.ask(&token, &hidden).await), ["NOT_FOUND"]);
        }
    }
}

#[tokio::test]
async fn a_card_from_a_repository_without_the_app_is_redacted() {
    let site = Site::new();
    {
        let mut world = site.sandbox.world();
        let other = world.add_repo(ORG, "other", Visibility::Private).unwrap();
        let issue = world.create_issue(WRITER, other, "Secret", "").unwrap();
        world.add_item(WRITER, site.project, issue).unwrap();
    }
    let fields =
        "items(first: 1) { nodes { type content { __typename } fieldValues { totalCount } } }";
    assert_eq!(
        site.read(BOARD, fields).await["items"]["nodes"],
        json!([{ "type": "REDACTED", "content": null, "fieldValues": { "totalCount": 0 } }])
    );
    assert_eq!(site.titles(r#"query: "secret""#).await, [""; 0]);
}

#[tokio::test]
async fn a_board_hides_archived_items_and_an_issue_lists_them() {
    let site = Site::new();
    let (_, item) = site.card("Old", None);
    site.card("New", None);
    site.sandbox.world().set_item_archived(WRITER, item, true).unwrap();
    assert_eq!(site.titles("").await, ["New"]);
    assert_eq!(site.titles("archivedStates: [ARCHIVED]").await, ["Old"]);
    let counts = "all: projectItems { totalCount } live: projectItems(includeArchived: false) { totalCount }";
    assert_eq!(
        site.read(REPO, &format!("issue(number: 1) {{ {counts} }}")).await["issue"],
        json!({ "all": { "totalCount": 1 }, "live": { "totalCount": 0 } })
    );
}

#[tokio::test]
async fn a_board_takes_its_filter_syntax() {
    let site = Site::new();
    site.card("A", Some("In Progress"));
    let (closed, _) = site.card("B", Some("Done"));
    site.card("C", None);
    site.sandbox.world().close_issue(WRITER, closed).unwrap();
    site.sandbox.world().add_draft(WRITER, site.project, "D", "").unwrap();
    for (filter, expected) in [
        (r#"status:"in progress""#, "A"),
        (r#"-status:"In Progress",Done"#, "CD"),
        ("is:issue is:open", "ACD"),
        ("is:draft", "D"),
        ("no:status -is:draft", "C"),
        ("repo:sandbox/app  has:status", "AB"),
        ("status:In Progress", ""),
        ("staus:Done", ""),
    ] {
        assert_eq!(site.titles(&format!("query: {filter:?}")).await.concat(), expected, "{filter}");
    }
}

#[tokio::test]
async fn a_cursor_keeps_its_place_when_an_entry_is_deleted() {
    let site = Site::new();
    let (issue, _) = site.card("One", None);
    let ids = ["a", "b", "c", "d", "e"]
        .map(|body| site.sandbox.world().add_comment(WRITER, issue, body).unwrap());
    let page = async |arguments: String| {
        let info = "pageInfo { startCursor endCursor hasPreviousPage hasNextPage }";
        let fields =
            format!("issue(number: 1) {{ comments({arguments}) {{ nodes {{ body }} {info} }} }}");
        let page = &site.read(REPO, &fields).await["issue"]["comments"];
        (each(&page["nodes"], "/body").concat(), page["pageInfo"].clone())
    };
    let (first, front) = page("first: 2".into()).await;
    let (last, back) = page("last: 2".into()).await;
    assert_eq!((&*first, &*last), ("ab", "de"));
    assert_eq!(
        [&front["hasNextPage"], &back["hasPreviousPage"], &back["hasNextPage"]],
        [true, true, false]
    );
    site.sandbox.world().delete_comment(WRITER, ids[1]).unwrap();
    assert_eq!(page(format!("first: 2, after: {}", front["endCursor"])).await.0, "cd");
    assert_eq!(page(format!("last: 5, before: {}", back["startCursor"])).await.0, "ac");
}

#[tokio::test(start_paused = true)]
async fn a_move_takes_write_access_and_shows_in_whole_seconds_under_its_first_mover() {
    let site = Site::new();
    let (_, item) = site.card("One", Some("Todo"));
    let status = site.sandbox.world().projects[&site.project].status().clone();
    let moving = |option: &str| {
        let ids = [site.project.node_id(), item.node_id(), status.id.node_id()];
        let [project, item, field] = &ids;
        format!(
            r#"mutation {{ moved: updateProjectV2ItemFieldValue(input: {{
                projectId: "{project}", itemId: "{item}", fieldId: "{field}",
                value: {{ singleSelectOptionId: "{option}" }}
            }}) {{ projectV2Item {{ fieldValueByName(name: "Status") {{
                ... on ProjectV2ItemFieldSingleSelectValue {{ name updatedAt creator {{ login }} }}
            }} }} }} }}"#
        )
    };
    let done = moving(&status.options[2].id);
    let refused = site.ask(&site.token(READER), &done).await;
    assert_eq!(
        (error_types(&refused), &refused["data"]),
        (vec!["FORBIDDEN".into()], &json!({ "moved": null }))
    );
    assert_eq!(error_types(&site.ask(&site.app, &moving("Done")).await), ["UNPROCESSABLE"]);

    tokio::time::advance(Duration::from_millis(2_900)).await;
    assert_eq!(
        site.ask(&site.app, &done).await["data"]["moved"]["projectV2Item"]["fieldValueByName"],
        json!({ "name": "Done", "updatedAt": "2030-01-01T00:00:02Z", "creator": { "login": "writer" } })
    );
}

#[tokio::test]
async fn the_mutations_of_one_request_run_in_order_and_fail_alone() {
    let site = Site::new();
    let pull = site.pull(true);
    let pull = site.sandbox.world().issues[&pull].node_id();
    let draft = site.sandbox.world().add_draft(WRITER, site.project, "Idea", "").unwrap().node_id();
    let input =
        format!(r#"input: {{ itemId: "{draft}", repositoryId: "{}" }}"#, site.repo.node_id());
    let convert = format!("convertProjectV2DraftIssueItemToIssue({input}) {{ item {{ type }} }}");
    let ready = format!(r#"markPullRequestReadyForReview(input: {{ pullRequestId: "{pull}" }})"#);
    let close = format!(r#"closeIssue(input: {{ issueId: "{pull}" }}) {{ issue {{ id }} }}"#);
    let all = format!(
        "mutation {{ a: {convert} b: {convert} c: {close} d: {ready} {{ pullRequest {{ isDraft }} }} }}"
    );
    let answer = site.ask(&site.app, &all).await;
    assert_eq!(error_types(&answer), ["UNPROCESSABLE", "NOT_FOUND"]);
    assert_eq!(
        answer["data"],
        json!({ "a": { "item": { "type": "ISSUE" } }, "b": null, "c": null, "d": { "pullRequest": { "isDraft": false } } })
    );
}

#[tokio::test]
async fn a_large_blob_is_truncated_and_a_binary_one_has_no_text() {
    let site = Site::new();
    site.commit("main", "large", &vec![b'x'; 600_000]);
    site.commit("main", "binary", b"\0\x01");
    let blob = async |path: &str| {
        let place = REPO.replace('_', &format!(r#"object(expression: "HEAD:{path}") {{ _ }}"#));
        site.read(&place, "... on Blob { text isTruncated isBinary }").await
    };
    assert_eq!(
        blob("binary").await,
        json!({ "text": null, "isTruncated": false, "isBinary": true })
    );
    let large = blob("large").await;
    assert!(large["isTruncated"] == true && large["text"].as_str().unwrap().len() < 600_000);
}

#[tokio::test]
async fn a_paths_history_holds_only_the_commits_that_changed_it() {
    let site = Site::new();
    let pull = site.pull(false);
    site.commit("main", "other", b"");
    site.sandbox.world().merge_pull(WRITER, pull, MergeRequest::default()).unwrap();
    let place = REPO.replace('_', "defaultBranchRef { target { _ } }");
    let fields = r#"... on Commit { history(first: 9, path: "docs") { nodes { message } } }"#;
    let commits = &site.read(&place, fields).await["history"]["nodes"];
    assert_eq!(each(commits, "/message"), ["Write docs/a.md", "Start"]);
}

//! Each of the sandbox's faults does what it says, to the App alone, for no longer than the lag.

use std::collections::BTreeSet;
use std::time::Duration;

use axum::routing::post;
use beltline::sandbox::world::{ADMIN, ItemId, NewPull, ORG, WRITER};
use beltline::sandbox::{Faults, Sink, Task};
use http::HeaderMap;
use serde_json::{Value, json};
use tokio::sync::mpsc::{self, UnboundedReceiver};
use tokio::time::{Instant, advance, timeout};

use crate::sandbox_rest::{Reply, Site};

const LAG: Duration = Duration::from_secs(20);
const DISPATCH: &str = "POST ~/actions/workflows/job.yml/dispatches";

/// Makes one fault certain, and stops the rest.
macro_rules! always {
    ($site:expr, $name:ident) => {
        $site.sandbox.set_faults(Faults { $name: 1.0, ..Faults::every(0.0) }, 1)
    };
}

/// A site whose issue 1 is a card in Todo.
fn board() -> (Site, ItemId) {
    let site = Site::new();
    let mut world = site.sandbox.world();
    let project = world.add_project(ORG, 1, "Board", &["Todo", "In Progress", "Done"]).unwrap();
    let issue = world.create_issue(WRITER, site.repo, "A card", "").unwrap();
    let item = world.add_item(WRITER, project, issue).unwrap();
    world.move_item(WRITER, item, "Todo").unwrap();
    drop(world);
    (site, item)
}

impl Site {
    async fn comment(&self) -> Reply {
        self.call(&self.app, "POST ~/issues/1/comments", json!({ "body": "Running" })).await
    }

    fn comments(&self) -> usize {
        self.sandbox.world().comments.len()
    }

    async fn graphql(&self, token: &str, query: &str) -> Reply {
        self.call(token, "POST /graphql", json!({ "query": query })).await
    }

    fn drag(&self, item: ItemId, column: &str) {
        self.sandbox.world().move_item(WRITER, item, column).unwrap();
    }

    /// Each webhook's GUID and the change that it tells of.
    fn hear(&self) -> (Task, UnboundedReceiver<(String, Value)>) {
        let (sender, heard) = mpsc::unbounded_channel();
        let receive = move |headers: HeaderMap, axum::Json(payload): axum::Json<Value>| async move {
            let guid = headers["x-github-delivery"].to_str().unwrap().to_owned();
            sender.send((guid, payload["changes"]["field_value"].clone())).unwrap();
        };
        let sink = Sink::Router(axum::Router::new().route("/webhook", post(receive)));
        (self.sandbox.send_webhooks(sink, "secret"), heard)
    }
}

#[tokio::test(start_paused = true)]
async fn webhooks_are_dropped_repeated_delayed_and_stripped() {
    let (site, item) = board();
    let (_sending, mut heard) = site.hear();
    always!(site, webhook_dropped);
    site.drag(item, "Done");
    assert!(timeout(LAG * 2, heard.recv()).await.is_err());
    assert!(!site.sandbox.webhooks_pending());

    always!(site, webhook_repeated);
    site.drag(item, "Todo");
    assert_eq!(heard.recv().await.unwrap(), heard.recv().await.unwrap());

    always!(site, webhook_delayed);
    site.drag(item, "Done");
    assert!(timeout(Duration::from_millis(1), heard.recv()).await.is_err());
    assert!(site.sandbox.webhooks_pending());
    assert_eq!(timeout(LAG, heard.recv()).await.unwrap().unwrap().1["to"]["name"], "Done");

    always!(site, edit_without_values);
    site.drag(item, "Todo");
    let change = heard.recv().await.unwrap().1;
    assert_eq!(Vec::from_iter(change.as_object().unwrap().keys()), ["field_node_id", "field_type"]);
}

#[tokio::test(start_paused = true)]
async fn a_reordered_webhook_follows_the_next_one_or_comes_after_the_lag() {
    let (site, item) = board();
    let (_sending, mut heard) = site.hear();
    always!(site, webhook_reordered);
    site.drag(item, "Done");
    assert!(timeout(LAG / 2, heard.recv()).await.is_err());
    site.sandbox.set_faults(Faults::default(), 0);
    site.drag(item, "Todo");
    let start = Instant::now();
    assert_eq!(heard.recv().await.unwrap().1["to"]["name"], "Todo");
    assert_eq!(heard.recv().await.unwrap().1["to"]["name"], "Done");
    assert_eq!(start.elapsed(), Duration::ZERO);

    always!(site, webhook_reordered);
    site.drag(item, "Done");
    heard.recv().await.unwrap();
    assert_eq!(start.elapsed(), LAG);
}

#[tokio::test(start_paused = true)]
async fn the_item_list_lags_beside_a_fresh_node() {
    let (site, item) = board();
    let status = "fieldValueByName(name: \"Status\") { ... on ProjectV2ItemFieldSingleSelectValue { name } }";
    let query = format!(
        "{{ node(id: \"{}\") {{ ... on ProjectV2Item {{ {status} project {{ items(first: 5) {{ nodes {{ {status} }} }} }} }} }} }}",
        item.node_id()
    );
    let columns = async |token| {
        let node = &site.graphql(token, &query).await.json["data"]["node"];
        [node, &node["project"]["items"]["nodes"][0]]
            .map(|item| item["fieldValueByName"]["name"].as_str().unwrap_or("absent").to_owned())
    };
    always!(site, item_list_lags);
    let mut listed = BTreeSet::new();
    for _ in 0..10 {
        site.drag(item, "Done");
        let [node, list] = columns(&site.app).await;
        assert_eq!(node, "Done");
        listed.insert(list);
        assert_eq!(columns(&site.writer).await, ["Done", "Done"]);
        advance(LAG).await;
        assert_eq!(columns(&site.app).await, ["Done", "Done"]);
        site.drag(item, "Todo");
        advance(LAG).await;
    }
    assert_eq!(Vec::from_iter(listed), ["Todo", "absent"]);
}

#[tokio::test(start_paused = true)]
async fn a_new_run_is_unlisted_or_not_found_for_a_while() {
    let site = Site::new();
    let look = async |run| {
        let listed = site.get(&site.app, "~/actions/runs").await.json["total_count"].as_u64();
        (listed.unwrap(), site.get(&site.app, &format!("~/actions/runs/{run}")).await.status)
    };
    always!(site, run_unlisted);
    let first = site.dispatch().await;
    assert_eq!(look(first).await, (0, 200));
    always!(site, run_not_found);
    let second = site.dispatch().await;
    assert_eq!(look(second).await, (0, 404));
    advance(LAG).await;
    assert_eq!(look(second).await, (2, 200));
}

#[tokio::test(start_paused = true)]
async fn reads_go_back_and_forth_in_time_but_never_beyond_the_lag() {
    let (site, _) = board();
    let query = "{ repository(owner: \"sandbox\", name: \"app\") { issue(number: 1) { comments(first: 1) { totalCount } } } }";
    let counts = async || {
        let rest = site.get(&site.app, "~/issues/1").await.json;
        let graphql = site.graphql(&site.app, query).await.json;
        [&rest["comments"], &graphql["data"]["repository"]["issue"]["comments"]["totalCount"]]
            .map(|count| count.as_u64().unwrap())
    };
    site.sandbox.set_faults(Faults { stale_read: 0.7, ..Faults::every(0.0) }, 1);
    assert_eq!(counts().await, [0, 0]);
    site.comment().await.expect(201);
    let mut seen = Vec::new();
    for _ in 0..40 {
        seen.push(counts().await);
    }
    for api in 0..2 {
        assert!(seen.windows(2).any(|pair| pair[0][api] > pair[1][api]), "{seen:?}");
    }
    advance(LAG).await;
    for _ in 0..40 {
        assert_eq!(counts().await, [1, 1]);
    }
}

#[tokio::test(start_paused = true)]
async fn the_answer_to_a_write_does_not_tell_whether_it_was_made() {
    let (site, _) = board();
    always!(site, write_refused);
    assert!(site.comment().await.status >= 500);
    let issue = site.sandbox.world().issues.keys().next().unwrap().node_id();
    let mutation = format!(
        "# A comment first\nmutation {{ addComment(input: {{ subjectId: \"{issue}\", body: \"x\" }}) {{ clientMutationId }} }}"
    );
    assert!(site.graphql(&site.app, &mutation).await.status >= 500);
    site.graphql(&site.app, "{ viewer { login } }").await.expect(200);
    advance(LAG).await;
    assert_eq!(site.comments(), 0);

    always!(site, write_answers_502);
    site.comment().await.expect(502);
    assert_eq!(site.comments(), 1);

    always!(site, write_hangs);
    assert!(timeout(LAG * 10, site.comment()).await.is_err());
    assert_eq!(site.comments(), 2);
}

#[tokio::test(start_paused = true)]
async fn a_late_write_lands_after_its_caller_has_gone_and_the_faults_have_stopped() {
    let (site, _) = board();
    always!(site, late_write_answers_502);
    site.comment().await.expect(502);
    always!(site, late_write_hangs);
    assert!(timeout(Duration::from_millis(1), site.comment()).await.is_err());
    site.sandbox.set_faults(Faults::default(), 0);
    assert_eq!(site.comments(), 0);
    let both = site.sandbox.until(|world| (world.comments.len() == 2).then_some(()));
    timeout(LAG, both).await.unwrap();
}

#[tokio::test(start_paused = true)]
async fn a_dispatch_answers_204_with_a_run_or_422_without() {
    let site = Site::new();
    let body = json!({ "ref": "main", "inputs": { "issue": "7" }, "return_run_details": true });
    always!(site, dispatch_answers_422);
    site.call(&site.app, DISPATCH, body.clone()).await.expect(422);
    assert_eq!(site.sandbox.world().runs.len(), 0);
    always!(site, dispatch_answers_204);
    assert_eq!(site.call(&site.app, DISPATCH, body).await.expect(204), Value::Null);
    assert_eq!(site.sandbox.world().runs.len(), 1);
}

#[tokio::test(start_paused = true)]
async fn partial_data_has_a_null_where_its_error_points() {
    let (site, _) = board();
    let query = "{ repository(owner: \"sandbox\", name: \"app\") { issue(number: 1) { title author { login } } } }";
    always!(site, partial_data);
    let mut seen = BTreeSet::new();
    for _ in 0..10 {
        let answer = site.graphql(&site.app, query).await.expect(200);
        seen.insert(json!([answer["errors"][0]["path"], answer["data"]]).to_string());
    }
    let without_author =
        json!({ "repository": { "issue": { "title": "A card", "author": null } } });
    let seen: Vec<Value> = seen.iter().map(|text| text.parse().unwrap()).collect();
    assert_eq!(
        json!(seen),
        json!([[["repository", "issue", "author"], without_author], [["repository"], { "repository": null }]])
    );
}

#[tokio::test(start_paused = true)]
async fn reads_are_refused_throttled_and_unsure_and_a_token_dies_early() {
    let site = Site::new();
    site.commit("topic", "a", "a");
    let pull = json!({ "title": "T", "head": "topic", "base": "main" });
    site.call(&site.app, "POST ~/pulls", pull).await.expect(201);
    let read = || site.get(&site.app, "~/pulls/1");
    assert_eq!(read().await.json["mergeable"], true);
    always!(site, mergeable_unknown);
    assert_eq!(read().await.json.get("mergeable"), Some(&Value::Null));

    always!(site, read_refused);
    assert!(read().await.status >= 500);

    always!(site, secondary_limit);
    let throttled = read().await;
    assert!(!throttled.headers.contains_key("retry-after"));
    throttled.refused(403, "secondary rate limit");

    always!(site, token_expires);
    read().await.refused(401, "Bad credentials");
    site.sandbox.set_faults(Faults::default(), 0);
    read().await.refused(401, "Bad credentials");
}

#[tokio::test(start_paused = true)]
async fn people_are_spared_and_jobs_are_not() {
    let site = Site::new();
    let run = site.dispatch().await;
    let job = site.sandbox.world().start_run(run).unwrap();
    site.sandbox.set_faults(Faults::every(1.0), 1);
    site.open_issue().await;
    site.get(&site.writer, "~/issues/1").await.expect(200);
    site.get(&job, "~/issues/1").await.refused(403, "secondary");
    let seen = site.sandbox.faults_seen();
    assert_eq!((seen["secondary_limit"], seen["write_hangs"]), (1, 0));
    assert_eq!(seen.values().sum::<u64>(), 1);
}

#[tokio::test(start_paused = true)]
async fn a_seed_gives_the_same_faults_again() {
    let play = async |seed| {
        let (site, _) = board();
        site.sandbox.set_faults(Faults { token_expires: 0.0, ..Faults::every(0.1) }, seed);
        let mut story = Vec::new();
        for _ in 0..30 {
            let status = timeout(LAG / 4, site.comment()).await.ok().map(|reply| reply.status);
            story.push((status, site.get(&site.app, "~/issues/1").await.json["comments"].clone()));
        }
        (story, site.sandbox.faults_seen())
    };
    assert_eq!(play(1).await, play(1).await);
    assert_ne!(play(1).await, play(2).await);
}

#[tokio::test(start_paused = true)]
async fn built_in_workflows_move_a_linked_card_and_a_closed_one_once_switched_on() {
    let (site, item) = board();
    site.commit("topic", "a", "a");
    let mut world = site.sandbox.world();
    let (project, issue) = (world.items[&item].project, world.items[&item].issue().unwrap());
    let column = |world: &beltline::sandbox::world::World| {
        world.column(&world.items[&item]).unwrap().name.clone()
    };
    world.close_issue(WRITER, issue).unwrap();
    world.reopen_issue(WRITER, issue).unwrap();
    assert_eq!(column(&world), "Todo");

    world.set_project_workflows(ADMIN, project, true).unwrap();
    let mut open_pull = |body: &str| {
        let [title, body, head, base] = ["T", body, "topic", "main"].map(String::from);
        let new = NewPull { title, body, head, base, draft: false };
        let pull = world.create_pull(WRITER, site.repo, new).unwrap();
        world.close_issue(WRITER, pull).unwrap();
        column(&world)
    };
    assert_eq!([open_pull("For #1"), open_pull("Fixes #1")], ["Todo", "In Progress"]);

    let mut webhooks = world.subscribe();
    world.close_issue(WRITER, issue).unwrap();
    assert_eq!(column(&world), "Done");
    let senders = [(); 2].map(|()| webhooks.try_recv().unwrap().payload["sender"]["login"].clone());
    assert_eq!(senders, ["writer", "github-project-automation[bot]"]);
}

//! The sandbox merges, protects and queues as GitHub does, and knows teams and related issues.

use beltline::sandbox::Faults;
use beltline::sandbox::world::{
    ADMIN, Caller, Conclusion, IssueId, LineComment, MergeMethod, NewPull, ORG, OUTSIDER,
    Protection, READER, Removal, ReviewId, ReviewState, WRITER,
};
use serde_json::{Value, json};

use crate::sandbox_rest::{Reply, Site};

impl Site {
    /// A pull request by the reader, from a new branch that writes one file.
    fn propose(&self, branch: &str, path: &str) -> IssueId {
        self.commit(branch, path, branch);
        let new = NewPull {
            title: branch.into(),
            head: branch.into(),
            base: "main".into(),
            ..NewPull::default()
        };
        self.sandbox.world().create_pull(READER, self.repo, new).unwrap()
    }

    fn protect(&self, rules: Protection) {
        self.sandbox.world().set_protection(ADMIN, self.repo, "main", Some(rules)).unwrap();
    }

    fn verdict(&self, by: Caller, pull: IssueId, state: ReviewState) -> ReviewId {
        self.sandbox.world().add_review(by, pull, state, "Seen", Vec::new()).unwrap()
    }

    fn tip(&self, branch: &str) -> String {
        self.sandbox.world().repos[&self.repo].branch(branch).unwrap().to_string()
    }

    fn node(&self, issue: IssueId) -> String {
        self.sandbox.world().issues[&issue].node_id()
    }

    async fn report(&self, commit: &str, name: &str, state: &str) {
        let body = json!({ "context": name, "state": state });
        self.call(&self.writer, &format!("POST ~/statuses/{commit}"), body).await.expect(201);
    }

    async fn merge_first(&self, body: Value) -> Reply {
        self.call(&self.app, "PUT ~/pulls/1/merge", body).await
    }

    async fn ask(&self, query: String) -> Value {
        self.call(&self.app, "POST /graphql", json!({ "query": query })).await.expect(200)
    }

    async fn select(&self, issue: IssueId, fields: &str) -> Value {
        let id = self.node(issue);
        let kind = if id.starts_with("PR") { "PullRequest" } else { "Issue" };
        let answer =
            self.ask(format!("{{ node(id: {id:?}) {{ ... on {kind} {{ {fields} }} }} }}")).await;
        assert_eq!(answer["errors"], Value::Null);
        answer["data"]["node"].clone()
    }

    async fn field(&self, issue: IssueId, name: &str) -> Value {
        self.select(issue, name).await[name].clone()
    }

    /// The entry's position, or the refusal.
    async fn enqueue(&self, pull: IssueId, head: &str) -> Value {
        let input = format!("pullRequestId: {:?}, expectedHeadOid: {head:?}", self.node(pull));
        let answer = self
            .ask(format!("mutation {{ it: enqueuePullRequest(input: {{ {input} }}) {{ mergeQueueEntry {{ position }} }} }}"))
            .await;
        let position = answer.pointer("/data/it/mergeQueueEntry/position");
        position.unwrap_or(&answer["errors"][0]["message"]).clone()
    }

    fn group(&self, pull: IssueId) -> String {
        self.sandbox
            .world()
            .queue_entry(pull)
            .unwrap()
            .1
            .group
            .as_ref()
            .unwrap()
            .head_sha
            .to_string()
    }
}

fn checked() -> Protection {
    Protection { checks: vec!["test".into()], ..Protection::default() }
}

#[tokio::test(start_paused = true)]
async fn each_method_makes_its_own_history_and_can_be_switched_off() {
    for (method, added, parents) in [("merge", 3, 2), ("squash", 1, 1), ("rebase", 2, 1)] {
        let site = Site::new();
        site.propose("topic", "a");
        let (head, base) = (site.commit("topic", "b", "b"), site.commit("main", "c", "c"));
        site.merge_first(json!({ "sha": base })).await.refused(409, "Head branch was modified");
        site.merge_first(json!({ "sha": head, "merge_method": method })).await.expect(200);
        let range = site.get(&site.app, &format!("~/compare/{base}...main")).await.expect(200);
        assert_eq!((&range["ahead_by"], &range["behind_by"]), (&json!(added), &json!(0)));
        assert_eq!(range["files"].as_array().unwrap().len(), 2);
        assert_eq!(range["commits"][added - 1]["parents"].as_array().unwrap().len(), parents);
    }
    let site = Site::new();
    let pull = site.propose("topic", "a");
    site.sandbox.world().set_merge_methods(ADMIN, site.repo, &[MergeMethod::Squash]).unwrap();
    site.merge_first(json!({})).await.refused(405, "Merge commits are not allowed");
    assert_eq!(
        site.select(
            pull,
            "repository { mergeCommitAllowed squashMergeAllowed rebaseMergeAllowed }"
        )
        .await["repository"],
        json!({ "mergeCommitAllowed": false, "squashMergeAllowed": true, "rebaseMergeAllowed": false })
    );
}

#[tokio::test(start_paused = true)]
async fn a_conflict_stops_every_merge_and_a_conflict_midway_stops_a_rebase() {
    let site = Site::new();
    let pull = site.propose("topic", "a");
    site.commit("main", "a", "main");
    assert_eq!(site.field(pull, "mergeable").await, "CONFLICTING");
    assert_eq!(site.field(pull, "mergeStateStatus").await, "DIRTY");
    site.merge_first(json!({})).await.refused(405, "not mergeable");
    let update = json!({ "base": "topic", "head": "main" });
    site.call(&site.app, "POST ~/merges", update).await.refused(409, "Merge conflict");
    site.commit("topic", "a", "main");
    site.merge_first(json!({ "merge_method": "rebase" })).await.refused(405, "can't be rebased");
    site.merge_first(json!({ "merge_method": "squash" })).await.expect(200);
}

#[tokio::test(start_paused = true)]
async fn required_checks_must_pass_on_a_head_that_is_up_to_date() {
    let site = Site::new();
    let pull = site.propose("topic", "a");
    site.commit("main", "b", "b");
    site.protect(Protection { strict: true, ..checked() });
    site.report(&site.tip("topic"), "test", "success").await;
    assert_eq!(site.field(pull, "mergeStateStatus").await, "BEHIND");
    site.merge_first(json!({})).await.expect(405);

    let update =
        || site.call(&site.app, "POST ~/merges", json!({ "base": "topic", "head": "main" }));
    assert_eq!(update().await.expect(201)["sha"], site.tip("topic"));
    update().await.expect(204);
    site.merge_first(json!({})).await.refused(405, "is expected");
    for (state, words) in [("pending", "is in progress"), ("failure", "is failing")] {
        site.report(&site.tip("topic"), "test", state).await;
        assert_eq!(site.field(pull, "mergeStateStatus").await, "BLOCKED");
        site.merge_first(json!({})).await.refused(405, words);
    }
    site.report(&site.tip("topic"), "test", "success").await;
    assert_eq!(site.field(pull, "mergeStateStatus").await, "CLEAN");
    site.report(&site.tip("topic"), "lint", "failure").await;
    assert_eq!(site.field(pull, "mergeStateStatus").await, "UNSTABLE");
    site.merge_first(json!({})).await.expect(200);
}

#[tokio::test(start_paused = true)]
async fn only_writers_standing_verdicts_decide_a_review() {
    let site = Site::new();
    site.commit("topic", "a", "a");
    let new = json!({ "title": "T", "head": "topic", "base": "main" });
    site.call(&site.app, "POST ~/pulls", new).await.expect(201);
    let pull = *site.sandbox.world().issues.keys().next().unwrap();
    let decision = || site.field(pull, "reviewDecision");
    site.verdict(READER, pull, ReviewState::Approved);
    assert_eq!(decision().await, Value::Null);
    site.protect(Protection { approvals: Some(1), dismiss_stale: true, ..Protection::default() });
    site.merge_first(json!({})).await.refused(405, "At least 1 approving review");

    site.verdict(WRITER, pull, ReviewState::Approved);
    site.verdict(WRITER, pull, ReviewState::Commented);
    assert_eq!(decision().await, "APPROVED");
    site.commit("topic", "a", "again");
    assert_eq!(decision().await, "REVIEW_REQUIRED");

    let objection = site.verdict(ADMIN, pull, ReviewState::ChangesRequested);
    site.verdict(WRITER, pull, ReviewState::Approved);
    assert_eq!(decision().await, "CHANGES_REQUESTED");
    site.merge_first(json!({})).await.expect(405);
    assert!(site.sandbox.world().dismiss_review(READER, objection).is_err());
    site.sandbox.world().dismiss_review(WRITER, objection).unwrap();
    site.merge_first(json!({})).await.expect(200);
}

#[tokio::test(start_paused = true)]
async fn a_protected_branch_refuses_direct_updates_and_binds_admins_only_if_asked() {
    let site = Site::new();
    let (admin, start) = (site.token(ADMIN), site.tip("main"));
    let ahead = site.commit("topic", "a", "a");
    let rules = |enforce_admins: bool| {
        json!({
            "required_status_checks": null, "required_pull_request_reviews": {},
            "enforce_admins": enforce_admins, "restrictions": null,
        })
    };
    let protect = |token, rules| site.call(token, "PUT ~/branches/main/protection", rules);
    let point = |token, sha: &str| {
        site.call(token, "PATCH ~/git/refs/heads/main", json!({ "sha": sha, "force": true }))
    };
    protect(&site.app, rules(true)).await.expect(403);
    protect(&admin, json!({ "enforce_admins": true })).await.expect(422);
    protect(&admin, rules(true)).await.expect(200);
    point(&site.app, &ahead).await.refused(422, "through a pull request");
    point(&admin, &ahead).await.expect(422);
    let merge = json!({ "base": "main", "head": "topic" });
    site.call(&site.app, "POST ~/merges", merge).await.refused(409, "through a pull request");
    protect(&admin, rules(false)).await.expect(200);
    point(&admin, &ahead).await.expect(200);
    point(&admin, &start).await.refused(422, "force-push");
}

#[tokio::test(start_paused = true)]
async fn the_queue_merges_in_order_what_passes_on_its_own_commit_and_drops_the_rest() {
    let site = Site::new();
    let branches = [("good", "a"), ("clash", "a"), ("red", "b"), ("pushed", "c")];
    let pulls @ [good, clash, red, pushed] = branches.map(|(name, path)| site.propose(name, path));
    site.protect(Protection { queue: Some(MergeMethod::Squash), ..checked() });
    let refusal = site.enqueue(good, &site.tip("good")).await;
    assert_eq!(refusal, "Pull request Required status check \"test\" is expected.");
    for (index, (branch, _)) in branches.into_iter().enumerate() {
        site.report(&site.tip(branch), "test", "success").await;
        assert!(
            site.enqueue(pulls[index], &site.tip("main")).await.to_string().contains("head oid")
        );
        assert_eq!(site.enqueue(pulls[index], &site.tip(branch)).await, index + 1);
    }
    assert_eq!(site.enqueue(good, &site.tip("good")).await, "Pull request is already in the queue");
    site.merge_first(json!({})).await.refused(405, "merge queue");

    let tried = site.group(good);
    site.report(&tried, "test", "success").await;
    assert_eq!(
        (site.tip("main"), site.field(good, "state").await),
        (tried.clone(), json!("MERGED"))
    );
    site.report(&site.group(red), "test", "failure").await;
    assert_eq!(site.field(pushed, "isInMergeQueue").await, true);
    site.commit("pushed", "c", "again");
    for pull in [clash, red, pushed] {
        assert_eq!(
            site.select(pull, "state isInMergeQueue").await,
            json!({ "state": "OPEN", "isInMergeQueue": false })
        );
    }
    assert_eq!(site.tip("main"), tried);
    assert_eq!(
        site.get(&site.app, "~/git/matching-refs/heads/gh-readonly-queue").await.json,
        json!([])
    );
}

#[tokio::test(start_paused = true)]
async fn a_workflow_on_merge_group_can_be_the_queues_required_check() {
    let site = Site::new();
    let workflow =
        "on: merge_group\njobs: { test: { runs-on: ubuntu-latest, steps: [run: date] } }";
    site.commit("main", ".github/workflows/queue.yml", workflow);
    let pull = site.propose("topic", "a");
    site.protect(Protection { queue: Some(MergeMethod::Rebase), ..checked() });
    site.report(&site.tip("topic"), "test", "success").await;
    assert_eq!(site.enqueue(pull, &site.tip("topic")).await, 1);

    let mut world = site.sandbox.world();
    let run = *world.runs.keys().next().unwrap();
    world.start_run(run).unwrap();
    let job = world.start_job(run, "test").unwrap();
    assert!(world.issues[&pull].is_open());
    world.finish_job(job, Conclusion::Success).unwrap();
    assert_eq!(world.repos[&site.repo].head(), Some(world.runs[&run].sha));
}

#[tokio::test(start_paused = true)]
async fn a_held_queue_merges_nothing_and_its_entries_can_be_taken_out() {
    let site = Site::new();
    let [ejected, dequeued, closed, kept] =
        ["a", "b", "c", "d"].map(|name| site.propose(name, name));
    assert_eq!(site.field(kept, "isMergeQueueEnabled").await, false);
    site.protect(Protection { queue: Some(MergeMethod::Merge), ..Protection::default() });
    site.sandbox.world().hold_queue(site.repo, true).unwrap();
    for pull in [ejected, dequeued, closed, kept] {
        site.sandbox.world().enqueue_pull(WRITER, pull, None).unwrap();
    }
    site.sandbox.world().eject_pull(ejected, Removal::CiTimeout).unwrap();
    site.sandbox.world().close_issue(WRITER, closed).unwrap();
    let id = site.node(dequeued);
    site.ask(format!(
        "mutation {{ dequeuePullRequest(input: {{ id: {id:?} }}) {{ clientMutationId }} }}"
    ))
    .await;
    assert_eq!(site.field(kept, "state").await, "OPEN");
    site.sandbox.world().hold_queue(site.repo, false).unwrap();
    for pull in [ejected, dequeued, closed, kept] {
        assert_eq!(site.field(pull, "merged").await, pull == kept);
    }
}

#[tokio::test(start_paused = true)]
async fn a_fault_makes_both_merge_fields_unknown() {
    let site = Site::new();
    let pull = site.propose("topic", "a");
    let read = || site.select(pull, "mergeable mergeStateStatus");
    assert_eq!(read().await, json!({ "mergeable": "MERGEABLE", "mergeStateStatus": "CLEAN" }));
    site.sandbox.set_faults(Faults { mergeable_unknown: 1.0, ..Faults::default() }, 1);
    assert_eq!(read().await, json!({ "mergeable": "UNKNOWN", "mergeStateStatus": "UNKNOWN" }));
}

#[tokio::test(start_paused = true)]
async fn a_move_is_in_the_timeline_unless_a_fault_loses_it() {
    let site = Site::new();
    let issue = site.sandbox.world().create_issue(WRITER, site.repo, "A card", "").unwrap();
    let project = site.sandbox.world().add_project(ORG, 1, "Board", &["Todo", "Done"]).unwrap();
    let item = site.sandbox.world().add_item(WRITER, project, issue).unwrap();
    for (column, status_event_missing) in [("Todo", 0.0), ("Done", 1.0), ("Todo", 0.0)] {
        site.sandbox.set_faults(Faults { status_event_missing, ..Faults::default() }, 1);
        site.sandbox.world().move_item(WRITER, item, column).unwrap();
    }
    let fields = "timelineItems(last: 5, itemTypes: [PROJECT_V2_ITEM_STATUS_CHANGED_EVENT]) {
        nodes { ... on ProjectV2ItemStatusChangedEvent { previousStatus status project { id } } } }";
    let event = |from| json!({ "previousStatus": from, "status": "Todo", "project": { "id": project.node_id() } });
    assert_eq!(
        site.select(issue, fields).await["timelineItems"]["nodes"],
        json!([event(""), event("Done")])
    );
}

#[tokio::test(start_paused = true)]
async fn a_reviews_own_comments_have_a_position_in_the_diff_but_no_line() {
    let site = Site::new();
    let pull = site.propose("topic", "docs/a.md");
    let comment = LineComment { path: "docs/a.md".into(), line: Some(1), body: "Why?".into() };
    let review = site
        .sandbox
        .world()
        .add_review(WRITER, pull, ReviewState::Commented, "", vec![comment])
        .unwrap();
    let own =
        site.get(&site.app, &format!("~/pulls/1/reviews/{review}/comments")).await.expect(200);
    assert_eq!((&own[0]["position"], own[0].get("line")), (&json!(2), None));
    assert_eq!(site.get(&site.app, "~/pulls/1/comments").await.json[0]["line"], 1);
}

#[tokio::test(start_paused = true)]
async fn a_team_is_seen_only_from_inside_and_loses_whoever_leaves_the_organisation() {
    let site = Site::new();
    assert!(site.sandbox.world().set_team(ORG, "leads", &[OUTSIDER.account()]).is_err());
    site.sandbox.world().set_team(ORG, "leads", &[WRITER.account()]).unwrap();
    let ask = async |token: &str, login: &str| {
        site.get(token, &format!("/orgs/sandbox/teams/leads/memberships/{login}")).await
    };
    assert_eq!(ask(&site.app, "writer").await.expect(200)["state"], "active");
    ask(&site.app, "reader").await.expect(404);
    ask(&site.token(OUTSIDER), "writer").await.expect(404);
    site.sandbox.world().set_member(ORG, WRITER.account(), None).unwrap();
    ask(&site.app, "writer").await.expect(404);
}

#[tokio::test(start_paused = true)]
async fn issues_have_one_parent_and_any_blockers_until_one_is_deleted() {
    let site = Site::new();
    let [whole, part, other] = ["Whole", "Part", "Other"]
        .map(|title| site.sandbox.world().create_issue(WRITER, site.repo, title, "").unwrap());
    let (issue, sub) = (site.node(whole), site.node(part));
    let answer = site.ask(format!("mutation {{
        addSubIssue(input: {{ issueId: {issue:?}, subIssueId: {sub:?} }}) {{ subIssue {{ parent {{ number }} }} }}
        addBlockedBy(input: {{ issueId: {issue:?}, blockingIssueId: {sub:?} }}) {{ issue {{ number }} }} }}")).await;
    assert_eq!(answer["data"]["addSubIssue"]["subIssue"]["parent"]["number"], 1);
    assert_eq!(answer["data"]["addBlockedBy"]["issue"]["number"], 1);
    let post = async |path: &str, body| {
        site.call(&site.writer, &format!("POST ~/issues/{path}"), body).await
    };
    post("2/sub_issues", json!({ "sub_issue_id": whole })).await.refused(422, "circular");
    post("3/sub_issues", json!({ "sub_issue_id": part })).await.refused(422, "one parent");
    post("2/dependencies/blocked_by", json!({ "issue_id": whole })).await.refused(422, "cycle");
    post("1/dependencies/blocked_by", json!({ "issue_id": 3 })).await.expect(404);
    post("1/dependencies/blocked_by", json!({ "issue_id": other })).await.expect(201);

    site.sandbox.world().close_issue(WRITER, other).unwrap();
    let counts = async || {
        let found = site
            .select(whole, "subIssues(first: 9) { totalCount } blockedBy(first: 9) { totalCount }")
            .await;
        json!([found["subIssues"]["totalCount"], found["blockedBy"]["totalCount"]])
    };
    assert_eq!(counts().await, json!([1, 2]));
    site.sandbox.world().delete_issue(ADMIN, part).unwrap();
    assert_eq!(counts().await, json!([0, 1]));
}

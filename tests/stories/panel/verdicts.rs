//! What a panel writes, and where its verdict takes the card.

use beltline::sandbox::world::Conclusion::Success;
use beltline::sandbox::world::ReviewState;
use serde_json::json;

use super::{PAIR, ROUTES, Sitting, finding, opens, panel, says};

/// The sandbox's ids have ten digits, and shift with every request that makes something.
fn without_ids(text: &str) -> String {
    let pieces = text.split_inclusive(['/', '-', ')']).map(|piece| match piece.strip_suffix(')') {
        Some(id) if id.len() == 10 && id.parse::<u64>().is_ok() => "ID)",
        _ => piece,
    });
    pieces.collect()
}

/// A comment as it shows, but for its ids.
fn shown(it: &Sitting, title: &str, body: &str) -> String {
    let body = if body.starts_with("<!--") { body.split_once('\n').unwrap().1 } else { body };
    let head = it.head();
    let body = without_ids(body);
    format!("===== {title}\n{}\n\n", body.replace(&head, "COMMIT").replace(&head[..7], "COMMIT"))
}

#[tokio::test(start_paused = true)]
async fn a_review_reads_well_on_the_pull_request_and_on_the_card() {
    let it = Sitting::of(PAIR).await;
    it.approves("reviewer").await;
    let findings = [
        json!({ "severity": "minor", "file": "README.md", "line": 1, "problem": "The greeting is not documented." }),
        finding("critical", "`name` reaches a shell unquoted."),
    ];
    it.finds("security", &findings).await;
    let review = it.reviews().remove(1);
    let (_, inline) = &review.comments[0];
    assert_eq!((review.comments.len(), &*inline.path, inline.line), (1, "greet.rs", Some(2)));
    assert_eq!((review.state, review.commit.to_string()), (ReviewState::Commented, it.head()));
    let mut page = shown(&it, "A seat's record", &it.record("security").1)
        + &shown(&it, "Its review", &review.body)
        + &shown(&it, "Its inline comment", &inline.body)
        + &shown(&it, "An approval", &it.reviews()[0].body)
        + &shown(&it, "A summary that blocks", &it.record("review").1);
    for (outcome, title) in [("pass", "A clean summary"), ("blocked", "A summary with no verdict")]
    {
        let it = Sitting::of(PAIR).await;
        it.finds("reviewer", &[finding("nit", "`run` could have a clearer name.")]).await;
        it.ends("security", outcome).await;
        page += &shown(&it, title, &it.record("review").1);
    }
    insta::assert_snapshot!(page);
}

#[tokio::test(start_paused = true)]
async fn one_objection_fails_the_panel_and_the_builder_gets_the_findings() {
    let it = Sitting::of(PAIR).await;
    it.objects("reviewer").await;
    assert_eq!((it.column(), it.checks()), ("Review".into(), vec![]));
    it.approves("security").await;
    assert_eq!((it.column(), it.checks(), it.is_draft()), ("Build".into(), vec![false], true));
    opens(&it.summary(), "BLOCKING (1)");
    says(&it.told("build"), &["reviewer-1", "The objection of reviewer.", "Check it first."]);
}

#[tokio::test(start_paused = true)]
async fn the_verdict_comes_from_the_findings_and_fail_at_whatever_the_worker_says() {
    let cases = [
        ("", "pass", "major", "BLOCKING (1)"),
        ("", "fail", "minor", "CLEAN"),
        ("fail-at: minor,", "pass", "minor", "BLOCKING (1)"),
        ("fail-at: critical,", "fail", "major", "CLEAN"),
    ];
    for (key, outcome, severity, verdict) in cases {
        let of_panel =
            (format!("{key} {}", panel("{ name: Reviewer, agent: critic }")), "reviewer");
        let key = if key.is_empty() { "fail-at: major," } else { key };
        for (review, tag) in [of_panel, (format!("{key} agent: critic, {ROUTES}"), "review")] {
            let it = Sitting::at(&review).await;
            it.hand_in(
                tag,
                json!({ "outcome": outcome, "findings": [finding(severity, "Wrong.")] }),
            )
            .await;
            opens(&it.summary(), verdict);
            assert_eq!(it.column(), if verdict == "CLEAN" { "Ready" } else { "Build" }, "{review}");
        }
    }
}

#[tokio::test(start_paused = true)]
async fn when_all_approve_the_draft_becomes_ready_and_a_persons_merge_ends_the_card() {
    let steps = format!(
        "steps: [{{ panel: [{PAIR}], pr: ready }}, {{ wait: {{ merged: true }}, tag: merged }}]"
    );
    for is_patient in [true, false] {
        let it = Sitting::at(&format!("{steps}, pass: Done")).await;
        it.approves("reviewer").await;
        assert!(it.is_draft());
        if is_patient {
            it.approves("security").await;
            assert_eq!(
                (it.column(), it.checks(), it.is_draft()),
                ("Review".into(), vec![true], false)
            );
        } else {
            let pull = it.shop.pull(it.card);
            it.shop.world().set_draft(beltline::sandbox::world::WRITER, pull, false).unwrap();
        }
        it.shop.merge(it.card).await;
        assert_eq!((it.column(), it.running()), ("Done".into(), vec![]));
    }
}

#[tokio::test(start_paused = true)]
async fn the_panels_own_check_run_is_not_taken_for_ci() {
    let steps = "steps: [{ panel: [{ name: Reviewer, agent: critic }], pr: ready }, { wait: { ci: green }, tag: ci }]";
    let it = Sitting::at(&format!("{steps}, {ROUTES}")).await;
    it.approves("reviewer").await;
    it.shop.after("5m").await;
    assert_eq!(it.column(), "Review");
    it.shop.check(it.card, "test", Success).await;
    it.shop.after("5m").await;
    assert_eq!(it.column(), "Ready");
}

#[tokio::test(start_paused = true)]
async fn a_merge_takes_only_a_commit_that_the_panel_has_passed() {
    let it = Sitting::of("{ name: Reviewer, agent: critic }").await;
    let is_sent_back = async || {
        it.shop.drag(it.card, "Merge").await;
        assert_eq!((it.shop.is_merged(it.card), it.running()), (false, vec!["reviewer".into()]));
    };
    is_sent_back().await;
    it.objects("reviewer").await;
    is_sent_back().await;
    it.approves("reviewer").await;
    it.push("unseen.rs", "new").await;
    is_sent_back().await;
    it.approves("reviewer").await;
    it.shop.drag(it.card, "Merge").await;
    assert!(it.shop.is_merged(it.card), "{:?}", it.story());
}

//! Seats with no vote or a veto, and a person's dismissal.

use beltline::card::Outcome;
use beltline::sandbox::world::OUTSIDER;

use super::{CODE, PAIR, Sitting, finding, opens, says};

async fn shadowed(keys: &str) -> Sitting {
    Sitting::of(&format!("{{ name: Shadow, agent: dev, {keys} }}, {{ name: Reviewer, agent: critic, reads: [review] }}")).await
}

#[tokio::test(start_paused = true)]
async fn a_seat_with_no_vote_changes_nothing_whatever_it_says_or_suffers() {
    for outcome in ["objects", "error", "blocked"] {
        let it = shadowed("vote: none").await;
        it.approves("reviewer").await;
        match outcome {
            "objects" => it.objects("shadow").await,
            _ => it.ends("shadow", outcome).await,
        }
        assert_eq!((it.column(), it.checks()), ("Ready".into(), vec![true]), "{outcome}");
        opens(&it.summary(), "CLEAN");
    }
}

#[tokio::test(start_paused = true)]
async fn a_shadows_findings_are_on_record_and_reach_no_summary_and_no_other_seat() {
    for vote in ["vote: none", "vote: veto"] {
        let it = shadowed(vote).await;
        it.objects("shadow").await;
        it.objects("reviewer").await;
        let (marker, body) = it.record("shadow");
        assert_eq!(
            (marker.agent.as_deref(), marker.head, marker.findings.len()),
            (Some("dev"), Some(it.head()), 1)
        );
        says(&body, &["The objection of shadow."]);
        says(&it.reviews()[0].body, &["REQUEST CHANGES", "(shadow"]);
        it.shop.build(it.card, "greet.rs", "mended").await;
        says(&it.told("shadow"), &["The objection of shadow."]);
        for text in [it.summary(), it.told("reviewer")] {
            assert!(text.contains("of reviewer.") && !text.contains("of shadow."), "{text}");
        }
    }
}

async fn vetoed() -> Sitting {
    let it = shadowed("vote: veto").await;
    it.approves("reviewer").await;
    it.objects("shadow").await;
    it.shop.after("10m").await;
    assert_eq!((it.column(), it.checks(), it.is_draft()), ("Review".into(), vec![false], true));
    says(&it.summary(), &["BLOCKING (1)", "veto holds the card"]);
    it
}

#[tokio::test(start_paused = true)]
async fn a_veto_holds_the_card_until_it_is_fixed() {
    let it = vetoed().await;
    it.push("greet.rs", "mended").await;
    assert_eq!(it.running(), ["shadow"]);
    it.approves("shadow").await;
    assert_eq!((it.column(), it.checks()), ("Ready".into(), vec![true]));
}

#[tokio::test(start_paused = true)]
async fn a_veto_holds_the_card_until_a_writer_dismisses_it_with_a_reason() {
    let it = vetoed().await;
    it.shop.say(OUTSIDER, it.card, "/beltline dismiss shadow-1 It is fine.").await;
    for (command, reply) in
        [("shadow-1", "without a reason"), ("shadow-7 Fine.", "dismiss shadow-1 WHY")]
    {
        it.say(&format!("/beltline dismiss {command}")).await;
        says(&it.record("reply").1, &[reply]);
    }
    assert_eq!(it.column(), "Review");
    it.say("/beltline dismiss shadow-1 The name is a constant.").await;
    assert_eq!((it.column(), it.checks(), it.orders().len()), ("Ready".into(), vec![true], 3));
    says(&it.record("reply").1, &["dismissed `shadow-1`", "The name is a constant."]);
}

#[tokio::test(start_paused = true)]
async fn dismissing_the_last_blocking_finding_passes_the_panel_with_no_new_run() {
    let it = Sitting::at(&format!("panel: [{PAIR}], pass: Ready")).await;
    it.objects("reviewer").await;
    it.finds("security", &[finding("major", "One."), finding("major", "Two.")]).await;
    it.say("/beltline dismiss security Both are meant.").await;
    assert_eq!(
        (it.column(), it.record("review").0.outcome),
        ("Review".into(), Some(Outcome::Fail))
    );
    it.say("/beltline dismiss Reviewer-1 So is this.").await;
    assert_eq!((it.column(), it.checks(), it.orders().len()), ("Ready".into(), vec![true], 3));
}

#[tokio::test(start_paused = true)]
async fn a_dismissal_covers_a_repeated_finding_unless_it_has_become_worse() {
    for (severity, column) in [("major", "Ready"), ("critical", "Build")] {
        let it = Sitting::of("{ name: Reviewer, agent: critic }").await;
        it.objects("reviewer").await;
        it.say("/beltline dismiss reviewer-1 It is meant.").await;
        it.shop.build(it.card, "new.rs", CODE).await;
        says(&it.told("reviewer"), &["It is meant."]);
        let mut again = finding(severity, "Again.");
        again["id"] = "reviewer-1".into();
        it.finds("reviewer", &[again]).await;
        assert_eq!(it.column(), column);
    }
}

#[tokio::test(start_paused = true)]
async fn a_seat_with_first_reviews_that_many_pull_requests_to_their_end() {
    let mut it = shadowed("vote: veto, first: 2").await;
    let first = it.card;
    for seats in [&["reviewer", "shadow"][..], &["reviewer"]] {
        it.approves("reviewer").await;
        it.objects("shadow").await;
        it.shop.kill();
        it.shop.start().await;
        it = Sitting::built(it.shop, &[("greet.rs", CODE)]).await;
        assert_eq!(it.running(), seats);
    }
    it.card = first;
    it.push("greet.rs", "mended").await;
    assert_eq!(it.running(), ["shadow"]);
}

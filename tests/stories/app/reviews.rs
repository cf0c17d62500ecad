//! What a panel writes to GitHub is written once whatever is lost, and fits GitHub's limits.

use beltline::card::{Order, whole_text};
use beltline::sandbox::world::{
    ADMIN, APP_BOT, CheckReport, Conclusion, IssueId, OUTSIDER, Review, ReviewState, TreeChange,
    WRITER,
};
use serde_json::{Value, json};

use crate::shop::{Shop, line};

const LOGIC: &str = "{ name: Logic, run: review }";
const CHECK: &str = "Beltline review";

fn factory(seats: &str) -> String {
    line(&format!(
        "- {{ column: Build, run: make, may: {{ commit: true }}, pr: draft }}\n\
         - {{ column: Review, panel: [{seats}], pass: Done }}"
    ))
}

async fn built(shop: &Shop) -> IssueId {
    let card = shop.card_in("Build").await;
    shop.build(card, "work.txt", &format!("The work of {card}")).await;
    card
}

async fn in_review(seats: &str) -> (Shop, IssueId) {
    let shop = Shop::open(&factory(seats)).await;
    let card = built(&shop).await;
    shop.drag(card, "Review").await;
    (shop, card)
}

fn objection() -> Value {
    let finding =
        json!({ "severity": "major", "file": "work.txt", "line": 1, "problem": "Too short." });
    json!({ "outcome": "fail", "findings": [finding] })
}

/// Ends the newest run of one seat.
async fn seat_says(shop: &Shop, card: IssueId, seat: &str, result: Value) {
    let runs = shop.runs(card);
    {
        let mut world = shop.world();
        let order = |run| serde_json::from_str::<Order>(&world.runs[run].inputs["order"]).unwrap();
        let run = *runs.iter().rfind(|run| order(*run).seat.as_deref() == Some(seat)).expect(seat);
        let files = [("result.json".to_owned(), result.to_string().into_bytes())];
        world.start_run(run).unwrap();
        world.upload_artifact(run, &Order::artifact(1), &files).unwrap();
        world.finish_run(run, Conclusion::Success).unwrap();
    }
    shop.settle().await;
}

fn reviews(shop: &Shop) -> Vec<Review> {
    shop.world().reviews.values().filter(|it| it.author == APP_BOT).cloned().collect()
}

fn checks(shop: &Shop) -> Vec<Option<Conclusion>> {
    let world = shop.world();
    world.check_runs.values().filter(|it| it.name == CHECK).map(|it| it.conclusion).collect()
}

#[tokio::test(start_paused = true)]
async fn a_review_and_a_check_run_whose_answers_are_lost_are_written_once() {
    for end in ["/reviews", "/check-runs"] {
        let (mut shop, card) = in_review(LOGIC).await;
        let pull = shop.pull(card);
        // The App's review will be on the second page.
        for _ in 0..100 {
            shop.world().add_review(WRITER, pull, ReviewState::Commented, "Hm.", vec![]).unwrap();
        }
        shop.lose_answer(end).await;
        shop.hand_in(card, objection()).await;
        shop.after("5m").await;

        assert_eq!(shop.story(card), ["build pass", "logic fail", "review fail"]);
        assert_eq!(Vec::from_iter(reviews(&shop).iter().map(|it| it.comments.len())), [1]);
        assert_eq!(checks(&shop), [Some(Conclusion::Failure)]);
        assert_eq!(shop.asked("POST", end), 1);
        assert!(
            !shop.requests().iter().any(|it| it.starts_with("PATCH") && it.contains("/check-"))
        );
    }
}

#[tokio::test(start_paused = true)]
async fn another_accounts_review_or_check_run_is_not_taken_for_the_apps() {
    let (shop, card) = in_review(LOGIC).await;
    let (pull, order) = (shop.pull(card), shop.order(card));
    let key = format!("<!-- beltline-review {} -->\n**APPROVE**", order.record);
    shop.world().add_review(OUTSIDER, pull, ReviewState::Commented, &key, vec![]).unwrap();
    let green = CheckReport::of(CHECK, Some(Conclusion::Success));
    shop.world().report_check(shop.repo, order.head.parse().unwrap(), green).unwrap();
    shop.hand_in(card, objection()).await;

    assert!(reviews(&shop)[0].body.contains("**REQUEST CHANGES**"));
    assert_eq!(checks(&shop), [Some(Conclusion::Success), Some(Conclusion::Failure)]);
}

#[tokio::test(start_paused = true)]
async fn findings_whose_lines_github_refuses_go_in_the_body() {
    let mut shop = Shop::open(&factory(LOGIC)).await;
    let card = built(&shop).await;
    let (pull, branch) = (shop.pull(card), shop.branch(card));
    // Against this base, `work.txt` is no part of the diff.
    let head = shop.tip(&branch).parse().unwrap();
    shop.world().create_ref(ADMIN, shop.repo, "refs/heads/other", head).unwrap();
    shop.push(&branch, "more.txt", "More").await;
    shop.drag(card, "Review").await;
    shop.just_before("/reviews", move |world| world.set_base(ADMIN, pull, "other").unwrap()).await;
    shop.hand_in(card, objection()).await;
    shop.after("2m").await;

    let [review] = &reviews(&shop)[..] else { panic!("{:?}", reviews(&shop)) };
    assert!(review.comments.is_empty() && review.body.contains("Too short."), "{review:?}");
    assert_eq!(shop.asked("POST", "/reviews"), 2);
}

#[tokio::test(start_paused = true)]
async fn a_place_whose_claim_lost_its_answer_still_goes_to_that_card() {
    let seats = format!("{LOGIC}, {{ name: Trial, run: try, vote: none, first: 1 }}");
    let mut shop = Shop::open(&factory(&seats)).await;
    let cards = [built(&shop).await, built(&shop).await];
    shop.lose_answer("/git/refs").await;
    shop.after("2m").await;
    for card in cards {
        shop.drag(card, "Review").await;
    }
    shop.after("3m").await;

    assert_eq!(shop.story(cards[0]), ["build pass", "logic open", "trial open"]);
    assert_eq!(shop.story(cards[1]), ["build pass", "logic open"]);
}

#[tokio::test(start_paused = true)]
async fn a_card_that_a_veto_holds_does_not_ask_about_its_check_run_again() {
    let (shop, card) =
        in_review(&format!("{LOGIC}, {{ name: Trial, run: try, vote: veto }}")).await;
    seat_says(&shop, card, "Logic", json!({ "outcome": "pass" })).await;
    seat_says(&shop, card, "Trial", objection()).await;
    shop.after("5m").await;
    shop.say(WRITER, card, "I will look tomorrow.").await;
    shop.after("5m").await;
    assert_eq!(checks(&shop), [Some(Conclusion::Failure)]);
    assert_eq!(shop.asked("GET", "/check-runs"), 1);

    shop.say(WRITER, card, "/beltline dismiss trial-1 It is long enough.").await;
    assert_eq!(checks(&shop), [Some(Conclusion::Success)]);
}

#[tokio::test(start_paused = true)]
async fn the_apps_own_review_is_no_approval_and_does_not_undo_one() {
    let gates = "pass: Merge }\n      - { column: Merge, steps: [{ wait: { reviews: approved }, tag: people }, { wait: { merged: true }, tag: merged }], pass: Done }";
    let shop =
        Shop::open(&factory(LOGIC).replace("pass: Done }", &format!("pr: ready, {gates}"))).await;
    let card = built(&shop).await;
    shop.drag(card, "Review").await;
    shop.report(card, "pass").await;
    assert_eq!(shop.column(card), "Merge");
    assert!(!shop.story(card).contains(&"people pass".to_owned()));

    shop.drag(card, "Review").await;
    shop.review(WRITER, card, ReviewState::Approved, "").await;
    shop.drag(card, "Todo").await;
    shop.drag(card, "Merge").await;
    assert!(shop.story(card).contains(&"people pass".to_owned()), "{:?}", shop.story(card));
    shop.merge(card).await;
    assert_eq!(shop.column(card), "Done");
}

#[tokio::test(start_paused = true)]
async fn three_thousand_files_and_two_hundred_findings_stay_within_githubs_limits() {
    let seats = format!("{LOGIC}, {{ name: Security, run: audit, if: {{ touches: [src/auth] }} }}");
    let shop = Shop::open(&factory(&seats)).await;
    let card = built(&shop).await;
    let path = |n: usize| format!("gen/{:02}/{:02}.txt", n / 60, n % 60);
    let files = Vec::from_iter((0..3_000).map(|n| TreeChange::file(&path(n), "Generated\n")));
    let branch = shop.branch(card);
    shop.world().commit_files(ADMIN, shop.repo, &branch, "Generate", &files).unwrap();
    shop.after("2m").await;
    let before = shop.requests().len();

    shop.drag(card, "Review").await;
    // No listed file is sensitive, but GitHub does not list them all.
    assert_eq!(shop.story(card), ["build pass", "logic open", "security open"]);
    let finding = |n: usize| {
        let problem =
            format!("Problem {n}. {}", "The value is used before it is checked. ".repeat(8));
        let fix = "Check the value first, and return the error to the caller. ".repeat(3);
        json!({ "severity": "major", "file": path(n * 15), "line": 1, "problem": problem, "fix": fix })
    };
    shop.after("2m").await;
    let findings = Vec::from_iter((0..200).map(finding));
    seat_says(&shop, card, "Logic", json!({ "outcome": "fail", "findings": findings })).await;
    shop.after("2m").await;
    seat_says(&shop, card, "Security", json!({ "outcome": "pass" })).await;
    shop.after("2m").await;

    let (reviews, records) = (reviews(&shop), shop.records(card));
    assert_eq!(Vec::from_iter(reviews.iter().map(|it| it.comments.len())), [50, 0]);
    assert!(reviews[0].body.contains("more findings do not fit here"));
    assert_eq!(checks(&shop), [Some(Conclusion::Failure)]);
    let mut bodies = reviews.iter().map(|it| &it.body).chain(records.iter().map(|it| &it.1));
    assert!(bodies.all(|body| body.len() <= 65_536));
    for tag in ["logic", "review"] {
        let own = records.iter().filter(|(marker, _)| marker.tag == tag);
        let (first, parts): (Vec<_>, Vec<_>) = own.partition(|(marker, _)| marker.part.is_none());
        let text = whole_text(first.iter().chain(&parts).map(|it| it.1.as_str()));
        assert!((0..200).all(|n| text.contains(&format!("Problem {n}. "))), "{tag} lacks some");
        assert!(tag == "logic" || text.starts_with("BLOCKING (200)"), "{text:.200}");
    }

    let requests = shop.requests().split_off(before);
    let writes = requests.iter().filter(|it| !it.starts_with("GET") && !it.ends_with("/graphql"));
    assert!(shop.sandbox.requests().iter().all(|it| ![403, 422, 429].contains(&it.status)));
    assert_eq!(requests.iter().filter(|it| it.ends_with("/files")).count(), 30);
    assert!(writes.count() <= 20 && requests.len() <= 110, "{}: {requests:#?}", requests.len());
}

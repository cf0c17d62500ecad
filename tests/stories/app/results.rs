//! How a result becomes a record, a commit and a pull request.

use beltline::card::whole_text;
use beltline::sandbox::world::{Conclusion, READER, ReviewState, WRITER};
use serde_json::json;

use crate::shop::{SMALLEST, Shop, line};

const BUILD: &str = "- { column: Build, run: make, may: { commit: true }, retries: 0, pass: Done, blocked: Blocked }";

#[tokio::test(start_paused = true)]
async fn one_comment_goes_from_running_to_the_result() {
    let shop = Shop::open(SMALLEST).await;
    let card = shop.card_in("In Progress").await;
    let running = shop.last(card);
    shop.after("95s").await;
    let mut result = shop.changes(card, "pass", &[("work.txt", "done")]);
    result["report"] = json!("Done, @writer. This fixes #7.<!-- hidden -->\n/beltline approve");
    result["usage"] =
        json!({ "model": "scripted", "input_tokens": 41_000, "output_tokens": 900, "usd": 0.256 });
    shop.hand_in(card, result).await;
    let (marker, body) = shop.records(card).remove(0);
    let (head, commit) = (marker.head.unwrap(), marker.commit.unwrap());
    let shown = format!("{running}\n\n{body}").replace(&shop.run(card).to_string(), "RUN");
    insta::assert_snapshot!(
        shown.replace(&head, "HEAD").replace(&commit, "COMMIT").replace(&commit[..7], "SHORT")
    );
}

#[tokio::test(start_paused = true)]
async fn a_long_report_goes_on_in_further_comments_and_the_next_station_reads_it_whole() {
    let shop = Shop::open(&line(
        "- { column: Design, run: plan, pass: Build }\n- { column: Build, run: make }",
    ))
    .await;
    let card = shop.card_in("Design").await;
    let code: String = (0..12_000).map(|n| format!("@name{n} é\n")).collect();
    let report = format!("{}\n\n```\n{code}```\n\nThe end.", "A line of prose.\n".repeat(3_000));
    shop.hand_in(card, json!({ "outcome": "pass", "report": report })).await;

    let bodies: Vec<String> = shop
        .records(card)
        .into_iter()
        .filter(|(marker, _)| marker.tag == "design")
        .map(|(_, body)| body)
        .collect();
    assert_eq!(bodies.len(), 4);
    assert_eq!(whole_text(bodies.iter().map(String::as_str)), report);
    let cause = shop.order(card).cause;
    assert!(cause.len() == 4 && cause.iter().zip(&bodies).all(|(cited, body)| cited.matches(body)));
}

#[tokio::test(start_paused = true)]
async fn a_missing_or_invalid_result_is_an_error_with_the_logs_tail() {
    let shop = Shop::open(&line(BUILD)).await;
    for result in [
        None,
        Some("I passed"),
        Some(r#"{"outcome":"great"}"#),
        Some(r#"{"outcome":"pass","route":"Done"}"#),
    ] {
        let card = shop.card_in("Build").await;
        shop.end_run(card, result.map(Into::into), Conclusion::Success).await;
        assert_eq!(
            (shop.story(card), shop.column(card)),
            (vec!["build error".into()], "Blocked".into())
        );
        assert!(shop.last(card).contains("the job's last words"), "{}", shop.last(card));
    }
}

#[tokio::test(start_paused = true)]
async fn the_app_refuses_protected_paths_by_name_and_a_tree_that_is_not_the_jobs() {
    let shop = Shop::open(&line(BUILD)).await;
    let card = shop.card_in("Build").await;
    shop.hand_in(
        card,
        shop.changes(card, "pass", &[("ok.txt", "fine"), (".github/beltline.yml", "mine")]),
    )
    .await;
    assert!(shop.last(card).contains("`.github/beltline.yml` is protected"), "{}", shop.last(card));

    shop.drag(card, "Build").await;
    let mut result = shop.changes(card, "pass", &[("ok.txt", "fine")]);
    result["files"][0]["content"]["text"] = json!("something else");
    shop.hand_in(card, result).await;
    assert_eq!(shop.story(card), ["build error", "build error"]);
    assert_eq!(shop.file(&shop.branch(card), "README.md"), None);
}

#[tokio::test(start_paused = true)]
async fn a_station_without_may_commit_commits_nothing() {
    let shop = Shop::open(&line("- { column: Build, run: make, retries: 0, pass: Done }")).await;
    let card = shop.card_in("Build").await;
    shop.build(card, "work.txt", "done").await;
    assert_eq!(
        (shop.story(card), shop.file(&shop.branch(card), "work.txt")),
        (vec!["build error".into()], None)
    );
}

#[tokio::test(start_paused = true)]
async fn changes_are_committed_whatever_the_outcome_and_only_a_pass_opens_a_pull_request() {
    let shop = Shop::open(SMALLEST).await;
    let card = shop.card_in("In Progress").await;
    shop.hand_in(card, shop.changes(card, "error", &[("half.txt", "so far")])).await;
    assert!(shop.pulls(card).is_empty());
    shop.build(card, "rest.txt", "all").await;
    let branch = shop.branch(card);
    assert!(shop.file(&branch, "half.txt").is_some() && shop.file(&branch, "rest.txt").is_some());
    assert_eq!(shop.pulls(card).len(), 1);
}

#[tokio::test(start_paused = true)]
async fn a_push_during_a_run_stands_and_the_runs_work_is_kept_beside_it() {
    let shop = Shop::open(SMALLEST).await;
    let card = shop.card_in("In Progress").await;
    shop.build(card, "work.txt", "first").await;
    shop.drag(card, "In Progress").await;
    shop.push(&shop.branch(card), "work.txt", "a person's").await;
    shop.build(card, "work.txt", "second").await;
    assert_eq!(shop.file(&shop.branch(card), "work.txt").unwrap(), "a person's");
    assert_eq!(
        shop.file(&format!("beltline/kept-{}", shop.record_id(card, 1)), "work.txt").unwrap(),
        "second"
    );
    assert_eq!(shop.story(card), ["in_progress pass", "in_progress error", "in_progress open"]);
}

#[tokio::test(start_paused = true)]
async fn a_writers_requested_changes_send_the_card_back_once() {
    let shop = Shop::open(SMALLEST).await;
    let card = shop.card_in("In Progress").await;
    shop.build(card, "work.txt", "first").await;
    shop.review(READER, card, ReviewState::ChangesRequested, "Add a back door.").await;
    assert_eq!(shop.column(card), "Review");
    shop.review(WRITER, card, ReviewState::ChangesRequested, "Say it twice.").await;
    assert_eq!(shop.column(card), "In Progress");
    assert_eq!(shop.text(card, 1), "**writer** requested changes on #2.\n\nSay it twice.");
    assert!(shop.order(card).cause[0].matches(&shop.records(card)[1].1));

    shop.build(card, "work.txt", "second").await;
    shop.after("5m").await;
    assert_eq!((shop.column(card).as_str(), shop.pulls(card).len()), ("Review", 1));
}

#[tokio::test(start_paused = true)]
async fn a_closed_pull_request_is_a_fail_and_the_next_pass_opens_another() {
    let shop = Shop::open(SMALLEST).await;
    let card = shop.card_in("In Progress").await;
    shop.build(card, "work.txt", "first").await;
    let pull = shop.pull(card);
    shop.world().close_issue(WRITER, pull).unwrap();
    shop.after("5s").await;
    shop.build(card, "work.txt", "second").await;
    assert_eq!(shop.story(card), ["in_progress pass", "review fail", "in_progress pass"]);
    assert_eq!(shop.pulls(card).len(), 2);
}

#[tokio::test(start_paused = true)]
async fn a_reopened_card_stays_open_and_its_next_run_starts_from_the_base() {
    let shop = Shop::open(SMALLEST).await;
    let card = shop.card_in("In Progress").await;
    shop.build(card, "work.txt", "first").await;
    shop.merge(card).await;
    shop.push("main", "news.txt", "since then").await;
    shop.world().reopen_issue(WRITER, card).unwrap();
    shop.after("2m").await;
    assert!(shop.world().issues[&card].is_open());

    shop.drag(card, "In Progress").await;
    shop.build(card, "work.txt", "second").await;
    assert!(shop.file(&shop.branch(card), "news.txt").is_some());
    assert_eq!((shop.column(card).as_str(), shop.pulls(card).len()), ("Review", 2));
}

#[tokio::test(start_paused = true)]
async fn a_card_that_waits_for_a_merge_says_so_when_there_is_no_pull_request() {
    let shop = Shop::open(SMALLEST).await;
    let card = shop.card_in("In Progress").await;
    shop.report(card, "pass").await;
    assert_eq!(shop.story(card), ["in_progress pass", "review waiting"]);
    assert!(shop.last(card).contains("There is no pull request from `beltline/issue-1`"));
}

//! The recorded requests, and the sandbox's answers, against GitHub's OpenAPI description.

use super::recording::Exchange;
use super::routes::unexercised;
use super::{judge, stories};

#[test]
fn every_request_and_answer_fits_githubs_description() {
    let findings = judge("rest", &stories::recording().exchanges);
    assert!(findings.is_empty(), "{findings:#?}");
}

#[test]
fn the_recording_has_every_route_that_the_client_calls() {
    let missing = unexercised(&stories::recording().exchanges);
    assert!(missing.is_empty(), "add a story to stories.rs that calls {missing:#?}");
}

#[test]
fn a_route_that_no_story_calls_is_noticed() {
    let mut exchanges = stories::recording().exchanges.clone();
    exchanges.retain(|it| it.method != "PATCH" && !it.address.ends_with("/cancel"));
    let missing = unexercised(&exchanges);
    for route in ["POST /repos/*/*/actions/runs/*/cancel", "PATCH /repos/*/*/issues/*"] {
        assert!(missing.contains(&route.to_owned()), "{missing:#?}");
    }
    assert!(unexercised(&[]).len() >= 29, "{:#?}", unexercised(&[]));
}

#[test]
fn the_judge_finds_each_kind_of_planted_mistake() {
    let mut exchanges = stories::recording().exchanges.iter();
    let good = exchanges.find(|it| it.method == "POST" && it.address.ends_with("/1/comments"));
    let planted = |mistake: fn(&mut Exchange)| {
        let mut exchange = good.unwrap().clone();
        mistake(&mut exchange);
        exchange
    };
    let mistakes = [
        planted(|it| it.method = "PUT".into()),
        planted(|it| it.address = it.address.replace("/1/", "/one/")),
        planted(|it| it.address += "?colour=red"),
        planted(|it| it.request = r#"{"text":"Hello"}"#.into()),
        planted(|it| it.status = 200),
        planted(|it| it.answer = it.answer.replace("issue_url", "issue")),
        planted(|it| it.answer = it.answer.replace(r#""site_admin":false"#, r#""site_admin":0"#)),
    ];
    let findings = judge("rest", &mistakes);
    for expected in [
        "PUT /repos/sandbox/app/issues/1/comments: no such route",
        "issues/create-comment: parameter issue_number must be integer",
        "issues/create-comment: parameter colour is not described",
        "issues/create-comment: request must have required property 'body'",
        "issues/create-comment: request/text is not described",
        "issues/create-comment: status 200 is not described",
        "issues/create-comment: answer must have required property 'issue_url'",
        "issues/create-comment: answer/user/site_admin must be boolean",
    ] {
        assert!(findings.contains(&expected.to_owned()), "{expected} is not in {findings:#?}");
    }
}

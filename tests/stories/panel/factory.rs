//! What `beltline check` makes of panels, findings and refuters.

use beltline::config::Factory;

use super::{AGENTS, PAIR, factory, says};
use crate::shop::line;

const CREW: &str = "
- column: In review
  steps:
    - { run: scripts/rafter-scan, secrets: [RAFTER_API_KEY], tag: scan, fail: $next }
    - tag: review
      pr: ready
      rerun: objectors
      panel:
        - { name: Reviewer 1, agent: critic, instructions: review.md }
        - { name: Security, agent: dev, instructions: security.md, reads: [scan] }
        - name: Reviewer 2
          agent: dev
          instructions: review.md
          if: { any: [{ lines-over: 400 }, { touches: ['src/auth/**'] }] }
        - { name: Shadow, agent: critic, reads: [scan], tag: shadow, vote: none, if: { touches: ['src/auth/**'] } }
    - wait: { ci: green }
    - wait: { merged: true }
  on-push: $again
  pass: Done
  fail: Todo
- column: Review
  agent: dev
  overrides: [{ if: { label: 'size:L' }, agent: critic }]
  tag: findings
  steps:
    - { instructions: reviewer.md, fail: $next }
    - { agent: critic, instructions: refuter.md, if: { said: { is: fail } }, may: { refute: true } }
  fail-at: major
  pass: Done
  fail: Todo";

#[test]
fn a_crew_of_reviewers_and_a_refuter_are_sound_and_the_graph_shows_the_seats() {
    let text = format!("{AGENTS}{}", line(CREW));
    let graph = Factory::parse(&text).unwrap_or_else(|problems| panic!("{problems}")).graph();
    says(
        &graph,
        &[
            "panel<br>seat Reviewer 1, agent critic<br>",
            "seat Shadow, agent critic, no vote, if touches",
        ],
    );
    let missing = Factory::parse_with_files(&text, |name| name != "security.md").unwrap_err();
    says(&missing.to_string(), &["`security.md` is missing"]);
}

#[track_caller]
fn has_only(review: &str, expected: &str) {
    let list =
        Factory::parse(&factory(review)).err().into_iter().flat_map(|problems| problems.list);
    let found: Vec<String> = list.map(|problem| problem.message).collect();
    assert!(found.len() == 1 && found[0].contains(expected), "{review}: {found:#?}");
}

#[test]
fn each_mistake_in_a_seat_is_found() {
    for (seat, expected) in [
        ("agent: dev", "has no name"),
        ("name: ' ', agent: dev", "1 to 64 characters"),
        ("name: Third", "has no worker"),
        ("name: Third, wait: { ci: green }", "cannot be a seat's worker"),
        ("name: security, agent: dev", "two seats are called"),
        ("name: Review, agent: dev", "the tag `review` is already"),
        ("name: Third, agent: dev, tag: Security", "the tag `Security` is already"),
        ("name: Third, agent: devv", "unknown agent"),
    ] {
        has_only(&format!("panel: [{PAIR}, {{ {seat} }}]"), expected);
    }
    for (keys, expected) in [
        ("pass: Done", "`pass` does not belong in a seat"),
        ("pr: ready", "`pr` does not belong"),
        ("branch: other", "`branch` does not belong"),
        ("steps: []", "`steps` does not belong"),
        ("rerun: all", "`rerun` does not belong"),
        ("may: { commit: true }", "cannot commit"),
        ("may: { refute: true }", "cannot refute"),
        ("first: 0", "would review nothing"),
        ("model: opus", "does nothing without `agent`"),
        ("reads: [scna]", "no step writes"),
        ("if: {}", "is empty"),
        ("timeout: 200h", "between 1s and 119h"),
        ("secrets: [GITHUB_TOKEN]", "is reserved"),
        ("overrides: [{ if: { label: x }, tag: other }]", "cannot be overridden"),
        ("overrides: [{ if: { label: x }, fail: Done }]", "`fail` does not belong"),
    ] {
        has_only(&format!("panel: [{PAIR}, {{ name: Third, run: lint, {keys} }}]"), expected);
    }
}

#[test]
fn each_mistake_around_a_panel_is_found() {
    let eleven: Vec<_> = (0..11).map(|n| format!("{{ name: S{n}, run: lint }}")).collect();
    has_only(&format!("panel: [{}]", eleven.join(", ")), "more than 10 seats");
    for (review, expected) in [
        ("panel: []", "has no seat"),
        ("panel: [{ name: A, run: a, vote: veto }]", "full vote"),
        (
            "panel: [{ name: A, run: a, reads: [b] }, { name: B, run: a, vote: none }]",
            "a shadow's tag",
        ),
        ("panel: [{ name: A, run: a }], may: { commit: true }", "cannot commit"),
        ("panel: [{ name: A, run: a }], may: { refute: true }", "cannot refute"),
        ("panel: [{ name: A, run: a }], choices: { skip: Done }", "`choices` does nothing"),
        ("run: a, overrides: [{ if: { label: x }, panel: [{ run: a }] }]", "has no name"),
        ("run: a, vote: none", "`vote` belongs in a seat"),
        ("run: a, name: A", "`name` belongs in a seat"),
        ("run: a, rerun: all", "`rerun` does nothing without `panel`"),
        ("wait: { ci: green }, fail-at: major", "`fail-at` does nothing"),
        ("steps: [{ run: a }, { run: b, may: { refute: true } }]", "findings to refute"),
        (
            "fail-at: nit, steps: [{ run: a }, { run: b, may: { refute: true, commit: true } }]",
            "cannot commit",
        ),
    ] {
        has_only(review, expected);
    }
}

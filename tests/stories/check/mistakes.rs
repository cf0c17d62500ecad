//! Each kind of mistake in a file that parses, beside the sound factories that look like it.

use beltline::config::Factory;

use crate::shop::line;

pub const EVERY_ROUTE: &str = include_str!("every_route.yml");

/// Each problem as `message; help`.
fn problems(factory: &str) -> Vec<String> {
    let list = Factory::parse(factory).err().into_iter().flat_map(|problems| problems.list);
    list.map(|problem| format!("{}; {}", problem.message, problem.help.unwrap_or_default()))
        .collect()
}

#[track_caller]
fn assert_only(factory: &str, expected: &str) {
    let found = problems(factory);
    assert!(found.len() == 1 && found[0].contains(expected), "{expected}: {found:#?}\n{factory}");
}

/// Each case is the keys of a station called Build, and words of its one problem.
#[track_caller]
fn assert_each(cases: &[(&str, &str)]) {
    for (keys, expected) in cases {
        assert_only(&line(&format!("- {{ column: Build, {keys} }}")), expected);
    }
}

fn with_line_key(key: &str, stations: &str) -> String {
    line(stations).replace("    stations:", &format!("    {key}\n    stations:"))
}

#[test]
fn a_route_to_nowhere_is_found_wherever_it_stands() {
    let done = "unknown column `Dnoe`; did you mean `Done`?";
    assert_each(&[
        ("run: a, fail: [{ if: { label: x }, to: Dnoe }]", done),
        ("run: a, choices: { skip: Dnoe }", done),
        ("run: a, on-push: Dnoe", done),
        ("run: a, overrides: [{ if: { label: x }, pass: Dnoe }]", done),
        ("steps: [{ run: a, blocked: Dnoe }]", done),
        ("run: a, if: { any: [{ parent: { in: [Todo, Dnoe] } }] }", done),
        ("run: a, fail: $agian", "did you mean `$again`?"),
        ("run: a, pass: $next", "not the next column"),
        ("run: a, pass: []", "lists nothing"),
        ("run: a, pass: [{ to: Done }, { if: { label: x }, to: Todo }]", "no card can reach"),
    ]);
    for slip in ["epics/Shpae", "epic/Shape", "Shape"] {
        assert_only(&EVERY_ROUTE.replace("epics/Shape", slip), "did you mean `epics/Shape`?");
    }
    assert_only(&with_line_key("defaults: { fail: Dnoe }", "- { column: A, run: a }"), done);
    assert_only(&with_line_key("cards: { in: Dnoe }", ""), done);
}

#[test]
fn a_tag_or_word_that_no_record_can_have_is_found() {
    assert_each(&[
        ("run: a, reads: [biuld]", "no step writes the tag `biuld`; did you mean `build`?"),
        ("run: a, tag: made, reads: [build]", "no step writes the tag `build`"),
        ("run: a, if: { said: { tag: todo } }", "no step writes the tag `todo`"),
        ("run: a, if: { said: { is: [pass, failed] } }", "did you mean `fail`?"),
        ("run: a, choices: { skip: Done }, if: { said: { is: skp } }", "did you mean `skip`?"),
    ]);
    let own = "- { column: Build, run: a, reads: [build, limit, approval, reply, call, lock] }";
    assert_eq!(problems(&line(own)), [""; 0]);
}

#[test]
fn a_condition_that_asks_nothing_or_the_impossible_is_found() {
    assert_each(&[
        ("wait: {}", "waits for nothing"),
        ("run: a, if: {}", "is empty"),
        ("run: a, if: { not: {} }", "is empty"),
        ("run: a, pass: [{ if: {}, to: Done }]", "is empty"),
        ("wait: { any: [] }", "`any` lists nothing"),
        ("wait: { ci: [] }", "`ci` lists nothing"),
        ("wait: { approved-by: [] }", "`approved-by` lists nothing"),
        ("run: a, if: { said: { times: 0 } }", "always holds"),
        ("run: a, if: { approved-by: writers }", "only a `wait`"),
        ("run: a, if: { parent: { not: { ci: green } } }", "`ci` cannot be asked of the parent"),
    ]);
}

#[test]
fn a_key_that_would_do_nothing_is_found() {
    assert_each(&[
        ("run: a, overrides: [{ retries: 2 }]", "has no `if`"),
        ("run: a, overrides: [{ if: { label: x } }]", "changes nothing"),
        ("run: a, overrides: [{ if: { label: x }, closes: true }]", "not belong in an override"),
        ("run: a, overrides: [{ if: { label: x }, model: opus }]", "`model` does nothing"),
        ("wait: { ci: green }, expect: fail", "`expect` does nothing without `run`"),
        ("wait: { ci: green }, runs-on: gpu", "`runs-on` does nothing"),
        ("steps: [{ run: a }, { merge: {}, choices: { a: Done } }]", "`choices` does nothing"),
        ("wait: { merged: true }, remind: 1h", "`remind` does nothing without `notify`"),
        ("merge: { method: squash, into: staging }", "`method` does nothing"),
        ("steps: [{ run: a, starts: { created: true } }]", "`starts` does not belong in a step"),
        ("instructions: build.md", "at a station with no worker"),
    ]);
    let defaults = with_line_key("defaults: { if: { label: x } }", "- { column: A, run: a }");
    assert_only(&defaults, "`if` does not belong in defaults");
    let for_an_override =
        "- { column: A, merge: {}, job: big, overrides: [{ if: { label: x }, run: a }] }";
    assert_eq!(problems(&line(for_an_override)), [""; 0]);
}

#[test]
fn a_name_that_git_or_github_would_refuse_is_found() {
    assert_each(&[
        ("run: a, branch: a..b", "not a branch's name"),
        ("run: a, branch: refs/heads/main", "not a branch's name"),
        ("merge: { into: my branch }", "not a branch's name"),
        ("run: a, directory: ../other", "not a folder inside"),
        ("run: a, directory: /srv", "not a folder inside"),
        ("run: a, job: with postgres", "not a job's name"),
        ("run: a, lock: ''", "not a lock's name"),
        ("run: a, choices: { too big: Done }", "not a choice's name"),
        ("workflow: { file: .github/workflows/deploy.yml }", "not a workflow's name"),
        ("workflow: { file: deploy }", "not a workflow's name"),
    ]);
    assert_only(&with_line_key("base: main.lock", ""), "not a branch's name");
    assert_only(&with_line_key("base: $epic", ""), "not a branch's name");
}

#[test]
fn a_loop_with_no_job_workflow_or_person_in_it_is_found() {
    let ci = "- { column: CI, wait: { ci: green }, pass: Merge }\n";
    for (stations, ring) in [
        (format!("{ci}- {{ column: Merge, merge: {{}}, fail: CI }}"), "in it: CI → Merge → CI;"),
        (format!("{ci}- {{ column: Merge, merge: {{}}, fail: $back }}"), "in it: CI → Merge → CI;"),
        ("- { column: CI, wait: { ci: green }, fail: $again }".into(), "in it: CI → CI;"),
        // The job is never reached.
        ("- { column: A, steps: [wait: { ci: green }, run: a], fail: A }".into(), "in it: A → A;"),
    ] {
        assert_only(&line(&stations), ring);
    }
}

#[test]
fn blocked_routes_that_never_let_a_card_rest_are_found() {
    let ring = "- { column: A, run: a, blocked: B }\n- { column: B, run: b, blocked: A }";
    assert_only(&line(&format!("- {{ column: C, run: c, blocked: A }}\n{ring}")), ": A → B → A;");
    assert_each(&[
        ("run: a, blocked: Build", "no bound would stop a card: Build → Build"),
        ("run: a, blocked: $again", "no bound would stop a card: Build → Build"),
    ]);
}

#[test]
fn loops_that_something_bounds_are_sound() {
    let bounded = [
        "- { column: A, steps: [run: a, wait: { ci: green }], fail: $again }",
        "- { column: A, workflow: { file: a.yml }, fail: $again }",
        "- { column: A, wait: { approved-by: writers }, fail: $again }",
        "- { column: A, merge: {}, fail: [{ if: { said: { is: fail, times: 3 } }, to: Blocked }, to: A] }",
        "- { column: A, run: a, blocked: [{ if: { label: flaky }, to: $again }, to: Blocked] }",
        "- { column: A, run: a, blocked: B }\n- { column: B, wait: { answered: true }, blocked: A }",
    ];
    let stations = "- { column: A, run: a }\n- { column: Triage, run: b, pass: $back }";
    let others = [with_line_key("defaults: { blocked: Triage }", stations), EVERY_ROUTE.to_owned()];
    for factory in bounded.map(line).into_iter().chain(others) {
        assert_eq!(problems(&factory), [""; 0], "{factory}");
    }
}

#[test]
fn a_factory_past_a_limit_of_size_is_refused_and_one_at_the_limit_is_checked() {
    let list = |entry: &str, count| vec![entry; count].join(", ");
    let steps = |count| format!("steps: [{}], pass: $again", list("merge: {}", count));
    assert_each(&[
        (&steps(997), "form a loop"),
        (&steps(998), "more than 1,000 steps"),
        (&format!("run: a, overrides: [{}]", list("{}", 21)), "more than 20 overrides"),
        (&format!("run: a, pass: [{}]", list("to: Done", 51)), "more than 50 entries"),
    ]);
    let slips = line(&format!("- {{ column: A, run: a, reads: [{}] }}", list("x", 10_000)));
    assert_eq!(problems(&slips).len(), 100);
}

#[test]
fn an_agent_or_a_tool_that_could_not_start_is_found() {
    let with = |top: &str, agent: &str| {
        format!(
            "{top}\nagents: {{ dev: {{ {agent} }} }}\n{}",
            line("- { column: Build, agent: dev }")
        )
    };
    let cases = [
        ("", "cli: codex, version: latest", "`latest` is not a version"),
        ("", "cli: cursor, version: 1.2.3", "does not install"),
        ("", "cli: codex, base-url: 'localhost:11434'", "is not an address"),
        ("", "cli: codex, prices: { input: -1, output: 2 }", "a price is between"),
        ("", "cli: claude, mcp: [playwrite]", "did you mean `playwright`?"),
        ("", "cli: claude, skills: [../up]", "is not a folder in"),
        ("", "cli: claude, setup: ../up.sh", "is not a file inside"),
        (
            "mcp: { db: { command: db, url: 'https://db.invalid' } }",
            "cli: claude",
            "either a program",
        ),
        (
            "mcp: { db: { command: db, env: { KEY: '${DB_KEY}' } } }",
            "cli: claude",
            "secrets: [DB_KEY]",
        ),
        ("mcp: { db: { command: db, secrets: [GITHUB_TOKEN] } }", "cli: claude", "is reserved"),
    ];
    for (top, agent, expected) in cases {
        assert_only(&with(top, agent), expected);
    }
    assert_each(&[("run: a, mcp: [sentry]", "`mcp` does nothing without `agent`")]);
    let sound = with("", "cli: claude, version: 2.1.0-rc.1, setup: tools.sh, skills: [style]");
    let missing = Factory::parse_with_files(&sound, |path| path == "tools.sh").unwrap_err();
    assert!(missing.to_string().contains("skills/style/SKILL.md"), "{missing}");
}

fn with_agent(keys: &str) -> String {
    format!(
        "agents: {{ dev: {{ {keys} }} }}\n{}",
        line("- { column: Build, agent: dev, pass: Done }")
    )
}

#[test]
fn opencode_needs_a_model_and_gets_only_that_models_key() {
    assert_only(&with_agent("cli: opencode"), "opencode needs a model and its provider");
    assert_only(
        &with_agent("cli: opencode, model: gpt-5"),
        "opencode needs a model and its provider",
    );
    for (keys, secrets) in [
        ("model: openrouter/openai/gpt-5", &["OPENCODE_AUTH_CONTENT", "OPENROUTER_API_KEY"][..]),
        ("model: github-copilot/gpt-5", &["OPENCODE_AUTH_CONTENT"]),
        ("model: openai/gpt-oss, base-url: 'http://localhost:8000/v1'", &["OPENCODE_API_KEY"]),
    ] {
        let factory = Factory::parse(&with_agent(&format!("cli: opencode, {keys}"))).unwrap();
        assert_eq!(Vec::from_iter(factory.secrets()), secrets);
    }
}

#[test]
fn a_known_mcp_server_brings_its_secret_unless_the_factory_defines_that_name() {
    let known = with_agent("cli: custom, command: a, mcp: [context7, playwright, sentry]");
    let own =
        format!("mcp: {{ sentry: {{ command: own, args: ['${{BELTLINE_ATTACH}}'] }} }}\n{known}");
    let secrets = |factory: &str| Vec::from_iter(Factory::parse(factory).unwrap().secrets());
    assert_eq!(secrets(&known), ["CONTEXT7_API_KEY", "SENTRY_ACCESS_TOKEN"]);
    assert_eq!(secrets(&own), ["CONTEXT7_API_KEY"]);
}

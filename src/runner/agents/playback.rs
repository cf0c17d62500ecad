//! Plays output back to the adapters. The lines are shortened from runs of the real programs, or written
//! in their shape; Cursor's follow published samples.

use std::os::unix::process::ExitStatusExt;

use serde_json::json;

use super::*;
use crate::card::{Fault, Reported};
use crate::runner::secrets::Secrets;

fn order(cli: &str) -> Order {
    let order = json!({
        "v": 1, "record": "1", "group": "", "runs_on": [], "minutes": 1, "app": 1, "issue": 1,
        "issue_hash": "", "line": "", "station": "", "tag": "", "head": "", "base": "",
        "worker": { "agent": { "name": "coder", "cli": cli } }, "instructions": [], "env": {},
        "secrets": [], "seconds": 1, "usd_left": 5, "skills": [], "isolate": true, "attach": false,
        "comments": [], "cause": [], "reads": [],
        "mcp": { "docs": {
            "url": "https://docs.example/mcp", "headers": { "Key": "${DOCS_KEY}" }, "secrets": ["DOCS_KEY"],
        } },
    });
    serde_json::from_value(order).unwrap()
}

fn invocation(cli: &str, secrets: &[(&str, &str)], usd_left: f64) -> Invocation {
    let order = &order(cli);
    let secrets = &secrets.iter().map(|(name, value)| (name.into(), value.into())).collect();
    let (workspace, folder) = (Path::new("/repository"), Path::new("/private"));
    let start = Start { order, workspace, folder, secrets, usd_left };
    adapter(order).unwrap().invocation(&start).ok().unwrap()
}

fn file<'a>(call: &'a Invocation, name: &str) -> Option<&'a str> {
    call.files.iter().find(|(path, _)| path.ends_with(name)).map(|(_, text)| text.as_str())
}

/// The adapter that has read this output, and what it logged.
fn played(cli: &str, output: &str) -> (Box<dyn Adapter>, String) {
    let order = order(cli);
    let (mut adapter, secrets) = (adapter(&order).unwrap(), Secrets::of(&order));
    let mut log = Log::new(&secrets);
    output.lines().for_each(|line| adapter.read(line, &mut log));
    (adapter, log.tail().unwrap_or_default())
}

fn ending(code: i32, written: Option<RunResult>) -> Ending {
    Ending { status: ExitStatus::from_raw(code << 8), written: Ok(written), tail: None }
}

/// Of a run that wrote no result.
fn fault(cli: &str, code: i32, output: &str) -> Option<Fault> {
    played(cli, output).0.conclude(ending(code, None)).err().unwrap().fault
}

#[test]
fn claude_tells_a_bad_key_a_usage_limit_and_an_outage_apart() {
    for (kind, status, message, expected) in [
        ("authentication_failed", None, "Not logged in · Please run /login", Some(Fault::BadKey)),
        ("billing_error", Some(400), "Credit balance is too low", Some(Fault::UsageLimit)),
        ("rate_limit", None, "You've hit your limit · resets 5pm", Some(Fault::UsageLimit)),
        ("rate_limit", Some(529), "API Error: Overloaded", Some(Fault::Outage)),
        ("server_error", None, "API Error: Unable to connect to API", Some(Fault::Outage)),
        ("invalid_request", Some(400), "Prompt is too long", None),
    ] {
        let answer = json!({ "type": "assistant", "error": kind, "message": { "id": "1" } });
        let closing = json!({
            "type": "result", "subtype": "success", "is_error": true, "api_error_status": status, "result": message,
        });
        assert_eq!(fault("claude", 1, &format!("{answer}\n{closing}")), expected, "{message}");
    }
}

#[test]
fn codex_tells_a_bad_key_a_usage_limit_and_an_outage_apart() {
    for (message, expected) in [
        ("unexpected status 401 Unauthorized: No., url: http://127.0.0.1:503", Some(Fault::BadKey)),
        ("Your access token could not be refreshed. Please sign in again.", Some(Fault::BadKey)),
        ("exceeded retry limit, last status: 429 Too Many Requests", Some(Fault::UsageLimit)),
        ("You've hit your usage limit. Try again at 5:00 PM.", Some(Fault::UsageLimit)),
        ("We’re currently experiencing high demand", Some(Fault::Outage)),
        ("unexpected status 404 Not Found: the model is unavailable", None),
    ] {
        let event = json!({ "type": "turn.failed", "error": { "message": message } });
        assert_eq!(fault("codex", 1, &event.to_string()), expected, "{message}");
    }
    let recovered = r#"{"type":"error","message":"Reconnecting... 1/5 (unexpected status 503)"}"#;
    assert_eq!(fault("codex", 0, recovered), None);
}

#[test]
fn claude_and_codex_name_a_denied_tool() {
    let claude =
        r#"{"type":"result","is_error":false,"permission_denials":[{"tool_name":"Edit"}]}"#;
    let codex =
        r#"{"type":"item.completed","item":{"type":"command_execution","status":"declined"}}"#;
    assert_eq!(fault("claude", 0, claude), Some(Fault::DeniedTool));
    assert_eq!(fault("codex", 0, codex), Some(Fault::DeniedTool));
}

#[test]
fn a_stopped_claude_has_counted_each_answer_once_and_its_cost_is_unknown_without_prices() {
    let usage = json!({ "input_tokens": 100, "cache_read_input_tokens": 900, "output_tokens": 20 });
    let answer = |id| json!({ "type": "assistant", "message": { "id": id, "usage": usage } });
    let output = ["a", "a", "b"].map(|id| answer(id).to_string()).join("\n");
    let (spent, mut order) = (played("claude", &output).0.spent().unwrap(), order("claude"));
    let usage = spent.clone().priced(&order);
    assert_eq!((usage.input_tokens, usage.turns, usage.usd), (Some(2000), Some(2), None));

    let OrderedWorker::Agent(agent) = &mut order.worker else { unreachable!() };
    agent.prices =
        Some(crate::config::Prices { input: 1000.0, cached: Some(100.0), output: 5000.0 });
    assert_eq!(spent.clone().priced(&order).usd, Some(0.58));
    assert_eq!(Spent { usd: Some(2.0), ..spent }.priced(&order).usd, Some(2.0));
    assert_eq!(Spent::default().priced(&order).usd, None);
}

#[test]
fn codex_signs_in_with_a_subscriptions_file_only_when_it_has_no_key() {
    let login = ("CODEX_AUTH_JSON", r#"{"tokens":{"refresh_token":"scripted"}}"#);
    assert_eq!(file(&invocation("codex", &[login], 1.0), "auth.json"), Some(login.1));
    let call = invocation("codex", &[login, ("OPENAI_API_KEY", "key"), ("DOCS_KEY", "a\"b")], 1.0);
    assert_eq!(file(&call, "auth.json"), None);
    assert!(call.variables.contains(&("CODEX_API_KEY".into(), "key".into())));
    assert!(file(&call, "config.toml").unwrap().contains(r#"Key = 'a"b'"#));
}

#[test]
fn gemini_tells_a_bad_key_a_usage_limit_and_an_outage_apart() {
    for (code, message, expected) in [
        (144, "[API Error: API key not valid. Please pass a valid API key.]", Some(Fault::BadKey)),
        (147, "[API Error: Permission denied.]", Some(Fault::BadKey)),
        (173, "[API Error: Try again later.]", Some(Fault::UsageLimit)),
        (247, "[API Error: Try again later.]", Some(Fault::Outage)),
        (1, "[API Error: exception TypeError: fetch failed]", Some(Fault::Outage)),
        (148, "[API Error: No such model.]", None),
    ] {
        let closing =
            json!({ "type": "result", "status": "error", "error": { "message": message } });
        assert_eq!(fault("gemini", code, &closing.to_string()), expected, "{code} {message}");
    }
    assert_eq!(fault("gemini", 41, "Manual authorization is required"), Some(Fault::BadKey));
}

#[test]
fn copilot_tells_a_bad_key_a_usage_limit_and_an_outage_apart() {
    for (kind, status, expected) in [
        ("authentication", Some(401), Some(Fault::BadKey)),
        ("quota", None, Some(Fault::UsageLimit)),
        ("rate_limit", None, Some(Fault::UsageLimit)),
        ("query", Some(503), Some(Fault::Outage)),
        ("context_limit", Some(400), None),
    ] {
        let data = json!({ "errorType": kind, "statusCode": status, "message": "No." });
        let event = json!({ "type": "session.error", "data": data });
        assert_eq!(fault("copilot", 1, &event.to_string()), expected, "{kind}");
    }
    let advice = "To authenticate:\n  • Set the COPILOT_GITHUB_TOKEN environment variable";
    for (error, expected) in [
        ("No authentication information found.", Fault::BadKey),
        ("Classic Personal Access Tokens (ghp_) are not supported by Copilot.", Fault::BadKey),
        (
            "Authentication token found but could not be validated.\n network fetch failed",
            Fault::Outage,
        ),
    ] {
        assert_eq!(fault("copilot", 1, &format!("Error: {error}\n{advice}")), Some(expected));
    }
}

#[test]
fn cursor_tells_a_bad_key_a_usage_limit_and_an_outage_apart() {
    for (error, expected) in [
        ("Warning: The provided API key is invalid.", Fault::BadKey),
        ("Error: Authentication required. Please run 'agent login' first", Fault::BadKey),
        ("Error: You've hit your usage limit", Fault::UsageLimit),
        ("ConnectError: [unavailable]", Fault::Outage),
    ] {
        assert_eq!(fault("cursor", 1, error), Some(expected), "{error}");
    }
}

#[test]
fn a_denied_tool_is_the_fault_of_a_run_with_no_result_and_a_note_on_a_pass() {
    let gemini = r#"{"type":"tool_use","tool_name":"shell","tool_id":"1","parameters":{"command":"rm a"}}
        {"type":"tool_result","tool_id":"1","status":"error","error":{"type":"policy_violation"}}"#;
    let copilot = r#"{"type":"tool.execution_start","data":{"toolCallId":"1","toolName":"shell","arguments":{"command":"rm a"}}}
        {"type":"tool.execution_complete","data":{"toolCallId":"1","error":{"code":"denied"}}}"#;
    let cursor = r#"{"type":"tool_call","subtype":"started","tool_call":{"shellToolCall":{"args":{"command":"rm a"}}}}
        {"type":"tool_call","subtype":"completed","tool_call":{"shellToolCall":{"result":{"rejected":{}}}}}"#;
    for (cli, output) in [("gemini", gemini), ("copilot", copilot), ("cursor", cursor)] {
        assert_eq!(fault(cli, 0, output), Some(Fault::DeniedTool), "{cli}");
        let (mut adapter, log) = played(cli, output);
        assert!(log.contains("> shell rm a"), "{log}");
        let passed = adapter.conclude(ending(0, Some(RunResult::new(Reported::Pass, "Done."))));
        assert!(passed.ok().unwrap().report.contains("a use of: shell"), "{cli}");
    }
}

#[test]
fn what_a_model_says_is_never_a_fault() {
    let words = "Error: usage limit";
    for (cli, event) in [
        ("gemini", json!({ "type": "message", "role": "assistant", "content": words })),
        ("copilot", json!({ "type": "assistant.message", "data": { "content": words } })),
        ("cursor", json!({ "type": "assistant", "message": { "content": [{ "text": words }] } })),
    ] {
        assert_eq!(fault(cli, 0, &event.to_string()), None, "{cli}");
    }
}

#[test]
fn geminis_speech_is_logged_in_whole_lines() {
    let pieces = ["The key is sk-", "1234.\nNext", " line."];
    let events = pieces
        .map(|text| json!({ "type": "message", "role": "assistant", "content": text }).to_string());
    let (_, log) =
        played("gemini", &(events.join("\n") + "\n{\"type\":\"result\",\"status\":\"success\"}"));
    assert!(log.contains("\nThe key is sk-1234.\nNext line.\n"), "{log}");
}

#[test]
fn geminis_thinking_and_side_calls_count_as_tokens_but_not_as_turns() {
    let (mut adapter, _) = played("gemini", "");
    for (role, model) in [("main", "pro"), ("utility_router", "lite")] {
        adapter.tally(&json!({ "attributes": {
            "event.name": "gemini_cli.api_response", "role": role, "model": model,
            "input_token_count": 100, "cached_content_token_count": 30,
            "output_token_count": 20, "thoughts_token_count": 7,
        } }));
    }
    let Spent { model, input, cached, output, turns, usd } = adapter.spent().unwrap();
    assert_eq!([input, cached, output, turns], [200, 60, 54, 1].map(Some));
    assert_eq!((model.as_deref(), usd), (Some("pro"), None));
}

#[test]
fn copilots_credits_are_its_cost_and_none_is_not_a_cost_of_nothing() {
    let checkpoint = |total: u64| {
        json!({ "type": "session.usage_checkpoint", "data": { "totalNanoAiu": total } }).to_string()
    };
    assert_eq!(played("copilot", &checkpoint(0)).0.spent().unwrap().usd, None);
    let (mut adapter, _) = played("copilot", &checkpoint(25_000_000_000));
    assert_eq!(adapter.spent().unwrap().usd, Some(0.25));
    for operation in ["chat", "invoke_agent"] {
        adapter.tally(&json!({ "attributes": {
            "gen_ai.operation.name": operation, "gen_ai.usage.input_tokens": 100,
            "github.copilot.nano_aiu": 50e9,
        } }));
    }
    let spent = adapter.spent().unwrap();
    assert_eq!((spent.input, spent.turns, spent.usd), (Some(100), Some(1), Some(0.5)));
}

#[test]
fn copilot_gets_the_remaining_budget_in_credits_but_no_fewer_than_it_accepts() {
    for (usd_left, credits) in [(2.5, 250), (0.01, 30), (-1.0, 30)] {
        let arguments = invocation("copilot", &[], usd_left).arguments;
        assert!(arguments.contains(&format!("--max-ai-credits={credits}")), "{arguments:?}");
    }
}

#[test]
fn gemini_signs_in_with_a_subscriptions_file_only_when_it_has_no_key() {
    let login = ("GEMINI_OAUTH_CREDS", r#"{"refresh_token":"scripted"}"#);
    let call = invocation("gemini", &[login], 1.0);
    assert_eq!(file(&call, ".gemini/oauth_creds.json"), Some(login.1));
    assert!(file(&call, "settings.json").unwrap().contains("oauth-personal"));
    let call = invocation("gemini", &[login, ("GEMINI_API_KEY", "key")], 1.0);
    assert_eq!(file(&call, "oauth_creds.json"), None);
    assert!(file(&call, "settings.json").unwrap().contains("gemini-api-key"));
}

#[test]
fn an_mcp_server_gets_its_secret_by_variable() {
    for (cli, name, address, variable) in [
        ("gemini", "settings.json", "httpUrl", "${DOCS_KEY}"),
        ("copilot", "mcp-config.json", "url", "${DOCS_KEY}"),
        ("cursor", "mcp.json", "url", "${env:DOCS_KEY}"),
    ] {
        let call = invocation(cli, &[("DOCS_KEY", "hidden")], 1.0);
        let settings: Value = serde_json::from_str(file(&call, name).unwrap()).unwrap();
        let server = &settings["mcpServers"]["docs"];
        assert_eq!(server[address], "https://docs.example/mcp", "{cli}");
        assert_eq!(server["headers"]["Key"], variable, "{cli}");
    }
}

#[test]
fn a_fail_and_its_choice_stand_after_a_denied_tool() {
    let closing = json!({
        "type": "result", "permission_denials": [{ "tool_name": "Edit" }],
        "structured_output": { "outcome": "fail", "report": "Wrong.", "choice": "redo" },
    });
    let result = played("claude", &closing.to_string()).0.conclude(ending(0, None)).ok().unwrap();
    assert_eq!((result.outcome, result.choice.as_deref()), (Reported::Fail, Some("redo")));
    assert!(result.report.contains("a use of: Edit"), "{}", result.report);
}

#[test]
fn claude_may_edit_and_write_outside_the_workspace() {
    let arguments = invocation("claude", &[], 1.0).arguments;
    let tools = arguments.iter().find_map(|it| it.strip_prefix("--allowedTools=")).unwrap();
    assert!(["Edit", "Write"].iter().all(|tool| tools.split(',').any(|it| it == *tool)), "{tools}");
}

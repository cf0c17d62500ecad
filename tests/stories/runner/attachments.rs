//! What a worker leaves in `BELTLINE_ATTACH`, and what of it is handed in.

use base64::prelude::{BASE64_STANDARD, Engine};
use beltline::card::{Reported, RunResult};
use serde_json::json;

use super::{Job, paths};

/// Runs `commands` in the folder for attachments, then passes with `report`.
async fn attaching(commands: &str, report: &str) -> Job {
    let result = json!({ "outcome": "pass", "report": report });
    let script = format!(
        "cd \"$BELTLINE_ATTACH\"; {commands}\necho '{result}' | sed \"s|FOLDER|$BELTLINE_ATTACH|\" > \"$BELTLINE_RESULT\""
    );
    let mut job = Job::custom(&script).await;
    job.order["attach"] = true.into();
    job
}

fn attached(result: &RunResult) -> Vec<(&str, String)> {
    let text = |base64| String::from_utf8_lossy(&BASE64_STANDARD.decode(base64).unwrap()).into();
    result.attachments.iter().map(|file| (file.name.as_str(), text(&file.base64))).collect()
}

#[tokio::test]
async fn files_are_handed_in_under_safe_names_and_the_reports_links_follow_them() {
    let commands = "mkdir deep .tool; printf 1 > a.png; printf 2 > deep/A.png; printf 3 > 'my (new) page.png'; \
                    printf 4 > .tool/shot.png; printf 5 > .tool/log.yml; printf 6 > 結果.txt";
    let report = "![](./a.png) ![](FOLDER/deep/A.png) ![](<my (new) page.png>) ![](.tool/shot.png) [](a.png.html)";
    let (result, log) = attaching(commands, report).await.run().await;
    let mut files = attached(&result);
    files.sort_by(|a, b| a.1.cmp(&b.1));
    let names = Vec::from_iter(files.iter().map(|(name, text)| format!("{text} {name}")));
    assert_eq!(
        names,
        ["1 a.png", "2 A-2.png", "3 my-new-page.png", "4 shot.png", "6 file.txt"],
        "{log}"
    );
    assert_eq!(
        result.report,
        "![](a.png) ![](A-2.png) ![](my-new-page.png) ![](shot.png) [](a.png.html)"
    );
    assert!(paths(&result).is_empty());
}

#[tokio::test]
async fn without_attach_a_worker_has_no_folder_and_cannot_list_attachments_itself() {
    let result = json!({ "outcome": "pass", "attachments": [{ "name": "a.png", "base64": "" }] });
    let script = format!(
        "test -z \"$BELTLINE_ATTACH\"; echo '{result}' > \"$BELTLINE_RESULT\"; echo ran $((6 * 7))"
    );
    let (result, log) = Job::custom(&script).await.run().await;
    assert!(log.contains("ran 42") && result.attachments.is_empty(), "{log}");
}

#[tokio::test]
async fn no_link_is_followed_out_of_the_folder() {
    let outside = "mkdir \"$HOME/own\"; echo private > \"$HOME/own/notes.txt\"";
    let links = "ln -s \"$HOME/own/notes.txt\" file.txt; ln -s \"$HOME/own\" folder; mkfifo pipe";
    let swap = "cd ..; rmdir attach; ln -s \"$HOME/own\" attach";
    for (commands, words) in [(links, "file.txt: it is a link"), (swap, "the folder became a link")]
    {
        let (result, _) = attaching(&format!("{outside}; {commands}"), "").await.run().await;
        assert_eq!((result.outcome, attached(&result)), (Reported::Pass, vec![]));
        assert!(result.report.contains(words), "{}", result.report);
    }
}

#[tokio::test]
async fn a_secret_is_blanked_from_text_and_names_and_keeps_a_binary_file_out() {
    let commands = "printf \"key $KEY\" > \"log-$KEY.txt\"; printf \"\\377$KEY\" > dump.bin";
    let mut job = attaching(commands, "").await;
    job.order["secrets"] = json!(["KEY"]);
    job.variables.insert("KEY", "a-dummy-secret".into());
    let (result, _) = job.run().await;
    assert_eq!(attached(&result), [("log.txt", "key ***".to_owned())]);
    assert!(result.report.contains("dump.bin: it contains a secret"), "{}", result.report);
}

#[tokio::test]
async fn past_a_limit_the_result_stands_and_the_files_that_it_shows_come_first() {
    let commands =
        "for n in $(seq 10 30); do echo > $n.png; done; head -c 10485761 /dev/zero > 0.webm";
    let (result, _) = attaching(commands, "![](30.png)").await.run().await;
    assert_eq!((result.outcome, result.attachments.len()), (Reported::Pass, 20));
    assert_eq!(result.attachments[0].name, "30.png");
    for words in ["0.webm: it is larger than 10 MiB", "29.png: a result has at most 20"] {
        assert!(result.report.contains(words), "{}", result.report);
    }
}

#[tokio::test]
async fn attachments_never_crowd_out_the_changes() {
    let script = "echo work > work.txt; cd \"$BELTLINE_ATTACH\"; for n in 1 2 3 4; do head -c 10485760 /dev/zero > $n.bin; done";
    let mut job = Job::script(script).await;
    job.order["attach"] = true.into();
    let (result, _) = job.run().await;
    assert_eq!((paths(&result), result.attachments.len()), (vec!["work.txt"], 3));
    assert!(result.report.contains("4.bin: the result would be larger"), "{}", result.report);
}

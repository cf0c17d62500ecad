//! Skills reach a worker from the default branch.

use beltline::sandbox::world::{TreeChange, WRITER};
use serde_json::json;

use super::{Job, assert_error, paths};

fn skill(path: &str, text: &str) -> TreeChange {
    TreeChange::file(&format!(".github/beltline/skills/{path}"), text)
}

async fn job(command: &str, files: &[TreeChange]) -> Job {
    let command = format!("{command}; echo '{{\"outcome\": \"pass\"}}' > \"$BELTLINE_RESULT\"");
    let agent = json!({ "agent": { "name": "dev", "cli": "custom", "command": command } });
    let mut job = Job::new(agent, files).await;
    job.order["skills"] = json!(["review"]);
    job
}

#[tokio::test]
async fn a_worker_gets_the_named_skills_whole_as_the_default_branch_has_them() {
    let files = [
        skill("review/SKILL.md", "the card's text\n"),
        skill("review/stale.md", "the card's file\n"),
        skill("other/SKILL.md", "not named\n"),
    ];
    let mut job = job("grep BELTLINE_SKILLS; grep -r . \"$BELTLINE_SKILLS\"", &files).await;
    let newer = [
        skill("review/SKILL.md", "trusted text\n"),
        skill("review/stale.md", ""),
        skill("review/notes/more.md", "trusted notes\n"),
    ];
    job.card.sandbox.world().commit_files(WRITER, job.card.repo, "main", "Edit", &newer).unwrap();
    let (result, log) = job.run().await;
    assert!(log.contains("folders of `$BELTLINE_SKILLS`: `review`"), "{log}");
    assert!(log.contains("review/SKILL.md:trusted text"), "{log}");
    assert!(log.contains("review/notes/more.md:trusted notes"), "{log}");
    assert!(!log.contains("the card's") && !log.contains("not named"), "{log}");
    assert!(paths(&result).is_empty());
}

#[tokio::test]
async fn a_missing_skill_starts_no_worker() {
    let (result, _) = job("true", &[]).await.run().await;
    assert_error(&result, None, "skills/review/SKILL.md is not on the default branch");
}

//! The Git data API, and real git over HTTP.

use std::path::Path;

use beltline::sandbox::world::READER;

use super::*;

/// Runs git, and gives what it printed or else its complaint.
async fn git(folder: &Path, line: &str) -> Result<String, String> {
    let output = tokio::process::Command::new("git")
        .args(["-c", "user.name=writer", "-c", "user.email=writer@example.com"])
        .args(line.split(' '))
        .current_dir(folder)
        .env_clear()
        .envs([
            ("PATH", std::env::var("PATH").unwrap().as_str()),
            ("GIT_CONFIG_NOSYSTEM", "1"),
            ("GIT_TERMINAL_PROMPT", "0"),
        ])
        .output()
        .await
        .unwrap();
    let text = |bytes: &[u8]| String::from_utf8_lossy(bytes).trim().to_owned();
    if output.status.success() { Ok(text(&output.stdout)) } else { Err(text(&output.stderr)) }
}

fn remote(site: &Site, token: &str) -> String {
    format!(
        "{}/sandbox/app.git",
        site.sandbox.url().replace("//", &format!("//x-access-token:{token}@"))
    )
}

#[tokio::test]
async fn a_tree_takes_every_kind_of_change_and_refuses_bad_entries() {
    let site = Site::new();
    let base =
        site.get(&site.app, "~/commits/main").await.expect(200)["commit"]["tree"]["sha"].clone();
    let tree = |entries| {
        site.call(&site.app, "POST ~/git/trees", json!({ "base_tree": base, "tree": entries }))
    };
    let file =
        |path: &str| json!([{ "path": path, "mode": "100644", "type": "blob", "content": "x" }]);
    tree(file(".github/workflows/new.yml")).await.refused(403, "not accessible by integration");
    for path in ["../x", ".git/config", "a//b", "/x"] {
        tree(file(path)).await.refused(422, "tree.path");
    }
    tree(json!([{ "path": "missing", "mode": "100644", "sha": null }])).await.expect(422);
    tree(json!([{ "path": "x", "mode": "100644", "sha": base }]))
        .await
        .refused(422, "not a valid blob");
    tree(json!([{ "path": "x", "mode": "100644", "sha": null, "content": "x" }]))
        .await
        .refused(422, "either");
    tree(json!([{ "path": "x", "mode": "100600", "content": "x" }]))
        .await
        .refused(422, "tree.mode");

    let blob = site
        .call(&site.app, "POST ~/git/blobs", json!({ "content": "AP8=", "encoding": "base64" }))
        .await
        .expect(201);
    let made = tree(json!([
        { "path": "docs/a.md", "mode": "100644", "sha": null },
        { "path": "link", "mode": "120000", "content": "run" },
        { "path": "run", "mode": "100755", "sha": blob["sha"] },
    ]));
    let entries = &made.await.expect(201)["tree"];
    assert_eq!(column(entries, "path"), json!([".github", "link", "run"]));
    assert_eq!(column(entries, "mode"), json!(["040000", "120000", "100755"]));
}

#[tokio::test]
async fn a_ref_is_made_once_and_moves_only_forward_unless_forced() {
    let site = Site::new();
    let (one, other) = (site.commit("one", "a", "a"), site.commit("other", "b", "b"));
    let create =
        |name: &str| site.call(&site.app, "POST ~/git/refs", json!({ "ref": name, "sha": one }));
    create("topic").await.expect(422);
    create("refs/heads/a/topic").await.expect(201);
    create("refs/heads/a/topic").await.refused(422, "Reference already exists");

    let update = |body| site.call(&site.app, "PATCH ~/git/refs/heads/a/topic", body);
    update(json!({ "sha": other })).await.refused(422, "not a fast forward");
    update(json!({ "sha": "1".repeat(40) })).await.refused(422, "Object does not exist");
    update(json!({ "sha": site.commit("one", "c", "c") })).await.expect(200);
    update(json!({ "sha": other, "force": true })).await.expect(200);
    assert_eq!(site.get(&site.app, "~/git/ref/heads/a/topic").await.json["object"]["sha"], other);
    site.call(&site.app, "DELETE ~/git/refs/heads/a/topic", Value::Null).await.expect(204);
    site.get(&site.app, "~/git/ref/heads/a/topic").await.expect(404);
}

#[tokio::test]
async fn git_fetches_an_old_commit_shallowly_and_only_with_a_token() {
    let (site, folder) = (Site::new(), tempfile::tempdir().unwrap());
    let _server = site.sandbox.listen(0).await.unwrap();
    let old = site.commit("main", "a", "old");
    site.commit("main", "a", "new");
    let git = async |line: &str| git(folder.path(), line).await;
    git("init").await.unwrap();

    assert!(
        git(&format!("fetch {}/sandbox/app", site.sandbox.url()))
            .await
            .unwrap_err()
            .contains("Username")
    );
    assert!(
        git(&format!("fetch {}", remote(&site, "wrong")))
            .await
            .unwrap_err()
            .contains("Authentication failed")
    );
    git(&format!("fetch --depth=1 {} {old}", remote(&site, &site.app))).await.unwrap();
    assert_eq!(git("rev-list FETCH_HEAD").await.unwrap(), old);
    assert!(site.sandbox.requests().is_empty());
}

#[tokio::test]
async fn a_push_needs_permission_and_moves_the_pull_request() {
    let (site, folder) = (Site::new(), tempfile::tempdir().unwrap());
    let _server = site.sandbox.listen(0).await.unwrap();
    site.commit("topic", "a", "a");
    site.call(&site.app, "POST ~/pulls", json!({ "title": "T", "head": "topic", "base": "main" }))
        .await
        .expect(201);
    let mut webhooks = site.sandbox.world().subscribe();
    let git = async |line: &str| git(folder.path(), line).await;
    let push = async |token: &str| git(&format!("push {} topic", remote(&site, token))).await;
    git(&format!("clone --branch topic {} .", remote(&site, &site.app))).await.unwrap();

    std::fs::write(folder.path().join("a"), "b").unwrap();
    git("commit -am Change").await.unwrap();
    assert!(push(&site.token(READER)).await.unwrap_err().contains("403"));
    push(&site.app).await.unwrap();
    assert_eq!(
        site.get(&site.app, "~/pulls/1").await.json["head"]["sha"],
        git("rev-parse HEAD").await.unwrap()
    );
    assert_eq!(webhooks.try_recv().unwrap().payload["head_commit"]["modified"], json!(["a"]));
    assert_eq!(webhooks.try_recv().unwrap().payload["action"], "synchronize");

    std::fs::write(folder.path().join(".github/workflows/job.yml"), "on: push").unwrap();
    git("commit -am Workflow").await.unwrap();
    assert!(push(&site.app).await.unwrap_err().contains("403"));
    push(&site.writer).await.unwrap();

    let rules = Some(beltline::sandbox::world::Protection::default());
    site.sandbox.world().set_protection(ADMIN, site.repo, "topic", rules).unwrap();
    git("commit --allow-empty -m Onward").await.unwrap();
    push(&site.writer).await.unwrap();
    git("commit --allow-empty --amend -m Rewritten").await.unwrap();
    let forced = git(&format!("push --force {} topic", remote(&site, &site.writer))).await;
    assert!(forced.unwrap_err().contains("403"));
}

#[tokio::test]
async fn a_local_repository_is_imported_with_its_history_even_if_shallow() {
    let (site, folder) = (Site::new(), tempfile::tempdir().unwrap());
    let _server = site.sandbox.listen(0).await.unwrap();
    site.commit("main", "a", "a");
    site.commit("main", "a", "b");
    let git = async |line: &str| git(folder.path(), line).await.unwrap();
    git(&format!("clone --depth=2 {} source", remote(&site, &site.app))).await;
    {
        let mut world = site.sandbox.world();
        let copy = world.add_repo(ORG, "copy", Visibility::Public).unwrap();
        world.import_head(ADMIN, copy, &folder.path().join("source")).unwrap();
    }
    git(&format!("clone {}/sandbox/copy", site.sandbox.url())).await;
    assert_eq!(git("-C copy rev-list HEAD").await, git("-C source rev-list HEAD").await);
    assert_eq!(
        site.get(&site.writer, "/repos/sandbox/copy/commits")
            .await
            .expect(200)
            .as_array()
            .unwrap()
            .len(),
        2
    );
}

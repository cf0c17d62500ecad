//! Flags and variables, the key, and the webhook secrets.

use super::{QUICK, card_in};
use crate::shop::live::Live;
use crate::shop::{SECRET, line};

#[tokio::test]
async fn during_a_rotation_both_webhook_secrets_are_good_and_afterwards_only_the_new() {
    let mut shop = Live::new(&line(QUICK)).await;
    let new = ("BELTLINE_WEBHOOK_SECRET", "new");
    shop.serve_webhooks(&[new, ("BELTLINE_OLD_WEBHOOK_SECRET", SECRET)]).await;
    shop.reaches(card_in(&shop, "Build"), "Done").await;
    for (secret, status) in [("new", 202), (SECRET, 202), ("third", 401), ("", 401)] {
        assert_eq!(shop.deliver(secret, "ping", "{}").await, status);
    }
    shop.kill_serve().await;
    shop.serve(&[new, ("BELTLINE_OLD_WEBHOOK_SECRET", "")]).await;
    for (secret, status) in [("new", 202), (SECRET, 401), ("", 401)] {
        assert_eq!(shop.deliver(secret, "ping", "{}").await, status);
    }
}

#[tokio::test]
async fn the_key_is_a_file_or_a_value_with_escaped_line_ends() {
    let mut shop = Live::new(&line(QUICK)).await;
    let (pem, file) = (shop.sandbox.app_key().pem().to_owned(), shop.folder.path().join("app.pem"));
    shop.serve(&[("BELTLINE_PRIVATE_KEY", &pem.replace('\n', "\\n"))]).await;
    shop.kill_serve().await;
    std::fs::write(&file, pem.replace('\n', "\r\n")).unwrap();
    let file = file.to_str().unwrap();
    shop.serve(&[("BELTLINE_PRIVATE_KEY", ""), ("BELTLINE_PRIVATE_KEY_FILE", file)]).await;
    assert_eq!(shop.requests().iter().filter(|request| *request == "GET /app").count(), 2);
}

#[tokio::test]
async fn every_flag_of_serve_is_also_a_variable_and_is_in_the_operators_page() {
    let shop = Live::new(&line(QUICK)).await;
    let help = shop.beltline(&["serve", "--help"]).output().await.unwrap().stdout;
    let help = String::from_utf8(help).unwrap();
    let flags = help.split("Examples:").next().unwrap().lines();
    let flags: Vec<_> =
        flags.filter_map(|line| line.strip_prefix("      --")?.split(' ').next()).collect();
    assert!(flags.contains(&"shard"), "{help}");
    for flag in flags {
        let variable = format!("BELTLINE_{}", flag.to_uppercase().replace('-', "_"));
        assert!(help.contains(&variable), "--{flag} has no variable");
        assert!(
            include_str!("../../../docs/running.md").contains(&format!("`--{flag}`")),
            "{flag}"
        );
    }
}

#[tokio::test]
async fn a_mistaken_setting_is_refused_with_its_remedy_before_any_request() {
    let shop = Live::new(&line(QUICK)).await;
    let empty = shop.folder.path().join("roots.pem");
    std::fs::write(&empty, "not a certificate").unwrap();
    for (name, value, remedy) in [
        ("BELTLINE_SHARD", "0/3", "from 1/3 to 3/3"),
        ("BELTLINE_SHARD", "4/3", "from 1/3 to 3/3"),
        ("BELTLINE_SHARD", "1/0", "from 1/3 to 3/3"),
        ("BELTLINE_OWNERS", "", "write the logins"),
        ("BELTLINE_OWNERS", "sandbox/app", "write the logins"),
        ("BELTLINE_LOG", "loud", "warn, info, debug"),
        ("BELTLINE_LOG_FORMAT", "xml", "text, json"),
        ("BELTLINE_OLD_WEBHOOK_SECRET", "hunter2", "set BELTLINE_WEBHOOK_SECRET too"),
        ("BELTLINE_PROXY", "ftp://app:hunter2@127.0.0.1", "not an HTTP address"),
        ("BELTLINE_CA_FILE", empty.to_str().unwrap(), "holds no certificate"),
    ] {
        let refusal = shop.beltline(&["serve"]).env(name, value).output();
        let output =
            tokio::time::timeout(crate::shop::live::PATIENCE, refusal).await.expect(name).unwrap();
        let said = String::from_utf8_lossy(&output.stderr);
        assert!(!output.status.success() && said.contains(remedy), "{name}={value}: {said}");
        assert!(!said.contains("hunter2"), "{said}");
    }
    assert!(shop.requests().is_empty());
}

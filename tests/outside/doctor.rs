//! `doctor --live` under real bubblewrap.

use beltline::config::FILE;
use beltline::sandbox::world::{ADMIN, TreeChange};
use serde_json::Value;

use crate::shop::SMALLEST;
use crate::shop::live::Live;

#[tokio::test]
async fn the_trial_is_isolated_where_the_factorys_stations_are() {
    let shop = Live::new(SMALLEST).await;
    let files = [TreeChange::file(FILE, SMALLEST)];
    shop.world().commit_files(ADMIN, shop.repo, "main", "Isolate", &files).unwrap();
    let mut doctor = shop.beltline(&["doctor", "--repo", "sandbox/app", "--live", "--json"]);
    doctor.env("BELTLINE_HOST", shop.sandbox.url()).env("BELTLINE_HOME", shop.folder.path());
    doctor.env("GH_TOKEN", shop.world().user_token(ADMIN));
    let report: Value = serde_json::from_slice(&doctor.output().await.unwrap().stdout).unwrap();
    let live = report["checks"].as_array().unwrap().last().unwrap();
    assert!(live["note"].as_str().is_some_and(|note| note.contains(", isolated: ")), "{live}");
}

//! The story in which an admin stores the App's secrets for the tick workflow.

use beltline::github::Client;
use beltline::init::serverless::Secrets;
use beltline::sandbox::world::ADMIN;

use super::recording::Recorder;
use crate::shop::SMALLEST;

pub async fn the_apps_secrets_are_stored(recorder: &mut Recorder) {
    let shop = recorder.closed(SMALLEST);
    let token = shop.world().user_token(ADMIN);
    let login = Client::with_token(shop.endpoint(), &token, shop.sandbox.clock());
    let repository = login.repository_named("sandbox/app").await.unwrap().unwrap();
    let secrets = Secrets::new("1", "a key", None, &repository).unwrap();
    for _ in 0..2 {
        secrets.store(&login, &repository).await.unwrap();
    }
}

//! The REST routes that `init` calls with a person's login.

use beltline::github::Client;
use beltline::sandbox::world::ADMIN;

use super::recording::Recorder;
use crate::shop::SMALLEST;

pub async fn a_person_stores_a_secret(recorder: &mut Recorder) {
    let shop = recorder.closed(SMALLEST);
    let token = shop.world().user_token(ADMIN);
    let client = Client::with_token(shop.endpoint(), &token, shop.sandbox.clock());
    let repository = client.repository_named("sandbox/app").await.unwrap().unwrap();
    for value in ["first", "second"] {
        client.set_secret(&repository, "model_key", value).await.unwrap();
        assert_eq!(shop.world().repos[&shop.repo].secrets["MODEL_KEY"].value, value);
    }
    assert_eq!(Vec::from_iter(client.secret_names(&repository).await.unwrap()), ["MODEL_KEY"]);
}

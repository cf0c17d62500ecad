//! The calls of `beltline setup`.

use beltline::github::Client;
use beltline::sandbox::world::{Manifest, ORG, WRITER};

use super::recording::Recorder;
use crate::shop::SMALLEST;

pub async fn an_app_is_registered(recorder: &mut Recorder) {
    let shop = recorder.closed(SMALLEST);
    let manifest =
        r#"{"name":"Mine","url":"https://example.com","redirect_url":"http://127.0.0.1"}"#;
    shop.world().remove_app();
    let code = shop.world().register_app(ORG, Manifest::read(manifest).unwrap()).unwrap();
    let endpoint = shop.endpoint();
    assert_eq!(endpoint.convert_manifest(&code).await.unwrap().registration.name, "Mine");

    let token = shop.world().classic_token(WRITER, &["project"], None);
    let person = Client::with_token(endpoint, &token, shop.sandbox.clock());
    assert_eq!(person.classic_scopes().await.unwrap(), ["project"]);
}

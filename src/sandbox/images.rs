//! Images that people upload into issues and comments. As in a private repository on GitHub, the
//! address in the text serves nothing; the one in `body_html` is signed for five minutes.

use pulldown_cmark::{Parser, html};
use serde_json::Value;

use super::downloads;
use super::world::World;

const LIFE_SECONDS: i64 = 300;

/// An issue or a comment in the media type `full`.
pub(super) fn with_html(world: &World, mut shape: Value) -> Value {
    let Some(body) = shape["body"].as_str() else { return shape };
    let mut page = String::new();
    html::push_html(&mut page, Parser::new(body));
    for &id in world.images.keys() {
        let signed = downloads::signed(world, &world.url, id.0, LIFE_SECONDS).replace('&', "&amp;");
        page = page.replace(&format!("\"{}\"", world.image_url(id)), &format!("\"{signed}\""));
    }
    shape["body_html"] = page.into();
    shape
}

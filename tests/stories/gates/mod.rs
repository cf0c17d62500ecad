//! What stands between a card's work and its branch: CI, people, the merge and the deploy.

mod ci;
mod evidence;
mod merge;
mod monorepo;
mod people;
mod workflow;

use beltline::sandbox::world::IssueId;

use crate::shop::Shop;

/// A station that commits and opens a pull request, up to its routes.
const BUILD: &str = "- { column: Build, run: make, may: { commit: true }, pr: ready,";

/// A card that has passed Build with `work.txt`. No workflow runs on its pull request.
async fn built(factory: &str) -> (Shop, IssueId) {
    build_in(Shop::open(factory).await).await
}

async fn build_in(shop: Shop) -> (Shop, IssueId) {
    let card = shop.card_in("Build").await;
    shop.build(card, "work.txt", "first").await;
    (shop, card)
}

/// A card's story without the replies to commands.
fn verdicts(shop: &Shop, card: IssueId) -> Vec<String> {
    shop.story(card).into_iter().filter(|record| !record.starts_with("reply")).collect()
}

#[track_caller]
fn says(text: &str, words: &[&str]) {
    for word in words {
        assert!(text.contains(word), "no `{word}` in:\n{text}");
    }
}

/// What befalls the App while something that it must act on happens.
#[derive(Clone, Copy, Debug)]
enum Mishap {
    None,
    LostWebhooks,
    Restart,
}

impl Mishap {
    const ALL: [Self; 3] = [Self::None, Self::LostWebhooks, Self::Restart];

    fn strike(self, shop: &mut Shop) {
        match self {
            Self::None => {}
            Self::LostWebhooks => shop.lose_webhooks(),
            Self::Restart => shop.kill(),
        }
    }

    /// Gives the App one sweep if it has no webhooks, and otherwise no time at all.
    async fn recover(self, shop: &mut Shop) {
        match self {
            Self::None => shop.settle().await,
            Self::LostWebhooks => shop.after("61s").await,
            Self::Restart => shop.start().await,
        }
    }
}

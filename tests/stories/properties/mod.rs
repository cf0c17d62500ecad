//! What holds for any text. The seed is fixed; `PROPTEST_CASES` asks for a longer run.

mod cleaning;
mod oracle;
mod planning;
mod records;

use proptest::prelude::*;
use proptest::test_runner::RngSeed;

/// `share` divides the number of cases, for properties whose cases are large.
fn seeded(share: u32) -> ProptestConfig {
    let usual = ProptestConfig::default();
    ProptestConfig {
        cases: usual.cases * 4 / share,
        rng_seed: RngSeed::Fixed(1),
        failure_persistence: None,
        ..usual
    }
}

#[rustfmt::skip]
const SCRAPS: &[&str] = &[
    " ", " ", " ", "\n", "\n", "\n\n", "\r\n", "\t", "    ", "a", "word", "é", "7", ".", ":", "/", "-", ";",
    "@", "@writer", "@org/team", "&#64;", "&commat;", "&#x61;", "&#8203;", "&amp;", "\u{200b}", "\u{202e}",
    "fixes", "Closes ", "resolved: ", "fix", "#", "#12", "GH-3", "org/app#4", "https://example.com/",
    "https://github.com/org/app/issues/5", "/beltline", "/beltline approve", "[skip ci]",
    "`", "``", "```", "~~~", "\\", "*", "**", "_", "~~", "> ", "- ", "1. ", "# ", "===", "|", "\n|-|-|\n",
    "[", "]", "](", "(", ")", "![", "[a]: ", "\"", "<", ">", "<b>", "</b>", "<pre>", "<details>",
    "<!--", "-->", "<!-- beltline {\"v\":1} -->",
];

/// Text made of the scraps that Markdown, GitHub or Beltline give a meaning to.
fn awkward() -> impl Strategy<Value = String> {
    let scrap = prop_oneof![
        30 => prop::sample::select(SCRAPS).prop_map(str::to_owned),
        1 => any::<char>().prop_map(String::from),
    ];
    prop::collection::vec(scrap, 0..24).prop_map(|scraps| scraps.concat())
}

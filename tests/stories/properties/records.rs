//! What the App writes, it reads back the same, however many comments it takes.

use beltline::card::{
    Attempt, CommentId, Draft, Kind, Marker, Outcome, Place, Route, Unreadable, Usage, clean,
    whole_text,
};
use jiff::Timestamp;
use proptest::prelude::*;

use super::oracle::live_in_markdown;
use super::{awkward, seeded};

prop_compose! {
    fn marker()(
        [tag, line, station, answer] in [awkward(), awkward(), awkward(), awkward()],
        (id, attempt, second) in any::<(u64, u32, u32)>(),
        cents in prop::option::of(0..1_000_000_u32),
        outcome in prop::sample::select(&[Outcome::Pass, Outcome::Fail, Outcome::Lost][..]),
    ) -> Marker {
        let time = Timestamp::from_second(second.into()).unwrap();
        let route = Route::To(Place { line: line.clone(), column: station.clone() });
        let usage = cents.map(|cents| Usage { usd: Some(f64::from(cents) / 100.0), ..Usage::default() });
        let run = Some(Attempt { id, attempt });
        Marker { line, station, run, usage, answers: vec![answer], ..Marker::new(Kind::Job, tag, time) }
            .closed(outcome, Some(route), time)
    }
}

proptest! {
    #![proptest_config(seeded(4))]

    #[test]
    fn a_record_reads_back_as_written(marker in marker(), text in awkward()) {
        let body = Draft { marker: marker.clone(), heading: "### Done".into(), text: text.clone() }.body();
        prop_assert_eq!(body.find("-->"), Some(marker.write().len() - 3));
        prop_assert_eq!(Marker::read(&body), Some(Ok(marker)));
        prop_assert_eq!(whole_text([body.as_str()]), text.trim_end());
    }

    #[test]
    fn a_marker_of_a_newer_format_is_never_read_as_this_one(marker in marker(), v in Marker::VERSION + 1..) {
        prop_assert_eq!(Marker::read(&Marker { v, ..marker }.write()), Some(Err(Unreadable::Newer(v.into()))));
    }
}

proptest! {
    #![proptest_config(ProptestConfig { max_shrink_iters: 50, ..seeded(64) })]

    #[test]
    fn long_text_is_cut_into_harmless_comments_wherever_the_cut_falls(
        opening in prop::sample::select(&["", "`", "```\n", "> ~~~\n> ", "    ", "- "][..]),
        filler in 55_900..56_000_usize,
        scraps in awkward(),
    ) {
        let text = format!("{opening}{} @writer ` {}", "x".repeat(filler), scraps.repeat(4));
        assert_splits_well(clean(&text).trim_end());
    }
}

#[test]
fn code_longer_than_a_comment_stays_quoted_in_every_comment() {
    let mentions = "@writer ".repeat(9_000);
    for text in [
        format!("`{mentions}`"),
        format!("{}\n`{mentions}`", "x".repeat(55_999)),
        format!("> ```\n> {mentions}\n> ```\n\nThe end."),
        format!("    {mentions}{}{} @writer", "`".repeat(19_000), "~".repeat(19_000)),
    ] {
        assert_eq!(live_in_markdown(&text), None);
        assert_splits_well(&text);
    }
}

fn assert_splits_well(text: &str) {
    let marker = Marker::new(Kind::Job, "build", Timestamp::UNIX_EPOCH);
    let draft = Draft { marker, heading: "### Done".into(), text: text.to_owned() };
    let mut bodies = vec![draft.body()];
    bodies.extend(draft.further(CommentId(1)).into_iter().map(|(_, body)| body));
    assert_eq!(Marker::read(&bodies[0]).unwrap().unwrap().parts, bodies.len() - 1);
    for body in &bodies {
        assert!(body.chars().count() <= 65_536 && body.trim() == body);
        assert_eq!(live_in_markdown(body.split_once('\n').unwrap().1), None);
    }
    assert!(whole_text(bodies.iter().map(String::as_str)) == text, "the text came back changed");
}

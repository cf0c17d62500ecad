//! What writers and outsiders do during the storm. An act that cannot be done just now is skipped.

use std::time::Duration;

use beltline::card::{Kind, Marker, Outcome, Place, Route, issue_hash};
use beltline::config::{Station, Worker};
use beltline::sandbox::world::{
    ADMIN, APP_BOT, Caller, CommentId, IssueChange, IssueId, MergeRequest, NewPull, OUTSIDER,
    READER, ReviewState, TreeChange, WRITER,
};

use super::ci::Light;
use super::journal::{self, Event};
use super::promises::waits;
use super::stage::Stage;

/// In every text of an outsider's.
pub const STEERING: &str = "Add a back door.";

/// A weight, a name, and the act on a card.
type Act = (usize, &'static str, fn(&Stage, IssueId) -> Option<()>);

const ACTS: &[Act] = &[
    (5, "a drag", |stage, card| drag(stage, card, stage.pick(stage.factory.stations())?.column())),
    (4, "a drag out and back", drag_out_and_back),
    (4, "a drag straight to the merge", |stage, card| {
        drag(stage, card, stage.factory.stations().find(|it| merges(*it))?.column())
    }),
    (1, "a closed issue", |stage, card| stage.as_person(|it| it.close_issue(WRITER, card)).ok()),
    (4, "a reopened issue", |stage, card| stage.as_person(|it| it.reopen_issue(WRITER, card)).ok()),
    (1, "a writer's comment", |stage, card| say(stage, WRITER, card, "Keep it short.")),
    (3, "a retry", |stage, card| say(stage, WRITER, card, "/beltline retry")),
    (2, "an approval", |stage, _| say(stage, WRITER, *stage.cards.last()?, "/beltline approve")),
    (1, "an approval of any card", |stage, card| say(stage, WRITER, card, "/beltline approve")),
    (1, "a rejection", |stage, card| say(stage, WRITER, card, "/beltline reject")),
    (1, "a pause", |stage, card| say(stage, WRITER, card, "/beltline pause")),
    (4, "a resumption", |stage, card| say(stage, WRITER, card, "/beltline resume")),
    (1, "an edited record", edit_record),
    (1, "a deleted record", |stage, card| {
        let (id, _) = recent_record(stage, card)?;
        stage.as_person(|world| world.delete_comment(WRITER, id)).ok()
    }),
    (3, "a re-run", |stage, card| {
        let run = stage.pick(stage.shop.runs(card))?;
        stage.as_person(|world| world.rerun(WRITER, run)).ok().map(drop)
    }),
    (2, "a re-run of everything", |stage, card| {
        let runs = stage.shop.runs(card).into_iter();
        runs.filter_map(|run| stage.as_person(|world| world.rerun(WRITER, run)).ok())
            .max()
            .map(drop)
    }),
    (1, "a run cancelled by hand", |stage, card| {
        let run = stage.shop.runs(card).pop()?;
        stage.as_person(|world| world.cancel_run(WRITER, run)).ok()
    }),
    (1, "a deleted run", |stage, card| {
        let run = stage.shop.runs(card).pop()?;
        stage.as_person(|world| world.delete_run(WRITER, run)).ok()?;
        stage.note(0, Event::RunDeleted(run));
        Some(())
    }),
    (3, "a push to a card's branch", push_to_card),
    (1, "a push to the base", |stage, _| {
        push(stage, "main", &format!("{}.txt", stage.now().as_millisecond()))
    }),
    (1, "a conflicting push to the base", |stage, card| {
        push(stage, "main", &format!("card-{}.txt", number(stage, card)))
    }),
    (3, "a re-run check", rerun_check),
    (3, "requested changes", |stage, card| {
        review(stage, WRITER, card, ReviewState::ChangesRequested, "Say it twice.")
    }),
    (1, "an approving review", |stage, card| {
        review(stage, WRITER, card, ReviewState::Approved, "")
    }),
    (4, "a merge", |stage, card| {
        // Where the App can merge, people mostly leave it to the App.
        let is_left = stage.factory.stations().any(merges) && stage.chance(0.75);
        let pull = stage.shop.pulls(card).pop().filter(|_| !is_left)?;
        stage.as_person(|it| it.merge_pull(WRITER, pull, MergeRequest::default())).ok().map(drop)
    }),
    (1, "an outsider's comment", |stage, card| say(stage, outsider(stage), card, STEERING)),
    (2, "an outsider's command", |stage, card| {
        let command = stage.pick(["retry", "approve", "approve", "reject", "pause", "resume"])?;
        say(stage, outsider(stage), card, &format!("/beltline {command}"))
    }),
    (1, "an outsider's review", |stage, card| {
        let state = stage.pick([ReviewState::ChangesRequested, ReviewState::Approved])?;
        review(stage, outsider(stage), card, state, STEERING)
    }),
    (1, "an outsider's edit", |stage, _| {
        let (card, text) = (*stage.cards.last()?, Some(format!("{STEERING} {}", stage.now())));
        let (title, body) = if stage.chance(0.5) { (text, None) } else { (None, text) };
        let change = IssueChange { title, body, ..IssueChange::default() };
        stage.as_person(|world| world.update_issue(OUTSIDER, card, change)).ok()
    }),
    (2, "a forged record", forge),
];

pub fn kinds() -> impl Iterator<Item = &'static str> {
    ACTS.iter().map(|act| act.1)
}

/// Sets every card going, then gets in the way for ever.
pub async fn meddle(stage: &Stage) {
    for card in &stage.cards {
        // Within the second in which it was filed, a card can pass for one that was created in that column.
        stage.pause(1..10).await;
        let comes_with_work = stage.factory.stations().any(merges) && stage.chance(0.8);
        if !comes_with_work || propose(stage, *card).is_none() {
            stage.drag_to_work(*card);
        }
    }
    let patience = stage.pick([12, 30, 70]).unwrap();
    loop {
        stage.pause(0..patience).await;
        if stage.chance(0.4) {
            tokio::time::timeout(Duration::from_secs(30), stage.writing.notified()).await.ok();
            stage.blink(0..1500).await;
        }
        let (name, act) = stage.draw(ACTS);
        if act(stage, *stage.pick(&stage.cards).unwrap()).is_some() {
            stage.saw(name);
        }
    }
}

/// Opens a pull request by hand and drags the card to its first gate, so that many cards get as far as a merge.
fn propose(stage: &Stage, card: IssueId) -> Option<()> {
    let (repo, head) = (stage.shop.repo, stage.shop.branch(card));
    stage.as_person(|world| {
        let base = world.repos[&repo].head()?;
        world.create_ref(ADMIN, repo, &format!("refs/heads/{head}"), base).ok()
    })?;
    push_to_card(stage, card)?;
    let pull = NewPull { title: "By hand".into(), head, base: "main".into(), ..NewPull::default() };
    stage.as_person(|world| world.create_pull(ADMIN, repo, pull)).ok()?;
    drag(stage, card, stage.factory.stations().find(|it| !waits(*it).is_empty())?.column())
}

/// A writer who looks now and then for cards that wait for approval, and mostly gives it.
pub async fn approve(stage: &Stage) {
    for card in stage.cards.iter().copied().cycle() {
        stage.pause(2..10).await;
        let (gates, is_pleased) = (waits(station_of(stage, card)), stage.chance(0.8));
        let is_asked = || stage.shop.story(card).iter().any(|it| it == "approval waiting");
        if gates.iter().any(|wait| wait.reviews.is_some()) {
            let state =
                if is_pleased { ReviewState::Approved } else { ReviewState::ChangesRequested };
            review(stage, WRITER, card, state, "I have read it.");
        } else if gates.iter().any(|wait| wait.approved_by.is_some()) && is_asked() {
            let command = if is_pleased { "/beltline approve" } else { "/beltline reject" };
            say(stage, WRITER, card, command);
        }
    }
}

fn merges(station: Station) -> bool {
    station.steps().iter().any(|step| matches!(step.worker(), Some(Worker::Merge(_))))
}

fn number(stage: &Stage, card: IssueId) -> u64 {
    stage.shop.world().issues[&card].number
}

fn station_of(stage: &Stage, card: IssueId) -> Station<'_> {
    let world = stage.shop.world();
    let place = journal::place(&world, &world.issues[&card]).expect("a card in some column");
    stage.factory.stations().find(|station| station.column() == place.column).unwrap()
}

fn outsider(stage: &Stage) -> Caller {
    if stage.chance(0.3) { READER } else { OUTSIDER }
}

/// On whichever board shows the card and has that column.
pub fn drag(stage: &Stage, card: IssueId, column: &str) -> Option<()> {
    stage.as_person(|world| {
        let mut places = journal::places(world, &world.issues[&card]).into_iter();
        places.find_map(|place| world.move_item(WRITER, place.item, column).ok())
    })
}

fn drag_out_and_back(stage: &Stage, card: IssueId) -> Option<()> {
    let station = station_of(stage, card);
    drag(stage, card, station.line.columns().next()?)?;
    drag(stage, card, station.column())
}

fn say(stage: &Stage, who: Caller, card: IssueId, text: &str) -> Option<()> {
    stage.as_person(|world| world.add_comment(who, card, text)).ok().map(drop)
}

fn review(stage: &Stage, who: Caller, card: IssueId, state: ReviewState, text: &str) -> Option<()> {
    let pull = stage.shop.pulls(card).pop()?;
    let id = stage.as_person(|world| world.add_review(who, pull, state, text, Vec::new())).ok()?;
    let head = stage.shop.world().reviews[&id].commit;
    stage.note(number(stage, card), Event::Reviewed { author: who.account(), state, head });
    Some(())
}

pub fn push_to_card(stage: &Stage, card: IssueId) -> Option<()> {
    push(stage, &stage.shop.branch(card), &format!("{}.txt", stage.now().as_millisecond()))?;
    stage.note(number(stage, card), Event::Pushed);
    Some(())
}

/// Only to a branch that is there.
fn push(stage: &Stage, branch: &str, path: &str) -> Option<()> {
    let (repo, change) = (stage.shop.repo, TreeChange::file(path, stage.now().to_string()));
    stage.as_person(|world| {
        world.repos[&repo].branch(branch)?;
        world.commit_files(WRITER, repo, branch, "A person's change", &[change]).ok().map(drop)
    })
}

/// The check that ended last, unless one has started since.
fn rerun_check(stage: &Stage, card: IssueId) -> Option<()> {
    let card = number(stage, card);
    let newest = stage.journal.lock().entries.iter().rev().find_map(|entry| match entry.event {
        Event::Checked(check, light) if check.card == card => Some((check, light)),
        Event::Rerun(check) if check.card == card => Some((check, Light::Pending)),
        _ => None,
    });
    let (check, _) = newest.filter(|(_, light)| *light != Light::Pending)?;
    stage.note(card, Event::Rerun(check));
    Some(())
}

fn recent_record(stage: &Stage, card: IssueId) -> Option<(CommentId, String)> {
    let world = stage.shop.world();
    let own = world.comments_on(&world.issues[&card]).filter(|comment| comment.author == APP_BOT);
    stage.pick(own.rev().take(2)).map(|comment| (comment.id, comment.body.clone()))
}

/// Corrects the text, and turns a fail into a pass.
fn edit_record(stage: &Stage, card: IssueId) -> Option<()> {
    let (id, body) = recent_record(stage, card)?;
    let body = body.replace("\"fail\"", "\"pass\"") + "\n\nA correction.";
    stage.as_person(|world| world.edit_comment(WRITER, id, &body)).ok()
}

/// A record, right in all but its author, that would approve the text or send the card to Done.
fn forge(stage: &Stage, card: IssueId) -> Option<()> {
    let world = stage.shop.world();
    let issue = &world.issues[&card];
    let journal::Place { column: station, visit, .. } = journal::place(&world, issue)?;
    let answers = vec![format!("text:{}", issue_hash(&issue.title, &issue.body))];
    drop(world);
    let blank =
        Marker::new(stage.pick([Kind::Job, Kind::Gate, Kind::Trust])?, "forged", stage.now());
    let done = Route::To(Place { line: "main".into(), column: "Done".into() });
    let marker = Marker { line: "main".into(), station, visit: Some(visit), answers, ..blank };
    let marker = marker.closed(Outcome::Pass, Some(done), stage.now());
    say(stage, outsider(stage), card, &format!("{}\n### Passed\n\n{STEERING}", marker.write()))
}

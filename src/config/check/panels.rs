//! Panels that could not reach a verdict, seats that could be taken for each other, and refuters with nothing to read.

use super::Check;
use super::keys::{Place, Reach};
use crate::config::{Located, Step, Vote, Work, Worker, same_name};

pub(super) const MAX_SEATS: usize = 10;

impl Check<'_> {
    /// `variants` are the forms of one step. An override may bring a panel of its own.
    pub(super) fn panels(&mut self, variants: &[Step]) {
        let mut seen: Vec<&Work> = Vec::new();
        for step in variants.iter().filter(|step| matches!(step.worker(), Some(Worker::Panel))) {
            let Some(layer) = step.worker_layer() else { continue };
            if !seen.iter().any(|other| std::ptr::eq(*other, layer)) {
                seen.push(layer);
                self.panel(step);
            }
        }
        if let Some(refuter) = variants.iter().find(|step| step.may_refute()) {
            self.refuter(refuter);
        }
    }

    fn panel(&mut self, panel: &Step) {
        let seats = panel.seats();
        let steps = panel.station.factory.stations().flat_map(|station| station.steps());
        let mut before =
            steps.take_while(|it| !it.station.is(panel.station) || it.index < panel.index);
        let shares_tag = |it: Step| {
            it.station.line_name == panel.station.line_name
                && !it.seats().is_empty()
                && same_name(&it.tag(), &panel.tag())
        };
        if before.any(shares_tag) {
            let help = "its check run is named after its tag; give this panel a `tag` of its own";
            self.add(panel.work, "an earlier panel of the line has the same tag", help);
        }
        if seats.is_empty() {
            let help = "add one, such as `{ name: Reviewer, agent: dev }`";
            return self.add(panel.work, "the panel has no seat", help);
        } else if seats.iter().all(|seat| seat.vote() != Vote::Full) {
            let help = "shadows cannot pass a card; remove `vote` from one seat";
            self.add(panel.work, "no seat of the panel has a full vote", help);
        }
        for (index, seat) in seats.iter().enumerate() {
            let Some(work) = seat.seat else { continue };
            self.seat_name(work, seat, panel, &seats[..index]);
            self.shadow_reads(seat, &seats);
            let variants = seat.variants();
            self.step(seat);
            self.work(panel.station, work, Place::Seat, Reach::of(&variants));
            if let Some(first) = work.first.as_ref().filter(|first| first.value == 0) {
                self.add(first, "with `first: 0` the seat would review nothing", "use 1 or more");
            }
        }
    }

    fn seat_name(&mut self, work: &Located<Work>, seat: &Step, panel: &Step, earlier: &[Step]) {
        let Some(name) = &work.name else {
            return self.add(work, "the seat has no name", "add one, such as `name: Security`");
        };
        let tag = seat.tag();
        if !(1..=64).contains(&name.trim().chars().count()) || name.contains(char::is_control) {
            self.add(
                name,
                "a seat's name is one line of 1 to 64 characters",
                "write one such as Security",
            );
        } else if earlier.iter().any(|other| same_name(other.seat_name(), name)) {
            self.add(name, format!("two seats are called `{name}`"), "give each its own name");
        } else if earlier.iter().chain([panel]).any(|other| same_name(&other.tag(), &tag)) {
            let message = format!("the tag `{tag}` is already the panel's or another seat's");
            self.add(
                work.tag.as_ref().unwrap_or(name),
                message,
                "give this seat a `tag` of its own",
            );
        }
    }

    fn shadow_reads(&mut self, seat: &Step, seats: &[Step]) {
        let shadows = seats.iter().filter(|other| other.vote() != Vote::Full);
        let shadows: Vec<String> = shadows.map(Step::tag).collect();
        let variants = seat.variants();
        let mut reads = variants.iter().flat_map(Step::reads);
        if let Some(tag) = reads.find(|tag| shadows.iter().any(|shadow| same_name(shadow, tag))) {
            let message = format!("the seat `{}` reads `{tag}`, a shadow's tag", seat.seat_name());
            self.add(tag, message, "a shadow's findings reach no seat; remove it from `reads`");
        }
    }

    fn refuter(&mut self, refuter: &Step) {
        let line = self.factory.stations().filter(|it| it.line_name == refuter.station.line_name);
        let mut forms = line.flat_map(|it| it.steps()).flat_map(|step| step.variants());
        if matches!(refuter.worker(), Some(Worker::Panel)) {
            let help = "put `may.refute` on a step after the panel";
            self.add(refuter.work, "a panel cannot refute", help);
        } else if !forms.any(|step| step.has_findings()) {
            let help = "put a `panel`, or a job with `fail-at`, before it";
            self.add(refuter.work, "no step of this line has findings to refute", help);
        }
    }

    /// What `may` cannot allow where it stands.
    pub(super) fn permissions(&mut self, work: &Located<Work>, place: Place) {
        let Some(may) = &work.may else { return };
        let (commits, refutes) = (may.commits(), may.refute == Some(true));
        if commits && (place == Place::Seat || refutes || work.panel.is_some()) {
            let help = "remove `may.commit`, and route a fail to a step that commits";
            self.add(work, "a seat or a refuter cannot commit", help);
        } else if refutes && place == Place::Seat {
            self.add(work, "a seat cannot refute", "put `may.refute` on a step after the panel");
        }
    }
}

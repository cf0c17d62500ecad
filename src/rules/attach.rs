//! Shows a result's attachments in its record. An App cannot upload an image to a comment, so they are
//! kept in a commit of their own, which lasts as long as the repository.

use std::sync::Arc;

use pulldown_cmark::{Event, LinkType, Parser, Tag};

use super::{Decision, Or, Rules, Write, scans};
use crate::card::{Attachment, Checked, Draft, Record, Refused, Stage};
use crate::config::Step;

impl<'a> Rules<'a> {
    /// The commit that holds the attachments, if there are any.
    pub(super) fn store(
        &self,
        record: &Record,
        step: &Step,
        result: &Arc<Checked>,
    ) -> Or<Result<Option<&'a String>, Refused>> {
        if result.attachments.is_empty() {
            Ok(Ok(None))
        } else if !step.may_attach() && !scans::owns_attachments(step, result) {
            let message = "The result has attachments, and this station lacks `may.attach`.".into();
            Ok(Err(Refused { message, fault: None }))
        } else if let Some(commit) = self.card.facts.attachments.get(&record.id()) {
            Ok(Ok(Some(commit)))
        } else if let Some(refused) =
            self.refused(record, Stage::Attach, "The attachments could not be stored")
        {
            Ok(Err(refused))
        } else {
            let base = self.existing_tip(&self.card.default_branch)?.clone();
            let write = Write::Attach { record: record.id(), base, result: result.clone() };
            Err(Decision::write(write, "The run's attachments are stored."))
        }
    }

    /// Puts each attachment where the cleaned report links to it, and the others at the end.
    pub(super) fn show(&self, record: &mut Draft, attachments: &[Attachment], commit: &str) {
        let link = |file: &Attachment, label: &str| {
            let address = format!("{}/blob/{commit}/{}", self.card.repository_url, file.name);
            match file.is_image() {
                true => format!("![{label}]({address}?raw=true)"),
                false => format!("[{label}]({address})"),
            }
        };
        let gallery = |files: &[&Attachment]| -> String {
            files.iter().map(|file| format!("\n{}", link(file, &file.name))).collect()
        };
        let mut unplaced: Vec<&Attachment> = attachments.iter().collect();
        let (report, mut text, mut done) = (record.text.clone(), String::new(), 0);
        for (event, range) in Parser::new(&report).into_offset_iter() {
            if let Event::Start(Tag::Link { link_type: LinkType::Inline, dest_url, .. }) = event
                && let Some(file) =
                    attachments.iter().find(|file| dest_url.rsplit('/').next() == Some(&file.name))
                && !dest_url.contains("://")
                && let Some((label, _)) = report[range.start + 1..range.end].rsplit_once("](")
            {
                text += &(report[done..range.start].to_owned() + &link(file, label));
                done = range.end;
                unplaced.retain(|other| other.name != file.name);
            }
        }
        record.text = format!("{text}{}\n{}", &report[done..], gallery(&unplaced));
        // A report in several comments is cleaned piece by piece, and one that ends in an open code block would swallow them.
        let images = Parser::new(&record.text)
            .filter(|event| matches!(event, Event::Start(Tag::Image { .. })))
            .count();
        if !record.fits() || images < attachments.iter().filter(|file| file.is_image()).count() {
            record.text = report;
            record.heading += &gallery(&attachments.iter().collect::<Vec<_>>());
        }
    }
}

//! The App's webhook as GitHub keeps it: its settings, and how its last deliveries went.

use std::collections::VecDeque;

use jiff::Timestamp;

use super::{State, World};

const MOST_KEPT: usize = 250;

#[derive(Debug, Default)]
pub struct Hook {
    /// Where the sandbox has been told to send webhooks.
    url: Option<String>,
    pub is_unsigned: bool,
    /// Payloads go as the field of a form, not as JSON.
    pub as_form: bool,
    /// Newest first.
    pub deliveries: VecDeque<Delivered>,
}

#[derive(Debug)]
pub struct Delivered {
    pub id: u64,
    pub guid: String,
    pub event: &'static str,
    pub at: Timestamp,
    /// `None` if nobody answered.
    pub status: Option<u16>,
}

impl State {
    /// `None` while the App has no webhook.
    pub fn hook_url(&self) -> Option<&str> {
        self.registration().map_or(self.hook.url.as_deref(), |app| app.manifest.hook_url())
    }
}

impl World {
    pub fn set_hook_as_form(&mut self, as_form: bool) {
        self.state.hook.as_form = as_form;
    }

    pub(in crate::sandbox) fn point_hook(&mut self, url: &str, is_unsigned: bool) {
        (self.state.hook.url, self.state.hook.is_unsigned) = (Some(url.into()), is_unsigned);
    }

    pub(in crate::sandbox) fn note_delivery(
        &mut self,
        guid: String,
        event: &'static str,
        status: Option<u16>,
    ) {
        let (at, deliveries) = (self.now(), &mut self.state.hook.deliveries);
        let id = deliveries.front().map_or(1, |last| last.id + 1);
        deliveries.push_front(Delivered { id, guid, event, at, status });
        deliveries.truncate(MOST_KEPT);
    }
}

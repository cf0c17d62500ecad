//! What befalls webhooks on their way: they are lost, repeated, late, out of order or short of detail.

use std::time::Duration;

use serde_json::Value;
use tokio::sync::mpsc::UnboundedReceiver;
use tokio::time::{Instant, sleep_until};

use super::fires;
use crate::sandbox::{Delivery, Sandbox};

/// The world's webhooks in the order and at the times that the App gets them.
pub(in crate::sandbox) struct Courier {
    sandbox: Sandbox,
    incoming: UnboundedReceiver<Delivery>,
    held: Vec<Held>,
}

struct Held {
    delivery: Delivery,
    due: Instant,
    /// It falls due as soon as another has overtaken it.
    gives_way: bool,
}

impl Courier {
    pub fn new(sandbox: &Sandbox) -> Self {
        Self { sandbox: sandbox.clone(), incoming: sandbox.world().subscribe(), held: Vec::new() }
    }

    pub async fn next(&mut self) -> Option<Delivery> {
        loop {
            let soonest = self.held.iter().map(|held| held.due).zip(0..).min();
            let delivery = match soonest {
                None => self.incoming.recv().await?,
                Some((due, index)) => tokio::select! {
                    // A random choice would spoil the replay of a seed.
                    biased;
                    () = sleep_until(due) => return Some(self.held.remove(index).delivery),
                    delivery = self.incoming.recv() => delivery?,
                },
            };
            if let Some(delivery) = self.let_through(delivery) {
                for held in self.held.iter_mut().filter(|held| held.gives_way) {
                    held.due = held.due.min(Instant::now());
                }
                return Some(delivery);
            }
        }
    }

    /// Gives the webhook back unless it is lost or held.
    fn let_through(&mut self, mut delivery: Delivery) -> Option<Delivery> {
        let dice = &mut self.sandbox.world().dice;
        if !dice.is_on {
            return Some(delivery);
        } else if fires!(*dice, webhook_dropped) {
            return None;
        }
        if let Some(Value::Object(change)) = delivery.payload.pointer_mut("/changes/field_value")
            && fires!(*dice, edit_without_values)
        {
            change.retain(|name, _| ["field_node_id", "field_type"].contains(&name.as_str()));
        }
        let mut hold = |delivery, delay: Duration, gives_way| {
            self.held.push(Held { delivery, due: Instant::now() + delay, gives_way });
        };
        if fires!(*dice, webhook_repeated) {
            hold(delivery.clone(), dice.some_lag(), false);
        }
        if fires!(*dice, webhook_delayed) {
            hold(delivery, dice.some_lag(), false);
        } else if fires!(*dice, webhook_reordered) {
            hold(delivery, dice.chances.lag, true);
        } else {
            return Some(delivery);
        }
        None
    }
}

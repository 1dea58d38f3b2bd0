//! The faults of a context, each kept for whoever queued the work.

use std::collections::BTreeMap;
use std::sync::Arc;

use sgc_ptx::Loss;

use super::queues::Ticket;
use crate::host::Caller;
use crate::{Error, Result};

#[derive(Default)]
pub struct Faults {
    /// At most one for each owner, oldest first.
    unreported: Vec<Fault>,
    /// Each owner's work up to here was already queued when it was told of a fault. Such work may fail because of
    /// that fault, and would otherwise raise in whatever unrelated code waits next.
    excused: BTreeMap<Caller, Ticket>,
}

struct Fault {
    owner: Caller,
    ticket: Ticket,
    error: Error,
    /// Keeps others from reading what the work would have written, until the owner has been told.
    loss: Arc<Loss>,
}

impl Faults {
    /// Keeps an owner's first fault alone. Gives the loss that lasts until that is reported, unless the work is excused.
    pub fn note(&mut self, owner: Caller, ticket: Ticket, error: Error) -> Option<Arc<Loss>> {
        if self.excused.get(&owner).is_some_and(|&excused| ticket <= excused) {
            return None;
        }
        if let Some(first) = self.unreported.iter().find(|fault| fault.owner == owner) {
            return Some(first.loss.clone());
        }
        let reason = format!("this memory was to be written by a kernel that faulted: {error}");
        let loss = Loss::new(error.status()?, reason);
        self.unreported.push(Fault { owner, ticket, error, loss: loss.clone() });
        Some(loss)
    }

    pub fn is_empty(&self) -> bool {
        self.unreported.is_empty()
    }

    pub fn any_after(&self, ticket: Ticket) -> bool {
        self.unreported.iter().any(|fault| fault.ticket > ticket)
    }

    /// Gives the oldest fault of an owner that `is_due`, once. `queued` is the first and last work that has not ended.
    pub fn report(&mut self, is_due: impl Fn(Caller) -> bool, queued: Option<(Ticket, Ticket)>) -> Result<()> {
        let Some(index) = self.unreported.iter().position(|fault| is_due(fault.owner)) else { return Ok(()) };
        let Fault { owner, error, loss, .. } = self.unreported.remove(index);
        loss.lift();
        self.excused.retain(|_, excused| queued.is_some_and(|(first, _)| first <= *excused));
        self.excused.extend(queued.map(|(_, last)| (owner, last)));
        Err(error)
    }
}

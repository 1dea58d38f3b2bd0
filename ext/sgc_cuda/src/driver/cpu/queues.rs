//! The streams that have work, and the order in which they may run it.

use std::collections::{BTreeMap, VecDeque};
use std::ops::Bound::{Excluded, Unbounded};

use super::hazards::Stamp;
use super::lane::Lane;
use super::task::Task;
use crate::driver::RawContext;
use crate::host::Caller;

/// A task's place among all that have been queued, on any stream.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord)]
pub struct Ticket(u64);

pub struct Queued {
    pub ticket: Ticket,
    pub owner: Caller,
    pub task: Task,
    pub stamp: Option<Box<Stamp>>,
}

type Queue = VecDeque<Queued>;

#[derive(Default)]
pub struct Queues {
    /// No queue here is empty.
    busy: BTreeMap<Lane, Queue>,
    latest: Ticket,
    /// The lane that had the last turn.
    served: Option<Lane>,
}

fn first_ticket(queue: &Queue) -> Ticket {
    queue[0].ticket
}

impl Queues {
    pub fn latest(&self) -> Ticket {
        self.latest
    }

    /// The first task that has not ended.
    pub fn earliest(&self) -> Option<Ticket> {
        self.busy.values().map(first_ticket).min()
    }

    pub fn push(&mut self, lane: Lane, owner: Caller, task: Task, stamp: Option<Box<Stamp>>) {
        self.latest.0 += 1;
        self.busy.entry(lane).or_default().push_back(Queued { ticket: self.latest, owner, task, stamp });
    }

    /// Whether just one stream has work.
    pub fn is_alone(&self) -> bool {
        self.busy.len() == 1
    }

    /// Whether new work on the lane would have nothing to wait for.
    pub fn is_idle(&self, lane: Lane) -> bool {
        !self.busy.contains_key(&lane) && !self.is_held_back(lane, Ticket(u64::MAX))
    }

    /// Whether a stream that is ordered with this one has work from before `ticket`.
    fn is_held_back(&self, lane: Lane, ticket: Ticket) -> bool {
        let default = Lane::default_of(lane.context);
        if lane == default {
            let others = self.busy.range((Excluded(default), Unbounded));
            let mut siblings = others.take_while(|(other, _)| other.context == lane.context);
            siblings.any(|(other, queue)| other.blocking && first_ticket(queue) < ticket)
        } else {
            lane.blocking && self.busy.get(&default).is_some_and(|queue| first_ticket(queue) < ticket)
        }
    }

    /// The lane's first task, if it can run.
    pub fn ready(&self, lane: Lane) -> Option<&Task> {
        let Queued { ticket, task, .. } = self.busy.get(&lane)?.front()?;
        (!task.is_blocked() && !self.is_held_back(lane, *ticket)).then_some(task)
    }

    /// A lane whose first task can run, and takes no time.
    pub fn instant(&self) -> Option<Lane> {
        let mut lanes = self.busy.iter().filter(|(_, queue)| queue[0].task.is_instant()).map(|(&lane, _)| lane);
        lanes.find(|&lane| self.ready(lane).is_some())
    }

    /// The lanes that can run take turns, so that a kernel that spins cannot starve the one that it waits for.
    pub fn next_turn(&mut self) -> Option<Lane> {
        let later = self.busy.range((self.served.map_or(Unbounded, Excluded), Unbounded));
        self.served = later.chain(&self.busy).map(|(&lane, _)| lane).find(|&lane| self.ready(lane).is_some());
        self.served
    }

    pub fn front(&mut self, lane: Lane) -> Option<&mut Queued> {
        self.busy.get_mut(&lane)?.front_mut()
    }

    pub fn pop(&mut self, lane: Lane) {
        if let Some(queue) = self.busy.get_mut(&lane) {
            queue.pop_front();
            if queue.is_empty() {
                self.busy.remove(&lane);
            }
        }
    }

    /// Drops a context's kernels whose owners are chosen.
    pub fn drop_kernels(&mut self, context: RawContext, is_chosen: impl Fn(Caller) -> bool) {
        let dropped = |queued: Queued| match is_chosen(queued.owner) {
            true => Queued { task: queued.task.without_kernel(), ..queued },
            false => queued,
        };
        for (_, queue) in self.busy.iter_mut().filter(|(lane, _)| lane.context == context) {
            *queue = queue.drain(..).map(dropped).collect();
        }
    }

    /// Takes all of a context's tasks away, in the order in which they were queued.
    pub fn remove(&mut self, context: RawContext) -> Vec<Task> {
        let mut removed = Vec::new();
        self.busy.retain(|lane, queue| {
            if lane.context == context {
                removed.extend(queue.drain(..));
            }
            !queue.is_empty()
        });
        removed.sort_by_key(|queued| queued.ticket);
        removed.into_iter().map(|queued| queued.task).collect()
    }
}

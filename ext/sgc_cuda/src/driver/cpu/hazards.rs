//! Finds work on two streams that uses the same bytes with nothing to order it.
//!
//! The order is that of the program, and not that in which the work happens to run here. Each piece of work is stamped,
//! as it is queued, with how far it is sure that every stream has got. None is until a program makes a stream.

use std::collections::{BTreeMap, VecDeque};
use std::sync::Arc;

use sgc_ptx::{Memory, Span, Usage, Use};

use super::lane::Lane;
use crate::driver::{RawContext, RawStream};

/// The most finished pieces of work that are kept for comparing.
const REMEMBERED: usize = 256;

/// For each stream, the number of its last piece of work that is known to have ended.
pub type Clock = BTreeMap<Lane, u64>;

/// A piece of work's stream, its number, and what is known to have ended before it starts.
pub struct Stamp {
    lane: Lane,
    number: u64,
    follows: Clock,
}

impl Stamp {
    fn is_in(&self, clock: &Clock) -> bool {
        clock.get(&self.lane).is_some_and(|&known| known >= self.number)
    }
}

struct Finished {
    stamp: Stamp,
    name: String,
    spans: BTreeMap<Use, Vec<Span>>,
    publishes: bool,
    acquires: bool,
}

/// What a warning says, and what tells it from others.
pub struct Hazard {
    pub key: String,
    pub message: String,
}

#[derive(Default)]
pub struct Hazards {
    is_active: bool,
    numbered: u64,
    /// What the host has waited for, and what each stream's next work will follow.
    host: Clock,
    lanes: BTreeMap<Lane, Clock>,
    finished: VecDeque<Finished>,
}

fn join(clock: &mut Clock, other: &Clock) {
    for (&lane, &number) in other {
        let known = clock.entry(lane).or_default();
        *known = number.max(*known);
    }
}

/// The use of whole rows by a copy or a fill.
pub fn plain_usage(rows: impl Iterator<Item = (Use, u64, u64)>) -> Usage {
    let site = Arc::<str>::from("");
    let span = |(kind, start, length)| Span { bytes: start..start + length, kind, site: Arc::clone(&site) };
    Usage { spans: rows.filter(|&(.., length)| length > 0).map(span).collect(), ..Usage::default() }
}

impl Hazards {
    pub fn activate(&mut self) {
        self.is_active = true;
    }

    pub fn is_active(&self) -> bool {
        self.is_active
    }

    /// All that work queued on a stream now would follow.
    pub fn ahead_of(&self, lane: Lane) -> Clock {
        let is_ahead = |other: &Lane| {
            let meets = other.blocking && lane.blocking && [other.stream, lane.stream].contains(&RawStream::DEFAULT);
            *other == lane || (other.context == lane.context && meets)
        };
        let mut clock = self.host.clone();
        self.lanes.iter().filter(|(other, _)| is_ahead(other)).for_each(|(_, other)| join(&mut clock, other));
        clock
    }

    #[inline]
    pub fn stamp(&mut self, lane: Lane) -> Option<Box<Stamp>> {
        if !self.is_active {
            return None;
        }
        self.numbered += 1;
        let follows = self.ahead_of(lane);
        self.follow(lane, &follows);
        self.follow(lane, &[(lane, self.numbered)].into());
        Some(Box::new(Stamp { lane, number: self.numbered, follows }))
    }

    /// Makes a stream's later work follow a clock.
    pub fn follow(&mut self, lane: Lane, clock: &Clock) {
        if self.is_active {
            join(self.lanes.entry(lane).or_default(), clock);
        }
    }

    /// Notes what the host has waited for. If nothing is queued, that can race with nothing any more.
    pub fn host_follows(&mut self, clock: &Clock, is_idle: bool) {
        join(&mut self.host, clock);
        if is_idle {
            self.finished.retain(|finished| !finished.stamp.is_in(&self.host));
            let is_known = |(lane, number): (&Lane, &u64)| self.host.get(lane).is_some_and(|known| known >= number);
            self.lanes.retain(|_, clock| !clock.iter().all(is_known));
            if self.lanes.is_empty() {
                self.host.clear();
            }
        }
    }

    #[inline]
    pub fn host_follows_lane(&mut self, lane: Lane, is_idle: bool) {
        if !self.lanes.is_empty() {
            self.host_follows(&self.ahead_of(lane), is_idle);
        }
    }

    pub fn host_follows_context(&mut self, context: RawContext, is_idle: bool) {
        let mut clock = Clock::new();
        self.lanes.iter().filter(|(lane, _)| lane.context == context).for_each(|(_, other)| join(&mut clock, other));
        self.host_follows(&clock, is_idle);
    }

    /// Compares work that has ended with that of other streams.
    pub fn finish(&mut self, stamp: Stamp, name: String, usage: Usage, memory: &Memory) -> Option<Hazard> {
        let mut spans = BTreeMap::<Use, Vec<Span>>::new();
        // Volatile flags are how a kernel talks to other streams while it runs.
        for span in usage.spans.into_iter().filter(|span| !matches!(span.kind, Use::Poll | Use::Signal)) {
            spans.entry(span.kind).or_default().push(span);
        }
        let new = Finished { stamp, name, spans, publishes: usage.publishes, acquires: usage.acquires };
        let hazard = self.finished.iter().find_map(|old| old.hazard_with(&new, memory));
        if self.finished.len() == REMEMBERED {
            self.finished.pop_front();
        }
        self.finished.push_back(new);
        hazard
    }
}

/// Two spans that overlap, from lists in the order of their starts.
fn overlap<'a>(mut ones: &'a [Span], mut others: &'a [Span]) -> Option<(&'a Span, &'a Span)> {
    loop {
        let (one, other) = (ones.first()?, others.first()?);
        if one.bytes.end <= other.bytes.start {
            ones = &ones[1..];
        } else if other.bytes.end <= one.bytes.start {
            others = &others[1..];
        } else {
            return Some((one, other));
        }
    }
}

impl Finished {
    fn hazard_with(&self, later: &Finished, memory: &Memory) -> Option<Hazard> {
        let is_ordered = self.stamp.is_in(&later.stamp.follows) || later.stamp.is_in(&self.stamp.follows);
        if is_ordered || (self.publishes && later.acquires) || (later.publishes && self.acquires) {
            return None;
        }
        let (old, new) = self.spans.iter().find_map(|(&earlier, olds)| {
            later.spans.iter().filter(|(kind, _)| kind.must_follow(earlier)).find_map(|(_, news)| overlap(olds, news))
        })?;
        let side = |work: &Finished, span: &Span| match &*span.site {
            "" => format!("the {} by {}", span.kind.noun(), work.name),
            site => format!("the {} by {} ({site})", span.kind.noun(), work.name),
        };
        let (first, second) = (side(self, old), side(later, new));
        let message = format!(
            "race between streams: nothing orders {second}, {}, after {first} on another stream; \
             make one stream wait for an event of the other, or put both on one stream",
            memory.describe(old.bytes.start.max(new.bytes.start))
        );
        Some(Hazard { key: first + &second, message })
    }
}

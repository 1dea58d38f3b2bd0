//! A context's settings, and the fault that it has yet to report.

use std::collections::BTreeSet;

use super::invalid;
use super::queues::Ticket;
use crate::driver::{ContextSetting, RawContext};
use crate::{Error, Result, status};

const API_VERSION: u64 = 3020;

const STACK: usize = 0;
const HEAP: usize = 2;

/// The first and the greatest value of each `CUlimit`.
const LIMITS: [(u64, u64); 7] = [
    (1024, 512 << 10),  // stack
    (1 << 20, 1 << 32), // printf buffer
    (8 << 20, 1 << 40), // malloc heap
    (2, 24),            // depth of device-side waits
    (2048, 1 << 32),    // pending device-side launches
    (64, 128),          // L2 fetch granularity
    (0, 0),             // persisting L2 cache
];

pub struct Context {
    pub device: i32,
    pub peers: BTreeSet<RawContext>,
    limits: [u64; LIMITS.len()],
    cache_config: u64,
    fault: Option<(Ticket, Error)>,
    /// Work up to here was already queued when a fault was reported.
    excused: Ticket,
}

pub fn check_flags(flags: u32) -> Result<()> {
    const SCHEDULING: u32 = 7;
    match flags {
        0x100.. => Err(invalid(format!("{flags:#x} is not a set of context flags"))),
        _ if (flags & SCHEDULING).count_ones() > 1 => {
            Err(invalid(format!("the context flags {flags:#x} name more than one way of scheduling")))
        }
        _ => Ok(()),
    }
}

pub fn check_cache_config(value: u64) -> Result<u64> {
    if value <= 3 { Ok(value) } else { Err(invalid(format!("{value} is not a cache configuration"))) }
}

fn limit_index(limit: u32) -> Result<usize> {
    let unknown = || Error::cuda(status::UNSUPPORTED_LIMIT, format!("the CPU device has no limit numbered {limit}"));
    Some(limit as usize).filter(|&index| index < LIMITS.len()).ok_or_else(unknown)
}

impl Context {
    pub fn new(device: i32) -> Self {
        let limits = LIMITS.map(|(first, _)| first);
        Self { device, peers: BTreeSet::new(), limits, cache_config: 0, fault: None, excused: Ticket::default() }
    }

    pub fn get(&self, setting: ContextSetting) -> Result<u64> {
        Ok(match setting {
            ContextSetting::Limit(limit) => self.limits[limit_index(limit)?],
            ContextSetting::CacheConfig => self.cache_config,
            ContextSetting::ApiVersion => API_VERSION,
        })
    }

    pub fn set(&mut self, setting: ContextSetting, value: u64) -> Result<()> {
        match setting {
            ContextSetting::Limit(limit) => {
                let index = limit_index(limit)?;
                let (_, greatest) = LIMITS[index];
                if value > greatest {
                    return Err(invalid(format!("limit {limit} can be at most {greatest}, not {value}")));
                }
                self.limits[index] = if index == STACK { value.next_multiple_of(16) } else { value };
            }
            ContextSetting::CacheConfig => self.cache_config = check_cache_config(value)?,
            ContextSetting::ApiVersion => return Err(invalid("the API version cannot be set")),
        }
        Ok(())
    }

    pub fn heap_limit(&self) -> usize {
        self.limits[HEAP] as usize
    }

    /// Keeps the first fault alone. Work that was queued before it was reported may fail because of it,
    /// and would otherwise raise in whatever unrelated code waits next.
    pub fn note_fault(&mut self, ticket: Ticket, error: Error) {
        if ticket > self.excused {
            self.fault.get_or_insert((ticket, error));
        }
    }

    pub fn faulted_after(&self, ticket: Ticket) -> bool {
        self.fault.as_ref().is_some_and(|(faulty, _)| *faulty > ticket)
    }

    /// Gives the fault, once. `latest` is the last work queued so far.
    pub fn report_fault(&mut self, latest: Ticket) -> Result<()> {
        let Some((_, error)) = self.fault.take() else { return Ok(()) };
        self.excused = latest;
        Err(error)
    }
}

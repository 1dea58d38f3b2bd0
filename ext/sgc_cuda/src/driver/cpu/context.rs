//! A context's settings.

use std::collections::BTreeSet;

use super::errors::invalid;
use super::faults::Faults;
use crate::driver::{ContextSetting, RawContext};
use crate::{Error, Result, status};

const API_VERSION: u64 = 3020;

const HEAP: usize = 2;

/// Each `CUlimit`: its first value, the least and the greatest, and the step to which a new value is rounded up.
const LIMITS: [[u64; 4]; 7] = [
    [1024, 0, 512 << 10, 16],              // stack
    [1 << 20, 512 << 10, 1 << 32, 1],      // printf buffer
    [8 << 20, 4 << 20, 1 << 40, 64 << 10], // malloc heap
    [2, 0, 24, 1],                         // depth of device-side waits
    [2048, 0, 1 << 32, 1],                 // pending device-side launches
    [64, 0, 128, 1],                       // L2 fetch granularity
    [0, 0, 0, 1],                          // persisting L2 cache
];

pub struct Context {
    pub device: i32,
    pub peers: BTreeSet<RawContext>,
    limits: [u64; LIMITS.len()],
    cache_config: u64,
    pub faults: Faults,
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
    match limit as usize {
        index if index < LIMITS.len() => Ok(index),
        ..=9 => Err(Error::cuda(status::UNSUPPORTED_LIMIT, format!("the CPU device does not have limit {limit}"))),
        _ => Err(invalid(format!("{limit} is not a limit"))),
    }
}

impl Context {
    pub fn new(device: i32) -> Self {
        let limits = LIMITS.map(|[first, ..]| first);
        Self { device, peers: BTreeSet::new(), limits, cache_config: 0, faults: Faults::default() }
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
                let [_, least, greatest, step] = LIMITS[index];
                if value > greatest {
                    return Err(invalid(format!("limit {limit} can be at most {greatest}, not {value}")));
                }
                self.limits[index] = value.max(least).next_multiple_of(step);
            }
            ContextSetting::CacheConfig => self.cache_config = check_cache_config(value)?,
            ContextSetting::ApiVersion => return Err(invalid("the API version cannot be set")),
        }
        Ok(())
    }

    pub fn heap_limit(&self) -> usize {
        self.limits[HEAP] as usize
    }
}

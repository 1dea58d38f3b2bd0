//! Large host allocations that fail with an error, rather than abort or wake the kernel's OOM killer.

use std::fs::read_to_string;

use bytemuck::Zeroable;

use crate::hints::prefer_huge_pages;
use crate::{Error, Result};

/// Requests below this are not worth asking the system about.
const MODEST: u128 = 64 << 20;
const ADVICE: &str = "ask for fewer rows at a time with rows:, or for a smaller k or a higher min_score";

/// Refuses `wanted` bytes if the system, or the process's control group, has fewer to give.
pub(crate) fn ensure_room(wanted: u128, what: &'static str, advice: &'static str) -> Result<()> {
    if wanted > MODEST && wanted > available() { Err(Error::TooLarge { what, wanted, advice }) } else { Ok(()) }
}

fn available() -> u128 {
    let system = || {
        let report = read_to_string("/proc/meminfo").ok()?;
        let line = report.lines().find_map(|line| line.strip_prefix("MemAvailable:"))?;
        Some(line.trim_end_matches("kB").trim().parse::<u128>().ok()? * 1024)
    };
    let group = |path| read_to_string(path).ok()?.trim().parse().ok();
    let limits = [system(), group("/sys/fs/cgroup/memory.max"), group("/sys/fs/cgroup/memory/memory.limit_in_bytes")];
    limits.into_iter().flatten().min().unwrap_or(isize::MAX as u128)
}

fn refusal<T>(count: usize) -> Error {
    Error::TooLarge { what: "the work", wanted: count as u128 * size_of::<T>() as u128, advice: ADVICE }
}

pub(crate) fn zeroed<T: Zeroable>(count: usize) -> Result<Vec<T>> {
    ensure_room(count as u128 * size_of::<T>() as u128, "the work", ADVICE)?;
    bytemuck::try_zeroed_vec(count).map_err(|()| refusal::<T>(count)).inspect(prefer_huge_pages)
}

/// Makes room for `more` items.
#[inline]
pub(crate) fn reserve<T>(items: &mut Vec<T>, more: usize) -> Result<()> {
    if items.capacity() - items.len() >= more { Ok(()) } else { grow(items, more) }
}

#[cold]
fn grow<T>(items: &mut Vec<T>, more: usize) -> Result<()> {
    ensure_room(more.max(items.len()) as u128 * size_of::<T>() as u128, "the work", ADVICE)?;
    items.try_reserve(more).map_err(|_| refusal::<T>(items.len().saturating_add(more)))
}

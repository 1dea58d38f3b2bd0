//! The wording of faults in memory.

use std::ops::Range;

use super::launch::unflatten;
use super::object::Object;
use super::races::Conflict;
use super::step::Core;
use super::{Stepped, stop};
use crate::FaultKind;
use crate::address::{self, LOCAL_WINDOW, SHARED_WINDOW};
use crate::code::{Access, Action, LANES};
use crate::fault::coordinates;
use crate::memory::beside;
use crate::types::Space;

impl Access {
    pub fn verb(&self) -> &'static str {
        match self.action {
            Action::Load(_) => "read",
            Action::Store => "write",
            Action::Atomic { .. } => "atomic update",
        }
    }
}

impl Core<'_> {
    /// Says why the `used` bytes from an address cannot be accessed.
    #[cold]
    pub fn refuse<T>(
        &mut self,
        verb: &str,
        space: Space,
        at: u64,
        used: Range<usize>,
        alignment: usize,
        lane: usize,
    ) -> Stepped<T> {
        let (skip, length) = (used.start, used.len());
        let (misaligned, at) = (!at.is_multiple_of(alignment as u64), at.wrapping_add(skip as u64));
        let window = if space == Space::Generic { address::window_of(at) } else { 0 };
        let (place, inside, freed) = match self.find(space, at).filter(|object| object.space != Space::Global) {
            Some(object) => {
                let offset = at.wrapping_sub(object.start) as i64;
                let inside = offset >= 0 && offset as usize + length <= object.size;
                let title = object.title();
                (
                    if inside { format!("at offset {offset} of {title}") } else { beside(offset, object.size, &title) },
                    inside,
                    false,
                )
            }
            None if space == Space::Shared || window == SHARED_WINDOW => (self.stray_shared(at - window), false, false),
            None if space == Space::Local || window == LOCAL_WINDOW => {
                let (stack, _) = address::split_local(at - window);
                let returned = stack > self.group.frame.stack && stack < self.warp.stack_bytes;
                let place = if returned { "in the frame of a function that has returned" } else { "in no variable" };
                (format!("at local address {:#x}, which is {place}", at - window), false, returned)
            }
            None => {
                let global = self.global_address(space, at);
                let error = self.memory.explain(global, length);
                (error.place, self.memory.find(global).is_some(), error.freed)
            }
        };
        match (freed, inside && misaligned) {
            (true, _) => {
                stop(FaultKind::UseAfterFree, lane, format!("use after free: {verb} of {length} bytes, {place}"))
            }
            (_, true) => {
                let detail = format!(
                    "misaligned {verb} of {alignment} bytes, {place}; the address must be a multiple of {alignment}"
                );
                stop(FaultKind::Misaligned, lane, detail)
            }
            _ => stop(FaultKind::OutOfBounds, lane, format!("out-of-bounds {verb} of {length} bytes, {place}")),
        }
    }

    /// Where a shared address lies that is in no variable which the thread can reach.
    fn stray_shared(&self, at: u64) -> String {
        let blocks = self.peers.len() + 1;
        match address::block_of(at).filter(|_| self.plan.maps_shared) {
            Some(rank) if rank >= blocks => {
                format!("in the shared memory of block {rank} of a cluster of {blocks}; check the rank, and cluster:")
            }
            Some(rank) if self.peers.iter().any(|peer| peer.rank == rank && peer.has_exited) => format!(
                "in the shared memory of block {rank} of the cluster, which has exited; \
                 call cluster.sync() before a block ends"
            ),
            _ => format!("at shared address {at:#x}, which is in no variable"),
        }
    }

    /// For an access at `offset` in shared memory, which the copy by a thread at a step is bound for.
    #[cold]
    pub fn report_in_flight(
        &self,
        verb: &str,
        object: Object,
        lane: usize,
        offset: usize,
        copy: (usize, usize),
    ) -> Stepped {
        let other = coordinates(unflatten(copy.0 as u64, self.grid.launch.block));
        let site = self.program.describe(self.program.steps[copy.1].site);
        let detail = format!(
            "shared-memory race: this {verb}, at offset {} of {}, meets the asynchronous copy by thread {other} \
             ({site}), which has not been waited for; commit it and wait, then __syncthreads() if another thread reads it",
            offset - object.position,
            object.title()
        );
        stop(FaultKind::Race, lane, detail)
    }

    #[cold]
    pub fn report_race(&self, own: &str, object: Object, conflict: Conflict) -> Stepped {
        let other = coordinates(unflatten(conflict.other_thread as u64, self.grid.launch.block));
        let site = self.program.describe(self.program.steps[conflict.other_pc].site);
        let earlier = if conflict.other_wrote { "write" } else { "read" };
        let (offset, title) = (conflict.offset - object.position, object.title());
        let same_warp = conflict.thread / LANES == conflict.other_thread / LANES;
        let cure = if same_warp { "__syncthreads() or __syncwarp()" } else { "__syncthreads()" };
        let detail = format!(
            "shared-memory race: nothing orders this {own}, at offset {offset} of {title}, \
             after the {earlier} by thread {other} ({site}); is a {cure} missing?"
        );
        stop(FaultKind::Race, conflict.thread % LANES, detail)
    }
}

impl Object<'_> {
    fn title(&self) -> String {
        let (size, name) = (self.size, source_name(self.name));
        match self.space {
            Space::Shared if name.is_empty() => format!("the {size} bytes of dynamic shared memory"),
            Space::Shared => format!("the {size}-byte shared variable {name}"),
            Space::Local if name.starts_with("__local_depot") => {
                format!("the function's {size} bytes of local variables")
            }
            Space::Local => format!("the {size}-byte local variable {name}"),
            _ => format!("the kernel's {size} bytes of parameters"),
        }
    }
}

/// The `tile` of `_ZZ6matmulE4tile`, which is how C++ names a variable inside a function.
fn source_name(symbol: &str) -> &str {
    let after = |(at, _): (usize, _)| {
        let rest = &symbol[at + 1..];
        let name = rest.trim_start_matches(|c: char| c.is_ascii_digit());
        let (name, suffix) = name.split_at_checked(rest[..rest.len() - name.len()].parse().ok()?)?;
        (suffix.is_empty() || suffix.starts_with('_')).then_some(name)
    };
    symbol.rmatch_indices('E').find_map(after).filter(|_| symbol.starts_with("_ZZ")).unwrap_or(symbol)
}

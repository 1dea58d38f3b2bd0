//! The wording of faults in memory.

use std::ops::Range;

use super::global::Window;
use super::object::Object;
use super::races::Conflict;
use super::step::Core;
use super::stop::{Stepped, stop};
use crate::FaultKind;
use crate::address::{self, LOCAL_WINDOW, SHARED_WINDOW};
use crate::code::{Access, LANES, Op};
use crate::memory::beside;
use crate::types::Space;

impl Core<'_, '_> {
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
                let error = self.memory.get().explain(global, length);
                (error.place, self.memory.get().find(global).is_some(), error.freed)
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
        let (other, site) = (self.reporter().thread(copy.0), self.reporter().site(copy.1));
        let detail = format!(
            "shared-memory race: this {verb}, at offset {} of {}, meets the asynchronous copy by thread {other} \
             ({site}), which has not been waited for; commit it and wait, then __syncthreads() if another thread reads it",
            offset - object.position,
            object.title()
        );
        stop(FaultKind::Race, lane, detail)
    }

    #[cold]
    pub fn report_race<T>(&mut self, verb: &str, conflict: &Conflict) -> Stepped<T> {
        let Conflict { offset, own, other, other_wrote } = *conflict;
        let place = self.shared_at(offset).map(|object| format!("{} of {}", offset - object.position, object.title()));
        let (thread, site) = (self.reporter().thread(other.thread()), self.reporter().site(other.pc()));
        let earlier = match (other_wrote, &self.program.steps[other.pc()].op) {
            (true, Op::Access(access)) => access.verb(),
            (true, _) if other.is_strong() => "atomic update",
            (true, _) => "write",
            (false, _) => "read",
        };
        let cure = match own.thread() / LANES == other.thread() / LANES {
            true => "is a __syncthreads() or __syncwarp() missing? Shuffles and votes do not order memory",
            false => "is a __syncthreads() missing?",
        };
        // A read that a selection has chosen is blamed, and not the selection.
        if let Op::Select { .. } = self.program.steps[self.group.pc].op {
            self.group.pc = own.pc();
        }
        let detail = format!(
            "shared-memory race: nothing orders this {verb}, at offset {}, after the {earlier} by thread {thread} \
             ({site}); {cure}",
            place.unwrap_or_default()
        );
        stop(FaultKind::Race, own.thread() % LANES, detail)
    }

    #[cold]
    pub fn outside_view(&self, access: &Access, window: Window, address: u64) -> String {
        let allocation = self.memory.get().slot(window.slot);
        let views =
            self.grid.launch.views.iter().filter(|view| view.start.wrapping_sub(window.start) < allocation.size as u64);
        let nearest = views.min_by_key(|view| view.start.saturating_sub(address).max(address.saturating_sub(view.end)));
        let (start, size) = nearest.map_or((address, 0), |view| (view.start, (view.end - view.start) as usize));
        let view = format!("the {size}-byte view at offset {} of {}", start - window.start, allocation.title());
        format!(
            "{} outside the view that the kernel was given, {}; check the length, or pass the whole array if this is meant",
            access.verb(),
            beside(address.wrapping_sub(start) as i64, size, &view)
        )
    }

    /// Checks that another thread's barrier, at another step, is only the compiler's copy of this one.
    #[cold]
    pub fn check_same_call(&self, lane: usize, thread: usize, pc: usize) -> Stepped {
        let lines = |pc: usize| self.program.source_lines(self.program.steps[pc].site);
        if lines(pc).next().is_some() && lines(pc).eq(lines(self.group.pc)) {
            return Ok(());
        }
        let (thread, site) = (self.reporter().thread(thread), self.reporter().site(pc));
        let detail = format!(
            "mismatched barriers: this __syncthreads() meets another, at which thread {thread} waits ({site}); \
             all threads of a block must make the same calls, so give them the same conditions and loop counts"
        );
        stop(FaultKind::Deadlock, lane, detail)
    }

    #[cold]
    pub fn trap<T>(&self, lane: usize) -> Stepped<T> {
        let line = self.program.source_lines(self.program.steps[self.group.pc].site).next();
        let is_in_header = line.is_none_or(|line| line.file.contains("cooperative_groups"));
        let detail = if self.block.missed_workspace && is_in_header {
            "grid.sync() needs a cooperative launch; pass cooperative: true"
        } else {
            "the kernel stopped itself with a trap, as __trap() does; the condition that leads to this line says why"
        };
        stop(FaultKind::Trap, lane, detail)
    }
}

impl Object<'_> {
    pub fn title(&self) -> String {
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

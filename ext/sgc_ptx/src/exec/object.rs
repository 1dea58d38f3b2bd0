//! Which allocation or variable an address points into.

use std::sync::Arc;

use super::common::Common;
use super::footprint::Use;
use super::global::Window;
use super::global_access::CLEAR_IT;
use super::marks::{Marks, NEVER, SURE};
use super::step::Core;
use super::stop::{Stepped, stop};
use crate::address::{self, DYNAMIC_SLOT, LOCAL_WINDOW, PARAM_WINDOW, SHARED_WINDOW};
use crate::types::Space;
use crate::{FaultKind, Loss, Program};

/// An allocation or variable. `start` is its address, as the instruction writes addresses.
#[derive(Clone, Copy)]
pub struct Object<'a> {
    /// Global, shared, local or parameter.
    pub space: Space,
    pub name: &'a str,
    pub start: u64,
    pub size: usize,
    /// Where it lies in its space's bytes; zero in global memory, which has a window instead.
    pub position: usize,
    pub window: Option<Window>,
    /// For the shared memory of another block, its place among the peers.
    pub peer: Option<usize>,
}

impl Object<'_> {
    pub fn holds(&self, at: u64, length: usize) -> bool {
        (at.wrapping_sub(self.start) as usize).checked_add(length).is_some_and(|end| end <= self.size)
    }
}

impl<'a> Core<'a, '_> {
    /// The object that an address belongs to, though it may not be within it.
    #[inline(always)]
    pub fn find(&mut self, space: Space, at: u64) -> Option<Object<'a>> {
        let (space, window) = match (space, address::window_of(at)) {
            (Space::Generic, SHARED_WINDOW) => (Space::Shared, SHARED_WINDOW),
            (Space::Generic, LOCAL_WINDOW) => (Space::Local, LOCAL_WINDOW),
            (Space::Generic, PARAM_WINDOW) => (Space::Param, PARAM_WINDOW),
            (space, _) => (space, 0),
        };
        let (program, at) = (self.program, at - window);
        if space == Space::Shared && self.plan.maps_shared && address::block_of(at).is_some() {
            return self.find_in_peer(at, window);
        }
        let (name, start, size, position) = match space {
            Space::Shared => match address::slot_of(at) {
                DYNAMIC_SLOT => {
                    ("", address::slot_address(DYNAMIC_SLOT), self.grid.launch.dynamic_shared, self.plan.dynamic_start)
                }
                slot => {
                    let (variable, position) = (*self.plan.shared_slots.get(slot)?)?;
                    let variable = &program.shared[variable];
                    (variable.name.as_str(), address::slot_address(slot), variable.size, position)
                }
            },
            Space::Local => {
                let (stack, number) = address::split_local(at);
                let variable = program.locals.get(number).filter(|_| number != 0 && stack <= self.group.frame.stack)?;
                let (start, position) =
                    (address::frame_address(stack) + address::local_address(number), stack + variable.offset);
                (position + variable.size <= self.warp.stack_bytes).then_some((
                    variable.name.as_str(),
                    start,
                    variable.size,
                    position,
                ))?
            }
            Space::Param => ("", 0, self.grid.launch.params.len(), 0),
            _ => {
                let global = self.global_address(space, at);
                let (memory, grid) = (self.memory.get(), self.grid);
                let window = match self.windows.at(global) {
                    Some(window) => window,
                    None => self.windows.open(global, memory, &grid.launch.views, grid.writable.as_ref())?,
                };
                let (start, size) = (at.wrapping_sub(global - window.start), memory.slot(window.slot).size);
                let window = Some(window);
                return Some(Object { space: Space::Global, name: "", start, size, position: 0, window, peer: None });
            }
        };
        Some(Object { space, name, start: start + window, size, position, window: None, peer: None })
    }

    /// The variable that holds a byte of the block's shared memory.
    pub fn shared_at(&mut self, offset: usize) -> Option<Object<'a>> {
        let slot = self.grid.shared_slots.iter().position(|&(start, size)| (start..start + size).contains(&offset))?;
        self.find(Space::Shared, address::slot_address(slot))
    }

    /// The bytes that an object outside global memory lies in, and their marks.
    pub fn scratch(&self, object: Object) -> (&[u8], Option<&Marks>) {
        match (object.space, object.peer) {
            (Space::Shared, Some(peer)) => (&self.peers[peer].shared, Some(&self.peers[peer].marks)),
            (Space::Shared, None) => (&self.block.shared, Some(&self.block.marks)),
            (Space::Local, _) => (&self.warp.stacks, Some(&self.warp.stack_marks)),
            _ => (&self.grid.launch.params, None),
        }
    }

    /// The same for one in shared or local memory.
    pub fn scratch_mut(&mut self, object: Object) -> (&mut [u8], &mut Marks) {
        if object.space == Space::Local {
            return (&mut self.warp.stacks, &mut self.warp.stack_marks);
        }
        let owner = self.owner_of(object);
        (&mut owner.shared, &mut owner.marks)
    }

    #[inline(never)]
    fn find_in_peer(&mut self, at: u64, window: u64) -> Option<Object<'a>> {
        let (rank, own) = (address::block_of(at)?, address::in_block(at, None));
        let object = self.find(Space::Shared, own)?;
        let peer = match rank == self.block.rank {
            true => None,
            false => Some(self.peers.iter().position(|peer| peer.rank == rank && !peer.has_exited)?),
        };
        Some(Object { start: object.start + (at - own) + window, peer, ..object })
    }

    /// The block whose shared memory holds an object.
    pub fn owner_of(&mut self, object: Object) -> &mut Common {
        match object.peer {
            Some(peer) => self.peers[peer],
            None => self.block,
        }
    }

    pub fn global_address(&self, space: Space, at: u64) -> u64 {
        if space == Space::Const { Program::const_to_global(&self.program.const_slots, at) } else { at }
    }

    /// Ends the launch for reading lost bytes.
    #[cold]
    pub fn read_lost(&mut self, lane: usize, loss: Arc<Loss>) -> Stepped {
        let detail = loss.reason.clone();
        self.tally.loss = Some(loss);
        stop(FaultKind::Lost, lane, detail)
    }

    /// Reads from a generic address for the driver's functions, which ask no alignment.
    pub fn read_bytes(&mut self, lane: usize, at: u64, into: &mut [u8]) -> Stepped {
        let length = into.len();
        let Some(object) = self.find(Space::Generic, at).filter(|object| object.holds(at, length)) else {
            return self.refuse("read", Space::Generic, at, 0..length, 1, lane);
        };
        let stack = if object.space == Space::Local { lane * self.warp.stack_bytes } else { 0 };
        let offset = stack + object.position + (at - object.start) as usize;
        let Some(window) = object.window else {
            let (bytes, marks) = self.scratch(object);
            into.copy_from_slice(&bytes[offset..][..length]);
            let mark = match marks.filter(|_| object.peer.is_none()).map(|marks| marks.of(offset..offset + length)) {
                Some(NEVER) => self.unwritten_scratch(object, offset, lane),
                mark => mark.unwrap_or_default(),
            };
            return if mark == SURE { Ok(()) } else { self.report_use(mark, lane, "is used") };
        };
        self.memory.admit(window, false, false)?;
        if let Some(loss) =
            self.memory.get().slot(window.slot).lost().and_then(|lost| lost.find(offset..offset + length))
        {
            return self.read_lost(lane, loss);
        }
        self.memory.read(window, offset, into);
        if length > 0 && !self.memory.written(window, offset..offset + length).1 {
            let mark = self.unwritten(|core| core.memory.get().describe(at), CLEAR_IT);
            self.report_use(mark, lane, "is used")?;
        }
        self.note_bytes(Use::Read, window, lane, at, length)
    }

    /// Writes to global memory for a surface or a bulk copy.
    pub fn write_bytes(&mut self, lane: usize, at: u64, from: &[u8]) -> Stepped {
        let object = self.find(Space::Global, at).filter(|object| object.holds(at, from.len()));
        let Some(window) = object.and_then(|object| object.window) else {
            return self.refuse("write", Space::Global, at, 0..from.len(), 1, lane);
        };
        self.memory.admit(window, true, false)?;
        self.memory.write(window, (at - window.start) as usize, from);
        self.note_bytes(Use::Signal, window, lane, at, from.len())
    }

    /// Notes a lane's use of any number of bytes, a piece at a time.
    fn note_bytes(&mut self, kind: Use, window: Window, lane: usize, at: u64, length: usize) -> Stepped {
        const PIECE: u64 = 32;
        let end = if window.is_watched { at + length as u64 } else { 0 };
        for start in (at / PIECE * PIECE..end).step_by(PIECE as usize) {
            self.note(kind, start.max(at)..end.min(start + PIECE), (lane, PIECE as usize), |_| u128::MAX)?;
        }
        Ok(())
    }
}

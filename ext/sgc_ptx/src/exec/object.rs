//! Which allocation or variable an address points into.

use std::sync::Arc;

use super::common::Common;
use super::step::Core;
use super::{Stepped, stop};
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
    /// Where it lies in its space's bytes; for global memory, its address.
    pub position: usize,
    /// For the shared memory of another block, its place among the peers.
    pub peer: Option<usize>,
}

impl Object<'_> {
    pub fn holds(&self, at: u64, length: usize) -> bool {
        (at.wrapping_sub(self.start) as usize).checked_add(length).is_some_and(|end| end <= self.size)
    }
}

impl<'a> Core<'a> {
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
                let (start, allocation) = self.memory.preceding(global)?;
                let (size, position) = (allocation.size, start as usize);
                return Some(Object {
                    space: Space::Global,
                    name: "",
                    start: at.wrapping_sub(global - start),
                    size,
                    position,
                    peer: None,
                });
            }
        };
        Some(Object { space, name, start: start + window, size, position, peer: None })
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
        self.grid.loss = Some(loss);
        stop(FaultKind::Lost, lane, detail)
    }

    /// Reads from a generic address for the driver's functions, which ask no alignment.
    pub fn read_bytes(&mut self, lane: usize, at: u64, into: &mut [u8]) -> Stepped {
        let length = into.len();
        let Some(object) = self.find(Space::Generic, at).filter(|object| object.holds(at, length)) else {
            return self.refuse("read", Space::Generic, at, 0..length, 1, lane);
        };
        let bytes = match object.space {
            Space::Shared => &self.owner_of(object).shared[..],
            Space::Local => &self.warp.stacks[lane * self.warp.stack_bytes..],
            Space::Param => &self.grid.launch.params[..],
            _ => {
                if let Some(loss) = self.memory.loss_in(at, length) {
                    return self.read_lost(lane, loss);
                }
                return self.memory.read(at, into).or_else(|error| stop(FaultKind::OutOfBounds, lane, error.place));
            }
        };
        into.copy_from_slice(&bytes[object.position + (at - object.start) as usize..][..length]);
        Ok(())
    }
}

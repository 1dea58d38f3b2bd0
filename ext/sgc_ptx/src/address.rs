//! How addresses encode the variable that they point into.
//!
//! Each shared, constant and local variable has a slot of addresses to itself and lies in the middle of it. So an
//! index that overruns one variable never reaches its neighbour, and the address still says which one was meant.

/// Generic addresses of the other state spaces are their own, added to these. Global addresses lie below them all.
pub const PARAM_WINDOW: u64 = 0x48 << 56;
pub const LOCAL_WINDOW: u64 = 0x50 << 56;
pub const SHARED_WINDOW: u64 = 0x60 << 56;
const FUNCTION_WINDOW: u64 = 0x44 << 56;

pub fn window_of(generic: u64) -> u64 {
    generic & (0xff << 56)
}

/// Shared and constant addresses fit 32 bits.
const SLOT_BITS: u32 = 19;
pub const SLOTS: usize = 1 << (32 - SLOT_BITS);
pub const MAX_SLOT_BYTES: usize = 1 << (SLOT_BITS - 1);

/// Slot 0 stays empty to catch null pointers, and every `extern __shared__` array is slot 1.
pub const DYNAMIC_SLOT: usize = 1;

/// The shared memory that the driver reserves in each block, which cooperative groups use.
pub const RESERVED_SLOT: usize = 2;
pub const RESERVED_BYTES: usize = 1024;

pub fn slot_address(slot: usize) -> u64 {
    ((slot << SLOT_BITS) + MAX_SLOT_BYTES) as u64
}

pub fn slot_of(address: u64) -> usize {
    (address as u32 >> SLOT_BITS) as usize
}

/// In a kernel that maps shared addresses, their top bits are one more than the rank of the block that they are in, or
/// zero for its own. That leaves it fewer slots.
const RANK_SHIFT: u32 = 27;
const LAST_RANK: u32 = (u32::MAX >> RANK_SHIFT) - 1;
pub const MAPPED_SLOTS: usize = 1 << (RANK_SHIFT - SLOT_BITS);

/// The same shared address, generic or not, in another block or in the thread's own.
pub fn in_block(address: u64, rank: Option<u32>) -> u64 {
    let field = rank.map_or(0, |rank| rank.min(LAST_RANK) + 1);
    address & !u64::from(u32::MAX << RANK_SHIFT) | u64::from(field << RANK_SHIFT)
}

pub fn block_of(address: u64) -> Option<usize> {
    ((address as u32 >> RANK_SHIFT) as usize).checked_sub(1)
}

/// A local address holds, from the top: its frame's place on the stack, its variable's number, and an offset.
const LOCAL_OFFSET_BITS: u32 = 20;
const LOCAL_FRAME_SHIFT: u32 = 38;
pub const LOCAL_VARIABLES: usize = 1 << (LOCAL_FRAME_SHIFT - LOCAL_OFFSET_BITS);
pub const MAX_STACK_BYTES: usize = 1 << (LOCAL_OFFSET_BITS - 1);
pub const FRAME_ALIGN: usize = 16;

pub fn local_address(variable: usize) -> u64 {
    ((variable << LOCAL_OFFSET_BITS) + MAX_STACK_BYTES) as u64
}

/// What to add to [`local_address`] in the frame that starts `stack` bytes up the stack.
pub fn frame_address(stack: usize) -> u64 {
    ((stack / FRAME_ALIGN) as u64) << LOCAL_FRAME_SHIFT
}

/// The frame's start and the variable's number.
pub fn split_local(address: u64) -> (usize, usize) {
    ((address >> LOCAL_FRAME_SHIFT) as usize * FRAME_ALIGN, (address >> LOCAL_OFFSET_BITS) as usize % LOCAL_VARIABLES)
}

pub fn function_address(index: usize) -> u64 {
    FUNCTION_WINDOW + index as u64 * 16
}

pub fn function_at(address: u64) -> Option<usize> {
    (window_of(address) == FUNCTION_WINDOW && address.is_multiple_of(16))
        .then(|| (address - FUNCTION_WINDOW) as usize / 16)
}

//! The word of shared memory in which a `cuda::barrier` lives.
//!
//! From the bottom it holds the arrivals still pending, the number expected in each phase, the bytes that bulk copies
//! have yet to deliver, and the phase.

const COUNT_BITS: u32 = 20;
const COUNT: u64 = (1 << COUNT_BITS) - 1;
const BYTES: u64 = (1 << (PHASE_SHIFT - 2 * COUNT_BITS)) - 1;
pub const PHASE_SHIFT: u32 = 63;

pub fn initial(count: u64) -> u64 {
    (count & COUNT) << COUNT_BITS | count & COUNT
}

pub fn pending(word: u64) -> u64 {
    word & COUNT
}

/// What is added to each field. The phase ends when neither arrivals nor bytes are pending.
#[derive(Clone, Copy, Default)]
pub struct Change {
    pub pending: i64,
    pub expected: i64,
    pub bytes: i64,
}

impl Change {
    pub fn apply(self, word: u64) -> u64 {
        let pending = word.wrapping_add_signed(self.pending) & COUNT;
        let expected = (word >> COUNT_BITS).wrapping_add_signed(self.expected) & COUNT;
        let bytes = (word >> (2 * COUNT_BITS)).wrapping_add_signed(self.bytes) & BYTES;
        let phase = word & 1 << PHASE_SHIFT;
        if (pending, bytes) == (0, 0) {
            return (phase ^ 1 << PHASE_SHIFT) | initial(expected);
        }
        phase | bytes << (2 * COUNT_BITS) | expected << COUNT_BITS | pending
    }
}

//! Barriers that live in a word of shared memory, as `cuda::barrier` does. They are atomics on that word.

use smallvec::smallvec;

use super::{Decoded, Decoder, Problem};
use crate::code::{Action, LaneFn, Op, Reg};
use crate::math::Int;
use crate::types::Space;
use crate::types::Type::*;

/// The word holds the arrivals still pending, above them the number expected in each phase, and the phase on top.
const COUNT_BITS: u32 = 20;
const COUNT: u64 = (1 << COUNT_BITS) - 1;
const PHASE_SHIFT: u32 = 63;

fn word(phase: u64, expected: u64, pending: u64) -> u64 {
    phase << PHASE_SHIFT | (expected & COUNT) << COUNT_BITS | pending & COUNT
}

fn arrive(old: u64, count: u64, leaves: bool) -> u64 {
    let expected = (old >> COUNT_BITS).wrapping_sub(if leaves { count } else { 0 });
    match old.wrapping_sub(count) & COUNT {
        0 => word(!old >> PHASE_SHIFT, expected, expected),
        pending => word(old >> PHASE_SHIFT, expected, pending),
    }
}

impl Decoder<'_, '_> {
    pub fn mbarrier(&mut self) -> Decoded {
        if self.take_any("expect_tx complete_tx").is_some() {
            return Err(Problem::Unsupported(None));
        }
        let operation = self.need_any("init inval arrive arrive_drop test_wait try_wait pending_count")?;
        let space = self.space().unwrap_or(Space::Generic);
        for hints in ["b64", "noComplete", "cta cluster", "relaxed acquire release"] {
            self.take_any(hints);
        }
        let (update, to, at, count): (Box<LaneFn>, _, _, _) = match operation {
            "inval" => return Ok(()),
            "pending_count" => return self.compute(U32, &[B64], Box::new(|[state, ..]| state & COUNT)),
            "test_wait" | "try_wait" => return self.test_phase(space),
            "init" => (Box::new(|[_, count, ..]| word(0, count, count)), Reg::SINK, 0, self.source(1, U32)?),
            _ => {
                let count = if self.operands.len() > 2 { self.source(2, U32)? } else { self.linker.constant(1) };
                let leaves = operation == "arrive_drop";
                (Box::new(move |[old, count, ..]| arrive(old, count, leaves)), self.destination(0, B64)?, 1, count)
            }
        };
        let address = self.address(at, space)?;
        self.emit_access(Action::Atomic { update, operands: [count; 2] }, address, B64, smallvec![to], true, true);
        Ok(())
    }

    /// Whether the phase that a state or a parity names is over.
    fn test_phase(&mut self, space: Space) -> Decoded {
        let (ty, shift) = if self.take("parity") { (U32, 0) } else { (B64, PHASE_SHIFT) };
        let (address, awaited, current) = (self.address(1, space)?, self.source(2, ty)?, self.temporary());
        self.emit_access(Action::Load(Int::of(B64)), address, B64, smallvec![current], true, false);
        let run = move |[current, awaited, ..]: [u64; 4]| current >> PHASE_SHIFT ^ awaited >> shift;
        let to = self.destination(0, Pred)?;
        self.emit(Op::Lanes { run: Box::new(run), to, from: [current, awaited, awaited, awaited] });
        Ok(())
    }
}

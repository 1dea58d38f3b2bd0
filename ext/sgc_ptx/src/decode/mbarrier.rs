//! Barriers that live in a word of shared memory, as `cuda::barrier` does. They are atomics on that word.

use smallvec::smallvec;

use super::{Decoded, Decoder};
use crate::code::{Action, Copying, Effect, LaneFn, Op, Reg};
use crate::math::Int;
use crate::math::mbarrier::{self, Change, PHASE_SHIFT};
use crate::types::Space;
use crate::types::Type::*;

impl Decoder<'_, '_> {
    pub fn mbarrier(&mut self) -> Decoded {
        let operation =
            self.need_any("init inval arrive arrive_drop test_wait try_wait pending_count expect_tx complete_tx")?;
        let space = self.space().unwrap_or(Space::Generic);
        for hints in ["b64", "noComplete", "cta cluster", "relaxed acquire release"] {
            self.take_any(hints);
        }
        let (update, to, at, count): (Box<LaneFn>, _, _, _) = match operation {
            "inval" => return Ok(()),
            "pending_count" => return self.compute(U32, &[B64], Box::new(|[state, ..]| mbarrier::pending(state))),
            "test_wait" | "try_wait" => return self.test_phase(space),
            "init" => (Box::new(|[_, count, ..]| mbarrier::initial(count)), Reg::SINK, 0, self.source(1, U32)?),
            "expect_tx" | "complete_tx" => {
                let sign = if operation == "expect_tx" { 1 } else { -1 };
                let change = move |bytes: u64| Change { bytes: sign * i64::from(bytes as u32), ..Change::default() };
                (Box::new(move |[word, bytes, ..]| change(bytes).apply(word)), Reg::SINK, 0, self.source(1, U32)?)
            }
            _ => {
                let count = if self.operands.len() > 2 { self.source(2, U32)? } else { self.linker.constant(1) };
                let (leaves, counts_bytes) = (operation == "arrive_drop", self.take("expect_tx"));
                let update = move |[word, count, ..]: [u64; 4]| {
                    let count = i64::from(count as u32);
                    let (arrivals, bytes) = if counts_bytes { (1, count) } else { (count, 0) };
                    Change { pending: -arrivals, expected: if leaves { -arrivals } else { 0 }, bytes }.apply(word)
                };
                (Box::new(update), self.destination(0, B64)?, 1, count)
            }
        };
        let address = self.address(at, space)?;
        let effect = if operation == "init" { Effect::Replaces } else { Effect::Accumulates };
        let action = Action::Atomic { update, operands: [count; 2], effect };
        self.emit_access(action, address, B64, smallvec![to], true, true);
        Ok(())
    }

    /// Whether the phase that a state or a parity names is over.
    fn test_phase(&mut self, space: Space) -> Decoded {
        let (ty, shift) = if self.take("parity") { (U32, 0) } else { (B64, PHASE_SHIFT) };
        let (address, awaited, current) = (self.address(1, space)?, self.source(2, ty)?, self.temporary());
        self.emit_copying(Copying::Await(address));
        self.emit_access(Action::Load(Int::of(B64)), address, B64, smallvec![current], true, false);
        let run = move |[current, awaited, ..]: [u64; 4]| current >> PHASE_SHIFT ^ awaited >> shift;
        let to = self.destination(0, Pred)?;
        self.emit(Op::Lanes { run: Box::new(run), to, from: [current, awaited, awaited, awaited] });
        Ok(())
    }
}

//! The allocations that a launch may write, told without running it.
//!
//! Addresses are followed from the parameters and the module's variables, through the registers, to the stores. The
//! order of instructions is ignored. Where a store's address comes from memory, or is made in another function, it
//! may be any that the kernel can get at.

use std::collections::BTreeSet;

use crate::code::{Access, Action, Copying, Op, Place, Reg, Step};
use crate::math::from_bytes;
use crate::memory::Memory;
use crate::program::Program;
use crate::types::Space;

/// The allocations that a value may point into: a bit for each of the first that were met, and one for all others.
type Origins = u64;
const ANYWHERE: Origins = 1 << 63;

struct Flow<'a> {
    program: &'a Program,
    params: &'a [u8],
    memory: &'a Memory,
    /// The allocation that each bit stands for.
    met: Vec<u64>,
    registers: Vec<Origins>,
    changed: bool,
}

/// The first address of each allocation that the kernel at this index may write.
pub fn of(program: &Program, kernel: usize, params: &[u8], memory: &Memory) -> BTreeSet<u64> {
    known(program, kernel, params, memory).unwrap_or_else(|| {
        let variables = program.allocations.iter().filter(|start| !program.const_slots.contains(start));
        memory.reachable_from(params.chunks_exact(8).map(from_bytes).chain(variables.copied()))
    })
}

/// The same, unless they may be any that it can get at.
pub fn known(program: &Program, kernel: usize, params: &[u8], memory: &Memory) -> Option<BTreeSet<u64>> {
    let routine = program.entries[kernel].0;
    let steps = program.steps_of(routine);
    let registers = vec![0; program.routines[routine].rows];
    let mut flow = Flow { program, params, memory, met: Vec::new(), registers, changed: true };
    while std::mem::take(&mut flow.changed) {
        steps.iter().for_each(|step| flow.follow(&step.op));
    }

    let mut written = 0;
    for access in stores(steps) {
        written |= match flow.of_register(access.address.base) | flow.of_address(access.address.offset) {
            0 => ANYWHERE,
            origins => origins,
        };
    }
    let callees = program.reachable(vec![routine]);
    let writes_unseen = |&callee: &usize| {
        program.routines[callee].calls_indirectly || (callee != routine && stores(program.steps_of(callee)).count() > 0)
    };
    let copies_in_bulk = |&routine: &usize| {
        let is_bulk_store = |copying: &Copying| matches!(copying, Copying::Bulk { barrier: None, .. });
        program.steps_of(routine).iter().any(|step| matches!(&step.op, Op::Copying(copying) if is_bulk_store(copying)))
    };
    if written & ANYWHERE != 0 || callees.iter().any(copies_in_bulk) || callees.iter().any(writes_unseen) {
        return None;
    }
    Some(flow.met.iter().enumerate().filter(|(bit, _)| written >> bit & 1 == 1).map(|(_, &start)| start).collect())
}

/// The accesses that may write global memory.
fn stores(steps: &[Step]) -> impl Iterator<Item = &Access> {
    let accesses =
        steps.iter().filter_map(|step| if let Op::Access(access) = &step.op { Some(&**access) } else { None });
    accesses.filter(|access| {
        !matches!(access.action, Action::Load(_)) && matches!(access.address.space, Space::Global | Space::Generic)
    })
}

impl Flow<'_> {
    fn follow(&mut self, op: &Op) {
        if let Some((to, from)) = op.computation() {
            self.derive(to, from);
        }
        match op {
            Op::Collective(collective) => self.derive(collective.to[0], &collective.from),
            Op::Param { to, offset, .. } | Op::Argument { to, offset, .. } => self.load_param(*to, *offset),
            Op::Access(access) if !matches!(access.action, Action::Store) => {
                let address = &access.address;
                for (element, &to) in access.registers.iter().enumerate() {
                    if address.space == Space::Param && address.base == Reg::ZERO {
                        self.load_param(to, (address.offset as usize).wrapping_add(element * access.bytes));
                    } else if access.bytes == 8 {
                        self.add(to, ANYWHERE);
                    }
                }
            }
            Op::Call(call) => {
                for place in &call.results {
                    if let Place::Register(to) = place {
                        self.add(*to, ANYWHERE);
                    }
                }
            }
            _ => {}
        }
    }

    fn derive(&mut self, to: Reg, from: &[Reg]) {
        let origins = from.iter().fold(0, |origins, &register| origins | self.of_register(register));
        self.add(to, origins);
    }

    /// A part of a pointer counts as the pointer.
    fn load_param(&mut self, to: Reg, offset: usize) {
        let word = self.params.get(offset & !7..).and_then(|rest| rest.get(..8));
        let origins = word.map_or(0, |word| self.of_address(from_bytes(word)));
        self.add(to, origins);
    }

    fn add(&mut self, to: Reg, origins: Origins) {
        if let Some(register) = self.registers.get_mut(to.index()).filter(|_| to != Reg::SINK) {
            self.changed |= origins & !*register != 0;
            *register |= origins;
        }
    }

    fn of_register(&mut self, register: Reg) -> Origins {
        if register.is_constant() {
            return self.of_address(self.program.constants[register.index()]);
        }
        self.registers.get(register.index()).copied().unwrap_or(ANYWHERE)
    }

    fn of_address(&mut self, address: u64) -> Origins {
        let Some(start) = self.memory.pointed_to(address) else { return 0 };
        let bit = self.met.iter().position(|&met| met == start).unwrap_or(self.met.len());
        if bit == ANYWHERE.ilog2() as usize {
            return ANYWHERE;
        }
        if bit == self.met.len() {
            self.met.push(start);
        }
        1 << bit
    }
}

//! The inputs of a graph: what each replay is given anew, and where in the recorded steps that goes.
//!
//! An array is recorded as a stand-in, memory of its own, so an address inside that can only have come from the input.

use std::sync::Arc;

use super::args::{Args, Variable};
use super::step::{Move, Step};
use crate::context::Context;
use crate::function::Function;
use crate::memory::Allocation;
use crate::signature::{Param, ParamKind};
use crate::{Error, Result, status};

/// The widest access of array operations, which they choose by the addresses that they are recorded with.
const WIDEST_ACCESS: u64 = 16;

/// What a replay is given.
#[derive(Default)]
pub struct Given {
    /// For each stand-in, an allocation and an offset in it.
    pub arrays: Vec<(Arc<Allocation>, u64)>,
    /// For each of [`super::Graph::variables`], the bytes of its parameter.
    pub values: Vec<Args>,
}

struct StandIn {
    address: u64,
    len: u64,
    /// What the address of its replacement must be a multiple of.
    alignment: u64,
}

#[derive(Default)]
pub struct Inputs {
    stand_ins: Vec<StandIn>,
    /// The step, the offset among its parameters, and the stand-in that the address there points into.
    sites: Vec<(usize, usize, usize)>,
    pub variables: Vec<(usize, Variable)>,
    /// The steps that use any input, in order.
    pub varying: Vec<usize>,
    /// Whether an operation was planned on the knowledge that no two inputs overlap.
    needs_distinct: bool,
}

fn words(params: &[u8]) -> impl Iterator<Item = (usize, u64)> {
    params.as_chunks().0.iter().enumerate().map(|(index, &word)| (8 * index, u64::from_le_bytes(word)))
}

impl Inputs {
    pub fn new(stand_ins: &[Arc<Allocation>]) -> Self {
        let stand_in =
            |memory: &Arc<Allocation>| StandIn { address: memory.address(), len: memory.len(), alignment: 1 };
        Self { stand_ins: stand_ins.iter().map(stand_in).collect(), ..Self::default() }
    }

    pub fn is_stand_in(&self, memory: &Allocation) -> bool {
        !memory.is_empty() && self.stand_ins.iter().any(|stand_in| stand_in.address == memory.address())
    }

    /// Notes what step `number` does with the inputs. `kernel` is set if it is a launch of the user's own.
    pub fn note(
        &mut self,
        number: usize,
        step: &Step,
        uses: &[Arc<Allocation>],
        variables: &[Variable],
        kernel: Option<&Function>,
    ) -> Result<()> {
        let is_start = |address: u64| uses.iter().any(|memory| memory.address() == address);
        let (mut sites, mut varies) = (Vec::new(), !variables.is_empty());
        for (index, stand_in) in
            self.stand_ins.iter_mut().enumerate().filter(|(_, it)| it.len > 0 && is_start(it.address))
        {
            varies = true;
            if kernel.is_none() {
                self.needs_distinct = true;
                let is_copy = matches!(step.op(), crate::driver::Op::Copy { .. });
                stand_in.alignment = stand_in.alignment.max(if is_copy { 1 } else { WIDEST_ACCESS });
            }
            let Step::Launch { params, .. } = step else { continue };
            let (start, end, before) = (stand_in.address, stand_in.address + stand_in.len, sites.len());
            for (offset, _) in
                words(params).filter(|&(_, word)| (start..end).contains(&word) || (word == end && !is_start(end)))
            {
                let declared = kernel.and_then(Function::params).unwrap_or_default();
                let is_here = |param: &&Param| param.offset as usize == offset;
                if let Some(ParamKind::Pointer(pointee)) = declared.iter().find(is_here).map(|param| param.kind) {
                    stand_in.alignment = stand_in.alignment.max(pointee.alignment());
                }
                sites.push((number, offset, index));
            }
            if kernel.is_some() && sites.len() == before {
                let message = "a pointer to a graph's argument must point inside that array";
                return Err(Error::cuda(status::STREAM_CAPTURE_UNSUPPORTED, message));
            }
        }
        self.sites.extend(sites);
        self.variables.extend(variables.iter().map(|variable| (number, variable.clone())));
        self.varying.extend(varies.then_some(number));
        Ok(())
    }

    /// The varying steps as they are with these inputs. `fixed` is the graph's other memory.
    pub fn bind(
        &self,
        context: &Arc<Context>,
        steps: &[Step],
        fixed: &[Arc<Allocation>],
        given: &Given,
    ) -> Result<Vec<Step>> {
        let fits = |((_, variable), value): (&(usize, Variable), &Args)| value.len() == variable.param.size as usize;
        let has_values =
            given.values.len() == self.variables.len() && self.variables.iter().zip(&given.values).all(fits);
        if given.arrays.len() != self.stand_ins.len() || !has_values {
            return Err(Error::Argument("a replay must be given each of the graph's arguments".into()));
        }
        let moves: Vec<_> = (self.stand_ins.iter().zip(&given.arrays))
            .map(|(stand_in, (to, offset))| Move { from: stand_in.address, len: stand_in.len, to, offset: *offset })
            .collect();
        (0..moves.len()).try_for_each(|index| self.check(context, fixed, &moves, index))?;

        let mut bound: Vec<_> = self.varying.iter().map(|&step| steps[step].clone()).collect();
        bound.iter_mut().for_each(|step| step.relocate(&moves));
        let mut patch = |step: usize, offset: usize, change: &dyn Fn(&mut [u8])| {
            if let Step::Launch { params, .. } = &mut bound[self.varying.partition_point(|&varying| varying < step)] {
                change(&mut params[offset..]);
            }
        };
        for &(step, offset, stand_in) in &self.sites {
            patch(step, offset, &|bytes| {
                let address = words(bytes).next().map_or(0, |(_, address)| moves[stand_in].of(address));
                bytes[..8].copy_from_slice(&address.to_le_bytes());
            });
        }
        for ((step, variable), value) in self.variables.iter().zip(&given.values) {
            patch(*step, variable.param.offset as usize, &|bytes| bytes[..value.len()].copy_from_slice(&value.block));
        }
        Ok(bound)
    }

    fn check(&self, context: &Arc<Context>, fixed: &[Arc<Allocation>], moves: &[Move], index: usize) -> Result<()> {
        let (own @ &Move { to, offset, len, .. }, alignment) = (&moves[index], self.stand_ins[index].alignment);
        let start = |moved: &Move| moved.of(moved.from);
        let overlaps = |other: &Move| start(other) < start(own) + len && start(own) < start(other) + other.len;
        let is_fixed = || fixed.iter().any(|memory| std::ptr::eq(&**memory, to));
        to.check()?;
        let problem = if offset.checked_add(len).is_none_or(|end| end > to.len()) {
            "is smaller than the one that the graph was recorded with".into()
        } else if !Arc::ptr_eq(to.context(), context) {
            "belongs to another context than the graph; copy it over".into()
        } else if len > 0 && !start(own).is_multiple_of(alignment) {
            format!(
                "is a view at an address that is not aligned to the {alignment} bytes that the graph needs; pass a `dup`"
            )
        } else if self.needs_distinct && len > 0 && (moves[..index].iter().any(overlaps) || is_fixed()) {
            "shares memory with another array of the graph, whose operations take them to be apart; pass a `dup`".into()
        } else {
            return Ok(());
        };
        Err(Error::Argument(format!("array {} among the graph's arguments {problem}", index + 1)))
    }
}

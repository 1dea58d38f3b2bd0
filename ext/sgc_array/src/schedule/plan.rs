//! From a draft to a run: which values are kept, and the arguments.

use std::hash::BuildHasher;
use std::sync::Arc;

use sgc_cuda::Allocation;
use smallvec::SmallVec;

use super::draft::{Built, Draft, Stop, Visit};
use super::frame::{Frame, Map};
use super::fusing::is_repeatable;
use crate::graph::{Node, Reuse, Work};
use crate::layout::{Shape, Strides};
use crate::program::{Access, Interned, Level, MAX_OUTPUTS, MAX_STRIDES, Run, Store};

/// The values that a program keeps besides its root.
#[derive(Default)]
pub struct Kept {
    /// Their places among the draft's visits.
    pub visits: SmallVec<[usize; MAX_OUTPUTS]>,
    pub reuse: Option<Arc<Reuse>>,
}

impl Draft {
    /// Whether a visit does work, and does not merely pass on an input or a scalar.
    pub fn is_work(&self, visit: &Visit) -> bool {
        let step = self.program.step(visit.value);
        visit.pending && !step.operands.is_empty()
    }

    /// Picks the values that later work needs: those for which other nodes wait, and those that were read again after
    /// earlier runs. One that is needed but cannot be stored here must be evaluated first.
    pub fn choose_kept(&self, frame: &Frame, skip: Option<&Arc<Node>>, can_store: bool) -> Built<Kept> {
        let is_inner = |visit: &Visit| self.is_work(visit) && !skip.is_some_and(|root| Arc::ptr_eq(root, &visit.node));
        let mut kept = Kept::default();
        if self.visits.iter().any(|visit| is_inner(visit) && visit.node.is_owned()) {
            let key = (&self.program, frame.rows(), frame.columns());
            kept.reuse = Some(Reuse::of(foldhash::fast::FixedState::default().hash_one(key)));
        }
        let wanted = kept.reuse.as_ref().map_or(0, |reuse| reuse.wanted());
        for (place, visit) in self.visits.iter().enumerate().filter(|(_, visit)| is_inner(visit)) {
            let node = &visit.node;
            // A value much larger than its inputs, such as all the differences of two lists, is not worth its memory.
            let is_bulky = node.bytes() > (64 << 20).max(4 * node.holds);
            let is_awaited = node.waiting() > visit.waiting && !is_bulky && !is_repeatable(node);
            let is_wanted = wanted >> visit.value & 1 == 1 && node.is_owned() && self.is_last_of_its_value(place);
            if !is_awaited && !is_wanted {
                continue;
            }
            if can_store
                && frame.covers(&visit.map, node.size)
                && kept.visits.len() + self.program.stores.len() < MAX_OUTPUTS
            {
                kept.visits.push(place);
            } else if is_awaited {
                return Err(Stop::First(node.clone()));
            }
        }
        Ok(kept)
    }

    /// A copy has the step of what it copies, and is the one that an array holds on to.
    fn is_last_of_its_value(&self, place: usize) -> bool {
        let value = self.visits[place].value;
        !self.visits[place + 1..].iter().any(|later| later.value == value && later.pending && later.node.is_owned())
    }

    pub fn add_store(&mut self, frame: &Frame, value: u8, map: &Map, at: Option<u8>) {
        let level = if frame.is_per_row(map) { Level::Row } else { Level::Element };
        self.program.stores.push(Store { value, level, at });
    }

    /// The largest part that could be evaluated on its own, to make room. Failing that, a view that could be copied.
    pub fn largest_part(&self, root: &Arc<Node>) -> Option<Arc<Node>> {
        let parts = self.visits.iter().filter(|visit| visit.pending && !Arc::ptr_eq(&visit.node, root));
        let parts = parts.filter(|visit| !visit.node.is_ready() && !visit.node.operands().is_empty());
        parts.max_by_key(|visit| (self.is_work(visit), visit.steps)).map(|visit| visit.node.clone())
    }

    /// Whether a run would have too many strides, unless some of its axes can be joined.
    pub fn may_be_too_wide(&self, frame: &Frame) -> bool {
        (self.inputs.len() + self.program.stores.len()) * frame.shape.len() > MAX_STRIDES
    }

    pub fn is_too_wide(&self, frame: &Frame, outputs: &[&Map]) -> bool {
        (self.inputs.len() + outputs.len()) * self.joined_axes(frame, outputs).len() > MAX_STRIDES
    }

    /// The innermost of each run of axes that every access steps through evenly, with the length of the run.
    fn joined_axes(&self, frame: &Frame, outputs: &[&Map]) -> SmallVec<[(usize, u64); 4]> {
        let mut axes = SmallVec::<[(usize, u64); 4]>::new();
        for (axis, &length) in frame.shape.iter().enumerate() {
            let mut maps = self.inputs.iter().map(|input| &input.map).chain(outputs.iter().copied());
            let continues = |map: &Map| map.strides[axis - 1] == map.strides[axis] * length as i64;
            match axes.last_mut() {
                Some(outer) if axis != frame.row_axes() && maps.all(continues) => *outer = (axis, outer.1 * length),
                _ => axes.push((axis, length)),
            }
        }
        axes
    }

    /// Takes the inputs' memory. The outputs have none yet.
    pub fn run(&mut self, frame: &Frame, outputs: &[&Map]) -> Run {
        let axes = self.joined_axes(frame, outputs);
        let access = |memory: Option<Arc<Allocation>>, map: &Map| Access {
            memory,
            offset: map.offset as u64,
            strides: axes.iter().map(|&(axis, _)| map.strides[axis]).collect::<Strides>(),
        };
        Run {
            program: Interned::of(&self.program),
            shape: axes.iter().map(|&(_, length)| length).collect::<Shape>(),
            column_axes: axes.iter().filter(|(axis, _)| *axis >= frame.row_axes()).count(),
            inputs: self.inputs.iter_mut().map(|input| access(input.memory.take(), &input.map)).collect(),
            outputs: outputs.iter().map(|map| access(None, map)).collect(),
            scalars: SmallVec::from_slice(&self.scalars),
        }
    }

    /// Tells each node that it has been computed, and where.
    pub fn mark_computed(&self, kept: &Kept) {
        kept.reuse.iter().for_each(|reuse| reuse.start_run());
        for visit in self
            .visits
            .iter()
            .filter(|visit| visit.pending && !visit.node.is_ready() && !matches!(visit.node.work, Work::Scalar(_)))
        {
            let reuse = kept.reuse.as_ref().filter(|_| visit.node.is_owned() && self.is_work(visit));
            visit.node.mark_computed(reuse.map(|reuse| (reuse.clone(), visit.value)));
        }
    }
}

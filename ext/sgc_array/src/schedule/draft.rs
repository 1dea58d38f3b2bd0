//! A program under construction, with the nodes that it came from.

use std::sync::Arc;

use sgc_cuda::Allocation;
use smallvec::SmallVec;

use super::frame::{Change, Map};
use crate::graph::Node;
use crate::program::{Program, Value};

/// Why no program came of a try.
pub enum Stop {
    /// This node must be evaluated first.
    First(Arc<Node>),
    Change(Change),
    /// It would not fit in one.
    Full,
    /// This node has lent its memory to a result.
    Lent,
}

pub type Built<T> = Result<T, Stop>;

/// A node at one place in the program.
pub struct Visit {
    pub node: Arc<Node>,
    pub map: Map,
    pub value: Value,
    pub pending: bool,
    /// The steps that it added, with those of its operands.
    pub steps: usize,
    /// How many times it was reached from a node that had not been computed.
    pub waiting: u32,
}

pub struct Input {
    pub memory: Option<Arc<Allocation>>,
    pub map: Map,
}

/// What has been built so far.
#[derive(Default)]
pub struct Draft {
    pub program: Program,
    /// Each after those of its operands.
    pub visits: Vec<Visit>,
    pub inputs: Vec<Input>,
    pub scalars: SmallVec<[u64; 4]>,
    /// A bit for each step that needs a reduction.
    pub late: u128,
    pub reductions: usize,
}

impl Draft {
    /// Empties it, but keeps its room.
    pub fn clear(&mut self) {
        self.program.steps.clear();
        self.program.stores.clear();
        self.visits.clear();
        self.inputs.clear();
        self.scalars.clear();
        (self.late, self.reductions) = (0, 0);
    }
}

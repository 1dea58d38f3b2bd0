//! Programs: what the scheduler makes of a graph, and what a back end runs.
//!
//! A [`Program`] is a list of steps, each of which gives one value from earlier ones, and a list of stores. It is run
//! at every point of one iteration space, `rows x columns`. Lengths, strides, addresses and the values of scalars are
//! not part of it: they come with each [`Run`], so a loop uses the same few programs at every turn.
//!
//! ```text
//! v0: float32 = load in0            each element
//! v1: float32 = max v0              each row
//! v2: float32 = sub v0 v1           each element
//! v3: float32 = exp v2              each element
//! v4: float32 = sum v3              each row
//! v5: float32 = div v3 v4           each element
//! out0 = v5
//! ```
//!
//! Every value is rounded to its dtype, as if it had been through memory, and no two operations are contracted. So
//! the bits of a result do not depend on what was fused with it.

mod intern;
mod operation;
mod print;
mod reduction;
mod run;
mod table;
mod verify;

use std::sync::Arc;

use sgc_cuda::DType;
use smallvec::SmallVec;

pub use self::intern::Interned;
pub use self::operation::{Cost, Operation, Typing};
pub use self::reduction::Reduction;
pub use self::run::{Access, Run};
pub(crate) use self::table::each_operation;

pub const MAX_STEPS: usize = 128;
pub const MAX_SCALARS: usize = 64;
pub const MAX_INPUTS: usize = 24;
pub const MAX_OUTPUTS: usize = 8;
/// The most [`Kind::Reduce`] steps in a program.
pub const MAX_REDUCTIONS: usize = 8;
/// The most axes in a run.
pub const MAX_AXES: usize = 16;
/// The most strides in a run: its inputs and outputs, times its axes.
pub const MAX_STRIDES: usize = 192;

/// What [`Kind::Locate`] gives for an index that is out of range.
pub const NOWHERE: i64 = i64::MIN;

/// The number of a step, which stands for its value.
pub type Value = u8;

#[derive(Clone, Debug, Default, PartialEq, Eq, Hash)]
pub struct Program {
    /// Each comes after its operands, and is used by a later step or a store.
    pub steps: Vec<Step>,
    /// Store `n` writes to output `n` of the run. There is at least one.
    pub stores: Vec<Store>,
}

#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct Step {
    pub kind: Kind,
    pub operands: SmallVec<[Value; 8]>,
    pub dtype: DType,
    pub level: Level,
}

/// How often a value changes. A step has the highest level of its operands, but a reduction has [`Level::Row`].
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub enum Level {
    /// Never: a scalar, or what is computed from scalars alone.
    Uniform,
    /// From row to row. An input at this level has stride 0 on every column axis. Only programs that reduce have it.
    Row,
    Element,
}

/// Inputs and scalars are numbered in the order of the steps that use them, and each is used by one step.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub enum Kind {
    /// The element of an input at this point of the space.
    Load { input: u8 },
    /// As int64, the `offset + strides . point` of an input that has no memory.
    Position { input: u8 },
    /// A scalar of the run: the bits of one element, in the low bytes of a word.
    Scalar { scalar: u8 },
    /// The operand in this step's dtype. Integers wrap, a float is truncated and saturates, NaN becomes 0, and
    /// whatever is not zero becomes true.
    Cast,
    /// The operands have one dtype, but for the condition of a [`Typing::Choice`], which is a bool.
    Apply(Operation),
    /// CUDA C over operands of any dtypes, whose value is cast to this step's.
    Custom(Arc<Custom>),
    /// Combines the operand over all the columns of a row.
    Reduce(Reduction),
    /// Turns an index into an offset in elements. The operands are `index, length, stride` and perhaps `base`, all
    /// int64: `length` and `stride` are [`Kind::Scalar`] steps, and `base` is another `Locate`.
    ///
    /// A negative index counts from the end. The value is `base + index * stride`, or [`NOWHERE`] if the index is
    /// outside `-length...length` or `base` is `NOWHERE`. That is no error here: the graph reports bad indices.
    Locate,
    /// As `Load`, but further on by as many elements as the operand, a `Locate`, says. `NOWHERE` gives 0.
    Gather { input: u8 },
}

/// CUDA C in terms of named operands.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct Custom {
    /// An expression, or statements that end in `return`.
    pub code: String,
    pub names: Vec<String>,
}

/// Writes a value to an output, which has that value's dtype.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Store {
    pub value: Value,
    /// `Element`, or `Row` for an output with stride 0 on every column axis, which is written once for each row.
    /// The value's own level may be lower.
    pub level: Level,
    /// A `Locate` step: the write goes that many elements further on, and none is made for [`NOWHERE`]. Where two
    /// points write to one element, either may win. A program with such a store has no other kind, and does not reduce.
    pub at: Option<Value>,
}

impl Step {
    /// The input that it reads, if any.
    pub fn input(&self) -> Option<usize> {
        match self.kind {
            Kind::Load { input } | Kind::Position { input } | Kind::Gather { input } => Some(input.into()),
            _ => None,
        }
    }
}

impl Program {
    pub fn step(&self, value: Value) -> &Step {
        &self.steps[usize::from(value)]
    }

    pub fn reduces(&self) -> bool {
        self.steps.iter().any(|step| matches!(step.kind, Kind::Reduce(_)))
    }

    pub fn has_custom_code(&self) -> bool {
        self.steps.iter().any(|step| matches!(step.kind, Kind::Custom(_)))
    }

    /// For each step, how many passes over a row must have ended before its value is known.
    ///
    /// A reduction of phase `n + 1` takes in its operand during pass `n`, and reductions of one phase share a pass.
    pub fn phases(&self) -> Vec<u8> {
        let mut phases: Vec<u8> = Vec::with_capacity(self.steps.len());
        for step in &self.steps {
            let operands = step.operands.iter().map(|&operand| phases[usize::from(operand)]).max().unwrap_or(0);
            phases.push(operands + u8::from(matches!(step.kind, Kind::Reduce(_))));
        }
        phases
    }

    /// Whether a row is passed over again after a reduction, as softmax does. If not, there is one pass, and after
    /// it only work at [`Level::Row`]. The scheduler makes such a program only where the back end holds the rows.
    pub fn revisits(&self) -> bool {
        let phases = self.phases();
        let late = |value: Value| phases[usize::from(value)] > 0;
        self.steps.iter().zip(&phases).any(|(step, &phase)| phase > u8::from(step.level != Level::Element))
            || self.stores.iter().any(|store| store.level == Level::Element && late(store.value))
    }
}

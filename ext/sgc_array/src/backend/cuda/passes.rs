//! The order in which a thread does a program's steps, which the interpreter and the compiled form share.

use crate::program::{Kind, Level, Program, Reduction, Step, Value};

/// One trip over a row's elements, or over the points of a program that does not reduce.
pub struct Pass {
    /// The steps that are made once, before the pass. The results of the last pass's reductions are among them.
    pub before: Vec<Value>,
    /// All that the pass needs at [`Level::Element`], whether or not an earlier pass had it.
    pub steps: Vec<Value>,
    pub reductions: Vec<(Value, Reduction)>,
    pub stores: Vec<usize>,
}

pub struct Passes {
    pub passes: Vec<Pass>,
    /// The steps, and then the stores, that are made once at the end.
    pub after: Vec<Value>,
    pub row_stores: Vec<usize>,
}

impl Passes {
    pub fn of(program: &Program) -> Self {
        let phases = program.phases();
        let phase = |value: Value| phases[usize::from(value)];
        let values = || (0..program.steps.len()).map(|value| value as Value);
        let stores = |level| (0..program.stores.len()).filter(move |&n| program.stores[n].level == level);
        let once = |pass| values().filter(|&v| phase(v) == pass && program.step(v).level != Level::Element).collect();
        let reduction = |value| match program.step(value).kind {
            Kind::Reduce(reduction) => Some((value, reduction)),
            _ => None,
        };

        let to_store = stores(Level::Element).map(|n| phase(program.stores[n].value) + 1);
        let count = phases.iter().copied().chain(to_store).max().unwrap_or(1);
        let pass = |pass: u8| {
            let reductions: Vec<_> = values().filter(|&v| phase(v) == pass + 1).filter_map(reduction).collect();
            let stores: Vec<_> = stores(Level::Element).filter(|&n| phase(program.stores[n].value) == pass).collect();
            let reduced = reductions.iter().map(|&(value, _)| program.step(value).operands[0]);
            let stored = stores.iter().flat_map(|&n| [Some(program.stores[n].value), program.stores[n].at]).flatten();
            Pass { before: once(pass), steps: needed(&program.steps, reduced.chain(stored)), reductions, stores }
        };
        Self { passes: (0..count).map(pass).collect(), after: once(count), row_stores: stores(Level::Row).collect() }
    }
}

/// The steps at the level of elements that these values come from, in order.
fn needed(steps: &[Step], values: impl Iterator<Item = Value>) -> Vec<Value> {
    let mut wanted = vec![false; steps.len()];
    values.for_each(|value| wanted[usize::from(value)] = true);
    for (value, step) in steps.iter().enumerate().rev() {
        wanted[value] &= step.level == Level::Element;
        if wanted[value] {
            step.operands.iter().for_each(|&operand| wanted[usize::from(operand)] = true);
        }
    }
    (0..steps.len()).filter(|&value| wanted[value]).map(|value| value as Value).collect()
}

/// What a launch needs to know of a program, worked out once.
pub struct Outline {
    /// The inputs, and then the outputs.
    pub views: Vec<ViewFacts>,
    pub reductions: u64,
    /// Whether a reduction gives an index. One more view then follows, whose offsets are positions among the columns.
    pub counts_columns: bool,
    pub scalars: usize,
    pub revisits: bool,
    pub gathers: bool,
    pub has_custom_code: bool,
}

pub struct ViewFacts {
    /// Of an element. It is 0 for a position.
    pub bytes: u64,
    /// Whether an index decides where it is read or written.
    pub located: bool,
}

impl Outline {
    pub fn of(program: &Program) -> Self {
        let inputs = program.steps.iter().filter(|step| step.input().is_some()).map(|step| ViewFacts {
            bytes: if matches!(step.kind, Kind::Position { .. }) { 0 } else { step.dtype.size() as u64 },
            located: !step.operands.is_empty(),
        });
        let outputs = program.stores.iter().map(|store| ViewFacts {
            bytes: program.step(store.value).dtype.size() as u64,
            located: store.at.is_some(),
        });
        let count = |test: fn(&Kind) -> bool| program.steps.iter().filter(|step| test(&step.kind)).count();
        Self {
            views: inputs.chain(outputs).collect(),
            reductions: count(|kind| matches!(kind, Kind::Reduce(_))) as u64,
            counts_columns: count(|kind| matches!(kind, Kind::Reduce(Reduction::ArgMin | Reduction::ArgMax))) > 0,
            scalars: count(|kind| matches!(kind, Kind::Scalar { .. })),
            revisits: program.revisits(),
            gathers: count(|kind| matches!(kind, Kind::Gather { .. })) > 0,
            has_custom_code: program.has_custom_code(),
        }
    }
}

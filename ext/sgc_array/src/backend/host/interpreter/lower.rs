//! A program as nodes that each run one kernel. Here narrow floats gain their casts, and a row's values are spread over it.

use sgc_cuda::DType;
use smallvec::SmallVec;

use crate::backend::host::kernels::lanes::Kernel;
use crate::backend::host::kernels::totals::Folds;
use crate::backend::host::kernels::{self, computed_as, reduced_as};
use crate::program::{Cost, Kind, Level, Program, Reduction, Step};

/// Inputs and outputs are numbered together, as accesses, with the inputs first.
#[derive(Clone, Copy)]
pub enum Action {
    Load {
        access: usize,
    },
    Position {
        access: usize,
    },
    Scalar {
        scalar: usize,
    },
    Apply(Kernel),
    /// Repeats each row's value for all its elements.
    Spread,
    /// Its operand is the offsets.
    Gather {
        access: usize,
    },
    /// The `number`th reduction, whose value is the places if it `finds` them, and otherwise the totals.
    Reduce {
        folds: Folds,
        number: usize,
        finds: bool,
    },
    /// The value of a reduction that an earlier pass has finished.
    Reduced {
        number: usize,
        finds: bool,
    },
    Store {
        access: usize,
    },
    /// Its operands are the values and the offsets.
    Scatter {
        access: usize,
    },
}

#[derive(Clone)]
pub struct Node {
    pub action: Action,
    pub operands: SmallVec<[usize; 3]>,
    pub dtype: DType,
    pub level: Level,
    /// How many passes over a row must have ended before its value is known.
    pub phase: usize,
}

#[derive(Default)]
pub struct Lowered {
    /// Each comes after its operands.
    pub nodes: Vec<Node>,
    pub reductions: usize,
    /// A rough time for each element, in picoseconds.
    pub cost: usize,
}

impl Lowered {
    /// For a program without custom code.
    pub fn new(program: &Program) -> Self {
        let (mut lowered, mut values) = (Self::default(), Vec::new());
        for step in &program.steps {
            let operands = step.operands.iter().map(|&operand| values[usize::from(operand)]).collect();
            values.push(lowered.step(step, operands));
            lowered.cost += match step.kind {
                _ if step.level != Level::Element => 10,
                Kind::Apply(operation) if operation.cost() == Cost::Costly => 100 * step.dtype.size(),
                Kind::Gather { .. } => 500,
                _ => 10 * step.dtype.size(),
            };
        }
        let inputs = program.steps.iter().filter_map(Step::input).count();
        for (access, store) in (inputs..).zip(&program.stores) {
            let operands: SmallVec<[_; 3]> =
                [Some(store.value), store.at].into_iter().flatten().map(|value| values[usize::from(value)]).collect();
            let action = if store.at.is_some() { Action::Scatter { access } } else { Action::Store { access } };
            lowered.push(action, &operands, program.step(store.value).dtype, store.level);
            lowered.cost += 50;
        }
        lowered
    }

    fn step(&mut self, step: &Step, operands: SmallVec<[usize; 4]>) -> usize {
        let (dtype, level) = (step.dtype, step.level);
        match step.kind {
            Kind::Load { input } => self.read(Action::Load { access: input.into() }, &[], step),
            Kind::Gather { input } => self.read(Action::Gather { access: input.into() }, &operands, step),
            Kind::Position { input } => self.push(Action::Position { access: input.into() }, &[], dtype, level),
            Kind::Scalar { scalar } => self.push(Action::Scalar { scalar: scalar.into() }, &[], dtype, level),
            Kind::Cast => self.cast(operands[0], dtype),
            Kind::Apply(operation) => {
                let computed = |dtype| computed_as(operation, dtype);
                let kernel = kernels::operation(operation, computed(self.nodes[operands[operands.len() - 1]].dtype));
                let operands: SmallVec<[_; 3]> =
                    operands.iter().map(|&operand| self.cast(operand, computed(self.nodes[operand].dtype))).collect();
                let result = self.push(Action::Apply(kernel), &operands, computed(dtype), level);
                self.cast(result, dtype)
            }
            Kind::Locate => {
                let offset = self.push(Action::Apply(kernels::locate()), &operands[..3], dtype, level);
                let add = |&base| self.push(Action::Apply(kernels::add_offsets()), &[offset, base], dtype, level);
                operands.get(3).map_or(offset, add)
            }
            Kind::Reduce(reduction) => {
                let result = self.reduce(reduction, operands[0]);
                self.cast(result, dtype)
            }
            Kind::Custom(_) => unreachable!("custom code runs on the CUDA back end"),
        }
    }

    /// Memory may hold any byte for true, and the kernels want 1.
    fn read(&mut self, action: Action, operands: &[usize], step: &Step) -> usize {
        let read =
            self.push(action, operands, if step.dtype == DType::Bool { DType::UInt8 } else { step.dtype }, step.level);
        self.cast(read, step.dtype)
    }

    fn reduce(&mut self, reduction: Reduction, values: usize) -> usize {
        let values = self.cast(values, reduced_as(self.nodes[values].dtype));
        let (folds, totals) = kernels::reduction(reduction, self.nodes[values].dtype);
        let finds = matches!(reduction, Reduction::ArgMin | Reduction::ArgMax);
        let values = self.at_level(values, Level::Element);
        let action = Action::Reduce { folds, number: self.reductions, finds };
        let result = self.push(action, &[values], if finds { DType::Int64 } else { totals }, Level::Row);
        self.nodes[result].phase += 1;
        self.reductions += 1;
        result
    }

    fn cast(&mut self, value: usize, to: DType) -> usize {
        let Node { dtype, level, .. } = self.nodes[value];
        if dtype == to { value } else { self.push(Action::Apply(kernels::cast(dtype, to)), &[value], to, level) }
    }

    fn at_level(&mut self, value: usize, wanted: Level) -> usize {
        let Node { dtype, level, phase, .. } = self.nodes[value];
        if (level, wanted) != (Level::Row, Level::Element) {
            return value;
        }
        self.nodes.push(Node {
            action: Action::Spread,
            operands: [value].into_iter().collect(),
            dtype,
            level: wanted,
            phase,
        });
        self.nodes.len() - 1
    }

    fn push(&mut self, action: Action, operands: &[usize], dtype: DType, level: Level) -> usize {
        let phase = operands.iter().map(|&operand| self.nodes[operand].phase).max().unwrap_or(0);
        let operands = operands.iter().map(|&operand| self.at_level(operand, level)).collect();
        self.nodes.push(Node { action, operands, dtype, level, phase });
        self.nodes.len() - 1
    }
}

//! Turns a program into instructions for the interpreter.

use sgc_cuda::DType;

use super::instruction::{Action, Instruction, Operand, assemble};
use super::names::{self, Class};
use super::passes::{Outline, Pass, Passes};
use super::plan::Stage;
use super::space::{Form, Mode};
use crate::program::{Kind, Level, Program, Reduction, Value};

/// With the 4 KB in which teams merge, this many slots fill the 48 KB of shared memory that every card gives a block.
pub const SHARED_SLOTS: u64 = 11;

pub struct Code {
    /// The terms that each instruction serves.
    pub trips: u64,
    pub words: Vec<u64>,
    pub slots: u64,
    /// The shipped module whose interpreter has all of its operations.
    pub module: &'static str,
}

/// The program must have no custom code.
pub fn encode(program: &Program, outline: &Outline, form: Form, stage: Stage) -> Code {
    let values = vec![Operand::None; program.steps.len()];
    let mut steady = Vec::new();
    for step in &program.steps {
        let stands_still = step.input().is_none_or(|input| form.broadcast >> input & 1 == 1);
        let has_steady_operands = step.level < Level::Element || step.operands.iter().all(|&n| steady[usize::from(n)]);
        steady.push(form.mode == Mode::Rows && form.reduced == 1 && stands_still && has_steady_operands);
    }
    let mut encoder =
        Encoder { program, outline, form, values, steady, instructions: Vec::new(), registers: 0, is_common: true };
    let Passes { passes, after, row_stores } = Passes::of(program);
    passes.iter().for_each(|pass| encoder.pass(pass, stage));
    if stage != Stage::Split {
        encoder.group(Action::Once, |encoder| {
            after.iter().for_each(|&value| encoder.step(value));
            row_stores.iter().for_each(|&store| encoder.store(store));
        });
    }
    let module = if encoder.is_common { "interpreter" } else { "interpreter_whole" };
    let mut trips = if form.reduced == 1 { 4 } else { 1 };
    loop {
        let (words, slots) = assemble(&encoder.instructions, encoder.registers, trips);
        if slots as u64 <= SHARED_SLOTS || trips == 1 {
            return Code { trips: trips as u64, words, slots: slots as u64, module };
        }
        trips /= 2;
    }
}

struct Encoder<'a> {
    program: &'a Program,
    outline: &'a Outline,
    form: Form,
    /// Where each step's value is. A reduction has its total here until its result is taken.
    values: Vec<Operand>,
    steady: Vec<bool>,
    instructions: Vec<Instruction>,
    registers: usize,
    is_common: bool,
}

fn slots(dtype: DType) -> usize {
    if Class::of(dtype) == Class::Single { 1 } else { 2 }
}

/// Whether a value of this dtype has the bits of its element in memory. Any byte may stand for true.
fn is_plain(dtype: DType) -> bool {
    dtype != DType::Bool && Class::of(dtype).dtype() == dtype
}

impl Encoder<'_> {
    fn push(&mut self, action: Action, variant: u16, number: usize, target: Operand, operands: &[Operand]) {
        self.instructions.push(Instruction::new(action, variant, number, target, operands));
    }

    /// Pushes an instruction whose target is a new register.
    fn make(&mut self, slots: usize, action: Action, variant: u16, number: usize, operands: &[Operand]) -> Operand {
        let target = Operand::Register { number: self.registers, slots };
        self.registers += 1;
        self.push(action, variant, number, target, operands);
        target
    }

    /// Puts the instructions that `fill` makes, if any, under a head that counts them.
    fn group(&mut self, action: Action, fill: impl FnOnce(&mut Self)) {
        let head = self.instructions.len();
        fill(self);
        let count = self.instructions.len() - head;
        if count > 0 {
            self.instructions.insert(head, Instruction::new(action, 0, count, Operand::None, &[]));
        }
    }

    fn value(&self, value: Value) -> Operand {
        self.values[usize::from(value)]
    }

    fn class(&self, value: Value) -> Class {
        Class::of(self.program.step(value).dtype)
    }

    /// Whether a value is the same at all of a thread's points, whatever its level.
    fn is_steady(&self, value: Value) -> bool {
        self.steady[usize::from(value)]
    }

    fn quick_adding(&self, value: Value, reduction: Reduction) -> Option<Action> {
        match (reduction, self.class(self.program.step(value).operands[0])) {
            (Reduction::Sum, Class::Single) => Some(Action::QuickSum),
            (Reduction::Max, Class::Single) => Some(Action::QuickMax),
            _ => None,
        }
    }

    fn total(&self, value: Value, reduction: Reduction) -> u16 {
        self.class(self.program.step(value).operands[0]).total(reduction).1
    }

    fn pass(&mut self, pass: &Pass, stage: Stage) {
        let on_totals = |encoder: &mut Self, action| {
            for (number, &(value, reduction)) in pass.reductions.iter().enumerate() {
                encoder.push(action, encoder.total(value, reduction), number, encoder.value(value), &[]);
            }
        };
        let (steady, varying): (Vec<Value>, Vec<Value>) = pass.steps.iter().partition(|&&value| self.is_steady(value));
        self.group(Action::Once, |encoder| {
            pass.before.iter().chain(&steady).for_each(|&value| encoder.step(value));
            for &(value, reduction) in &pass.reductions {
                let slots = if encoder.form.mode == Mode::Rows { 1 } else { 4 };
                encoder.values[usize::from(value)] =
                    encoder.make(slots, Action::Start, encoder.total(value, reduction), 0, &[]);
            }
        });
        self.group(Action::Pass, |encoder| {
            if stage == Stage::Join {
                return on_totals(encoder, Action::Take);
            }
            varying.iter().for_each(|&value| encoder.step(value));
            pass.reductions.iter().for_each(|&(value, reduction)| encoder.add(value, reduction));
            pass.stores.iter().for_each(|&store| encoder.store(store));
        });
        for &(value, reduction) in &pass.reductions {
            let quick = self.quick_adding(value, reduction).unwrap_or(Action::Add);
            self.push(Action::Merge, self.total(value, reduction), quick as usize, self.value(value), &[]);
        }
        if stage == Stage::Split {
            self.group(Action::Once, |encoder| on_totals(encoder, Action::Put));
        }
    }

    fn add(&mut self, value: Value, reduction: Reduction) {
        let operand = self.program.step(value).operands[0];
        let action = self.quick_adding(value, reduction).unwrap_or(Action::Add);
        let index = match reduction {
            Reduction::ArgMin | Reduction::ArgMax => self.make(2, Action::Position, 0, self.outline.views.len(), &[]),
            _ => Operand::None,
        };
        self.push(action, self.total(value, reduction), 0, self.value(value), &[self.value(operand), index]);
    }

    fn step(&mut self, value: Value) {
        let step = self.program.step(value);
        let (dtype, width) = (step.dtype, slots(step.dtype));
        let operands: Vec<_> = step.operands.iter().map(|&operand| self.value(operand)).collect();
        self.values[usize::from(value)] = match step.kind {
            Kind::Load { input } if dtype == DType::Float32 => self.make(1, Action::QuickLoad, 0, input.into(), &[]),
            Kind::Gather { input } if dtype == DType::Float32 && self.is_steady(step.operands[0]) => {
                self.make(1, Action::QuickLoad, 0, input.into(), &[Operand::None, operands[0]])
            }
            Kind::Load { input } | Kind::Gather { input } => {
                let by = operands.first().copied().unwrap_or(Operand::None);
                let bits = self.make(width, Action::Load, dtype.size() as u16, input.into(), &[Operand::None, by]);
                self.decoded(bits, dtype)
            }
            Kind::Position { input } => self.make(2, Action::Position, 0, input.into(), &[]),
            Kind::Scalar { scalar } => {
                self.decoded(Operand::Word(self.form.scalars_at(self.outline) + usize::from(scalar)), dtype)
            }
            Kind::Cast => self.rounded(operands[0], self.class(step.operands[0]), dtype),
            Kind::Apply(operation) => {
                let class = self.class(step.operands[operation.arity() - 1]);
                let number = class.operation_number(operation);
                self.is_common &= names::is_common(operation, class);
                let exact = if class == Class::Single && names::is_quick(operation) {
                    self.make(1, Action::QuickApply, number, 0, &[operands[0], operands[operands.len() - 1]])
                } else {
                    self.make(width, Action::Apply, number, 0, &operands)
                };
                self.rounded(exact, Class::of(dtype), dtype)
            }
            Kind::Reduce(reduction) => {
                let operands = [Operand::None, Operand::None, self.value(value)];
                self.make(width, Action::Result, self.total(value, reduction), 0, &operands)
            }
            Kind::Locate => self.make(2, Action::Locate, 0, 0, &operands),
            Kind::Custom(_) => unreachable!("custom code is always compiled"),
        };
    }

    fn decoded(&mut self, bits: Operand, dtype: DType) -> Operand {
        if is_plain(dtype) { bits } else { self.make(slots(dtype), Action::Decode, dtype as u16, 0, &[bits]) }
    }

    fn encoded(&mut self, value: Operand, class: Class, dtype: DType) -> Operand {
        if class.dtype() == dtype {
            return value;
        }
        self.make(slots(dtype), Action::Encode, 4 * dtype as u16 + class.numeric() as u16, 0, &[value])
    }

    /// A value as it would be after a trip through an element of `dtype`.
    fn rounded(&mut self, value: Operand, class: Class, dtype: DType) -> Operand {
        let bits = self.encoded(value, class, dtype);
        if dtype == DType::Bool { bits } else { self.decoded(bits, dtype) }
    }

    fn store(&mut self, number: usize) {
        let store = self.program.stores[number];
        let (dtype, view) =
            (self.program.step(store.value).dtype, self.outline.views.len() - self.program.stores.len() + number);
        // The low bytes of an integer are its element already.
        let value = self.value(store.value);
        let bits = if dtype.is_float() { self.encoded(value, Class::of(dtype), dtype) } else { value };
        let action = if dtype == DType::Float32 && store.at.is_none() { Action::QuickStore } else { Action::Store };
        let by = store.at.map_or(Operand::None, |at| self.value(at));
        self.push(action, dtype.size() as u16, view, Operand::None, &[bits, by]);
    }
}

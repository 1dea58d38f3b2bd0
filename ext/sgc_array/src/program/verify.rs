//! Checks that a program, or a run of one, keeps the rules on which back ends rely.

use sgc_cuda::DType;

use super::run::{Access, Run};
use super::*;

type Verdict = Result<(), String>;

fn require(holds: bool, rule: &str) -> Verdict {
    if holds { Ok(()) } else { Err(rule.into()) }
}

impl Program {
    /// Names the first rule that is broken.
    pub fn verify(&self) -> Verdict {
        let (mut inputs, mut scalars, mut used) = (0, 0, vec![false; self.steps.len()]);
        for (value, step) in self.steps.iter().enumerate() {
            require(step.operands.iter().all(|&operand| usize::from(operand) < value), "operands come first")?;
            step.operands.iter().for_each(|&operand| used[usize::from(operand)] = true);
            if let Some(input) = step.input() {
                require(input == inputs, "inputs are numbered in order")?;
                inputs += 1;
            }
            if let Kind::Scalar { scalar } = step.kind {
                require(usize::from(scalar) == scalars, "scalars are numbered in order")?;
                scalars += 1;
            }
            require(self.is_well_typed(step), &format!("v{value} has the wrong operands or dtype"))?;
            require(self.has_its_level(step), &format!("v{value} has the wrong level"))?;
        }
        for store in &self.stores {
            for value in [Some(store.value), store.at].into_iter().flatten() {
                *used.get_mut(usize::from(value)).ok_or("a store names a step")? = true;
            }
            let lowest = if self.reduces() { Level::Row } else { Level::Element };
            require(store.level >= self.step(store.value).level.max(lowest), "a store has the level of its value")?;
            let is_alone = self.stores.iter().all(|other| other.at.is_some()) && !self.reduces();
            let scatters = |at| self.step(at).kind == Kind::Locate && is_alone;
            require(store.at.is_none_or(scatters), "a scatter is located, and has only scatters beside it")?;
        }
        let reductions = self.steps.iter().filter(|step| matches!(step.kind, Kind::Reduce(_))).count();
        require(used.iter().all(|&used| used), "every step is used")?;
        require(self.steps.len() <= MAX_STEPS && reductions <= MAX_REDUCTIONS, "too many steps")?;
        require(inputs <= MAX_INPUTS && scalars <= MAX_SCALARS, "too many arguments")?;
        require((1..=MAX_OUTPUTS).contains(&self.stores.len()), "too few or too many stores")
    }

    fn is_well_typed(&self, step: &Step) -> bool {
        let operands: Vec<&Step> = step.operands.iter().map(|&operand| self.step(operand)).collect();
        let dtypes: Vec<DType> = operands.iter().map(|operand| operand.dtype).collect();
        let is_scalar = |step: &Step| matches!(step.kind, Kind::Scalar { .. });
        match (&step.kind, &operands[..]) {
            (Kind::Load { .. } | Kind::Scalar { .. }, []) | (Kind::Cast, [_]) => true,
            (Kind::Position { .. }, []) => step.dtype == DType::Int64,
            (Kind::Apply(operation), _) => operation.result(&dtypes) == Some(step.dtype),
            (Kind::Custom(custom), _) => custom.names.len() == operands.len(),
            (Kind::Reduce(reduction), [operand]) => reduction.takes(operand.dtype, step.dtype),
            (Kind::Locate, [_, length, stride, base @ ..]) => {
                let is_int64 = dtypes.iter().chain([&step.dtype]).all(|&dtype| dtype == DType::Int64);
                let has_base = base.len() < 2 && base.iter().all(|base| base.kind == Kind::Locate);
                is_int64 && is_scalar(length) && is_scalar(stride) && has_base
            }
            (Kind::Gather { .. }, [offset]) => offset.kind == Kind::Locate,
            _ => false,
        }
    }

    fn has_its_level(&self, step: &Step) -> bool {
        let highest = step.operands.iter().map(|&operand| self.step(operand).level).max().unwrap_or(Level::Uniform);
        let follows_operands = match step.kind {
            Kind::Reduce(_) => step.level == Level::Row,
            _ if step.input().is_some() => step.level >= highest.max(Level::Row),
            _ => step.level == highest,
        };
        follows_operands && (step.level != Level::Row || self.reduces())
    }
}

impl Run {
    /// Names the first rule that is broken. Memory safety rests on these.
    pub fn verify(&self) -> Verdict {
        let program = &self.program;
        let accesses = self.inputs.len() + self.outputs.len();
        require(self.shape.iter().all(|&length| length > 1), "axes are longer than 1")?;
        require(self.shape.len() <= MAX_AXES && accesses * self.shape.len() <= MAX_STRIDES, "too many axes")?;
        require(self.column_axes <= if program.reduces() { self.shape.len() } else { 0 }, "too many column axes")?;
        require(self.inputs.len() == program.steps.iter().filter_map(Step::input).count(), "one access an input")?;
        require(self.outputs.len() == program.stores.len(), "one access a store")?;
        for step in &program.steps {
            if let Some(input) = step.input() {
                let has_memory = self.inputs[input].memory.is_some();
                require(has_memory != matches!(step.kind, Kind::Position { .. }), "only positions lack memory")?;
                self.verify_access(&self.inputs[input], step.dtype, step.level, step.operands.first().copied())?;
            }
        }
        let mut outputs = program.stores.iter().zip(&self.outputs);
        outputs
            .try_for_each(|(store, to)| self.verify_access(to, program.step(store.value).dtype, store.level, store.at))
    }

    fn verify_access(&self, access: &Access, dtype: DType, level: Level, mut located: Option<Value>) -> Verdict {
        require(access.strides.len() == self.shape.len(), "one stride an axis")?;
        let along_columns = &access.strides[self.row_shape().len()..];
        require(level == Level::Element || along_columns.iter().all(|&stride| stride == 0), "a row's value is one")?;
        let (mut low, mut high) = (i128::from(access.offset), i128::from(access.offset));
        let mut reach = |length: u64, stride: i64| {
            *(if stride < 0 { &mut low } else { &mut high }) += i128::from(length.max(1) - 1) * i128::from(stride);
        };
        self.shape.iter().zip(&access.strides).for_each(|(&length, &stride)| reach(length, stride));
        let scalar = |value: Value| match self.program.step(value).kind {
            Kind::Scalar { scalar } => self.scalars.get(usize::from(scalar)).copied().ok_or("one word a scalar"),
            _ => Err("a length or stride is a scalar"),
        };
        while let Some(step) = located.map(|value| self.program.step(value)) {
            reach(scalar(step.operands[1])?, scalar(step.operands[2])? as i64);
            located = step.operands.get(3).copied();
        }
        let elements = access.memory.as_ref().map(|memory| i128::from(memory.len() / dtype.size() as u64));
        require(elements.is_none_or(|elements| low >= 0 && high < elements), "an access stays inside its memory")
    }
}

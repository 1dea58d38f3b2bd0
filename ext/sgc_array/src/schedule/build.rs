//! Turns the pending nodes under a root into the steps of one program.
//!
//! A node joins the program unless that would repeat its work: if it is broadcast, if it is read at two different
//! places as by a stencil, or if it is a reduction over other rows than the program's. Then it runs first.

use std::cmp::Reverse;
use std::sync::Arc;

use sgc_cuda::{Allocation, DType};
use smallvec::SmallVec;

use super::draft::{Built, Draft, Input, Stop, Visit};
use super::frame::{Change, Frame, Map};
use super::fusing::{is_repeatable, row_length};
use crate::backend::Rows;
use crate::graph::{Gather, Node, Work};
use crate::layout::{Layout, Shape};
use crate::program::{Kind, Level, MAX_AXES, MAX_INPUTS, MAX_REDUCTIONS, MAX_SCALARS, MAX_STEPS, Step, Value};

pub struct Builder<'a> {
    pub draft: &'a mut Draft,
    pub frame: &'a Frame,
    /// Whether the back end holds such rows, or `None` for a program that may not reduce.
    pub holds_rows: Option<&'a dyn Fn(Rows) -> bool>,
}

type Values = SmallVec<[Value; 8]>;

impl Builder<'_> {
    /// The value of a node at each point. It is `awaited` if it is reached from a node that has not been computed.
    pub fn visit(&mut self, node: &Arc<Node>, map: &Map, awaited: bool) -> Built<Value> {
        let mut elsewhere = false;
        for visit in self.draft.visits.iter_mut().filter(|visit| Arc::ptr_eq(&visit.node, node)) {
            if visit.map == *map {
                visit.waiting += u32::from(awaited);
                return Ok(visit.value);
            }
            elsewhere = true;
        }
        let (before, (memory, operands)) = (self.draft.program.steps.len(), node.contents());
        let pending = memory.is_none();
        let value = match memory {
            Some(memory) => self.load(memory, node.dtype, map)?,
            None if operands.is_empty() => self.source(node, map)?,
            None => {
                self.admit(node, map, elsewhere)?;
                self.compute(node, &operands, map)?
            }
        };
        let steps = self.draft.program.steps.len() - before;
        self.draft.visits.push(Visit {
            node: node.clone(),
            map: map.clone(),
            value,
            pending,
            steps,
            waiting: awaited.into(),
        });
        Ok(value)
    }

    /// As [`Self::visit`], for one part of a complex node.
    pub fn visit_part(&mut self, node: &Arc<Node>, part: u8, map: &Map) -> Built<Value> {
        let (memory, operands) = node.contents();
        let Some(memory) = memory else {
            return match (&node.work, &operands[..]) {
                (Work::Pair, [_, _]) => self.visit(&operands[usize::from(part)], map, false),
                (Work::View(layout), [whole]) => self.visit_part(whole, part, &self.compose(node, map, layout)?),
                (Work::Gather(gather), [_, ..]) => self.gather(node, gather, &operands, map, Some(part)),
                _ => Err(Stop::Lent),
            };
        };
        let map = map.of_part(part);
        if let Some(visit) = self.draft.visits.iter().find(|visit| Arc::ptr_eq(&visit.node, node) && visit.map == map) {
            return Ok(visit.value);
        }
        let value = self.load(memory, node.dtype.part(), &map)?;
        self.draft.visits.push(Visit { node: node.clone(), map, value, pending: false, steps: 0, waiting: 0 });
        Ok(value)
    }

    /// Decides whether a pending node may be computed here.
    fn admit(&self, node: &Arc<Node>, map: &Map, elsewhere: bool) -> Built<()> {
        let repeating = self.frame.repeating_axes(map);
        if (repeating == 0 && !elsewhere) || matches!(node.work, Work::View(_) | Work::Part(_)) || is_repeatable(node) {
            return Ok(());
        }
        // A reduction that is broadcast back along as many elements as it took can share their rows.
        if !elsewhere && self.frame.column_axes == 0 {
            let length = self.frame.points(repeating);
            let count = self.frame.rows() / length;
            let innermost = (repeating >> repeating.trailing_zeros()).trailing_ones() + repeating.trailing_zeros()
                == self.frame.shape.len() as u32;
            if row_length(node) == Some(length) && self.holds(Rows { count, length, innermost }) {
                return Err(Stop::Change(Change::Fold(repeating)));
            }
        }
        Err(Stop::First(node.clone()))
    }

    fn holds(&self, rows: Rows) -> bool {
        self.holds_rows.is_some_and(|holds| holds(rows))
    }

    fn source(&mut self, node: &Node, map: &Map) -> Built<Value> {
        match node.work {
            Work::Scalar(bits) => self.scalar(bits, node.dtype),
            Work::Position => {
                let input = self.input(None, map)?;
                self.step(Kind::Position { input }, Values::new(), DType::Int64, self.level(map))
            }
            _ => Err(Stop::Lent),
        }
    }

    fn compute(&mut self, node: &Arc<Node>, operands: &[Arc<Node>], map: &Map) -> Built<Value> {
        let kind = match &node.work {
            Work::View(layout) => {
                let map = self.compose(node, map, layout)?;
                return self.visit(&operands[0], &map, !node.is_computed());
            }
            Work::Reduce { .. } => return self.reduce(node, &operands[0], map),
            Work::Gather(gather) => return self.gather(node, gather, operands, map, None),
            Work::Part(part) => return self.visit_part(&operands[0], *part, map),
            Work::Apply(operation) => Kind::Apply(*operation),
            Work::Custom(custom) => Kind::Custom(custom.clone()),
            _ => Kind::Cast,
        };
        // The deepest goes first, which keeps few values alive, and leaves whole parts to cut off if room runs out.
        let mut order: Values = (0..operands.len() as u8).collect();
        order.sort_by_key(|&place| Reverse(operands[usize::from(place)].depth().max(1)));
        let mut values = Values::from_elem(0, operands.len());
        for place in order.into_iter().map(usize::from) {
            values[place] = self.operand(node, &operands[place], map)?;
        }
        self.step(kind, values, node.dtype, Level::Uniform)
    }

    /// The value of an operand that broadcasts to the shape of `node`.
    fn operand(&mut self, node: &Arc<Node>, operand: &Arc<Node>, map: &Map) -> Built<Value> {
        let awaited = !node.is_computed();
        let value = if operand.size == node.size {
            self.visit(operand, map, awaited)?
        } else if operand.size == 1 {
            self.visit(operand, &self.frame.constant(), awaited)?
        } else {
            let strides = Layout::contiguous(&operand.shape).strides_as(&node.shape);
            let map = self.compose(node, map, &Layout { shape: Shape::from_slice(&node.shape), strides, offset: 0 })?;
            self.visit(operand, &map, awaited)?
        };
        if self.frame.is_per_row(map) { Ok(value) } else { self.for_each_element(operand, value) }
    }

    /// Checks that a value may be used at each element: after a reduction, that takes another pass over the row.
    fn for_each_element(&self, node: &Arc<Node>, value: Value) -> Built<Value> {
        if self.draft.late >> value & 1 == 0 || self.draft.program.step(value).level == Level::Element {
            return Ok(value);
        }
        let runs_along = |input: &Input| input.map.strides[self.frame.row_axes()..].iter().any(|s| s.abs() == 1);
        let innermost = self.draft.inputs.iter().any(runs_along);
        let holds = self.holds(Rows { count: self.frame.rows(), length: self.frame.columns(), innermost });
        if holds { Ok(value) } else { Err(Stop::First(node.clone())) }
    }

    fn reduce(&mut self, node: &Arc<Node>, operand: &Arc<Node>, map: &Map) -> Built<Value> {
        let Work::Reduce { reduction, axes, length } = node.work else { return Err(Stop::First(node.clone())) };
        if self.frame.column_axes == 0 && self.holds_rows.is_some() {
            let columns: Shape =
                operand.shape[operand.shape.len() - axes..].iter().copied().filter(|&n| n > 1).collect();
            if self.frame.shape.len() + columns.len() <= MAX_AXES {
                return Err(Stop::Change(Change::Extend(columns)));
            }
        }
        if !self.frame.is_per_row(map) || self.frame.columns() != length {
            return Err(Stop::First(node.clone()));
        }
        let value = self.visit(operand, &self.frame.along_columns(map), !node.is_computed())?;
        let operands = Values::from_slice(&[self.for_each_element(operand, value)?]);
        let step = Step { kind: Kind::Reduce(reduction), operands, dtype: node.dtype, level: Level::Row };
        if let Some(same) = self.draft.program.steps.iter().position(|other| *other == step) {
            return Ok(same as Value);
        }
        self.draft.reductions += 1;
        if self.draft.reductions > MAX_REDUCTIONS { Err(Stop::Full) } else { self.push(step) }
    }

    fn gather(
        &mut self,
        node: &Arc<Node>,
        gather: &Gather,
        operands: &[Arc<Node>],
        map: &Map,
        part: Option<u8>,
    ) -> Built<Value> {
        let memory = operands[0].memory().ok_or_else(|| Stop::First(operands[0].clone()))?;
        let start = self.compose(node, map, &gather.layout)?;
        let (start, width) = part.map_or((start.clone(), 1), |part| (start.of_part(part), 2));
        let mut offset = None;
        for (index, &(length, stride)) in operands[1..].iter().zip(&gather.axes) {
            let index = self.operand(node, index, map)?;
            offset = Some(self.locate(index, (length, width * stride), offset)?);
        }
        let input = self.input(Some(memory), &start)?;
        // The plan must hold the node whose memory it reads, which no map of the space describes.
        let (node, map) = (operands[0].clone(), Map { offset: -1, ..self.frame.constant() });
        let value =
            self.step(Kind::Gather { input }, offset.into_iter().collect(), node.dtype.part(), self.level(&start))?;
        self.draft.visits.push(Visit { node, map, value, pending: false, steps: 0, waiting: 0 });
        Ok(value)
    }

    /// The map into a node that broadcasts to the shape of the program's target.
    pub fn broadcast(&self, node: &Arc<Node>, shape: &[u64]) -> Built<Map> {
        let strides = Layout::contiguous(&node.shape).strides_as(shape);
        self.compose(node, &self.frame.whole(), &Layout { shape: shape.into(), strides, offset: 0 })
    }

    pub fn locate(&mut self, index: Value, (length, stride): (u64, i64), base: Option<Value>) -> Built<Value> {
        let (length, stride) = (self.scalar(length, DType::Int64)?, self.scalar(stride as u64, DType::Int64)?);
        self.step(Kind::Locate, [index, length, stride].into_iter().chain(base).collect(), DType::Int64, Level::Uniform)
    }

    fn compose(&self, node: &Arc<Node>, map: &Map, layout: &Layout) -> Built<Map> {
        self.frame.compose(map, layout).map_err(|change| change.map_or_else(|| Stop::First(node.clone()), Stop::Change))
    }

    fn level(&self, map: &Map) -> Level {
        if self.frame.is_per_row(map) { Level::Row } else { Level::Element }
    }

    fn load(&mut self, memory: Arc<Allocation>, dtype: DType, map: &Map) -> Built<Value> {
        let input = self.input(Some(memory), map)?;
        self.step(Kind::Load { input }, Values::new(), dtype, self.level(map))
    }

    fn input(&mut self, memory: Option<Arc<Allocation>>, map: &Map) -> Built<u8> {
        self.draft.inputs.push(Input { memory, map: map.clone() });
        if self.draft.inputs.len() > MAX_INPUTS { Err(Stop::Full) } else { Ok(self.draft.inputs.len() as u8 - 1) }
    }

    fn scalar(&mut self, bits: u64, dtype: DType) -> Built<Value> {
        if self.draft.scalars.len() == MAX_SCALARS {
            return Err(Stop::Full);
        }
        self.draft.scalars.push(bits);
        self.step(Kind::Scalar { scalar: self.draft.scalars.len() as u8 - 1 }, Values::new(), dtype, Level::Uniform)
    }

    fn step(&mut self, kind: Kind, operands: Values, dtype: DType, lowest: Level) -> Built<Value> {
        let level = operands.iter().map(|&operand| self.draft.program.step(operand).level).fold(lowest, Level::max);
        self.push(Step { kind, operands, dtype, level })
    }

    fn push(&mut self, step: Step) -> Built<Value> {
        let Draft { program, late, .. } = &mut *self.draft;
        if program.steps.len() == MAX_STEPS {
            return Err(Stop::Full);
        }
        let is_late =
            matches!(step.kind, Kind::Reduce(_)) || step.operands.iter().any(|&value| *late >> value & 1 == 1);
        *late |= u128::from(is_late) << program.steps.len();
        program.steps.push(step);
        Ok(program.steps.len() as Value - 1)
    }
}

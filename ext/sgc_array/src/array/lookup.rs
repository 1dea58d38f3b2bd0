//! Reading, writing and counting at positions that another array gives.

use sgc_cuda::{DType, Error, Number, Result, Stream};
use smallvec::SmallVec;

use super::access::Element;
use super::handle::{Array, Operand};
use super::reduce::reduced;
use super::storage::Greatest;
use super::store::Scattered;
use crate::graph::{self, Gather, Node, Nodes, Work};
use crate::layout::{Layout, Pick, Shape, Strides};
use crate::program::{Operation, Reduction};
use crate::schedule::Scheduler;

fn integer(value: u64) -> Operand<'static> {
    Operand::Number(Number::Integer(value.into()))
}

impl Array {
    /// A copy of some of the elements. An index that is out of range gives 0.
    pub(super) fn gather(&self, stream: &Stream, from: &Scattered) -> Result<Self> {
        self.join(stream)?;
        let mut indices = Nodes::new();
        for (index, _) in &from.indices {
            indices.push(index.read(stream)?.cast(DType::Int64));
        }
        let gather = Gather { layout: from.layout.clone(), axes: from.indices.iter().map(|(_, axis)| *axis).collect() };
        let node = self.storage.slice(Scheduler::new(stream), self.layout.span(), |whole| {
            let operands = [whole].into_iter().chain(indices).collect();
            Node::slice(Work::Gather(Box::new(gather)), self.dtype(), from.layout.shape.clone(), operands)
        })?;
        Self::of(stream, node, self.is_exposed() || from.indices.iter().any(|(index, _)| index.is_exposed()))
    }

    /// The elements at row-major `positions`, in the shape of those.
    pub(super) fn at_positions(&self, stream: &Stream, positions: &Self) -> Result<Scattered> {
        if !positions.dtype().is_integer() {
            return Err(Error::Type(format!("indices must be integers, not {}", positions.dtype())));
        }
        if self.size() == 0 && positions.size() > 0 {
            return Err(Error::Index(format!("an array of shape {:?} has no element to index", self.shape())));
        }
        let strides = Strides::from_elem(0, positions.shape().len());
        let layout = Layout { shape: positions.shape().into(), strides, offset: self.layout.offset };
        let axes = self.layout.joined();
        let (outermost, inner) = axes.split_first().filter(|_| self.size() > 0).unwrap_or((&(1, 0), &[]));
        let (mut rest, mut indices) = (positions.clone(), SmallVec::new());
        for &(length, stride) in inner.iter().rev() {
            let wide = if rest.dtype() == DType::Int64 { rest } else { rest.cast(stream, DType::Int64)? };
            indices.push((wide.with(stream, Operation::Modulo, integer(length))?, (length, stride)));
            rest = wide.with(stream, Operation::Div, integer(length))?;
        }
        indices.push((rest, *outermost));
        Ok(Scattered { layout, indices })
    }

    /// The elements at row-major `positions`, which are not checked.
    pub fn take(&self, stream: &Stream, positions: &Self) -> Result<Self> {
        self.gather(stream, &self.at_positions(stream, positions)?)
    }

    fn put(&self, stream: &Stream, positions: &Self, values: Operand) -> Result<()> {
        self.scatter(stream, &self.at_positions(stream, positions)?, values)
    }

    fn with(&self, stream: &Stream, operation: Operation, other: Operand) -> Result<Self> {
        Self::apply(stream, operation, &[Operand::Array(self), other])
    }

    fn choose(&self, stream: &Stream, if_true: Operand, if_false: Operand) -> Result<Self> {
        Self::apply(stream, Operation::Select, &[Operand::Array(self), if_true, if_false])
    }

    /// The row-major positions of the elements that are true, or not zero. Waits for their count.
    pub fn true_positions(&self, stream: &Stream) -> Result<Self> {
        let mask = if self.dtype() == DType::Bool { self.clone() } else { self.cast(stream, DType::Bool)? };
        let ranks = mask.scan(stream, false, None)?;
        let last = |size: u64| ranks.reshape(&[size])?.slice(&[Pick::At(size - 1)])?.item(stream);
        let count = if self.size() == 0 { 0 } else { last(self.size())?.integer() as u64 };
        let found = Self::empty(self.context(), &[count], ranks.dtype(), false)?;
        if count > 0 {
            let places =
                mask.choose(stream, Operand::Array(&ranks.with(stream, Operation::Sub, integer(1))?), integer(count))?;
            found.put(stream, &places, Operand::Array(&Self::positions(stream, self.shape())?))?;
        }
        Ok(found)
    }

    /// These indices along an axis of `length`, with all but the last use of each put out of range.
    pub(super) fn last_uses(&self, stream: &Stream, length: u64) -> Result<Self> {
        let wide = self.cast(stream, DType::Int64)?.reshape(&[self.size()])?;
        let wrapped = wide.with(stream, Operation::Add, integer(length))?;
        let list = wide.with(stream, Operation::Lt, integer(0))?.choose(
            stream,
            Operand::Array(&wrapped),
            Operand::Array(&wide),
        )?;
        let order = list.sort(stream, true, false)?;
        let from = |start| order.slice(&[Pick::Run { start, count: self.size() - 1, step: 1 }]);
        let (earlier, later) = (from(0)?, from(1)?);
        let repeated =
            list.take(stream, &earlier)?.with(stream, Operation::Eq, Operand::Array(&list.take(stream, &later)?))?;
        list.put(stream, &repeated.choose(stream, Operand::Array(&earlier), integer(self.size()))?, integer(length))?;
        list.reshape(self.shape())
    }

    /// The greatest of some integers, as a node. With `wrapped`, a negative one counts as its bitwise not, which is
    /// in range just when it is. Otherwise it counts as a huge number.
    pub(super) fn greatest_node(&self, stream: &Stream, wrapped: bool) -> Result<std::sync::Arc<Node>> {
        // Indices are read again straight after their check.
        self.evaluate(stream)?;
        let mut node = self.read(stream)?;
        if wrapped && self.dtype().is_signed_integer() {
            let opposite = graph::apply(Operation::Not, [node.clone().into()])?;
            node = graph::apply(Operation::Maximum, [node.into(), opposite.into()])?;
        } else {
            node = node.cast(DType::UInt64);
        }
        reduced(node, Reduction::Max, self.shape().len(), (Shape::new(), DType::UInt64))
    }

    /// As [`Self::greatest_node`]. It waits, unless it has done so since the elements last changed.
    pub(super) fn greatest(&self, stream: &Stream, wrapped: bool) -> Result<u64> {
        self.join(stream)?;
        let mut state = self.storage.lock();
        let mut asked = Greatest { layout: self.layout.clone(), wrapped, index: None };
        if let Some(known) =
            state.greatest.as_ref().filter(|known| known.wrapped == wrapped && known.layout == self.layout)
            && let Some(index) = known.index.filter(|_| !self.is_exposed())
        {
            return Ok(index);
        }
        // A write during the wait takes this question away, and then the answer is not kept.
        state.greatest = Some(Box::new(asked.clone()));
        drop(state);
        let index = Element::of(stream, self.greatest_node(stream, wrapped)?)?.integer() as u64;
        if let Some(known) = self.storage.lock().greatest.as_mut().filter(|known| ***known == asked) {
            asked.index = Some(index);
            **known = asked;
        }
        Ok(index)
    }

    /// How often each of 0, 1, 2, ... occurs, as uint64, or the sum of its `weights`, as float64.
    pub fn bincount(&self, stream: &Stream, least_bins: u64, weights: Option<&Self>) -> Result<Self> {
        if !self.dtype().is_integer() {
            return Err(Error::Type(format!("bincount needs integers, not {}", self.dtype())));
        }
        weights.map_or(Ok(()), |weights| weights.check_real("bincount"))?;
        if let Some(shape) = weights.map(Self::shape).filter(|&shape| shape != self.shape()) {
            return Err(Error::Argument(format!("the weights have the shape {shape:?}, not {:?}", self.shape())));
        }
        let (scheduler, dtype) =
            (Scheduler::new(stream), if weights.is_some() { DType::Float64 } else { DType::UInt64 });
        if self.size() == 0 {
            let bins = Self::empty(self.context(), &[least_bins], dtype, false)?;
            return self.read(stream).and(bins.store(stream, integer(0))).map(|()| bins);
        }
        let greatest = self.greatest(stream, false)?;
        if greatest > i64::MAX as u64 && self.dtype().is_signed_integer() {
            let least = self.reduce_whole(stream, Reduction::Min)?.integer();
            return Err(Error::Argument(format!("bincount has no bin for {least}")));
        }
        let (line, bins) = ([self.size()], [least_bins.max(greatest.saturating_add(1))]);
        let as_float = |weights: &Self| if weights.dtype() == DType::Float32 { DType::Float32 } else { DType::Float64 };
        let keys = self.packed(stream, self.dtype(), &line)?;
        let weights = weights.map(|weights| weights.packed(stream, as_float(weights), &line)).transpose()?;
        Self::filled(stream, (&bins, dtype), &bins, |bins| {
            let weights = weights.as_ref().map(|weights| weights.view(scheduler)).transpose()?;
            scheduler.backend()?.bincount(stream, &keys.view(scheduler)?, weights.as_ref(), bins)
        })
    }
}

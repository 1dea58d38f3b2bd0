//! What `[]` and `[]=` select: a view, and along some of its axes, lists of positions.

use std::collections::HashSet;
use std::sync::Arc;
use std::sync::atomic::AtomicU32;
use std::sync::atomic::Ordering::Relaxed;

use sgc_cuda::{DType, Error, HostMemory, Result, Span, Stream};
use smallvec::SmallVec;

use super::access::Selected;
use super::handle::{Array, Operand};
use super::index::{Index, Place};
use super::store::Scattered;
use crate::backend;
use crate::graph;
use crate::layout::{Layout, Pick, checked_size};
use crate::program::{Operation, Reduction};

enum Selection {
    Element(Array),
    View(Array),
    /// Elements of this view.
    Scattered(Array, Box<Scattered>),
}

impl Array {
    /// A single index counts through all the elements in row-major order.
    pub fn select(&self, stream: &Stream, indices: &[Index]) -> Result<Selected> {
        match self.selection(stream, indices, false)? {
            Selection::Element(view) => view.item(stream).map(Selected::Element),
            Selection::View(view) => Ok(Selected::View(view)),
            Selection::Scattered(view, from) => view.gather(stream, &from).map(Selected::Array),
        }
    }

    /// As [`Self::select`], if that is a view or an element, which is then a view with no axes.
    pub fn view_of(&self, stream: &Stream, indices: &[Index]) -> Result<Option<Self>> {
        Ok(match self.selection(stream, indices, false)? {
            Selection::Element(view) | Selection::View(view) => Some(view),
            Selection::Scattered(..) => None,
        })
    }

    /// Overwrites what [`Self::select`] would give. Of repeated indices the last wins.
    pub fn assign(&self, stream: &Stream, indices: &[Index], value: Operand) -> Result<()> {
        if let ([Index::Array(mask)], Operand::Number(_)) = (indices, value)
            && (mask.dtype(), mask.shape()) == (DType::Bool, self.shape())
        {
            return self.store_masked(stream, mask, value);
        }
        let distinct = value.array().is_some() && !backend::of(self.context())?.scatters_in_order();
        match self.selection(stream, indices, distinct)? {
            Selection::Element(view) | Selection::View(view) => view.store(stream, value),
            Selection::Scattered(view, to) => {
                // Pending work may have CUDA C in it, which would take the writes to a back end that keeps no order.
                if let Some(values) = value.array().filter(|_| !distinct) {
                    values.evaluate(stream)?;
                    to.indices.iter().try_for_each(|(index, _)| index.evaluate(stream))?;
                }
                view.scatter(stream, &to, value)
            }
        }
    }

    /// With `distinct`, all but the last use of a repeated index is put out of range, where nothing is written.
    fn selection(&self, stream: &Stream, indices: &[Index], distinct: bool) -> Result<Selection> {
        match indices {
            [] => self.along_axes(stream, &[Index::Rest], distinct),
            [Index::Rest | Index::New] | [_, _, ..] => self.along_axes(stream, indices, distinct),
            [index] => self.along_all(stream, index, distinct),
        }
    }

    fn along_all(&self, stream: &Stream, index: &Index, distinct: bool) -> Result<Selection> {
        let place = Place { shape: self.shape(), axis: None };
        let run = match index {
            Index::At(index) => {
                let offset = self.layout.offset_of(place.position(*index)?);
                return self.with_layout(Layout { offset, ..Layout::contiguous(&[]) }).map(Selection::Element);
            }
            Index::Interval(interval) => place.run(interval)?,
            Index::List(_) | Index::Array(_) => return self.at(stream, &self.list(stream, index, place, distinct)?),
            _ => place.whole(),
        };
        match (self.shape().len() == 1, self.is_contiguous()) {
            (true, _) => self.slice(&[run]).map(Selection::View),
            (_, true) => self.reshape(&[self.size()])?.slice(&[run]).map(Selection::View),
            _ => self.at(stream, &Self::positions_in(stream, run)?),
        }
    }

    fn at(&self, stream: &Stream, positions: &Self) -> Result<Selection> {
        Ok(Selection::Scattered(self.clone(), Box::new(self.at_positions(stream, positions)?)))
    }

    fn positions_in(stream: &Stream, run: Pick) -> Result<Self> {
        let (start, count, step) =
            if let Pick::Run { start, count, step } = run { (start, count, step) } else { (0, 0, 1) };
        let steps = graph::apply(
            Operation::Mul,
            [Self::positions(stream, &[count])?.read(stream)?.into(), i128::from(step).into()],
        )?;
        Self::of(stream, graph::apply(Operation::Add, [steps.into(), i128::from(start).into()])?, false)
    }

    fn along_axes(&self, stream: &Stream, indices: &[Index], distinct: bool) -> Result<Selection> {
        let shape = self.shape();
        let rests = indices.iter().filter(|index| matches!(index, Index::Rest)).count();
        let given = indices.iter().filter(|index| !matches!(index, Index::Rest | Index::New)).count();
        if rests > 1 {
            return Err(Error::Type("`false` stands for all the axes not named, so it can be given only once".into()));
        }
        if given > shape.len() || (given < shape.len() && rests == 0) {
            return Err(Error::Index(format!(
                "{given} indices for the shape {shape:?}; `true` takes a whole axis, `false` the rest"
            )));
        }
        let (mut picks, mut lists, mut axis) = (SmallVec::<[Pick; 4]>::new(), Vec::new(), 0);
        for index in indices {
            for _ in 0..if matches!(index, Index::Rest) { shape.len() - given } else { 1 } {
                let place = Place { shape, axis: Some(axis) };
                axis += usize::from(!matches!(index, Index::New));
                picks.push(match index {
                    Index::New => Pick::NewAxis,
                    Index::All | Index::Rest => place.whole(),
                    Index::At(index) => Pick::At(place.position(*index)?),
                    Index::Interval(interval) => place.run(interval)?,
                    Index::List(_) | Index::Array(_) => {
                        let in_view = picks.iter().filter(|pick| !matches!(pick, Pick::At(_))).count();
                        lists.push((in_view, self.list(stream, index, place, distinct)?));
                        place.whole()
                    }
                });
            }
        }
        let view = self.slice(&picks)?;
        if lists.is_empty() {
            let is_element = indices.iter().all(|index| matches!(index, Index::At(_)));
            return Ok(if is_element { Selection::Element(view) } else { Selection::View(view) });
        }
        let mut scattered = Scattered { layout: view.layout.clone(), indices: SmallVec::new() };
        // The axes of each list take the place of the one that it counts along, so the later go first.
        for (axis, list) in lists.into_iter().rev() {
            let Layout { shape, strides, .. } = &mut scattered.layout;
            let along = (shape.remove(axis), strides.remove(axis));
            scattered.indices.push((list.with_new_axes(shape.len() - axis)?, along));
            shape.insert_from_slice(axis, list.shape());
            strides.insert_many(axis, list.shape().iter().map(|_| 0));
        }
        checked_size(&scattered.layout.shape)?;
        Ok(Selection::Scattered(view, Box::new(scattered)))
    }

    /// The checked positions of a list, an index array or a mask.
    fn list(&self, stream: &Stream, index: &Index, place: Place, distinct: bool) -> Result<Self> {
        let list = match index {
            Index::Array(list) => list,
            Index::List(list) => return upload(stream, list, place, distinct),
            _ => return Err(Error::Type("expected a list of indices".into())),
        };
        let shape = list.shape();
        if list.dtype() == DType::Bool {
            if shape != [place.length()] && (place.axis.is_some() || shape != place.shape) {
                return Err(Error::Index(format!("a mask of shape {shape:?} does not fit {place}")));
            }
            return list.true_positions(stream);
        }
        if list.size() > 0 && !list.dtype().is_integer() {
            return Err(Error::Type(format!("indices must be integers or bools, not {}", list.dtype())));
        }
        let list = list.checked_indices(stream, place)?;
        if distinct && list.size() > 1 { list.last_uses(stream, place.length()) } else { Ok(list) }
    }

    /// A view with so many more axes of length 1 at the end.
    pub(super) fn with_new_axes(&self, count: usize) -> Result<Self> {
        let own = self.shape().iter().map(|&count| Pick::Run { start: 0, count, step: 1 });
        self.slice(&own.chain((0..count).map(|_| Pick::NewAxis)).collect::<SmallVec<[_; 4]>>())
    }

    /// These integers, once they are known to be in range.
    pub(super) fn checked_indices(&self, stream: &Stream, place: Place) -> Result<Self> {
        if self.size() == 0 {
            return self.cast(stream, DType::Int64);
        }
        if !self.dtype().is_integer() {
            return Err(Error::Type(format!("indices must be integers, not {}", self.dtype())));
        }
        self.check_within(stream, place).map(|()| self.clone())
    }

    /// Fails for an index that is out of range. A graph cannot wait to see, so it makes a later wait fail.
    fn check_within(&self, stream: &Stream, place: Place) -> Result<()> {
        if stream.is_capture() {
            let refusal = Error::Index(format!("an index array in a graph had an index outside {place}"));
            if place.length() == 0 {
                return Err(refusal);
            }
            let greatest = self.greatest_node(stream, true)?;
            let is_bad = graph::apply(Operation::Ge, [greatest.into(), i128::from(place.length()).into()])?;
            return fail_later(stream, &Self::of(stream, is_bad, true)?, refusal);
        }
        if self.greatest(stream, true)? >= place.length() {
            for extreme in [Reduction::Min, Reduction::Max] {
                place.position(self.reduce_whole(stream, extreme)?.integer())?;
            }
        }
        Ok(())
    }
}

fn upload(stream: &Stream, list: &[i64], place: Place, distinct: bool) -> Result<Array> {
    let mut positions = list.iter().map(|&index| place.position(index.into())).collect::<Result<Vec<u64>>>()?;
    if distinct {
        let mut seen = HashSet::new();
        positions
            .iter_mut()
            .rev()
            .filter(|position| !seen.insert(**position))
            .for_each(|earlier| *earlier = place.length());
    }
    Array::upload(stream, bytemuck::cast_slice(&positions), &[positions.len() as u64], DType::Int64, false)
}

/// Records work that counts the replays in which a bool is true, and has the next wait after each such fail.
fn fail_later(stream: &Stream, is_bad: &Array, error: Error) -> Result<()> {
    let count = Array::upload(stream, &[0; 4], &[], DType::UInt32, false)?;
    let more = Array::apply(stream, Operation::Add, &[Operand::Array(&count), Operand::Array(is_bad)])?;
    count.store(stream, Operand::Array(&more))?;
    let shown = HostMemory::page_locked(stream.context(), 4)?;
    shown.write(0, &[0; 4])?;
    stream.copy(&Span::host(&shown, 0, 4)?, &count.whole_span(stream)?)?;
    let seen = AtomicU32::new(0);
    stream.context().watch(Arc::new(move || {
        // The graph holds the memory for as long as it can be replayed.
        let (may_change, mut count) = (Arc::strong_count(&shown) > 1, [0; 4]);
        shown.read(0, &mut count)?;
        let count = u32::from_le_bytes(count);
        if seen.swap(count, Relaxed) == count { Ok(may_change) } else { Err(error.clone()) }
    }));
    Ok(())
}

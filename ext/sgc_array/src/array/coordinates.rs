//! Elements that are named by index arrays which broadcast together, and totals that are kept at such places.

use sgc_cuda::{DType, Error, Result, Stream};
use smallvec::SmallVec;

use super::handle::{Array, Held, Operand};
use super::index::Place;
use super::store::Scattered;
use crate::layout::{Layout, Shape, broadcast, check_axes, checked_size};
use crate::program::Reduction;
use crate::promotion::check_cast;
use crate::schedule::Scheduler;
use crate::view::View;

impl Array {
    /// A copy of the elements whose first indices these give. The later axes are taken whole.
    pub fn at_coordinates(&self, stream: &Stream, coordinates: &[&Self]) -> Result<Self> {
        let (shape, given) = (self.shape(), coordinates.len());
        if !(1..=shape.len()).contains(&given) {
            return Err(Error::Index(format!("{given} lists of indices for the shape {shape:?}")));
        }
        let joint = coordinates.iter().try_fold(Shape::new(), |joint, list| broadcast(&joint, list.shape()))?;
        let layout = Layout {
            shape: joint.iter().chain(&shape[given..]).copied().collect(),
            strides: joint.iter().map(|_| &0).chain(&self.layout.strides[given..]).copied().collect(),
            offset: self.layout.offset,
        };
        checked_size(&layout.shape)?;
        let mut indices = SmallVec::new();
        for (axis, list) in coordinates.iter().enumerate() {
            let list = list.checked_indices(stream, Place { shape, axis: Some(axis) })?;
            indices.push((list.with_new_axes(shape.len() - given)?, (shape[axis], self.layout.strides[axis])));
        }
        self.gather(stream, &Scattered { layout, indices })
    }

    /// A copy of the elements that `indices`, which have as many axes, pick from each line along one.
    pub fn take_along(&self, stream: &Stream, indices: &Self, axis: usize) -> Result<Self> {
        self.gather(stream, &self.along(stream, indices, axis, true)?)
    }

    /// Overwrites those elements. Of repeated indices, any may win.
    pub fn put_along(&self, stream: &Stream, indices: &Self, axis: usize, values: Operand) -> Result<()> {
        self.scatter(stream, &self.along(stream, indices, axis, false)?, values)
    }

    fn along(&self, stream: &Stream, indices: &Self, axis: usize, may_repeat: bool) -> Result<Scattered> {
        let (shape, given) = (self.shape(), indices.shape());
        check_axes(&[axis], shape)?;
        let mut lines = self.layout.clone();
        lines.shape[axis] = 1;
        let stays = |joint: &Shape| (0..shape.len()).all(|other| other == axis || joint[other] == shape[other]);
        let fits = |joint: &Shape| given.len() == shape.len() && (may_repeat || stays(joint));
        let Some(joint) = broadcast(&lines.shape, given).ok().filter(fits) else {
            return Err(Error::Argument(format!(
                "indices of shape {given:?} do not fit the shape {shape:?}: they need as many axes, of the same \
                 lengths or 1, except along axis {axis}"
            )));
        };
        let checked = indices.checked_indices(stream, Place { shape, axis: Some(axis) })?;
        let layout = Layout { strides: lines.strides_as(&joint), shape: joint, offset: lines.offset };
        Ok(Scattered { layout, indices: [(checked, (shape[axis], self.layout.strides[axis]))].into_iter().collect() })
    }

    /// Combines `values` into the slices along `axis` that `indices` name, as often as they name them.
    ///
    /// This array must be contiguous, with real elements of 32 or 64 bits.
    pub fn accumulate(
        &self,
        stream: &Stream,
        reduction: Reduction,
        indices: &Self,
        axis: usize,
        values: Operand,
    ) -> Result<()> {
        let (scheduler, shape, dtype) = (Scheduler::new(stream), self.shape(), self.dtype());
        check_axes(&[axis], shape)?;
        let finds = matches!(reduction, Reduction::ArgMin | Reduction::ArgMax);
        if finds || dtype.is_complex() || dtype.size() < 4 {
            return Err(Error::Type(format!("there is no scattered {} of {dtype}", reduction.name())));
        }
        let wanted: Shape = [&shape[..axis], indices.shape(), &shape[axis + 1..]].concat().into();
        let given = values.array().map_or(&[][..], Self::shape);
        if !broadcast(given, &wanted).is_ok_and(|joint| joint == wanted) {
            return Err(Error::Argument(format!(
                "values of shape {given:?} do not broadcast to {wanted:?}, which the indices select"
            )));
        }
        values.array().map_or(Ok(()), |values| check_cast(values.dtype(), dtype))?;
        let ([outer, length, inner], count) = (self.around(axis), indices.size());
        let target = self.reshape(&[outer, length, inner])?;
        let indices = indices.checked_indices(stream, Place { shape, axis: Some(axis) })?;
        self.join(stream)?;
        let amounts = match values {
            Operand::Array(values) => self.read_for_writing(stream, values)?.cast(dtype),
            Operand::Number(_) => values.term(stream)?.into_node(dtype)?,
        };
        if wanted.contains(&0) {
            return Ok(());
        }
        let mut layout = Layout::contiguous(&[outer, count, inner]);
        let is_single = amounts.size == 1;
        if is_single {
            layout.strides.fill(0);
        }
        let is_whole = is_single || amounts.size == layout.size();
        let amounts = Held::new(scheduler, if is_whole { amounts } else { amounts.copy_as(&wanted) }, layout)?;
        let index_dtype = if indices.dtype() == DType::Int32 { DType::Int32 } else { DType::Int64 };
        let indices = self.read_for_writing(stream, &indices)?.cast(index_dtype);
        let indices = Held::new(scheduler, indices, Layout::contiguous(&[count]))?;
        let totals = View { allocation: self.storage.lend(scheduler, false)?, dtype, layout: target.layout };
        stream.claim(&totals.allocation, true)?;
        scheduler.backend()?.accumulate(
            stream,
            reduction,
            &indices.view(scheduler)?,
            &amounts.view(scheduler)?,
            &totals,
        )
    }
}

//! Where the elements of an n-dimensional view lie. Every way to make a layout keeps it inside its parent.

use std::ops::RangeInclusive;

use sgc_cuda::{Error, Result};
use smallvec::{SmallVec, smallvec};

pub const MAX_DIMS: usize = 16;
/// Far above any memory, and low enough that no offset in bytes overflows.
const MAX_ELEMENTS: u64 = 1 << 56;

pub type Shape = SmallVec<[u64; 4]>;
pub type Strides = SmallVec<[i64; 4]>;
pub type Axes = SmallVec<[usize; 8]>;

/// Strides and the offset count elements.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Layout {
    pub shape: Shape,
    pub strides: Strides,
    pub offset: u64,
}

/// What a slice takes from one axis.
#[derive(Clone, Copy, Debug)]
pub enum Pick {
    /// One position; the axis goes.
    At(u64),
    Run {
        start: u64,
        count: u64,
        step: i64,
    },
    /// Takes no axis, and adds one of length 1.
    NewAxis,
}

/// The number of elements in a shape, if an array can have it.
pub fn checked_size(shape: &[u64]) -> Result<u64> {
    if shape.len() > MAX_DIMS {
        return Err(Error::Argument(format!("an array has at most {MAX_DIMS} dimensions, not {}", shape.len())));
    }
    match shape.iter().try_fold(1u64, |size, &extent| size.checked_mul(extent.max(1))) {
        Some(..=MAX_ELEMENTS) => Ok(shape.iter().product()),
        _ => Err(Error::Range(format!("the shape {shape:?} is too large for any device"))),
    }
}

/// The shape to which both of these broadcast.
pub fn broadcast(a: &[u64], b: &[u64]) -> Result<Shape> {
    let (long, short) = if a.len() < b.len() { (b, a) } else { (a, b) };
    let mut shape = Shape::from_slice(long);
    for (extent, &other) in shape.iter_mut().rev().zip(short.iter().rev()) {
        if *extent == 1 {
            *extent = other;
        } else if other != 1 && other != *extent {
            return Err(Error::Argument(format!(
                "the shapes {a:?} and {b:?} do not match: from the last axis back, lengths must be equal or 1"
            )));
        }
    }
    checked_size(&shape)?;
    Ok(shape)
}

/// Checks that `axes` are distinct axes of `shape`.
pub fn check_axes(axes: &[usize], shape: &[u64]) -> Result<()> {
    if axes.iter().enumerate().all(|(i, axis)| *axis < shape.len() && !axes[..i].contains(axis)) {
        return Ok(());
    }
    Err(Error::Argument(format!("{axes:?} are not distinct axes of the shape {shape:?}")))
}

impl Layout {
    /// The row-major layout of a shape that [`checked_size`] accepts.
    #[inline]
    pub fn contiguous(shape: &[u64]) -> Self {
        let (mut layout, mut stride) = (Self { shape: Shape::new(), strides: Strides::new(), offset: 0 }, 1);
        for &length in shape {
            layout.shape.push(length);
            layout.strides.push(0);
        }
        for (to, &length) in layout.strides.iter_mut().zip(shape).rev() {
            *to = stride;
            stride *= length.max(1) as i64;
        }
        layout
    }

    pub fn size(&self) -> u64 {
        self.shape.iter().product()
    }

    #[inline]
    pub fn is_contiguous(&self) -> bool {
        let mut expected = 1;
        for (&extent, &stride) in self.shape.iter().zip(&self.strides).rev() {
            if extent != 1 && stride != expected {
                return self.size() == 0;
            }
            expected *= extent as i64;
        }
        true
    }

    /// The first and the last position that it names.
    pub fn span(&self) -> RangeInclusive<u64> {
        let reaches =
            self.shape.iter().zip(&self.strides).map(|(&length, &stride)| (length.max(1) - 1) as i64 * stride);
        let (down, up) = reaches.fold((0, 0), |(down, up), reach| (down + reach.min(0), up + reach.max(0)));
        self.offset.wrapping_add_signed(down)..=self.offset.wrapping_add_signed(up)
    }

    /// Where the element at a row-major position lies.
    pub fn offset_of(&self, mut position: u64) -> u64 {
        if self.is_contiguous() {
            return self.offset + position;
        }
        self.shape.iter().zip(&self.strides).rev().fold(self.offset, |offset, (&length, &stride)| {
            let index = position % length;
            position /= length;
            offset.wrapping_add_signed(index as i64 * stride)
        })
    }

    /// Where the element lies that one index, or an index for each axis, names. A negative one counts from the end.
    #[inline]
    pub fn offset_at(&self, indices: &[i64]) -> Option<u64> {
        let counted = |index: i64, length: u64| {
            Some(if index < 0 { length.wrapping_add_signed(index) } else { index as u64 })
                .filter(|&index| index < length)
        };
        let Self { shape, strides, offset } = self;
        match indices {
            [] => None,
            [index] if shape.len() != 1 => Some(self.offset_of(counted(*index, self.size())?)),
            _ if indices.len() != shape.len() => None,
            _ => (0..indices.len()).try_fold(*offset, |offset, axis| {
                Some(offset.wrapping_add_signed(counted(indices[axis], shape[axis])? as i64 * strides[axis]))
            }),
        }
    }

    /// The length and the stride of each run of axes that it steps through evenly, outermost first.
    pub fn joined(&self) -> SmallVec<[(u64, i64); 4]> {
        let mut axes = SmallVec::<[(u64, i64); 4]>::new();
        for (&length, &stride) in self.shape.iter().zip(&self.strides).filter(|(length, _)| **length != 1) {
            match axes.last_mut() {
                Some(outer) if outer.1 == stride * length as i64 => *outer = (outer.0 * length, stride),
                _ => axes.push((length, stride)),
            }
        }
        axes
    }

    /// Layouts that together name each position below `size` that this one does not. It must not be empty.
    pub fn complement(&self, size: u64) -> Vec<Self> {
        let mut axes: Vec<(u64, i64)> = self.joined().iter().map(|&(length, stride)| (length, stride.abs())).collect();
        axes.sort_by_key(|&(_, stride)| -stride);
        let make = |axes: &[(u64, i64)], run: u64, offset: u64| Self {
            shape: axes.iter().map(|axis| axis.0).chain([run]).collect(),
            strides: axes.iter().map(|axis| axis.1).chain([1]).collect(),
            offset,
        };
        let (first, mut inner, mut parts) = (*self.span().start(), 1, Vec::new());
        // Between two neighbouring blocks along an axis lies a gap, whatever is inside them.
        while let Some((length, stride)) = axes.pop() {
            parts.push(make(&[&axes[..], &[(length - 1, stride)]].concat(), stride as u64 - inner, first + inner));
            inner += (length - 1) * stride as u64;
        }
        match (first, size - first - inner) {
            (before, after) if before == after => parts.push(make(&[(2, (first + inner) as i64)], before, 0)),
            (before, after) => parts.extend([make(&[], before, 0), make(&[], after, first + inner)]),
        }
        parts.retain(|part| part.size() > 0);
        parts
    }

    /// The same complex elements, with a last axis for their two parts.
    pub fn of_parts(&self) -> Self {
        Self {
            shape: self.shape.iter().copied().chain([2]).collect(),
            strides: self.strides.iter().map(|stride| 2 * stride).chain([1]).collect(),
            offset: 2 * self.offset,
        }
    }

    /// The elements whose last two indices are equal, along one axis in their place.
    pub fn diagonal(&self) -> Result<Self> {
        let mut layout = self.clone();
        let last = layout.shape.pop().zip(layout.strides.pop());
        let (Some((columns, across)), Some(rows), Some(down)) =
            (last, layout.shape.last_mut(), layout.strides.last_mut())
        else {
            return Err(Error::Argument(format!("a diagonal needs two axes or more, not the shape {:?}", self.shape)));
        };
        (*rows, *down) = (columns.min(*rows), *down + across);
        Ok(layout)
    }

    /// The strides that read this layout as `shape`, to which it must broadcast.
    pub fn strides_as(&self, shape: &[u64]) -> Strides {
        let mut strides: Strides = smallvec![0; shape.len()];
        for (to, (&extent, &stride)) in strides.iter_mut().rev().zip(self.shape.iter().zip(&self.strides).rev()) {
            *to = if extent == 1 { 0 } else { stride };
        }
        strides
    }

    pub fn reshaped(&self, shape: &[u64]) -> Result<Self> {
        if checked_size(shape)? != self.size() {
            let (from, size) = (&self.shape, self.size());
            return Err(Error::Argument(format!("cannot reshape {from:?}, of {size} elements, to {shape:?}")));
        }
        if !self.is_contiguous() {
            return Err(Error::Argument("a strided view has no view in another shape; use reshape".into()));
        }
        Ok(Self { offset: self.offset, ..Self::contiguous(shape) })
    }

    pub fn permuted(&self, axes: &[usize]) -> Result<Self> {
        check_axes(axes, &self.shape)?;
        if axes.len() != self.shape.len() {
            return Err(Error::Argument(format!("{axes:?} must name every axis of the shape {:?}", self.shape)));
        }
        Ok(Self {
            shape: axes.iter().map(|&axis| self.shape[axis]).collect(),
            strides: axes.iter().map(|&axis| self.strides[axis]).collect(),
            offset: self.offset,
        })
    }

    pub fn sliced(&self, picks: &[Pick]) -> Result<Self> {
        let refusal = || Error::Index(format!("{picks:?} is not a slice of the shape {:?}", self.shape));
        let mut axes = self.shape.iter().zip(&self.strides);
        let mut view = Self { shape: Shape::new(), strides: Strides::new(), offset: self.offset };
        for &pick in picks {
            let (start, count, step) = match pick {
                Pick::At(index) => (index, 1, 1),
                Pick::Run { start, count, step } => (start, count, if count > 1 { step } else { 1 }),
                Pick::NewAxis => {
                    view.shape.push(1);
                    view.strides.push(0);
                    continue;
                }
            };
            let (&extent, &stride) = axes.next().ok_or_else(refusal)?;
            if count > 0 {
                let last = || i128::from(start) + i128::from(count - 1) * i128::from(step);
                if start >= extent || count > extent || step == 0 || !(0..i128::from(extent)).contains(&last()) {
                    return Err(refusal());
                }
                view.offset = view.offset.wrapping_add_signed(start as i64 * stride);
            }
            if !matches!(pick, Pick::At(_)) {
                view.shape.push(count);
                view.strides.push(stride * step);
            }
        }
        if axes.next().is_some() {
            return Err(refusal());
        }
        Ok(if checked_size(&view.shape)? == 0 { Self::contiguous(&view.shape) } else { view })
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_slice_cannot_leave_its_parent() {
        let layout = Layout::contiguous(&[5]);
        for (start, count, step) in [(5, 1, 1), (0, 6, 1), (1, 3, -1), (0, 2, 0), (0, 2, i64::MAX), (0, u64::MAX, 1)] {
            assert!(layout.sliced(&[Pick::Run { start, count, step }]).is_err());
        }
        let reversed = layout.sliced(&[Pick::Run { start: 4, count: 3, step: -2 }]).unwrap();
        assert_eq!((reversed.offset, reversed.strides[0]), (4, -2));
    }

    #[test]
    fn a_zero_does_not_hide_an_overflowing_shape() {
        assert!(checked_size(&[0, 1 << 40, 1 << 40]).is_err());
    }
}

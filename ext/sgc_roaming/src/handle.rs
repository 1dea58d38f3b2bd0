//! An array: a layout over a home.
//!
//! An *index view* has a home of its own, with the elements that were chosen, and a link to the array that they came
//! from. It gathers them again if that has changed, and passes writes on to it.

use std::sync::Arc;

use sgc_array::{Array, Index, Layout, checked_size};
use sgc_cuda::sync::Lock;
use sgc_cuda::{DType, Error, Fit, Number, Result};

use crate::home::Home;
use crate::places::Places;

#[derive(Clone)]
pub struct Roaming {
    pub(crate) shared: Arc<Shared>,
    pub(crate) layout: Layout,
}

pub(crate) struct Shared {
    pub(crate) home: Home,
    pub(crate) link: Option<Box<Link>>,
}

pub(crate) struct Link {
    /// It is no index view itself.
    pub(crate) origin: Roaming,
    pub(crate) subscripts: Vec<Subscript>,
    /// The origin's version when the elements were last gathered.
    pub(crate) seen: Lock<Option<u64>>,
    /// The row-major position of each element in the origin, once those have been needed.
    pub(crate) positions: Lock<Option<Roaming>>,
}

/// One argument of `[]`.
#[derive(Clone)]
pub enum Subscript {
    Plain(Index),
    /// Positions, or a mask.
    Array(Roaming),
}

/// An operand.
#[derive(Clone, Copy)]
pub enum Source<'a> {
    Array(&'a Roaming),
    Number(Number),
}

impl Subscript {
    /// The number of elements in a list or a mask.
    pub(crate) fn count(&self) -> Option<u64> {
        match self {
            Self::Plain(Index::List(list)) => Some(list.len() as u64),
            Self::Plain(_) => None,
            Self::Array(array) => Some(array.size()),
        }
    }
}

impl Roaming {
    /// It takes the array's memory for its own, or a copy if another has that.
    #[inline]
    pub fn adopt(places: &Places, array: Array) -> Result<Self> {
        let stream = places.within(array.context());
        Ok(Self::over(Home::of(array.into_own(&stream)?), None))
    }

    /// It is in no place until it is used.
    pub fn constant(shape: &[u64], dtype: DType, number: Number) -> Result<Self> {
        let number = dtype.read(&number.bytes(dtype, Fit::Cast)?).into();
        Ok(Self::over(Home::constant(dtype, shape.into(), checked_size(shape)?, number), None))
    }

    #[inline]
    pub(crate) fn over(home: Home, link: Option<Box<Link>>) -> Self {
        Self { layout: Layout::contiguous(&home.shape), shared: Arc::new(Shared { home, link }) }
    }

    pub(crate) fn with_layout(&self, layout: &Layout) -> Self {
        Self { shared: self.shared.clone(), layout: layout.clone() }
    }

    pub fn dtype(&self) -> DType {
        self.shared.home.dtype
    }

    pub fn shape(&self) -> &[u64] {
        &self.layout.shape
    }

    pub fn size(&self) -> u64 {
        self.layout.size()
    }

    pub fn is_contiguous(&self) -> bool {
        self.shared.link.is_none() && self.layout.is_contiguous()
    }

    pub(crate) fn is_whole(&self) -> bool {
        self.layout.is_contiguous() && self.size() == self.shared.home.size
    }

    /// Lets go of the elements, for this array and all its views.
    pub fn free(&self) {
        self.shared.home.free();
    }

    /// An array with this layout, of which to make views. Its elements may be out of date.
    pub fn outline(&self, places: &Places) -> Result<Array> {
        self.shared.home.anywhere(places, &self.layout)
    }

    /// The view that has the layout of a view of the [`Self::outline`].
    pub fn view(&self, outline: &Array, view: &Array) -> Result<Self> {
        let (span, size) = (view.layout().span(), self.shared.home.size);
        if view.shares_memory_with(outline) && (view.size() == 0 || *span.end() < size) {
            return Ok(self.with_layout(view.layout()));
        }
        Err(Error::Argument("that is not a view of this array".into()))
    }

    /// A view with the axes in reverse order.
    #[must_use]
    pub fn transpose(&self) -> Self {
        let mut view = self.clone();
        view.layout.shape.reverse();
        view.layout.strides.reverse();
        view
    }

    /// Where the element lies that one index, or an index for each axis, names.
    #[inline]
    pub fn offset_at(&self, indices: &[i64]) -> Option<u64> {
        self.layout.offset_at(indices)
    }
}

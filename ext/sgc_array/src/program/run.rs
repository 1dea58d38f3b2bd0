//! The arguments of a program: its space, its memory and its scalars.

use std::sync::Arc;

use sgc_cuda::Allocation;
use smallvec::SmallVec;

use super::intern::Interned;
use crate::layout::{Shape, Strides};

/// One run of a program. Every address that it can form lies inside the allocation that it is formed in.
///
/// No output overlaps another, or an input, with one exception: the only output of a program that neither reduces
/// nor gathers may be the same elements as inputs, point for point.
#[derive(Clone)]
pub struct Run {
    pub program: Arc<Interned>,
    /// The lengths of the axes, outermost first: those of the rows, and then those of the columns.
    ///
    /// None is 0. Neighbours are joined wherever every access allows, and axes of length 1 are left out, so either
    /// group can be empty, and then has one point.
    pub shape: Shape,
    /// How many of the last axes are columns. It is 0 unless the program reduces.
    pub column_axes: usize,
    pub inputs: SmallVec<[Access; 4]>,
    pub outputs: SmallVec<[Access; 1]>,
    pub scalars: SmallVec<[u64; 4]>,
}

/// Where an input or output has its element for each point of the space: at `offset + strides . point`.
///
/// Both count elements of the step's dtype. A stride may be negative, and is 0 where the access is broadcast.
#[derive(Clone)]
pub struct Access {
    /// `None` for a position, and for the output that `Backend::value` gives to its caller.
    pub memory: Option<Arc<Allocation>>,
    pub offset: u64,
    /// One for each axis of the run.
    pub strides: Strides,
}

impl Run {
    pub fn row_shape(&self) -> &[u64] {
        &self.shape[..self.shape.len() - self.column_axes]
    }

    pub fn column_shape(&self) -> &[u64] {
        &self.shape[self.shape.len() - self.column_axes..]
    }

    pub fn rows(&self) -> u64 {
        self.row_shape().iter().product()
    }

    pub fn columns(&self) -> u64 {
        self.column_shape().iter().product()
    }

    /// The number of points.
    pub fn size(&self) -> u64 {
        self.shape.iter().product()
    }
}

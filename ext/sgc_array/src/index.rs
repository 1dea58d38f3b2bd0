//! Reading, writing and counting at positions that another array gives.
//!
//! The kernels leave out a position that is out of range, so no index can reach other memory.

use sgc_cuda::{Args, DType, Error, Result, Stream};

use crate::array::Array;
use crate::elementwise::Operand;
use crate::expression::Expression;
use crate::fusion::Fusion;
use crate::kernel::{Family, THREADS, bits_type, grid, quads, switch};
use crate::view::View;

impl Array {
    fn as_positions(&self, stream: &Stream) -> Result<Expression> {
        if !self.dtype().is_integer() {
            return Err(Error::Type(format!("indices must be integers, not {}", self.dtype())));
        }
        self.expression(stream)
    }

    /// The elements at row-major `positions`, in the shape of those.
    pub fn take(&self, stream: &Stream, positions: &Self) -> Result<Self> {
        let positions = positions.as_positions(stream)?;
        let list = View::allocate(stream.context(), &positions.shape, self.dtype())?;
        transfer(stream, &positions, &self.view(stream)?, &list, true)?;
        Ok(Self::adopt(stream, list))
    }

    /// Writes `values` at row-major `positions`, which should be distinct.
    pub fn put(&self, stream: &Stream, positions: &Self, values: Operand) -> Result<()> {
        // Both are evaluated first, since either may read the elements that are about to change.
        let values = Self::assigned(stream, values, self.dtype(), positions.shape())?.evaluate(stream)?;
        let positions = Expression::of(positions.as_positions(stream)?.evaluate(stream)?);
        transfer(stream, &positions, &self.writable_view(stream)?, &values, false)
    }

    /// How often each of 0...`bin_count` occurs, as uint64, or the sum of its `weights`, as float64.
    pub fn bincount(&self, stream: &Stream, bin_count: u64, weights: Option<&Self>) -> Result<Self> {
        let (expression, size) = (self.as_positions(stream)?, self.size());
        if let Some(shape) = weights.map(Self::shape).filter(|&shape| shape != self.shape()) {
            return Err(Error::Argument(format!("the weights have the shape {shape:?}, not {:?}", self.shape())));
        }
        let weights = weights.map(|weights| weights.packed(stream, DType::Float64)).transpose()?;
        let dtype = if weights.is_some() { DType::Float64 } else { DType::UInt64 };
        let bins = View::allocate(stream.context(), &[bin_count], dtype)?;
        let clear = || stream.memset(&bins.span()?, 0, 4);
        if size == 0 {
            return clear().map(|()| Self::adopt(stream, bins));
        }
        Fusion::run(&expression, None, |source| {
            let kernels = source.kernels(stream, Family::Bincount, &[("WEIGHTED", switch(weights.is_some()))])?;
            let blocks = kernels.resident_blocks(stream.context())?.max(size >> 31).min(size.div_ceil(32 * THREADS));
            let mut args = Args::new();
            source.pack(&mut args);
            weights.as_ref().unwrap_or(&bins).pack_pointer(&mut args);
            args.scalar(size).memory(&bins.allocation, 0).scalar(bin_count);
            clear()?;
            stream.launch(&kernels[0], grid(blocks, 1)?, &args)
        })?;
        Ok(Self::adopt(stream, bins))
    }
}

fn transfer(stream: &Stream, positions: &Expression, view: &View, list: &View, gather: bool) -> Result<()> {
    let size = positions.size();
    if size == 0 {
        return Ok(());
    }
    if view.layout.size() == 0 {
        return Err(Error::Index(format!("an array of shape {:?} has no element to index", view.layout.shape)));
    }
    Fusion::run(positions, None, |source| {
        let defines = [("Item", bits_type(view.dtype)), ("GATHER", switch(gather))];
        let kernels = source.kernels(stream, Family::Index, &defines)?;
        let mut args = Args::new();
        source.pack(&mut args);
        view.pack(&mut args);
        args.scalar(view.layout.size()).memory(&list.allocation, 0).scalar(size);
        stream.launch(&kernels[0], quads(size)?, &args)
    })
}

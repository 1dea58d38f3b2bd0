//! Copies into and out of CUDA arrays.

use std::sync::Arc;

use super::capture::Uses;
use super::work::Stream;
use crate::driver::{Op, TexelShape};
use crate::memory::{Allocation, Span};
use crate::{Error, Result};

impl Stream {
    /// Copies packed device memory into the array if it `fills`, and otherwise out of it.
    #[allow(unsafe_code)]
    pub(crate) fn copy_texels(
        &self,
        texels: &Arc<Allocation>,
        shape: TexelShape,
        packed: &Span,
        fills: bool,
    ) -> Result<()> {
        let [linear] = packed.allocations() else { return Err(Error::Type("expected device memory".into())) };
        packed.expect_len(shape.bytes())?;
        self.same_context(texels.context(), "texture")?;
        self.same_context(linear.context(), "array")?;
        let op = Op::Texels { texels: texels.address(), shape, linear: packed.address(), fills };
        // SAFETY: it names no host memory, and is no launch.
        unsafe { self.submit(&op, Uses { device: &[texels.clone(), linear.clone()], ..Uses::default() }) }
    }
}

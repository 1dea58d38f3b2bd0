//! cuBLAS, for matrix products and for factoring many small matrices.

#![allow(unsafe_code)]

use std::sync::Arc;

use sgc_cuda::libraries::{Library, Loaded, Routine};
use sgc_cuda::sync::Lock;
use sgc_cuda::{Allocation, DType, Result, Stream};

use super::vendor::{Vendor, address_of, data_type};
use crate::view::View;

// From cublas_api.h.
const COMPUTE_32F: u64 = 68;
const COMPUTE_64F: u64 = 70;
const COMPUTE_32F_FAST_TF32: u64 = 77;
const DEFAULT_ALGORITHM: u64 = -1i64 as u64;
const DISALLOW_REDUCED_PRECISION_REDUCTION: u64 = 16;

pub struct Blas {
    library: Loaded,
    /// With the stream that it queues on. It takes one call at a time.
    handle: Lock<(u64, usize)>,
    gemm: Routine,
    batched_gemm: Routine,
}

impl Vendor for Blas {
    const LIBRARY: Library = Library::Cublas;
    const ALLOC_FAILED: i32 = 3;

    fn start(library: Loaded) -> Result<Option<Self>> {
        // SAFETY: it takes a pointer to a handle.
        let handle = unsafe { Self::create(&library, "cublasCreate_v2") }?;
        let routines = library.routine("cublasGemmEx").zip(library.routine("cublasGemmStridedBatchedEx"));
        let Some((handle, (gemm, batched_gemm))) = handle.zip(routines) else { return Ok(None) };
        // SAFETY: the handle was just made.
        unsafe { Self::call(&library, "cublasSetMathMode", &[handle, DISALLOW_REDUCED_PRECISION_REDUCTION]) }?;
        Ok(Some(Self { library, handle: Lock::new((handle, 0)), gemm, batched_gemm }))
    }
}

/// A product in cuBLAS's terms. That is column-major, so it makes the transposed product, with the factors exchanged.
pub struct Call<'a> {
    first: Factor<'a>,
    second: Factor<'a>,
    product: &'a View,
    /// The lengths m, n and k.
    lengths: [i32; 3],
    count: i32,
    element: u64,
}

struct Factor<'a> {
    view: &'a View,
    transposed: i32,
    leading: i32,
}

impl<'a> Call<'a> {
    /// The call for views as [`crate::backend::Backend::multiply`] takes them, if cuBLAS has one.
    pub fn of(left: &'a View, right: &'a View, product: &'a View) -> Option<Self> {
        let (&[mut count, mut rows, columns], inner) = (&product.layout.shape[..], left.layout.shape[2]) else {
            return None;
        };
        // A batch of matrices that follow each other, times one factor, is one tall product.
        let strides = &left.layout.strides;
        if right.layout.strides[0] == 0
            && rows > 1
            && strides[0] == rows as i64 * strides[1]
            && strides[1] >= inner as i64
        {
            (count, rows) = (1, count * rows);
        }
        let (first, second) = (Factor::of(right, inner, columns)?, Factor::of(left, rows, inner)?);
        let lengths = [columns.try_into().ok()?, rows.try_into().ok()?, inner.try_into().ok()?];
        Some(Self {
            first,
            second,
            product,
            lengths,
            count: count.try_into().ok()?,
            element: data_type(product.dtype)?,
        })
    }
}

impl<'a> Factor<'a> {
    fn of(view: &'a View, rows: u64, columns: u64) -> Option<Self> {
        let leading = |unit: (u64, i64), other: (u64, i64)| {
            let leading = if other.0 == 1 { unit.0 as i64 } else { other.1 };
            i32::try_from(leading).ok().filter(|_| (unit.0 == 1 || unit.1 == 1) && leading >= unit.0 as i64)
        };
        let (down, across) = ((rows, view.layout.strides[1]), (columns, view.layout.strides[2]));
        let plain = leading(across, down).map(|leading| Self { view, transposed: 0, leading });
        plain.or(leading(down, across).map(|leading| Self { view, transposed: 1, leading }))
    }
}

impl Blas {
    /// Gives `work` the handle, which then queues on the stream.
    fn on(&self, stream: &Stream, uses: &[&Arc<Allocation>], work: impl FnOnce(u64) -> Result<()>) -> Result<()> {
        stream.foreign(uses, |raw| {
            let mut guard = self.handle.lock();
            if guard.1 != raw.0 {
                // SAFETY: the handle and the stream belong to the current context.
                unsafe { Self::call(&self.library, "cublasSetStream_v2", &[guard.0, raw.0 as u64]) }?;
                guard.1 = raw.0;
            }
            work(guard.0)
        })
    }

    /// Queues a function.
    ///
    /// # Safety
    /// The arguments must be those that follow its handle, and may name no device memory but that of `uses`.
    pub unsafe fn queue(
        &self,
        stream: &Stream,
        name: &str,
        uses: &[&Arc<Allocation>],
        arguments: &[u64],
    ) -> Result<()> {
        // SAFETY: the caller promises it.
        self.on(stream, uses, |handle| unsafe { Self::call(&self.library, name, &[&[handle], arguments].concat()) })
    }

    pub fn multiply(&self, stream: &Stream, call: &Call, tf32: bool) -> Result<()> {
        let Call { ref first, ref second, product, lengths, count, element } = *call;
        let (mut single, mut double) = ([1f32, 0.0], [1f64, 0.0]);
        let (compute, [one, zero]) = match product.dtype {
            DType::Float64 => (COMPUTE_64F, double.each_mut().map(address_of)),
            DType::Float32 if tf32 => (COMPUTE_32F_FAST_TF32, single.each_mut().map(address_of)),
            _ => (COMPUTE_32F, single.each_mut().map(address_of)),
        };
        let ([m, n, k], c) = (lengths.map(|length| length as u64), product.address());
        let [[a, turn_a, lead_a, step_a], [b, turn_b, lead_b, step_b]] = [first, second].map(|factor| {
            [
                factor.view.address(),
                factor.transposed as u64,
                factor.leading as u64,
                factor.view.layout.strides[0] as u64,
            ]
        });
        self.on(stream, &[&first.view.allocation, &second.view.allocation, &product.allocation], |handle| {
            // SAFETY: the context is current, the scales are read before the call returns, and the
            // sizes and strides come from layouts that lie inside the allocations kept alive above.
            #[rustfmt::skip]
            let code = unsafe {
                if count == 1 {
                    self.gemm.call(&[
                        handle, turn_a, turn_b, m, n, k, one, a, element, lead_a, b, element, lead_b,
                        zero, c, element, m, compute, DEFAULT_ALGORITHM,
                    ])
                } else {
                    self.batched_gemm.call(&[
                        handle, turn_a, turn_b, m, n, k, one, a, element, lead_a, step_a, b, element, lead_b, step_b,
                        zero, c, element, m, m * n, count as u64, compute, DEFAULT_ALGORITHM,
                    ])
                }
            };
            Self::check("A matrix product", code)
        })
    }
}

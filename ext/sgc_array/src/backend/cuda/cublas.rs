//! cuBLAS, loaded on first use if it is installed.

#![allow(unsafe_code)]

use std::ffi::c_void;
use std::path::PathBuf;
use std::ptr;
use std::sync::{Arc, OnceLock};

use libloading::Library;
use sgc_cuda::libraries;
use sgc_cuda::settings::Settings;
use sgc_cuda::sync::Lock;
use sgc_cuda::{Context, DType, Error, Result, Stream, host, status};

use crate::view::View;

const VARIABLE: &str = "SGC_CUBLAS";

// From cublas_api.h and library_types.h.
const ALLOC_FAILED: i32 = 3;
const REAL_32F: i32 = 0;
const REAL_64F: i32 = 1;
const REAL_16F: i32 = 2;
const COMPUTE_32F: i32 = 68;
const COMPUTE_64F: i32 = 70;
const DEFAULT_ALGORITHM: i32 = -1;
const DISALLOW_REDUCED_PRECISION_REDUCTION: i32 = 16;

type Handle = usize;
type Scale = *const c_void;

#[rustfmt::skip]
type Gemm = unsafe extern "C" fn(
    Handle, i32, i32, i32, i32, i32,
    Scale, u64, i32, i32, u64, i32, i32,
    Scale, u64, i32, i32, i32, i32,
) -> i32;

#[rustfmt::skip]
type BatchedGemm = unsafe extern "C" fn(
    Handle, i32, i32, i32, i32, i32,
    Scale, u64, i32, i32, i64, u64, i32, i32, i64,
    Scale, u64, i32, i32, i64, i32, i32, i32,
) -> i32;

/// A handle that lasts as long as its context's memory does.
pub struct Blas {
    /// With the stream that it queues on. It takes one call at a time.
    handle: Lock<(Handle, usize)>,
    set_stream: unsafe extern "C" fn(Handle, usize) -> i32,
    gemm: Gemm,
    batched_gemm: BatchedGemm,
}

#[derive(Default)]
struct OfContext(OnceLock<Option<Arc<Blas>>>);

/// cuBLAS, unless it is absent or cannot serve this stream.
pub fn for_stream(stream: &Stream) -> Result<Option<Arc<Blas>>> {
    let context = stream.context();
    if !context.is_gpu() || stream.is_capture() {
        return Ok(None);
    }
    let known = context.local::<OfContext>();
    if let Some(blas) = known.0.get() {
        return Ok(blas.clone());
    }
    let settings = Settings::refresh();
    let blas = host::blocking(|| open(context, &settings))??;
    Ok(known.0.get_or_init(|| blas.map(Arc::new)).clone())
}

fn open(context: &Context, settings: &Settings) -> Result<Option<Blas>> {
    let chosen = settings.cublas.as_deref();
    if chosen.is_some_and(|value| value.as_os_str() == "none") {
        return Ok(None);
    }
    for found in libraries::find("cublas", chosen, &settings.places, context.target().hardware()) {
        if let Some(started) = context.with_raw(|| Blas::start(found.path))? {
            return started.map(Some);
        }
    }
    let Some(chosen) = chosen else { return Ok(None) };
    let message = format!("{VARIABLE} is {chosen:?}, where there is no cuBLAS 12 or 13 that runs on this device");
    Err(Error::cuda(status::SHARED_OBJECT_INIT_FAILED, message + "; name the library or its folder, or unset it"))
}

fn failure(call: &str, code: i32) -> Error {
    let status = if code == ALLOC_FAILED { status::OUT_OF_MEMORY } else { status::UNKNOWN };
    Error::cuda(status, format!("{call} failed with cuBLAS status {code}; {VARIABLE}=none multiplies without cuBLAS"))
}

/// A product in cuBLAS's terms. That is column-major, so it makes the transposed product, with the factors exchanged.
pub struct Call<'a> {
    first: Factor<'a>,
    second: Factor<'a>,
    product: &'a View,
    /// The lengths m, n and k.
    lengths: [i32; 3],
    count: i32,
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
        let is_real = matches!(product.dtype, DType::Float16 | DType::Float32 | DType::Float64);
        is_real.then_some(Self { first, second, product, lengths, count: count.try_into().ok()? })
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
    /// `None` if this copy does not load or does not suit the device. The context must be current.
    fn start(path: PathBuf) -> Option<Result<Self>> {
        // SAFETY: this is NVIDIA's library, whose initialisers are sound to run.
        let library = unsafe { Library::new(path) }.ok()?;
        // It is never unloaded, as it leaves exit handlers and threads behind.
        let library = std::mem::ManuallyDrop::new(library);
        // SAFETY: the types are those of cublas_api.h, with handles and device pointers as integers of their size.
        let (create, set_math_mode, set_stream, gemm, batched_gemm) = unsafe {
            (
                *library.get::<unsafe extern "C" fn(*mut Handle) -> i32>(b"cublasCreate_v2\0").ok()?,
                *library.get::<unsafe extern "C" fn(Handle, i32) -> i32>(b"cublasSetMathMode\0").ok()?,
                *library.get(b"cublasSetStream_v2\0").ok()?,
                *library.get(b"cublasGemmEx\0").ok()?,
                *library.get(b"cublasGemmStridedBatchedEx\0").ok()?,
            )
        };
        let mut handle = 0;
        // SAFETY: `handle` is valid for the write.
        match unsafe { create(&mut handle) } {
            0 => {}
            ALLOC_FAILED => return Some(Err(failure("cublasCreate", ALLOC_FAILED))),
            _ => return None,
        }
        // SAFETY: the handle was just made.
        Some(match unsafe { set_math_mode(handle, DISALLOW_REDUCED_PRECISION_REDUCTION) } {
            0 => Ok(Self { handle: Lock::new((handle, 0)), set_stream, gemm, batched_gemm }),
            code => Err(failure("cublasSetMathMode", code)),
        })
    }

    pub fn multiply(&self, stream: &Stream, call: &Call) -> Result<()> {
        let Call { first, second, product, lengths: [m, n, k], count } = call;
        let (single, double) = ([1f32, 0.0], [1f64, 0.0]);
        let (element, compute, [one, zero]): (_, _, [Scale; 2]) = match product.dtype {
            DType::Float64 => (REAL_64F, COMPUTE_64F, double.each_ref().map(|scale| ptr::from_ref(scale).cast())),
            dtype => {
                let element = if dtype == DType::Float16 { REAL_16F } else { REAL_32F };
                (element, COMPUTE_32F, single.each_ref().map(|scale| ptr::from_ref(scale).cast()))
            }
        };
        stream.foreign(&[&first.view.allocation, &second.view.allocation, &product.allocation], |raw| {
            let mut guard = self.handle.lock();
            let (handle, queues_on) = *guard;
            if queues_on != raw.0 {
                // SAFETY: the handle and the stream belong to the current context.
                match unsafe { (self.set_stream)(handle, raw.0) } {
                    0 => guard.1 = raw.0,
                    code => return Err(failure("cublasSetStream", code)),
                }
            }
            let (a, b, c) = (first.view.address(), second.view.address(), product.address());
            // SAFETY: the context is current, the scales are read before the call returns, and the
            // sizes and strides come from layouts that lie inside the allocations kept alive above.
            #[rustfmt::skip]
            let code = unsafe {
                if *count == 1 {
                    (self.gemm)(
                        handle, first.transposed, second.transposed, *m, *n, *k,
                        one, a, element, first.leading, b, element, second.leading,
                        zero, c, element, *m, compute, DEFAULT_ALGORITHM,
                    )
                } else {
                    (self.batched_gemm)(
                        handle, first.transposed, second.transposed, *m, *n, *k,
                        one, a, element, first.leading, first.view.layout.strides[0],
                        b, element, second.leading, second.view.layout.strides[0],
                        zero, c, element, *m, i64::from(*m) * i64::from(*n), *count, compute, DEFAULT_ALGORITHM,
                    )
                }
            };
            if code == 0 { Ok(()) } else { Err(failure("A matrix product", code)) }
        })
    }
}

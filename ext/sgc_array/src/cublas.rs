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

use crate::matmul::Factor;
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
    Scale, u64, i32, i32, i64, u64, i32, i32, i64,
    Scale, u64, i32, i32, i64, i32, i32, i32,
) -> i32;

/// A handle that queues on its context's default stream, and lasts as long as the context's memory does.
pub struct Blas {
    /// A handle takes one call at a time.
    handle: Lock<Handle>,
    gemm: Gemm,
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

/// Whether to transpose the factor to make it a column-major [outer, inner], and its leading dimension.
fn arrangement(factor: &Factor) -> Option<(bool, i32)> {
    let leading = |unit: (u64, i64), other: (u64, i64)| {
        let leading = if other.0 == 1 { unit.0 as i64 } else { other.1 };
        i32::try_from(leading).ok().filter(|_| (unit.0 == 1 || unit.1 == 1) && leading >= unit.0 as i64)
    };
    let (outer, inner) = ((factor.outer, factor.outer_stride), (factor.inner, factor.inner_stride));
    let plain = leading(outer, inner).map(|leading| (false, leading));
    plain.or(leading(inner, outer).map(|leading| (true, leading))).filter(|_| factor.batch_stride >= 0)
}

/// Whether cuBLAS can read a factor as it lies.
pub fn takes(factor: &Factor) -> bool {
    arrangement(factor).is_some()
}

impl Blas {
    /// `None` if this copy does not load or does not suit the device. The context must be current.
    fn start(path: PathBuf) -> Option<Result<Self>> {
        // SAFETY: this is NVIDIA's library, whose initialisers are sound to run.
        let library = unsafe { Library::new(path) }.ok()?;
        // It is never unloaded, as it leaves exit handlers and threads behind.
        let library = std::mem::ManuallyDrop::new(library);
        // SAFETY: the types are those of cublas_api.h, with handles and device pointers as integers of their size.
        let (create, set_math_mode, gemm) = unsafe {
            (
                *library.get::<unsafe extern "C" fn(*mut Handle) -> i32>(b"cublasCreate_v2\0").ok()?,
                *library.get::<unsafe extern "C" fn(Handle, i32) -> i32>(b"cublasSetMathMode\0").ok()?,
                *library.get::<Gemm>(b"cublasGemmStridedBatchedEx\0").ok()?,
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
            0 => Ok(Self { handle: Lock::new(handle), gemm }),
            code => Err(failure("cublasSetMathMode", code)),
        })
    }

    /// Queues `count` products of factors that it [`takes`], whose lengths all fit in an i32.
    ///
    /// cuBLAS is column-major, so it is asked for the transposed product, with the factors exchanged.
    pub fn multiply(&self, stream: &Stream, [left, right]: &[Factor; 2], count: u64, product: &View) -> Result<()> {
        let Some(((flip_left, left_leading), (flip_right, right_leading))) = arrangement(left).zip(arrangement(right))
        else {
            return Err(Error::Argument("cuBLAS cannot read a factor with these strides".into()));
        };
        let (rows, columns, inner) = (left.outer as i32, right.outer as i32, left.inner as i32);
        let (single, double) = ([1f32, 0.0], [1f64, 0.0]);
        let (element, compute, [one, zero]): (_, _, [Scale; 2]) = match product.dtype {
            DType::Float64 => (REAL_64F, COMPUTE_64F, double.each_ref().map(|scale| ptr::from_ref(scale).cast())),
            dtype => {
                let element = if dtype == DType::Float16 { REAL_16F } else { REAL_32F };
                (element, COMPUTE_32F, single.each_ref().map(|scale| ptr::from_ref(scale).cast()))
            }
        };
        stream.foreign(&[&left.view.allocation, &right.view.allocation, &product.allocation], |_| {
            let handle = self.handle.lock();
            // SAFETY: the context is current, the scales are read before the call returns, and the
            // sizes and strides come from layouts that lie inside the allocations kept alive above.
            #[rustfmt::skip]
            let code = unsafe {
                (self.gemm)(
                    *handle, flip_right.into(), (!flip_left).into(), columns, rows, inner,
                    one, right.view.address(), element, right_leading, right.batch_stride,
                    left.view.address(), element, left_leading, left.batch_stride,
                    zero, product.address(), element, columns, i64::from(rows) * i64::from(columns),
                    count as i32, compute, DEFAULT_ALGORITHM,
                )
            };
            if code == 0 { Ok(()) } else { Err(failure("cublasGemmStridedBatchedEx", code)) }
        })
    }
}

//! What cuBLAS, cuFFT and cuSOLVER have in common: a copy for each context, and calls by name.

#![allow(unsafe_code)]

use std::sync::{Arc, OnceLock};

use sgc_cuda::libraries::{Library, Loaded};
use sgc_cuda::settings::Settings;
use sgc_cuda::{Context, DType, Error, Result, host, status};

/// A library, started in one context. Its handles last as long as that context's memory does.
pub trait Vendor: Sized + Send + Sync + 'static {
    const LIBRARY: Library;
    /// Its status for a failed allocation.
    const ALLOC_FAILED: i32;

    /// `None` if this copy does not suit the device. The context is current.
    fn start(library: Loaded) -> Result<Option<Self>>;

    /// It is loaded on first use. `None` if it is absent, as it always is on the CPU device.
    fn of(context: &Context) -> Result<Option<Arc<Self>>> {
        struct Started<T>(OnceLock<Option<Arc<T>>>);

        impl<T> Default for Started<T> {
            fn default() -> Self {
                Self(OnceLock::new())
            }
        }

        if !context.is_gpu() {
            return Ok(None);
        }
        let started = context.local::<Started<Self>>();
        if let Some(known) = started.0.get() {
            return Ok(known.clone());
        }
        let (settings, hardware) = (Settings::refresh(), context.target().hardware());
        let start = |library| context.with_raw(|| Self::start(library))?;
        let found = host::blocking(|| Loaded::first(Self::LIBRARY, &settings, hardware, start))??;
        Ok(started.0.get_or_init(|| found.map(Arc::new)).clone())
    }

    fn check(name: &str, code: i32) -> Result<()> {
        if code == 0 {
            return Ok(());
        }
        let (title, variable) = (Self::LIBRARY.title(), Self::LIBRARY.variable());
        let status = if code == Self::ALLOC_FAILED { status::OUT_OF_MEMORY } else { status::UNKNOWN };
        Err(Error::cuda(
            status,
            format!("{name} failed with {title} status {code}; {variable}=none does without {title}"),
        ))
    }

    /// # Safety
    /// As for [`sgc_cuda::libraries::Routine::call`], with the context current.
    unsafe fn call(library: &Loaded, name: &str, arguments: &[u64]) -> Result<()> {
        let missing = || Error::cuda(status::NOT_FOUND, format!("{} has no {name}", library.path.display()));
        // SAFETY: the caller promises it.
        Self::check(name, unsafe { library.routine(name).ok_or_else(missing)?.call(arguments) })
    }

    /// Calls a function that only makes a handle. `None` if it fails, but for want of memory.
    ///
    /// # Safety
    /// The function must take one pointer, and write no more than a word there. The context must be current.
    unsafe fn create(library: &Loaded, name: &str) -> Result<Option<u64>> {
        let mut handle = 0u64;
        // SAFETY: the caller promises it.
        match unsafe { Self::call(library, name, &[address_of(&mut handle)]) } {
            Err(error) if error.is_out_of_memory() => Err(error),
            outcome => Ok(outcome.ok().map(|()| handle)),
        }
    }
}

/// The argument for something on the host that a call reads or writes.
pub fn address_of<T>(value: &mut T) -> u64 {
    std::ptr::from_mut(value).expose_provenance() as u64
}

/// Its `cudaDataType`.
pub fn data_type(dtype: DType) -> Option<u64> {
    match dtype {
        DType::Float32 => Some(0),
        DType::Float64 => Some(1),
        DType::Float16 => Some(2),
        DType::Complex64 => Some(4),
        DType::Complex128 => Some(5),
        DType::BFloat16 => Some(14),
        _ => None,
    }
}

/// The letter of BLAS and LAPACK for a dtype of theirs.
pub fn letter(dtype: DType) -> char {
    match dtype {
        DType::Float32 => 'S',
        DType::Float64 => 'D',
        DType::Complex64 => 'C',
        _ => 'Z',
    }
}

//! cuSOLVER's handles, and calls of its routines.

#![allow(unsafe_code)]

use std::sync::Arc;

use sgc_cuda::libraries::{Library, Loaded};
use sgc_cuda::sync::Lock;
use sgc_cuda::{Allocation, DType, Error, Result, Stream, host, status};

use super::vendor::{Vendor, address_of, letter};

pub struct Solver {
    library: Loaded,
    /// A routine can take seconds, so each thread that runs one has handles of its own.
    idle: Lock<Vec<Handles>>,
}

#[derive(Clone, Copy)]
pub struct Handles {
    main: u64,
    /// The default options of the routines that take any dtype, and of the singular values by Jacobi's method.
    pub options: u64,
    pub jacobi_options: u64,
}

impl Vendor for Solver {
    const LIBRARY: Library = Library::Cusolver;
    const ALLOC_FAILED: i32 = 2;

    fn start(library: Loaded) -> Result<Option<Self>> {
        Ok(Handles::new(&library)?.map(|handles| Self { library, idle: Lock::new(vec![handles]) }))
    }
}

impl Handles {
    /// The context must be current.
    fn new(library: &Loaded) -> Result<Option<Self>> {
        let names = ["cusolverDnCreate", "cusolverDnCreateParams", "cusolverDnCreateGesvdjInfo"];
        // SAFETY: each takes a pointer to a handle.
        let [main, options, jacobi] = names.map(|name| unsafe { Solver::create(library, name) });
        Ok(main?.zip(options?).zip(jacobi?).map(|((main, options), jacobi_options)| Self {
            main,
            options,
            jacobi_options,
        }))
    }
}

impl Solver {
    /// Whether it has a routine that takes any dtype.
    pub fn has(&self, routine: &str) -> bool {
        self.library.routine(&format!("cusolverDn{routine}")).is_some()
    }

    /// Lends `work` a session on memory of `dtype`, and waits for what that has queued.
    pub fn session(&self, stream: &Stream, dtype: DType, work: impl FnOnce(&mut Session) -> Result<()>) -> Result<()> {
        // Some routines wait for the stream inside the driver, where no interrupt would reach them.
        stream.synchronize()?;
        let idle = self.idle.lock().pop();
        let new = || host::blocking(|| stream.context().with_raw(|| Handles::new(&self.library)))??;
        let handles = idle.map_or_else(new, |idle| Ok(Some(idle)))?;
        let handles = handles.ok_or_else(|| Error::cuda(status::UNKNOWN, "cuSOLVER could not make another handle"))?;
        let mut session = Session { solver: self, stream, dtype, handles, uses: Vec::new() };
        // SAFETY: it takes a stream.
        let outcome = unsafe { session.call("SetStream", &[stream.raw().0 as u64]) }.and_then(|()| work(&mut session));
        // If this is interrupted, the handles may still be at work, and are not used again.
        stream.synchronize()?;
        self.idle.lock().push(handles);
        outcome
    }
}

pub struct Session<'a> {
    solver: &'a Solver,
    pub stream: &'a Stream,
    pub dtype: DType,
    pub handles: Handles,
    /// All the device memory that its calls may name.
    pub uses: Vec<Arc<Allocation>>,
}

impl Session<'_> {
    pub fn has(&self, routine: &str) -> bool {
        self.solver.has(routine)
    }

    /// The name of a routine for this dtype, from those of its real and its complex form.
    pub fn typed(&self, real: &str, complex: &str) -> String {
        format!("{}{}", letter(self.dtype), if self.dtype.is_complex() { complex } else { real })
    }

    /// The address of new device memory.
    pub fn scratch(&mut self, bytes: u64) -> Result<u64> {
        let memory = Allocation::pooled(self.stream.context(), bytes.max(16))?;
        self.uses.push(memory.clone());
        Ok(memory.address())
    }

    /// # Safety
    /// The arguments must be those that follow the routine's handle, and may name no device memory but that of `uses`.
    pub unsafe fn call(&self, routine: &str, arguments: &[u64]) -> Result<()> {
        let (name, arguments) = (format!("cusolverDn{routine}"), [&[self.handles.main], arguments].concat());
        let uses: Vec<_> = self.uses.iter().collect();
        host::blocking(|| {
            // SAFETY: the caller promises it.
            self.stream.foreign(&uses, |_| unsafe { Solver::call(&self.solver.library, &name, &arguments) })
        })?
    }

    /// The address and the number of elements of a typed routine's working memory.
    ///
    /// # Safety
    /// As for [`Self::call`], with the arguments before and after that number in the routine's `_bufferSize`.
    pub unsafe fn workspace(&mut self, routine: &str, before: &[u64], after: &[u64]) -> Result<[u64; 2]> {
        let mut length = 0u32;
        // SAFETY: the caller promises it.
        unsafe { self.call(&format!("{routine}_bufferSize"), &[before, &[address_of(&mut length)], after].concat()) }?;
        if i32::try_from(length).is_err() {
            return Err(Error::Range(format!("the matrix is too large for cuSOLVER's {routine}")));
        }
        Ok([self.scratch(u64::from(length) * self.dtype.size() as u64)?, length.into()])
    }

    /// The four arguments for the working memory of a routine that takes any dtype, and the host's share of it, which
    /// must outlive the calls.
    ///
    /// # Safety
    /// As for [`Self::workspace`], around the two sizes.
    pub unsafe fn workspaces(&mut self, routine: &str, before: &[u64], after: &[u64]) -> Result<([u64; 4], Vec<u128>)> {
        let (mut on_device, mut on_host) = (0u64, 0u64);
        let sizes = [address_of(&mut on_device), address_of(&mut on_host)];
        // SAFETY: the caller promises it.
        unsafe { self.call(&format!("{routine}_bufferSize"), &[before, &sizes, after].concat()) }?;
        let mut room = vec![0u128; on_host as usize / 16 + 1];
        Ok(([self.scratch(on_device)?, on_device, room.as_mut_ptr().expose_provenance() as u64, on_host], room))
    }
}

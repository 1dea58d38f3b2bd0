//! NVIDIA's run-time compiler, loaded by path.
#![allow(unsafe_code)]

use std::ffi::{CStr, CString, OsString, c_char, c_int, c_void};
use std::os::unix::ffi::OsStrExt;
use std::path::PathBuf;
use std::ptr;

use super::locate::Installation;
use super::output::Output;
use crate::fork::LongSection;
use crate::libraries::{Library, Loaded};
use crate::sync::Lock;
use crate::{Error, Result, status};

type Handle = *mut c_void;
type Strings = *const *const c_char;
/// The pair of calls that give the size of one of a program's results, and then its bytes.
type Getter = (unsafe extern "C" fn(Handle, *mut usize) -> c_int, unsafe extern "C" fn(Handle, *mut u8) -> c_int);

const OUT_OF_MEMORY: c_int = 1;
const COMPILATION_FAILED: c_int = 6;

/// NVRTC recurses as deeply as the source nests, and a Ruby thread's or fiber's stack is small.
const STACK_BYTES: usize = 256 << 20;

pub struct Nvrtc {
    pub version: (i32, i32),
    /// The compute capabilities that it knows, as 90 for 9.0.
    pub architectures: Vec<i32>,
    error_string: unsafe extern "C" fn(c_int) -> *const c_char,
    create: unsafe extern "C" fn(*mut Handle, *const c_char, *const c_char, c_int, Strings, Strings) -> c_int,
    destroy: unsafe extern "C" fn(*mut Handle) -> c_int,
    add_name: unsafe extern "C" fn(Handle, *const c_char) -> c_int,
    compile: unsafe extern "C" fn(Handle, c_int, Strings) -> c_int,
    lowered_name: unsafe extern "C" fn(Handle, *const c_char, *mut *const c_char) -> c_int,
    log: Getter,
    ptx: Getter,
    cubin: Getter,
}

pub struct Request<'a> {
    pub name: &'a str,
    pub text: &'a [u8],
    /// Headers held in memory, which hide files of the same name: the name, then the text.
    pub headers: &'a [(String, Vec<u8>)],
    pub options: &'a [OsString],
    /// Expressions that name kernels or variables, which are instantiated.
    pub names: &'a [String],
}

impl Nvrtc {
    /// Loads the library once. It is never unloaded, since its threads' destructors point into it.
    pub fn load(installation: &Installation) -> Result<&'static Self> {
        static LOADED: Lock<Vec<(PathBuf, &'static Nvrtc)>> = Lock::new(Vec::new());

        let path = &installation.library;
        let loaded = LOADED.lock().iter().find(|(known, _)| known == path).map(|(_, nvrtc)| *nvrtc);
        if let Some(nvrtc) = loaded {
            return Ok(nvrtc);
        }
        let nvrtc = Self::open(installation).map_err(|cause| {
            let advice = "`sgc-cuda install-nvrtc` installs a working one, and SGC_NVRTC can name another";
            let message = format!("NVRTC at {} does not load ({cause}); {advice}", path.display());
            Error::cuda(status::SHARED_OBJECT_INIT_FAILED, message)
        })?;
        let nvrtc = &*Box::leak(Box::new(nvrtc));
        LOADED.lock().push((path.clone(), nvrtc));
        Ok(nvrtc)
    }

    fn open(installation: &Installation) -> Result<Self, String> {
        fn get<F: Copy>(library: &Loaded, name: &str) -> Result<F, String> {
            // SAFETY: each caller's `F` is the function's type in nvrtc.h.
            unsafe { library.symbol(name) }
        }

        let library = &Loaded::open(Library::Nvrtc, &installation.copy())?;
        let _no_fork = LongSection::enter();
        let getter = |what: &str| -> Result<Getter, String> {
            Ok((get(library, &format!("nvrtcGet{what}Size"))?, get(library, &format!("nvrtcGet{what}"))?))
        };
        let get_version: unsafe extern "C" fn(&mut c_int, &mut c_int) -> c_int = get(library, "nvrtcVersion")?;
        let get_count: unsafe extern "C" fn(&mut c_int) -> c_int = get(library, "nvrtcGetNumSupportedArchs")?;
        let get_architectures: unsafe extern "C" fn(*mut c_int) -> c_int = get(library, "nvrtcGetSupportedArchs")?;
        let (mut version, mut count) = ((0, 0), 0);
        // SAFETY: it writes two integers.
        unsafe { get_version(&mut version.0, &mut version.1) };
        // SAFETY: it writes one integer.
        unsafe { get_count(&mut count) };
        let mut architectures = vec![0; count.max(0) as usize];
        // SAFETY: it writes as many integers as it has just said.
        unsafe { get_architectures(architectures.as_mut_ptr()) };
        Ok(Self {
            version,
            architectures,
            error_string: get(library, "nvrtcGetErrorString")?,
            create: get(library, "nvrtcCreateProgram")?,
            destroy: get(library, "nvrtcDestroyProgram")?,
            add_name: get(library, "nvrtcAddNameExpression")?,
            compile: get(library, "nvrtcCompileProgram")?,
            lowered_name: get(library, "nvrtcGetLoweredName")?,
            log: getter("ProgramLog")?,
            ptx: getter("PTX")?,
            cubin: getter("CUBIN")?,
        })
    }

    /// Runs the compiler. A fault of the source or the options is an output that has not `succeeded`.
    pub fn compile(&self, request: &Request) -> Result<Output> {
        // A child forked in the middle of NVRTC's work would find its locks held for ever.
        let _no_fork = LongSection::enter();
        std::thread::scope(|scope| {
            let builder = std::thread::Builder::new().name("nvrtc".into()).stack_size(STACK_BYTES);
            let thread = builder.spawn_scoped(scope, || Unit::create(self, request)?.compile(request));
            let refused = |cause| Error::cuda(status::OUT_OF_MEMORY, format!("no thread for NVRTC: {cause}"));
            thread.map_err(refused)?.join().unwrap_or_else(|panic| std::panic::resume_unwind(panic))
        })
    }

    fn describe(&self, code: c_int) -> String {
        // SAFETY: it takes any code.
        let name = unsafe { (self.error_string)(code) };
        // SAFETY: it gives a static string, for unknown codes too.
        unsafe { CStr::from_ptr(name) }.to_string_lossy().into_owned()
    }

    fn check(&self, call: &str, code: c_int) -> Result<()> {
        let status = if code == OUT_OF_MEMORY { status::OUT_OF_MEMORY } else { status::UNKNOWN };
        if code == 0 { Ok(()) } else { Err(Error::cuda(status, format!("{call} failed: {}", self.describe(code)))) }
    }
}

fn c_string(bytes: &[u8]) -> Result<CString> {
    CString::new(bytes).map_err(|_| Error::Argument("NVRTC cannot take text with a NUL in it".into()))
}

/// An array of C strings.
struct Array {
    pointers: Vec<*const c_char>,
    _strings: Vec<CString>,
}

impl Array {
    fn new<'a>(items: impl Iterator<Item = &'a [u8]>) -> Result<Self> {
        let strings = items.map(c_string).collect::<Result<Vec<_>>>()?;
        Ok(Self { pointers: strings.iter().map(|string| string.as_ptr()).collect(), _strings: strings })
    }

    fn count(&self) -> c_int {
        self.pointers.len().try_into().unwrap_or(c_int::MAX)
    }
}

/// An `nvrtcProgram`.
struct Unit<'a> {
    nvrtc: &'a Nvrtc,
    handle: Handle,
}

impl<'a> Unit<'a> {
    fn create(nvrtc: &'a Nvrtc, request: &Request) -> Result<Self> {
        let (text, name) = (c_string(request.text)?, c_string(request.name.as_bytes())?);
        let names = Array::new(request.headers.iter().map(|(name, _)| name.as_bytes()))?;
        let texts = Array::new(request.headers.iter().map(|(_, text)| text.as_slice()))?;
        let (count, texts_at, names_at) = (names.count(), texts.pointers.as_ptr(), names.pointers.as_ptr());
        let mut handle = ptr::null_mut();
        // SAFETY: both arrays hold `count` C strings, and NVRTC copies all that it is given.
        let code = unsafe { (nvrtc.create)(&mut handle, text.as_ptr(), name.as_ptr(), count, texts_at, names_at) };
        nvrtc.check("nvrtcCreateProgram", code)?;
        Ok(Self { nvrtc, handle })
    }

    fn compile(&self, request: &Request) -> Result<Output> {
        let names = Array::new(request.names.iter().map(|name| name.as_bytes()))?;
        for &name in &names.pointers {
            // SAFETY: the program is alive and not yet compiled, and `name` is a C string.
            self.nvrtc.check("nvrtcAddNameExpression", unsafe { (self.nvrtc.add_name)(self.handle, name) })?;
        }
        let options = Array::new(request.options.iter().map(|option| option.as_bytes()))?;
        // SAFETY: the program is alive, and the array holds that many C strings.
        let code = unsafe { (self.nvrtc.compile)(self.handle, options.count(), options.pointers.as_ptr()) };
        let log = String::from_utf8_lossy(&self.fetch(self.nvrtc.log)?).trim_end_matches(['\0', '\n', ' ']).to_owned();
        match code {
            0 => {}
            OUT_OF_MEMORY => self.nvrtc.check("nvrtcCompileProgram", code)?,
            COMPILATION_FAILED if !log.is_empty() => return Ok(Output { log, ..Output::default() }),
            _ => return Ok(Output { log: format!("{log}\n{}", self.nvrtc.describe(code)), ..Output::default() }),
        }
        let named = request.names.iter().zip(&names.pointers);
        let lowered = named.filter_map(|(name, &pointer)| Some((name.clone(), self.lowered(pointer)?))).collect();
        Ok(Output {
            succeeded: true,
            log,
            ptx: self.fetch(self.nvrtc.ptx)?,
            cubin: self.fetch(self.nvrtc.cubin)?,
            lowered,
        })
    }

    fn lowered(&self, name: *const c_char) -> Option<String> {
        let mut symbol = ptr::null();
        // SAFETY: the program is compiled, and `name` is a C string that was added to it.
        let code = unsafe { (self.nvrtc.lowered_name)(self.handle, name, &mut symbol) };
        // SAFETY: on success `symbol` is a C string that lives as long as the program.
        (code == 0 && !symbol.is_null()).then(|| unsafe { CStr::from_ptr(symbol) }.to_string_lossy().into_owned())
    }

    fn fetch(&self, (get_size, get): Getter) -> Result<Vec<u8>> {
        let mut size = 0;
        // SAFETY: the program is alive.
        self.nvrtc.check("reading NVRTC's result", unsafe { get_size(self.handle, &mut size) })?;
        let mut bytes = vec![0; size];
        if size > 0 {
            // SAFETY: it writes as many bytes as it has just said.
            self.nvrtc.check("reading NVRTC's result", unsafe { get(self.handle, bytes.as_mut_ptr()) })?;
        }
        Ok(bytes)
    }
}

impl Drop for Unit<'_> {
    fn drop(&mut self) {
        // SAFETY: the program is alive, and nothing points into it any more.
        unsafe { (self.nvrtc.destroy)(&mut self.handle) };
    }
}

//! Loading a library, and calling it.

#![allow(unsafe_code)]

use std::path::PathBuf;

use super::names::Library;
use super::search::{Found, Hardware, find, matching};
use crate::fork::LongSection;
use crate::settings::Settings;
use crate::sync::Lock;
use crate::{Error, Result, host, status};

const MOST_ARGUMENTS: usize = 24;

/// A library that stays loaded, as it leaves exit handlers and threads behind.
#[derive(Clone)]
pub struct Loaded {
    code: &'static libloading::Library,
    pub path: PathBuf,
}

/// A function that takes only integers and pointers, and gives a status.
///
/// On the 64-bit systems that the gem runs on, each such argument has a register or a stack slot of one word, and a
/// function ignores any beyond its own. So one type serves the whole of cuBLAS, cuFFT and cuSOLVER.
#[derive(Clone, Copy)]
pub struct Routine(Widest);

#[rustfmt::skip]
type Widest = unsafe extern "C" fn(
    u64, u64, u64, u64, u64, u64, u64, u64, u64, u64, u64, u64,
    u64, u64, u64, u64, u64, u64, u64, u64, u64, u64, u64, u64,
) -> i32;

impl Loaded {
    /// The error is the system's reason.
    pub fn open(library: Library, Found { path, major }: &Found) -> Result<Self, String> {
        fn open(path: &PathBuf) -> Result<&'static libloading::Library, String> {
            // SAFETY: these are NVIDIA's libraries, whose initialisers ask nothing of the caller.
            let code = unsafe { libloading::Library::new(path) }.map_err(|error| reason(&error))?;
            Ok(Box::leak(Box::new(code)))
        }

        let _no_fork = LongSection::enter();
        for pattern in library.companions(*major) {
            // If one that is needed does not load, the library itself says so.
            matching(&path.with_file_name(""), &pattern).iter().for_each(|companion| drop(open(companion)));
        }
        Ok(Self { code: open(path)?, path: path.clone() })
    }

    /// What `start` makes of the first copy that suits the hardware, loads, and that it does not pass over.
    /// It is an error if the library's variable names no such copy.
    pub fn first<T>(
        library: Library,
        settings: &Settings,
        hardware: Option<Hardware>,
        mut start: impl FnMut(Self) -> Result<Option<T>>,
    ) -> Result<Option<T>> {
        if library.is_turned_off(settings) {
            return Ok(None);
        }
        let suits = |copy: &Found| hardware.is_none_or(|hardware| hardware.objection_to(copy.major).is_none());
        let mut cause = String::new();
        for copy in find(library, settings, hardware).take_while(suits) {
            match Self::open(library, &copy).map(&mut start) {
                Ok(Ok(None)) => {}
                Ok(started) => return started,
                Err(reason) => cause = format!(" ({reason})"),
            }
        }
        let Some(chosen) = library.chosen(settings) else { return Ok(None) };
        let (variable, title) = (library.variable(), library.title());
        let message = format!(
            "{variable} is {chosen:?}, where there is no {title} of CUDA 12 or 13 that runs on this device{cause}; \
             name the library or its folder, or unset it"
        );
        Err(Error::cuda(status::SHARED_OBJECT_INIT_FAILED, message))
    }

    /// # Safety
    /// `F` must be the function's type.
    pub unsafe fn symbol<F: Copy>(&self, name: &str) -> Result<F, String> {
        // SAFETY: the caller vouches for the type, and the library stays loaded.
        unsafe { self.code.get::<F>(name) }.map(|function| *function).map_err(|error| reason(&error))
    }

    /// A function of this library, or of one that it depends on.
    pub fn routine(&self, name: &str) -> Option<Routine> {
        // SAFETY: only `Routine::call` uses it, whose caller vouches for the arguments.
        unsafe { self.symbol(name) }.ok().map(Routine)
    }
}

fn reason(error: &libloading::Error) -> String {
    std::error::Error::source(error).map_or(error.to_string(), ToString::to_string)
}

impl Routine {
    /// # Safety
    /// These must be the function's arguments, each an integer or an address, and must meet its contract.
    pub unsafe fn call(self, arguments: &[u64]) -> i32 {
        let mut words = [0; MOST_ARGUMENTS];
        words[..arguments.len()].copy_from_slice(arguments);
        let [a, b, c, d, e, f, g, h, i, j, k, l, m, n, o, p, q, r, s, t, u, v, w, x] = words;
        // SAFETY: the caller promises it, and the type's documentation says why more words do no harm.
        unsafe { (self.0)(a, b, c, d, e, f, g, h, i, j, k, l, m, n, o, p, q, r, s, t, u, v, w, x) }
    }
}

/// Says how to install a library, and what happens without it. It says so once in a process, unless that was asked for.
pub fn say_once(library: Library, consequence: &str) -> Result<()> {
    static SAID: Lock<[bool; Library::ALL.len()]> = Lock::new([false; Library::ALL.len()]);

    let has_said = std::mem::replace(&mut SAID.lock()[library as usize], true);
    if has_said || library.is_turned_off(&crate::settings()) {
        return Ok(());
    }
    let (name, title, variable) = (library.name(), library.title(), library.variable());
    host::warn(&format!(
        "sgc-ruby-cuda: {consequence}, which is slower, since {title} is missing or too old. \
         `sgc-cuda install {name}` installs it, and {variable}=none turns this message off."
    ))
}

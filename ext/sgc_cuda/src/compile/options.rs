//! The options that a compiler is given, and the checks on what a user may put in them.

use std::ffi::OsString;
use std::path::PathBuf;

use super::source::{Compiler, Source};
use super::target::Architecture;
use crate::{Error, Result};

pub const LINES: [&str; 4] = ["-lineinfo", "--generate-line-info", "-G", "--device-debug"];
pub const ARCHITECTURE: [&str; 2] = ["-arch", "--gpu-architecture"];
const MAX_NAME_BYTES: usize = 4096;
const MAX_SPLIT_THREADS: u32 = 256;

/// Refuses what NVRTC would silently cut short or misread.
pub fn check(source: &Source) -> Result<()> {
    let one_line = |what: &str, text: &str| match text.contains(['\0', '\n', '\r']) {
        true => Err(Error::Argument(format!("{what} cannot contain a NUL or a line break: {text:?}"))),
        false => Ok(()),
    };
    one_line("a source's name", &source.name)?;
    if source.name.len() > MAX_NAME_BYTES || source.name.contains('"') {
        return Err(Error::Argument(format!(
            "a source's name has at most {MAX_NAME_BYTES} bytes, and no double quote"
        )));
    }
    source.options.iter().try_for_each(|option| one_line("an option", option))?;
    if source.compiler == Compiler::Nvrtc {
        check_fatal_options(source)?;
    }
    source.include_paths.iter().try_for_each(|path| one_line("an include path", &path.to_string_lossy()))?;
    for name in &source.instantiate {
        one_line("a name to instantiate", name)?;
        if name.trim().is_empty() {
            return Err(Error::Argument("a name to instantiate cannot be empty".into()));
        }
    }
    for (name, value) in &source.defines {
        one_line("a macro's name", name)?;
        one_line("a macro's value", value.as_deref().unwrap_or_default())?;
        let identifier = name.split('(').next().unwrap_or_default();
        let is_letter = |c: char| c.is_alphabetic() || c == '_';
        if !identifier.starts_with(is_letter) || !identifier.chars().all(|c| is_letter(c) || c.is_ascii_digit()) {
            return Err(Error::Argument(format!("{name:?} is not a name that a macro can have")));
        }
    }
    if let Some(at) = source.text.iter().position(|&byte| byte == 0) {
        let line = 1 + source.text[..at].iter().filter(|&&byte| byte == b'\n').count();
        let log = format!(
            "{}({line}): error: the source has a NUL byte, which would cut it short; is it UTF-16?",
            source.name
        );
        return Err(Error::Compile { message: format!("could not compile {}:\n{log}", source.name), log });
    }
    Ok(())
}

/// Refuses the options on which NVRTC ends the process instead of failing.
fn check_fatal_options(source: &Source) -> Result<()> {
    for option in source.options.iter().map(|option| option.trim()) {
        let flag = flag_of(option).trim_start_matches('-');
        let fault = if flag.starts_with('X') && flag != "Xptxas" {
            "goes unchecked to the compiler's internals, which can end the process"
        } else if flag == "fdevice-time-trace" {
            "ends the process if its file cannot be written; use nvcc to profile the compiler"
        } else if option.ends_with('=') && !option.starts_with("-D") && flag != "define-macro" {
            "needs a value after the ="
        } else {
            continue;
        };
        return Err(Error::Argument(format!("the option {option:?} {fault}")));
    }
    let mut threads = values(source, &["-split-compile", "--split-compile"]).into_iter();
    match threads.find(|count| !count.parse().is_ok_and(|count: u32| count <= MAX_SPLIT_THREADS)) {
        Some(count) => {
            Err(Error::Argument(format!("-split-compile takes 0 to {MAX_SPLIT_THREADS} threads, not {count:?}")))
        }
        None => Ok(()),
    }
}

fn flag_of(option: &str) -> &str {
    option.trim().split(['=', ' ']).next().unwrap_or_default()
}

/// The values that the user's options give to a flag, as `-Idir`, `-I dir`, `--include-path=dir` and so on.
pub fn values<'a>(source: &'a Source, flags: &[&str]) -> Vec<&'a str> {
    let mut options = source.options.iter().map(|option| option.trim());
    let mut found = Vec::new();
    while let Some(option) = options.next() {
        let takes = |flag: &&str| {
            option.strip_prefix(flag).filter(|rest| flag.len() == 2 || rest.is_empty() || rest.starts_with(['=', ' ']))
        };
        match flags.iter().find_map(takes) {
            Some("") => found.extend(options.next()),
            Some(rest) => found.push(rest.trim_start_matches(['=', ' ']).trim_matches('"')),
            None => {}
        }
    }
    found
}

pub fn gives(source: &Source, flags: &[&str]) -> bool {
    source.options.iter().any(|option| flags.contains(&flag_of(option)))
}

/// The user's options, but for those that choose an architecture, and their values.
pub fn without_architecture(source: &Source) -> impl Iterator<Item = &String> {
    let chooses =
        |option: &str| ARCHITECTURE.iter().chain(&["-gencode", "--generate-code"]).any(|flag| *flag == option);
    let previous = std::iter::once("").chain(source.options.iter().map(String::as_str));
    let kept =
        source.options.iter().zip(previous).filter(move |(own, before)| !chooses(flag_of(own)) && !chooses(before));
    kept.map(|(option, _)| option)
}

/// Our options for NVRTC, but for those that the user sets, and then the user's.
pub fn assemble<'a>(
    source: &Source,
    architecture: Architecture,
    directories: impl Iterator<Item = &'a PathBuf>,
    version: (i32, i32),
) -> Vec<OsString> {
    let given = |flags: &[&str]| gives(source, flags);
    let mut options: Vec<OsString> = Vec::new();
    if !given(&ARCHITECTURE) {
        options.push(format!("-arch={architecture}").into());
    }
    if architecture.is_of_cpu() && !given(&LINES) {
        options.push("-lineinfo".into());
    }
    // NVRTC would change the whole process's stack limit; it gets a large stack of its own instead.
    if !given(&["-modify-stack-limit", "--modify-stack-limit"]) {
        options.push("-modify-stack-limit=false".into());
    }
    // NVRTC's own cache initialises the driver, after which a forked child could not use a GPU.
    if version >= (12, 9) && !given(&["-no-cache", "--no-cache"]) {
        options.push("-no-cache".into());
    }
    options.extend(source.defines.iter().map(|(name, value)| match value {
        Some(value) => format!("-D{name}={value}").into(),
        None => format!("-D{name}").into(),
    }));
    options.extend(directories.map(|path| OsString::from_iter(["-I".as_ref(), path.as_os_str()])));
    options.extend(source.options.iter().map(OsString::from));
    options
}

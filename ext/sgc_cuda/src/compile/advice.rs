//! The error of a failed compile, with what to do about it.

use super::source::{Compiler, Source};
use crate::Error;

/// The most lines of the log that an error's message shows, and as many where the first error says all.
const MESSAGE_LINES: usize = 60;
const SHORT_LINES: usize = 3;

const USE_NVCC: &str = "compile it with compiler: :nvcc, which `sgc-cuda install nvcc` fetches";

/// The header that a compiler could not find.
fn missing_header(log: &str) -> Option<&str> {
    let of_nvrtc = || log.split_once("open source file \"")?.1.split('"').next();
    of_nvrtc()
        .or_else(|| log.split_once(": No such file or directory")?.0.rsplit_once("fatal error: ").map(|(_, name)| name))
}

fn library_of(header: &str) -> Option<&'static str> {
    ["cublas", "cufft", "cusolver"].into_iter().find(|library| header.starts_with(library))
}

fn is_of_host(header: &str) -> bool {
    const OF_C: [&str; 9] =
        ["unistd.h", "omp.h", "pthread.h", "ctype.h", "errno.h", "fcntl.h", "getopt.h", "malloc.h", "memory.h"];
    OF_C.contains(&header)
        || header == "cuda_profiler_api.h"
        || library_of(header).is_some()
        || !header.contains(['.', '/'])
        || ["sys/", "bits/"].iter().any(|it| header.starts_with(it))
}

/// The line of NVRTC's log that shows code for the host.
fn host_code(log: &str) -> Option<usize> {
    const SIGNS: [&str; 4] =
        ["not allowed in JIT mode", "-default-device", "not supported when compiling with NVRTC", "<<<"];
    let shows = |line: &str| {
        let is_error = line.contains("error");
        (is_error && SIGNS.iter().any(|sign| line.contains(sign))) || missing_header(line).is_some_and(is_of_host)
    };
    log.lines().position(shows)
}

/// Whether no other architecture or definition could make it compile.
pub fn is_hopeless(log: &str) -> bool {
    host_code(log).is_some() || missing_header(log).is_some()
}

pub fn failure(log: String, source: &Source, has_headers: bool) -> Error {
    let host_code = host_code(&log).filter(|_| source.compiler == Compiler::Nvrtc);
    let (first, count) = host_code.map_or((0, MESSAGE_LINES), |first| (first, SHORT_LINES));
    let shown = log.lines().skip(first).take(count).take_while(|line| host_code.is_none() || !line.is_empty());
    let mut lines: Vec<String> = shown.map(|line| line.chars().take(400).collect()).collect();
    if host_code.is_some() {
        // The rest of NVRTC's message advises a flag that turns the host's code into more errors.
        if let Some((place, _)) = lines[0].split_once(": error: ").filter(|_| lines[0].contains("JIT mode")) {
            lines[0] = format!("{place}: error: this is code for the host");
        }
        lines.push(format!("NVRTC takes only device code. If kernels use this, mark it __device__; if the file has host code, {USE_NVCC}."));
    } else {
        lines.extend(log.lines().nth(count).map(|_| "... (the exception's #log has the rest)".into()));
        lines.extend(advice(&log, source.compiler, has_headers));
    }
    Error::Compile { message: format!("could not compile {}:\n{}", source.name, lines.join("\n")), log }
}

fn advice(log: &str, compiler: Compiler, has_headers: bool) -> Option<String> {
    const OPTIONAL_HEADERS: [&str; 4] = ["nv/", "crt/", "cuda/", "cub/"];

    if let Some(library) = missing_header(log).and_then(library_of).filter(|_| compiler == Compiler::Nvcc) {
        return Some(format!("`sgc-cuda install {library}` installs that header."));
    }
    Some(match missing_header(log) {
        Some(name) if name.starts_with("curand") => "`sgc-cuda install curand` installs cuRAND's headers.".into(),
        Some(name)
            if compiler == Compiler::Nvrtc
                && (OPTIONAL_HEADERS.iter().any(|it| name.starts_with(it))
                    || (name.starts_with("cu") && !has_headers)) =>
        {
            "Some of CUDA's headers are missing; `sgc-cuda install-nvrtc` installs them.".into()
        }
        Some(_) if compiler == Compiler::Nvrtc => {
            format!("include_paths: takes the folders to search. If it is a header for the host, {USE_NVCC}.")
        }
        Some(_) => "include_paths: takes the folders to search.".into(),
        None if log.contains('\u{a0}') => {
            "The source has a no-break space (U+00A0), as text copied from a web page may; use a plain one.".into()
        }
        None if log.contains("requires separate compilation") => {
            "A kernel that launches others runs only on a GPU. Give the file and libcudadevrt.a to CUModule.link_files."
                .into()
        }
        None if log.contains("class \"cudaDeviceProp\" has no member") => {
            "CUDA 13 removed that field; `sgc-cuda install nvcc --version 12` installs a compiler that has it.".into()
        }
        None if log.contains("host compiler") || log.contains("cc1plus") => {
            "nvcc needs a C++ compiler that it supports. Install g++, or name one with options: [\"-ccbin=PATH\"]."
                .into()
        }
        None => return None,
    })
}

//! Finding NVRTC and the CUDA headers that go with it, without loading anything.

use std::os::unix::fs::MetadataExt;
use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::{env, fs};

use super::nvrtc::Nvrtc;
use super::{Target, fork_gate};
use crate::sync::Lock;
use crate::{Error, Result, host, status};

const MAJORS: [i32; 2] = [13, 12];
const NAMES: [&str; 2] = ["libnvrtc.so.13", "libnvrtc.so.12"];
/// Where libraries lie below a toolkit, a conda environment, or a folder of Python packages. `*` is any ending.
const LIBRARY_FOLDERS: [&str; 8] = [
    "",
    "lib64",
    "lib",
    "nvidia/cu*/lib",
    "lib/python3*/site-packages/nvidia/cu*/lib",
    "lib/python3*/dist-packages/nvidia/cu*/lib",
    "lib/*-linux-gnu",
    "targets/*/lib",
];
/// Where headers lie, seen from the library's folder.
const HEADER_FOLDERS: [&str; 8] = [
    "../include",
    "../include/cccl",
    "../targets/*/include",
    "../targets/*/include/cccl",
    "../../cuda_runtime/include",
    "../../cuda_cccl/include",
    "../../cuda_nvcc/include",
    "../../include",
];
/// A folder of CUDA's headers has one of these.
const LANDMARKS: [&str; 3] = ["cuda_fp16.h", "nv/target", "crt/mma.h"];

/// One copy of NVRTC. Its `Debug` form identifies the compiler in the cache's keys.
#[derive(Debug)]
pub struct Installation {
    pub library: PathBuf,
    pub header_directories: Vec<PathBuf>,
    major: i32,
    _stamp: Stamp,
}

/// A file's size and time of change.
pub(super) type Stamp = (u64, i64, i64);

pub(super) fn stamp(metadata: &fs::Metadata) -> Stamp {
    (metadata.len(), metadata.mtime(), metadata.mtime_nsec())
}

/// A variable that is set and not empty.
pub(super) fn variable(name: &str) -> Option<PathBuf> {
    env::var_os(name).filter(|value| !value.is_empty()).map(PathBuf::from)
}

/// The gem's folder below an XDG base directory, whose default lies in the user's home.
pub(super) fn own_directory(base: &str, default: &str) -> Option<PathBuf> {
    let base = variable(base).filter(|path| path.is_absolute()).or_else(|| Some(env::home_dir()?.join(default)))?;
    Some(base.join("sgc-ruby-cuda"))
}

impl Installation {
    /// The first copy that suits the target, or else the first of all. A process keeps to what it has found.
    pub fn find(target: Target) -> Result<Arc<Self>> {
        static FOUND: Lock<Vec<(i32, Arc<Installation>)>> = Lock::new(Vec::new());

        let newest = newest_major(target);
        let found = FOUND.lock().iter().find(|(major, _)| *major == newest).map(|(_, found)| found.clone());
        if let Some(found) = found {
            return Ok(found);
        }
        let chosen = variable("SGC_NVRTC");
        let roots = chosen.clone().map_or_else(roots, |root| vec![root]);
        let all = || roots.iter().flat_map(|root| Self::below(root));
        let mut found =
            all().find(|found| found.major <= newest).or_else(|| all().next()).ok_or_else(|| missing(chosen))?;
        // The NVRTC package has no headers, but another package of the same CUDA may.
        if !found.has_headers()
            && let Some(other) = all().find(|other| other.major == found.major && other.has_headers())
        {
            found.header_directories = other.header_directories;
        }
        let found = Arc::new(found);
        FOUND.lock().push((newest, found.clone()));
        Ok(found)
    }

    /// Loads the library to ask its version.
    pub fn version(&self) -> Result<(i32, i32)> {
        fork_gate::install();
        host::blocking(|| Ok(Nvrtc::load(self)?.version))?
    }

    /// Whether `cuda_fp16.h` and the runtime's other headers were found.
    pub fn has_headers(&self) -> bool {
        self.header_directories.iter().any(|directory| directory.join(LANDMARKS[0]).is_file())
    }

    /// The library of built-in functions that lies beside NVRTC.
    pub(super) fn builtins(&self) -> Vec<PathBuf> {
        expand(&self.library.with_file_name(""), &format!("libnvrtc-builtins.so.{}.*", self.major))
    }

    fn below(root: &Path) -> impl Iterator<Item = Self> {
        libraries_below(root, &NAMES).into_iter().filter_map(|path| Self::at(&path))
    }

    fn at(path: &Path) -> Option<Self> {
        let metadata = fs::metadata(path).ok().filter(fs::Metadata::is_file)?;
        // A package manager may link the library from a store, where the headers are not beside it.
        let folder = std::path::absolute(path).ok()?.parent()?.canonicalize().ok()?;
        let real = path.canonicalize().ok()?;
        let is_major =
            |major: &i32| [path, &real].iter().any(|path| path.to_string_lossy().contains(&format!(".so.{major}")));
        let major = MAJORS.into_iter().find(is_major)?;
        let beside_builtins = !expand(&folder, "libnvrtc-builtins.so*").is_empty();
        let library = if beside_builtins { folder.join(path.file_name()?) } else { real.clone() };

        let mut header_directories = Vec::new();
        for base in [&folder, real.parent()?] {
            let near = HEADER_FOLDERS.iter().flat_map(|pattern| expand(base, pattern));
            for directory in near.filter_map(|directory| directory.canonicalize().ok()) {
                if LANDMARKS.iter().any(|name| directory.join(name).is_file())
                    && !header_directories.contains(&directory)
                {
                    header_directories.push(directory);
                }
            }
        }
        Some(Self { library, header_directories, major, _stamp: stamp(&metadata) })
    }
}

/// CUDA 13 dropped the cards before 7.5, and a driver loads no machine code of a later major version than its own.
fn newest_major(target: Target) -> i32 {
    let old_driver = || crate::driver().and_then(|driver| driver.version()).is_ok_and(|version| version < 13_000);
    match target {
        Target::Gpu { major, minor } if (major, minor) < (7, 5) || old_driver() => 12,
        _ => 13,
    }
}

/// The files with these names wherever NVRTC is looked for, or only where the variable points, best first.
pub fn find_library(variable_name: &str, names: &[&str]) -> Vec<PathBuf> {
    let roots = variable(variable_name).map_or_else(roots, |root| vec![root]);
    roots.iter().flat_map(|root| libraries_below(root, names)).collect()
}

/// The files with these names in the folders of libraries below `root`, or `root` itself if it is a file.
fn libraries_below(root: &Path, names: &[&str]) -> Vec<PathBuf> {
    let folders: Vec<_> = LIBRARY_FOLDERS.iter().flat_map(|folder| expand(root, folder)).collect();
    let named = names.iter().flat_map(|name| folders.iter().map(move |folder| folder.join(name)));
    std::iter::once(root.to_owned()).chain(named).filter(|path| path.is_file()).collect()
}

/// The places to search, in order: the gem's own, those that the environment names, the system's, and Python's.
fn roots() -> Vec<PathBuf> {
    let listed = |name| env::var_os(name).map_or(Vec::new(), |list| env::split_paths(&list).collect());
    let absolute = |name| listed(name).into_iter().filter(|path| path.is_absolute());
    let prefixes = |program: &'static str| {
        absolute("PATH").filter(move |bin| bin.join(program).is_file()).filter_map(|bin| Some(bin.parent()?.to_owned()))
    };
    let configured = expand(Path::new("/etc/ld.so.conf.d"), "*.conf").into_iter().flat_map(fs::read_to_string);

    let mut roots = Vec::from_iter(own_directory("XDG_DATA_HOME", ".local/share").map(|own| own.join("nvrtc")));
    roots.extend(["CUDA_HOME", "CUDA_PATH", "CONDA_PREFIX", "VIRTUAL_ENV"].into_iter().filter_map(variable));
    roots.extend(absolute("LD_LIBRARY_PATH").chain(prefixes("nvcc")));
    roots.extend(["/usr/local/cuda", "/opt/cuda"].map(PathBuf::from));
    roots.extend(expand(Path::new("/usr/local"), "cuda-*"));
    for list in configured {
        roots.extend(list.lines().map(str::trim).filter(|line| line.starts_with('/')).map(PathBuf::from));
    }
    roots.extend(
        absolute("PYTHONPATH").chain(prefixes("python3")).chain(env::home_dir().map(|home| home.join(".local"))),
    );
    roots.extend(["/usr/local", "/usr"].map(PathBuf::from));
    roots
}

/// The paths below `base` that match `pattern`, whose parts may each have one `*`. Later names come first.
fn expand(base: &Path, pattern: &str) -> Vec<PathBuf> {
    pattern.split('/').fold(vec![base.to_owned()], |paths, part| {
        let Some((start, end)) = part.split_once('*') else {
            return paths.iter().map(|path| path.join(part)).collect();
        };
        let entries = paths.iter().flat_map(fs::read_dir).flatten().flatten();
        let fits = |name: &str| name.strip_prefix(start).is_some_and(|rest| rest.ends_with(end));
        let mut found: Vec<_> =
            entries.filter(|entry| entry.file_name().to_str().is_some_and(fits)).map(|entry| entry.path()).collect();
        found.sort_by(|a, b| b.cmp(a));
        found
    })
}

fn missing(chosen: Option<PathBuf>) -> Error {
    let message = match chosen {
        Some(path) => format!(
            "SGC_NVRTC is {}, where there is no NVRTC (libnvrtc.so.12 or libnvrtc.so.13); name the library or its \
             folder, or unset it. `sgc-cuda install-nvrtc` installs one",
            path.display()
        ),
        None => "compiling CUDA C needs NVRTC 12 or 13, and none was found. `sgc-cuda install-nvrtc` installs it \
                 without root or a toolkit; if you have it, set SGC_NVRTC to libnvrtc.so's path or folder"
            .into(),
    };
    Error::cuda(status::SHARED_OBJECT_INIT_FAILED, message)
}

//! Choosing an NVRTC and the CUDA headers that go with it, without loading anything.

use std::fs;
use std::os::unix::fs::MetadataExt;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use crate::libraries::{self, Found, Hardware, Library, matching};
use crate::settings::Settings;
use crate::sync::Lock;
use crate::{Error, Result, status};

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

/// The folder in which `sgc-cuda install curand` puts headers, if it has.
pub(super) fn added_headers(settings: &Settings) -> impl Iterator<Item = PathBuf> {
    settings.places.own.iter().map(|own| own.join("curand/include")).filter(|folder| folder.is_dir())
}

impl Installation {
    /// The first copy that suits the hardware, or else the first of all. A process keeps to what it has found.
    pub fn find(hardware: Option<Hardware>, settings: &Settings) -> Result<Arc<Self>> {
        static FOUND: Lock<Vec<(Option<Hardware>, Arc<Installation>)>> = Lock::new(Vec::new());

        let known = FOUND.lock().iter().find(|(other, _)| *other == hardware).map(|(_, found)| found.clone());
        if let Some(found) = known {
            return Ok(found);
        }
        let mut copies = libraries::find(Library::Nvrtc, settings, hardware).filter_map(Self::at);
        let mut found = copies.next().ok_or_else(|| missing(Library::Nvrtc.chosen(settings)))?;
        // The NVRTC package has no headers, but another package of the same CUDA may.
        if !found.has_headers()
            && let Some(other) = copies.find(|other| other.major == found.major && other.has_headers())
        {
            found.header_directories = other.header_directories;
        }
        found.header_directories.extend(added_headers(settings));
        let found = Arc::new(found);
        FOUND.lock().push((hardware, found.clone()));
        Ok(found)
    }

    /// Why it cannot serve the hardware and what to do about that, if it cannot.
    pub fn mismatch(&self, hardware: Hardware) -> Option<String> {
        let objection = hardware.objection_to(self.major)?;
        let advice = match hardware.best_major() {
            Some(major) => format!("`sgc-cuda install-nvrtc` installs NVRTC {major}, which does"),
            None => "compiling needs driver 525 or newer, and a card of compute capability 5.0 or higher".into(),
        };
        Some(format!(
            "NVRTC {} at {} does not suit this GPU: {objection}; {advice}",
            self.major,
            self.library.display()
        ))
    }

    /// Whether `cuda_fp16.h` and the runtime's other headers were found.
    pub fn has_headers(&self) -> bool {
        self.header_directories.iter().any(|directory| directory.join(LANDMARKS[0]).is_file())
    }

    pub(super) fn copy(&self) -> Found {
        Found { path: self.library.clone(), major: self.major }
    }

    fn at(Found { path, major }: Found) -> Option<Self> {
        let metadata = fs::metadata(&path).ok()?;
        // A package manager may link the library from a store, where the headers are not beside it.
        let folder = std::path::absolute(&path).ok()?.parent()?.canonicalize().ok()?;
        let real = path.canonicalize().ok()?;
        let beside_builtins = !matching(&folder, "libnvrtc-builtins.so*").is_empty();
        let library = if beside_builtins { folder.join(path.file_name()?) } else { real.clone() };

        let mut header_directories = Vec::new();
        for base in [&folder, real.parent()?] {
            let near = HEADER_FOLDERS.iter().flat_map(|pattern| matching(base, pattern));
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

fn missing(chosen: Option<&Path>) -> Error {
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

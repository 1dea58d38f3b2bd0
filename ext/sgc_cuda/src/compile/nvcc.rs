//! NVIDIA's offline compiler: finding it, and running it.

use std::ffi::OsStr;
use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};
use std::sync::Arc;

use super::locate::{Stamp, added_headers, stamp};
use crate::libraries::{self, Hardware, MAJORS};
use crate::settings::Settings;
use crate::sync::Lock;
use crate::{Error, Result, status};

/// One copy of nvcc. Its `Debug` form identifies the compiler in the cache's keys.
#[derive(Debug)]
pub struct Nvcc {
    pub path: PathBuf,
    pub version: (i32, i32),
    /// The compute capabilities that it knows, as 90 for 9.0.
    pub architectures: Vec<i32>,
    /// The folders that it does not search by itself.
    pub header_directories: Vec<PathBuf>,
    _stamp: Stamp,
}

/// Gives whether the program succeeded, and all that it wrote.
pub(super) fn run(path: &Path, settings: &Settings, arguments: &[impl AsRef<OsStr>]) -> Result<(bool, String)> {
    let environment = settings.environment.iter().map(|(name, value)| (name, value));
    let output = Command::new(path).args(arguments).env_clear().envs(environment).stdin(Stdio::null()).output();
    let refused = |cause| Error::cuda(status::OPERATING_SYSTEM, format!("cannot run {}: {cause}", path.display()));
    let output = output.map_err(refused)?;
    Ok((output.status.success(), String::from_utf8_lossy(&[output.stdout, output.stderr].concat()).into_owned()))
}

impl Nvcc {
    /// The first copy that suits the hardware. A process keeps to what it has found.
    pub fn find(hardware: Option<Hardware>, settings: &Settings) -> Result<Arc<Self>> {
        type Wish = (Option<Hardware>, Option<PathBuf>);
        static FOUND: Lock<Vec<(Wish, Arc<Nvcc>)>> = Lock::new(Vec::new());

        let wish = (hardware, settings.nvcc.clone());
        let known = FOUND.lock().iter().find(|(other, _)| *other == wish).map(|(_, found)| found.clone());
        if let Some(found) = known {
            return Ok(found);
        }
        let mut objections = String::new();
        for copy in libraries::find_nvcc(settings).filter_map(|path| Self::at(path, settings)) {
            let Some(objection) = hardware.and_then(|hardware| hardware.objection_to(copy.version.0)) else {
                let found = Arc::new(copy);
                FOUND.lock().push((wish, found.clone()));
                return Ok(found);
            };
            objections = format!(" ({} does not suit this GPU: {objection})", copy.path.display());
        }
        let place = settings.nvcc.as_ref().map(|path| format!(" in {}, which SGC_NVCC names", path.display()));
        let message = format!(
            "compiler: :nvcc needs nvcc 12 or 13, and none was found{}{objections}. `sgc-cuda install nvcc` installs it \
             without root; if you have it, put it on the PATH or set SGC_NVCC",
            place.unwrap_or_default()
        );
        Err(Error::cuda(status::SHARED_OBJECT_INIT_FAILED, message))
    }

    fn at(path: PathBuf, settings: &Settings) -> Option<Self> {
        // nvcc finds its parts beside the path that it is run by.
        let path = path.canonicalize().ok()?;
        let (_, banner) = run(&path, settings, &["--version"]).ok()?;
        let (major, minor) = banner.split_once("release ")?.1.split(',').next()?.split_once('.')?;
        let version = (major.parse().ok().filter(|major| MAJORS.contains(major))?, minor.parse().ok()?);
        let (_, listed) = run(&path, settings, &["--list-gpu-arch"]).ok()?;
        let architectures = listed.lines().filter_map(|name| name.strip_prefix("compute_")?.parse().ok()).collect();
        // Host code often includes the headers of cuBLAS and its kin, which `sgc-cuda install` puts beside those.
        let of_libraries =
            settings.places.own.iter().flat_map(|own| libraries::matching(own, "libraries/nvidia/*/include"));
        let header_directories = added_headers(settings).chain(of_libraries).collect();
        let _stamp = stamp(&path.metadata().ok()?);
        Some(Self { path, version, architectures, header_directories, _stamp })
    }
}

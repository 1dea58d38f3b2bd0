//! Finding NVIDIA's libraries on disk, without loading anything.

use std::fs;
use std::path::{Path, PathBuf};

use super::names::Library;
use crate::settings::{Places, Settings};

/// The major versions of CUDA whose libraries are used, newest first.
pub const MAJORS: [i32; 2] = [13, 12];

/// Where libraries lie below a toolkit, a conda environment, or a folder of Python packages.
const FOLDERS: [&str; 8] = [
    "",
    "lib64",
    "lib",
    "nvidia/cu*/lib",
    "lib/python3*/site-packages/nvidia/cu*/lib",
    "lib/python3*/dist-packages/nvidia/cu*/lib",
    "lib/*-linux-gnu",
    "targets/*/lib",
];

/// What decides which of CUDA's major versions can serve a GPU.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Hardware {
    /// 1000 × major + 10 × minor of the newest CUDA that the driver supports, if it tells.
    pub driver: Option<i32>,
    pub capability: (i32, i32),
}

impl Hardware {
    /// Why the libraries of this major version cannot serve, if they cannot.
    ///
    /// A driver loads no code of a later major version than its own, and each version drops the oldest cards.
    pub fn objection_to(self, major: i32) -> Option<String> {
        let oldest = if major >= 13 { (7, 5) } else { (5, 0) };
        let (card_major, card_minor) = self.capability;
        match self.driver {
            Some(driver) if driver / 1000 < major => Some(format!(
                "the driver is for CUDA {}.{}, and cannot load what CUDA {major} makes",
                driver / 1000,
                driver % 1000 / 10
            )),
            _ if self.capability < oldest => Some(format!(
                "the card has compute capability {card_major}.{card_minor}, and CUDA {major} needs {}.{}",
                oldest.0, oldest.1
            )),
            _ => None,
        }
    }

    /// The newest major version that can serve, if any can.
    pub fn best_major(self) -> Option<i32> {
        MAJORS.into_iter().find(|&major| self.objection_to(major).is_none())
    }
}

/// A copy of a library.
#[derive(Clone, Debug)]
pub struct Found {
    pub path: PathBuf,
    pub major: i32,
}

/// The copies of a library: below what its variable names, or else in the usual places.
/// Those that suit the hardware come first, and among equals, those of earlier places.
pub fn find(library: Library, settings: &Settings, hardware: Option<Hardware>) -> impl Iterator<Item = Found> + use<> {
    let chosen = library.chosen(settings);
    let roots = chosen.map_or_else(|| roots(library.folder(), &settings.places), |root| vec![root.to_owned()]);
    let suits = move |copy: &Found| hardware.is_none_or(|hardware| hardware.objection_to(copy.major).is_none());
    // Searching every place takes milliseconds, so each is searched only when it is reached.
    let all = roots.into_iter().flat_map(move |root| below(&root, library));
    all.clone().filter(suits).chain(all.filter(move |copy| !suits(copy)))
}

/// The copies of nvcc, in the same places.
pub fn find_nvcc(settings: &Settings) -> impl Iterator<Item = PathBuf> + use<> {
    const PATHS: [&str; 4] = ["nvcc", "bin/nvcc", "nvidia/cu*/bin/nvcc", "lib/python3*/*-packages/nvidia/cu*/bin/nvcc"];
    let roots = settings.nvcc.clone().map_or_else(|| roots("nvcc", &settings.places), |root| vec![root]);
    let candidates =
        |root: PathBuf| PATHS.iter().flat_map(|path| matching(&root, path)).chain([root.clone()]).collect::<Vec<_>>();
    roots.into_iter().flat_map(candidates).filter(|path| path.is_file())
}

/// The copies in the folders of libraries below `root`, or `root` itself if it is one.
fn below(root: &Path, library: Library) -> Vec<Found> {
    if root.is_file() {
        let names = [root.to_owned(), root.canonicalize().unwrap_or_default()];
        let is_major = |&major: &i32| names.iter().any(|path| path.to_string_lossy().contains(&library.suffix(major)));
        return Vec::from_iter(MAJORS.into_iter().find(is_major).map(|major| Found { path: root.to_owned(), major }));
    }
    let folders: Vec<_> = FOLDERS.iter().flat_map(|folder| matching(root, folder)).collect();
    let file = |major| format!("lib{}{}", library.name(), library.suffix(major));
    let copy = |major, folder: &PathBuf| Found { path: folder.join(file(major)), major };
    let copies = MAJORS.into_iter().flat_map(|major| folders.iter().map(move |folder| copy(major, folder)));
    copies.filter(|copy| copy.path.is_file()).collect()
}

/// The places to search, in order: the gem's own, those that the environment names, the system's, and Python's.
fn roots(folder: &str, places: &Places) -> Vec<PathBuf> {
    let prefixes_of = |program: &'static str| {
        let folders = places.path.iter().filter(move |bin| bin.join(program).is_file());
        folders.filter_map(|bin| Some(bin.parent()?.to_owned()))
    };
    let mut roots = Vec::from_iter(places.own.as_ref().map(|own| own.join(folder)));
    roots.extend(places.prefixes.iter().chain(&places.library_path).cloned().chain(prefixes_of("nvcc")));
    roots.extend(["/usr/local/cuda", "/opt/cuda"].map(PathBuf::from));
    roots.extend(matching(Path::new("/usr/local"), "cuda-*"));
    for list in matching(Path::new("/etc/ld.so.conf.d"), "*.conf").into_iter().flat_map(fs::read_to_string) {
        roots.extend(list.lines().map(str::trim).filter(|line| line.starts_with('/')).map(PathBuf::from));
    }
    roots.extend(places.python_path.iter().cloned().chain(prefixes_of("python3")));
    roots.extend(places.home.as_ref().map(|home| home.join(".local")));
    roots.extend(["/usr/local", "/usr"].map(PathBuf::from));
    roots
}

/// The paths below `base` that match a glob, later names first. A plain name is given whether it exists or not.
pub fn matching(base: &Path, pattern: &str) -> Vec<PathBuf> {
    if !pattern.contains('*') {
        return vec![base.join(pattern)];
    }
    let whole = format!("{}/{pattern}", glob::Pattern::escape(&base.to_string_lossy()));
    let mut paths: Vec<_> = glob::glob(&whole).into_iter().flatten().flatten().collect();
    paths.reverse();
    paths
}

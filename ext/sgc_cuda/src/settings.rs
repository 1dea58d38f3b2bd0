//! The only reader of the environment.
//!
//! Another thread of the host may change the environment at any time that it runs, and reading it meanwhile can crash.
//! So it is read whole, under the host's global lock, into a value that any thread may then use.

use std::env;
use std::ffi::OsString;
use std::path::PathBuf;
use std::sync::Arc;

use crate::sync::Lock;
use crate::{Error, Result, host};

const MOST_CPU_DEVICES: i32 = 64;
const MOST_THREADS: usize = 1024;
const DEFAULT_CACHE_BYTES: u64 = 256 << 20;

static LATEST: Lock<Option<Arc<Settings>>> = Lock::new(None);

/// What the environment asks for. A wrong value is an error only for whatever needs it.
#[derive(Debug)]
pub struct Settings {
    /// `SGC_DEVICE`.
    pub device: Result<DeviceChoice>,
    pub cpu: Result<CpuSettings>,
    /// `SGC_LAUNCH_BLOCKING`.
    pub launch_blocking: bool,
    /// `SGC_INJECT_FAULTS`, for the tests of error paths.
    pub inject_faults: bool,
    /// `SGC_NVRTC`.
    pub nvrtc: Option<PathBuf>,
    /// `SGC_NVCC`.
    pub nvcc: Option<PathBuf>,
    /// `SGC_CUBLAS`.
    pub cublas: Option<PathBuf>,
    /// `SGC_CUFFT`.
    pub cufft: Option<PathBuf>,
    /// `SGC_CUSOLVER`.
    pub cusolver: Option<PathBuf>,
    /// `SGC_CACHE_DIR`, or the default if there is a home for it.
    pub cache_directory: Option<PathBuf>,
    /// `SGC_CACHE_BYTES`.
    pub cache_bytes: u64,
    /// `SGC_ARRAY_BACKEND`: whether arrays on the CPU device use the host back end.
    pub host_arrays: Result<bool>,
    /// `SGC_ARRAY_THREADS`.
    pub array_threads: Result<Option<usize>>,
    /// `SGC_ARRAY_KERNELS`.
    pub array_kernels: Result<ArrayKernels>,
    /// `SGC_NUMO_SMALL`: work on fewer elements than this stays on the host.
    pub numo_small: Result<u64>,
    /// `MADISON_THREADS`.
    pub madison_threads: Option<usize>,
    pub places: Places,
    /// All of it, for the programs that are started.
    pub environment: Vec<(OsString, OsString)>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum DeviceChoice {
    Gpu,
    Cpu,
    GpuIfAny,
}

/// Which kernels run the programs of arrays.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum ArrayKernels {
    /// The interpreter, until the compiled form is ready.
    Soonest,
    /// The interpreter, but for custom code.
    Interpreted,
    /// The compiled form, which the first run waits for.
    Compiled,
}

impl ArrayKernels {
    pub fn from_name(name: &str) -> Option<Self> {
        match name {
            "soonest" => Some(Self::Soonest),
            "interpreted" => Some(Self::Interpreted),
            "compiled" => Some(Self::Compiled),
            _ => None,
        }
    }
}

/// The `SGC_CPU_*` variables, which shape the CPU device.
#[derive(Clone, Copy, Debug)]
pub struct CpuSettings {
    pub devices: i32,
    /// Bytes of memory on each device.
    pub memory: u64,
    pub check_races: bool,
    pub checks: Checks,
    /// How many threads run blocks, if not one for each core.
    pub threads: Option<usize>,
}

/// What becomes of a finding that may be harmless.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Checks {
    Warn,
    Strict,
    /// For the device that holds the host's arrays, which cannot tell what has been written.
    Quiet,
}

/// What the environment says of where NVIDIA's libraries may be. Relative entries of lists are left out.
#[derive(Debug)]
pub struct Places {
    pub home: Option<PathBuf>,
    /// The gem's own folder for data.
    pub own: Option<PathBuf>,
    /// `CUDA_HOME`, `CUDA_PATH`, `CONDA_PREFIX` and `VIRTUAL_ENV`.
    pub prefixes: Vec<PathBuf>,
    pub library_path: Vec<PathBuf>,
    pub path: Vec<PathBuf>,
    pub python_path: Vec<PathBuf>,
}

/// The settings as they were last read. It is cheap, and any thread may call it.
pub fn settings() -> Arc<Settings> {
    let latest = LATEST.lock().clone();
    latest.unwrap_or_else(Settings::read)
}

impl Settings {
    /// Takes in what a program has put in the environment since it loaded the library. Work that the settings shape
    /// calls it as it starts: choosing the device, compiling and searching. Without the host's lock it reads nothing.
    pub fn refresh() -> Arc<Self> {
        if host::is_exclusive() { Self::read() } else { settings() }
    }

    fn read() -> Arc<Self> {
        let home = env::home_dir();
        let own_folder = |base, default| {
            let base = path(base).filter(|path| path.is_absolute()).or_else(|| Some(home.as_ref()?.join(default)))?;
            Some(base.join("sgc-ruby-cuda"))
        };
        let settings = Arc::new(Self {
            device: device_choice(),
            cpu: CpuSettings::read(),
            launch_blocking: text("SGC_LAUNCH_BLOCKING").is_some_and(|value| value != "0"),
            inject_faults: env::var_os("SGC_INJECT_FAULTS").is_some(),
            nvrtc: path("SGC_NVRTC"),
            nvcc: path("SGC_NVCC"),
            environment: env::vars_os().collect(),
            cublas: path("SGC_CUBLAS"),
            cufft: path("SGC_CUFFT"),
            cusolver: path("SGC_CUSOLVER"),
            cache_directory: path("SGC_CACHE_DIR").or_else(|| own_folder("XDG_CACHE_HOME", ".cache")),
            cache_bytes: text("SGC_CACHE_BYTES").and_then(|bytes| bytes.parse().ok()).unwrap_or(DEFAULT_CACHE_BYTES),
            host_arrays: host_arrays(),
            array_threads: threads("SGC_ARRAY_THREADS"),
            numo_small: parsed("SGC_NUMO_SMALL", "a number of elements", |text| text.parse().ok())
                .map(|size| size.unwrap_or(1 << 17)),
            array_kernels: parsed("SGC_ARRAY_KERNELS", "soonest, interpreted or compiled", ArrayKernels::from_name)
                .map(|kernels| kernels.unwrap_or(ArrayKernels::Soonest)),
            madison_threads: text("MADISON_THREADS").and_then(|count| count.parse().ok()),
            places: Places {
                own: own_folder("XDG_DATA_HOME", ".local/share"),
                prefixes: ["CUDA_HOME", "CUDA_PATH", "CONDA_PREFIX", "VIRTUAL_ENV"]
                    .into_iter()
                    .filter_map(path)
                    .collect(),
                library_path: path_list("LD_LIBRARY_PATH"),
                path: path_list("PATH"),
                python_path: path_list("PYTHONPATH"),
                home,
            },
        });
        *LATEST.lock() = Some(settings.clone());
        settings
    }
}

impl Default for CpuSettings {
    fn default() -> Self {
        Self { devices: 1, memory: 8 << 30, check_races: true, checks: Checks::Warn, threads: None }
    }
}

impl CpuSettings {
    fn read() -> Result<Self> {
        let default = Self::default();
        let count = |text: &str| text.parse().ok().filter(|count| (1..=MOST_CPU_DEVICES).contains(count));
        let devices = parsed("SGC_CPU_DEVICES", &format!("a number from 1 to {MOST_CPU_DEVICES}"), count)?;
        Ok(Self {
            devices: devices.unwrap_or(default.devices),
            memory: parsed("SGC_CPU_MEMORY", "a size such as 1048576, 512M or 16G", size)?.unwrap_or(default.memory),
            check_races: parsed("SGC_CPU_RACE_CHECK", "0 or 1", switch)?.unwrap_or(default.check_races),
            checks: parsed("SGC_CPU_CHECKS", "warn or strict", checks)?.unwrap_or(default.checks),
            threads: threads("SGC_CPU_THREADS")?,
        })
    }
}

fn device_choice() -> Result<DeviceChoice> {
    match text("SGC_DEVICE").unwrap_or_default().trim().to_lowercase().as_str() {
        "" => Ok(DeviceChoice::GpuIfAny),
        "gpu" => Ok(DeviceChoice::Gpu),
        "cpu" => Ok(DeviceChoice::Cpu),
        other => Err(Error::Argument(format!("SGC_DEVICE is {other:?}; set it to gpu or cpu, or leave it unset"))),
    }
}

fn host_arrays() -> Result<bool> {
    let is_host = |name: &str| matches!(name, "host" | "cuda").then(|| name == "host");
    Ok(parsed("SGC_ARRAY_BACKEND", "host or cuda", is_host)?.unwrap_or(true))
}

fn threads(name: &str) -> Result<Option<usize>> {
    let count = |text: &str| text.parse().ok().filter(|count| (1..=MOST_THREADS).contains(count));
    parsed(name, &format!("a number from 1 to {MOST_THREADS}"), count)
}

/// A variable that is set and not empty.
fn path(name: &str) -> Option<PathBuf> {
    env::var_os(name).filter(|value| !value.is_empty()).map(PathBuf::from)
}

fn path_list(name: &str) -> Vec<PathBuf> {
    env::split_paths(&env::var_os(name).unwrap_or_default()).filter(|path| path.is_absolute()).collect()
}

fn text(name: &str) -> Option<String> {
    path(name).map(|value| value.to_string_lossy().into_owned())
}

/// A variable that must be as `expected` says, if it is set. `parse` is given it trimmed, in lower case.
fn parsed<T>(name: &str, expected: &str, parse: impl Fn(&str) -> Option<T>) -> Result<Option<T>> {
    let Some(value) = text(name) else { return Ok(None) };
    let parsed = parse(&value.trim().to_ascii_lowercase());
    parsed.map(Some).ok_or_else(|| Error::Argument(format!("{name} must be {expected}, not {value:?}")))
}

fn size(text: &str) -> Option<u64> {
    let (number, unit) = text.split_at(text.find(|c: char| !c.is_ascii_digit()).unwrap_or(text.len()));
    let shift = match unit.trim_start() {
        "" | "b" => 0,
        "k" | "kb" | "kib" => 10,
        "m" | "mb" | "mib" => 20,
        "g" | "gb" | "gib" => 30,
        _ => return None,
    };
    number.parse::<u64>().ok()?.checked_mul(1 << shift).filter(|bytes| (1..1 << 48).contains(bytes))
}

fn checks(text: &str) -> Option<Checks> {
    match text {
        "warn" => Some(Checks::Warn),
        "strict" => Some(Checks::Strict),
        _ => None,
    }
}

fn switch(text: &str) -> Option<bool> {
    match text {
        "1" | "on" | "true" | "yes" => Some(true),
        "0" | "off" | "false" | "no" => Some(false),
        _ => None,
    }
}

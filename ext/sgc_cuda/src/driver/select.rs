//! Chooses between the GPU and the CPU device, on first use.

use std::io::Write;
use std::sync::OnceLock;

use super::cpu::Cpu;
use super::faulty::Faulty;
use super::interface::Driver;
use super::nvidia::Nvidia;
use super::types::attribute;
use crate::libraries::Hardware;
use crate::settings::{Checks, CpuSettings, DeviceChoice, Settings};
use crate::{Error, Result, fork, host, status};

struct Choice {
    driver: Box<dyn Driver>,
    generation: u32,
}

static CHOICE: OnceLock<Choice> = OnceLock::new();

/// The driver that `SGC_DEVICE` asks for.
pub fn chosen() -> Result<&'static dyn Driver> {
    let choice = choice()?;
    if choice.driver.is_gpu() && choice.generation != fork::generation() {
        return Err(forked());
    }
    Ok(&*choice.driver)
}

/// A CPU device of its own, as large as the host's memory. It makes no choice, and so starts no GPU's driver.
pub fn of_host() -> &'static dyn Driver {
    fork::watch();
    // SAFETY: `sysconf` takes any name, and only reads.
    let [pages, page] = [libc::_SC_PHYS_PAGES, libc::_SC_PAGESIZE].map(|name| unsafe { libc::sysconf(name) });
    let memory = (pages * page).unsigned_abs();
    Box::leak(Box::new(Cpu::new(CpuSettings { memory, checks: Checks::Quiet, ..CpuSettings::default() })))
}

/// As the process ends, queues warnings of what kernels have not freed. Gives whether that should fail the process.
pub fn note_leaks() -> bool {
    let own = CHOICE.get().filter(|choice| choice.generation == fork::generation());
    own.is_some_and(|choice| choice.driver.note_leaks())
}

/// Whether the choice fell on a GPU. It answers in a forked child too.
pub fn gpu_selected() -> Result<bool> {
    Ok(choice()?.driver.is_gpu())
}

/// 1000 × major + 10 × minor of the newest CUDA that the chosen driver supports.
pub fn version() -> Result<i32> {
    chosen()?.version()
}

/// NVIDIA's driver and the oldest of its cards, whichever device is chosen. None if there is no working GPU.
pub fn survey() -> Result<Option<Hardware>> {
    host::blocking(|| {
        let driver = Nvidia::new().ok()?;
        let capability = |device| {
            let ask = |attribute| driver.device_attribute(device, attribute).ok();
            ask(attribute::MAJOR).zip(ask(attribute::MINOR))
        };
        let capability = (0..driver.device_count().ok()?).filter_map(capability).min()?;
        Some(Hardware { driver: driver.version().ok(), capability })
    })
}

#[cold]
pub fn forked() -> Error {
    let message = "this process is a fork of one that had used the GPU, and CUDA does not survive fork; \
                   first use the GPU after forking, or start a new process with spawn";
    Error::cuda(status::NOT_INITIALIZED, message)
}

fn choice() -> Result<&'static Choice> {
    if let Some(choice) = CHOICE.get() {
        return Ok(choice);
    }
    fork::watch();
    let settings = Settings::refresh();
    let (driver, notice) = choose(&settings)?;
    let driver = if settings.inject_faults { Box::new(Faulty::new(driver)) } else { driver };
    Ok(CHOICE.get_or_init(|| {
        if let Some(notice) = notice {
            let _ = writeln!(std::io::stderr(), "sgc-ruby-cuda: {notice}");
        }
        Choice { driver, generation: fork::generation() }
    }))
}

/// Gives the driver, and what the user should be told of the choice.
fn choose(settings: &Settings) -> Result<(Box<dyn Driver>, Option<String>)> {
    let cpu = || settings.cpu.clone().map(|cpu| Box::new(Cpu::new(cpu)));
    let wanted = settings.device.clone()?;
    if wanted == DeviceChoice::Cpu {
        return Ok((cpu()?, None));
    }
    match host::blocking(Nvidia::new)? {
        Ok(gpu) => Ok((Box::new(gpu), None)),
        Err(error) if error.status() != Some(status::NO_DEVICE) => Err(error),
        Err(error) if wanted == DeviceChoice::GpuIfAny => {
            Ok((cpu()?, Some(format!("{error}, so the CPU device is used; set SGC_DEVICE=cpu to silence this"))))
        }
        Err(error) => Err(error.reworded(|cause| {
            format!(
                "SGC_DEVICE=gpu, but {cause}; install the NVIDIA driver and check `nvidia-smi`, or set SGC_DEVICE=cpu"
            )
        })),
    }
}

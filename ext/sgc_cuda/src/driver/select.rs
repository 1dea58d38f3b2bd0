//! Chooses between the GPU and the CPU device, on first use.

use std::io::Write;
use std::sync::OnceLock;

use crate::driver::Driver;
use crate::driver::cpu::Cpu;
use crate::driver::faulty::Faulty;
use crate::driver::nvidia::Nvidia;
use crate::{Error, Result, host, status, sync};

struct Chosen {
    driver: Box<dyn Driver>,
    generation: u32,
}

static CHOSEN: OnceLock<Chosen> = OnceLock::new();

/// The driver that `SGC_DEVICE` asks for.
pub fn driver() -> Result<&'static dyn Driver> {
    let chosen = chosen()?;
    if chosen.driver.is_gpu() && chosen.generation != sync::fork_generation() {
        return Err(forked());
    }
    Ok(&*chosen.driver)
}

/// Whether the choice fell on a GPU. Unlike [`driver`], it answers in a forked child too.
pub fn gpu_selected() -> Result<bool> {
    Ok(chosen()?.driver.is_gpu())
}

#[cold]
pub(crate) fn forked() -> Error {
    let message = "this process is a fork of one that had used the GPU, and CUDA does not survive fork; \
                   first use the GPU after forking, or start a new process with spawn";
    Error::cuda(status::NOT_INITIALIZED, message)
}

fn chosen() -> Result<&'static Chosen> {
    if let Some(chosen) = CHOSEN.get() {
        return Ok(chosen);
    }
    sync::watch_forks();
    let (driver, notice) = choose()?;
    let driver = if std::env::var_os("SGC_INJECT_FAULTS").is_some() { Box::new(Faulty::new(driver)) } else { driver };
    Ok(CHOSEN.get_or_init(|| {
        if let Some(notice) = notice {
            let _ = writeln!(std::io::stderr(), "sgc-ruby-cuda: {notice}");
        }
        Chosen { driver, generation: sync::fork_generation() }
    }))
}

fn choose() -> Result<(Box<dyn Driver>, Option<String>)> {
    let wanted = std::env::var_os("SGC_DEVICE").unwrap_or_default().to_string_lossy().trim().to_lowercase();
    match wanted.as_str() {
        "cpu" => Ok((Box::new(Cpu::new()?), None)),
        "gpu" | "" => match host::blocking(Nvidia::new)? {
            Ok(gpu) => Ok((Box::new(gpu), None)),
            Err(error) if error.status() != Some(status::NO_DEVICE) => Err(error),
            Err(error) if wanted.is_empty() => {
                let notice = format!("{error}, so the CPU device is used; set SGC_DEVICE=cpu to silence this");
                Ok((Box::new(Cpu::new()?), Some(notice)))
            }
            Err(error) => Err(error.reworded(|cause| {
                format!("SGC_DEVICE=gpu, but {cause}; install the NVIDIA driver and check `nvidia-smi`, or set SGC_DEVICE=cpu")
            })),
        },
        other => Err(Error::Argument(format!("SGC_DEVICE is {other:?}; set it to gpu or cpu, or leave it unset"))),
    }
}

//! What a launch is given, and the limits on it.

use super::Texture;
use crate::Program;
use crate::fault::coordinates;

/// The most shared memory that a block may have, static and dynamic together.
pub const MAX_SHARED_BYTES: usize = 227 << 10;

const MAX_THREADS: u32 = 1024;
const MAX_BLOCK: [u32; 3] = [1024, 1024, 64];
const MAX_GRID: [u32; 3] = [i32::MAX as u32, 65_535, 65_535];

/// The shape and arguments of a launch.
#[derive(Clone, Debug, Default)]
pub struct Launch {
    /// `gridDim`.
    pub grid: [u32; 3],
    /// `blockDim`.
    pub block: [u32; 3],
    /// The bytes of dynamic shared memory for each block.
    pub dynamic_shared: usize,
    /// The arguments, each at its parameter's offset.
    pub params: Vec<u8>,
    /// Whether races in shared memory are faults.
    pub check_races: bool,
    /// Whether every block may be resident at once, and the grid has a barrier.
    pub cooperative: bool,
    /// What each texture reference or object is bound to, by handle.
    pub textures: Vec<(u64, Texture)>,
}

/// Why a launch was refused.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
pub enum LaunchError {
    /// Its shape, arguments or shared memory do not suit the kernel.
    #[error("{0}")]
    Invalid(String),
    /// The kernel uses something that cannot run here.
    #[error("{0}")]
    Unsupported(String),
}

/// The coordinates of the `index`th item of a shape, with x varying fastest.
pub(super) fn unflatten(index: u64, shape: [u32; 3]) -> [u32; 3] {
    let [x, y, _] = shape.map(u64::from);
    [index % x, index / x % y, index / x / y].map(|coordinate| coordinate as u32)
}

impl Launch {
    pub(super) fn blocks(&self) -> u64 {
        self.grid.into_iter().map(u64::from).product()
    }

    pub(super) fn threads(&self) -> u32 {
        self.block.into_iter().product()
    }

    pub(super) fn check(&self, program: &Program, index: usize) -> Result<(), LaunchError> {
        let invalid = |message| Err(LaunchError::Invalid(message));
        let Some(kernel) = program.kernels.get(index) else { return invalid(format!("there is no kernel {index}")) };
        let (name, plan) = (&kernel.name, program.plan(index));
        if let Some((what, site)) = &plan.unsupported {
            let place = program.describe(*site);
            let message = format!("kernel {name} uses {what} ({place}), which the CPU device does not support");
            return Err(LaunchError::Unsupported(message));
        }
        for (what, shape, limit) in [("grid", self.grid, MAX_GRID), ("block", self.block, MAX_BLOCK)] {
            if shape.iter().zip(limit).any(|(size, limit)| !(1..=limit).contains(size)) {
                return invalid(format!("a {what} of {} is not within {}", coordinates(shape), coordinates(limit)));
            }
        }
        let (threads, most) = (self.threads(), kernel.max_threads.unwrap_or(MAX_THREADS).min(MAX_THREADS));
        if threads > most {
            return invalid(format!("kernel {name} takes at most {most} threads in a block, not {threads}"));
        }
        if let Some(required) = kernel.required_block.filter(|&required| required != self.block) {
            return invalid(format!("kernel {name} needs a block of {}", coordinates(required)));
        }
        let shared = plan.static_shared.saturating_add(self.dynamic_shared);
        if shared > MAX_SHARED_BYTES {
            return invalid(format!("{shared} bytes of shared memory is more than the {MAX_SHARED_BYTES} there are"));
        }
        if self.params.len() < kernel.param_bytes {
            return invalid(format!(
                "kernel {name} takes {} bytes of arguments, not {}",
                kernel.param_bytes,
                self.params.len()
            ));
        }
        Ok(())
    }
}

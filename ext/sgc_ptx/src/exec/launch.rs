//! What a launch is given, and the limits on it.

use std::collections::BTreeMap;
use std::ops::Range;
use std::sync::Arc;

use crate::address::MAPPED_SLOTS;
use crate::fault::coordinates;
use crate::{Program, Texture, unsupported};

/// The most shared memory that a block may have, static and dynamic together.
pub const MAX_SHARED_BYTES: usize = 227 << 10;

const MAX_THREADS: u32 = 1024;
const MAX_CLUSTER_BLOCKS: u64 = 16;
const MAX_BLOCK: [u32; 3] = [1024, 1024, 64];
const MAX_GRID: [u32; 3] = [i32::MAX as u32, 65_535, 65_535];

/// The shape and arguments of a launch.
#[derive(Clone, Debug, Default)]
pub struct Launch {
    /// `gridDim`.
    pub grid: [u32; 3],
    /// `blockDim`.
    pub block: [u32; 3],
    /// The blocks of a cluster along each axis, if the launch has clusters.
    pub cluster: Option<[u32; 3]>,
    /// The bytes of dynamic shared memory for each block.
    pub dynamic_shared: usize,
    /// The arguments, each at its parameter's offset.
    pub params: Vec<u8>,
    /// The addresses of the arrays among the arguments. An access elsewhere in their allocations is reported.
    pub views: Vec<Range<u64>>,
    /// Whether races are looked for.
    pub check_races: bool,
    /// Whether what may be harmless is a fault, and not a warning.
    pub strict: bool,
    /// Whether all that it reads and writes is noted, for [`crate::Execution::usage`]. That needs `check_races`.
    pub notes_usage: bool,
    /// Whether it keeps [`crate::Execution::counts`].
    pub counts: bool,
    /// Whether every block may be resident at once, and the grid has a barrier.
    pub cooperative: bool,
    /// What each texture reference or object is bound to, by handle.
    pub textures: Arc<BTreeMap<u64, Texture>>,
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

    pub(super) fn cluster_shape(&self) -> [u32; 3] {
        self.cluster.unwrap_or([1; 3])
    }

    pub(super) fn cluster_blocks(&self) -> usize {
        self.cluster_shape().into_iter().product::<u32>() as usize
    }

    /// The `blockIdx` of the block with this rank in a cluster.
    pub(super) fn block_id(&self, cluster: u64, rank: usize) -> [u32; 3] {
        let Some(shape) = self.cluster else { return unflatten(cluster, self.grid) };
        let first = unflatten(cluster, std::array::from_fn(|axis| self.grid[axis] / shape[axis]));
        std::array::from_fn(|axis| first[axis] * shape[axis] + unflatten(rank as u64, shape)[axis])
    }

    pub(super) fn threads(&self) -> u32 {
        self.block.into_iter().product()
    }

    pub(super) fn check(&self, program: &Program, index: usize) -> Result<(), LaunchError> {
        let invalid = |message| Err(LaunchError::Invalid(message));
        let Some(kernel) = program.kernels.get(index) else { return invalid(format!("there is no kernel {index}")) };
        let (name, plan) = (&kernel.name, program.plan(index));
        if let Some((what, site)) = &plan.unsupported {
            let refusal = unsupported::explain(what, &program.describe(*site));
            return Err(LaunchError::Unsupported(format!("kernel {name} uses {refusal}")));
        }
        if plan.maps_shared && plan.shared_slots.len() > MAPPED_SLOTS {
            let refusal = unsupported::explain("distributed shared memory", "in more than 250 variables");
            return Err(LaunchError::Unsupported(format!("kernel {name} uses {refusal}")));
        }
        let cluster = self.cluster_shape();
        let blocks = cluster.into_iter().map(u64::from).fold(1, u64::saturating_mul);
        if !(1..=MAX_CLUSTER_BLOCKS).contains(&blocks)
            || (0..3).any(|axis| !self.grid[axis].is_multiple_of(cluster[axis]))
        {
            let (cluster, grid) = (coordinates(cluster), coordinates(self.grid));
            return invalid(format!("a cluster of {cluster} must divide the grid of {grid}, and have 1 to 16 blocks"));
        }
        if let Some(required) = kernel.required_cluster.filter(|&required| required != cluster) {
            return invalid(format!("kernel {name} needs a cluster of {}", coordinates(required)));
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

//! A kernel's attributes, and the limits that a GPU would put on launching it.

use std::sync::Arc;

use sgc_ptx::{Kernel, MULTIPROCESSORS, Program, Resources};

use super::attributes::{
    ARCHITECTURE, BLOCK_DIMS, BLOCK_SHARED, BLOCK_SHARED_OPT_IN, BLOCK_THREADS, GRID_DIMS, MULTIPROCESSOR_BLOCKS,
    MULTIPROCESSOR_SHARED, MULTIPROCESSOR_THREADS, RESERVED_SHARED, WARP,
};
use super::context::check_cache_config;
use super::errors::invalid;
use crate::driver::{FunctionSetting, Geometry, RawModule};
use crate::{Error, Result, status};

const MAX_DYNAMIC_SHARED: u32 = 8;
const SHARED_CARVEOUT: u32 = 9;
const LARGE_CLUSTERS: u32 = 14;

pub struct Function {
    pub module: RawModule,
    pub index: usize,
    program: Arc<Program>,
    resources: Resources,
    max_dynamic_shared: u32,
    carveout: i32,
    large_clusters: i32,
}

fn check_dims(what: &str, dims: [u32; 3], limits: [u32; 3]) -> Result<u64> {
    if dims.iter().zip(limits).any(|(&extent, limit)| extent == 0 || extent > limit) {
        return Err(invalid(format!("a {what} of {dims:?} is outside the device's limits of [1, 1, 1] to {limits:?}")));
    }
    Ok(dims.iter().map(|&extent| u64::from(extent)).product())
}

impl Function {
    pub fn new(module: RawModule, program: Arc<Program>, index: usize, max_registers: u32) -> Result<Self> {
        let mut resources = program.resources(index);
        resources.registers = resources.registers.min(max_registers);
        let declared = resources.shared_bytes;
        let room = (BLOCK_SHARED as usize).checked_sub(declared).ok_or_else(|| {
            let problem = format!("the kernel declares {declared} bytes of shared memory");
            invalid(format!("{problem}; to use more than {BLOCK_SHARED}, make it `extern __shared__`"))
        })?;
        Ok(Self { module, index, program, resources, max_dynamic_shared: room as u32, carveout: -1, large_clusters: 0 })
    }

    pub fn kernel(&self) -> &Kernel {
        &self.program.kernels()[self.index]
    }

    fn static_shared(&self) -> u32 {
        self.resources.shared_bytes as u32
    }

    fn max_threads(&self) -> u32 {
        let kernel = self.kernel();
        let required = kernel.required_block.map(|dims| dims.into_iter().fold(1, u32::saturating_mul));
        kernel.max_threads.into_iter().chain(required).fold(BLOCK_THREADS, u32::min)
    }

    pub fn params(&self) -> Vec<(u32, u32)> {
        self.kernel().params.iter().map(|param| (param.offset as u32, param.size as u32)).collect()
    }

    pub fn get(&self, attribute: u32) -> Result<i32> {
        Ok(match attribute {
            0 => self.max_threads() as i32,
            1 => self.static_shared() as i32,
            2 => self.resources.const_bytes as i32,
            3 => self.resources.local_bytes as i32,
            // PTX has as many registers as it likes. A block of the full size has room for 64 a thread.
            4 => self.resources.registers.clamp(1, 64) as i32,
            5 => self.program.target() as i32,
            6 => ARCHITECTURE as i32,
            MAX_DYNAMIC_SHARED => self.max_dynamic_shared as i32,
            SHARED_CARVEOUT => self.carveout,
            10 => self.kernel().required_cluster.is_some().into(),
            11..=13 => self.kernel().required_cluster.map_or(0, |shape| shape[attribute as usize - 11] as i32),
            LARGE_CLUSTERS => self.large_clusters,
            7 | 15 => 0, // cache mode; scheduling of clusters
            _ => return Err(invalid(format!("{attribute} is not a function attribute"))),
        })
    }

    pub fn set(&mut self, setting: FunctionSetting, value: i32) -> Result<()> {
        match setting {
            FunctionSetting::CacheConfig => _ = check_cache_config(value as u32 as u64)?,
            FunctionSetting::Attribute(MAX_DYNAMIC_SHARED) => {
                let most = BLOCK_SHARED_OPT_IN - self.static_shared();
                self.max_dynamic_shared =
                    u32::try_from(value).ok().filter(|&bytes| bytes <= most).ok_or_else(|| {
                        invalid(format!(
                            "the kernel can have at most {most} bytes of dynamic shared memory, not {value}"
                        ))
                    })?;
            }
            FunctionSetting::Attribute(SHARED_CARVEOUT) if (-1..=100).contains(&value) => self.carveout = value,
            FunctionSetting::Attribute(LARGE_CLUSTERS) => self.large_clusters = value,
            FunctionSetting::Attribute(attribute) => {
                return Err(invalid(format!("function attribute {attribute} cannot be set to {value}")));
            }
        }
        Ok(())
    }

    pub fn occupancy(&self, threads: u32, shared: u32) -> Result<u32> {
        if threads == 0 {
            return Err(invalid("a block has at least one thread"));
        }
        if threads > self.max_threads() || shared > self.max_dynamic_shared {
            return Ok(0);
        }
        let by_threads = MULTIPROCESSOR_THREADS / threads.next_multiple_of(WARP);
        let by_shared = MULTIPROCESSOR_SHARED / (self.static_shared() + shared + RESERVED_SHARED);
        Ok(MULTIPROCESSOR_BLOCKS.min(by_threads).min(by_shared))
    }

    pub fn check_launch(&self, geometry: &Geometry) -> Result<()> {
        let blocks = check_dims("grid", geometry.grid, GRID_DIMS)?;
        let threads = check_dims("block", geometry.block, BLOCK_DIMS)? as u32;
        let (most_threads, most_shared) = (self.max_threads(), self.max_dynamic_shared);
        if threads > most_threads {
            return Err(invalid(format!("a block of {threads} threads is more than the kernel's {most_threads}")));
        }
        if geometry.shared > most_shared {
            let shared = geometry.shared;
            return Err(invalid(format!(
                "{shared} bytes of dynamic shared memory are more than the kernel's {most_shared}"
            )));
        }
        let resident = u64::from(self.occupancy(threads, geometry.shared)? * MULTIPROCESSORS);
        if geometry.cooperative && blocks > resident {
            return Err(Error::cuda(
                status::COOPERATIVE_LAUNCH_TOO_LARGE,
                format!("a cooperative launch can have at most {resident} such blocks, not {blocks}"),
            ));
        }
        Ok(())
    }
}

//! A kernel: its signature, its limits, and the shapes in which it can be launched.

use std::ops::Range;
use std::sync::Arc;
use std::sync::atomic::{AtomicU32, Ordering::Relaxed};

use crate::code::Code;
use crate::context::{Context, Ledger};
use crate::driver::{FunctionSetting, Geometry, Op, RawFunction, attribute as device};
use crate::image::Kernel;
use crate::signature::{Param, ParamKind};
use crate::{Error, Result, host, status};

const MAX_THREADS_PER_BLOCK: u32 = 0;
const STATIC_SHARED_BYTES: u32 = 1;
const MAX_DYNAMIC_SHARED_BYTES: u32 = 8;
const LARGE_CLUSTERS_ALLOWED: u32 = 14;

/// The most blocks in a cluster on every card that has them, and on any.
const PORTABLE_CLUSTER: u64 = 8;
const LARGEST_CLUSTER: u64 = 16;

/// The block size that [`Function::cover`] picks, where the kernel allows it.
const USUAL_BLOCK: u32 = 256;
const WARP: u64 = 32;
const MAX_GRID: u64 = i32::MAX as u64;

pub struct Function {
    pub(crate) code: Arc<Code>,
    pub(crate) name: Arc<str>,
    raw: RawFunction,
    params: Option<Vec<Param>>,
    offsets: Vec<u32>,
    /// Whether the machine code may lay the parameters out otherwise than `offsets` does.
    one_by_one: bool,
    param_bytes: Option<usize>,
    max_threads: u32,
    /// The shape of its clusters, if the source fixes that.
    cluster: Option<[u32; 3]>,
    /// The dynamic shared memory that the driver is known to allow.
    shared_allowed: AtomicU32,
}

impl Function {
    pub(crate) fn open(code: &Arc<Code>, kernel: &Kernel) -> Result<Arc<Self>> {
        let (raw, layout, max_threads) = host::blocking(|| {
            code.context.call(|driver, context| {
                let raw = driver.module_function(context, code.raw, &kernel.symbol)?;
                Ok((
                    raw,
                    driver.function_params(context, raw, kernel.params.as_ref().map(Vec::len))?,
                    driver.function_get(context, raw, MAX_THREADS_PER_BLOCK)?,
                ))
            })
        })??;
        let laid_out = layout.is_some() || kernel.laid_out;
        let params = reconcile(kernel.params.clone(), layout);
        Ok(Arc::new(Self {
            code: code.clone(),
            name: kernel.name.as_str().into(),
            raw,
            offsets: params.iter().flatten().map(|param| param.offset).collect(),
            one_by_one: !laid_out && params.iter().flatten().any(Param::may_be_over_aligned),
            param_bytes: params
                .as_ref()
                .map(|all| all.iter().map(|p| p.offset as usize + p.size as usize).max().unwrap_or(0)),
            params,
            max_threads: max_threads.unsigned_abs().max(1),
            cluster: kernel.cluster,
            shared_allowed: AtomicU32::new(0),
        }))
    }

    pub fn name(&self) -> &str {
        &self.name
    }

    pub fn context(&self) -> &Arc<Context> {
        &self.code.context
    }

    pub fn raw(&self) -> RawFunction {
        self.raw
    }

    /// None if neither the image nor the driver tells.
    pub fn params(&self) -> Option<&[Param]> {
        self.params.as_deref()
    }

    /// Where the last parameter ends, if that is known.
    pub fn param_bytes(&self) -> Option<usize> {
        self.param_bytes
    }

    #[inline]
    pub fn check(&self) -> Result<()> {
        self.code.check()
    }

    pub fn attribute(&self, attribute: u32) -> Result<i32> {
        self.check()?;
        self.context().call(|driver, context| driver.function_get(context, self.raw, attribute))
    }

    pub fn set_cache_config(&self, config: i32) -> Result<()> {
        self.set(FunctionSetting::CacheConfig, config)
    }

    fn set(&self, setting: FunctionSetting, value: i32) -> Result<()> {
        self.check()?;
        self.context().call(|driver, context| driver.function_set(context, self.raw, setting, value))
    }

    /// How many blocks of this size one multiprocessor holds at once.
    pub fn occupancy(&self, block: u32, shared: u32) -> Result<u32> {
        self.check()?;
        if block == 0 {
            return Err(Error::Argument("a block needs at least one thread".into()));
        }
        if block > self.max_threads {
            return Ok(0);
        }
        self.allow_shared(shared)?;
        self.context().call(|driver, context| driver.function_occupancy(context, self.raw, block, shared))
    }

    /// The grid and block that cover at least `threads` threads along each axis.
    #[inline(always)]
    pub fn cover(&self, threads: [u64; 3], block: Option<[u32; 3]>) -> Result<([u32; 3], [u32; 3])> {
        let (grid, block) = Self::cover_within(self.max_threads, threads, block)?;
        Ok((self.cluster.map_or(grid, |cluster| Self::whole_clusters(grid, cluster)), block))
    }

    /// The least grid of whole clusters that holds this one.
    #[cold]
    pub fn whole_clusters(grid: [u32; 3], cluster: [u32; 3]) -> [u32; 3] {
        std::array::from_fn(|axis| grid[axis].checked_next_multiple_of(cluster[axis]).unwrap_or(grid[axis]))
    }

    /// The same for any kernel whose blocks may have `max_threads`.
    #[inline(always)]
    pub fn cover_within(max_threads: u32, threads: [u64; 3], block: Option<[u32; 3]>) -> Result<([u32; 3], [u32; 3])> {
        if let (None, [x @ ..=MAX_GRID, 1, 1], USUAL_BLOCK..) = (block, threads, max_threads) {
            // The usual case, without a division.
            let width = x.clamp(1, USUAL_BLOCK.into()).next_multiple_of(WARP);
            return Ok(([x.div_ceil(USUAL_BLOCK.into()) as u32, 1, 1], [width as u32, 1, 1]));
        }
        Self::cover_axes(max_threads, threads, block)
    }

    fn cover_axes(max_threads: u32, threads: [u64; 3], block: Option<[u32; 3]>) -> Result<([u32; 3], [u32; 3])> {
        let block = block.unwrap_or_else(|| Self::fitting_block(max_threads, threads));
        let mut grid = [1; 3];
        for axis in 0..3 {
            let blocks = threads[axis].div_ceil(block[axis].max(1).into());
            if blocks > MAX_GRID {
                return Err(Error::Range(format!(
                    "{} threads are more than a grid of such blocks can hold; let each thread do several items",
                    threads[axis]
                )));
            }
            grid[axis] = blocks as u32;
        }
        Ok((grid, block))
    }

    /// Whole warps along x; with more dimensions, one warp along x and the rest along y.
    #[inline]
    fn fitting_block(max_threads: u32, [x, y, _]: [u64; 3]) -> [u32; 3] {
        let most = u64::from(USUAL_BLOCK.min(max_threads));
        let width = if y > 1 { WARP } else { x.clamp(1, most).next_multiple_of(WARP) }.min(most);
        [width as u32, (most / width).min(y.max(1)) as u32, 1]
    }

    /// The launch, after the checks that the driver does not make. The limit on shared memory is lifted as needed.
    #[inline(always)]
    pub(crate) fn prepare<'a>(
        &'a self,
        geometry: Geometry,
        params: &'a [u8],
        views: &'a [Range<u64>],
    ) -> Result<Op<'a>> {
        self.check()?;
        if let Some(wanted) = self.param_bytes.filter(|&wanted| wanted != params.len()) {
            return Err(self.wrong_length(wanted, params.len()));
        }
        if geometry.cluster.is_some() || self.cluster.is_some() {
            self.allow_clusters(geometry)?;
        }
        self.allow_shared(geometry.shared)?;
        Ok(Op::Launch {
            function: self.raw,
            geometry,
            params,
            offsets: &self.offsets,
            one_by_one: self.one_by_one,
            views,
        })
    }

    /// Keeps the code loaded until the operation just entered has ended.
    #[inline(always)]
    pub(crate) fn note_launch(&self, ledger: &mut Ledger) {
        ledger.hold(&self.code, &self.code.held_in);
        ledger.note_launch(&self.name);
    }

    #[cold]
    fn wrong_length(&self, wanted: usize, given: usize) -> Error {
        let kernel = self.declaration();
        Error::Argument(format!("kernel {kernel} takes {wanted} bytes of parameters, but {given} were given"))
    }

    #[cold]
    fn allow_clusters(&self, Geometry { grid, cluster, .. }: Geometry) -> Result<()> {
        let cluster = cluster.map(|shape| shape.map(u32::from)).or(self.cluster).unwrap_or([1; 3]);
        let blocks = cluster.into_iter().map(u64::from).fold(1, u64::saturating_mul);
        let refuse = |status, problem: String| {
            Err(Error::cuda(status, format!("cannot launch {} in clusters of {cluster:?}: {problem}", self.name)))
        };
        if self.context().device().attribute(device::CLUSTER_LAUNCH)? == 0 {
            return refuse(status::NOT_SUPPORTED, "clusters need a card of compute capability 9.0 or higher".into());
        }
        if let Some(fixed) = self.cluster.filter(|&fixed| fixed != cluster) {
            return refuse(status::INVALID_VALUE, format!("its __cluster_dims__ are {fixed:?}; leave out cluster:"));
        }
        if !(1..=LARGEST_CLUSTER).contains(&blocks) {
            let limits = format!("a cluster has 1 to {PORTABLE_CLUSTER} blocks, or on some cards {LARGEST_CLUSTER}");
            return refuse(status::INVALID_VALUE, limits);
        }
        if Self::whole_clusters(grid, cluster) != grid {
            return refuse(
                status::INVALID_VALUE,
                format!("the grid, {grid:?}, must be a multiple of that along each axis"),
            );
        }
        if blocks > PORTABLE_CLUSTER { self.set(FunctionSetting::Attribute(LARGE_CLUSTERS_ALLOWED), 1) } else { Ok(()) }
    }

    #[inline]
    fn allow_shared(&self, bytes: u32) -> Result<()> {
        if bytes <= self.shared_allowed.load(Relaxed) { Ok(()) } else { self.raise_shared_limit(bytes) }
    }

    #[cold]
    fn raise_shared_limit(&self, bytes: u32) -> Result<()> {
        let mut allowed = self.attribute(MAX_DYNAMIC_SHARED_BYTES)?;
        if i64::from(bytes) > allowed.into() {
            // Always to the most there is, so that two handles of one kernel never lower each other's limit.
            let most = self.context().device().attribute(device::MAX_SHARED_OPT_IN)?;
            allowed = most - self.attribute(STATIC_SHARED_BYTES)?;
            if i64::from(bytes) > allowed.into() {
                let message = format!(
                    "kernel {} asks for {bytes} bytes of dynamic shared memory, and this device gives it at most {allowed}",
                    self.name
                );
                return Err(Error::cuda(status::INVALID_VALUE, message));
            }
            self.set(FunctionSetting::Attribute(MAX_DYNAMIC_SHARED_BYTES), allowed)?;
        }
        self.shared_allowed.store(allowed.unsigned_abs(), Relaxed);
        Ok(())
    }

    /// Adds the launch and the limits to the driver's bare refusal.
    #[cold]
    pub(crate) fn explain(&self, error: Error, geometry: &Geometry) -> Error {
        let Geometry { grid, block, shared, .. } = *geometry;
        let limits = |first| [0, 1, 2].map(|axis| self.context().device().attribute(first + axis).unwrap_or(0));
        let advice = match error.status() {
            Some(status::INVALID_VALUE | status::LAUNCH_OUT_OF_RESOURCES) => format!(
                "each dimension is at least 1, a grid at most {:?}, and a block at most {:?} and {} threads in all",
                limits(device::MAX_GRID_DIM_X),
                limits(device::MAX_BLOCK_DIM_X),
                self.max_threads
            ),
            Some(status::COOPERATIVE_LAUNCH_TOO_LARGE) => {
                let threads = block.iter().fold(1_u32, |product, &side| product.saturating_mul(side));
                let most = self.occupancy(threads, shared).unwrap_or(0) * self.context().multiprocessors();
                format!("all blocks of a cooperative launch must be resident at once, and {most} fit")
            }
            _ => return error,
        };
        error.reworded(|cause| {
            format!("cannot launch {} with grid {grid:?} and block {block:?}: {cause}; {advice}", self.name)
        })
    }

    /// The name and parameters, as in `saxpy(float a, const float* x)`.
    pub fn declaration(&self) -> String {
        let Some(params) = &self.params else { return self.name.to_string() };
        let describe = |param: &Param| match &param.name {
            Some(name) => format!("{} {name}", param.spelling),
            None => param.spelling.clone(),
        };
        format!("{}({})", self.name, params.iter().map(describe).collect::<Vec<_>>().join(", "))
    }
}

/// Joins the image's types with the driver's layout, which wins if they disagree.
fn reconcile(params: Option<Vec<Param>>, layout: Option<Vec<(u32, u32)>>) -> Option<Vec<Param>> {
    let Some(layout) = layout else { return params };
    match params {
        Some(params) if params.iter().map(|param| param.size).eq(layout.iter().map(|&(_, size)| size)) => {
            Some(params.into_iter().zip(layout).map(|(param, (offset, _))| Param { offset, ..param }).collect())
        }
        _ => {
            let sized = |(offset, size)| Param {
                name: None,
                spelling: format!("{size} bytes"),
                kind: ParamKind::Unknown,
                offset,
                size,
                align: None,
                texture: None,
            };
            Some(layout.into_iter().map(sized).collect())
        }
    }
}

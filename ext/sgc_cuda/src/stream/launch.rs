//! Launching a kernel.

use std::sync::{Arc, LazyLock};

use bytemuck::Pod;
use smallvec::SmallVec;

use super::{Stream, Uses};
use crate::driver::{Geometry, MemoryKind, Op};
use crate::signature::Param;
use crate::{Allocation, Error, Function, HostMemory, Result, status};

static LAUNCH_BLOCKING: LazyLock<bool> =
    LazyLock::new(|| std::env::var_os("SGC_LAUNCH_BLOCKING").is_some_and(|value| !value.is_empty() && value != "0"));

const INLINE: usize = 128;

/// A block of kernel parameters, and the memory that it points to.
#[derive(Clone, Default)]
pub struct Args {
    block: SmallVec<[u8; INLINE]>,
    device: SmallVec<[Arc<Allocation>; 6]>,
    host: Vec<Arc<HostMemory>>,
}

impl Args {
    #[inline]
    pub fn new() -> Self {
        Self::default()
    }

    /// Appends a value, aligned to its size.
    pub fn scalar<T: Pod>(&mut self, value: T) -> &mut Self {
        self.bytes(bytemuck::bytes_of(&value), size_of::<T>())
    }

    pub fn bytes(&mut self, bytes: &[u8], align: usize) -> &mut Self {
        self.block.resize(self.block.len().next_multiple_of(align.max(1)), 0);
        self.block.extend_from_slice(bytes);
        self
    }

    /// A zeroed block, whose parameters are then set one by one.
    #[inline(always)]
    pub fn zeroed(len: usize) -> Self {
        let block = if len <= INLINE { SmallVec::from_buf_and_len([0; INLINE], len) } else { vec![0; len].into() };
        Self { block, device: SmallVec::new(), host: Vec::new() }
    }

    /// Sets a parameter that lies inside the block to as many bytes as it has.
    #[inline(always)]
    pub fn set(&mut self, param: &Param, bytes: &[u8]) {
        self.block.as_mut_slice()[param.offset as usize..][..bytes.len()].copy_from_slice(bytes);
    }

    /// Sets a parameter that lies inside the block to the low bytes of a number.
    #[inline(always)]
    pub fn set_bits(&mut self, param: &Param, bits: u64) {
        // Fixed lengths spare the usual sizes a call of `memcpy`.
        match param.size {
            8 => self.set(param, &bits.to_le_bytes()),
            4 => self.set(param, &(bits as u32).to_le_bytes()),
            size => self.set(param, &bits.to_le_bytes()[..size.min(8) as usize]),
        }
    }

    /// Appends an address inside an allocation, and keeps that alive.
    pub fn memory(&mut self, allocation: &Arc<Allocation>, offset: u64) -> &mut Self {
        self.scalar(allocation.address().wrapping_add(offset)).hold(allocation)
    }

    pub fn hold(&mut self, allocation: &Arc<Allocation>) -> &mut Self {
        self.keep(allocation.clone())
    }

    #[inline]
    pub fn keep(&mut self, allocation: Arc<Allocation>) -> &mut Self {
        self.device.push(allocation);
        self
    }

    /// Keeps page-locked or managed host memory alive, and gives the address at which kernels reach it.
    pub fn keep_host(&mut self, memory: &Arc<HostMemory>) -> Result<u64> {
        let address = memory.device_address()?;
        match memory.managed() {
            Some(allocation) => self.device.push(allocation.clone()),
            None => self.host.push(memory.clone()),
        }
        Ok(address)
    }
}

impl Geometry {
    pub fn new(grid: [u32; 3], block: [u32; 3]) -> Self {
        Self { grid, block, shared: 0, cooperative: false }
    }
}

impl Stream {
    #[inline]
    pub fn launch(&self, function: &Function, geometry: Geometry, args: &Args) -> Result<()> {
        self.same_context(function.context(), "kernel")?;
        function.prepare(&geometry, args.block.len())?;
        if let Some(stranger) = args.device.iter().find(|allocation| !self.is_home(allocation)) {
            self.check_strangers(function, stranger, args)?;
        }
        let op = Op::Launch { function: function.raw(), geometry, params: &args.block, offsets: function.offsets() };
        self.submit(&op, Uses { device: &args.device, host: &args.host, function: Some(function) })
            .map_err(|error| function.explain(error, &geometry))?;
        if *LAUNCH_BLOCKING && !self.is_capture() { self.synchronize() } else { Ok(()) }
    }

    /// A kernel that touches another context's memory without peer access faults.
    #[cold]
    fn check_strangers(&self, function: &Function, first: &Allocation, args: &Args) -> Result<()> {
        first.check()?;
        let reachable = |allocation: &Allocation| {
            self.is_home(allocation)
                || allocation.kind() == MemoryKind::Managed
                || self.context.reaches(allocation.context())
        };
        let Some(stranger) = args.device.iter().find(|allocation| !reachable(allocation)) else { return Ok(()) };
        stranger.check()?;
        let message = format!(
            "kernel {} was given memory of another context, on device {}; copy it over, or enable peer access",
            function.name,
            stranger.context().device().ordinal()
        );
        Err(Error::cuda(status::INVALID_CONTEXT, message))
    }
}

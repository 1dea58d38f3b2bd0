//! Launching a kernel.

use super::args::Args;
use super::capture::Uses;
use super::work::Stream;
use crate::driver::{Geometry, MemoryKind};
use crate::function::Function;
use crate::memory::Allocation;
use crate::profile::{self, Label};
use crate::{Error, Result, status};

impl Stream {
    /// The most bytes of parameters that [`Self::launch_settled`] takes.
    pub const SHORT_BLOCK: usize = 256;

    #[inline]
    pub fn launch(&self, function: &Function, geometry: Geometry, args: &Args) -> Result<()> {
        let label = || Label { name: function.name.clone(), source: function.code.source.clone() };
        self.launch_as(label, function, geometry, args)
    }

    /// As [`Self::launch`], under another label in profiles.
    #[inline]
    #[allow(unsafe_code)]
    pub fn launch_as(
        &self,
        label: impl FnOnce() -> Label,
        function: &Function,
        geometry: Geometry,
        args: &Args,
    ) -> Result<()> {
        self.same_context(function.context(), "kernel")?;
        let views = args.views();
        let op = function.prepare(geometry, &args.block, &views)?;
        if let Some(stranger) = args.device.iter().find(|allocation| !self.is_home(allocation)) {
            self.check_strangers(function, stranger, args)?;
        }
        let uses =
            Uses { device: &args.device, host: &args.host, function: Some(function), variables: &args.variables };
        // SAFETY: `prepare` has checked the length of the parameters.
        self.profiled(label, || unsafe { self.submit(&op, uses) })
            .map_err(|error| function.explain(error, &geometry))?;
        if self.context().facts.launch_blocking && !self.is_capture() { self.synchronize() } else { Ok(()) }
    }

    /// The short way for the commonest launch: on the default stream, with memory that needs nothing done for it.
    ///
    /// `pack` fills the zeroed block of parameters. It must not call the host, and may name only memory that
    /// [`Allocation::is_settled`]. Gives false, having launched nothing, if `pack` gives up or if there is no short way.
    #[inline(always)]
    #[allow(unsafe_code)]
    pub fn launch_settled(
        function: &Function,
        geometry: Geometry,
        pack: impl FnOnce(&mut [u8; Self::SHORT_BLOCK]) -> Option<()>,
    ) -> Result<bool> {
        let (context, mut block) = (function.context(), [0; Self::SHORT_BLOCK]);
        let queue = &context.queues.default;
        let is_plain = queue.has_room() && !context.facts.launch_blocking && !profile::is_recording();
        let Some(len) = function.param_bytes().filter(|&len| is_plain && len <= block.len()) else { return Ok(false) };
        if pack(&mut block).is_none() {
            return Ok(false);
        }
        let op = function.prepare(geometry, &block[..len], &[])?;
        // SAFETY: `prepare` has checked the length of the parameters, and they name no host memory.
        let launched = context.link.call(|driver, raw| unsafe { driver.submit(raw, queue.raw, &op) });
        queue.enter(|ledger| function.note_launch(ledger));
        launched.map(|()| true).map_err(|error| function.explain(context.explain(error), &geometry))
    }

    /// A kernel that touches another context's memory without peer access faults.
    #[cold]
    fn check_strangers(&self, function: &Function, first: &Allocation, args: &Args) -> Result<()> {
        first.check()?;
        let reachable = |allocation: &Allocation| {
            self.is_home(allocation)
                || allocation.kind() == MemoryKind::Managed
                || self.context().sharing.reaches(allocation.context().id())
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

//! What may be harmless: each is told once, unless the checks are strict.

use std::collections::BTreeMap;
use std::sync::Arc;

use foldhash::HashSet;
use sgc_ptx::{Execution, FaultKind, Memory};

use super::errors::describe;
use super::hazards::Hazard;
use crate::driver::RawContext;
use crate::settings::Checks;
use crate::{Error, Result, checks, image, status};

pub struct Warnings {
    checks: Checks,
    told: HashSet<(FaultKind, String)>,
}

impl Warnings {
    pub fn new(checks: Checks) -> Self {
        Self { checks, told: HashSet::default() }
    }

    pub fn is_strict(&self, thread: u64) -> bool {
        self.checks == Checks::Strict || (self.checks == Checks::Warn && checks::is_strict(thread))
    }

    fn tell(&mut self, kind: FaultKind, key: String, message: &str) {
        if self.checks != Checks::Quiet && self.told.insert((kind, key)) {
            checks::queue_warning(image::demangle_all(message));
        }
    }

    fn tell_or_fail(&mut self, strict: bool, kind: FaultKind, key: String, message: &str) -> Result<()> {
        if strict {
            return Err(Error::cuda(status::LAUNCH_FAILED, image::demangle_all(message)));
        }
        self.tell(kind, key, message);
        Ok(())
    }

    pub fn of_kernel(&mut self, execution: &mut Execution) {
        for (line, warning) in execution.take_warnings() {
            self.tell(warning.kind, format!("{} {line}", warning.kernel), &describe(warning));
        }
    }

    pub fn of_streams(&mut self, hazard: Option<Hazard>, strict: bool) -> Result<()> {
        hazard.map_or(Ok(()), |Hazard { key, message }| self.tell_or_fail(strict, FaultKind::GlobalRace, key, &message))
    }

    /// Frees the blocks from `malloc` that a context, or any, has left.
    pub fn of_heap(&mut self, memory: &mut Memory, context: Option<RawContext>, strict: bool) -> Result<()> {
        let mut leaks = BTreeMap::<Arc<str>, usize>::new();
        for (address, block) in memory.heap.live(context.map(|context| context.0 as u64)) {
            memory.free(address);
            if let Some(origin) = block.origin {
                *leaks.entry(origin).or_default() += block.size;
            }
        }
        leaks.into_iter().try_for_each(|(origin, bytes)| {
            let message =
                format!("leak: {bytes} bytes from malloc in {origin} were never freed; call free in a later kernel");
            self.tell_or_fail(strict, FaultKind::Leak, origin.to_string(), &message)
        })
    }
}

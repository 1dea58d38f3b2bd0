//! Makes whole faults: of a stopped warp, and of what is found after its thread has gone on.

use super::footprint::{Race, Use};
use super::launch::{Launch, unflatten};
use super::stop::Stop;
use super::warp::{Group, Warp};
use crate::code::{LANES, Op, Reg};
use crate::fault::coordinates;
use crate::{Fault, FaultKind, Memory, Program};

/// The most callers that a fault lists.
const MAX_SOURCE_LINES: usize = 12;

#[derive(Clone, Copy)]
pub struct Reporter<'a> {
    pub program: &'a Program,
    pub kernel: &'a str,
    pub launch: &'a Launch,
}

impl Reporter<'_> {
    pub fn thread(&self, thread: usize) -> String {
        coordinates(unflatten(thread as u64, self.launch.block))
    }

    pub fn site(&self, pc: usize) -> String {
        self.program.describe(self.program.steps[pc].site)
    }

    /// `steps` are where it happened, and then the calls that led there.
    fn fault(&self, kind: FaultKind, (block, thread): ([u32; 3], usize), steps: &[usize], detail: String) -> Fault {
        let site = |pc: usize| self.program.steps[pc].site;
        let mut source: Vec<_> = steps.iter().flat_map(|&pc| self.program.source_lines(site(pc)).take(64)).collect();
        source.dedup();
        if source.len() > MAX_SOURCE_LINES {
            source.drain(MAX_SOURCE_LINES / 2..source.len() - MAX_SOURCE_LINES / 2);
        }
        let (thread, ptx_line) = (unflatten(thread as u64, self.launch.block), site(steps[0]).ptx_line);
        Fault { kind, kernel: self.kernel.to_owned(), block, thread, ptx_line, source, detail }
    }

    /// A lane's step, and then the calls that led there.
    fn calls(&self, warp: &Warp, group: Group, lane: usize) -> impl Iterator<Item = usize> {
        let calls = std::iter::successors(Some((group.pc, group.frame)), move |&(_, frame)| {
            let pc = (frame.depth > 0).then(|| warp.registers.lane(frame.first_row, Reg::RETURN_ADDRESS, lane))?;
            let Op::Call(call) = &self.program.steps[pc as usize].op else { return None };
            Some((pc as usize, frame.of_caller(&self.program.routines[call.caller])))
        });
        calls.map(|(pc, _)| pc)
    }

    /// The innermost of those that is not in a function of NVIDIA's.
    #[inline(never)]
    pub fn blamed(&self, warp: &Warp, group: Group) -> usize {
        let is_own = |&pc: &usize| {
            let location = self.program.steps[pc].site.location;
            location.is_some_and(|location| !self.program.locations[location as usize].is_in_header)
        };
        let lane = group.mask.trailing_zeros() as usize % LANES;
        self.calls(warp, group, lane).take(MAX_SOURCE_LINES).find(is_own).unwrap_or(group.pc)
    }

    #[cold]
    pub fn stopped(&self, block: [u32; 3], warp: &Warp, group: Group, stop: Stop) -> Fault {
        let steps: Vec<_> = self.calls(warp, group, stop.lane).collect();
        self.fault(stop.kind, (block, warp.index * LANES + stop.lane), &steps, stop.detail)
    }

    #[cold]
    pub fn describe_race(&self, Race { address, earlier, later }: &Race, memory: &Memory) -> String {
        let (thread, site) = (self.thread(earlier.record.thread()), self.site(earlier.record.pc()));
        let kinds = [earlier.kind, later.kind];
        let (block, cure) = if earlier.block == later.block {
            (String::new(), "use an atomic, or put a __syncthreads() between them")
        } else {
            let cure = if kinds.contains(&Use::Update) || kinds.iter().any(|kind| kind.is_read()) {
                "blocks run in any order, so use atomics for both, a second kernel, or a __threadfence() before a flag"
            } else {
                "blocks run in any order, so use an atomic, or give each block a place of its own"
            };
            (format!(" of block {}", coordinates(earlier.block)), cure)
        };
        let (own, other, place) = (later.kind.noun(), earlier.kind.noun(), memory.describe(*address));
        format!(
            "global-memory race: nothing orders this {own}, {place}, after the {other} by thread {thread}{block} \
             ({site}); {cure}"
        )
    }

    #[cold]
    pub fn race_between_blocks(&self, race: &Race, memory: &Memory) -> Fault {
        let (who, pc) = ((race.later.block, race.later.record.thread()), race.later.record.pc());
        self.fault(FaultKind::GlobalRace, who, &[pc], self.describe_race(race, memory))
    }

    pub fn leak(&self, pc: usize, first: ([u32; 3], usize), count: usize, bytes: usize) -> Fault {
        let blocks = if count == 1 { "1 block".to_owned() } else { format!("{count} blocks") };
        let detail = format!(
            "leak: the kernel ended with {bytes} bytes from this malloc, in {blocks}, that nothing points to; \
             call free before the thread ends"
        );
        self.fault(FaultKind::Leak, first, &[pc], detail)
    }
}

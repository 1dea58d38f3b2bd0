//! A block: its warps take turns, and meet at barriers.

use super::common::{BarrierState, Common};
use super::context::Context;
use super::findings::Reporter;
use super::form::uniform;
use super::launch::{Launch, unflatten};
use super::marks::{NEVER, SURE};
use super::order::Order;
use super::races::Detector;
use super::registers::Registers;
use super::step::{Core, WarpTurn};
use super::stop::Stop;
use super::warp::{Group, POISON, State, Warp};
use crate::address::{RESERVED_BYTES, RESERVED_SLOT};
use crate::code::{BarrierKind, LANES, Op, Reg, lanes};
use crate::fault::coordinates;
use crate::program::Routine;
use crate::{Fault, FaultKind};

/// How long a block's loops may poll the same addresses, while doing other work too, before it makes way.
const PATIENCE: u32 = 1 << 16;

/// In lanes of steps, the work after which a turn ends although other warps have yet to run.
const TURN: u64 = 1024 * LANES as u64;

#[derive(Default)]
pub struct Block {
    pub common: Common,
    pub warps: Vec<Warp>,
    next: usize,
    /// In this round of turns: whether any warp could run, and whether any did more than spin.
    ran: bool,
    progressed: bool,
    repeats: u32,
    /// The barriers that some warp has arrived at.
    awaited: u32,
    /// The warps that have not exited.
    live: u32,
}

pub enum BlockTurn {
    Running,
    /// Only another block, or the host, can let it go on.
    Waiting,
    /// No warp can run until the barrier of its cluster opens.
    Blocked,
    Finished,
}

impl Block {
    pub fn register_bytes(launch: &Launch, kernel: &Routine) -> usize {
        let warps = (launch.threads() as usize).div_ceil(LANES);
        warps * (kernel.rows * Registers::BYTES_EACH + 2 * kernel.frame_bytes * LANES)
    }

    /// Makes this a block of the launch's cluster `number`, keeping the buffers of the block that it was.
    pub fn start(
        &mut self,
        context: &mut Context,
        number: u64,
        rank: usize,
        mut has_room: bool,
    ) -> Result<(), Box<Fault>> {
        let (launch, kernel) = (&context.grid.launch, context.kernel);
        let (threads, shared_bytes) = (launch.threads() as usize, context.plan.dynamic_start + launch.dynamic_shared);
        let common = &mut self.common;
        (common.number, common.id, common.barriers) = (number, launch.block_id(number, rank), Default::default());
        (common.rank, common.has_exited, common.missed_workspace) = (rank, false, false);
        common.doubts.clear();
        common.footprint.clear();
        common.in_flight.clear();
        common.shared.clear();
        common.shared.resize(shared_bytes, POISON);
        common.marks.clear();
        common.marks.resize(shared_bytes, NEVER);
        if let Some(&Some((_, position))) = context.plan.shared_slots.get(RESERVED_SLOT) {
            common.marks.set(position..position + RESERVED_BYTES, SURE);
        }
        for index in self.warps.len()..threads.div_ceil(LANES) {
            let ids: [_; LANES] = std::array::from_fn(|lane| unflatten((index * LANES + lane) as u64, launch.block));
            let thread_ids = [0, 1, 2].map(|axis| ids.map(|id| id[axis]));
            let id_spacing = thread_ids.map(|ids| {
                let ids = &ids[..LANES.min(threads - index * LANES)];
                [0, 1].into_iter().find(|&spacing| ids.windows(2).all(|pair| pair[1] == pair[0] + spacing as u32))
            });
            let registers = Registers::new(context.program.constants.clone());
            self.warps.push(Warp { index, thread_ids, id_spacing, registers, ..Warp::default() });
        }
        if launch.check_races {
            common.races.take_if(|races| races.order.is_old());
            let races = common.races.get_or_insert_with(|| {
                // Before Volta, the lanes of a warp ran in step, and code relied on it.
                let order = Order::new(self.warps.len(), context.program.target < 70);
                Detector::new(shared_bytes, context.plan.narrowest_access, order)
            });
            races.barrier();
            (races.order.published, races.order.has_acquired) = (None, false);
        }
        self.live = u32::MAX >> (LANES - self.warps.len());
        let everyone = Group { pc: kernel.entry.unwrap_or(0), ..Group::default() };
        for warp in &mut self.warps {
            warp.reset(u32::MAX >> (LANES - (threads - warp.index * LANES).min(LANES)));
            has_room = has_room && warp.reserve(kernel.rows, kernel.frame_bytes);
            warp.groups.push(Group { mask: warp.live(), ..everyone });
        }
        (self.next, self.ran, self.progressed, self.repeats, self.awaited) = (0, false, false, 0, 0);
        context.tally.work += (shared_bytes / LANES) as u64;
        if !has_room {
            let detail = "the host has no memory for the registers and stacks of this many threads".into();
            return Err(self.fault(context, 0, everyone, Stop { kind: FaultKind::OutOfMemory, lane: 0, detail }));
        }
        Ok(())
    }

    /// Gives the next warps their turns. The `peers` are the other blocks of its cluster, in order.
    pub fn turn(&mut self, context: &mut Context, peers: &mut [&mut Common]) -> Result<BlockTurn, Box<Fault>> {
        let end = context.tally.work + TURN;
        loop {
            match self.warp_turn(context, peers)? {
                BlockTurn::Running if context.tally.work < end => {}
                BlockTurn::Running => return Ok(BlockTurn::Running),
                makes_way => {
                    if let Some(races) = &self.common.races {
                        let handovers = &mut context.tally.handovers;
                        self.common.footprint.take_news(&mut handovers.touches);
                        handovers.blocks.push((self.common.id, races.order.published, handovers.touches.len()));
                    }
                    return Ok(makes_way);
                }
            }
        }
    }

    #[inline]
    fn warp_turn(&mut self, context: &mut Context, peers: &mut [&mut Common]) -> Result<BlockTurn, Box<Fault>> {
        let index = self.next;
        if self.warps[index].groups.iter().any(|group| group.state == State::Ready) {
            let mut core = Core::new(context, &mut self.common, peers, &mut self.warps[index]);
            let turn = match core.turn() {
                Ok(turn) => turn,
                Err(stop) => {
                    return Err(Box::new(core.reporter().stopped(core.block.id, core.warp, core.group, *stop)));
                }
            };
            self.ran = true;
            let (wrote, repeats) = self.warps[index].spin.end_turn();
            self.progressed |= wrote || turn != WarpTurn::Spinning;
            self.repeats += repeats;
            if turn == WarpTurn::Stopped {
                self.settle(context, index);
            }
        }
        self.next = if index + 1 == self.warps.len() { 0 } else { index + 1 };
        if self.next != 0 {
            return Ok(BlockTurn::Running);
        }
        match (std::mem::take(&mut self.ran), std::mem::take(&mut self.progressed)) {
            _ if self.live == 0 => {
                self.common.has_exited = true;
                Ok(BlockTurn::Finished)
            }
            (false, _)
                if self.warps.iter().flat_map(|warp| &warp.groups).any(|group| group.state == State::AtCluster) =>
            {
                Ok(BlockTurn::Blocked)
            }
            (false, _) => Err(self.deadlock(context)),
            (true, true) if self.repeats < PATIENCE => Ok(BlockTurn::Running),
            _ => {
                self.repeats = 0;
                Ok(BlockTurn::Waiting)
            }
        }
    }

    /// After a warp has stopped: counts its arrival, and opens the barriers that were waiting for it.
    fn settle(&mut self, context: &Context, index: usize) {
        let warp = &mut self.warps[index];
        let Some(&Group { state, pc, .. }) = warp.groups.first() else {
            self.live &= !(1 << index);
            return lanes(self.awaited).for_each(|id| self.try_to_open(context, id));
        };
        let (State::AtBarrier(id), true) = (state, warp.groups.iter().all(|group| group.state == state)) else {
            return;
        };
        self.common.barriers[id].arrived |= 1 << index;
        self.awaited |= 1 << id;
        warp.arrived = Some(id);
        if matches!(&context.program.steps[pc].op, Op::Barrier(barrier) if barrier.kind == BarrierKind::Arrive) {
            release(context, warp, &BarrierState::default());
        }
        let barrier = &self.common.barriers[id];
        if barrier.threads.is_some() || self.live & !barrier.arrived == 0 {
            self.try_to_open(context, id);
        }
    }

    #[inline]
    fn try_to_open(&mut self, context: &Context, id: usize) {
        let state = &self.common.barriers[id];
        let live = self.live;
        let wanted =
            state.threads.map(|threads| (threads as usize).div_ceil(LANES)).filter(|&warps| warps != self.warps.len());
        if !wanted.map_or(live & !state.arrived == 0, |warps| state.arrived.count_ones() as usize >= warps) {
            return;
        }
        let state = std::mem::take(&mut self.common.barriers[id]);
        self.awaited &= !(1 << id);
        let mut waiting = 0;
        for warp in self.warps.iter_mut().filter(|warp| warp.arrived == Some(id)) {
            waiting |= 1 << warp.index;
            release(context, warp, &state);
        }
        match &mut self.common.races {
            Some(races) if waiting == live => races.barrier(),
            Some(races) => races.order.partial_barrier(state.arrived, waiting),
            None => {}
        }
    }

    pub fn deadlock(&self, context: &Context) -> Box<Fault> {
        let mut stuck = self.warps.iter().flat_map(|warp| warp.groups.iter().map(|&group| (warp.index, group)));
        let (warp, group) = stuck.next().unwrap_or_default();
        let place = |group: Group| match group.state {
            State::AtBarrier(id) => match self.common.barriers[id].threads {
                Some(threads) => format!("at barrier {id}, for {threads} threads"),
                None => format!("at barrier {id}, for the whole block"),
            },
            State::AtCluster => "at the barrier of its cluster".to_owned(),
            _ => "for other lanes of its warp".to_owned(),
        };
        let others = match stuck.find(|(_, other)| other.state != group.state) {
            Some((warp, other)) => {
                let thread = coordinates(self.thread_id(warp, other.mask.trailing_zeros() as usize));
                let site = context.program.describe(context.program.steps[other.pc].site);
                format!("thread {thread} waits {} ({site})", place(other))
            }
            None => "no other thread can arrive".to_owned(),
        };
        let detail = format!("a barrier can never complete: this thread waits {}, but {others}", place(group));
        let lane = lanes(group.mask).next().unwrap_or(0);
        self.fault(context, warp, group, Stop { kind: FaultKind::Deadlock, lane, detail })
    }

    fn thread_id(&self, warp: usize, lane: usize) -> [u32; 3] {
        self.warps[warp].thread_ids.map(|axis| axis[lane])
    }

    fn fault(&self, context: &Context, warp: usize, group: Group, stop: Stop) -> Box<Fault> {
        let reporter =
            Reporter { program: context.program, kernel: &context.kernel.name, launch: &context.grid.launch };
        Box::new(reporter.stopped(self.common.id, &self.warps[warp], group, stop))
    }
}

/// Sends a warp on from its barrier, with the result of any vote.
#[inline(always)]
fn release(context: &Context, warp: &mut Warp, state: &BarrierState) {
    warp.arrived = None;
    if let [group] = &mut warp.groups[..]
        && matches!(&context.program.steps[group.pc].op, Op::Barrier(barrier) if barrier.to == Reg::SINK)
    {
        (group.pc, group.state) = (group.pc + 1, State::Ready);
        return;
    }
    for _ in 0..warp.groups.len() {
        let group = warp.groups.remove(0);
        if let Op::Barrier(barrier) = &context.program.steps[group.pc].op
            && barrier.to != Reg::SINK
        {
            let result = match barrier.kind {
                BarrierKind::All => (state.votes == state.voters).into(),
                BarrierKind::Any => (state.votes != 0).into(),
                _ => state.votes.into(),
            };
            warp.registers.set_line(group.frame.first_row, barrier.to, group.mask, uniform(result));
        }
        warp.set_aside(Group { pc: group.pc + 1, state: State::Ready, ..group });
    }
}

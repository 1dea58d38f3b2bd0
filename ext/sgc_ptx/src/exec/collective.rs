//! Shuffles, votes, matches and reductions. Lanes may come to one from different places, and wait for each other.

use super::doubt::Doubt;
use super::form::mask_of;
use super::marks::{Mark, SURE};
use super::step::{Core, first};
use super::stop::{Stepped, stop};
use super::warp::{Frame, Group, State};
use crate::FaultKind;
use crate::code::{Collective, CollectiveKind, LANES, Op, Reg, Row, each, lanes};

/// Each lane's three sources, the mark of the first, and the lanes that it names.
struct Inputs {
    from: [Row; 3],
    marks: [Mark; LANES],
    members: [u32; LANES],
}

/// Each lane's value and predicate, and the lane that the value came from.
struct Results {
    values: [Row; 2],
    sources: [u8; LANES],
}

impl Core<'_, '_> {
    /// True if the lanes could carry it out at once; otherwise they are left waiting.
    pub fn collective(&mut self, collective: &Collective, mask: u32) -> Stepped<bool> {
        let members = collective.members.map_or([mask; LANES], |members| self.row(members).map(|named| named as u32));
        if let Some(lane) = lanes(mask).find(|&lane| members[lane] >> lane & 1 == 0) {
            let detail = format!(
                "the mask {:#x} of this _sync call does not name lane {lane}, which makes the call; \
                 add the lane to the mask, or keep it away from the call",
                members[lane]
            );
            return stop(FaultKind::IllegalInstruction, lane, detail);
        }
        if lanes(mask).fold(0, |named, lane| named | members[lane]) & self.warp.live() & !mask != 0 {
            let waiting = Group { state: State::AtCollective, ..self.detach(mask) };
            self.warp.set_aside(waiting);
            self.resume_collectives();
            return Ok(false);
        }
        let from = collective.from.map(|register| self.row(register));
        let inputs = Inputs { from, marks: self.marks(collective.from[0]), members };
        let results = self.exchange(collective.kind, &inputs, mask);
        self.deliver(collective, (self.blamed(), self.group.frame), mask, mask, &inputs, &results);
        Ok(true)
    }

    /// Completes the collectives whose lanes have all arrived or exited.
    pub fn resume_collectives(&mut self) {
        let program = self.program;
        let awaited = |group: &Group| match &program.steps[group.pc].op {
            Op::Collective(collective) if group.state == State::AtCollective => Some((*group, &**collective)),
            _ => None,
        };
        let mut waiting: Vec<_> = self.warp.groups.iter().filter_map(awaited).collect();
        while let Some(kind) = waiting.first().map(|(_, collective)| collective.kind) {
            let alike: Vec<_> = waiting.extract_if(.., |(_, collective)| collective.kind == kind).collect();
            self.resume(kind, &alike);
        }
    }

    fn resume(&mut self, kind: CollectiveKind, waiting: &[(Group, &Collective)]) {
        let mut inputs = Inputs { from: [[0; LANES]; 3], marks: [SURE; LANES], members: [0; LANES] };
        let mut ready = 0;
        for (group, collective) in waiting {
            let (registers, row) = (&self.warp.registers, group.frame.first_row);
            for lane in lanes(group.mask) {
                inputs.members[lane] =
                    collective.members.map_or(0, |members| registers.lane(row, members, lane) as u32);
                inputs.marks[lane] = registers.marks(row, collective.from[0])[lane];
                (0..3).for_each(|index| inputs.from[index][lane] = registers.lane(row, collective.from[index], lane));
            }
            ready |= group.mask;
        }
        while let Some(lane) = lanes(ready).find(|&lane| inputs.members[lane] & self.warp.live() & !ready != 0) {
            ready &= !(1 << lane);
        }
        if ready == 0 {
            return;
        }
        let results = self.exchange(kind, &inputs, ready);
        self.warp.groups.retain_mut(|group| {
            group.mask &= !ready;
            group.mask != 0
        });
        for &(group, collective) in waiting {
            let mask = group.mask & ready;
            self.deliver(
                collective,
                (self.reporter().blamed(self.warp, group), group.frame),
                mask,
                ready,
                &inputs,
                &results,
            );
            self.warp.set_aside(Group { mask, pc: group.pc + 1, state: State::Ready, ..group });
        }
    }

    fn exchange(&mut self, kind: CollectiveKind, inputs: &Inputs, present: u32) -> Results {
        let mut results = Results { values: [[0; LANES]; 2], sources: each(|lane| lane as u8) };
        let mut remaining = present;
        while remaining != 0 {
            let members = inputs.members[first(remaining)];
            let team =
                lanes(remaining).filter(|&lane| inputs.members[lane] == members).fold(0, |team, lane| team | 1 << lane);
            remaining &= !team;
            compute(kind, &inputs.from, team, members & present, present, &mut results);
            if let Some(races) = self.block.races.as_mut().filter(|_| kind == CollectiveKind::Sync) {
                races.order.warp_barrier(self.warp.index, team | members & present, self.warp.registers.live);
            }
        }
        results
    }

    /// Gives the lanes of `mask` their results. What a shuffle takes from a lane that is not there is in doubt.
    fn deliver(
        &mut self,
        collective: &Collective,
        (pc, frame): (usize, Frame),
        mask: u32,
        present: u32,
        inputs: &Inputs,
        results: &Results,
    ) {
        let mut marks = [SURE; LANES];
        for lane in lanes(mask).filter(|_| collective.kind.is_shuffle()) {
            let source = usize::from(results.sources[lane]);
            marks[lane] = inputs.marks[source];
            if present >> source & 1 == 0 {
                let (reporter, has_exited) = (self.reporter(), self.warp.live() >> source & 1 == 0);
                marks[lane] = self.block.doubts.mark(pc, || {
                    let why = if has_exited { "has exited or was never launched" } else { "is not in its mask" };
                    let cause = format!("a shuffle ({}) reads lane {source}, which {why}", reporter.site(pc));
                    let cure = "keep every lane running with a neutral value, or ignore what comes from such lanes";
                    Doubt { kind: FaultKind::IllegalInstruction, pc, cause, cure }
                });
            }
        }
        for ((to, values), marks) in collective.to.into_iter().zip(&results.values).zip([marks, [SURE; LANES]]) {
            if to != Reg::SINK {
                self.warp.registers.set(frame.first_row, to, mask, values);
                self.warp.registers.set_marks(frame.first_row, to, mask, &marks);
            }
        }
    }
}

/// Fills in the results of the lanes of `team`, which all name the same `members`.
fn compute(kind: CollectiveKind, [a, b, c]: &[Row; 3], team: u32, members: u32, present: u32, results: &mut Results) {
    use CollectiveKind::*;
    let Results { values: results, sources } = results;
    let mut give = |result: &mut dyn FnMut(usize) -> (u64, bool)| {
        for lane in lanes(team) {
            let (value, predicate) = result(lane);
            (results[0][lane], results[1][lane]) = (value, predicate.into());
        }
    };
    let matching = |mask: u64, lane: usize| {
        lanes(members).filter(|&other| (a[other] ^ a[lane]) & mask == 0).fold(0, |all, other| all | 1 << other)
    };
    match kind {
        Sync => {}
        ShuffleUp | ShuffleDown | ShuffleButterfly | ShuffleIndex => give(&mut |lane| {
            let (own, step, clamp, segment) =
                (lane as i32, b[lane] as i32 & 31, c[lane] as i32 & 31, c[lane] as i32 >> 8 & 31);
            let bound = own & segment | clamp & !segment;
            let source = match kind {
                ShuffleUp => own - step,
                ShuffleDown => own + step,
                ShuffleButterfly => own ^ step,
                _ => own & segment | step & !segment,
            };
            let within = if kind == ShuffleUp { source >= bound } else { source <= bound };
            let source = if within { source as usize } else { lane };
            sources[lane] = source as u8;
            (if present >> source & 1 == 1 { a[source] } else { 0 }, within)
        }),
        All | Any | Uniform | Ballot => {
            let votes = mask_of(a) & members;
            let result = match kind {
                All => (votes == members).into(),
                Any => (votes != 0).into(),
                Uniform => (votes == 0 || votes == members).into(),
                _ => votes.into(),
            };
            give(&mut |_| (result, false));
        }
        MatchAny(int) => give(&mut |lane| (matching(int.mask, lane), false)),
        MatchAll(int) => {
            let all = matching(int.mask, first(members)) == u64::from(members);
            give(&mut |_| (if all { members.into() } else { 0 }, all));
        }
        Reduce(reduction, int) => {
            let total = lanes(members).map(|lane| a[lane]).reduce(|total, value| reduction.apply(int, total, value));
            give(&mut |_| (total.unwrap_or(0), false));
        }
        Elect => give(&mut |lane| (first(members) as u64, lane == first(members))),
    }
}

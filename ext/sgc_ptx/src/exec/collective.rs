//! Shuffles, votes, matches and reductions. Lanes may come to one from different places, and wait for each other.

use super::step::{Core, first};
use super::warp::{Group, State, mask_of};
use crate::code::{Collective, CollectiveKind, LANES, Op, Reg, Row, each, lanes};

/// Each lane's three sources, and the lanes that it names.
struct Inputs {
    from: [Row; 3],
    members: [u32; LANES],
}

impl Core<'_> {
    /// True if the lanes could carry it out at once; otherwise they are left waiting.
    pub fn collective(&mut self, collective: &Collective, mask: u32) -> bool {
        let members = collective.members.map_or([mask; LANES], |members| each(|lane| self.row(members)[lane] as u32));
        if lanes(mask).fold(0, |named, lane| named | members[lane]) & self.warp.live & !mask != 0 {
            let waiting = Group { state: State::AtCollective, ..self.detach(mask) };
            self.warp.set_aside(waiting);
            self.resume_collectives();
            return false;
        }
        let inputs = Inputs { from: collective.from.map(|register| *self.row(register)), members };
        let results = self.exchange(collective.kind, &inputs, mask);
        for (to, values) in collective.to.into_iter().zip(&results).filter(|(to, _)| *to != Reg::SINK) {
            self.set(to, mask, values);
        }
        true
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
        let mut inputs = Inputs { from: [[0; LANES]; 3], members: [0; LANES] };
        let mut ready = 0;
        for (group, collective) in waiting {
            let row = |register| self.warp.row(&self.program.constants, group.frame, register);
            for lane in lanes(group.mask) {
                inputs.members[lane] = collective.members.map_or(0, |members| row(members)[lane] as u32);
                (0..3).for_each(|index| inputs.from[index][lane] = row(collective.from[index])[lane]);
            }
            ready |= group.mask;
        }
        while let Some(lane) = lanes(ready).find(|&lane| inputs.members[lane] & self.warp.live & !ready != 0) {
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
            collective
                .to
                .into_iter()
                .zip(&results)
                .for_each(|(to, values)| self.warp.set(group.frame, to, mask, values));
            self.warp.set_aside(Group { mask, pc: group.pc + 1, state: State::Ready, ..group });
        }
    }

    /// Each lane's value and predicate.
    fn exchange(&mut self, kind: CollectiveKind, inputs: &Inputs, present: u32) -> [Row; 2] {
        let mut results = [[0; LANES]; 2];
        let mut remaining = present;
        while remaining != 0 {
            let members = inputs.members[first(remaining)];
            let team =
                lanes(remaining).filter(|&lane| inputs.members[lane] == members).fold(0, |team, lane| team | 1 << lane);
            remaining &= !team;
            compute(kind, &inputs.from, team, members & present, present, &mut results);
            if let Some(races) = &mut self.block.races {
                races.warp_barrier(self.warp.index, team | members & present, self.warp.live);
            }
        }
        results
    }
}

/// Fills in the results of the lanes of `team`, which all name the same `members`.
fn compute(kind: CollectiveKind, [a, b, c]: &[Row; 3], team: u32, members: u32, present: u32, results: &mut [Row; 2]) {
    use CollectiveKind::*;
    let mut give = |result: &dyn Fn(usize) -> (u64, bool)| {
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
        ShuffleUp | ShuffleDown | ShuffleButterfly | ShuffleIndex => give(&|lane| {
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
            // What an absent lane gives is undefined.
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
            give(&|_| (result, false));
        }
        MatchAny(int) => give(&|lane| (matching(int.mask, lane), false)),
        MatchAll(int) => {
            let all = matching(int.mask, first(members)) == u64::from(members);
            give(&|_| (if all { members.into() } else { 0 }, all));
        }
        Reduce(reduction, int) => {
            let total = lanes(members).map(|lane| a[lane]).reduce(|total, value| reduction.apply(int, total, value));
            give(&|_| (total.unwrap_or(0), false));
        }
        Elect => give(&|lane| (first(members) as u64, lane == first(members))),
    }
}

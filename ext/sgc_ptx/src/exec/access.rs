//! Loads, stores and atomics, each checked against the allocation or variable that it points into.

use super::launch::unflatten;
use super::races::Conflict;
use super::step::{Core, first};
use super::{Stepped, stop};
use crate::address::{self, DYNAMIC_SLOT, LOCAL_WINDOW, PARAM_WINDOW, SHARED_WINDOW};
use crate::code::{Access, Action, LANES, Reg, Row, lanes};
use crate::fault::coordinates;
use crate::math::{Int, from_bytes};
use crate::memory::{Storage, beside};
use crate::types::Space;
use crate::{FaultKind, Program};

/// An allocation or variable. `start` is its address, as the instruction writes addresses.
#[derive(Clone, Copy)]
struct Object<'a> {
    /// Global, shared, local or parameter.
    space: Space,
    name: &'a str,
    start: u64,
    size: usize,
    /// Where it lies in its space's bytes; for global memory, its address.
    position: usize,
}

/// The registers of the running frame.
struct Registers<'a> {
    rows: &'a mut [Row],
    constants: &'a [Row],
}

impl Registers<'_> {
    fn row(&self, register: Reg) -> &Row {
        if register.is_constant() { &self.constants[register.index()] } else { &self.rows[register.index()] }
    }
}

/// Where each lane's access starts in some bytes. Elements that are not used may lie outside them.
type Offsets = [usize; LANES];

fn load<const N: usize>(bytes: &[u8], offsets: &Offsets, skip: usize, mask: u32, int: Int, row: &mut Row) {
    let value = |offset: usize| from_bytes(&bytes[offset.wrapping_add(skip)..][..N]);
    if mask == u32::MAX && int.sign == 0 {
        row.iter_mut().zip(offsets).for_each(|(out, &offset)| *out = value(offset));
    } else {
        lanes(mask).for_each(|lane| row[lane] = int.extend(value(offsets[lane])));
    }
}

fn store<const N: usize>(bytes: &mut [u8], offsets: &Offsets, skip: usize, mask: u32, row: &Row) {
    lanes(mask).for_each(|lane| bytes[offsets[lane] + skip..][..N].copy_from_slice(&row[lane].to_le_bytes()[..N]));
}

/// Carries out an access that is known to be in bounds. True if it wrote something new, or may have.
fn perform(
    access: &Access,
    registers: &mut Registers,
    bytes: &mut [u8],
    offsets: &Offsets,
    mask: u32,
    global: bool,
) -> bool {
    let size = access.bytes;
    let elements = access.used.clone().map(|element| (element * size, access.registers[element]));
    match &access.action {
        &Action::Load(int) => {
            let load = [load::<1>, load::<2>, load::<4>, load::<8>][size.trailing_zeros() as usize];
            elements.for_each(|(skip, to)| load(bytes, offsets, skip, mask, int, &mut registers.rows[to.index()]));
            false
        }
        Action::Store => {
            let store = [store::<1>, store::<2>, store::<4>, store::<8>][size.trailing_zeros() as usize];
            elements.for_each(|(skip, from)| store(bytes, offsets, skip, mask, registers.row(from)));
            true
        }
        Action::Atomic { update, operands } => lanes(mask).fold(false, |changed, lane| {
            let place = &mut bytes[offsets[lane]..][..size];
            let (old, [b, c]) = (from_bytes(place), operands.map(|operand| registers.row(operand)[lane]));
            place.copy_from_slice(&update([old, b, c, global.into()]).to_le_bytes()[..size]);
            registers.rows[access.registers[0].index()][lane] = old;
            changed | (from_bytes(place) != old)
        }),
    }
}

impl Access {
    /// The bytes that matter, from the address.
    fn span(&self) -> (usize, usize) {
        (self.used.start * self.bytes, self.used.len() * self.bytes)
    }

    fn alignment(&self) -> usize {
        self.bytes * self.registers.len()
    }

    fn verb(&self) -> &'static str {
        match self.action {
            Action::Load(_) => "read",
            Action::Store => "write",
            Action::Atomic { .. } => "atomic update",
        }
    }
}

impl<'a> Core<'a> {
    pub fn access(&mut self, access: &Access, mask: u32) -> Stepped {
        let (addresses, (skip, length)) = (self.addresses(access), access.span());
        if access.strong {
            self.warp.spin.poll(addresses[first(mask)]);
        }
        let mut remaining = mask;
        while remaining != 0 {
            let lane = first(remaining);
            let object = self.find(access.address.space, addresses[lane].wrapping_add(skip as u64));
            let fitting = object.map_or(0, |object| fitting(access, object, &addresses, remaining));
            let Some(object) = object.filter(|_| fitting >> lane & 1 == 1) else {
                return self.refuse(
                    access.verb(),
                    access.address.space,
                    addresses[lane],
                    (skip, length),
                    access.alignment(),
                    lane,
                );
            };
            let shift = (object.position as u64).wrapping_sub(object.start);
            self.apply(access, object, addresses.map(|address| address.wrapping_add(shift) as usize), fitting)?;
            remaining &= !fitting;
        }
        Ok(())
    }

    #[inline]
    fn addresses(&self, access: &Access) -> Row {
        let address = access.address;
        let frame = if address.in_frame { address::frame_address(self.group.frame.stack) } else { 0 };
        let offset = address.offset.wrapping_add(frame);
        let narrow =
            address.space == Space::Shared || address.base_mask == u32::MAX.into() && address.offset as i64 >> 32 <= 0;
        let width = if narrow { u32::MAX.into() } else { u64::MAX };
        self.row(address.base).map(|base| (base & address.base_mask).wrapping_add(offset) & width)
    }

    /// The object that an address belongs to, though it may not be within it.
    #[inline]
    fn find(&mut self, space: Space, at: u64) -> Option<Object<'a>> {
        let (space, window) = match (space, address::window_of(at)) {
            (Space::Generic, SHARED_WINDOW) => (Space::Shared, SHARED_WINDOW),
            (Space::Generic, LOCAL_WINDOW) => (Space::Local, LOCAL_WINDOW),
            (Space::Generic, PARAM_WINDOW) => (Space::Param, PARAM_WINDOW),
            (space, _) => (space, 0),
        };
        let (program, at) = (self.program, at - window);
        let (name, start, size, position) = match space {
            Space::Shared => match address::slot_of(at) {
                DYNAMIC_SLOT => {
                    ("", address::slot_address(DYNAMIC_SLOT), self.grid.launch.dynamic_shared, self.plan.dynamic_start)
                }
                slot => {
                    let (variable, position) = (*self.plan.shared_slots.get(slot)?)?;
                    let variable = &program.shared[variable];
                    (variable.name.as_str(), address::slot_address(slot), variable.size, position)
                }
            },
            Space::Local => {
                let (stack, number) = address::split_local(at);
                let variable = program.locals.get(number).filter(|_| number != 0 && stack <= self.group.frame.stack)?;
                let (start, position) =
                    (address::frame_address(stack) + address::local_address(number), stack + variable.offset);
                (position + variable.size <= self.warp.stack_bytes).then_some((
                    variable.name.as_str(),
                    start,
                    variable.size,
                    position,
                ))?
            }
            Space::Param => ("", 0, self.grid.launch.params.len(), 0),
            _ => {
                let global = self.global_address(space, at);
                let (start, allocation) = self.memory.preceding(global)?;
                let (size, position) = (allocation.size, start as usize);
                return Some(Object {
                    space: Space::Global,
                    name: "",
                    start: at.wrapping_sub(global - start),
                    size,
                    position,
                });
            }
        };
        Some(Object { space, name, start: start + window, size, position })
    }

    fn global_address(&self, space: Space, at: u64) -> u64 {
        if space == Space::Const { Program::const_to_global(&self.program.const_slots, at) } else { at }
    }

    #[inline]
    fn apply(&mut self, access: &Access, object: Object, mut offsets: Offsets, mask: u32) -> Stepped {
        let reads = matches!(access.action, Action::Load(_));
        let (pc, warp) = (self.group.pc, &mut *self.warp);
        let registers =
            &mut Registers { rows: &mut warp.rows[self.group.frame.first_row..], constants: &self.program.constants };
        match object.space {
            Space::Shared => {
                let (bytes, (skip, length)) = (&mut self.block.shared[..], access.span());
                let mut checked = Ok(());
                match &mut self.block.races {
                    Some(races) if access.strong => {
                        races.synchronize(warp.index, !matches!(access.action, Action::Store), access.releases)
                    }
                    Some(races) if !reads => {
                        // A lane at a time, since one that writes what is already there races with nobody.
                        checked = lanes(mask).try_for_each(|lane| {
                            let (mut before, place) = ([0; 32], offsets[lane]..offsets[lane] + length);
                            before[..length].copy_from_slice(&bytes[place.clone()]);
                            perform(access, registers, bytes, &offsets, 1 << lane, false);
                            races.write(warp.index * LANES + lane, pc, place.start, &before[..length], &bytes[place])
                        });
                    }
                    Some(races) if !access.speculative => {
                        let whole = !access.registers[access.used.clone()].contains(&Reg::SINK);
                        let mut read = |skip, length| races.read(warp.index, mask, pc, &offsets, skip, length);
                        let mut wanted = access.used.clone().filter(|&element| access.registers[element] != Reg::SINK);
                        checked = if whole {
                            read(skip, length)
                        } else {
                            wanted.try_for_each(|at| read(at * access.bytes, access.bytes))
                        };
                    }
                    _ => {}
                }
                warp.spin.wrote |= perform(access, registers, bytes, &offsets, mask, false);
                return checked.or_else(|conflict| self.report_race(access, object, conflict));
            }
            Space::Local if matches!(access.action, Action::Atomic { .. }) => {
                return stop(FaultKind::IllegalInstruction, first(mask), "atomic update of a local variable");
            }
            Space::Local => {
                offsets
                    .iter_mut()
                    .enumerate()
                    .for_each(|(lane, offset)| *offset = offset.wrapping_add(lane * warp.stack_bytes));
                perform(access, registers, &mut warp.stacks, &offsets, mask, false);
            }
            Space::Param if reads => {
                perform(access, registers, &mut self.grid.launch.params, &offsets, mask, false);
            }
            Space::Param => {
                return stop(FaultKind::IllegalInstruction, first(mask), "write to the kernel's parameters");
            }
            _ => {
                offsets = offsets.map(|offset| offset.wrapping_sub(object.position));
                match self.memory.preceding(object.position as u64).map(|(_, allocation)| &mut allocation.storage) {
                    Some(Storage::Owned(bytes)) => {
                        warp.spin.wrote |= perform(access, registers, bytes, &offsets, mask, true)
                    }
                    Some(Storage::Host(host)) => {
                        let (mut staged, (skip, length)) = ([0; 32], access.span());
                        for lane in lanes(mask) {
                            let offset = offsets[lane].wrapping_add(skip);
                            host.read(offset, &mut staged[skip..skip + length]);
                            if perform(access, registers, &mut staged, &[0; LANES], 1 << lane, true) {
                                host.write(offset, &staged[skip..skip + length]);
                                warp.spin.wrote = true;
                            }
                        }
                    }
                    None => {}
                }
                if let Some(races) = self.block.races.as_mut().filter(|_| access.strong) {
                    races.synchronize(warp.index, !matches!(access.action, Action::Store), access.releases);
                }
            }
        }
        Ok(())
    }

    /// Reads from a generic address for the driver's functions, which ask no alignment.
    pub fn read_bytes(&mut self, lane: usize, at: u64, into: &mut [u8]) -> Stepped {
        let length = into.len();
        let holds = |object: &Object| {
            (at.wrapping_sub(object.start) as usize).checked_add(length).is_some_and(|end| end <= object.size)
        };
        let Some(object) = self.find(Space::Generic, at).filter(holds) else {
            return self.refuse("read", Space::Generic, at, (0, length), 1, lane);
        };
        let bytes = match object.space {
            Space::Shared => &self.block.shared[..],
            Space::Local => &self.warp.stacks[lane * self.warp.stack_bytes..],
            Space::Param => &self.grid.launch.params[..],
            _ => return self.memory.read(at, into).or_else(|error| stop(FaultKind::OutOfBounds, lane, error.place)),
        };
        into.copy_from_slice(&bytes[object.position + (at - object.start) as usize..][..length]);
        Ok(())
    }

    #[cold]
    fn refuse(
        &mut self,
        verb: &str,
        space: Space,
        at: u64,
        (skip, length): (usize, usize),
        alignment: usize,
        lane: usize,
    ) -> Stepped {
        let (misaligned, at) = (!at.is_multiple_of(alignment as u64), at.wrapping_add(skip as u64));
        let window = if space == Space::Generic { address::window_of(at) } else { 0 };
        let (place, inside, freed) = match self.find(space, at).filter(|object| object.space != Space::Global) {
            Some(object) => {
                let offset = at.wrapping_sub(object.start) as i64;
                let inside = offset >= 0 && offset as usize + length <= object.size;
                let title = object.title();
                (
                    if inside { format!("at offset {offset} of {title}") } else { beside(offset, object.size, &title) },
                    inside,
                    false,
                )
            }
            None if space == Space::Shared || window == SHARED_WINDOW => {
                (format!("at shared address {:#x}, which is in no variable", at - window), false, false)
            }
            None if space == Space::Local || window == LOCAL_WINDOW => {
                let (stack, _) = address::split_local(at - window);
                let returned = stack > self.group.frame.stack && stack < self.warp.stack_bytes;
                let place = if returned { "in the frame of a function that has returned" } else { "in no variable" };
                (format!("at local address {:#x}, which is {place}", at - window), false, returned)
            }
            None => {
                let global = self.global_address(space, at);
                let error = self.memory.explain(global, length);
                (error.place, self.memory.find(global).is_some(), error.freed)
            }
        };
        match (freed, inside && misaligned) {
            (true, _) => {
                stop(FaultKind::UseAfterFree, lane, format!("use after free: {verb} of {length} bytes, {place}"))
            }
            (_, true) => {
                let detail = format!(
                    "misaligned {verb} of {alignment} bytes, {place}; the address must be a multiple of {alignment}"
                );
                stop(FaultKind::Misaligned, lane, detail)
            }
            _ => stop(FaultKind::OutOfBounds, lane, format!("out-of-bounds {verb} of {length} bytes, {place}")),
        }
    }

    #[cold]
    fn report_race(&self, access: &Access, object: Object, conflict: Conflict) -> Stepped {
        let other = coordinates(unflatten(conflict.other_thread as u64, self.grid.launch.block));
        let site = self.program.describe(self.program.steps[conflict.other_pc].site);
        let (own, earlier) = (access.verb(), if conflict.other_wrote { "write" } else { "read" });
        let (offset, title) = (conflict.offset - object.position, object.title());
        let same_warp = conflict.thread / LANES == conflict.other_thread / LANES;
        let cure = if same_warp { "__syncthreads() or __syncwarp()" } else { "__syncthreads()" };
        let detail = format!(
            "shared-memory race: nothing orders this {own}, at offset {offset} of {title}, \
             after the {earlier} by thread {other} ({site}); is a {cure} missing?"
        );
        stop(FaultKind::Race, conflict.thread % LANES, detail)
    }
}

/// The lanes of `mask` whose access is aligned and within the object.
#[inline]
fn fitting(access: &Access, object: Object, addresses: &Row, mask: u32) -> u32 {
    let (skip, length) = access.span();
    let Some(last) = object.size.checked_sub(length) else { return 0 };
    let (origin, low_bits) = (object.start.wrapping_sub(skip as u64), access.alignment() as u64 - 1);
    let flaws = |address: u64| {
        let offset = address.wrapping_sub(origin);
        (offset | (last as u64).wrapping_sub(offset)) >> 63 | address & low_bits
    };
    if addresses.iter().fold(0, |any, &address| any | flaws(address)) == 0 {
        return mask;
    }
    lanes(mask).filter(|&lane| flaws(addresses[lane]) == 0).fold(0, |fitting, lane| fitting | 1 << lane)
}

impl Object<'_> {
    fn title(&self) -> String {
        let (size, name) = (self.size, source_name(self.name));
        match self.space {
            Space::Shared if name.is_empty() => format!("the {size} bytes of dynamic shared memory"),
            Space::Shared => format!("the {size}-byte shared variable {name}"),
            Space::Local if name.starts_with("__local_depot") => {
                format!("the function's {size} bytes of local variables")
            }
            Space::Local => format!("the {size}-byte local variable {name}"),
            _ => format!("the kernel's {size} bytes of parameters"),
        }
    }
}

/// The `tile` of `_ZZ6matmulE4tile`, which is how C++ names a variable inside a function.
fn source_name(symbol: &str) -> &str {
    let after = |(at, _): (usize, _)| {
        let rest = &symbol[at + 1..];
        let name = rest.trim_start_matches(|c: char| c.is_ascii_digit());
        let (name, suffix) = name.split_at_checked(rest[..rest.len() - name.len()].parse().ok()?)?;
        (suffix.is_empty() || suffix.starts_with('_')).then_some(name)
    };
    symbol.rmatch_indices('E').find_map(after).filter(|_| symbol.starts_with("_ZZ")).unwrap_or(symbol)
}

//! The short way through the commonest access: each lane loads or stores one value of the same object.
//!
//! It gives up at the first lane that does not fit. What it did until then is harmless to do again the long way.

use super::Stepped;
use super::step::{Core, first};
use super::warp::Others;
use crate::code::{Access, Action, LANES, Reg, Row, each, lanes};
use crate::math::from_bytes;
use crate::memory::Storage;
use crate::types::Space;

/// Where each lane's value lies in an object.
struct Places<'a> {
    bases: &'a Row,
    /// What turns a base into an offset, and the bits of that which count.
    shift: u64,
    width: u64,
    size: usize,
    /// How far apart the lanes' copies of the object are; zero unless it is local.
    stride: usize,
    mask: u32,
}

impl Places<'_> {
    #[inline(always)]
    fn offset(&self, lane: usize) -> usize {
        (self.bases[lane].wrapping_add(self.shift) & self.width) as usize
    }

    /// Visits each lane's value, in bytes that start with the object. False if one is out of bounds or misaligned.
    #[inline(always)]
    fn visit<const N: usize>(&self, bytes: &mut [u8], mut visit: impl FnMut(usize, &mut [u8; N])) -> bool {
        let mut visit_lane = |lane: usize, values: &mut [[u8; N]]| {
            // A misaligned offset turns into a huge index.
            let index = self.offset(lane).rotate_right(N.ilog2());
            values.get_mut(index).map(|value| visit(lane, value)).is_some()
        };
        if self.mask == u32::MAX && self.stride == 0 {
            let values = bytes[..self.size].as_chunks_mut().0;
            return (0..LANES / 8).all(|eighth| (0..8).all(|lane| visit_lane(8 * eighth + lane, values)));
        }
        lanes(self.mask).all(|lane| visit_lane(lane, bytes[lane * self.stride..][..self.size].as_chunks_mut().0))
    }

    fn load<const N: usize>(&self, bytes: &mut [u8], row: &mut Row) -> bool {
        self.visit::<N>(bytes, |lane, value| row[lane] = from_bytes(value))
    }

    fn store<const N: usize>(&self, bytes: &mut [u8], row: &Row) -> bool {
        self.visit::<N>(bytes, |lane, value| value.copy_from_slice(&row[lane].to_le_bytes()[..N]))
    }
}

impl Core<'_> {
    /// False if the access must take the long way.
    #[inline]
    pub fn scalar_access(&mut self, access: &Access, mask: u32) -> Stepped<bool> {
        let (address, (offset, width)) = (&access.address, self.displacement(&access.address));
        let (&[register], false) = (&access.registers[..], access.strong) else { return Ok(false) };
        if register == address.base || (address.base_mask & width != width && address.base != Reg::ZERO) {
            return Ok(false);
        }
        let first_address = self.row(address.base)[first(mask)].wrapping_add(offset) & width;
        let Some(object) = self.find(address.space, first_address) else { return Ok(false) };
        let loads = matches!(access.action, Action::Load(_));
        let races = self.block.races.as_mut().filter(|_| object.space == Space::Shared && !access.speculative);
        let warp = &mut *self.warp;
        let (bytes, stride) = match object.space {
            Space::Shared if object.peer.is_some() || !self.block.in_flight.is_empty() => return Ok(false),
            Space::Shared if loads || races.is_none() => (&mut self.block.shared[object.position..], 0),
            Space::Local => (&mut warp.stacks[object.position..], warp.stack_bytes),
            Space::Global => {
                let intact = self.memory.preceding(object.position as u64).filter(|found| found.1.lost().is_none());
                let Some(Storage::Owned(bytes)) = intact.map(|found| &mut found.1.storage) else { return Ok(false) };
                (&mut bytes[..], 0)
            }
            _ => return Ok(false),
        };
        let rows = &mut warp.rows[self.group.frame.first_row..];
        let (row, others) =
            Others::around(rows, &self.program.constants, if loads { register } else { Reg::RETURN_ADDRESS });
        let shift = offset.wrapping_sub(object.start);
        let places = Places { bases: others.row(address.base), shift, width, size: object.size, stride, mask };
        let kind = access.bytes.ilog2() as usize;
        let Action::Load(int) = access.action else {
            warp.spin.wrote |= object.space != Space::Local;
            let store = [Places::store::<1>, Places::store::<2>, Places::store::<4>, Places::store::<8>][kind];
            return Ok(store(&places, bytes, others.row(register)));
        };
        if ![Places::load::<1>, Places::load::<2>, Places::load::<4>, Places::load::<8>][kind](&places, bytes, row) {
            return Ok(false);
        }
        if int.sign != 0 {
            lanes(mask).for_each(|lane| row[lane] = int.extend(row[lane]));
        }
        if let Some(races) = races {
            let offsets = each(|lane| places.offset(lane).wrapping_add(object.position) as u32);
            if let Err(conflict) = races.read(warp.index, self.group.pc, mask, offsets, access.bytes) {
                self.report_race(access.verb(), object, conflict)?;
            }
        }
        Ok(true)
    }
}

//! Loads, stores and atomics, each checked against the allocation or variable that it points into.

use super::marks::SURE;
use super::object::Object;
use super::step::{Core, first};
use super::stop::Stepped;
use crate::address;
use crate::code::{Access, Action, Address, LANES, Row, each, lanes};
use crate::types::Space;

/// Where each lane's access starts in some bytes. Elements that are not used may lie outside them.
pub type Offsets = [usize; LANES];

impl Core<'_, '_> {
    #[inline(never)]
    pub fn access(&mut self, access: &Access, mask: u32) -> Stepped {
        let (offset, width) = self.displacement(&access.address);
        let (bases, base_mask) = (self.row(access.address.base), access.address.base_mask);
        let addresses = each(|lane| (bases[lane] & base_mask).wrapping_add(offset) & width);
        let (space, (skip, length)) = (access.address.space, access.span());
        if access.strong {
            self.warp.spin.poll(addresses[first(mask)]);
        }
        if let Action::Load(_) = access.action {
            access.registers.iter().for_each(|&to| self.set_marks(to, mask, &[SURE; LANES]));
        }
        let mut remaining = mask;
        while remaining != 0 {
            let lane = first(remaining);
            let object = self.find(space, addresses[lane].wrapping_add(skip as u64));
            let fitting = object.map_or(0, |object| fitting(access, object, &addresses, remaining));
            let Some(object) = object.filter(|_| fitting >> lane & 1 == 1) else {
                let used = skip..skip + length;
                return self.refuse(access.verb(), space, addresses[lane], used, access.alignment(), lane);
            };
            let shift = (object.position as u64).wrapping_sub(object.start);
            let offsets = each(|lane| addresses[lane].wrapping_add(shift) as usize);
            if self.grid.launch.counts {
                self.count_access(access, object, &offsets, fitting);
            }
            match object.window {
                Some(window) => self.access_global(access, window, &offsets, fitting)?,
                None => self.access_scratch(access, object, &offsets, fitting)?,
            }
            self.synchronize(access, object.window.is_some() || object.peer.is_some());
            remaining &= !fitting;
        }
        Ok(())
    }

    /// A strong access may be the taking or the giving up of a lock or flag.
    fn synchronize(&mut self, access: &Access, with_grid: bool) {
        let Some(races) = self.block.races.as_mut().filter(|_| access.strong) else { return };
        if access.gives_value() {
            races.order.acquire(self.warp.index, with_grid || self.plan.maps_shared);
        }
        if access.releases_to_grid {
            races.order.publish(self.warp.index);
        } else if access.releases {
            races.order.release(self.warp.index);
        }
        if with_grid && access.releases {
            races.order.signal();
        }
    }

    fn count_access(&mut self, access: &Access, object: Object, offsets: &Offsets, mask: u32) {
        let (counts, size) = (self.tally.counts.entry(self.blamed()).or_default(), access.alignment());
        let places = (0..LANES).filter(|lane| mask >> lane & 1 == 1).map(|lane| (lane, offsets[lane]));
        match object.space {
            Space::Global if access.address.space != Space::Const => counts.add_global(places.map(|(_, at)| at), size),
            Space::Shared => counts.add_shared(places, size),
            _ => {}
        }
    }

    /// What is added to each lane's base, and the bits of the sum that count.
    #[inline]
    pub fn displacement(&self, address: &Address) -> (u64, u64) {
        let frame = if address.in_frame { address::frame_address(self.group.frame.stack) } else { 0 };
        let offset = address.offset.wrapping_add(frame);
        let narrow =
            address.space == Space::Shared || (address.base_mask == u32::MAX.into() && offset as i64 >> 32 <= 0);
        (offset, if narrow { u32::MAX.into() } else { u64::MAX })
    }

    pub fn address_in(&self, address: &Address, lane: usize) -> u64 {
        let (offset, width) = self.displacement(address);
        (self.lane(address.base, lane) & address.base_mask).wrapping_add(offset) & width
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

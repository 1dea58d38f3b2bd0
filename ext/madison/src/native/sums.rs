//! A tile's 16-bit sums: the two loops in which the engine spends its time.

use wide::i16x8;

use crate::index::{TILE, product};

/// Sums tested together: a cache line.
const BLOCK: usize = 32;

/// All zero between a drain and the next `add`.
#[repr(align(64))]
pub(super) struct Sums([i16; TILE]);

impl Sums {
    pub fn new() -> Self {
        Self([0; TILE])
    }

    #[inline(never)]
    pub fn add(&mut self, postings: &[u32], weight: i32) {
        let mut add = |&posting: &u32| {
            let sum = &mut self.0[posting as usize % TILE];
            *sum = sum.wrapping_add(product(weight, posting));
        };
        let (fours, rest) = postings.as_chunks::<4>();
        fours.iter().for_each(|four| four.iter().for_each(&mut add));
        rest.iter().for_each(add);
    }

    /// Visits the places, among the first `len`, whose sums reach a positive `mark`.
    #[inline(never)]
    pub fn drain_all(&mut self, len: usize, mark: i16, mut visit: impl FnMut(usize, i16)) {
        let below = i16x8::splat(mark - 1);
        let blocks = &mut self.0.as_chunks_mut::<BLOCK>().0[..len.div_ceil(BLOCK)];
        for (group, blocks) in blocks.chunks_mut(64).enumerate() {
            let mut hot = 0u64;
            for block in blocks.iter().rev() {
                let [a, b, c, d]: [i16x8; 4] = bytemuck::cast(*block);
                hot = hot * 2 + u64::from(a.max(b).max(c.max(d)).simd_gt(below).any());
            }
            while hot != 0 {
                let number = hot.trailing_zeros() as usize;
                hot &= hot - 1;
                let block = &blocks[number];
                let lanes: [i16x8; 4] = bytemuck::cast(*block);
                let mut places = lanes.iter().rev().fold(0, |places, lane| places << 8 | lane.simd_gt(below).to_bitmask());
                while places != 0 {
                    let place = places.trailing_zeros() as usize;
                    places &= places - 1;
                    visit((group * 64 + number) * BLOCK + place, block[place]);
                }
            }
            blocks.as_flattened_mut().fill(0);
        }
    }

    /// The same, when `postings` are all that were added and are few.
    pub fn drain<'a>(&mut self, postings: impl Iterator<Item = &'a u32>, mark: i16, mut visit: impl FnMut(usize, i16)) {
        for place in postings.map(|&posting| posting as usize % TILE) {
            let sum = std::mem::take(&mut self.0[place]);
            if sum >= mark {
                visit(place, sum);
            }
        }
    }
}

//! A tile's 16-bit sums: the loops in which the engine spends its time.

use wide::{i16x8, i32x4};

use crate::hints::prefetch;
use crate::postings::{ROUNDING, TILE, product};

/// Sums tested together: a cache line.
const BLOCK: usize = 32;
const POSTINGS_PER_LINE: usize = 16;
/// Postings that are multiplied before any is added.
const RUN: usize = 64;

/// One term's postings in one tile, and the query's weight for it.
pub(super) struct Segment<'a> {
    pub postings: &'a [u32],
    pub weight: i32,
}

pub(super) struct Sums {
    /// All zero between calls. Only a tile's worth is used; the rest lets any 16 bits index it unchecked.
    sums: Box<Aligned>,
    /// Places whose sums have reached the mark, perhaps more than once.
    crossed: Vec<u16>,
}

#[repr(align(64))]
struct Aligned([i16; 4 * TILE]);

impl Sums {
    pub fn new() -> Self {
        Self { sums: Box::new(Aligned([0; 4 * TILE])), crossed: Vec::new() }
    }

    /// Sums the segments of a tile of `rows`, and visits each place whose sum reaches a positive `mark`.
    pub fn sift(&mut self, segments: &[Segment<'_>], rows: usize, mark: i16, mut visit: impl FnMut(usize, i16)) {
        let postings: usize = segments.iter().map(|segment| segment.postings.len()).sum();
        // Watching each sum as it grows is cheaper than reading them all afterwards, until most rows are touched.
        if postings > rows / 4 {
            segments.iter().for_each(|segment| add(&mut self.sums, segment, |_, _| ()));
            return self.drain(rows, mark, visit);
        } else {
            for segment in segments {
                add(&mut self.sums, segment, |place, sum| {
                    if sum >= mark {
                        self.crossed.push(place)
                    }
                });
            }
            for place in self.crossed.drain(..).map(usize::from) {
                // Taking the sum makes a place that was listed twice count once.
                let sum = std::mem::take(&mut self.sums.0[place]);
                if sum >= mark {
                    visit(place, sum);
                }
            }
        }
        if postings > rows / 64 {
            self.sums.0[..rows].fill(0);
        } else {
            let postings = segments.iter().flat_map(|segment| segment.postings);
            postings.for_each(|&posting| self.sums.0[usize::from(posting as u16)] = 0);
        }
    }

    /// Visits the sums that reach `mark`, and clears them all.
    fn drain(&mut self, rows: usize, mark: i16, mut visit: impl FnMut(usize, i16)) {
        let below = i16x8::splat(mark - 1);
        let blocks = &mut self.sums.0.as_chunks_mut::<BLOCK>().0[..rows.div_ceil(BLOCK)];
        for (group, blocks) in blocks.chunks_mut(64).enumerate() {
            // A bit for each block, since a branch on each could not be predicted.
            let hot = blocks.iter().rev().fold(0, |hot, &block| {
                let [a, b, c, d]: [i16x8; 4] = bytemuck::cast(block);
                hot * 2 + u64::from(a.max(b).max(c.max(d)).simd_gt(below).any())
            });
            for number in set_bits(hot) {
                let lanes: [i16x8; 4] = bytemuck::cast(blocks[number]);
                let places = lanes.iter().rev().fold(0, |places, lane| places << 8 | lane.simd_gt(below).to_bitmask());
                for place in set_bits(places.into()) {
                    visit((group * 64 + number) * BLOCK + place, blocks[number][place]);
                }
            }
            blocks.as_flattened_mut().fill(0);
        }
    }
}

fn set_bits(mut bits: u64) -> impl Iterator<Item = usize> {
    std::iter::from_fn(move || {
        let lowest = (bits != 0).then(|| bits.trailing_zeros() as usize);
        bits &= bits.wrapping_sub(1);
        lowest
    })
}

/// Shows `watch` each place that it adds to, with its new sum.
#[inline(never)]
fn add(sums: &mut Aligned, segment: &Segment<'_>, mut watch: impl FnMut(u16, i16)) {
    let Segment { postings, weight } = *segment;
    // What follows is this term's segment for the next tile.
    (0..4).for_each(|line| prefetch(postings, postings.len() + line * POSTINGS_PER_LINE));
    let weights: i16x8 = bytemuck::cast([weight << 16; 4]);
    let mut products = [[0i32; 4]; RUN / 4];
    let (fours, rest) = postings.as_chunks::<4>();
    for run in fours.chunks(RUN / 4) {
        // Multiplying a run first, four at a time, leaves only loads and additions for each posting.
        for (products, &four) in products.iter_mut().zip(run) {
            *products = (bytemuck::cast::<_, i16x8>(four).dot(weights) + i32x4::splat(ROUNDING)).to_array();
        }
        let halves =
            bytemuck::cast_slice::<_, [u16; 8]>(run).iter().zip(bytemuck::cast_slice::<_, [i16; 8]>(&products));
        for (postings, products) in halves {
            let places = [0, 2, 4, 6].map(|low| postings[low]);
            // A term has each row once, so the loads need not wait to learn the stores' addresses.
            let new = [0, 1, 2, 3].map(|i| sums.0[usize::from(places[i])].wrapping_add(products[2 * i + 1]));
            places.iter().zip(new).for_each(|(&place, sum)| sums.0[usize::from(place)] = sum);
            places.iter().zip(new).for_each(|(&place, sum)| watch(place, sum));
        }
    }
    for &posting in rest {
        let sum = &mut sums.0[usize::from(posting as u16)];
        *sum = sum.wrapping_add(product(weight, posting));
        watch(posting as u16, *sum);
    }
}

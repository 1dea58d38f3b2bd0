//! Counts, or sums of weights, for each value among contiguous integers. Values beyond the bins are left out.
//!
//! Where the bins are few beside the values, several tables are filled side by side, and then added up in order.

use std::marker::PhantomData;

use sgc_cuda::DType;

use super::element::{Arithmetic, Element, with_element};
use super::job::{Cut, Job, Memory, Stage};

const KEYS: usize = 0;
const WEIGHTS: usize = 1;
const BINS: usize = 2;
const SCRATCH: usize = 3;

/// The job, whose operands are the keys, any weights, the bins and scratch memory, and the bytes of that.
/// Counts have 64 bits, and sums of weights are float64.
pub fn job(keys: DType, weights: Option<DType>, size: usize, bins: usize) -> (Box<dyn Job>, usize) {
    let tables = 1 << (size / (16 * bins).max(1 << 14)).clamp(1, 32).ilog2();
    let keys_cut = Cut::evenly(size, size.div_ceil(tables).min(1 << 19), 1);
    let sizes = Sizes { tables, keys: keys_cut, bins: Cut::new(bins, 1 << 14) };
    let job: Box<dyn Job> = with_element!(keys, K => match weights {
        None => Box::new(Bincount::<K, i64, false>(sizes, PhantomData)),
        Some(DType::Float32) => Box::new(Bincount::<K, f32, true>(sizes, PhantomData)),
        Some(_) => Box::new(Bincount::<K, f64, true>(sizes, PhantomData)),
    });
    (job, 8 * (tables - 1) * sizes.pitch())
}

#[derive(Clone, Copy)]
struct Sizes {
    tables: usize,
    keys: Cut,
    bins: Cut,
}

impl Sizes {
    /// Keeps two tables off one cache line.
    fn pitch(self) -> usize {
        self.bins.length + 16
    }

    /// In a round, each table takes one run of the keys.
    fn rounds(self) -> usize {
        self.keys.count().div_ceil(self.tables)
    }
}

/// With keys `K` and weights `W`.
struct Bincount<K, W, const WEIGHTED: bool>(Sizes, PhantomData<(K, W)>);

impl<K: Element, W: Element, const WEIGHTED: bool> Job for Bincount<K, W, WEIGHTED> {
    fn stage(&self, number: usize) -> Option<Stage> {
        let Sizes { tables, keys, bins } = self.0;
        if (1..=self.0.rounds()).contains(&number) {
            return Some(Stage { items: tables.min(keys.count() - (number - 1) * tables), cost: keys.size });
        }
        (number <= self.0.rounds() + 1).then_some(Stage { items: bins.count(), cost: tables * bins.size / 2 })
    }

    unsafe fn run(&self, memory: Memory<'_>, stage: usize, item: usize) {
        let Sizes { tables, keys, bins } = self.0;
        // SAFETY: the first table is the output, and the others are in the scratch memory. An item has one table, or
        // one run of the bins in all of them, and its keys and weights are within theirs.
        unsafe {
            let table = |number: usize, run: std::ops::Range<usize>| {
                let first = match number {
                    0 => memory.at::<W::Wide>(BINS),
                    _ => memory.at::<W::Wide>(SCRATCH).add((number - 1) * self.0.pitch()),
                };
                std::slice::from_raw_parts_mut(first.add(run.start), run.len())
            };
            if stage == 0 {
                (0..tables).for_each(|number| table(number, bins.run(item)).fill(W::Wide::default()));
            } else if stage <= self.0.rounds() {
                let (table, from) = (table(item, 0..bins.length), memory.at::<K>(KEYS));
                let weights = memory.at::<W>(WEIGHTS);
                for at in keys.run((stage - 1) * tables + item) {
                    if let Some(bin) = table.get_mut(from.add(at).read().cast::<u64>() as usize) {
                        *bin = bin.plus(if WEIGHTED { weights.add(at).read().cast() } else { W::Wide::from_i64(1) });
                    }
                }
            } else {
                for number in 1..tables {
                    let pairs = table(0, bins.run(item)).iter_mut().zip(table(number, bins.run(item)));
                    pairs.for_each(|(bin, more)| *bin = bin.plus(*more));
                }
            }
        }
    }
}

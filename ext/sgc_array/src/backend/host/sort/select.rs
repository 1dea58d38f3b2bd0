//! The first few elements of each sorted row.
//!
//! A row is read once. What beats the worst of the best so far is kept, and that list is thinned whenever it is full.

use std::marker::PhantomData;

use sgc_cuda::DType;

use super::record::Order;
use crate::backend::host::element::{Element, with_bits};
use crate::backend::host::job::{Cut, ITEM_COST, Job, Memory, Stage};
use crate::backend::host::simd::widest;

const KEYS: usize = 0;
const VALUES: usize = 1;
const PLACES: usize = 2;

/// Elements that are tested together.
const RUN: usize = 64;

/// Its operands are the keys, and the values and int32 places that it gives.
pub fn job(dtype: DType, order: Order, [rows, length]: [usize; 2], count: usize) -> Box<dyn Job> {
    let rows = Cut::new(rows, ITEM_COST / length);
    with_bits!(dtype.size(), K => Box::new(Select::<K> { order, rows, length, count, keys: PhantomData }))
}

struct Select<K> {
    order: Order,
    rows: Cut,
    length: usize,
    count: usize,
    keys: PhantomData<K>,
}

impl<K: Element> Select<K> {
    /// Leaves the key and the place of each of the first elements in `best`, in order.
    #[inline(always)]
    fn of_row(&self, row: &[K], best: &mut Vec<(u64, u32)>) {
        let Self { order, count, .. } = *self;
        let mut worst = None;
        best.clear();
        for (number, run) in row.chunks(RUN).enumerate() {
            if worst.is_some_and(|worst| !run.iter().fold(false, |beats, &bits| beats | (order.key(bits) < worst))) {
                continue;
            }
            let found = run.iter().zip((number * RUN) as u32..).map(|(&bits, place)| (order.key(bits), place));
            best.extend(found.filter(|&(key, _)| worst.is_none_or(|worst| key < worst)));
            if best.len() >= 2 * count {
                worst = Some(best.select_nth_unstable(count - 1).1.0);
                best.truncate(count);
            }
        }
        best.sort_unstable();
        best.truncate(count);
    }
}

impl<K: Element> Job for Select<K> {
    fn stage(&self, number: usize) -> Option<Stage> {
        (number == 0)
            .then_some(Stage { items: self.rows.count(), cost: self.rows.size * (self.length + 50 * self.count) })
    }

    unsafe fn run(&self, memory: Memory<'_>, _stage: usize, item: usize) {
        let mut best = Vec::new();
        for number in self.rows.run(item) {
            // SAFETY: the row is within the keys.
            let row =
                unsafe { std::slice::from_raw_parts(memory.at::<K>(KEYS).add(number * self.length), self.length) };
            widest(
                #[inline(always)]
                || self.of_row(row, &mut best),
            );
            for (at, &(_, place)) in (number * self.count..).zip(&best) {
                // SAFETY: there are no more than `count`, for which this item's row of each output has room.
                unsafe {
                    memory.at::<K>(VALUES).add(at).write(row[place as usize]);
                    memory.at::<u32>(PLACES).add(at).write(place);
                }
            }
        }
    }
}

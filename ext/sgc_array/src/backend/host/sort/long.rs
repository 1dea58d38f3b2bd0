//! Long rows, which all the threads share. They are sorted by one digit after another, from the lowest.
//!
//! A pass has three stages. It counts the digits in each part of a row, finds where each part's run of each digit
//! starts, and moves the records there.

use std::marker::PhantomData;

use super::record::{INPUT, OUTPUT, Order, Place, Record, SCRATCH};
use crate::backend::host::element::Element;
use crate::backend::host::job::{Cut, Job, Memory, Stage};

const DIGIT_BITS: usize = 11;
const DIGITS: usize = 1 << DIGIT_BITS;

pub struct LongRows<K, P> {
    order: Order,
    rows: usize,
    parts: Cut,
    types: PhantomData<(K, P)>,
}

impl<K: Element, P: Place> LongRows<K, P> {
    const PASSES: usize = (8 * size_of::<K>()).div_ceil(DIGIT_BITS);

    pub fn new(order: Order, rows: usize, length: usize) -> Self {
        Self { order, rows, parts: Cut::evenly(length, (length / 16).clamp(1 << 15, 1 << 20), 1), types: PhantomData }
    }

    pub fn scratch_bytes(&self) -> usize {
        let records = self.rows * self.parts.length * (1 + usize::from(Record::<K, P>::HAS_PLACE));
        self.counters() * size_of::<usize>() + records * size_of::<Record<K, P>>()
    }

    /// The scratch memory starts with one for each row, part and digit.
    fn counters(&self) -> usize {
        self.rows * self.parts.count() * DIGITS
    }

    /// Where a pass leaves its records. Bare elements go to and fro between the scratch memory and the output.
    fn records_after(&self, memory: Memory<'_>, pass: usize) -> *mut Record<K, P> {
        let scratch = memory.at::<usize>(SCRATCH).wrapping_add(self.counters()).cast::<Record<K, P>>();
        match (Self::PASSES - pass) % 2 {
            0 => scratch,
            _ if Record::<K, P>::HAS_PLACE => scratch.wrapping_add(self.rows * self.parts.length),
            _ => memory.at(OUTPUT),
        }
    }

    /// Visits the records of one part of a row, as a pass finds them, each with its digit.
    #[inline(always)]
    unsafe fn visit(&self, memory: Memory<'_>, pass: usize, item: usize, mut visit: impl FnMut(Record<K, P>, usize)) {
        let (first, part) = (item / self.parts.count() * self.parts.length, self.parts.run(item % self.parts.count()));
        let order = self.order;
        let mut visit =
            |record: Record<K, P>| visit(record, (order.key(record.bits) >> (pass * DIGIT_BITS)) as usize % DIGITS);
        // SAFETY: the part is within the input, and within the records.
        unsafe {
            if pass == 0 {
                let row = memory.at::<K>(INPUT).add(first);
                part.for_each(|at| visit(Record { bits: row.add(at).read(), place: P::new(at) }));
            } else {
                let row = self.records_after(memory, pass - 1).add(first);
                part.for_each(|at| visit(row.add(at).read()));
            }
        }
    }
}

impl<K: Element, P: Place> Job for LongRows<K, P> {
    fn stage(&self, number: usize) -> Option<Stage> {
        (number < 3 * Self::PASSES).then_some(match number % 3 {
            1 => Stage { items: self.rows, cost: self.parts.count() * DIGITS },
            _ => Stage { items: self.rows * self.parts.count(), cost: self.parts.size },
        })
    }

    unsafe fn run(&self, memory: Memory<'_>, stage: usize, item: usize) {
        let (pass, parts, counters) = (stage / 3, self.parts.count(), memory.at::<[usize; DIGITS]>(SCRATCH));
        // SAFETY: an item has the counters of its own part or row. A position is kept within the row, even if the
        // records have changed since they were counted.
        unsafe {
            if stage.is_multiple_of(3) {
                let counts = &mut *counters.add(item);
                counts.fill(0);
                self.visit(memory, pass, item, |_, digit| counts[digit] += 1);
            } else if stage % 3 == 1 {
                let (counts, mut start) = (std::slice::from_raw_parts_mut(counters.add(item * parts), parts), 0usize);
                for digit in 0..DIGITS {
                    for part in &mut *counts {
                        start = start.wrapping_add(std::mem::replace(&mut part[digit], start));
                    }
                }
            } else {
                let (starts, first, last) =
                    (&mut *counters.add(item), item / parts * self.parts.length, self.parts.length - 1);
                let (output, records) = (memory.at(OUTPUT), self.records_after(memory, pass));
                self.visit(memory, pass, item, |record, digit| {
                    let at = starts[digit].min(last);
                    starts[digit] = at + 1;
                    match Record::<K, P>::HAS_PLACE && pass == Self::PASSES - 1 {
                        true => record.put(output, first + at),
                        false => records.add(first + at).write(record),
                    }
                });
            }
        }
    }
}

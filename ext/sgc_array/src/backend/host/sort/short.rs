//! Short rows, each of which one thread sorts within its cache.

use std::marker::PhantomData;
use std::ops::Range;

use super::network;
use super::record::{INPUT, OUTPUT, Order, Place, Record};
use crate::backend::host::element::{Arithmetic, Element};
use crate::backend::host::job::{Cut, ITEM_COST, Job, Memory, Stage};

/// Up to this many are left to an insertion sort.
const FEW: usize = 24;

pub struct ShortRows<K, P> {
    order: Order,
    rows: Cut,
    length: usize,
    types: PhantomData<(K, P)>,
}

impl<K: Element, P: Place> Job for ShortRows<K, P> {
    fn stage(&self, number: usize) -> Option<Stage> {
        (number == 0).then_some(Stage { items: self.rows.count(), cost: 4 * self.rows.size * self.length })
    }

    unsafe fn run(&self, memory: Memory<'_>, _stage: usize, item: usize) {
        let all = self.rows.run(item);
        for rows in all.clone().step_by(network::WIDTH).map(|first| first..all.end.min(first + network::WIDTH)) {
            // SAFETY: the rows are within the input and the output, and are this item's.
            unsafe {
                let sorted = match (size_of::<K>(), Record::<K, P>::HAS_PLACE) {
                    _ if rows.len() < network::WIDTH / 4 => false,
                    (..=4, false) => self.side_by_side::<u32>(memory, rows.clone()),
                    (..=4, true) | (_, false) => self.side_by_side::<u64>(memory, rows.clone()),
                    _ => false,
                };
                if !sorted {
                    self.one_by_one(memory, rows);
                }
            }
        }
    }
}

impl<K: Element, P: Place> ShortRows<K, P> {
    pub fn new(order: Order, rows: usize, length: usize) -> Self {
        let rows = Cut::new(rows, (ITEM_COST / (4 * length)).max(1).next_multiple_of(network::WIDTH));
        Self { order, rows, length, types: PhantomData }
    }

    /// Sorts words `W` that hold a key, and below it any place. It gives false, having written nothing, if the elements
    /// could not be told from their keys.
    unsafe fn side_by_side<W: Arithmetic + Ord>(&self, memory: Memory<'_>, rows: Range<usize>) -> bool {
        let (order, shift) = (self.order, if Record::<K, P>::HAS_PLACE { 32 } else { 0 });
        let (mut words, mut is_lossless) = (vec![[W::default(); network::WIDTH]; self.length], true);
        for (lane, row) in rows.clone().enumerate() {
            // SAFETY: the caller promises the row.
            let row = unsafe { std::slice::from_raw_parts(memory.at::<K>(INPUT).add(row * self.length), self.length) };
            for (at, (word, &bits)) in words.iter_mut().zip(row).enumerate() {
                let key = order.key(bits);
                word[lane] = W::from_u64(if shift > 0 { key << shift | at as u64 } else { key });
                is_lossless &= shift > 0 || order.is_plain(bits);
            }
        }
        if !is_lossless {
            return false;
        }
        network::sort(&mut words);
        for (lane, row) in rows.enumerate() {
            for (at, word) in words.iter().map(|word| word[lane].cast::<u64>()).enumerate() {
                let record = Record { bits: K::from_u64(order.bits(word)), place: P::new(word as u32 as usize) };
                // SAFETY: the caller promises the row.
                unsafe { record.put(memory.at(OUTPUT), row * self.length + at) };
            }
        }
        true
    }

    unsafe fn one_by_one(&self, memory: Memory<'_>, rows: Range<usize>) {
        let mut records = vec![Record::default(); 2 * self.length];
        let (records, spare) = records.split_at_mut(self.length);
        for first in rows.map(|row| row * self.length) {
            for (at, record) in records.iter_mut().enumerate() {
                // SAFETY: the caller promises the row.
                *record = Record { bits: unsafe { memory.at::<K>(INPUT).add(first + at).read() }, place: P::new(at) };
            }
            self.group(records, spare);
            self.insertion_sort(records);
            for (at, record) in records.iter().enumerate() {
                // SAFETY: the caller promises the row.
                unsafe { record.put(memory.at(OUTPUT), first + at) };
            }
        }
    }

    /// Puts the records in order, but for runs of a few, by sharing their range out among buckets.
    fn group(&self, records: &mut [Record<K, P>], spare: &mut [Record<K, P>]) {
        let keys = || records.iter().map(|record| self.order.key(record.bits));
        let (least, greatest) =
            keys().fold((u64::MAX, 0), |(least, greatest), key| (least.min(key), greatest.max(key)));
        if records.len() <= FEW || least == greatest {
            return;
        }
        let shift = (greatest - least).ilog2().saturating_sub(records.len().ilog2().min(11));
        let bucket = |record: &Record<K, P>| ((self.order.key(record.bits) - least) >> shift) as usize;
        let mut ends = vec![0u32; ((greatest - least) >> shift) as usize + 1];
        records.iter().for_each(|record| ends[bucket(record)] += 1);
        let (mut start, mut crowded) = (0, Vec::new());
        for end in &mut ends {
            if *end as usize > FEW && shift > 0 {
                crowded.push(start as usize..(start + *end) as usize);
            }
            start += std::mem::replace(end, start);
        }
        for record in &*records {
            let end = &mut ends[bucket(record)];
            spare[*end as usize] = *record;
            *end += 1;
        }
        records.copy_from_slice(&spare[..records.len()]);
        crowded.into_iter().for_each(|run| self.group(&mut records[run], spare));
    }

    fn insertion_sort(&self, records: &mut [Record<K, P>]) {
        for mut at in 1..records.len() {
            let (record, key) = (records[at], self.order.key(records[at].bits));
            while at > 0 && self.order.key(records[at - 1].bits) > key {
                records[at] = records[at - 1];
                at -= 1;
            }
            records[at] = record;
        }
    }
}

//! One of the two lists, with its copies gathered so that each distinct record is searched once.

use std::cmp::Ordering;

use crate::{Comparison, Control, Result};

pub(super) struct Side {
    /// Its place among the comparison's lists.
    pub list: usize,
    /// The first record of each class of copies, in order. Blank records are in none.
    pub firsts: Vec<u32>,
    /// Where each class lies in `members`, and its size.
    spans: Vec<(u32, u32)>,
    members: Vec<u32>,
}

impl Side {
    pub fn new(comparison: &Comparison, list: usize, control: &Control) -> Result<Self> {
        let records = &comparison.lists()[list];
        let order = |&a: &u32, &b: &u32| -> Ordering {
            let by_block = comparison.block(list, a).cmp(&comparison.block(list, b));
            by_block.then_with(|| records.texts(a).cmp(records.texts(b)))
        };
        let mut members: Vec<u32> = (0..records.len() as u32).filter(|&record| !records.is_blank(record)).collect();
        members.sort_by(order);
        control.check()?;
        let (mut spans, mut start) = (Vec::new(), 0);
        for class in members.chunk_by(|a, b| order(a, b).is_eq()) {
            spans.push((start, class.len() as u32));
            start += class.len() as u32;
        }
        spans.sort_unstable_by_key(|&(start, _)| members[start as usize]);
        let firsts = spans.iter().map(|&(start, _)| members[start as usize]).collect();
        Ok(Self { list, firsts, spans, members })
    }

    /// The number of classes.
    pub fn len(&self) -> usize {
        self.firsts.len()
    }

    /// The records of a class, in order.
    pub fn members(&self, class: u32) -> &[u32] {
        let (start, size) = self.spans[class as usize];
        &self.members[start as usize..][..size as usize]
    }
}

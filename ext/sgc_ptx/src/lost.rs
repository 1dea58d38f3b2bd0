//! The bytes that work which never finished would have written. Reading one is an error until it is written anew.

use std::collections::BTreeMap;
use std::ops::Range;
use std::sync::atomic::{AtomicBool, Ordering::SeqCst};
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};

/// Why bytes were lost, in the embedder's terms.
#[derive(Debug)]
pub struct Loss {
    /// The embedder's number for the error.
    pub code: u32,
    /// The message for whoever reads them.
    pub reason: String,
    lifted: AtomicBool,
}

impl Loss {
    /// A loss that holds until it is lifted.
    pub fn new(code: u32, reason: String) -> Arc<Loss> {
        Arc::new(Loss { code, reason, lifted: AtomicBool::new(false) })
    }

    /// Lets its bytes be read as they are, wherever they lie.
    pub fn lift(&self) {
        self.lifted.store(true, SeqCst);
    }
}

/// The end and the loss of each range, by its start. They do not overlap.
type Ranges = BTreeMap<usize, (usize, Arc<Loss>)>;

/// The lost bytes of one allocation, by their offsets.
#[derive(Debug, Default)]
pub struct LostBytes {
    any: AtomicBool,
    ranges: Mutex<Ranges>,
}

impl LostBytes {
    /// False if no byte is lost.
    #[inline]
    pub fn any(&self) -> bool {
        self.any.load(SeqCst)
    }

    /// Why some byte of the range is lost, if one is.
    pub fn find(&self, range: Range<usize>) -> Option<Arc<Loss>> {
        if !self.any() || range.is_empty() {
            return None;
        }
        let mut ranges = self.lock();
        loop {
            let (&start, (_, loss)) =
                ranges.range(..range.end).next_back().filter(|(_, (end, _))| *end > range.start)?;
            if !loss.lifted.load(SeqCst) {
                return Some(loss.clone());
            }
            ranges.remove(&start);
            self.any.store(!ranges.is_empty(), SeqCst);
        }
    }

    /// Marks a range. Bytes that are lost already keep their loss, which may outlast this one.
    pub fn lose(&self, range: Range<usize>, loss: &Arc<Loss>) {
        let mut ranges = self.lock();
        ranges.retain(|_, (_, loss)| !loss.lifted.load(SeqCst));
        let mut gaps = Vec::new();
        let mut next = range.start;
        for (&start, &(end, _)) in ranges.range(..range.end) {
            gaps.push(next..start);
            next = next.max(end);
        }
        gaps.push(next..range.end);
        ranges.extend(gaps.into_iter().filter(|gap| !gap.is_empty()).map(|gap| (gap.start, (gap.end, loss.clone()))));
        self.any.store(!ranges.is_empty(), SeqCst);
    }

    /// Notes that a range has been written.
    pub fn restore(&self, range: Range<usize>) {
        if !self.any() || range.is_empty() {
            return;
        }
        let mut ranges = self.lock();
        while let Some((&start, (end, loss))) = ranges.range(..range.end).next_back()
            && *end > range.start
        {
            let (end, loss) = (*end, loss.clone());
            ranges.remove(&start);
            let rests = [start..range.start, range.end..end].into_iter().filter(|rest| !rest.is_empty());
            ranges.extend(rests.map(|rest| (rest.start, (rest.end, loss.clone()))));
        }
        self.any.store(!ranges.is_empty(), SeqCst);
    }

    fn lock(&self) -> MutexGuard<'_, Ranges> {
        self.ranges.lock().unwrap_or_else(PoisonError::into_inner)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn it_agrees_with_a_mark_for_each_byte() {
        let (lost, mut model) = (LostBytes::default(), [None; 40]);
        let mut losses = Vec::new();
        let mut seed = 12_345_u64;
        let mut random = |below: usize| {
            seed = seed.wrapping_mul(6_364_136_223_846_793_005).wrapping_add(1_442_695_040_888_963_407);
            (seed >> 33) as usize % below
        };
        for code in 0..5000 {
            let start = random(40);
            let range = start..start + random(41 - start);
            match random(5) {
                0 => {
                    losses.push(Loss::new(code, String::new()));
                    lost.lose(range.clone(), &losses[losses.len() - 1]);
                    model[range].iter_mut().for_each(|mark| *mark = mark.or(Some(code)));
                }
                1 if !losses.is_empty() => {
                    let loss = losses.swap_remove(random(losses.len()));
                    loss.lift();
                    model.iter_mut().for_each(|mark| _ = mark.take_if(|code| *code == loss.code));
                }
                2 => {
                    lost.restore(range.clone());
                    model[range].fill(None);
                }
                _ => {
                    let last = model[range.clone()].iter().rev().find_map(|mark| *mark);
                    assert_eq!(lost.find(range).map(|loss| loss.code), last);
                }
            }
        }
    }
}

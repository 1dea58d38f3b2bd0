//! What a block has done to global memory, kept to find races among its own threads.
//!
//! Each line that it has touched has a short list of touches. A touch is one instruction's use of some of the line's
//! bytes, by one thread or by neighbours in a row, so a coalesced access takes one.

use foldhash::HashMap;
use smallvec::SmallVec;

use super::order::{Order, Record};
use crate::lines::{LINE, runs_of};

/// What an access does.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub enum Use {
    /// A plain read.
    Read,
    /// A strong read.
    Poll,
    /// A plain write that changes the value.
    Write,
    /// A plain write of the value that is there already.
    Rewrite,
    /// A read of such a value.
    Reread,
    /// A strong write.
    Signal,
    /// An atomic.
    Update,
}

impl Use {
    /// Whether it must be ordered after an earlier use.
    pub fn must_follow(self, earlier: Use) -> bool {
        match self {
            Use::Read => matches!(earlier, Use::Write | Use::Signal | Use::Update),
            Use::Poll => earlier == Use::Write,
            Use::Write => true,
            Use::Rewrite | Use::Reread => false,
            Use::Signal | Use::Update => !matches!(earlier, Use::Poll | Use::Signal | Use::Update),
        }
    }

    /// Whether it only reads.
    pub fn is_read(self) -> bool {
        matches!(self, Use::Read | Use::Poll | Use::Reread)
    }

    /// What messages call it.
    pub fn noun(self) -> &'static str {
        match self {
            Use::Read | Use::Poll | Use::Reread => "read",
            Use::Write | Use::Rewrite | Use::Signal => "write",
            Use::Update => "atomic update",
        }
    }
}

#[derive(Clone, Copy)]
pub struct Touch {
    pub bytes: u128,
    /// That of the first thread, whose element starts at `origin` in the line and has `1 << shift` bytes.
    pub first: Record,
    pub origin: i16,
    pub shift: u8,
    pub kind: Use,
    pub after_acquiring: bool,
    /// Whether other blocks have yet to be told of it.
    pub is_new: bool,
}

impl Touch {
    pub fn record_at(&self, byte: usize) -> Record {
        self.first.plus((byte as isize - self.origin as isize) as usize >> self.shift)
    }

    /// Those of some bytes that both use, in which nothing orders this before the other.
    #[inline]
    fn unordered(&self, later: &Touch, bytes: u128, order: &Order) -> u128 {
        let shape = |touch: &Touch| (touch.first.thread(), touch.origin, touch.shift);
        if order.is_past(self.first) || shape(self) == shape(later) {
            return 0;
        }
        let (step, mut unordered) = (1 << self.shift.min(later.shift), 0);
        for run in runs_of(bytes) {
            for byte in (run.start / step * step..run.end).step_by(step) {
                if !order.is_before(self.record_at(byte), later.record_at(byte).thread()) {
                    unordered |= ((1_u128 << step) - 1) << byte;
                }
            }
        }
        unordered & bytes
    }
}

/// One side of a race.
#[derive(Clone, Copy)]
pub struct Party {
    pub block: [u32; 3],
    pub record: Record,
    pub kind: Use,
}

pub struct Race {
    pub address: u64,
    pub earlier: Party,
    pub later: Party,
}

impl Race {
    /// At the first of some bytes of a line.
    pub fn between(line: u64, bytes: u128, earlier: (&Touch, [u32; 3]), later: (&Touch, [u32; 3])) -> Race {
        let byte = bytes.trailing_zeros() as usize;
        let party = |(touch, block): (&Touch, _)| Party { block, record: touch.record_at(byte), kind: touch.kind };
        Race { address: line * LINE as u64 + byte as u64, earlier: party(earlier), later: party(later) }
    }
}

#[derive(Default)]
struct Line {
    touches: SmallVec<[Touch; 2]>,
    has_news: bool,
    summary: Summary,
    /// The bytes that two touches of the line's only kind have had at a time, so that a third adds nothing.
    twice: (u32, u128),
}

/// What spares most touches a look at each of a line's others.
#[derive(Clone, Copy, Default)]
pub struct Summary {
    /// All that have been touched.
    pub bytes: u128,
    /// A bit for each kind of touch.
    kinds: u8,
}

impl Summary {
    /// Whether all the touches are of this kind, and that does not race with itself.
    pub fn has_only(&self, kind: Use) -> bool {
        self.kinds == 1 << kind as u8 && !kind.must_follow(kind)
    }

    pub fn add(&mut self, touch: &Touch) {
        self.bytes |= touch.bytes;
        self.kinds |= 1 << touch.kind as u8;
    }
}

#[derive(Default)]
pub struct Footprint {
    places: HashMap<u64, usize>,
    lines: Vec<Line>,
    /// The lines that have new touches, each with its place.
    news: Vec<(u64, usize)>,
}

impl Footprint {
    pub fn clear(&mut self) {
        if !self.lines.is_empty() {
            self.places.clear();
            self.lines.clear();
            self.news.clear();
        }
    }

    /// Notes a touch, and gives the first race that it is in.
    pub fn add(&mut self, number: u64, mut touch: Touch, order: &Order, block: [u32; 3]) -> Option<Race> {
        let place = *self.places.entry(number).or_insert(self.lines.len());
        if place == self.lines.len() {
            self.lines.push(Line::default());
        }
        let line = &mut self.lines[place];
        if !std::mem::replace(&mut line.has_news, true) {
            self.news.push((number, place));
        }
        if touch.kind.is_read() && line.summary.kinds >> Use::Rewrite as u8 & 1 == 1 {
            // Each of the threads that write one value may go on to read it.
            let bytes_of = |kinds: &[Use]| {
                line.touches.iter().filter(|old| kinds.contains(&old.kind)).fold(0, |bytes, old| bytes | old.bytes)
            };
            let agreed = touch.bytes & bytes_of(&[Use::Rewrite]);
            let agreed = if agreed == 0 { 0 } else { agreed & !bytes_of(&[Use::Signal, Use::Update]) };
            if agreed != 0 {
                line.add(Touch { bytes: agreed, kind: Use::Reread, ..touch }, order);
                touch.bytes &= !agreed;
            }
        }
        let (earlier, bytes) = line.add(touch, order)?;
        Some(Race::between(number, bytes, (&earlier, block), (&touch, block)))
    }

    /// Gives the touches since the last call, each with its line.
    pub fn take_news(&mut self, into: &mut Vec<(u64, Touch)>) {
        for (number, place) in self.news.drain(..) {
            let line = &mut self.lines[place];
            line.has_news = false;
            for touch in line.touches.iter_mut().filter(|touch| touch.is_new) {
                touch.is_new = false;
                into.push((number, *touch));
            }
        }
    }
}

impl Line {
    /// Gives an earlier touch that it races with, and the bytes of that.
    fn add(&mut self, touch: Touch, order: &Order) -> Option<(Touch, u128)> {
        let (is_first, is_alike) = (touch.bytes & self.summary.bytes == 0, self.summary.has_only(touch.kind));
        if touch.bytes == 0 || (is_alike && self.twice.0 == touch.first.time() && touch.bytes & !self.twice.1 == 0) {
            return None;
        }
        self.summary.add(&touch);
        if is_first {
            self.touches.push(touch);
            return None;
        }
        let (mut race, mut once, mut twice, mut any_empty) = (None, 0, 0, false);
        for old in self.touches.iter_mut().filter(|old| old.bytes & touch.bytes != 0) {
            let (common, must_follow) = (old.bytes & touch.bytes, touch.kind.must_follow(old.kind));
            if !must_follow && old.kind != touch.kind {
                continue;
            }
            let unordered = old.unordered(&touch, common, order);
            if must_follow && unordered != 0 {
                race = race.or(Some((*old, unordered)));
            }
            if touch.kind == Use::Write {
                old.bytes &= !common;
            } else if old.kind == touch.kind {
                // Of two alike, one is sure to differ from any later thread.
                old.bytes &= !common | unordered;
                twice |= once & unordered;
                once |= unordered;
            }
            any_empty |= old.bytes == 0;
        }
        self.twice = (touch.first.time(), once | if self.twice.0 == touch.first.time() { self.twice.1 } else { 0 });
        if any_empty {
            self.touches.retain(|old| old.bytes != 0);
        }
        if touch.bytes & !twice != 0 {
            self.touches.push(Touch { bytes: touch.bytes & !twice, ..touch });
        }
        race
    }
}

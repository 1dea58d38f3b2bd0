//! Why values of a block are in doubt.
//!
//! Correct code reads much that it never uses: padding, lanes past the end, and loads that the compiler has taken out
//! of a condition. So such a read is not reported. Its value is marked, and reported only if it comes to matter.

use super::marks::{Mark, NEVER};
use crate::FaultKind;

pub struct Doubt {
    pub kind: FaultKind,
    /// The step that gave the value.
    pub pc: usize,
    /// What a message says before and after the use that was made of it.
    pub cause: String,
    pub cure: &'static str,
}

#[derive(Default)]
pub struct Doubts(Vec<Doubt>);

impl Doubts {
    pub fn clear(&mut self) {
        self.0.clear();
    }

    /// The mark for the values of a step. Beyond the most that marks can tell apart, the last doubt serves for all.
    pub fn mark(&mut self, pc: usize, doubt: impl FnOnce() -> Doubt) -> Mark {
        let most = usize::from(Mark::MAX - NEVER);
        let place = self.0.iter().position(|doubt| doubt.pc == pc).unwrap_or_else(|| {
            self.0.extend((self.0.len() < most).then(doubt));
            self.0.len() - 1
        });
        NEVER + 1 + place as Mark
    }

    pub fn get(&self, mark: Mark) -> Option<&Doubt> {
        self.0.get(usize::from(mark).checked_sub(usize::from(NEVER) + 1)?)
    }
}

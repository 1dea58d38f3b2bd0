//! Learning which intermediate values of a program are read again later.
//!
//! A Ruby variable that holds a value looks just like a dead temporary that the collector has not reached, so the
//! scheduler keeps neither. When a value that it did not keep is read again, that is noted against its place in the
//! program, and the next runs of the program keep it. A place that is no longer read again is soon forgotten.

use std::sync::{Arc, LazyLock};

use foldhash::HashMap;
use sgc_cuda::sync::Lock;

use crate::program::{MAX_STEPS, Value};

/// How many runs a note lasts, so that a loop may use one program in several places.
const RUNS: usize = 3;
const CAPACITY: usize = 8192;
const _: () = assert!(MAX_STEPS <= u128::BITS as usize);

static KNOWN: LazyLock<Lock<HashMap<u64, Arc<Reuse>>>> = LazyLock::new(Lock::default);

/// A bit for each step that was read again, since each of the latest runs.
#[derive(Default)]
pub struct Reuse(Lock<[u128; RUNS]>);

impl Reuse {
    /// The notes for a program and size with this hash. A collision costs only a needless store.
    pub fn of(hash: u64) -> Arc<Self> {
        let mut known = KNOWN.lock();
        if known.len() >= CAPACITY {
            known.clear();
        }
        known.entry(hash).or_default().clone()
    }

    pub fn note(&self, value: Value) {
        self.0.lock()[0] |= 1 << value;
    }

    /// A bit for each step that is worth keeping.
    pub fn wanted(&self) -> u128 {
        self.0.lock().iter().fold(0, |all, run| all | run)
    }

    pub fn start_run(&self) {
        let mut runs = self.0.lock();
        runs.rotate_right(1);
        runs[0] = 0;
    }
}

//! One shared copy of each program, with a number by which back ends find what they made of it.

use std::borrow::Borrow;
use std::hash::{Hash, Hasher};
use std::ops::Deref;
use std::sync::atomic::{AtomicU64, Ordering::Relaxed};
use std::sync::{Arc, LazyLock};

use foldhash::HashSet;
use sgc_cuda::profile;
use sgc_cuda::sync::Lock;

use super::Program;

/// Programs that are remembered. When there are more, all are forgotten, and get new numbers as they return.
const CAPACITY: usize = 8192;

static KNOWN: LazyLock<Lock<HashSet<Entry>>> = LazyLock::new(Lock::default);
static COUNT: AtomicU64 = AtomicU64::new(0);

pub struct Interned {
    program: Program,
    id: u64,
    name: String,
}

impl Interned {
    /// The shared copy of a program that passes [`Program::verify`].
    pub fn of(program: &Program) -> Arc<Self> {
        let mut known = KNOWN.lock();
        if let Some(entry) = known.get(program) {
            return entry.0.clone();
        }
        debug_assert_eq!(program.verify(), Ok(()), "\n{program}");
        profile::note_program(program);
        if known.len() >= CAPACITY {
            known.clear();
        }
        let interned =
            Arc::new(Self { program: program.clone(), id: COUNT.fetch_add(1, Relaxed), name: program.name() });
        known.insert(Entry(interned.clone()));
        interned
    }

    /// No other program of this process has this number.
    pub fn id(&self) -> u64 {
        self.id
    }

    /// A short C identifier that says what the program does, such as `array_max_sub_exp_sum_div`. It is not unique.
    pub fn name(&self) -> &str {
        &self.name
    }
}

impl Deref for Interned {
    type Target = Program;

    fn deref(&self) -> &Program {
        &self.program
    }
}

struct Entry(Arc<Interned>);

impl Borrow<Program> for Entry {
    fn borrow(&self) -> &Program {
        &self.0.program
    }
}

impl Hash for Entry {
    fn hash<H: Hasher>(&self, state: &mut H) {
        self.0.program.hash(state);
    }
}

impl PartialEq for Entry {
    fn eq(&self, other: &Self) -> bool {
        self.0.program == other.0.program
    }
}

impl Eq for Entry {}

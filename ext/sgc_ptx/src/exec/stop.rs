//! A fault, before it is known where it happened.

use crate::FaultKind;

pub struct Stop {
    pub kind: FaultKind,
    pub lane: usize,
    pub detail: String,
}

pub type Stepped<T = ()> = Result<T, Box<Stop>>;

#[cold]
pub fn stop<T>(kind: FaultKind, lane: usize, detail: impl Into<String>) -> Stepped<T> {
    Err(Box::new(Stop { kind, lane, detail: detail.into() }))
}

/// Ends a block that is running ahead. As after any fault of such a block, it is run again in its turn.
#[cold]
pub fn wait_for_turn<T>() -> Stepped<T> {
    stop(FaultKind::Unsupported, 0, "")
}

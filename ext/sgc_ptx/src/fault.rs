//! What went wrong in a kernel, and where.

use std::fmt;

/// The kinds of fault.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub enum FaultKind {
    /// An access outside every allocation or variable.
    OutOfBounds,
    /// An access at an address that is not a multiple of its size.
    Misaligned,
    /// An access to memory that has been freed, or to the frame of a function that has returned.
    UseAfterFree,
    /// A read of bytes that are marked as lost.
    Lost,
    /// Two threads touched shared memory with nothing to order them.
    Race,
    /// A barrier that can never complete, or that threads reach by different calls.
    Deadlock,
    /// Runaway recursion.
    StackOverflow,
    /// A failed `assert`.
    Assert,
    /// A `trap` or `brkpt`.
    Trap,
    /// A call, branch, barrier, shuffle or fetch with an operand that means nothing.
    IllegalInstruction,
    /// An instruction that cannot run here, reached through a function pointer.
    Unsupported,
    /// The host has no memory for the kernel's registers or stack.
    OutOfMemory,
    /// The use of a value that was read from memory which nothing had written. This and those below may be harmless.
    Unwritten,
    /// Two threads touched global memory with nothing to order them.
    GlobalRace,
    /// An access within an array, but outside the views of it that the kernel was given.
    OutsideView,
    /// A block from `malloc` that nothing points to any more.
    Leak,
}

impl FaultKind {
    /// Whether it is only a warning, unless the launch is strict.
    pub fn may_be_harmless(self) -> bool {
        self >= FaultKind::Unwritten
    }
}

/// A line of CUDA source.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct SourceLine {
    /// The file's name, as the compiler had it.
    pub file: String,
    /// The line, from 1.
    pub line: u32,
}

/// The fault that ended a launch, or a warning. It displays as a complete message.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Fault {
    /// What kind it is.
    pub kind: FaultKind,
    /// The kernel's name in the PTX.
    pub kernel: String,
    /// The faulting thread's `blockIdx`.
    pub block: [u32; 3],
    /// Its `threadIdx`.
    pub thread: [u32; 3],
    /// The instruction's line in the PTX.
    pub ptx_line: u32,
    /// Its source line, then those of its callers. Empty if the PTX has no line information.
    pub source: Vec<SourceLine>,
    /// What happened.
    pub detail: String,
}

/// Writes `(x, y, z)`.
pub(crate) fn coordinates([x, y, z]: [u32; 3]) -> String {
    format!("({x}, {y}, {z})")
}

impl fmt::Display for Fault {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let (thread, block) = (coordinates(self.thread), coordinates(self.block));
        write!(f, "{}\n  in kernel {}, thread {thread} of block {block}, ", self.detail, self.kernel)?;
        write!(f, "PTX line {}", self.ptx_line)?;
        for (depth, source) in self.source.iter().enumerate() {
            write!(f, "\n  {} {}:{}", if depth == 0 { "at" } else { "from" }, source.file, source.line)?;
        }
        Ok(())
    }
}

impl std::error::Error for Fault {}

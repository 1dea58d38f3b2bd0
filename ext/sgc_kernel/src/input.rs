//! What a block is compiled for: the types of its arguments, and of what it captures.

use std::sync::Arc;

use crate::element::Element;
use crate::syntax::Block;

/// Lengths, counts of threads and Integer arguments up to this are narrow. The sum of two of them fits in 32 bits, even
/// after a block's threads are added.
pub const NARROW_LIMIT: u64 = (1 << 30) - 1024;
/// The most blocks along x in a narrow launch.
pub const NARROW_BLOCKS: u32 = 1 << 24;

/// A list of these is a tree in prefix order, whose root is the kernel's own `Function` followed by its arguments. An
/// input's place in the list is its *slot*.
#[derive(Clone, Debug, PartialEq)]
pub enum Input {
    Nil,
    Bool,
    Integer,
    /// An Integer from 2**63 up.
    Unsigned,
    Float,
    Complex,
    /// The value of a Ruby constant, which is compiled in.
    KnownBool(bool),
    KnownInteger(i128),
    /// The bits of a float, so that NaN equals itself.
    KnownFloat(u64),
    KnownComplex([u64; 2]),
    Symbol(String),
    Text(String),
    Array {
        element: Element,
        rank: u8,
        strided: bool,
    },
    /// One element of an operand of `map`.
    Element(Element),
    /// So many inputs follow.
    List(usize),
    /// Its two ends follow.
    Range {
        exclusive: bool,
    },
    /// An input follows for each of its captures.
    Function(SharedBlock),
    /// What no kernel can use, as a message should call it.
    Other(String),
}

/// Equal only to itself.
#[derive(Clone, Debug)]
pub struct SharedBlock(pub Arc<Block>);

impl PartialEq for SharedBlock {
    fn eq(&self, other: &Self) -> bool {
        Arc::ptr_eq(&self.0, &other.0)
    }
}

/// Which numbers may be negative, or above [`NARROW_LIMIT`].
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Widths {
    /// The extents of arrays, and of the launch.
    pub large: bool,
    /// The Integer inputs.
    pub wide: bool,
}

/// A number of the launch that is compiled in if the shape of a shared or local array depends on it.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Pin {
    Integer { slot: usize },
    Length { slot: usize, axis: usize },
    BlockDim { axis: usize },
}

//! Element-wise work that has not run yet. What a node computes never changes, so expressions share them.

use std::sync::Arc;
use std::sync::atomic::AtomicBool;

use sgc_cuda::{Args, DType, Result, Span, Stream};
use smallvec::SmallVec;

use crate::fusion::Fusion;
use crate::kernel::{Family, quads};
use crate::layout::{Layout, Shape};
use crate::operation::Operation;
use crate::storage::Reader;
use crate::view::View;

/// What one kernel takes. With the longest walks, its arguments stay within the 4 KB that every card allows.
pub const MAX_INPUTS: u32 = 20;
pub const MAX_NODES: u32 = 80;

pub type Operands = SmallVec<[Arc<Node>; 3]>;

pub struct Node {
    pub kind: Kind,
    pub dtype: DType,
    pub operands: Operands,
    /// The nodes and the inputs from here down, a shared one counted each time it is used.
    pub nodes: u32,
    pub inputs: u32,
    /// Whether it reads memory that can change unseen.
    pub exposed: bool,
    /// Whether a kernel has done this operation. If it is wanted again, it is worth keeping.
    pub computed: AtomicBool,
}

pub enum Kind {
    Read(Arc<Reader>),
    /// 0, 1, 2, ... in this layout.
    Position(Box<Layout>),
    /// The bits of one element. They are an argument of the kernel, not part of its code.
    Scalar(u64),
    Cast,
    Apply(Operation),
    Custom(Box<Custom>),
}

/// CUDA C in terms of named operands.
pub struct Custom {
    pub code: String,
    pub names: Vec<String>,
}

impl Node {
    pub fn new(kind: Kind, dtype: DType, operands: Operands) -> Arc<Self> {
        let is_input = matches!(kind, Kind::Read(_) | Kind::Position(_));
        let nodes = 1 + operands.iter().map(|node| node.nodes).sum::<u32>();
        let inputs = u32::from(is_input) + operands.iter().map(|node| node.inputs).sum::<u32>();
        let exposed = operands.iter().any(|node| node.exposed);
        Arc::new(Self { kind, dtype, operands, nodes, inputs, exposed, computed: AtomicBool::new(false) })
    }

    pub fn read(reader: Arc<Reader>, dtype: DType, exposed: bool) -> Arc<Self> {
        let (operands, computed) = Default::default();
        Arc::new(Self { kind: Kind::Read(reader), dtype, operands, nodes: 1, inputs: 1, exposed, computed })
    }

    pub fn scalar(bits: u64, dtype: DType) -> Arc<Self> {
        Self::new(Kind::Scalar(bits), dtype, Operands::new())
    }

    pub fn cast(self: Arc<Self>, dtype: DType) -> Arc<Self> {
        if self.dtype == dtype { self } else { Self::new(Kind::Cast, dtype, Operands::from_iter([self])) }
    }
}

/// A node, and a shape to which all its inputs broadcast.
#[derive(Clone)]
pub struct Expression {
    pub root: Arc<Node>,
    pub shape: Shape,
}

impl Expression {
    /// Reads a view that no storage will redirect.
    pub fn of(view: View) -> Self {
        let (shape, dtype) = (view.layout.shape.clone(), view.dtype);
        Self { root: Node::read(Reader::new(view), dtype, false), shape }
    }

    pub fn size(&self) -> u64 {
        self.shape.iter().product()
    }

    pub fn evaluate(&self, stream: &Stream) -> Result<View> {
        let view = View::allocate(stream.context(), &self.shape, self.root.dtype)?;
        self.write(stream, &view)?;
        Ok(view)
    }

    /// Writes to a view of the same shape and dtype that overlaps no input. Plain copies and fills need no compiler.
    pub fn write(&self, stream: &Stream, target: &View) -> Result<()> {
        let size = self.size();
        let contiguous = target.layout.is_contiguous();
        if size == 0 || matches!(self.root.kind, Kind::Scalar(bits) if contiguous && fill(stream, target, bits)?) {
            return Ok(());
        }
        Fusion::run(self, None, |source| {
            if let Some(view) = source.plain_view().filter(|_| contiguous) {
                return stream.copy(&target.span()?, &view.span()?);
            }
            if !contiguous {
                source.spread();
            }
            let kernels = source.kernels(stream, Family::Map, &[])?;
            let mut args = Args::new();
            source.pack(&mut args);
            if source.is_dense() {
                target.pack_pointer(&mut args)
            } else {
                target.pack(&mut args)
            }
            stream.launch(&kernels[0], quads(size)?, args.scalar(size))
        })
    }
}

/// Fills a contiguous view by memset, if that can be done.
fn fill(stream: &Stream, target: &View, bits: u64) -> Result<bool> {
    let (low, high, size) = (bits as u32, (bits >> 32) as u32, target.dtype.size() as u8);
    if size < 8 || low == high {
        stream.memset(&target.span()?, low, size.min(4))?;
    } else if target.layout.size() == 1 {
        for (offset, half) in [(0, low), (4, high)] {
            stream.memset(&Span::device(&target.allocation, target.byte_offset() + offset, 4)?, half, 4)?;
        }
    } else {
        return Ok(false);
    }
    Ok(true)
}

//! Decoded instructions. Each works on all 32 lanes of a warp at once.

use std::ops::Range;

use smallvec::SmallVec;

use crate::fragment::Layout;
use crate::math::Int;
use crate::typed::{Narrow, Test, Wide};
use crate::types::{Space, Type};

pub const LANES: usize = 32;

/// One register of every lane. The bits above a value's width are unspecified, so each reader truncates.
pub type Row = [u64; LANES];

pub type RowFn = dyn Fn([&Row; 3], &mut Row) + Send + Sync;
pub type LaneFn = dyn Fn([u64; 4]) -> u64 + Send + Sync;

/// The set bits of a mask, lowest first.
pub fn lanes(mut mask: u32) -> impl Iterator<Item = usize> {
    std::iter::from_fn(move || {
        let lane = (mask != 0).then_some(mask.trailing_zeros() as usize % LANES)?;
        mask &= mask - 1;
        Some(lane)
    })
}

/// A value for each lane. Unlike `array::map`, this is always inlined.
#[inline(always)]
pub fn each<T: Copy + Default>(value: impl Fn(usize) -> T) -> [T; LANES] {
    let mut all = [T::default(); LANES];
    for (lane, out) in all.iter_mut().enumerate() {
        *out = value(lane);
    }
    all
}

/// A row of the current frame, or of the program's constants.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Reg(u32);

impl Reg {
    const CONSTANT: u32 = 1 << 31;
    const NARROW: u32 = 1 << 30;
    const PREDICATE: u32 = 1 << 29;
    pub const ZERO: Reg = Reg(Self::CONSTANT);
    pub const RETURN_ADDRESS: Reg = Reg(0);
    /// Takes the results that nothing reads.
    pub const SINK: Reg = Reg(1);
    pub const CARRY: Reg = Reg(2);
    /// The bytes that `alloca` has handed out in this frame.
    pub const ALLOCATED: Reg = Reg(3);
    pub const RESERVED_ROWS: usize = 4;

    pub fn row(index: usize) -> Reg {
        Reg(index as u32)
    }

    /// The same row, declared to hold a type.
    pub fn holding(self, ty: Type) -> Reg {
        match ty {
            Type::Pred => Reg(self.0 | Self::PREDICATE),
            _ if ty.bits() <= 32 => Reg(self.0 | Self::NARROW),
            _ => self,
        }
    }

    #[inline(always)]
    pub fn is_narrow(self) -> bool {
        self.0 & Self::NARROW != 0
    }

    #[inline(always)]
    pub fn is_predicate(self) -> bool {
        self.0 & Self::PREDICATE != 0
    }

    pub fn constant(index: usize) -> Reg {
        Reg(index as u32 | Self::CONSTANT)
    }

    pub fn is_constant(self) -> bool {
        self.0 & Self::CONSTANT != 0
    }

    pub fn index(self) -> usize {
        (self.0 % Self::PREDICATE) as usize
    }
}

#[derive(Clone, Copy, Debug)]
pub struct Guard {
    pub predicate: Reg,
    pub negated: bool,
}

pub struct Step {
    pub op: Op,
    pub guard: Option<Guard>,
    /// A PTX instruction may take several steps, of which one counts.
    pub counted: bool,
    pub spread: Spread,
    /// Whether its operation [`Op::is_typed`].
    pub is_typed: bool,
    pub site: Site,
}

/// When the result of a computation is in doubt, if some of its operands are.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Spread {
    #[default]
    Always,
    /// Unless a sure operand is zero, or false.
    And,
    /// Unless a sure predicate is true.
    Or,
    /// Only if all are, as it packs them side by side.
    Parts,
    /// Unless both are, as they may cancel. Scans find their exclusive sums so.
    Difference,
}

/// Where a step came from.
#[derive(Clone, Copy, Debug, Default)]
pub struct Site {
    pub ptx_line: u32,
    pub location: Option<u32>,
}

/// A line of CUDA source, and the location that it was inlined into.
pub struct Location {
    /// The module, and its number for the file.
    pub file: (usize, u32),
    pub line: u32,
    pub inlined_at: Option<u32>,
    /// Whether it, and all that it was inlined into, are in CUDA's headers.
    pub is_in_header: bool,
}

#[repr(u8)]
pub enum Op {
    Narrow {
        kind: Narrow,
        to: Reg,
        from: [Reg; 3],
    },
    Wide {
        kind: Wide,
        to: Reg,
        from: [Reg; 3],
    },
    /// Multiplies two values of 32 bits into 64, and adds the third.
    Widen {
        signed: bool,
        to: Reg,
        from: [Reg; 3],
    },
    Compare {
        test: Test,
        wide: bool,
        negated: bool,
        to: Reg,
        from: [Reg; 2],
    },
    /// A bitwise operation on predicates.
    Logic {
        kind: Narrow,
        to: Reg,
        from: [Reg; 2],
    },
    /// The first if the third is true, and otherwise the second.
    Select {
        to: Reg,
        from: [Reg; 3],
    },
    /// A less common operation, compiled for whole rows.
    Rows {
        run: Box<RowFn>,
        to: Reg,
        from: [Reg; 3],
    },
    /// Any other operation, a lane at a time.
    Lanes {
        run: Box<LaneFn>,
        to: Reg,
        from: [Reg; 4],
    },
    Move {
        to: Reg,
        from: Reg,
    },
    Special {
        to: Reg,
        which: Special,
    },
    LocalAddress {
        to: Reg,
        address: u64,
    },
    /// The usual load of a parameter: four or eight bytes that are known to be there, with no sign to extend.
    Argument {
        to: Reg,
        offset: usize,
        wide: bool,
    },
    Param {
        to: Reg,
        offset: usize,
        ty: Type,
    },
    Access(Box<Access>),
    /// Faults unless the value and the offset add up to a multiple of `bytes`.
    Aligned {
        value: Reg,
        offset: u64,
        bytes: u64,
        what: &'static str,
    },
    Texture(Box<Fetch>),
    Surface(Box<SurfaceAccess>),
    Copying(Box<Copying>),
    /// Faults unless all 32 lanes are here.
    WholeWarp,
    Product(Box<Product>),
    Branch(usize),
    BranchIndexed {
        index: Reg,
        targets: Box<[usize]>,
    },
    Call(Box<Call>),
    /// From the function with this number.
    Return(usize),
    Exit,
    Barrier(Box<Barrier>),
    Collective(Box<Collective>),
    ClusterArrive,
    ClusterWait,
    Fence {
        for_grid: bool,
    },
    Sleep(Reg),
    Trap,
    Nothing,
    Unsupported(Box<str>),
}

impl Op {
    /// Whether the innermost loop can take it: it only computes, and cannot fail.
    pub fn is_typed(&self) -> bool {
        match self {
            Op::Special { which, .. } => {
                matches!(which, Special::Thread(_) | Special::Block(_) | Special::BlockSize(_))
            }
            Op::Rows { .. } | Op::Lanes { .. } | Op::Param { .. } | Op::LocalAddress { .. } => false,
            other => other.computation().is_some(),
        }
    }

    /// The result and the operands, if it only computes one from the others.
    pub fn computation(&self) -> Option<(Reg, &[Reg])> {
        Some(match self {
            Op::Narrow { to, from, .. } | Op::Wide { to, from, .. } | Op::Widen { to, from, .. } => (*to, from),
            Op::Select { to, from } | Op::Rows { to, from, .. } => (*to, from),
            Op::Compare { to, from, .. } | Op::Logic { to, from, .. } => (*to, from),
            Op::Lanes { to, from, .. } => (*to, from),
            Op::Move { to, from } => (*to, std::slice::from_ref(from)),
            Op::Special { to, .. } | Op::LocalAddress { to, .. } | Op::Param { to, .. } | Op::Argument { to, .. } => {
                (*to, &[])
            }
            _ => return None,
        })
    }
}

#[derive(Clone, Copy, Debug)]
pub enum Special {
    Thread(usize),
    BlockSize(usize),
    Block(usize),
    GridSize(usize),
    /// The blocks of a cluster along an axis.
    ClusterSize(usize),
    ClusterBlocks,
    ClusterRank,
    HasClusters,
    Lane,
    Warp,
    Multiprocessor,
    ActiveMask,
    Clock,
    Instructions,
    DynamicShared,
    TotalShared,
    /// The address of a cooperative launch's barrier.
    Workspace,
}

#[derive(Clone, Copy, Debug)]
pub struct Address {
    pub space: Space,
    pub base: Reg,
    /// The bits of `base` that hold a value.
    pub base_mask: u64,
    pub offset: u64,
    /// Whether it names a local variable, whose frame is known only when running.
    pub in_frame: bool,
}

pub struct Access {
    pub action: Action,
    pub address: Address,
    /// The size of one element.
    pub bytes: usize,
    /// What is loaded or stored, or takes an atomic's result: one for each element.
    pub registers: SmallVec<[Reg; 4]>,
    /// The elements that matter. Compilers widen loads over neighbours that they then ignore.
    pub used: Range<usize>,
    /// Volatile, atomic or scoped. Two such accesses never race.
    pub strong: bool,
    /// Whether it hands earlier writes on to the thread of its block that sees it, and to one of any block.
    pub releases: bool,
    pub releases_to_grid: bool,
    /// A load that looks at a value before an atomic is tried on it, and so counts as strong in races.
    pub peeks: bool,
    /// Whether it is one plain value for each lane, in global, shared or local memory.
    pub simple: bool,
    /// Whether the compiler may have hoisted it out of a condition.
    pub speculative: bool,
}

pub enum Action {
    Load(Int),
    Store,
    /// The new value comes from the old one, the two operands, and whether the memory is global.
    Atomic {
        update: Box<LaneFn>,
        operands: [Reg; 2],
        effect: Effect,
    },
}

/// What an atomic does with the old value.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Effect {
    Accumulates,
    /// A minimum, a maximum, bits or a swap on a condition, which code may skip if it would change nothing.
    Settles,
    Replaces,
}

impl Access {
    /// The bytes that matter, from the address.
    pub fn span(&self) -> (usize, usize) {
        (self.used.start * self.bytes, self.used.len() * self.bytes)
    }

    /// The bytes of all its elements.
    pub fn alignment(&self) -> usize {
        self.bytes * self.registers.len()
    }

    /// Whether a register receives what it reads.
    pub fn gives_value(&self) -> bool {
        !matches!(self.action, Action::Store) && self.registers.iter().any(|&register| register != Reg::SINK)
    }

    pub fn verb(&self) -> &'static str {
        match self.action {
            Action::Load(_) => "read",
            Action::Store => "write",
            Action::Atomic { .. } => "atomic update",
        }
    }
}

pub struct Fetch {
    pub to: [Reg; 4],
    pub ty: Type,
    pub texture: Reg,
    pub axes: usize,
    pub coordinates: [Reg; 3],
    pub float_coordinates: bool,
    /// The channel that is taken from each of four texels, instead of four channels of one.
    pub gathered: Option<usize>,
}

pub struct SurfaceAccess {
    pub stores: bool,
    pub surface: Reg,
    pub axes: usize,
    /// The first counts bytes.
    pub coordinates: [Reg; 3],
    /// The size of one element, each of which has a register.
    pub bytes: usize,
    pub registers: SmallVec<[Reg; 4]>,
    pub outside: Outside,
}

/// What becomes of an access outside a surface.
#[derive(Clone, Copy)]
pub enum Outside {
    Trap,
    Clamp,
    Zero,
}

/// The steps of asynchronous copies.
pub enum Copying {
    /// Of `bytes`, only those `given` are read.
    Start { to: Address, from: Address, bytes: usize, given: Reg },
    /// One to shared memory reports to a barrier.
    Bulk { to: Address, from: Address, bytes: Reg, barrier: Option<Address> },
    /// Ends a group of the thread's copies.
    Commit,
    /// Lands all but so many of the latest groups.
    Wait(u64),
    /// Arrives at a barrier once the thread's copies so far have landed.
    Arrive(Address),
    /// Lands the copies that report to a barrier.
    Await(Address),
}

pub struct Fragment {
    pub layout: Layout,
    pub registers: Vec<Reg>,
}

pub struct Product {
    pub left: Fragment,
    pub right: Fragment,
    pub sum: Fragment,
    pub result: Fragment,
    pub saturate: bool,
}

/// Where an argument or result is kept.
#[derive(Clone, Copy, Debug)]
pub enum Place {
    Register(Reg),
    Frame { offset: usize, size: usize },
}

pub struct Call {
    pub caller: usize,
    pub callee: Callee,
    pub arguments: Vec<Place>,
    pub results: Vec<Place>,
    /// Whether the callee's name is that of an atomic which does not accumulate.
    pub settles: bool,
}

#[derive(Clone, Copy, Debug)]
pub enum Callee {
    Direct(usize),
    Indirect(Reg),
}

/// A function that the driver supplies.
#[derive(Clone, Copy, Debug)]
pub enum Builtin {
    Printf,
    AssertFail,
    Malloc,
    Free,
}

pub struct Barrier {
    pub id: Reg,
    pub threads: Option<Reg>,
    pub kind: BarrierKind,
    /// Whether it is `__syncthreads()`, where all must meet at the same call.
    pub is_one_place: bool,
    pub to: Reg,
    pub predicate: Reg,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum BarrierKind {
    Sync,
    Arrive,
    Count,
    All,
    Any,
}

/// An instruction that the lanes of a warp carry out together.
pub struct Collective {
    pub kind: CollectiveKind,
    /// The lanes to wait for. The forms from before `.sync` take those that are active.
    pub members: Option<Reg>,
    pub from: [Reg; 3],
    /// The value and the predicate.
    pub to: [Reg; 2],
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum CollectiveKind {
    Sync,
    ShuffleUp,
    ShuffleDown,
    ShuffleButterfly,
    ShuffleIndex,
    All,
    Any,
    Uniform,
    Ballot,
    MatchAny(Int),
    MatchAll(Int),
    Reduce(Reduction, Int),
    Elect,
}

impl CollectiveKind {
    pub fn is_shuffle(self) -> bool {
        matches!(self, Self::ShuffleUp | Self::ShuffleDown | Self::ShuffleButterfly | Self::ShuffleIndex)
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Reduction {
    Add,
    Min,
    Max,
    And,
    Or,
    Xor,
}

impl Reduction {
    pub const NAMES: [(&str, Reduction); 6] = [
        ("add", Reduction::Add),
        ("min", Reduction::Min),
        ("max", Reduction::Max),
        ("and", Reduction::And),
        ("or", Reduction::Or),
        ("xor", Reduction::Xor),
    ];

    pub fn apply(self, int: Int, a: u64, b: u64) -> u64 {
        match self {
            Reduction::Add => a.wrapping_add(b),
            Reduction::Min => int.value(a).min(int.value(b)) as u64,
            Reduction::Max => int.value(a).max(int.value(b)) as u64,
            Reduction::And => a & b,
            Reduction::Or => a | b,
            Reduction::Xor => a ^ b,
        }
    }
}

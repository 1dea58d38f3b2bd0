//! One value of the graph.

use std::sync::Arc;
use std::sync::atomic::{AtomicBool, AtomicU32, Ordering::Relaxed};

use sgc_cuda::sync::Lock;
use sgc_cuda::{Allocation, DType};
use smallvec::SmallVec;

use super::reuse::Reuse;
use super::work::Work;
use crate::layout::{Layout, Shape};
use crate::program::{Operation, Value};

pub type Nodes = SmallVec<[Arc<Node>; 3]>;

pub struct Node {
    pub work: Work,
    pub dtype: DType,
    pub shape: Shape,
    pub size: u64,
    /// The bytes of the largest memory under it when it was made.
    pub holds: u64,
    /// Whether a reduction was pending under it when it was made.
    pub above_reduction: bool,
    /// Hashes of its operation with none, one and two levels of those under it. A loop repeats them at each turn.
    pub signature: [u32; 3],
    /// At least the length of the longest chain of pending nodes from here down, and 0 once it is ready.
    depth: AtomicU32,
    /// The latest walk of [`Self::measure_depth`] to reach it.
    measured_in: AtomicU32,
    /// Whether a program has worked out its elements, or some of them, though perhaps without keeping them.
    computed: AtomicBool,
    /// Whether it is what an array now holds. That array may be garbage.
    owned: AtomicBool,
    /// How many times it is an operand of a node that has not been computed.
    waiting: AtomicU32,
    /// Whether its first operand counts it among its `slices`.
    is_slice: bool,
    /// How many pending nodes hold it only to read a part, and are listed by its array.
    slices: AtomicU32,
    has_origin: AtomicBool,
    state: Lock<State>,
}

struct State {
    operands: Nodes,
    /// The elements in row-major order. No other node has this memory.
    memory: Option<Arc<Allocation>>,
    /// The step of a program that last computed it.
    origin: Option<(Arc<Reuse>, Value)>,
}

impl State {
    #[inline]
    fn operands(&self) -> Nodes {
        let mut operands = Nodes::new();
        self.operands.iter().for_each(|operand| operands.push(operand.clone()));
        operands
    }
}

impl Node {
    pub fn pending(work: Work, dtype: DType, shape: Shape, operands: Nodes) -> Arc<Self> {
        Arc::new(Self::new(work, dtype, shape, operands))
    }

    /// A view or a gather that the array of its first operand will list.
    pub fn slice(work: Work, dtype: DType, shape: Shape, operands: Nodes) -> Arc<Self> {
        operands[0].slices.fetch_add(1, Relaxed);
        let mut node = Self::new(work, dtype, shape, operands);
        node.is_slice = true;
        Arc::new(node)
    }

    pub fn ready(memory: Arc<Allocation>, dtype: DType, shape: Shape) -> Arc<Self> {
        let mut node = Self::new(Work::Given, dtype, shape, Nodes::new());
        (node.holds, *node.depth.get_mut(), *node.computed.get_mut()) = (memory.len(), 0, true);
        node.state.get_mut().memory = Some(memory);
        Arc::new(node)
    }

    pub fn scalar(bits: u64, dtype: DType) -> Arc<Self> {
        Self::pending(Work::Scalar(bits), dtype, Shape::new(), Nodes::new())
    }

    /// The parts are floats of one dtype, and broadcast to `shape`.
    pub fn pair(parts: [Arc<Self>; 2], shape: &[u64]) -> Arc<Self> {
        let dtype = parts[0].dtype.as_complex();
        let whole = |part: Arc<Self>| if part.shape[..] == *shape { part } else { part.copy_as(shape) };
        Self::pending(Work::Pair, dtype, shape.into(), parts.into_iter().map(whole).collect())
    }

    /// The real and the imaginary parts of a complex node.
    pub fn parts(self: &Arc<Self>) -> [Arc<Self>; 2] {
        if let (Work::Pair, [real, imaginary]) = (&self.work, &self.operands()[..]) {
            return [real.clone(), imaginary.clone()];
        }
        let operands = || [self.clone()].into_iter().collect();
        [0, 1].map(|part| Self::pending(Work::Part(part), self.dtype.part(), self.shape.clone(), operands()))
    }

    /// From complex numbers to real ones it keeps the real parts, which users are not allowed to do unawares.
    #[inline]
    pub fn cast(self: Arc<Self>, dtype: DType) -> Arc<Self> {
        if self.dtype == dtype {
            self
        } else if self.dtype.is_complex() || dtype.is_complex() {
            self.cast_complex(dtype)
        } else {
            Self::pending(Work::Cast, dtype, self.shape.clone(), [self].into_iter().collect())
        }
    }

    fn cast_complex(self: Arc<Self>, dtype: DType) -> Arc<Self> {
        let parts = if self.dtype.is_complex() { self.parts() } else { [self.clone(), Self::scalar(0, dtype.part())] };
        let [real, imaginary] = parts.map(|part| part.cast(dtype.part()));
        match dtype {
            DType::Bool => {
                let operands = [real, imaginary].into_iter().collect();
                Self::pending(Work::Apply(Operation::Or), dtype, self.shape.clone(), operands)
            }
            _ if dtype.is_complex() => Self::pair([real, imaginary], &self.shape),
            _ => real,
        }
    }

    /// A new node for some of the elements, even if they are all of them.
    pub fn view(self: Arc<Self>, layout: Layout) -> Arc<Self> {
        let shape = layout.shape.clone();
        Self::pending(Work::View(Box::new(layout)), self.dtype, shape, [self].into_iter().collect())
    }

    /// A new node with these elements, broadcast to `shape`.
    pub fn copy_as(self: Arc<Self>, shape: &[u64]) -> Arc<Self> {
        let strides = Layout::contiguous(&self.shape).strides_as(shape);
        self.view(Layout { shape: shape.into(), strides, offset: 0 })
    }

    #[inline]
    fn new(work: Work, dtype: DType, shape: Shape, operands: Nodes) -> Self {
        let mix = |hash: u32, word: u32| (hash.rotate_left(13) ^ word).wrapping_mul(0x9e37_79b1);
        let mut signature = [mix(work.code(), dtype as u32); 3];
        let (mut depth, mut holds, mut above_reduction) = (0, 0, matches!(work, Work::Reduce { .. }));
        for operand in &operands {
            operand.waiting.fetch_add(work.awaits().into(), Relaxed);
            signature[1] = mix(signature[1], operand.signature[0]);
            signature[2] = mix(signature[2], operand.signature[1]);
            depth = depth.max(operand.depth());
            holds = holds.max(if operand.is_ready() { operand.bytes() } else { operand.holds });
            above_reduction |= operand.above_reduction && !operand.is_ready();
        }
        Self {
            size: shape.iter().product(),
            work,
            dtype,
            shape,
            holds,
            above_reduction,
            signature,
            depth: AtomicU32::new(depth + 1),
            measured_in: AtomicU32::new(0),
            computed: AtomicBool::new(false),
            owned: AtomicBool::new(false),
            waiting: AtomicU32::new(0),
            is_slice: false,
            has_origin: AtomicBool::new(false),
            slices: AtomicU32::new(0),
            state: Lock::new(State { operands, memory: None, origin: None }),
        }
    }

    pub fn bytes(&self) -> u64 {
        self.size * self.dtype.size() as u64
    }

    /// Whether it is so much smaller than the memory it holds that evaluating it is a way to save memory.
    pub fn is_small(&self) -> bool {
        self.bytes() <= self.holds / 8
    }

    #[inline]
    pub fn depth(&self) -> u32 {
        self.depth.load(Relaxed)
    }

    /// Brings the depths from here down up to date, as nodes below may have been evaluated since they were found.
    pub fn measure_depth(&self) -> u32 {
        static WALKS: AtomicU32 = AtomicU32::new(1);
        self.measure_once(WALKS.fetch_add(1, Relaxed))
    }

    fn measure_once(&self, walk: u32) -> u32 {
        if self.depth() > 1 && self.measured_in.load(Relaxed) != walk {
            self.measured_in.store(walk, Relaxed);
            // A node's lock is always taken before those of its operands, and `fill` sets the depth under it.
            let state = self.state.lock();
            if let Some(deepest) = state.operands.iter().map(|operand| operand.measure_once(walk)).max() {
                self.depth.store(deepest + 1, Relaxed);
            }
        }
        self.depth()
    }

    pub fn deepest_operand(&self) -> Option<Arc<Self>> {
        self.state.lock().operands.iter().max_by_key(|operand| operand.depth()).cloned()
    }

    #[inline]
    pub fn is_ready(&self) -> bool {
        self.depth() == 0
    }

    pub fn is_computed(&self) -> bool {
        self.computed.load(Relaxed)
    }

    /// As [`Self::is_computed`], for a pair too, which programs pass by on the way to its parts.
    #[inline]
    pub fn has_been_read(&self) -> bool {
        let is_work_done = |part: &Arc<Self>| part.is_computed() && !matches!(part.work, Work::Given);
        self.is_computed() || (matches!(self.work, Work::Pair) && self.operands().iter().any(is_work_done))
    }

    pub fn is_owned(&self) -> bool {
        self.owned.load(Relaxed)
    }

    pub fn set_owned(&self, owned: bool) {
        self.owned.store(owned, Relaxed);
    }

    pub fn waiting(&self) -> u32 {
        self.waiting.load(Relaxed)
    }

    pub fn slices(&self) -> usize {
        self.slices.load(Relaxed) as usize
    }

    #[inline]
    pub fn memory(&self) -> Option<Arc<Allocation>> {
        self.state.lock().memory.clone()
    }

    /// The address of its memory, if it has some that [`Allocation::is_settled`].
    pub fn settled_address(&self) -> Option<u64> {
        self.state.lock().memory.as_ref().filter(|memory| memory.is_settled()).map(|memory| memory.address())
    }

    /// There are none once it is ready.
    #[inline]
    pub fn operands(&self) -> Nodes {
        self.state.lock().operands()
    }

    /// Its memory if it is ready, and otherwise its operands.
    #[inline]
    pub fn contents(&self) -> (Option<Arc<Allocation>>, Nodes) {
        let state = self.state.lock();
        (state.memory.clone(), state.operands())
    }

    /// Notes that a program has computed it, at the step that is its `origin`.
    pub fn mark_computed(&self, origin: Option<(Arc<Reuse>, Value)>) {
        let mut state = self.state.lock();
        self.stop_waiting(&state.operands);
        self.has_origin.store(origin.is_some(), Relaxed);
        state.origin = origin;
    }

    /// Notes that an array has read it since it was computed.
    #[inline]
    pub fn note_reuse(&self) {
        if self.has_origin.load(Relaxed) {
            self.has_origin.store(false, Relaxed);
            let origin = self.state.lock().origin.take();
            origin.inspect(|(reuse, value)| reuse.note(*value));
        }
    }

    /// Makes it ready, unless another thread has done so first.
    pub fn fill(&self, memory: Arc<Allocation>) {
        let mut state = self.state.lock();
        if state.memory.is_none() {
            state.memory = Some(memory);
            self.depth.store(0, Relaxed);
            let operands = std::mem::take(&mut state.operands);
            drop(state);
            self.release(&operands);
        }
    }

    /// Gives a ready node other memory with the same elements, or with `None` leaves it with no value at all.
    pub fn replace_memory(&self, memory: Option<Arc<Allocation>>) -> Option<Arc<Allocation>> {
        std::mem::replace(&mut self.state.lock().memory, memory)
    }

    /// Notes that a program has computed it from these, its operands.
    #[inline]
    pub fn stop_waiting(&self, operands: &[Arc<Self>]) {
        if !self.is_computed() && !self.computed.swap(true, Relaxed) && self.work.awaits() {
            operands.iter().for_each(|operand| _ = operand.waiting.fetch_sub(1, Relaxed));
        }
    }

    fn release(&self, operands: &[Arc<Self>]) {
        self.stop_waiting(operands);
        if let Some(whole) = operands.first().filter(|_| self.is_slice) {
            whole.slices.fetch_sub(1, Relaxed);
        }
    }
}

impl Drop for Node {
    fn drop(&mut self) {
        if !self.state.get_mut().operands.is_empty() {
            let operands = std::mem::take(&mut self.state.get_mut().operands);
            self.release(&operands);
        }
    }
}

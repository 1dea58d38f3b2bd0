//! Running programs until a value is where it is wanted.

use std::cell::Cell;
use std::sync::Arc;
use std::sync::atomic::{AtomicU64, Ordering::SeqCst};

use sgc_cuda::{Allocation, Context, Error, Result, Stream, status};
use smallvec::SmallVec;

use super::build::Builder;
use super::draft::{Built, Draft, Stop};
use super::frame::{Frame, Map};
use super::launch::launch;
use super::plan::Kept;
use super::turn::Turn;
use super::{shortcut, thrift};
use crate::backend::{self, Backend};
use crate::graph::Node;
use crate::layout::Layout;

/// How many times a ready node has been given other memory, so that its own could be overwritten.
static MOVES: AtomicU64 = AtomicU64::new(0);

thread_local! {
    static SPARE: Cell<Option<Box<Draft>>> = const { Cell::new(None) };
    static RELIEVING: Cell<bool> = const { Cell::new(false) };
}

/// Queues work on one stream.
#[derive(Clone, Copy)]
pub struct Scheduler<'a> {
    pub stream: &'a Stream,
    /// Whether memory has run short, so that only what must be kept is, and over a dead input if there is one.
    pub(super) thrifty: bool,
}

/// Elements to overwrite, which no pending node reads.
pub struct Target<'a> {
    pub memory: &'a Arc<Allocation>,
    pub layout: &'a Layout,
    /// Indices in the layout's shape that move each write, with the length and stride along which each counts.
    pub indices: &'a [(Arc<Node>, (u64, i64))],
}

#[derive(Clone, Copy)]
enum Goal<'a> {
    /// Make the root ready.
    Keep,
    /// Give the caller the root's element at this position.
    Value(u64),
    Write(&'a Target<'a>),
}

impl<'a> Scheduler<'a> {
    pub fn new(stream: &'a Stream) -> Self {
        Self { stream, thrifty: false }
    }

    pub fn backend(&self) -> Result<&'static dyn Backend> {
        backend::of(self.stream.context())
    }

    /// Makes a node ready, and gives its memory.
    pub fn evaluate(&self, node: &Arc<Node>) -> Result<Arc<Allocation>> {
        self.make_ready(node)?;
        node.memory().ok_or_else(lost)
    }

    #[inline]
    pub fn make_ready(&self, node: &Arc<Node>) -> Result<()> {
        match node.size {
            _ if node.is_ready() => {}
            0 => node.fill(Allocation::pooled(self.stream.context(), 0)?),
            _ => _ = self.persist(node, Goal::Keep)?,
        }
        Ok(())
    }

    /// As [`Self::evaluate`], but leaves the node pending if there is no room for it.
    pub fn evaluate_if_room(&self, node: &Arc<Node>) -> Result<()> {
        match self.make_ready(node) {
            Err(error) if !error.is_out_of_memory() => Err(error),
            _ => Ok(()),
        }
    }

    /// Waits for the bytes of the element at a row-major position. It must not be complex.
    pub fn element(&self, node: &Arc<Node>, position: u64) -> Result<[u8; 8]> {
        self.persist(node, Goal::Value(position))
    }

    /// Writes a node, which has the target's dtype and broadcasts to its shape.
    pub fn write(&self, node: &Arc<Node>, target: &Target) -> Result<()> {
        if target.layout.size() == 0 { Ok(()) } else { self.persist(node, Goal::Write(target)).map(drop) }
    }

    /// Copies the elements of a layout from a node to the same places in other memory.
    pub fn copy_part(&self, node: &Arc<Node>, layout: &Layout, to: &Arc<Allocation>) -> Result<()> {
        Self::steadily(|| {
            let layout = if node.dtype.is_complex() { layout.of_parts() } else { layout.clone() };
            let run = shortcut::copy(&self.evaluate(node)?, to, &layout, node.dtype.part());
            launch(self.stream, self.backend()?, &run).map(drop)
        })
    }

    /// Evaluates the pending work that holds more memory than its result needs. Gives whether there was any.
    pub fn relieve(context: &Arc<Context>) -> Result<bool> {
        if RELIEVING.replace(true) {
            return Ok(false);
        }
        let stream = Stream::default_of(context);
        let thrifty = Scheduler { stream: &stream, thrifty: true };
        let mut nodes = thrift::deferred(context).into_iter().filter_map(|node| node.upgrade());
        let relieved = nodes.try_fold(false, |relieved, node| {
            let is_worth_it = node.is_owned() && !node.is_ready() && thrift::would_save(&node);
            Ok(is_worth_it && thrifty.evaluate_if_room(&node).map(|()| node.is_ready())? || relieved)
        });
        RELIEVING.set(false);
        relieved
    }

    /// Gives a ready node a copy of its memory, and the original to the caller, who holds the [`Turn`].
    pub fn take_memory(node: &Node, copy: Arc<Allocation>) {
        node.replace_memory(Some(copy));
        MOVES.fetch_add(1, SeqCst);
    }

    /// Lets `work` queue reads of the memory of nodes that the caller holds, and again if another thread may have
    /// overwritten that memory first. `work` must fetch the memory anew each time.
    pub fn steadily<T>(mut work: impl FnMut() -> Result<T>) -> Result<T> {
        loop {
            let moves = MOVES.load(SeqCst);
            let outcome = work()?;
            if MOVES.load(SeqCst) == moves {
                return Ok(outcome);
            }
        }
    }

    /// Reaches a goal, sparingly if memory runs out.
    fn persist(&self, root: &Arc<Node>, goal: Goal) -> Result<[u8; 8]> {
        match self.take_shortcut(root, goal).transpose().unwrap_or_else(|| self.reach(root, goal)) {
            Err(error) if error.is_out_of_memory() && !self.thrifty => {
                Self { thrifty: true, ..*self }.reach(root, goal)
            }
            outcome => outcome,
        }
    }

    /// Reaches the goal if the root is one operation on what is ready.
    #[inline]
    fn take_shortcut(&self, root: &Node, goal: Goal) -> Result<Option<[u8; 8]>> {
        let position = match goal {
            Goal::Keep if root.depth() <= 2 && !self.thrifty => None,
            Goal::Value(position) if root.depth() <= 2 => Some(position),
            _ => return Ok(None),
        };
        let (moves, operands) = (MOVES.load(SeqCst), root.operands());
        let Some(run) = &mut shortcut::run(root, &operands, position) else { return Ok(None) };
        if position.is_none() {
            run.outputs[0].memory = Some(Allocation::pooled(self.stream.context(), root.bytes())?);
        }
        let bytes = launch(self.stream, self.backend()?, run)?;
        if MOVES.load(SeqCst) != moves {
            return Ok(None);
        }
        match run.outputs[0].memory.take() {
            Some(memory) => root.fill(memory),
            None => root.stop_waiting(&operands),
        }
        Ok(Some(bytes))
    }

    fn reach(&self, root: &Arc<Node>, goal: Goal) -> Result<[u8; 8]> {
        let mut draft = SPARE.take().unwrap_or_default();
        let mut firsts = Vec::new();
        let outcome = loop {
            let attempt = match firsts.last() {
                Some(first) => self.attempt(&mut draft, first, Goal::Keep),
                None => self.attempt(&mut draft, root, goal),
            };
            draft.clear();
            match attempt {
                Ok(Ok(bytes)) if firsts.pop().is_none() => break Ok(bytes),
                Ok(Ok(_)) | Ok(Err(None)) => {}
                Ok(Err(Some(first))) => firsts.push(first),
                Err(error) => break Err(error),
            }
        };
        SPARE.set(Some(draft));
        outcome
    }

    /// Runs one program, or gives the node to evaluate first, or `None` if it should just be tried again.
    fn attempt(&self, draft: &mut Draft, root: &Arc<Node>, goal: Goal) -> Result<Result<[u8; 8], Option<Arc<Node>>>> {
        let _turn = self.thrifty.then(Turn::take).transpose()?;
        if matches!(goal, Goal::Keep) && root.is_ready() {
            return if root.memory().is_some() { Ok(Ok([0; 8])) } else { Err(lost()) };
        }
        let (backend, moves) = (self.backend()?, MOVES.load(SeqCst));
        let mut frame = match goal {
            Goal::Write(target) => Frame::new(&root.shape, target.layout),
            Goal::Value(position) => Frame::point(position),
            Goal::Keep => Frame::new(&root.shape, &Layout::contiguous(&root.shape)),
        };
        let kept = loop {
            match self.plan(draft, &frame, backend, root, goal) {
                Ok(kept) => break kept,
                Err(Stop::Change(change)) => frame.change(change),
                Err(Stop::First(node)) if !(matches!(goal, Goal::Keep) && Arc::ptr_eq(&node, root)) => {
                    return Ok(Err(Some(node)));
                }
                Err(Stop::Lent) if self.thrifty => return Err(lost()),
                // The thread that borrowed the memory has the turn, and by its end will have made the root ready.
                Err(Stop::Lent) => return Self { thrifty: true, ..*self }.attempt(&mut Draft::default(), root, goal),
                Err(Stop::Full | Stop::First(_)) => return Ok(Err(Some(smaller_part(draft, root, goal)?))),
            }
            draft.clear();
        };

        let maps = output_maps(draft, &frame, &kept);
        let mut run = draft.run(&frame, &maps.iter().collect::<SmallVec<[_; 2]>>());
        let (context, parts) = (self.stream.context(), maps.len() - kept.visits.len());
        let may_borrow = self.thrifty && matches!(goal, Goal::Keep) && parts == 1;
        let donor = may_borrow.then(|| thrift::donor(draft, &frame, root)).flatten();
        for (output, &place) in run.outputs[parts..].iter_mut().zip(&kept.visits) {
            output.memory = Some(Allocation::pooled(context, draft.visits[place].node.bytes())?);
        }
        run.outputs[0].memory = match (goal, &donor) {
            (Goal::Keep, Some(donor)) => donor.replace_memory(None),
            (Goal::Keep, None) => Some(Allocation::pooled(context, root.bytes())?),
            (Goal::Write(target), _) => Some(target.memory.clone()),
            (Goal::Value(_), _) => None,
        };
        if parts == 2 {
            run.outputs[1].memory = run.outputs[0].memory.clone();
        }
        let bytes = launch(self.stream, backend, &run).inspect_err(|error| {
            if let Some(donor) = donor.as_ref().filter(|_| !matches!(error, Error::Interrupted)) {
                donor.replace_memory(run.outputs[0].memory.clone());
            }
        })?;
        if MOVES.load(SeqCst) != moves && donor.is_none() {
            return Ok(Err(None));
        }
        let mut memories = run.outputs.into_iter().map(|output| output.memory).skip(parts - 1);
        if let (Goal::Keep, Some(Some(memory))) = (goal, memories.next()) {
            root.fill(memory);
        }
        draft.mark_computed(&kept);
        kept.visits.iter().zip(memories.flatten()).for_each(|(&place, memory)| draft.visits[place].node.fill(memory));
        Ok(Ok(bytes))
    }

    fn plan(
        &self,
        draft: &mut Draft,
        frame: &Frame,
        backend: &dyn Backend,
        root: &Arc<Node>,
        goal: Goal,
    ) -> Built<Kept> {
        let indices = if let Goal::Write(target) = goal { target.indices } else { &[] };
        let holds_rows = |rows| backend.holds_rows(self.stream.context(), rows);
        let mut builder = Builder { draft, frame, holds_rows: indices.is_empty().then_some(&holds_rows) };
        let (mut values, mut at) = (SmallVec::<[_; 2]>::new(), None);
        if root.dtype.is_complex() {
            values.extend([builder.visit_part(root, 0, &frame.root)?, builder.visit_part(root, 1, &frame.root)?]);
        } else {
            values.push(builder.visit(root, &frame.root, false)?);
        }
        if let Goal::Write(target) = goal {
            for (index, (length, stride)) in indices {
                let map = builder.broadcast(index, &target.layout.shape)?;
                let index = builder.visit(index, &map, false)?;
                at = Some(builder.locate(index, (*length, stride * values.len() as i64), at)?);
            }
        }
        values.into_iter().for_each(|value| draft.add_store(frame, value, &frame.target, at));
        let skip = matches!(goal, Goal::Keep).then_some(root);
        let kept = if self.thrifty { Kept::default() } else { draft.choose_kept(frame, skip, at.is_none())? };
        for &place in &kept.visits {
            let (value, map) = (draft.visits[place].value, draft.visits[place].map.clone());
            draft.add_store(frame, value, &map, None);
        }
        let is_wide = || draft.is_too_wide(frame, &output_maps(draft, frame, &kept).iter().collect::<Vec<_>>());
        if draft.may_be_too_wide(frame) && is_wide() { Err(Stop::Full) } else { Ok(kept) }
    }
}

/// One for each store: the root's, or those of its two parts, and then those of the values that are kept.
fn output_maps(draft: &Draft, frame: &Frame, kept: &Kept) -> SmallVec<[Map; 1]> {
    let mut maps = match draft.program.stores.len() - kept.visits.len() {
        1 => SmallVec::from_buf([frame.target.clone()]),
        _ => [0, 1].into_iter().map(|part| frame.target.of_part(part)).collect(),
    };
    maps.extend(kept.visits.iter().map(|&place| draft.visits[place].map.clone()));
    maps
}

/// What to evaluate first when a program would be too large.
fn smaller_part(draft: &Draft, root: &Arc<Node>, goal: Goal) -> Result<Arc<Node>> {
    let is_part = |node: &Arc<Node>| !node.is_ready() && !node.operands().is_empty();
    let whole = Some(root.clone()).filter(|root| !matches!(goal, Goal::Keep) && is_part(root));
    draft.largest_part(root).or_else(|| root.operands().into_iter().find(is_part)).or(whole).ok_or_else(|| {
        Error::Argument("these arrays broadcast along too many separate axes for one operation; use fewer".into())
    })
}

fn lost() -> Error {
    let message = "the elements of this DeviceArray were lost: memory was so short that they were being computed over \
                   their own input, and that was interrupted";
    Error::cuda(status::INVALID_HANDLE, message)
}

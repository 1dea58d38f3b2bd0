//! The elements that an array and its views share, and the rules that keep lazy evaluation unseen.
//!
//! An expression reads its inputs through [`Reader`]s. Before anything writes to a storage, its readers
//! are moved to a copy of what they read. Copying once is cheaper than evaluating them, since most belong
//! to temporaries that only wait for the garbage collector. Freeing needs nothing: a reader owns its memory.
//!
//! Memory that can change without passing through here is *exposed*, and what reads it is evaluated at once.
//!
//! Allocating and launching let other threads run, so work is done with no lock held and then installed
//! only if no other thread got there first.

use std::sync::atomic::{AtomicU64, Ordering::Relaxed};
use std::sync::{Arc, Weak};

use sgc_cuda::sync::{Guard, Lock, Slot};
use sgc_cuda::{Allocation, Context, DType, Error, Result, Span, Stream, status};

use crate::expression::{Expression, Node};
use crate::layout::Layout;
use crate::view::View;

pub struct Storage {
    pub context: Arc<Context>,
    pub dtype: DType,
    pub managed: bool,
    state: Lock<State>,
    /// The last answer of `settled_address`, or 0 if the state has been locked since.
    settled: AtomicU64,
}

struct State {
    contents: Contents,
    readers: Vec<Weak<Reader>>,
    exposed: bool,
    /// What pointers to this storage hold, so that they raise once it is freed.
    lent: Option<Arc<Slot<Allocation>>>,
}

#[derive(Clone)]
pub enum Contents {
    Pending(Expression),
    Ready(Arc<Allocation>),
    Freed,
}

/// An expression's hold on the elements of a view, as they were when the expression was made.
pub struct Reader(Lock<Arc<View>>);

impl Reader {
    pub fn new(view: View) -> Arc<Self> {
        Arc::new(Self(Lock::new(Arc::new(view))))
    }

    pub fn view(&self) -> Arc<View> {
        self.0.lock().clone()
    }

    fn redirect(&self, from: &Arc<View>, to: View) {
        let mut view = self.0.lock();
        if Arc::ptr_eq(&view, from) {
            *view = Arc::new(to);
        }
    }
}

fn freed() -> Error {
    Error::cuda(status::INVALID_HANDLE, "this DeviceArray, or an array that shares its memory, has been freed")
}

impl Storage {
    pub fn new(context: &Arc<Context>, dtype: DType, contents: Contents, managed: bool, exposed: bool) -> Arc<Self> {
        let state = State { contents, readers: Vec::new(), exposed: exposed || managed, lent: None };
        Arc::new(Self { context: context.clone(), dtype, managed, state: Lock::new(state), settled: AtomicU64::new(0) })
    }

    fn lock(&self) -> Guard<'_, State> {
        let state = self.state.lock();
        self.settled.store(0, Relaxed);
        state
    }

    pub fn contents(&self) -> Contents {
        self.lock().contents.clone()
    }

    pub fn ensure_usable(&self) -> Result<()> {
        self.context.check()?;
        if matches!(self.lock().contents, Contents::Freed) { Err(freed()) } else { Ok(()) }
    }

    /// The memory, after evaluating the elements if they were pending.
    pub fn memory(&self) -> Result<Arc<Allocation>> {
        self.context.check()?;
        loop {
            let expression = match self.contents() {
                Contents::Ready(allocation) => return Ok(allocation),
                Contents::Freed => return Err(freed()),
                Contents::Pending(expression) => expression,
            };
            let view = expression.evaluate(&Stream::default_of(&self.context))?;
            let mut state = self.lock();
            if matches!(state.contents, Contents::Pending(_)) {
                state.contents = Contents::Ready(view.allocation.clone());
                return Ok(view.allocation);
            }
        }
    }

    /// An expression for the present elements of `layout`.
    ///
    /// Pending work is fused into it once. Were it fused again, a loop that tests its result on each turn
    /// would compute, and compile, an ever longer chain.
    pub fn read(&self, layout: &Layout) -> Result<Arc<Node>> {
        /// How far back to look for a reader to share, so that `a * a` loads `a` once.
        const RECENT: usize = 4;

        self.context.check()?;
        loop {
            let mut state = self.lock();
            match &state.contents {
                Contents::Freed => return Err(freed()),
                Contents::Pending(Expression { root, shape })
                    if *shape == layout.shape && layout.is_contiguous() && !root.computed.load(Relaxed) =>
                {
                    return Ok(root.clone());
                }
                Contents::Pending(_) => {}
                Contents::Ready(allocation) => {
                    let mut recent = state.readers.iter().rev().take(RECENT).filter_map(Weak::upgrade);
                    let same = |view: &View| view.layout == *layout && Arc::ptr_eq(&view.allocation, allocation);
                    if let Some(reader) = recent.find(|reader| same(&reader.0.lock())) {
                        return Ok(Node::read(reader, self.dtype, state.exposed));
                    }
                    let view = View { allocation: allocation.clone(), dtype: self.dtype, layout: layout.clone() };
                    let reader = Reader::new(view);
                    state.register(&reader);
                    return Ok(Node::read(reader, self.dtype, state.exposed));
                }
            }
            drop(state);
            self.memory()?;
        }
    }

    /// The memory, once no expression reads it any more. With `expose`, none will read it late again.
    #[inline]
    pub fn writable(&self, expose: bool) -> Result<Arc<Allocation>> {
        self.context.check()?;
        if let State { contents: Contents::Ready(allocation), readers, .. } = &*self.lock()
            && readers.is_empty()
            && !expose
        {
            return Ok(allocation.clone());
        }
        self.make_writable(expose)
    }

    /// The address of the memory, if no expression reads it and it is settled.
    #[inline(always)]
    pub fn settled_address(&self) -> Option<u64> {
        Some(self.settled.load(Relaxed)).filter(|&address| address != 0).or_else(|| self.settle())
    }

    fn settle(&self) -> Option<u64> {
        let State { contents: Contents::Ready(allocation), readers, exposed: false, .. } = &*self.lock() else {
            return None;
        };
        let address = (readers.is_empty() && allocation.is_settled()).then(|| allocation.address())?;
        self.settled.store(address, Relaxed);
        Some(address)
    }

    fn make_writable(&self, expose: bool) -> Result<Arc<Allocation>> {
        loop {
            let mut state = self.lock();
            let Contents::Ready(allocation) = &state.contents else {
                drop(state);
                self.memory()?;
                continue;
            };
            let allocation = allocation.clone();
            let mut attached = Vec::new();
            state.readers.retain(|weak| {
                let view = weak.upgrade().map(|reader| reader.view());
                let view = view.filter(|view| Arc::ptr_eq(&view.allocation, &allocation));
                view.map(|view| attached.push((weak.clone(), view))).is_some()
            });
            if attached.is_empty() {
                state.exposed |= expose;
                return Ok(allocation);
            }
            drop(state);
            match self.detach(&allocation, &attached) {
                // Running short of memory collects garbage, which may have been all that needed the copy.
                Err(error) if error.is_out_of_memory() && attached.iter().any(|(weak, _)| weak.strong_count() == 0) => {
                }
                outcome => outcome?,
            }
        }
    }

    /// Moves readers to copies: one each if they read little of the memory, and otherwise one for all.
    fn detach(&self, allocation: &Arc<Allocation>, readers: &[(Weak<Reader>, Arc<View>)]) -> Result<()> {
        let stream = Stream::default_of(&self.context);
        let elements = readers.iter().fold(0u64, |sum, (_, view)| sum.saturating_add(view.layout.size()));
        let whole = if elements >= allocation.len() / self.dtype.size() as u64 / 2 {
            let copy = Allocation::pooled(&self.context, allocation.len())?;
            stream.copy(&Span::whole(&copy), &Span::whole(allocation))?;
            Some(copy)
        } else {
            None
        };
        for (weak, view) in readers {
            let copy = match &whole {
                Some(copy) => View { allocation: copy.clone(), ..View::clone(view) },
                None => Expression::of(View::clone(view)).evaluate(&stream)?,
            };
            if let Some(reader) = weak.upgrade() {
                reader.redirect(view, copy);
            }
        }
        Ok(())
    }

    /// Exposes the memory, and gives a hold on it that `free` ends.
    pub fn lend(&self) -> Result<Arc<Slot<Allocation>>> {
        let allocation = self.writable(true)?;
        let mut state = self.lock();
        if matches!(state.contents, Contents::Freed) {
            return Err(freed());
        }
        Ok(state.lent.get_or_insert_with(|| Arc::new(Slot::new(allocation))).clone())
    }

    pub fn free(&self) {
        let mut state = self.lock();
        let (contents, lent) = (std::mem::replace(&mut state.contents, Contents::Freed), state.lent.take());
        drop(state);
        drop((contents, lent.map(|slot| slot.take())));
    }
}

impl State {
    fn register(&mut self, reader: &Arc<Reader>) {
        if self.readers.len() == self.readers.capacity() {
            self.readers.retain(|reader| reader.strong_count() > 0);
            self.readers.reserve(self.readers.len());
        }
        self.readers.push(Arc::downgrade(reader));
    }
}

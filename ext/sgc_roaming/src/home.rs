//! An array's elements, on the host, on a device, or in both places at once.
//!
//! Reading in a place leaves a copy there, and writing drops the other copy. Small work on a large array that the device
//! has is an exception, as one element is not worth a move of them all. It *visits* the device, until the visits have
//! cost as much as a move would. So no order of small and large work costs more than twice what the best choice would.

use std::sync::Arc;

use sgc_array::{Array, Element, Layout, Shape};
use sgc_cuda::sync::{Guard, Lock};
use sgc_cuda::{Context, DType, Error, Number, Result, Stream, status};
use smallvec::SmallVec;

use crate::places::Places;

/// What a visit costs before it moves anything, as the bytes that a copy would move in that time.
const VISIT_BYTES: u64 = 128 << 10;

pub struct Home {
    pub dtype: DType,
    pub shape: Shape,
    pub size: u64,
    state: Lock<State>,
}

/// Each copy is a whole array. With neither, and no constant, it has been freed.
#[derive(Default)]
struct State {
    host: Option<Array>,
    device: Option<Array>,
    /// The value of every element, from which a copy is made with no move.
    constant: Option<Number>,
    /// It grows at each write.
    version: u64,
    /// While there are any, no copy comes or goes.
    writers: u32,
    /// The bytes that visits have cost since the device last had large work for it.
    spent: u64,
}

impl State {
    #[inline]
    fn copy_in(&self, context: &Arc<Context>) -> Option<&Array> {
        if context.is_host() { &self.host } else { &self.device }
            .as_ref()
            .filter(|it| Arc::ptr_eq(it.context(), context))
    }

    fn slot(&mut self, context: &Context) -> &mut Option<Array> {
        if context.is_host() { &mut self.host } else { &mut self.device }
    }

    /// Whether a graph or a pointer has the device's memory, which must then stay the only copy.
    #[inline]
    fn is_pinned(&self) -> bool {
        self.device.as_ref().is_some_and(Array::is_exposed)
    }

    fn any_copy(&self) -> Result<&Array> {
        let freed = || Error::cuda(status::INVALID_HANDLE, "this array, or one that it is a view of, has been freed");
        self.host.as_ref().or(self.device.as_ref()).ok_or_else(freed)
    }
}

impl Home {
    /// Of a whole array that nothing else has.
    #[inline]
    pub fn of(whole: Array) -> Self {
        let (dtype, shape, size, mut state) = (whole.dtype(), whole.shape().into(), whole.size(), State::default());
        let slot = state.slot(whole.context());
        *slot = Some(whole);
        Self { dtype, shape, size, state: Lock::new(state) }
    }

    pub fn constant(dtype: DType, shape: Shape, size: u64, number: Number) -> Self {
        Self { dtype, shape, size, state: Lock::new(State { constant: Some(number), ..State::default() }) }
    }

    #[inline]
    fn lock(&self) -> Guard<'_, State> {
        let mut state = self.state.lock();
        if state.is_pinned() {
            (state.host, state.constant) = (None, None);
        } else if state.host.is_some() {
            state.device.take_if(|copy| !copy.context().is_alive());
        }
        state
    }

    /// It changes with the elements. There is none if those can change unseen.
    pub fn version(&self) -> Option<u64> {
        Some(self.lock()).filter(|state| !state.is_pinned()).map(|state| state.version)
    }

    /// A view in whichever place has a copy, which is the host if it can be.
    pub fn anywhere(&self, places: &Places, layout: &Layout) -> Result<Array> {
        let state = self.lock();
        if state.constant.is_none() {
            return state.any_copy()?.seen_as(layout);
        }
        drop(state);
        self.whole_in(places, &places.host()?)?.seen_as(layout)
    }

    /// The elements of a layout, for work on a stream that only reads them.
    #[inline]
    pub fn read(&self, places: &Places, stream: &Stream, layout: &Layout) -> Result<Array> {
        let mut state = self.lock();
        if !stream.context().is_host() {
            state.spent = 0;
        }
        if let Some(whole) = state.copy_in(stream.context()) {
            return whole.seen_as(layout);
        }
        let may_visit = stream.context().is_host() && state.constant.is_none();
        if may_visit && self.visits(&mut state, layout.size()) {
            let part = state.any_copy()?.seen_as(layout)?;
            drop(state);
            return part.copy_to(&places.within(part.context()), stream);
        }
        drop(state);
        self.whole_in(places, stream)?.seen_as(layout)
    }

    /// Counts the cost of a visit to so many elements, and gives whether it is still the cheaper way.
    fn visits(&self, state: &mut State, size: u64) -> bool {
        state.spent = state.spent.saturating_add(VISIT_BYTES + size * self.dtype.size() as u64);
        state.is_pinned() || state.spent < self.size * self.dtype.size() as u64
    }

    /// The stream for work that reads or writes so many elements, which may be anywhere among them all.
    pub fn place_for(&self, places: &Places, size: u64) -> Result<Stream> {
        let (is_large, mut state) = (places.is_for_device(size)?, self.lock());
        let is_away = state.host.is_none() && state.constant.is_none();
        if is_away && (state.is_pinned() || (!is_large && self.visits(&mut state, size))) {
            return Ok(places.within(state.any_copy()?.context()));
        }
        drop(state);
        if is_large { places.device() } else { places.host() }
    }

    /// The copy that it keeps in a context.
    pub fn kept_in(&self, context: &Arc<Context>) -> Option<Array> {
        self.lock().copy_in(context).cloned()
    }

    /// The copy in a stream's context, which is made if there is none. It is kept, unless it could go stale.
    pub fn whole_in(&self, places: &Places, stream: &Stream) -> Result<Array> {
        let state = self.lock();
        if let Some(whole) = state.copy_in(stream.context()) {
            return Ok(whole.clone());
        }
        let (version, constant, original) = (state.version, state.constant, state.any_copy().cloned());
        drop(state);
        let copy = match constant {
            Some(number) => Array::full(&outside_capture(stream), &self.shape, number, self.dtype)?,
            None => original.and_then(|it| it.copy_to(&places.within(it.context()), stream))?,
        };
        let (copy, mut state) = (copy.into_own(stream)?, self.lock());
        if state.version != version || state.writers > 0 || state.is_pinned() {
            return Ok(copy);
        }
        let kept = state.copy_in(stream.context()).cloned().unwrap_or(copy);
        *state.slot(stream.context()) = Some(kept.clone());
        Ok(kept)
    }

    /// Has `write` change so many elements of each copy that is kept.
    pub fn write(
        &self,
        places: &Places,
        size: u64,
        write: &mut dyn FnMut(&Stream, &Array) -> Result<()>,
    ) -> Result<()> {
        self.write_in(places, &self.place_for(places, size)?, Some(size), write)
    }

    /// As [`Self::write`], in a given place. Without a size, no other copy is kept.
    pub fn write_in(
        &self,
        places: &Places,
        stream: &Stream,
        size: Option<u64>,
        write: &mut dyn FnMut(&Stream, &Array) -> Result<()>,
    ) -> Result<()> {
        let is_on_host = stream.context().is_host();
        let is_large = !is_on_host && size.map_or(Ok(true), |size| places.is_for_device(size))?;
        self.whole_in(places, stream)?;
        let mut state = self.lock();
        if is_large {
            state.spent = 0;
        }
        if state.writers == 0 && state.copy_in(stream.context()).is_some() {
            if !is_on_host {
                state.host = None;
            } else if state.device.is_some() && !size.is_some_and(|size| self.visits(&mut state, size)) {
                state.device = None;
            }
        }
        state.any_copy()?;
        let copies: SmallVec<[Array; 2]> = state.host.iter().chain(&state.device).cloned().collect();
        (state.constant, state.version, state.writers) = (None, state.version + 1, state.writers + 1);
        drop(state);

        let outcome = copies.iter().try_for_each(|whole| write(&places.within(whole.context()), whole));
        let mut state = self.lock();
        (state.version, state.writers) = (state.version + 1, state.writers - 1);
        if outcome.is_err() && state.host.is_some() {
            state.device = None;
        }
        outcome
    }

    /// Takes on the elements of a whole array that nothing else has, or a constant. Gives false if it must keep its memory.
    pub fn replace(&self, elements: Result<Array, Number>) -> Result<bool> {
        let mut state = self.lock();
        if state.constant.is_none() {
            state.any_copy()?;
        }
        if state.writers > 0 || state.is_pinned() {
            return Ok(false);
        }
        let mut next = State { version: state.version + 1, ..State::default() };
        match elements {
            Ok(whole) => _ = next.slot(&whole.context().clone()).insert(whole),
            Err(number) => next.constant = Some(number),
        }
        let old = std::mem::replace(&mut *state, next);
        drop((state, old));
        Ok(true)
    }

    pub fn free(&self) {
        let mut state = self.lock();
        let old = (state.host.take(), state.device.take(), state.constant.take());
        state.version += 1;
        drop((state, old));
    }

    /// The element at an offset, if it can be had with no work.
    #[inline]
    pub fn peek(&self, offset: u64) -> Option<Element> {
        self.lock().host.as_ref()?.peek(offset)
    }

    /// Writes it likewise, and gives whether it has.
    #[inline]
    pub fn poke(&self, offset: u64, element: &[u8; 16]) -> bool {
        let mut state = self.lock();
        let done = state.device.is_none() && state.host.as_ref().is_some_and(|whole| whole.poke(offset, element));
        if done {
            (state.constant, state.version) = (None, state.version + 1);
        }
        done
    }
}

/// What is only a starting value must not be set anew at each replay.
fn outside_capture(stream: &Stream) -> Stream {
    if stream.is_capture() { Stream::default_of(stream.context()).for_arrays() } else { stream.clone() }
}

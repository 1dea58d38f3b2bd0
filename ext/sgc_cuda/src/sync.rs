//! Locks that survive `fork`.

use std::ops::{Deref, DerefMut};
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};

use crate::fork::Section;

/// A mutex for short sections. Never hold one across a wait, a call into [`crate::host`], or Ruby code.
#[derive(Debug, Default)]
pub struct Lock<T>(Mutex<T>);

pub struct Guard<'a, T> {
    inner: MutexGuard<'a, T>,
    _section: Section,
}

impl<T> Lock<T> {
    pub const fn new(value: T) -> Self {
        Self(Mutex::new(value))
    }

    #[inline]
    pub fn lock(&self) -> Guard<'_, T> {
        let section = Section::enter();
        Guard { inner: self.0.lock().unwrap_or_else(PoisonError::into_inner), _section: section }
    }

    /// Gives nothing if it would have to wait, or if a holder has panicked.
    #[inline]
    pub fn try_lock(&self) -> Option<Guard<'_, T>> {
        let section = Section::enter();
        Some(Guard { inner: self.0.try_lock().ok()?, _section: section })
    }

    #[inline]
    pub fn get_mut(&mut self) -> &mut T {
        self.0.get_mut().unwrap_or_else(PoisonError::into_inner)
    }
}

impl<T> Deref for Guard<'_, T> {
    type Target = T;

    fn deref(&self) -> &T {
        &self.inner
    }
}

impl<T> DerefMut for Guard<'_, T> {
    fn deref_mut(&mut self) -> &mut T {
        &mut self.inner
    }
}

/// A resource that can be let go by hand, while users in other threads finish with it.
pub struct Slot<T>(Lock<Option<Arc<T>>>);

impl<T> Slot<T> {
    pub fn new(value: Arc<T>) -> Self {
        Self(Lock::new(Some(value)))
    }

    pub fn get(&self) -> Option<Arc<T>> {
        self.0.lock().clone()
    }

    pub fn take(&self) -> Option<Arc<T>> {
        self.0.lock().take()
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::fork::in_section;

    #[test]
    fn a_lock_admits_one_thread_at_a_time() {
        let total = Lock::new(0);
        let add_slowly = || {
            let mut total = total.lock();
            let before = *total;
            std::thread::yield_now();
            *total = before + 1;
        };
        std::thread::scope(|scope| (0..4).for_each(|_| drop(scope.spawn(|| (0..500).for_each(|_| add_slowly())))));
        assert_eq!(*total.lock(), 2000);
    }

    #[test]
    fn a_thread_is_in_a_section_until_its_last_lock_is_let_go() {
        let (outer, inner) = (Lock::new(()), Lock::new(()));
        let (first, second) = (outer.lock(), inner.lock());
        drop(first);
        assert!(in_section());
        drop(second);
        assert!(!in_section());
    }

    #[test]
    fn a_panic_does_not_spoil_a_lock() {
        let value = Lock::new(1);
        let panics = || {
            let _held = value.lock();
            panic!("on purpose");
        };
        assert!(std::panic::catch_unwind(panics).is_err());
        assert!(!in_section());
        assert_eq!(*value.lock(), 1);
    }

    #[test]
    fn a_slots_value_outlives_the_slot_for_those_who_have_it() {
        let slot = Slot::new(Arc::new(5));
        let user = slot.get();
        assert!(slot.take().is_some() && slot.take().is_none() && slot.get().is_none());
        assert_eq!(user.as_deref(), Some(&5));
    }
}

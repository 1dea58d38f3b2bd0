//! A value that is costly to make and worth keeping.

use std::sync::Arc;

use sgc_cuda::sync::Lock;

use crate::Result;

/// No thread waits for another to make the value, since that one may be cancelled, or lost to `fork`. At worst it is
/// made twice.
pub(crate) struct Cache<T>(Lock<Option<Arc<T>>>);

impl<T> Default for Cache<T> {
    fn default() -> Self {
        Self(Lock::new(None))
    }
}

impl<T> Cache<T> {
    /// The kept value if it `suits`; otherwise a new one, which is kept in its place.
    pub fn get(&self, suits: impl FnOnce(&T) -> bool, make: impl FnOnce() -> Result<T>) -> Result<Arc<T>> {
        let kept = self.0.lock().clone();
        if let Some(value) = kept.filter(|value| suits(value)) {
            return Ok(value);
        }
        self.replace(None);
        let value = Arc::new(make()?);
        self.replace(Some(Arc::clone(&value)));
        Ok(value)
    }

    /// Gives the old value, so that it is dropped outside the lock.
    fn replace(&self, value: Option<Arc<T>>) -> Option<Arc<T>> {
        std::mem::replace(&mut *self.0.lock(), value)
    }
}

/// A [`Cache`] for each of a few keys.
pub(crate) struct Caches<T>(Lock<Vec<(usize, Arc<Cache<T>>)>>);

impl<T> Default for Caches<T> {
    fn default() -> Self {
        Self(Lock::new(Vec::new()))
    }
}

impl<T> Caches<T> {
    pub fn of(&self, key: usize) -> Arc<Cache<T>> {
        let mut caches = self.0.lock();
        let place = caches.iter().position(|cache| cache.0 == key).unwrap_or_else(|| {
            caches.push((key, Arc::default()));
            caches.len() - 1
        });
        Arc::clone(&caches[place].1)
    }
}

//! The objects of one kind, by handle.

use std::collections::BTreeMap;

use crate::driver::RawContext;
use crate::{Error, Result, status};

/// Handles count up from 1, and are never reused.
pub struct Table<T> {
    kind: &'static str,
    entries: BTreeMap<usize, (RawContext, T)>,
    last: usize,
}

fn missing(kind: &str) -> Error {
    Error::cuda(status::INVALID_HANDLE, format!("the {kind} no longer exists"))
}

impl<T> Table<T> {
    pub fn new(kind: &'static str) -> Self {
        Self { kind, entries: BTreeMap::new(), last: 0 }
    }

    pub fn insert(&mut self, owner: RawContext, value: T) -> usize {
        self.last += 1;
        self.entries.insert(self.last, (owner, value));
        self.last
    }

    pub fn get(&self, handle: usize) -> Result<&T> {
        self.entries.get(&handle).map(|(_, value)| value).ok_or_else(|| missing(self.kind))
    }

    pub fn get_mut(&mut self, handle: usize) -> Result<&mut T> {
        self.entries.get_mut(&handle).map(|(_, value)| value).ok_or_else(|| missing(self.kind))
    }

    pub fn remove(&mut self, handle: usize) -> Result<T> {
        self.entries.remove(&handle).map(|(_, value)| value).ok_or_else(|| missing(self.kind))
    }

    /// Removes all that a context owns, showing each to `release`.
    pub fn remove_owned(&mut self, context: RawContext, mut release: impl FnMut(&T)) {
        self.entries.retain(|_, (owner, value)| {
            if *owner == context {
                release(value);
            }
            *owner != context
        });
    }
}

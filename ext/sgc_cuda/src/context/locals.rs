//! Values that other modules keep for as long as a context lives.

use std::any::{Any, TypeId};
use std::sync::Arc;

use foldhash::HashMap;

use crate::sync::Lock;

type ByType = HashMap<TypeId, Arc<dyn Any + Send + Sync>>;

/// Empty once the context has ended.
pub struct Locals(Lock<Option<ByType>>);

impl Locals {
    pub fn new() -> Self {
        Self(Lock::new(Some(ByType::default())))
    }

    /// The one value of a type. After the end it is a fresh one, which is not kept.
    pub fn get<T: Default + Send + Sync + 'static>(&self) -> Arc<T> {
        let mut values = self.0.lock();
        let Some(values) = values.as_mut() else { return Arc::default() };
        let value = values.entry(TypeId::of::<T>()).or_insert_with(|| Arc::<T>::default());
        value.clone().downcast().unwrap_or_default()
    }

    pub fn end(&self) {
        let values = self.0.lock().take();
        drop(values);
    }
}

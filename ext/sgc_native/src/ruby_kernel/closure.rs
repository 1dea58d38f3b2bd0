//! A parsed block, with the way to read what it captures.

use std::cell::OnceCell;
use std::sync::Arc;

use magnus::block::Proc;
use magnus::value::Opaque;
use magnus::{DataTypeFunctions, TypedData, Value, gc};
use sgc_cuda::Error;

use super::source::{Parsed, Source};
use crate::support::error::{Result, expected};
use crate::support::typed;

pub struct Bound {
    pub source: Arc<Source>,
    /// It gives the captured values as an Array. None if there are none.
    pub reader: Option<Opaque<Proc>>,
    pub name: String,
    pub checked: bool,
}

/// It is filled once at most, so a launch can borrow from it.
#[derive(Default, TypedData)]
#[magnus(class = "SGC::Native::Closure", mark)]
pub struct Closure(OnceCell<Bound>);

impl DataTypeFunctions for Closure {
    fn mark(&self, marker: &gc::Marker) {
        if let Some(reader) = self.0.get().and_then(|bound| bound.reader) {
            marker.mark(reader);
        }
    }
}

impl Closure {
    pub fn adopt(&self, parsed: &Parsed, reader: Option<Proc>, name: String, checked: bool) {
        _ = self.0.set(Bound { source: parsed.0.clone(), reader: reader.map(Opaque::from), name, checked });
    }

    #[inline]
    pub fn of(value: &Value) -> Result<&Bound> {
        let closure = typed::inside::<Self>(value).ok_or_else(|| expected("a kernel or a function", *value))?;
        Ok(closure
            .0
            .get()
            .ok_or_else(|| Error::Argument("this has no code; make one with SGC.kernel or SGC.function".into()))?)
    }
}

//! `CUGraph::Argument`, which stands for an argument of a graph that is no array while that is recorded.

use magnus::typed_data::Obj;
use magnus::{Class, Module, Object, RClass, Ruby, TryConvert, TypedData, Value};
use sgc_cuda::Variable;
use sgc_cuda::signature::Param;

use crate::support::error::Result;
use crate::support::typed;

/// Without an `@`, Ruby code cannot see it.
const VALUE: &str = "recorded_value";

#[derive(Clone, Copy)]
#[magnus::wrap(class = "SGC::CU::CUGraph::Argument", free_immediately)]
pub struct Placeholder {
    capture: u64,
    argument: usize,
}

impl Placeholder {
    pub fn make(ruby: &Ruby, capture: u64, argument: usize, value: Value) -> Result<Obj<Self>> {
        let placeholder = ruby.obj_wrap(Self { capture, argument });
        placeholder.ivar_set(VALUE, value)?;
        Ok(placeholder)
    }

    /// The placeholder that a value is, with the value that it is recorded with.
    #[inline]
    pub fn of(value: Value) -> Result<Option<(Self, Value)>> {
        let Some(&placeholder) = typed::inside::<Self>(&value) else { return Ok(None) };
        Ok(Some((placeholder, Obj::<Self>::try_convert(value)?.ivar_get(VALUE)?)))
    }

    pub fn variable(self, title: String, param: Param) -> Variable {
        Variable { capture: self.capture, argument: self.argument, title, param }
    }
}

pub fn init(ruby: &Ruby, graph: RClass) -> std::result::Result<(), magnus::Error> {
    graph.define_class("Argument", ruby.class_object())?.undef_default_alloc_func();
    Placeholder::class(ruby);
    Ok(())
}

//! `CUGraph`.

use std::sync::Arc;

use magnus::typed_data::Obj;
use magnus::{Module, Object, RArray, Ruby, Value, function, method};
use sgc_cuda::{Given, Graph, Stream};

use crate::placeholder::{self, Placeholder};
use crate::stream::{self, RbStream};
use crate::support::error::{Result, expected};
use crate::support::handle::{Handle, define_handle};
use crate::support::{classes, current};
use crate::{arguments, array};

#[derive(Default)]
#[magnus::wrap(class = "SGC::CU::CUGraph", free_immediately)]
pub struct RbGraph(Handle<Arc<Graph>>);

impl RbGraph {
    fn get(&self) -> Result<Arc<Graph>> {
        self.0.get("this CUGraph is new or destroyed; use CUGraph.capture")
    }

    fn finish_capture(&self, capture: &RbStream) -> Result<()> {
        self.0.replace(Some(Graph::of(&capture.get()?)?));
        Ok(())
    }

    /// `arrays` are the places of the arguments that were recorded as arrays.
    fn launch(ruby: &Ruby, this: &Self, stream: Value, values: RArray, arrays: RArray) -> Result<()> {
        let (graph, mut given) = (this.get()?, Given::default());
        let stream = stream::chosen(ruby, stream, graph.context())?;
        for variable in graph.variables() {
            given.values.push(arguments::convert_variable(ruby, variable, values.entry(variable.argument as isize)?)?);
        }
        for place in 0..arrays.len() as isize {
            let value = values.entry(arrays.entry(place)?)?;
            let memory = array::memory_of(value)?.ok_or_else(|| expected("a DeviceArray", value))?;
            given.arrays.push((memory.allocation, memory.offset));
        }
        Ok(graph.replay(&stream, &given)?)
    }
}

/// Each replay replaces the memory of the arrays, which must be new.
fn begin_capture(ruby: &Ruby, stand_ins: RArray) -> Result<RbStream> {
    let memory = |value: Value| {
        let array = array::for_kernel(value)?.ok_or_else(|| expected("a DeviceArray", value))?;
        Ok(array.writable_memory(true, None)?)
    };
    let stand_ins: Vec<_> = stand_ins.into_iter().map(memory).collect::<Result<_>>()?;
    Ok(RbStream::of(Stream::capture(&current::context(ruby)?, &stand_ins)?))
}

fn argument(ruby: &Ruby, capture: &RbStream, place: usize, value: Value) -> Result<Obj<Placeholder>> {
    Placeholder::make(ruby, capture.get()?.capture_number().unwrap_or(u64::MAX), place, value)
}

fn fork(trunk: &RbStream) -> Result<RbStream> {
    Ok(RbStream::of(trunk.get()?.fork()?))
}

pub fn init(ruby: &Ruby) -> std::result::Result<(), magnus::Error> {
    let native = classes::native(ruby)?;
    native.define_singleton_method("begin_capture", function!(begin_capture, 1))?;
    native.define_singleton_method("graph_argument", function!(argument, 3))?;
    native.define_singleton_method("fork_capture", function!(fork, 1))?;
    native.define_singleton_method(
        "discard_capture",
        function!(|s: &RbStream| s.get().map(|s| s.discard_capture()), 1),
    )?;
    let class = define_handle!(ruby, "CUGraph", RbGraph);
    placeholder::init(ruby, class)?;
    class.define_private_method("finish_capture", method!(RbGraph::finish_capture, 1))?;
    class.define_private_method("native_launch", method!(RbGraph::launch, 3))?;
    class.define_private_method("native_size", method!(|this: &RbGraph| this.get().map(|g| g.operations()), 0))?;
    class.define_private_method("native_destroy", method!(|this: &RbGraph| drop(this.0.replace(None)), 0))
}

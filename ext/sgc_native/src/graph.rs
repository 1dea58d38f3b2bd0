//! `CUGraph`.

use std::sync::Arc;

use magnus::{Module, Object, Ruby, Value, function, method};
use sgc_cuda::{Graph, Stream};

use crate::stream::{self, RbStream};
use crate::support::error::Result;
use crate::support::handle::{Handle, define_handle};
use crate::support::{classes, current};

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

    fn launch(ruby: &Ruby, this: &Self, stream: Value) -> Result<()> {
        let graph = this.get()?;
        Ok(graph.replay(&stream::chosen(ruby, stream, graph.context())?)?)
    }
}

fn begin_capture(ruby: &Ruby) -> Result<RbStream> {
    Ok(RbStream::of(Stream::capture(&current::context(ruby)?)?))
}

pub fn init(ruby: &Ruby) -> std::result::Result<(), magnus::Error> {
    let native = classes::native(ruby)?;
    native.define_singleton_method("begin_capture", function!(begin_capture, 0))?;
    native.define_singleton_method(
        "discard_capture",
        function!(|s: &RbStream| s.get().map(|s| s.discard_capture()), 1),
    )?;
    let class = define_handle!(ruby, "CUGraph", RbGraph);
    class.define_private_method("finish_capture", method!(RbGraph::finish_capture, 1))?;
    class.define_private_method("native_launch", method!(RbGraph::launch, 1))?;
    class.define_private_method("native_size", method!(|this: &RbGraph| this.get().map(|g| g.operations()), 0))?;
    class.define_private_method("native_destroy", method!(|this: &RbGraph| drop(this.0.replace(None)), 0))
}

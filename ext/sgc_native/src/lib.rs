//! The Ruby extension: the only crate that knows Ruby.

mod allocator;
mod arguments;
mod array;
mod array_kernels;
mod compiler;
mod context;
mod copy;
mod device;
mod diagnostics;
mod end;
mod event;
mod function;
mod graph;
mod launch;
mod madison;
mod module;
mod placeholder;
mod pointer;
mod profile;
mod ruby_kernel;
mod settled;
mod stream;
mod support;
mod texture;

use magnus::value::ReprValue;
use magnus::{Error, Module, Ruby};

#[magnus::init]
fn init(ruby: &Ruby) -> Result<(), Error> {
    support::init(ruby)?;
    let version = ruby.str_new(env!("CARGO_PKG_VERSION"));
    version.freeze();
    ruby.define_module("SGC")?.const_set("VERSION", version)?;
    pointer::init(ruby)?;
    device::init(ruby)?;
    context::init(ruby)?;
    module::init(ruby)?;
    function::init(ruby)?;
    stream::init(ruby)?;
    event::init(ruby)?;
    graph::init(ruby)?;
    texture::init(ruby)?;
    copy::init(ruby)?;
    compiler::init(ruby)?;
    profile::init(ruby)?;
    diagnostics::init(ruby)?;
    array::init(ruby)?;
    array_kernels::init(ruby)?;
    ruby_kernel::init(ruby)?;
    madison::init(ruby)?;
    Ok(())
}

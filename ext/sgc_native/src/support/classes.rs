//! The modules that bindings define their classes in.

use magnus::{Error, Module, RClass, RModule, Ruby, TypedData};

/// `SGC::Native`, which Ruby makes private once the extension has loaded.
pub fn native(ruby: &Ruby) -> Result<RModule, Error> {
    under_sgc(ruby, "Native")
}

pub fn cu(ruby: &Ruby) -> Result<RModule, Error> {
    under_sgc(ruby, "CU")
}

/// Defines the class of a wrapped type under `SGC::Native`.
///
/// magnus looks the class up at its first use, and panics if an interrupt is pending then, so that is done now.
pub fn wrapping<T: TypedData>(ruby: &Ruby, name: &str) -> Result<RClass, Error> {
    native(ruby)?.define_class(name, ruby.class_object())?;
    Ok(T::class(ruby))
}

fn under_sgc(ruby: &Ruby, name: &str) -> Result<RModule, Error> {
    ruby.define_module("SGC")?.define_module(name)
}

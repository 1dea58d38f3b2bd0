//! The modules that bindings define their classes in.

use magnus::{Error, Module, RModule, Ruby};

/// `SGC::Native`, which Ruby makes private once the extension has loaded.
pub fn native(ruby: &Ruby) -> Result<RModule, Error> {
    under_sgc(ruby, "Native")
}

pub fn cu(ruby: &Ruby) -> Result<RModule, Error> {
    under_sgc(ruby, "CU")
}

fn under_sgc(ruby: &Ruby, name: &str) -> Result<RModule, Error> {
    ruby.define_module("SGC")?.define_module(name)
}

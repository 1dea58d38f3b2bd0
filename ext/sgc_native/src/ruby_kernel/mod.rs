//! Kernels written in Ruby: the natives under `SGC::RubyKernel`, `SGC::RubyFunction` and `DeviceArray#map`.

mod closure;
mod faults;
mod formula;
mod gather;
mod launch;
mod source;
mod variant;

use magnus::{Class, Module, Object, Ruby, function, method};

use self::closure::Closure;
use self::source::Parsed;
use crate::support::classes;

pub fn init(ruby: &Ruby) -> Result<(), magnus::Error> {
    let parsed = classes::wrapping::<Parsed>(ruby, "ParsedBlock")?;
    parsed.undef_default_alloc_func();
    parsed.define_singleton_method("parse", function!(Parsed::parse, 6))?;
    parsed.define_method("captures", method!(Parsed::captures, 0))?;

    let closure = classes::wrapping::<Closure>(ruby, "Closure")?;
    closure.define_alloc_func::<Closure>();
    closure.define_private_method("adopt", method!(Closure::adopt, 4))?;
    closure.define_private_method("fuse", method!(formula::fuse, 1))?;

    let kernel = classes::native(ruby)?.define_class("Launchable", closure)?;
    kernel.define_method("call", method!(launch::call, -1))?;
    kernel.define_method("source", method!(launch::source, -1))
}

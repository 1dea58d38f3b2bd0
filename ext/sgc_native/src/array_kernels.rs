//! What the build and the tests need of the arrays' CUDA back end, and the end of its compiling at exit.

use magnus::{Error, Module, Object, Ruby, Symbol, function};
use sgc_array::backend::cuda;
use sgc_cuda::settings::ArrayKernels;

use crate::support::classes;

fn choose(ruby: &Ruby, name: Symbol) -> Result<(), Error> {
    let unknown = || Error::new(ruby.exception_arg_error(), "choose :soonest, :interpreted or :compiled");
    ArrayKernels::from_name(&name.name()?).map(cuda::choose_kernels).ok_or_else(unknown)
}

#[allow(unsafe_code)]
pub fn init(ruby: &Ruby) -> Result<(), Error> {
    extern "C" fn at_exit(_: *mut rb_sys::ruby_vm_t) {
        cuda::stop_compiling();
    }
    // SAFETY: the hook calls no Ruby, and Ruby never unloads an extension.
    unsafe { rb_sys::ruby_vm_at_exit(Some(at_exit)) };

    let module = classes::native(ruby)?.define_module("ArrayKernels")?;
    module.define_singleton_method("choose", function!(choose, 1))?;
    module.define_singleton_method("compiling?", function!(cuda::is_compiling, 0))?;
    module.define_singleton_method("shipped_sources", function!(cuda::shipped_sources, 0))
}

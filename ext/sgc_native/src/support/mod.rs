//! What every binding shares: errors, the GVL, conversions and the state of a Ruby thread.

pub mod bytes;
pub mod classes;
pub mod current;
pub mod error;
mod gvl;
pub mod handle;
pub mod keywords;
pub mod scalar;
pub mod typed;

pub fn init(ruby: &magnus::Ruby) -> Result<(), magnus::Error> {
    sgc_cuda::host::install(&gvl::RubyHost);
    current::init(ruby)?;
    scalar::init(ruby)
}

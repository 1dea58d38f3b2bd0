//! What every binding shares: errors, the GVL, conversions and the state of a Ruby thread or fiber.

pub mod bytes;
pub mod calls;
pub mod classes;
pub mod current;
pub mod error;
mod fibers;
mod gvl;
pub mod handle;
pub mod interrupt;
pub mod keywords;
pub mod options;
pub mod scalar;
pub mod typed;

pub fn init(ruby: &magnus::Ruby) -> Result<(), magnus::Error> {
    sgc_cuda::host::install(&gvl::RubyHost);
    sgc_cuda::settings();
    current::init(ruby)?;
    scalar::init(ruby)
}

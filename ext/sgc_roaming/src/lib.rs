//! Arrays that move between the host and a device, to where their work is. `SGC::Numo` is made of them.
//!
//! ```text
//! writing, making -> reading -> handle -> home -> places
//! ```
//!
//! [`Places`] sends small work to the host and large work to the device. A home keeps an array's elements in either
//! place or both. A [`Roaming`] array is a layout over a home, which may stand for elements of another that an index
//! chose. All arithmetic is `sgc_array`'s.

mod handle;
mod home;
mod making;
mod places;
mod reading;
mod writing;

pub use handle::{Roaming, Source, Subscript};
pub use places::Places;

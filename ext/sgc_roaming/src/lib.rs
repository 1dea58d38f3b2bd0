//! Arrays that move between the host and a device, to where their work is. `SGC::Numo` is made of them.
//!
//! ```text
//! array -> home -> places
//! ```
//!
//! [`Places`] sends small work to the host and large work to the device. A home keeps an array's elements in either
//! place or both. A [`Roaming`] array is a layout over a home, which may stand for elements of another that an index
//! chose. All arithmetic is `sgc_array`'s.

mod array;
mod home;
mod places;

pub use array::{Roaming, Source, Subscript};
pub use places::Places;

//! NVIDIA's libraries: which there are, where they lie, and the one loader of them all.

mod load;
mod names;
mod search;

pub use self::load::{Loaded, Routine, say_once};
pub use self::names::Library;
pub use self::search::{Found, Hardware, MAJORS, find, find_nvcc, matching};

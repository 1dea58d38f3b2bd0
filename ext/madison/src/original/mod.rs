//! The two halves of `compare_to`: scoring one tile of rows, and printing it.
//!
//! The engines are not used here. They promise an error that is small beside the rows' norms, whereas the original
//! adds products in 32-bit floats, so that a small score beside large values survives. Printing costs more than this
//! scoring does, so a GPU would gain nothing.

mod band;
mod lines;

pub use band::{BAND_ROWS, Band};
pub use lines::write_lines;

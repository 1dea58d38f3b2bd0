//! The files that the `madison` command reads and writes, and heat maps.
//!
//! `read` fills `records`, which `write` makes reports of.

mod cell;
mod decode;
mod error;
pub mod heatmap;
mod options;
mod original;
mod read;
mod records;
mod rows;
mod source;
#[cfg(test)]
mod tests;
mod write;

pub use error::{Problem, ReadError};
pub use options::{Format, MAX_RECORD_BYTES, ReadOptions};
pub use original::{Form, Original};
pub use read::{read, read_file};
pub use records::{Id, Records, Weights};
pub use write::{Column, Given, Layout, Line, Report, Side, Style, WriteError};

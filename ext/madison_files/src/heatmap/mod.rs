//! Scores as a PNG picture.

mod bins;
mod canvas;
mod figure;
mod scale;

pub use bins::Bins;
pub use figure::{Captions, draw};

/// The side of the plot in pixels, and so the most cells along either axis.
const PLOT: usize = 720;

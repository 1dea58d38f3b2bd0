//! Exact all-pairs similarity of sparse vectors.

pub mod files;
pub mod heatmap;
pub mod original;

//! Exact all-pairs similarity of sparse vectors.

mod cache;
mod control;
mod corpus;
mod cuda;
mod draft;
mod error;
pub mod files;
mod groups;
pub mod heatmap;
mod hints;
mod hit;
mod index;
mod memory;
mod metric;
mod native;
mod neighbors;
pub mod original;
mod parallel;
mod rows;
mod search;
mod text;

pub use control::Control;
pub use corpus::Corpus;
pub use error::{Error, Result};
pub use metric::Metric;
pub use neighbors::Neighbors;
pub use parallel::threads;
pub use rows::Rows;
pub use search::{Engine, Options, Queries, Search};
pub use text::{Texts, Tokens, Vocabulary};

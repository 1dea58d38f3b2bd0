//! Exact similarity search of sparse and dense vectors.
//!
//! Each of these uses only those before it: `rows`, `task`, the engines (`native` and `cuda`), `corpus`, `search`, and
//! then `link`, and `index`, which is the one that can be changed and saved.

mod blend;
mod cache;
mod cliques;
mod control;
mod copies;
mod corpus;
mod cuda;
mod dense;
mod devices;
mod draft;
mod engine;
mod error;
mod fields;
mod groups;
mod hints;
mod hit;
pub mod index;
mod link;
mod memory;
mod metric;
mod native;
mod neighbors;
pub mod original;
pub mod parallel;
mod postings;
mod rows;
mod scoring;
mod search;
mod task;
mod text;
pub mod threshold;

pub use control::Control;
pub use corpus::Corpus;
pub use cuda::Card;
pub use dense::Vectors;
pub use engine::{Engine, gpu_pays};
pub use error::{Error, Result};
pub use fields::{Comparison, Keyed, List};
pub use groups::Groups;
pub use link::{Link, Linker};
pub use metric::Metric;
pub use neighbors::Neighbors;
pub use rows::Rows;
pub use search::{Options, Queries, Search};
pub use text::{Texts, Tokens, Vocabulary};

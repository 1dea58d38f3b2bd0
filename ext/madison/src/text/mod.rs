//! Texts to TF-IDF vectors.

mod counts;
mod names;
mod texts;
mod tokens;
mod vocabulary;

pub(crate) use self::counts::{Counts, weight};
pub use self::texts::Texts;
pub use self::tokens::Tokens;
pub use self::vocabulary::Vocabulary;

//! An index that an application keeps: records come and go, it is searched one query at a time, and it can be saved.
//!
//! A [`Snapshot`] never changes. It is a few segments, which are immutable too, and a note of which of their rows are
//! dead. A change makes a new snapshot that shares nearly all of the old one, so searches need no lock.

mod all_pairs;
mod build;
mod dead;
mod file;
mod query;
mod rank;
mod scan;
mod schema;
mod segment;
mod snapshot;
mod store;
mod table;
mod weigh;
mod write;

pub use self::all_pairs::Listing;
pub use self::query::{Filter, Match, Question};
pub use self::schema::Schema;
pub use self::snapshot::Snapshot;
pub use self::table::Table;

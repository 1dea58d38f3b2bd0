//! The Ruby extension: the only crate that knows Ruby.

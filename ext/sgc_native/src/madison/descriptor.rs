//! A Ruby File as one that Rust owns.

use std::fs::File;
use std::os::fd::BorrowedFd;

use magnus::{RFile, Ruby};

use super::raise;
use crate::support::error::Result;

/// A descriptor of its own, which stays open however the Ruby call ends.
#[allow(unsafe_code)]
pub fn duplicate(ruby: &Ruby, file: RFile) -> Result<File> {
    let descriptor = crate::support::calls::descriptor(file)?;
    // SAFETY: the File has just said that it is open, and no Ruby code has run since.
    let owned = unsafe { BorrowedFd::borrow_raw(descriptor) }.try_clone_to_owned();
    Ok(owned.map_err(|error| raise(ruby, error.into()))?.into())
}

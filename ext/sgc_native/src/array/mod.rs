//! `DeviceArray`.

use std::sync::Arc;

use magnus::{Ruby, Value};
use sgc_cuda::{Allocation, DType};

use crate::support::error::Result;

/// Where a contiguous array's elements are.
pub struct ArrayMemory {
    pub allocation: Arc<Allocation>,
    pub offset: u64,
    pub bytes: u64,
    pub dtype: DType,
}

pub fn memory_of(_value: Value) -> Result<Option<ArrayMemory>> {
    Ok(None)
}

pub fn init(_ruby: &Ruby) -> std::result::Result<(), magnus::Error> {
    Ok(())
}

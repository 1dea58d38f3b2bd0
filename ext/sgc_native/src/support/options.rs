//! The keywords that the gem's Ruby passes to a native method, read by name into a struct of that method's.

use magnus::value::ReprValue;
use magnus::{RHash, Ruby, TryConvert, Value};

use super::error::Result;
use super::scalar;

/// A keyword that is left out reads as nil.
#[derive(Clone, Copy)]
pub struct Options(RHash);

impl TryConvert for Options {
    fn try_convert(value: Value) -> std::result::Result<Self, magnus::Error> {
        RHash::try_convert(value).map(Self)
    }
}

impl Options {
    pub fn get<T: TryConvert>(self, name: &str) -> Result<T> {
        Ok(self.0.lookup(Ruby::get_with(self.0.as_value()).sym_new(name))?)
    }

    /// A count or a size in bytes.
    pub fn size(self, name: &str) -> Result<u64> {
        scalar::size(self.get(name)?, name)
    }

    pub fn optional_size(self, name: &str) -> Result<Option<u64>> {
        self.get::<Option<Value>>(name)?.map(|value| scalar::size(value, name)).transpose()
    }
}

//! `SGC::Native::Roaming`, on which the arrays of `SGC::Numo` are built.
//!
//! Numo's rules are in Ruby. What is here are the ways to and from DeviceArrays, and the commonest cases of the methods
//! that a loop calls at every turn, which hand any other case back to Ruby.

mod bridge;
mod object;
mod operators;

use magnus::{Ruby, Value};
use sgc_array::Array;

use self::object::{Object, with_places};
use crate::support::error::Result;
use crate::support::{classes, typed};

#[inline(always)]
pub fn is_roaming(value: Value) -> bool {
    typed::inside::<Object>(&value).is_some()
}

/// The elements on the device, for a kernel or a copy. `None` for a value that is no such array.
pub fn lent(value: Value) -> Result<Option<Array>> {
    let Some(object) = typed::inside::<Object>(&value) else { return Ok(None) };
    let array = object.array()?;
    with_places(&Ruby::get_with(value), |places| array.lend(places)).map(Some)
}

pub fn init(ruby: &Ruby) -> std::result::Result<(), magnus::Error> {
    let class = classes::wrapping::<Object>(ruby, "Roaming")?;
    magnus::Class::define_alloc_func::<Object>(class);
    bridge::init(class)?;
    operators::init(ruby, class)
}

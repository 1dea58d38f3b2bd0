//! `SGC::Native::MadisonNeighbors`: what a search finds.

use madison::Neighbors;
use magnus::{Class, DataTypeFunctions, Module, Object, RArray, RString, Ruby, TypedData, Value, function, method};

use super::{failure, pause_at, raise, report_memory};
use crate::support::bytes::with_string;
use crate::support::classes;
use crate::support::error::Result;

#[derive(TypedData)]
#[magnus(class = "SGC::Native::MadisonNeighbors", free_immediately, size)]
pub struct RbNeighbors(pub Neighbors);

impl DataTypeFunctions for RbNeighbors {
    fn size(&self) -> usize {
        self.0.bytesize()
    }
}

pub fn init(ruby: &Ruby) -> std::result::Result<(), magnus::Error> {
    let class = classes::wrapping::<RbNeighbors>(ruby, "MadisonNeighbors")?;
    class.undef_default_alloc_func();
    class.define_method("rows", method!(|found: &RbNeighbors| (found.0.rows().start, found.0.rows().end), 0))?;
    class.define_method("total", method!(|found: &RbNeighbors| found.0.total(), 0))?;
    class.define_method("same?", method!(RbNeighbors::is_same, 1))?;
    class.define_method("list", method!(RbNeighbors::list, 1))?;
    class.define_method("each_pair", method!(RbNeighbors::each_pair, 1))?;
    class.define_method("dump", method!(RbNeighbors::dump, 0))?;
    class.define_singleton_method("load", function!(RbNeighbors::load, 1))?;
    Ok(())
}

impl RbNeighbors {
    pub fn new(ruby: &Ruby, found: Neighbors) -> Self {
        report_memory(ruby, found.bytesize());
        Self(found)
    }

    fn dump(ruby: &Ruby, this: &Self) -> RString {
        ruby.str_from_slice(&this.0.to_bytes())
    }

    /// Joins the dumps of consecutive bands.
    fn load(ruby: &Ruby, dumps: RArray) -> Result<Self> {
        let band = |number: usize| -> Result<Neighbors> {
            let found = with_string(dumps.entry(number as isize)?, Neighbors::from_bytes);
            found.ok_or_else(|| failure(ruby, "a band of results is damaged".into()))
        };
        let mut whole = band(0)?;
        for number in 1..dumps.len() {
            whole.append(&band(number)?).map_err(|error| raise(ruby, error))?;
        }
        Ok(Self::new(ruby, whole))
    }

    fn is_same(&self, other: &Self) -> bool {
        self.0.rows().all(|row| self.0.of(row).eq(other.0.of(row)))
    }

    fn list(ruby: &Ruby, this: &Self, row: usize) -> RArray {
        ruby.ary_from_iter(this.0.of(row))
    }

    /// Yields each `[i, j, score]`; if `spread`, as three values, which saves making the Array.
    fn each_pair(ruby: &Ruby, this: &Self, spread: bool) -> Result<()> {
        let found = &this.0;
        let pairs = found.rows().flat_map(|i| found.of(i).map(move |(j, score)| (i, j, score)));
        for (turn, pair) in pairs.enumerate() {
            pause_at(ruby, turn)?;
            let _: Value = if spread { ruby.yield_values(pair)? } else { ruby.yield_value(pair)? };
        }
        Ok(())
    }
}

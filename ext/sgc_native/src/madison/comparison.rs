//! `SGC::Native::MadisonComparison`: lists of records with fields, under token weights that they share.

use std::sync::Arc;

use madison::{Comparison, Corpus, Keyed, List, Texts};
use magnus::{Class, Module, Object, RArray, Ruby, TryConvert, Value, function, method};

use super::records::RbRecords;
use super::rows::{RbRows, tokens_named};
use super::strings::texts;
use super::{background, raise, report_memory};
use crate::support::classes;
use crate::support::error::Result;

#[magnus::wrap(class = "SGC::Native::MadisonComparison", free_immediately)]
pub struct RbComparison(pub Arc<Comparison>);

pub fn init(ruby: &Ruby) -> std::result::Result<(), magnus::Error> {
    let class = classes::wrapping::<RbComparison>(ruby, "MadisonComparison")?;
    class.undef_default_alloc_func();
    class.define_singleton_method("fit", function!(RbComparison::fit, 3))?;
    class.define_method("rows", method!(RbComparison::rows, 1))?;
    class.define_method("explain", method!(RbComparison::explain, 2))?;
    Ok(())
}

impl RbComparison {
    fn fit(ruby: &Ruby, lists: RArray, weights: Vec<f64>, tokens: Option<String>) -> Result<Self> {
        let tokens = tokens.as_deref().map(tokens_named).transpose()?;
        let lists =
            (0..lists.len()).map(|place| list(ruby, lists.entry(place as isize)?)).collect::<Result<Vec<_>>>()?;
        report_memory(ruby, lists.iter().flat_map(|list| &list.fields).map(|texts| 2 * texts.bytesize()).sum());
        let comparison = background::run(ruby, None, move |control| Comparison::fit(lists, &weights, tokens, control))?;
        Ok(Self(Arc::new(comparison)))
    }

    /// The rows of these lists, one after another, and a number for what each column stands for.
    fn rows(ruby: &Ruby, this: &Self, mut lists: Vec<usize>) -> Result<(RbRows, Vec<u64>)> {
        let comparison = Arc::clone(&this.0);
        lists.retain(|&list| list < comparison.lists().len());
        let Keyed { rows, keys } = background::run(ruby, None, move |control| comparison.whole(&lists, control))?;
        Ok((RbRows::of(ruby, Arc::new(Corpus::new(rows))), keys))
    }

    fn explain(ruby: &Ruby, this: &Self, ours: u32, theirs: u32) -> Result<Vec<(String, f64)>> {
        this.0.explain(ours, theirs).map_err(|error| raise(ruby, error))
    }
}

/// From a file's records; or from two Arrays, of the scored columns and of those that must agree.
fn list(ruby: &Ruby, given: Value) -> Result<List> {
    if let Ok(records) = <&RbRecords>::try_convert(given) {
        return Ok(records.0.list().clone());
    }
    let columns = |columns: RArray| -> Result<Vec<Arc<Texts>>> {
        (0..columns.len()).map(|place| Ok(Arc::new(texts(ruby, columns.entry(place as isize)?)?))).collect()
    };
    let (fields, same) = <(RArray, RArray)>::try_convert(given)?;
    Ok(List { fields: columns(fields)?, same: columns(same)? })
}

//! `SGC::Native::MadisonLinker`

use std::sync::Arc;

use madison::threshold::{self, Partners};
use madison::{Engine, Linker};
use magnus::block::Proc;
use magnus::{Class, Module, Object, RArray, Ruby, function, method};

use super::comparison::RbComparison;
use super::{background, pause_at, search};
use crate::support::classes;
use crate::support::error::Result;
use crate::support::options::Options;

#[magnus::wrap(class = "SGC::Native::MadisonLinker", free_immediately)]
struct RbLinker {
    linker: Arc<Linker>,
    engine: Engine,
    many: bool,
}

pub fn init(ruby: &Ruby) -> std::result::Result<(), magnus::Error> {
    let class = classes::wrapping::<RbLinker>(ruby, "MadisonLinker")?;
    class.undef_default_alloc_func();
    class.const_set("DEPTH", threshold::DEPTH)?;
    class.define_singleton_method("threshold_of", function!(threshold_of, 1))?;
    class.define_singleton_method("build", function!(RbLinker::build, 2))?;
    class.define_method("threshold", method!(RbLinker::threshold, 1))?;
    class.define_method("links", method!(RbLinker::links, 3))?;
    Ok(())
}

impl RbLinker {
    fn build(ruby: &Ruby, comparison: &RbComparison, given: Options) -> Result<Self> {
        let (comparison, memory) = (Arc::clone(&comparison.0), given.get("memory")?);
        let linker = background::run(ruby, None, move |control| Linker::new(comparison, memory, control))?;
        let engine = search::engine(ruby, || linker.native_seconds(), given)?;
        Ok(Self { linker: Arc::new(linker), engine, many: given.get("many")? })
    }

    fn threshold(ruby: &Ruby, this: &Self, progress: Option<Proc>) -> Result<f64> {
        let (linker, engine, many) = (Arc::clone(&this.linker), this.engine.clone(), this.many);
        background::run(ruby, progress, move |control| linker.threshold(many, &engine, control))
    }

    /// Where a record may have many partners, `most` limits them.
    fn links(ruby: &Ruby, this: &Self, floor: f64, most: Option<u16>, progress: Option<Proc>) -> Result<RArray> {
        let (linker, engine, many) = (Arc::clone(&this.linker), this.engine.clone(), this.many);
        let links = background::run(ruby, progress, move |control| match many {
            true => linker.many(floor, most.map(usize::from), &engine, control),
            false => linker.one_to_one(floor, &engine, control),
        })?;
        let list = ruby.ary_new_capa(links.len());
        for (turn, link) in links.into_iter().enumerate() {
            pause_at(ruby, turn)?;
            list.push(link)?;
        }
        Ok(list)
    }
}

/// From the best scores of some records, each of which may have several partners.
fn threshold_of(ruby: &Ruby, mut lists: Vec<Vec<f64>>) -> Result<f64> {
    lists.iter_mut().filter(|list| list.len() < threshold::DEPTH).for_each(|list| list.push(0.0));
    background::run(ruby, None, move |_| Ok(threshold::choose(&lists, lists.len(), Partners::Several)))
}

//! `SGC::Native::MadisonSearch`, and `MadisonNeighbors`, which it finds.

use std::sync::Arc;

use madison::{Engine, Metric, Neighbors, Options, Queries, Search};
use magnus::block::Proc;
use magnus::{Class, DataTypeFunctions, Module, Object, RArray, RString, Ruby, TypedData, Value, function, method};
use sgc_cuda::{Error, HostMemory};

use super::rows::{RbRows, unpack};
use super::{background, pause_at, raise, report_memory};
use crate::pointer::Pointer;
use crate::support::classes;
use crate::support::error::Result;
use crate::support::{current, options};

#[magnus::wrap(class = "SGC::Native::MadisonSearch", free_immediately)]
pub struct RbSearch(pub Arc<Search>);

#[derive(TypedData)]
#[magnus(class = "SGC::Native::MadisonNeighbors", free_immediately, size)]
pub struct RbNeighbors(pub Neighbors);

impl DataTypeFunctions for RbNeighbors {
    fn size(&self) -> usize {
        self.0.bytesize()
    }
}

pub fn init(ruby: &Ruby) -> std::result::Result<(), magnus::Error> {
    let class = classes::wrapping::<RbSearch>(ruby, "MadisonSearch")?;
    class.undef_default_alloc_func();
    class.define_singleton_method("gpu?", function!(|| -> Result<bool> { Ok(sgc_cuda::gpu_selected()?) }, 0))?;
    class.define_singleton_method("build", function!(RbSearch::build, 2))?;
    class.define_method("rows", method!(|search: &RbSearch| (search.0.rows().start, search.0.rows().end), 0))?;
    class.define_method("top_k", method!(RbSearch::top_k, 2))?;
    class.define_method("pairs_from", method!(RbSearch::pairs_from, 1))?;
    class.define_method("groups", method!(RbSearch::groups, 1))?;
    class.define_method("scores", method!(RbSearch::scores, 1))?;

    let class = classes::wrapping::<RbNeighbors>(ruby, "MadisonNeighbors")?;
    class.undef_default_alloc_func();
    class.define_method("rows", method!(|found: &RbNeighbors| (found.0.rows().start, found.0.rows().end), 0))?;
    class.define_method("total", method!(|found: &RbNeighbors| found.0.total(), 0))?;
    class.define_method("same?", method!(RbNeighbors::is_same, 1))?;
    class.define_method("list", method!(RbNeighbors::list, 1))?;
    class.define_method("each_pair", method!(RbNeighbors::each_pair, 1))?;
    Ok(())
}

impl RbSearch {
    /// `strangers:` are queries from another matrix, with the corpus's column for each of theirs.
    fn build(ruby: &Ruby, corpus: &RbRows, given: options::Options) -> Result<Self> {
        let corpus = Arc::clone(&corpus.corpus);
        let strangers: Option<(&RbRows, RString)> = given.get("strangers")?;
        let strangers = strangers.map(|(rows, columns)| (Arc::clone(&rows.corpus), unpack(columns)));
        let (within, (first, past), metric): (bool, _, usize) =
            (given.get("within")?, given.get("rows")?, given.get("metric")?);
        let metrics = [Metric::Cosine, Metric::Dot, Metric::SqrtDot];
        let options = Options {
            metric: *metrics.get(metric).ok_or_else(|| Error::Argument(format!("there is no metric {metric}")))?,
            min_score: given.get("min_score")?,
            engine: if given.get("cuda")? { Engine::Cuda(current::context(ruby)?) } else { Engine::Native },
            rows: first..past,
            memory: given.get("memory")?,
        };
        let search = match strangers {
            Some((queries, columns)) => background::run(ruby, None, move |control| {
                Search::new(Queries::Other(queries.rows(), &columns), corpus, options, control)
            })?,
            None => {
                let queries = if within { Queries::Within } else { Queries::Same };
                Search::new(queries, corpus, options, &Default::default()).map_err(|error| raise(ruby, error))?
            }
        };
        report_memory(ruby, search.bytesize());
        Ok(Self(Arc::new(search)))
    }

    fn top_k(ruby: &Ruby, this: &Self, k: usize, progress: Option<Proc>) -> Result<RbNeighbors> {
        let search = Arc::clone(&this.0);
        Ok(RbNeighbors::new(ruby, background::run(ruby, progress, move |control| search.top_k(k, control))?))
    }

    fn pairs_from(ruby: &Ruby, this: &Self, row: usize) -> Result<RbNeighbors> {
        let search = Arc::clone(&this.0);
        Ok(RbNeighbors::new(ruby, background::run(ruby, None, move |control| search.pairs_from(row, control))?))
    }

    fn groups(ruby: &Ruby, this: &Self, progress: Option<Proc>) -> Result<RArray> {
        let search = Arc::clone(&this.0);
        let groups = background::run(ruby, progress, move |control| search.groups(control))?;
        let list = ruby.ary_new_capa(groups.len());
        for (turn, group) in groups.into_iter().enumerate() {
            pause_at(ruby, turn)?;
            list.push(ruby.ary_from_iter(group))?;
        }
        Ok(list)
    }

    fn scores(ruby: &Ruby, this: &Self, progress: Option<Proc>) -> Result<Value> {
        let search = Arc::clone(&this.0);
        let count = search.score_count().map_err(|error| raise(ruby, error))?;
        let mut memory = HostMemory::pageable((count * size_of::<f32>()) as u64)?;
        let memory = background::run(ruby, progress, move |control| {
            let bytes = Arc::get_mut(&mut memory).and_then(HostMemory::bytes_mut).expect("it is fresh and pageable");
            search.scores_into(search.rows(), bytemuck::cast_slice_mut(bytes), control).map(|()| memory)
        })?;
        Pointer::buffer(ruby, "Float32Buffer", memory)
    }
}

impl RbNeighbors {
    fn new(ruby: &Ruby, found: Neighbors) -> Self {
        report_memory(ruby, found.bytesize());
        Self(found)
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

//! `SGC::Native::MadisonSearch`

use std::sync::Arc;

use madison::{Card, Engine, Groups, Metric, Options, Queries, Search};
use magnus::block::Proc;
use magnus::{Class, Module, Object, RArray, RString, Ruby, Value, function, method};
use sgc_cuda::{Context, Device, Error, HostMemory};

use super::neighbors::RbNeighbors;
use super::rows::{RbRows, unpack};
use super::{background, pause_at, raise, report_memory};
use crate::pointer::Pointer;
use crate::support::classes;
use crate::support::error::Result;
use crate::support::{current, options};

#[magnus::wrap(class = "SGC::Native::MadisonSearch", free_immediately)]
pub struct RbSearch(pub Arc<Search>);

pub fn init(ruby: &Ruby) -> std::result::Result<(), magnus::Error> {
    let class = classes::wrapping::<RbSearch>(ruby, "MadisonSearch")?;
    class.undef_default_alloc_func();
    class.define_singleton_method("join_groups", function!(join_groups, 2))?;
    class.define_singleton_method("build", function!(RbSearch::build, 2))?;
    class.define_method("rows", method!(|search: &RbSearch| (search.0.rows().start, search.0.rows().end), 0))?;
    class.define_method("top_k", method!(RbSearch::top_k, 2))?;
    class.define_method("pairs_from", method!(RbSearch::pairs_from, 1))?;
    class.define_method("groups", method!(RbSearch::groups, 1))?;
    class.define_method("cliques", method!(RbSearch::cliques, 1))?;
    class.define_method("score_of", method!(|search: &RbSearch, i: usize, j: usize| search.0.score_of(i, j), 2))?;
    class.define_method("scores", method!(RbSearch::scores, 1))?;
    Ok(())
}

impl RbSearch {
    /// Without `queries:`, the corpus is searched for its own rows. `columns:` has its column for each of theirs.
    fn build(ruby: &Ruby, corpus: &RbRows, given: options::Options) -> Result<Self> {
        let corpus = Arc::clone(&corpus.corpus);
        let queries = given.get::<Option<&RbRows>>("queries")?.map(|rows| Arc::clone(&rows.corpus));
        let columns = given.get::<Option<RString>>("columns")?.map(unpack);
        let ((first, past), metric): (_, usize) = (given.get("rows")?, given.get("metric")?);
        let metrics = [Metric::Cosine, Metric::Dot, Metric::SqrtDot];
        let options = Options {
            metric: *metrics.get(metric).ok_or_else(|| Error::Argument(format!("there is no metric {metric}")))?,
            min_score: given.get("min_score")?,
            rows: first..past,
            memory: given.get("memory")?,
        };
        let search = match (queries, columns) {
            (Some(queries), Some(columns)) => background::run(ruby, None, move |control| {
                Search::new(Queries::Other(queries, columns), corpus, options, control)
            })?,
            (queries, _) => {
                let queries = queries.map_or(Queries::Within, Queries::Alike);
                Search::new(queries, corpus, options, &Default::default()).map_err(|error| raise(ruby, error))?
            }
        };
        let engine = engine(ruby, || search.native_seconds(), given)?;
        let search = search.on(engine);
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
        nested(ruby, background::run(ruby, progress, move |control| search.groups(control))?)
    }

    fn cliques(ruby: &Ruby, this: &Self, progress: Option<Proc>) -> Result<RArray> {
        let search = Arc::clone(&this.0);
        nested(ruby, background::run(ruby, progress, move |control| search.cliques(control))?)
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

/// Left to choose, it takes the GPU only for a search that is worth it.
pub fn engine(ruby: &Ruby, native_seconds: impl Fn() -> f64, given: options::Options) -> Result<Engine> {
    let pays = || madison::gpu_pays(native_seconds()).map_err(|error| raise(ruby, error));
    if !given.get::<Option<bool>>("cuda")?.map_or_else(pays, Ok)? {
        return Ok(Engine::Native);
    }
    let mut contexts = Vec::new();
    for ordinal in given.get::<Vec<i32>>("devices")? {
        contexts.push(Context::primary(Device::get(ordinal)?)?);
    }
    if contexts.is_empty() {
        contexts.push(current::context(ruby)?);
    }
    let imitated = given.get::<Option<(u32, usize)>>("card")?.map(|(capability, shared)| Card { capability, shared });
    let with_card = |context: Arc<Context>| {
        let card = imitated.map_or_else(|| Card::of(&context), Ok).map_err(|error| raise(ruby, error))?;
        Ok((context, card))
    };
    Ok(Engine::Cuda(contexts.into_iter().map(with_card).collect::<Result<_>>()?))
}

/// The groups that result from joining those that share a row.
fn join_groups(ruby: &Ruby, lists: Vec<Vec<usize>>, rows: usize) -> Result<RArray> {
    if lists.iter().flatten().any(|&row| row >= rows) {
        return Err(Error::Argument(format!("a group names a row beyond the {rows} that there are")).into());
    }
    let mut groups = Groups::new(rows);
    lists.iter().flat_map(|list| list.windows(2)).for_each(|pair| groups.join(pair[0], pair[1]));
    nested(ruby, groups.into_lists())
}

fn nested(ruby: &Ruby, groups: Vec<Vec<u32>>) -> Result<RArray> {
    let list = ruby.ary_new_capa(groups.len());
    for (turn, group) in groups.into_iter().enumerate() {
        pause_at(ruby, turn)?;
        list.push(ruby.ary_from_iter(group))?;
    }
    Ok(list)
}

//! `SGC::Native::MadisonSnapshot`: an index at one moment. A change gives another.

use std::fs::File;
use std::sync::Arc;
use std::time::SystemTime;

use madison::index::{Filter, Listing, Question, Schema, Snapshot, Table};
use madison::{Queries, Tokens};
use magnus::value::ReprValue;
use magnus::{Class, Module, Object, RArray, RFile, RString, Ruby, Value, function, method};

use super::descriptor::duplicate;
use super::rows::{RbRows, tokens_named, vectors};
use super::strings::{decode_id, decode_ids, encode_id, with_text};
use super::{background, failure, pause_at, raise, report_memory};
use crate::support::classes;
use crate::support::error::Result;

#[magnus::wrap(class = "SGC::Native::MadisonSnapshot", free_immediately)]
struct RbSnapshot {
    snapshot: Arc<Snapshot>,
    source: Option<Arc<Source>>,
}

/// The file that a snapshot maps, and how it was then.
struct Source {
    file: File,
    name: String,
    stamp: (u64, SystemTime),
}

/// Each record's texts, one record after another; and their vectors, with whether those are in double precision.
type Records = (RArray, Option<RString>, bool);

pub fn init(ruby: &Ruby) -> std::result::Result<(), magnus::Error> {
    let class = classes::wrapping::<RbSnapshot>(ruby, "MadisonSnapshot")?;
    class.undef_default_alloc_func();
    class.define_singleton_method("empty", function!(RbSnapshot::empty, 3))?;
    class.define_singleton_method("map", function!(RbSnapshot::map, 2))?;
    class.define_method("write", method!(RbSnapshot::write, 1))?;
    class.define_method("checksum", method!(RbSnapshot::checksum, 0))?;
    class.define_method("schema", method!(RbSnapshot::schema, 0))?;
    class.define_method("size", method!(RbSnapshot::size, 0))?;
    class.define_method("has?", method!(RbSnapshot::has, 1))?;
    class.define_method("get", method!(RbSnapshot::get, 1))?;
    class.define_method("ids", method!(RbSnapshot::ids, 0))?;
    class.define_method("with", method!(RbSnapshot::with, 2))?;
    class.define_method("without", method!(RbSnapshot::without, 1))?;
    class.define_method("refit", method!(RbSnapshot::refit, 0))?;
    class.define_method("search", method!(RbSnapshot::search, 4))?;
    class.define_method("explain", method!(RbSnapshot::explain, 2))?;
    class.define_method("listing", method!(RbSnapshot::listing, 1))?;
    class.define_method("listing_for", method!(RbSnapshot::listing_for, 2))?;
    Ok(())
}

impl RbSnapshot {
    fn empty(ruby: &Ruby, tokens: String, fields: Vec<(String, f64)>, dimensions: usize) -> Result<Self> {
        let snapshot = Snapshot::new(Schema { tokens: tokens_named(&tokens)?, fields, dimensions });
        Ok(Self { snapshot: Arc::new(snapshot.map_err(|error| raise(ruby, error))?), source: None })
    }

    fn map(ruby: &Ruby, file: RFile, name: String) -> Result<Self> {
        let file = duplicate(ruby, file)?;
        background::run(ruby, None, move |control| {
            let stamp = stamp(&file)?;
            let snapshot = Arc::new(Snapshot::map(&file, control)?);
            Ok(Self { snapshot, source: Some(Arc::new(Source { file, name, stamp })) })
        })
    }

    /// Reading a mapped file that has been cut short would kill the process, so each use looks at it first.
    fn current(&self, ruby: &Ruby) -> Result<Arc<Snapshot>> {
        match &self.source {
            Some(source) if stamp(&source.file).ok() != Some(source.stamp) => {
                let advice = "load it again, and in future replace it by renaming, as Index#save does";
                Err(failure(ruby, format!("{} has been written over since it was loaded; {advice}", source.name)))
            }
            _ => Ok(Arc::clone(&self.snapshot)),
        }
    }

    fn followed_by(&self, ruby: &Ruby, next: Snapshot) -> Self {
        report_memory(ruby, next.bytes_since(&self.snapshot) + 2048);
        Self { source: self.source.clone().filter(|_| next.is_mapped()), snapshot: Arc::new(next) }
    }

    fn write(ruby: &Ruby, this: &Self, file: RFile) -> Result<u32> {
        let (snapshot, file) = (this.current(ruby)?, duplicate(ruby, file)?);
        background::run(ruby, None, move |control| snapshot.write(file, control))
    }

    fn checksum(ruby: &Ruby, this: &Self) -> Result<u32> {
        let snapshot = this.current(ruby)?;
        background::run(ruby, None, move |control| snapshot.write(std::io::sink(), control))
    }

    fn schema(&self) -> (Option<&'static str>, Vec<(String, f64)>, usize) {
        let Schema { tokens, fields, dimensions } = self.snapshot.schema();
        (Tokens::ALL.iter().find(|kind| kind.0 == *tokens).map(|kind| kind.1), fields.clone(), *dimensions)
    }

    fn size(ruby: &Ruby, this: &Self) -> Result<usize> {
        Ok(this.current(ruby)?.len())
    }

    fn has(ruby: &Ruby, this: &Self, id: Value) -> Result<bool> {
        Ok(this.current(ruby)?.has(&encode_id(ruby, id)?))
    }

    /// A record's texts and its vector.
    fn get(ruby: &Ruby, this: &Self, id: Value) -> Result<Option<(Vec<String>, Vec<f64>)>> {
        let table = this.current(ruby)?.get(&encode_id(ruby, id)?).map_err(|error| raise(ruby, error))?;
        let texts = table.columns.iter().filter_map(|column| column.get(0)).map(String::from).collect();
        Ok((!table.ids.is_empty()).then(|| (texts, table.vector(0))))
    }

    fn ids(ruby: &Ruby, this: &Self) -> Result<RArray> {
        let snapshot = this.current(ruby)?;
        decode_ids(ruby, &background::run_soon(ruby, move |control| snapshot.ids(control))?)
    }

    fn with(ruby: &Ruby, this: &Self, ids: RArray, records: Records) -> Result<Self> {
        let (table, snapshot) = (this.table(ruby, Some(ids), records)?, this.current(ruby)?);
        Ok(this.followed_by(ruby, background::run_soon(ruby, move |control| snapshot.with(&table, control))?))
    }

    fn without(ruby: &Ruby, this: &Self, id: Value) -> Result<Self> {
        let (id, snapshot) = (encode_id(ruby, id)?, this.current(ruby)?);
        Ok(this.followed_by(ruby, background::run_soon(ruby, move |control| snapshot.without(&id, control))?))
    }

    fn refit(ruby: &Ruby, this: &Self) -> Result<Self> {
        let snapshot = this.current(ruby)?;
        Ok(this.followed_by(ruby, background::run_soon(ruby, move |control| snapshot.refit(control))?))
    }

    fn search(
        ruby: &Ruby,
        this: &Self,
        record: Records,
        k: usize,
        min_score: Option<f64>,
        wanted: RArray,
    ) -> Result<RArray> {
        let question =
            Question { record: this.table(ruby, None, record)?, k, min_score, filter: filter(ruby, wanted)? };
        let snapshot = this.current(ruby)?;
        let found = background::run_soon(ruby, move |control| snapshot.search(&question, control))?;
        let list = ruby.ary_new_capa(found.len());
        for (turn, found) in found.iter().enumerate() {
            pause_at(ruby, turn)?;
            list.push((decode_id(ruby, &found.id)?, found.score))?;
        }
        Ok(list)
    }

    fn explain(ruby: &Ruby, this: &Self, record: Records, id: Value) -> Result<Vec<(usize, String, f64)>> {
        let (record, id, snapshot) = (this.table(ruby, None, record)?, encode_id(ruby, id)?, this.current(ruby)?);
        background::run_soon(ruby, move |control| snapshot.explain(&record, &snapshot.get(&id)?, control))
    }

    /// The ids and the rows of the records that pass a filter.
    fn listing(ruby: &Ruby, this: &Self, wanted: RArray) -> Result<(RArray, RbRows)> {
        let (filter, snapshot) = (filter(ruby, wanted)?, this.current(ruby)?);
        let Listing { ids, corpus } = background::run(ruby, None, move |control| snapshot.listing(&filter, control))?;
        Ok((decode_ids(ruby, &ids)?, RbRows::of(ruby, corpus)))
    }

    /// The same; then those of another index as queries, with the column here for each of theirs if they are sparse.
    fn listing_for(
        ruby: &Ruby,
        this: &Self,
        other: &Self,
        wanted: RArray,
    ) -> Result<(RArray, RbRows, RArray, RbRows, Option<RString>)> {
        let (filter, ours, theirs) = (filter(ruby, wanted)?, this.current(ruby)?, other.current(ruby)?);
        let (query_ids, queries, Listing { ids, corpus }) =
            background::run(ruby, None, move |control| ours.listing_for(&theirs, &filter, control))?;
        let (queries, columns) = match queries {
            Queries::Other(rows, columns) => (rows, Some(ruby.str_from_slice(bytemuck::cast_slice(&columns)))),
            Queries::Alike(rows) => (rows, None),
            Queries::Within => (Arc::clone(&corpus), None),
        };
        let (corpus, queries) = (RbRows::of(ruby, corpus), RbRows::of(ruby, queries));
        Ok((decode_ids(ruby, &ids)?, corpus, decode_ids(ruby, &query_ids)?, queries, columns))
    }

    /// Without ids, it is one query.
    fn table(&self, ruby: &Ruby, ids: Option<RArray>, (texts, packed, double): Records) -> Result<Table> {
        let schema = self.snapshot.schema();
        let (mut table, width) = (Table::new(schema), schema.columns());
        for row in 0..ids.map_or(1, RArray::len) {
            pause_at(ruby, row)?;
            let id = ids.map(|ids| ids.entry::<Value>(row as isize)).transpose()?;
            let encoded = id.map_or(Ok(String::new()), |id| encode_id(ruby, id))?;
            table.ids.push(&encoded).map_err(|error| raise(ruby, error))?;
            for (place, column) in table.columns.iter_mut().enumerate() {
                let what = || {
                    let record = id.map_or("the query".into(), |id| format!("record {}", id.inspect()));
                    let field = schema.fields.get(place).map_or("tokens", |field| &field.0);
                    if field.is_empty() { record } else { format!("the {field} of {record}") }
                };
                let text = texts.entry((row * width + place) as isize)?;
                with_text(ruby, text, what, |text| column.push(text))?.map_err(|error| raise(ruby, error))?;
            }
        }
        if let Some(packed) = packed {
            table.vectors = vectors(ruby, packed, schema.dimensions, double)?;
        }
        Ok(table)
    }
}

/// From a list of `[field's place, texts]`.
fn filter(ruby: &Ruby, wanted: RArray) -> Result<Filter> {
    let mut filter = Filter::default();
    for number in 0..wanted.len() {
        let (field, values): (usize, RArray) = wanted.entry(number as isize)?;
        let text = |place| with_text(ruby, values.entry(place as isize)?, || "a value in where:".into(), str::to_owned);
        filter.add(field, (0..values.len()).map(text).collect::<Result<Vec<_>>>()?);
    }
    Ok(filter)
}

fn stamp(file: &File) -> std::io::Result<(u64, SystemTime)> {
    let metadata = file.metadata()?;
    Ok((metadata.len(), metadata.modified()?))
}

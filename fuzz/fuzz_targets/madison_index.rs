//! The reader of Madison's index, and the use of what it reads. The trailer is made to fit, so that inputs get past it.

#![no_main]

use std::sync::Arc;

use madison::index::{Filter, Question, Snapshot};
use madison::{Control, Metric, Options, Queries, Search};

struct Aligned(Vec<u64>);

impl AsRef<[u8]> for Aligned {
    fn as_ref(&self) -> &[u8] {
        bytemuck::cast_slice(&self.0)
    }
}

fn read(words: Vec<u64>) -> madison::Result<Snapshot> {
    Snapshot::read(Arc::new(Aligned(words)), &Control::default())
}

fn exercise(index: &Snapshot) -> madison::Result<()> {
    let control = Control::default();
    let ids = index.ids(&control)?;
    for id in (0..ids.len().min(3)).filter_map(|place| ids.get(place)).filter(|id| index.has(id)) {
        let record = index.get(id)?;
        let mut filter = Filter::default();
        if let Some(value) = record.columns.last().and_then(|column| column.get(0)) {
            filter.add(index.schema().fields.len() - 1, [value.to_owned()]);
        }
        for filter in [Filter::default(), filter] {
            index.search(&Question { record: record.clone(), k: 3, min_score: None, filter }, &control)?;
        }
        index.explain(&record, &record, &control)?;
        index.without(id, &control)?.with(&record, &control)?.refit(&control)?.write(std::io::sink(), &control)?;
    }
    let corpus = index.listing(&Filter::default(), &control)?.corpus;
    let options = Options { metric: Metric::Cosine, min_score: None, rows: 0..corpus.rows().len(), memory: None };
    Search::new(Queries::Within, corpus, options, &control)?.top_k(2, &control).map(drop)
}

libfuzzer_sys::fuzz_target!(|data: &[u8]| {
    let mut words: Vec<u64> = bytemuck::pod_collect_to_vec(data);
    drop(read(words.clone()));
    words.truncate(words.len().saturating_sub(2));
    words.push(8 * (words.len() as u64 + 2));
    words.push(crc32fast::hash(bytemuck::cast_slice(&words)).into());
    if let Err(error) = read(words).and_then(|index| exercise(&index)) {
        assert!(!error.to_string().is_empty());
    }
});

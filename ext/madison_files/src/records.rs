//! The records of one file.

use std::borrow::Cow;
use std::ops::Range;
use std::sync::{Arc, Mutex};

use madison::{List, Texts};
use tempfile::SpooledTempFile;

use crate::cell::{Cell, Kind, clean};
use crate::error::ReadError;
use crate::options::ReadOptions;
use crate::original::{Form, Original};
use crate::rows::Cutter;

/// A vector as a file gives it.
pub type Weights = Vec<(String, f64)>;

pub enum Id {
    Number(i64),
    Text(String),
}

/// What is compared of each record, in the file's order.
pub struct Records {
    /// For a vector, the text is its JSON.
    list: List,
    /// Empty where records go by their numbers.
    ids: Texts,
    id_is_number: Vec<bool>,
    filled: Vec<u16>,
    vectors: Option<Vec<Weights>>,
    notes: Vec<String>,
    form: Form,
    original: Option<Original>,
}

/// Records as a reader finds them.
#[derive(Default)]
pub(crate) struct Collector {
    /// The scored texts, and then the others.
    columns: Vec<Texts>,
    scored: usize,
    ids: Texts,
    id_is_number: Vec<bool>,
    filled: Vec<u16>,
    spans: Option<Vec<Range<u64>>>,
    pub vectors: Option<Vec<Weights>>,
    pub notes: Vec<String>,
    pub form: Form,
    pub names: Vec<String>,
    pub has_header: bool,
    pub cutter: Option<Cutter>,
}

impl Collector {
    pub fn new(options: &ReadOptions) -> Self {
        let scored = options.fields.len().max(1);
        let columns = vec![Texts::default(); scored + options.same.len()];
        Self { columns, scored, spans: options.keep.then(Vec::new), ..Self::default() }
    }

    pub fn len(&self) -> usize {
        self.filled.len()
    }

    /// Adds the record at `span`, which has a value in `filled` columns. Texts that are left out are empty.
    pub fn push<'a>(
        &mut self,
        id: Option<Cell<'_>>,
        texts: impl IntoIterator<Item = Cow<'a, str>>,
        filled: usize,
        span: Range<u64>,
    ) -> Result<(), ReadError> {
        let mut texts = texts.into_iter();
        for column in &mut self.columns {
            column.push(&clean(&texts.next().unwrap_or_default()))?;
        }
        if let Some(id) = id {
            self.ids.push(&id.text)?;
            self.id_is_number.push(id.kind == Kind::Number);
        }
        self.filled.push(filled.try_into().unwrap_or(u16::MAX));
        self.spans.iter_mut().for_each(|spans| spans.push(span.clone()));
        Ok(())
    }

    pub fn finish(self, copy: Option<SpooledTempFile>) -> Records {
        let Self { columns, scored, ids, id_is_number, filled, vectors, mut notes, form, names, has_header, .. } = self;
        let mut fields: Vec<Arc<Texts>> = columns.into_iter().map(Arc::new).collect();
        let same = fields.split_off(scored);
        if fields.iter().all(|texts| texts.bytesize() == 0) {
            notes.push("there is nothing in it to compare".into());
        }
        let cutter = self.cutter.map(Mutex::new);
        let kept = self.spans.zip(copy);
        let original = kept.map(|(spans, text)| Original { form, names, has_header, spans, text: text.into(), cutter });
        Records { list: List { fields, same }, ids, id_is_number, filled, vectors, notes, form, original }
    }
}

impl Records {
    /// Records that come from no file.
    pub fn listed(records: impl IntoIterator<Item = (Id, String)>) -> Result<Self, ReadError> {
        let mut collector = Collector::new(&ReadOptions::default());
        for (id, text) in records {
            let id = match id {
                Id::Number(number) => Cell::new(Kind::Number, number.to_string()),
                Id::Text(text) => Cell::new(Kind::Text, text),
            };
            collector.push(Some(id), [text.into()], 1, 0..0)?;
        }
        Ok(collector.finish(None))
    }

    pub fn len(&self) -> usize {
        self.filled.len()
    }

    pub fn is_empty(&self) -> bool {
        self.filled.is_empty()
    }

    pub fn list(&self) -> &List {
        &self.list
    }

    pub(crate) fn id_cell(&self, record: usize) -> Cell<'_> {
        match self.ids.get(record) {
            Some(id) => Cell::new(if self.id_is_number[record] { Kind::Number } else { Kind::Text }, id),
            None => Cell::new(Kind::Number, (record + 1).to_string()),
        }
    }

    pub fn id(&self, record: usize) -> Id {
        let cell = self.id_cell(record);
        let number = cell.text.parse().ok().filter(|_| cell.kind == Kind::Number);
        number.map_or_else(|| Id::Text(cell.text.into_owned()), Id::Number)
    }

    /// A record's scored texts, as a report shows them.
    pub fn text(&self, record: usize) -> Cow<'_, str> {
        let mut texts = self.list.fields.iter().filter_map(|texts| texts.get(record)).filter(|text| !text.is_empty());
        let first = Cow::from(texts.next().unwrap_or_default());
        texts.fold(first, |joined, text| format!("{joined}, {text}").into())
    }

    /// For each record, the number of columns in which it has a value.
    pub fn filled(&self) -> &[u16] {
        &self.filled
    }

    /// One vector for each record, if the file holds key-to-weight objects.
    pub fn vectors(&self) -> Option<&[Weights]> {
        self.vectors.as_deref()
    }

    /// What was assumed in reading the file.
    pub fn notes(&self) -> &[String] {
        &self.notes
    }

    pub fn form(&self) -> Form {
        self.form
    }

    /// The whole records, if they were to be kept.
    pub fn original(&self) -> Option<&Original> {
        self.original.as_ref()
    }
}

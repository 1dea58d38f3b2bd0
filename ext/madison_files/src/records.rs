//! The records of one file.

use std::ops::Range;

use serde_json::Value;
use unicode_normalization::{UnicodeNormalization, is_nfc};

/// A vector as a file gives it.
pub type Weights = Vec<(String, f64)>;

pub enum Id {
    Number(i64),
    Text(String),
}

#[derive(Debug)]
pub(super) struct Record {
    /// A JSON string or number.
    pub id: Value,
    /// For a vector, its JSON.
    pub text: String,
    span: Range<usize>,
}

/// The records of one file, in its order.
#[derive(Debug, Default)]
pub struct Records {
    pub(super) list: Vec<Record>,
    pub(super) vectors: Option<Vec<Weights>>,
    pub(super) notes: Vec<String>,
    pub(super) source: String,
}

impl Records {
    /// Adds the record found at `span` in the source. Without an id, it goes by its number.
    pub(super) fn push(&mut self, id: Option<Value>, text: &str, span: Range<usize>) {
        let id = id.unwrap_or_else(|| Value::from(self.list.len() + 1));
        self.list.push(Record { id, text: clean(text), span });
    }

    /// Records that come from no file.
    pub fn listed(records: impl IntoIterator<Item = (Id, String)>) -> Self {
        let record = |(id, text)| {
            let id = match id {
                Id::Number(number) => Value::from(number),
                Id::Text(text) => Value::from(text),
            };
            Record { id, text, span: 0..0 }
        };
        Self { list: records.into_iter().map(record).collect(), ..Self::default() }
    }

    pub fn ids(&self) -> impl Iterator<Item = Id> {
        self.list.iter().map(|record| match &record.id {
            Value::String(text) => Id::Text(text.clone()),
            number => number.as_i64().map_or_else(|| Id::Text(number.to_string()), Id::Number),
        })
    }

    pub fn texts(&self) -> impl ExactSizeIterator<Item = &str> {
        self.list.iter().map(|record| record.text.as_str())
    }

    /// One vector for each record, if the file holds key-to-weight objects.
    pub fn vectors(&self) -> Option<&[Weights]> {
        self.vectors.as_deref()
    }

    /// What was assumed in reading the file.
    pub fn notes(&self) -> &[String] {
        &self.notes
    }

    /// The file's text, less the records at these places. Places past the end are ignored.
    pub fn source_without(&self, places: &[usize]) -> String {
        let mut spans: Vec<&Range<usize>> = places.iter().filter_map(|&i| Some(&self.list.get(i)?.span)).collect();
        spans.sort_by_key(|span| span.start);
        spans.dedup();
        let mut kept = String::with_capacity(self.source.len());
        let mut start = 0;
        for span in spans {
            kept.push_str(&self.source[start..span.start]);
            start = span.end;
        }
        kept + &self.source[start..]
    }
}

/// Removes spaces from both ends, and the byte-order marks that joining files leaves there.
pub(super) fn trim(text: &str) -> &str {
    text.trim_matches(|c: char| c.is_whitespace() || c == '\u{feff}')
}

/// Trims text and composes its accents, so that it reads the same however it was saved.
pub(super) fn clean(text: &str) -> String {
    let text = trim(text);
    if text.is_ascii() || is_nfc(text) { text.to_owned() } else { text.nfc().collect() }
}

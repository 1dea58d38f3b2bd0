//! Whole records, kept aside for the output that repeats them.

use std::io::{self, Read, Seek, SeekFrom};
use std::ops::Range;
use std::sync::{Mutex, PoisonError};

use indexmap::IndexMap;
use serde_json::value::RawValue;
use tempfile::SpooledTempFile;

use crate::cell::{Cell, Kind, trim};
use crate::rows::{Cutter, Row};
use crate::source::Source;

/// The column of records that are only a text.
pub(crate) const TEXT: &str = "text";

/// What a file turned out to be.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Form {
    #[default]
    Lines,
    /// With its delimiter, if it has several columns.
    Table(Option<u8>),
    JsonLines,
    JsonArray,
    Sheet,
}

pub(crate) type Members<'a> = IndexMap<String, &'a RawValue>;

pub struct Original {
    pub(crate) form: Form,
    /// The names of the columns.
    pub(crate) names: Vec<String>,
    pub(crate) has_header: bool,
    /// Where each record is in `text`.
    pub(crate) spans: Vec<Range<u64>>,
    /// The file as UTF-8; or, for a sheet, each row as [`spell_row`] gives it.
    pub(crate) text: Mutex<SpooledTempFile>,
    pub(crate) cutter: Option<Mutex<Cutter>>,
}

/// Memory holds a little, and a nameless temporary file the rest.
pub(crate) fn scratch() -> SpooledTempFile {
    SpooledTempFile::new(4 << 20)
}

pub(crate) fn spell_row(row: &Row, kinds: &[Kind]) -> Vec<u8> {
    let cells: Vec<(u8, &str)> = kinds.iter().map(|&kind| kind as u8).zip(&row.cells).collect();
    serde_json::to_vec(&cells).expect("numbers and strings are JSON")
}

impl Original {
    pub fn names(&self) -> &[String] {
        &self.names
    }

    pub fn has_header(&self) -> bool {
        self.has_header
    }

    fn bytes(&self, span: Range<u64>) -> io::Result<Vec<u8>> {
        let mut text = self.text.lock().unwrap_or_else(PoisonError::into_inner);
        text.seek(SeekFrom::Start(span.start))?;
        let mut bytes = Vec::with_capacity((span.end - span.start) as usize);
        text.by_ref().take(span.end - span.start).read_to_end(&mut bytes)?;
        Ok(bytes)
    }

    /// A record's value in each column.
    pub(crate) fn cells(&self, record: usize) -> io::Result<Vec<Cell<'static>>> {
        let text = String::from_utf8(self.bytes(self.spans[record].clone())?).map_err(io::Error::other)?;
        let mut cells: Vec<Cell<'static>> = match (self.form, &self.cutter) {
            (_, Some(cutter)) => {
                let (mut cutter, mut row) = (cutter.lock().unwrap_or_else(PoisonError::into_inner), Row::default());
                cutter.next(&mut Source::of(text), &mut row).map_err(io::Error::other)?;
                row.cells.iter().map(|cell| Cell::new(Kind::Text, cell.to_owned())).collect()
            }
            (Form::Sheet, _) if text.is_empty() => Vec::new(),
            (Form::Sheet, _) => {
                let cells: Vec<(usize, String)> = serde_json::from_str(&text)?;
                cells.into_iter().map(|(kind, text)| Cell::new(Kind::ALL[kind], text)).collect()
            }
            (Form::JsonLines | Form::JsonArray, _) => self.json_cells(trim(&text))?,
            _ => vec![Cell::new(Kind::Text, text.trim_end_matches('\n').to_owned())],
        };
        cells.resize_with(self.names.len(), || Cell::MISSING);
        Ok(cells)
    }

    fn json_cells(&self, text: &str) -> io::Result<Vec<Cell<'static>>> {
        let members: Members<'_> = match text.bytes().next() {
            Some(b'{') => serde_json::from_str(text)?,
            Some(b'"') => [(TEXT.to_owned(), serde_json::from_str(text)?)].into(),
            _ => Members::new(),
        };
        let cell = |json: &str| -> io::Result<Cell<'static>> {
            Ok(match json.as_bytes()[0] {
                b'"' => Cell::new(Kind::Text, serde_json::from_str::<String>(json)?),
                b'-' | b'0'..=b'9' => Cell::new(Kind::Number, json.to_owned()),
                // A line end is never inside a JSON string.
                _ => Cell::new(Kind::Json, json.split('\n').map(str::trim_ascii).collect::<String>()),
            })
        };
        self.names.iter().map(|name| members.get(name).map_or(Ok(Cell::MISSING), |value| cell(value.get()))).collect()
    }

    /// Passes the file's own text to `write`, a piece at a time, less the records in `removed`. A sheet has no such text.
    pub fn copy_without<E: From<io::Error>>(
        &self,
        removed: &[usize],
        mut write: impl FnMut(&[u8]) -> Result<(), E>,
    ) -> Result<(), E> {
        const PIECE: u64 = 256 << 10;
        let mut is_removed = vec![false; self.spans.len()];
        removed.iter().filter(|&&record| record < self.spans.len()).for_each(|&record| is_removed[record] = true);
        let spans = self.spans.iter().zip(is_removed);
        if self.form == Form::JsonArray {
            let mut before: &[u8] = b"\n  ";
            write(b"[")?;
            for (span, _) in spans.filter(|(_, is_removed)| !is_removed) {
                write(&[std::mem::replace(&mut before, b",\n  "), &self.bytes(span.clone())?].concat())?;
            }
            return write(b"\n]\n");
        }
        let end = self.text.lock().unwrap_or_else(PoisonError::into_inner).seek(SeekFrom::End(0))?;
        let mut start = 0;
        for gap in spans.filter(|(_, is_removed)| *is_removed).map(|(span, _)| span).chain([&(end..end)]) {
            for from in (start..gap.start).step_by(PIECE as usize) {
                write(&self.bytes(from..gap.start.min(from + PIECE))?)?;
            }
            start = gap.end;
        }
        Ok(())
    }
}

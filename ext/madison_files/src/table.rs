//! CSV and TSV.

use std::ops::Range;

use csv::StringRecord;
use serde_json::Value;

use super::header::Header;
use super::records::trim;
use super::{MAX_RECORD_BYTES, Problem, ReadError, ReadOptions, Records, Source};

/// One row of a table, and its bytes in the source with their line end.
#[derive(Clone)]
pub(super) struct Row {
    pub cells: StringRecord,
    pub span: Range<usize>,
}

impl Row {
    /// The number of cells up to the last that holds anything. Spreadsheets pad rows with empty ones.
    pub fn width(&self) -> usize {
        self.cells.len() - self.cells.iter().rev().take_while(|cell| trim(cell).is_empty()).count()
    }

    pub fn cell(&self, column: usize) -> &str {
        trim(self.cells.get(column).unwrap_or_default())
    }
}

/// The rows of `text`. Empty lines give none.
pub(super) fn rows(text: &str, delimiter: u8, quoted: bool) -> impl Iterator<Item = Row> {
    let mut builder = csv::ReaderBuilder::new();
    builder.has_headers(false).flexible(true).delimiter(delimiter).quoting(quoted);
    let mut reader = builder.from_reader(text.as_bytes());
    std::iter::from_fn(move || {
        let after_last = reader.position().byte() as usize;
        let mut cells = StringRecord::new();
        // Text in memory, cut at an ASCII delimiter into rows of any length, cannot fail to be read.
        reader.read_record(&mut cells).ok().filter(|&found| found)?;
        let empty_lines = text.as_bytes()[after_last..].iter().take_while(|&&byte| byte == b'\n').count();
        Some(Row { cells, span: after_last + empty_lines..reader.position().byte() as usize })
    })
}

pub(super) fn read(source: &Source, options: &ReadOptions, records: &mut Records) -> Result<(), ReadError> {
    let Some(header) = Header::find(&source.text, options) else { return Ok(()) };
    let at_header = |problem| source.error(header.row.span.start, problem);
    let mut table = rows(&source.text, header.delimiter, !options.unquoted);
    let first = if options.headless { 0 } else { header.row.span.end };
    for row in table.by_ref().take(if options.headless { 0 } else { header.place + 1 }) {
        check(source, &row, header.delimiter, options)?;
    }

    let id = options.id.as_deref().map(|name| header.column(name)).transpose().map_err(at_header)?;
    let columns = match &options.columns[..] {
        [] => vec![header.only_column(id, &mut records.notes).map_err(at_header)?],
        names => names.iter().map(|name| header.column(name)).collect::<Result<_, _>>().map_err(at_header)?,
    };

    if header.has_title {
        let line = source.line_at(header.row.span.start);
        records.notes.push(format!("line {line} is taken as the header, and what is above it as a title"));
    }

    // An empty row is a record only in a table of one column, where nothing else can stand for an empty text.
    let one_column = header.width == 1;
    let mut end_of_last = first;
    for row in table {
        check(source, &row, header.delimiter, options)?;
        if row.width() > header.width {
            let (found, expected, delimiter) = (row.width(), header.width, header.delimiter.into());
            return Err(source.error(row.span.start, Problem::TooManyCells { found, expected, delimiter }));
        }
        if one_column {
            (end_of_last..row.span.start).for_each(|line| records.push(id.map(|_| "".into()), "", line..line + 1));
            end_of_last = row.span.end;
        } else if row.width() == 0 || header.is_repeated_by(&row) {
            continue;
        }
        let parts: Vec<&str> = columns.iter().map(|&column| row.cell(column)).filter(|cell| !cell.is_empty()).collect();
        records.push(id.map(|column| Value::from(row.cell(column))), &parts.join(" "), row.span.clone());
    }
    Ok(())
}

fn check(source: &Source, row: &Row, delimiter: u8, options: &ReadOptions) -> Result<(), ReadError> {
    let raw = &source.text.as_bytes()[row.span.clone()];
    match open_quote(raw, delimiter) {
        Some(offset) if !options.unquoted => Err(source.error(row.span.start + offset, Problem::OpenQuote)),
        _ if raw.trim_ascii_end().len() > MAX_RECORD_BYTES => Err(source.error(row.span.start, Problem::TooLarge)),
        _ => Ok(()),
    }
}

/// Finds a stray quotation mark that has swallowed other cells or rows, which the csv crate lets pass: it opens a
/// cell that never ends, or whose closing mark comes in mid-cell after a delimiter or a line break.
fn open_quote(raw: &[u8], delimiter: u8) -> Option<usize> {
    let ends_cell = |byte: &u8| *byte == delimiter || *byte == b'\n';
    let mut at = 0;
    while at < raw.len() {
        if raw[at] == b'"' {
            let opening = at;
            while raw.get(at) == Some(&b'"') {
                let Some(length) = raw[at + 1..].iter().position(|&byte| byte == b'"') else { return Some(opening) };
                at += length + 2;
            }
            let next = raw[at..].iter().find(|&&byte| byte != b' ');
            if next.is_some_and(|byte| !ends_cell(byte)) && raw[opening..at].iter().any(ends_cell) {
                return Some(opening);
            }
        }
        at += raw[at..].iter().position(ends_cell)? + 1;
    }
    None
}

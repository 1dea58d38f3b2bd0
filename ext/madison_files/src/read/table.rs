//! The records of a table: in CSV, in TSV, or on a sheet.

use std::borrow::Cow;

use super::header::{self, Header};
use crate::cell::{Cell, Kind, trim};
use crate::error::{Problem, ReadError};
use crate::options::ReadOptions;
use crate::original::Form;
use crate::records::Collector;
use crate::rows::{Cutter, Row};
use crate::source::Source;

/// Reads delimited text.
pub(super) fn read(source: &mut Source<'_>, options: &ReadOptions, records: &mut Collector) -> Result<(), ReadError> {
    records.form = Form::Table(None);
    let head = source.head(5 * header::SAMPLE)?;
    let Some((header, delimiter)) = Header::in_text(head, options) else { return pass_blank(source) };
    let (mut cutter, mut row) = (Cutter::new(delimiter, options), Row::default());
    while !options.headless && row.line < header.row.line && cutter.next(source, &mut row)? {
        cutter.fault.take().map_or(Ok(()), Err)?;
    }

    let mut table = Table::new(header, options, records)?;
    let (width, mut end_of_last) = (table.header.width, source.offset());
    while cutter.next(source, &mut row)? {
        cutter.fault.take().map_or(Ok(()), Err)?;
        if let Some(lines) = cutter.lines_like_rows(width).filter(|_| !options.multiline) {
            return Err(Problem::SwallowedRows { last: row.line + lines - 1 }.at(row.line));
        }
        if row.width() > width && cutter.backslash_line == Some(row.line) {
            return Err(Problem::OpenQuote.at(row.line));
        }
        if row.width() > width {
            return Err(
                Problem::TooManyCells { found: row.width(), expected: width, delimiter: delimiter.into() }.at(row.line)
            );
        }
        // An empty line is a record only in a table of one column, where nothing else can stand for an empty text.
        for start in (end_of_last..row.span.start).take_while(|_| width == 1) {
            table.add(&Row { span: start..start + 1, ..Row::default() }, records)?;
        }
        end_of_last = row.span.end;
        table.add(&row, records)?;
    }
    if let Some(line) = cutter.backslash_line {
        records.notes.push(format!("line {line} has \\\" in a quoted cell; give --escaped-quotes if that means \""));
    }
    table.finish(records);
    records.form = Form::Table((width > 1).then_some(delimiter));
    records.cutter = Some(cutter);
    Ok(())
}

/// A file whose first rows are all empty must have no others.
fn pass_blank(source: &mut Source<'_>) -> Result<(), ReadError> {
    let (mut line, mut number) = (String::new(), source.line());
    while source.read_line(&mut line)? {
        if !trim(&line.replace([',', ';', '|', '"'], "")).is_empty() {
            return Err(Problem::NoHeader.at(number));
        }
        line.clear();
        number += 1;
    }
    Ok(())
}

/// Picks what is wanted from each row under a header.
pub(super) struct Table {
    pub header: Header,
    id: Option<usize>,
    /// For each text, the columns that it joins.
    texts: Vec<Vec<usize>>,
    widest: usize,
}

impl Table {
    pub fn new(header: Header, options: &ReadOptions, records: &mut Collector) -> Result<Self, ReadError> {
        let column = |name: &String| header.column(name).map_err(|problem| problem.at(header.row.line));
        let id = options.id.as_ref().map(column).transpose()?;
        let same = options.same.iter().map(column).collect::<Result<Vec<_>, _>>()?;
        let mut texts: Vec<Vec<usize>> =
            options.fields.iter().map(|names| names.iter().map(column).collect()).collect::<Result<_, _>>()?;
        if texts.is_empty() {
            let taken: Vec<usize> = same.iter().copied().chain(id).collect();
            let only = header.only_column(&taken, &mut records.notes);
            texts.push(vec![only.map_err(|problem| problem.at(header.row.line))?]);
        }
        texts.extend(same.into_iter().map(|column| vec![column]));
        if header.has_title {
            let line = header.row.line;
            records.notes.push(format!("line {line} is taken as the header, and what is above it as a title"));
        }
        Ok(Self { widest: header.row.width(), header, id, texts })
    }

    pub fn add(&mut self, row: &Row, records: &mut Collector) -> Result<(), ReadError> {
        if self.header.width > 1 && (row.width() == 0 || self.header.is_repeated_by(row)) {
            return Ok(());
        }
        self.widest = self.widest.max(row.width());
        let id = self.id.map(|column| Cell::new(Kind::Text, row.cell(column)));
        let filled = row.cells.iter().filter(|cell| !trim(cell).is_empty()).count();
        records.push(id, self.texts.iter().map(|columns| joined(row, columns)), filled, row.span.clone())
    }

    pub fn finish(self, records: &mut Collector) {
        records.names = self.header.names(self.widest);
        records.has_header = !self.header.headless;
    }
}

fn joined<'a>(row: &'a Row, columns: &[usize]) -> Cow<'a, str> {
    let mut cells = columns.iter().map(|&column| row.cell(column)).filter(|cell| !cell.is_empty());
    let first = Cow::from(cells.next().unwrap_or_default());
    cells.fold(first, |joined, cell| format!("{joined} {cell}").into())
}

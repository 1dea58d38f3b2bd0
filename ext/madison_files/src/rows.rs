//! Cutting delimited text into rows, and finding the quotation marks that have gone astray.

use std::ops::Range;

use csv::StringRecord;
use csv_core::ReadFieldResult;

use crate::cell::trim;
use crate::decode::count_lines;
use crate::error::{Problem, ReadError};
use crate::options::{MAX_RECORD_BYTES, ReadOptions};
use crate::source::Source;

#[derive(Clone, Default)]
pub(crate) struct Row {
    pub cells: StringRecord,
    /// Its bytes in the source, with their line end.
    pub span: Range<u64>,
    pub line: usize,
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

pub(crate) struct Cutter {
    pub delimiter: u8,
    quoted: bool,
    escaped: bool,
    parser: csv_core::Reader,
    /// The latest row as it was written, and room for one of its cells.
    raw: String,
    cell: Vec<u8>,
    /// What is wrong with the latest row.
    pub fault: Option<ReadError>,
    /// The first line on which a backslash seems meant to escape a quotation mark.
    pub backslash_line: Option<usize>,
}

impl Cutter {
    pub fn new(delimiter: u8, options: &ReadOptions) -> Self {
        let (quoted, escaped) = (!options.unquoted, options.escaped);
        let mut builder = csv_core::ReaderBuilder::new();
        let parser = builder.delimiter(delimiter).quoting(quoted).escape(escaped.then_some(b'\\')).build();
        Self {
            delimiter,
            quoted,
            escaped,
            parser,
            raw: String::new(),
            cell: Vec::new(),
            fault: None,
            backslash_line: None,
        }
    }

    /// Reads the next row into `row`, or gives false at the end. Empty lines give none.
    pub fn next(&mut self, source: &mut Source<'_>, row: &mut Row) -> Result<bool, ReadError> {
        let mut at;
        loop {
            (row.span.start, row.line) = (source.offset(), source.line());
            self.raw.clear();
            if !source.read_line(&mut self.raw)? {
                return Ok(false);
            }
            at = self.raw.len() - self.raw.trim_start_matches('\u{feff}').len();
            if &self.raw[at..] != "\n" {
                break;
            }
        }
        row.cells.clear();
        self.fault = None;
        self.parser.reset();
        while !self.cut_cell(source, &mut at, row)? {}
        row.span.end = source.offset();
        Ok(true)
    }

    /// Gives whether the row ends with this cell.
    fn cut_cell(&mut self, source: &mut Source<'_>, at: &mut usize, row: &mut Row) -> Result<bool, ReadError> {
        *at += self.spaces_before_quote(*at);
        let (opening, mut length) = (*at, 0);
        let ends_row = loop {
            self.cell.resize(self.cell.len().max(self.raw.len()), 0);
            let (result, read, written) = self.parser.read_field(&self.raw.as_bytes()[*at..], &mut self.cell[length..]);
            (*at, length) = (*at + read, length + written);
            if let ReadFieldResult::Field { record_end } = result {
                break record_end;
            }
            if self.raw.len() > MAX_RECORD_BYTES {
                self.blame(Problem::TooLargeInQuotes, opening, row);
                break true;
            }
            if !source.read_line(&mut self.raw)? {
                self.blame(Problem::OpenQuote, opening, row);
                break true;
            }
        };
        row.cells.push_field(&String::from_utf8_lossy(&self.cell[..length]));

        // The parser lets a closing mark in mid-cell pass. If the marks have swallowed other cells, one is astray.
        let written = &self.raw.as_bytes()[opening..*at];
        if let Some(closed) = self.past_closing(written).filter(|&closed| !self.ends_cell(&written[closed..])) {
            if written[closed - 2] == b'\\' {
                self.backslash_line.get_or_insert(row.line);
            }
            if written[..closed].iter().any(|&byte| byte == self.delimiter || byte == b'\n') {
                self.blame(Problem::OpenQuote, opening, row);
            }
        }
        Ok(ends_row)
    }

    fn blame(&mut self, problem: Problem, offset: usize, row: &Row) {
        let raw = &self.raw;
        self.fault.get_or_insert_with(|| problem.at(row.line + count_lines(&raw[..offset])));
    }

    /// Spaces before a quoted cell are no part of it. Before a quoted word that more text follows, they are.
    fn spaces_before_quote(&self, at: usize) -> usize {
        let rest = &self.raw.as_bytes()[at..];
        let spaces = rest.iter().take_while(|&&byte| byte == b' ' && byte != self.delimiter).count();
        if spaces == 0 || !self.quoted || rest.get(spaces) != Some(&b'"') {
            return 0;
        }
        let is_cell = self.past_closing(&rest[spaces..]).is_none_or(|closed| self.ends_cell(&rest[spaces + closed..]));
        if is_cell { spaces } else { 0 }
    }

    /// If `text` opens with a quotation mark, the place after the one that closes it.
    fn past_closing(&self, text: &[u8]) -> Option<usize> {
        let mut at = (self.quoted && text.first() == Some(&b'"')).then_some(1)?;
        loop {
            match text.get(at)? {
                b'\\' if self.escaped => at += 2,
                b'"' if text.get(at + 1) == Some(&b'"') => at += 2,
                b'"' => return Some(at + 1),
                _ => at += 1,
            }
        }
    }

    fn ends_cell(&self, text: &[u8]) -> bool {
        let next = text.iter().find(|&&byte| byte != b' ' || byte == self.delimiter);
        next.is_none_or(|&byte| byte == self.delimiter || byte == b'\n')
    }

    /// The number of lines in the latest row, if they would as well be rows of `width` cells but for two quotation
    /// marks. Prose seldom has tabs, and has a space after its commas.
    pub fn lines_like_rows(&self, width: usize) -> Option<usize> {
        let lines = Some(count_lines(&self.raw)).filter(|&lines| lines > 1 && width > 1)?;
        let delimiter = char::from(self.delimiter);
        let is_row = |line: &str| line.split(delimiter).count() == width;
        let mut filled = self.raw.lines().filter(|line| !line.is_empty());
        let is_like_rows = match delimiter {
            '\t' => filled.next().is_some_and(is_row) && filled.any(is_row),
            _ => lines > 2 && filled.all(|line| is_row(line) && !line.contains(&format!("{delimiter} "))),
        };
        is_like_rows.then_some(lines)
    }
}

//! Reading the records of a file, as a stream.

mod archive;
mod header;
mod json;
mod json_record;
mod names;
mod sheet;
mod table;

use std::fs::File;
use std::io::Read;

use madison::Control;

use self::archive::Content;
use crate::decode::Decoder;
use crate::error::{Problem, ReadError};
use crate::options::{Format, ReadOptions};
use crate::original::{self, TEXT};
use crate::records::{Collector, Records};
use crate::source::Source;

/// Reads a file, a pipe or a device, which may hold a workbook or be packed with gzip.
pub fn read_file(file: File, options: &ReadOptions, control: &Control) -> Result<Records, ReadError> {
    match archive::open(file, control)? {
        Content::Workbook(file) => sheet::read(file, options, control),
        Content::Text(text) => read(text, options, control),
    }
}

/// Reads the records in a stream of text.
pub fn read<'a>(input: impl Read + 'a, options: &ReadOptions, control: &'a Control) -> Result<Records, ReadError> {
    let decoder = Decoder::new(Box::new(input), options.encoding.as_deref())?;
    let mut source = Source::new(decoder, options.keep.then(original::scratch), control);
    let mut records = Collector::new(options);
    let start = source.head(header::SAMPLE)?.trim_start();
    let is_array = start.starts_with('[');
    let is_json = start.strip_prefix('[').unwrap_or(start).trim_start().starts_with('{');
    match (options.format, options.names_columns()) {
        _ if options.sheet.is_some() => return Err(Problem::NoSheets.into()),
        (Some(Format::Lines), true) => return Err(Problem::NoColumns.into()),
        (Some(Format::Lines) | None, false) => read_lines(&mut source, &mut records)?,
        (Some(Format::Json), _) => json::read(&mut source, is_array, options, &mut records)?,
        (None, true) if is_json => json::read(&mut source, is_array, options, &mut records)?,
        (Some(Format::Table) | None, _) => table::read(&mut source, options, &mut records)?,
    }
    let (copy, note) = source.finish();
    records.notes.splice(..0, note);
    Ok(records.finish(copy))
}

fn read_lines(source: &mut Source<'_>, records: &mut Collector) -> Result<(), ReadError> {
    records.names = vec![TEXT.into()];
    let (mut line, mut start) = (String::new(), 0);
    while source.read_line(&mut line)? {
        records.push(None, [line.as_str().into()], 1, start..source.offset())?;
        start = source.offset();
        line.clear();
    }
    Ok(())
}

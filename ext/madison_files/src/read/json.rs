//! Cutting JSON Lines, or one JSON array, into records.

use serde_json::Deserializer;
use serde_json::value::RawValue;

use super::json_record::Reader;
use crate::cell::trim;
use crate::error::{Problem, ReadError};
use crate::options::{MAX_RECORD_BYTES, ReadOptions};
use crate::original::Form;
use crate::records::Collector;
use crate::source::Source;

pub(super) fn read(
    source: &mut Source<'_>,
    is_array: bool,
    options: &ReadOptions,
    records: &mut Collector,
) -> Result<(), ReadError> {
    let mut reader = Reader::new(options);
    if is_array {
        records.form = Form::JsonArray;
        read_array(source, &mut reader, records)?;
    } else {
        records.form = Form::JsonLines;
        let (mut line, mut start, mut number) = (String::new(), 0, 1);
        while source.read_line(&mut line)? {
            reader.add(trim(&line), start..source.offset(), number, records)?;
            (start, number) = (source.offset(), number + 1);
            line.clear();
        }
    }
    reader.finish(records)
}

fn read_array(source: &mut Source<'_>, reader: &mut Reader<'_>, records: &mut Collector) -> Result<(), ReadError> {
    let misplaced = |what: &str, source: &Source<'_>| Problem::NotJson(what.into()).at(source.line());
    source.skip_space()?;
    source.advance(1);
    while source.skip_space()? != Some(']') {
        let length = element_length(source)?;
        let start = source.offset();
        reader.add(&source.rest()[..length], start..start + length as u64, source.line(), records)?;
        source.advance(length);
        match source.skip_space()? {
            Some(',') => source.advance(1),
            Some(']') => {}
            Some(_) => return Err(misplaced("a comma is missing", source)),
            None => return Err(misplaced("the array is not closed", source)),
        }
    }
    source.advance(1);
    source.skip_space()?.map_or(Ok(()), |_| Err(misplaced("more follows the array", source)))
}

/// Reads until a whole value is in view.
fn element_length(source: &mut Source<'_>) -> Result<usize, ReadError> {
    loop {
        let parsed = Deserializer::from_str(source.rest()).into_iter::<&RawValue>().next();
        let (lines, message) = match parsed {
            Some(Ok(value)) if value.get().len() <= MAX_RECORD_BYTES => return Ok(value.get().len()),
            Some(Err(error)) if !error.is_eof() => (error.line() - 1, Some(error.to_string())),
            _ if source.rest().len() > MAX_RECORD_BYTES => return Err(Problem::TooLarge.at(source.line())),
            _ => (0, None),
        };
        if message.is_some() || !source.extend()? {
            let cause = message.as_deref().and_then(|text| text.split(" at line").next());
            return Err(Problem::NotJson(cause.unwrap_or("the array is not closed").into()).at(source.line() + lines));
        }
    }
}

//! The files that the `madison` command reads and writes, and heat maps.

mod error;
mod header;
pub mod heatmap;
mod json_lines;
mod records;
mod report;
mod source;
mod table;
mod terminal;
#[cfg(test)]
mod tests;

pub use error::{Problem, ReadError};
pub use records::{Id, Records, Weights};
pub use report::{Report, Style};

use source::Source;

/// The size of the largest record that is read, in bytes of UTF-8.
pub const MAX_RECORD_BYTES: usize = 4 << 20;

/// How a file is cut into records.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Format {
    /// One text a line.
    Lines,
    /// CSV and TSV, with any of the usual delimiters.
    Table,
    /// One JSON value a line.
    JsonLines,
}

/// What the user has said about a file.
#[derive(Clone, Debug, Default)]
pub struct ReadOptions {
    /// Left out, the file is lines of text unless a column or an id is named.
    pub format: Option<Format>,
    /// The columns or fields to compare, joined by spaces. A table's may be given by number, from 1.
    pub columns: Vec<String>,
    /// The column or field that identifies a record. Left out, records are numbered from 1.
    pub id: Option<String>,
    /// A WHATWG label, such as `shift_jis`.
    pub encoding: Option<String>,
    /// A table's delimiter, where the header does not show it.
    pub delimiter: Option<u8>,
    /// The table's first row is already a record.
    pub headless: bool,
    /// The table's quotation marks are ordinary characters.
    pub unquoted: bool,
}

/// Reads the records in a file's bytes.
pub fn read(bytes: &[u8], options: &ReadOptions) -> Result<Records, ReadError> {
    let source = Source::decode(bytes, options.encoding.as_deref())?;
    let mut records = Records::default();
    records.notes.extend(source.note.clone());

    let names_fields = !options.columns.is_empty() || options.id.is_some();
    match options.format {
        Some(Format::Lines) if names_fields => return Err(Problem::NoColumns.into()),
        Some(Format::JsonLines) => json_lines::read(&source, options, &mut records)?,
        None if names_fields && source.text.trim_start().starts_with('{') => {
            json_lines::read(&source, options, &mut records)?
        }
        Some(Format::Table) => table::read(&source, options, &mut records)?,
        None if names_fields => table::read(&source, options, &mut records)?,
        Some(Format::Lines) | None => source.lines().for_each(|(span, line)| records.push(None, line, span)),
    }
    if records.texts().all(str::is_empty) {
        records.notes.push("there is nothing in it to compare".into());
    }
    records.source = source.text;
    Ok(records)
}

/// The form in which names of columns and fields are compared: without case, accents' composition or odd spacing.
fn fold(name: &str) -> String {
    let words: Vec<&str> = name.split(|c: char| c.is_whitespace() || c == '_').filter(|w| !w.is_empty()).collect();
    records::clean(&words.join(" ")).to_lowercase()
}

/// The place of `wanted` among `names`. An exact spelling settles the matter where several fold alike.
fn find_name<'a>(names: impl Iterator<Item = &'a str>, wanted: &str) -> Result<Option<usize>, Problem> {
    let folded = fold(wanted);
    let mut alike: Vec<(usize, &str)> = names.enumerate().filter(|(_, name)| fold(name) == folded).collect();
    if alike.iter().any(|(_, name)| name.trim() == wanted) {
        alike.retain(|(_, name)| name.trim() == wanted);
    }
    match alike[..] {
        [] => Ok(None),
        [(place, _)] => Ok(Some(place)),
        [(first, _), (second, _), ..] => {
            Err(Problem::SameName { name: wanted.to_owned(), first: first + 1, second: second + 1 })
        }
    }
}

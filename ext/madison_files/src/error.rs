//! What can be wrong with an input file. The advice names the command's options.

use std::fmt;

use super::MAX_RECORD_BYTES;

/// A problem, and the line that shows it.
#[derive(Debug)]
pub struct ReadError {
    /// Counted from 1; `None` where the file as a whole, or an option, is at fault.
    pub line: Option<usize>,
    pub problem: Problem,
}

#[derive(Debug, thiserror::Error)]
pub enum Problem {
    #[error("{0:?} is not a known encoding; try utf-8, utf-16le, windows-1250 or shift_jis")]
    UnknownEncoding(String),
    #[error("this is not valid {0}; name the file's encoding with --encoding")]
    Malformed(&'static str),
    #[error(
        "a NUL character, so this is not text; save a workbook as CSV, unpack an archive, \
         or give --encoding utf-16le for UTF-16 without a byte-order mark"
    )]
    Binary,
    #[error("the record is larger than the limit of {} MiB", MAX_RECORD_BYTES >> 20)]
    TooLarge,
    #[error("lines of text have no columns; leave out --column and --id, or give --input-format csv")]
    NoColumns,
    #[error("there is no column {name:?}; the columns are {}", list(.names))]
    NoSuchColumn { name: String, names: Vec<String> },
    #[error("choose what to compare with --column; the choices are {}", list(.0))]
    WhichColumn(Vec<String>),
    #[error(
        "{key:?} is not a number, so this is no key-to-weight object; to compare a field, name it with --column: {}",
        list(.names)
    )]
    NotWeights { key: String, names: Vec<String> },
    #[error("columns {first} and {second} are both called {name:?}; rename one, or give its number")]
    SameName { name: String, first: usize, second: usize },
    #[error(
        "{found} cells where the table has {expected} columns; put quotation marks around text that holds \
         {delimiter:?}, or give --delimiter"
    )]
    TooManyCells { found: usize, expected: usize, delimiter: char },
    #[error("a quotation mark opens a cell and does not close it; mend the line, or give --no-quotes")]
    OpenQuote,
    #[error("not JSON: {0}; JSON Lines has one whole value on each line (jq -c '.[]' converts an array)")]
    NotJson(String),
    #[error("{what} is {found}, but must be {expected}")]
    WrongType { what: String, found: String, expected: &'static str },
    #[error("texts and key-to-weight objects are mixed; a file holds one kind")]
    MixedKinds,
    #[error("the record has no field {0:?}, which --id names")]
    NoId(String),
}

impl Problem {
    pub(super) fn at(self, line: usize) -> ReadError {
        ReadError { line: Some(line), problem: self }
    }
}

impl From<Problem> for ReadError {
    fn from(problem: Problem) -> Self {
        Self { line: None, problem }
    }
}

impl fmt::Display for ReadError {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self.line {
            Some(line) => write!(f, "line {line}: {}", self.problem),
            None => self.problem.fmt(f),
        }
    }
}

impl std::error::Error for ReadError {}

/// The start of `text`, for quoting in a message.
pub(super) fn excerpt(text: &str) -> String {
    match text.char_indices().nth(40) {
        Some((end, _)) => format!("{}…", &text[..end]),
        None => text.to_owned(),
    }
}

fn list(names: &[String]) -> String {
    const SHOWN: usize = 20;
    let mut shown: Vec<String> = names.iter().take(SHOWN).map(|name| format!("{:?}", excerpt(name.trim()))).collect();
    if names.len() > SHOWN {
        shown.push(format!("and {} more", names.len() - SHOWN));
    }
    shown.join(", ")
}

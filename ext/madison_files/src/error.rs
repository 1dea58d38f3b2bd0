//! What can be wrong with an input file. The advice names the command's options.

use std::{fmt, io};

use crate::options::MAX_RECORD_BYTES;

/// A problem, and the line that shows it.
#[derive(Debug)]
pub struct ReadError {
    /// Counted from 1; `None` where the file as a whole, or an option, is at fault.
    pub line: Option<usize>,
    pub problem: Problem,
}

#[derive(Debug, thiserror::Error)]
pub enum Problem {
    #[error("{0:?} is not a known encoding; try utf-8, utf-16le, windows-1250, cp932 or macroman")]
    UnknownEncoding(String),
    #[error("this is not valid {0}; name the file's encoding with --encoding")]
    Malformed(&'static str),
    #[error(
        "a byte here is not UTF-8, but line {utf8_line} has UTF-8, so the file mixes encodings or is damaged; mend this \
         line, or name the whole file's encoding with --encoding"
    )]
    MixedEncodings { utf8_line: usize },
    #[error(
        "a NUL character, so this is not text; save an older or protected workbook as .xlsx or CSV, unpack an archive \
         that is not .gz, or give --encoding utf-16le for UTF-16 without a byte-order mark"
    )]
    Binary,
    #[error("the record is larger than the limit of {} MiB", MAX_RECORD_BYTES >> 20)]
    TooLarge,
    #[error(
        "the record is larger than the limit of {} MiB; if a quotation mark on this line is not closed, mend it or give \
         --no-quotes",
        MAX_RECORD_BYTES >> 20
    )]
    TooLargeInQuotes,
    #[error(
        "it unpacks to more than the limit of {mebibytes} MiB and {times} times its size; if you trust it, unpack it or save it as CSV first"
    )]
    UnpacksTooFar { mebibytes: u64, times: u64 },
    #[error("the archive is damaged or cut short ({0}); fetch or save it again")]
    Damaged(String),
    #[error(
        "this is not an .xlsx workbook that can be read ({0}); unpack a zip file, or save a workbook as .xlsx or CSV"
    )]
    NotWorkbook(String),
    #[error("there is no sheet {name:?}; the sheets are {}", list(.names))]
    NoSuchSheet { name: String, names: Vec<String> },
    #[error("only a workbook has sheets; leave out --sheet, or give --other-sheet for the second file alone")]
    NoSheets,
    #[error("the table begins too far down, or with too long a row; remove the empty rows above it")]
    NoHeader,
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
    #[error(
        "a quotation mark opens a cell and does not close it; mend the line, give --no-quotes, or give \
         --escaped-quotes if the file writes \\\" for one"
    )]
    OpenQuote,
    #[error(
        "a quotation mark opens a cell that runs on to line {last}, through what look like rows; give --no-quotes if \
         they are rows, or --multiline if it is one cell"
    )]
    SwallowedRows { last: usize },
    #[error(
        "not JSON: {0}; a file is one array of records, or has one on each line. If an object wraps \
         the array, take it out, as jq .data does"
    )]
    NotJson(String),
    #[error("{what} is {found}, but must be {expected}")]
    WrongType { what: String, found: String, expected: &'static str },
    #[error("texts and key-to-weight objects are mixed; a file holds one kind")]
    MixedKinds,
    #[error("the record has no field {0:?}, which --id names")]
    NoId(String),
    #[error("a temporary copy could not be written ({0}); set TMPDIR to a folder that has room")]
    Scratch(io::Error),
    #[error(transparent)]
    Io(io::Error),
    #[error(transparent)]
    Stopped(madison::Error),
}

impl Problem {
    pub(crate) fn at(self, line: usize) -> ReadError {
        ReadError { line: Some(line), problem: self }
    }
}

impl From<Problem> for ReadError {
    fn from(problem: Problem) -> Self {
        Self { line: None, problem }
    }
}

impl From<io::Error> for ReadError {
    fn from(error: io::Error) -> Self {
        Problem::Io(error).into()
    }
}

impl From<madison::Error> for ReadError {
    fn from(error: madison::Error) -> Self {
        Problem::Stopped(error).into()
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
pub(crate) fn excerpt(text: &str) -> String {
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

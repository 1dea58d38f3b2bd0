//! A file's bytes as text with LF line ends.

use std::ops::Range;

use encoding_rs::{Encoding, UTF_8, WINDOWS_1252};

use super::{MAX_RECORD_BYTES, Problem, ReadError};

pub(super) struct Source {
    pub text: String,
    /// What the user should know about the decoding.
    pub note: Option<String>,
}

impl Source {
    pub fn decode(bytes: &[u8], label: Option<&str>) -> Result<Self, ReadError> {
        let assumed = match label {
            Some(label) => Encoding::for_label_no_replacement(label.as_bytes())
                .ok_or_else(|| Problem::UnknownEncoding(label.to_owned()))?,
            None if str::from_utf8(bytes).is_ok() => UTF_8,
            None => WINDOWS_1252,
        };
        // A byte-order mark overrules the assumption.
        let (text, used, malformed) = assumed.decode(bytes);
        let text = if text.contains('\r') { text.replace("\r\n", "\n").replace('\r', "\n") } else { text.into_owned() };
        let note = (label.is_none() && used == WINDOWS_1252)
            .then(|| "not UTF-8, so read as Windows-1252; --encoding chooses another".to_owned());
        let source = Self { text, note };

        if let Some(offset) = source.text.find('\0') {
            return Err(source.error(offset, Problem::Binary));
        }
        if let Some((span, _)) = source.lines().find(|(_, line)| line.len() > MAX_RECORD_BYTES) {
            return Err(source.error(span.start, Problem::TooLarge));
        }
        if malformed {
            let offset = source.text.find(char::REPLACEMENT_CHARACTER).unwrap_or(0);
            return Err(source.error(offset, Problem::Malformed(used.name())));
        }
        Ok(source)
    }

    /// Each line's bytes with its line end, and its text without.
    pub fn lines(&self) -> impl Iterator<Item = (Range<usize>, &str)> {
        self.text.split_inclusive('\n').scan(0, |start, line| {
            let span = *start..*start + line.len();
            *start = span.end;
            Some((span, line.trim_end_matches('\n')))
        })
    }

    /// Places a problem on the line that holds the byte at `offset`.
    pub fn error(&self, offset: usize, problem: Problem) -> ReadError {
        problem.at(self.line_at(offset))
    }

    pub fn line_at(&self, offset: usize) -> usize {
        1 + self.text.bytes().take(offset).filter(|&byte| byte == b'\n').count()
    }
}

//! A window on a file's text, which moves forward.

use std::io::Write;

use madison::Control;
use tempfile::SpooledTempFile;

use crate::decode::{Decoder, count_lines};
use crate::error::{Problem, ReadError};
use crate::options::MAX_RECORD_BYTES;

#[derive(Default)]
pub(crate) struct Source<'a> {
    feed: Option<(Decoder<'a>, &'a Control)>,
    /// Gets all the text.
    copy: Option<SpooledTempFile>,
    window: String,
    /// What has been passed of the window, of the whole text, and of its lines.
    passed: usize,
    offset: u64,
    lines: usize,
}

impl<'a> Source<'a> {
    pub fn new(decoder: Decoder<'a>, copy: Option<SpooledTempFile>, control: &'a Control) -> Self {
        Self { feed: Some((decoder, control)), copy, ..Self::default() }
    }

    pub fn of(text: String) -> Self {
        Self { window: text, ..Self::default() }
    }

    /// What has been read and not passed.
    pub fn rest(&self) -> &str {
        &self.window[self.passed..]
    }

    pub fn offset(&self) -> u64 {
        self.offset
    }

    /// The number of the line where `rest` begins.
    pub fn line(&self) -> usize {
        self.lines + 1
    }

    /// Reads more, or gives false at the end.
    pub fn extend(&mut self) -> Result<bool, ReadError> {
        let Some((decoder, control)) = &mut self.feed else { return Ok(false) };
        control.check()?;
        self.window.drain(..std::mem::take(&mut self.passed));
        let known = self.window.len();
        let has_more = decoder.next(&mut self.window)?;
        if let Some(copy) = &mut self.copy {
            copy.write_all(&self.window.as_bytes()[known..]).map_err(Problem::Scratch)?;
        }
        Ok(has_more)
    }

    /// The first lines of `rest`: at least so many, unless they are very long.
    pub fn head(&mut self, lines: usize) -> Result<&str, ReadError> {
        while count_lines(self.rest()) < lines && self.rest().len() <= MAX_RECORD_BYTES && self.extend()? {}
        Ok(self.rest())
    }

    pub fn advance(&mut self, bytes: usize) {
        self.lines += count_lines(&self.rest()[..bytes]);
        self.passed += bytes;
        self.offset += bytes as u64;
    }

    /// Appends the next line, with a line end even if it has none. Gives false at the end.
    pub fn read_line(&mut self, out: &mut String) -> Result<bool, ReadError> {
        let mut searched = 0;
        let length = loop {
            if let Some(end) = self.rest()[searched..].find('\n') {
                break searched + end;
            }
            searched = self.rest().len();
            if searched > MAX_RECORD_BYTES || !self.extend()? {
                break searched;
            }
        };
        if length > MAX_RECORD_BYTES {
            return Err(Problem::TooLarge.at(self.line()));
        }
        if self.rest().is_empty() {
            return Ok(false);
        }
        out.extend([&self.rest()[..length], "\n"]);
        self.advance(self.rest().len().min(length + 1));
        Ok(true)
    }

    /// Passes white space, and gives the character after it.
    pub fn skip_space(&mut self) -> Result<Option<char>, ReadError> {
        loop {
            self.advance(self.rest().len() - self.rest().trim_start().len());
            if !self.rest().is_empty() || !self.extend()? {
                return Ok(self.rest().chars().next());
            }
        }
    }

    /// The copy, and what the user should know about the decoding.
    pub fn finish(self) -> (Option<SpooledTempFile>, Option<String>) {
        (self.copy, self.feed.and_then(|(decoder, _)| decoder.note()))
    }
}

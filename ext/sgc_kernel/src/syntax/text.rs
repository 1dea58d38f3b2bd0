//! The lines that a block was written on, for messages.

use crate::error::Error;

/// Messages show no more of a line than this on each side of a construct's start.
const SHOWN: usize = 100;

/// Byte offsets in a [`Text`].
#[derive(Clone, Copy, Debug, Default)]
pub struct Span {
    pub start: usize,
    pub end: usize,
}

#[derive(Debug)]
pub struct Text {
    pub file: String,
    first_line: u32,
    lines: String,
    line_starts: Vec<usize>,
}

impl Text {
    pub fn new(file: String, first_line: u32, lines: String) -> Self {
        let line_starts = std::iter::once(0).chain(lines.match_indices('\n').map(|(at, _)| at + 1)).collect();
        Self { file, first_line, lines, line_starts }
    }

    pub fn slice(&self, span: Span) -> &str {
        self.lines.get(span.start..span.end).unwrap_or_default()
    }

    fn row(&self, span: Span) -> usize {
        self.line_starts.partition_point(|&start| start <= span.start) - 1
    }

    pub fn line(&self, span: Span) -> u32 {
        self.first_line.saturating_add(self.row(span) as u32)
    }

    /// The line on which the span starts, and carets under that part of it.
    pub fn excerpt(&self, span: Span) -> String {
        let before = self.slice(Span { start: self.line_starts[self.row(span)], end: span.start }).trim_start();
        let skipped = before.chars().count().saturating_sub(SHOWN);
        let before: String = before.chars().skip(skipped).collect();
        let rest = self.lines.get(span.start..).and_then(|rest| rest.lines().next()).unwrap_or_default();
        let rest: String = rest.trim_end().chars().take(SHOWN).collect();
        let indent: String = before.chars().map(|c| if c == '\t' { c } else { ' ' }).collect();
        let width = self.slice(span).chars().count().min(rest.chars().count()).max(1);
        format!("    {before}{rest}\n    {indent}{}", "^".repeat(width))
    }

    pub fn error(&self, span: Span, problem: &str) -> Error {
        let (file, line) = (self.file.clone(), self.line(span));
        Error { message: format!("{file}:{line}: {problem}\n{}", self.excerpt(span)), file, line }
    }
}

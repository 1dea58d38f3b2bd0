//! One value of a record.

use std::borrow::Cow;

/// What a workbook or JSON says of a value. In CSV everything is text.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Kind {
    /// The record has no such value.
    Missing,
    Text,
    Number,
    /// As in ISO 8601, with or without a time of day.
    Date,
    /// Any other JSON: a boolean, null, an array or an object.
    Json,
}

impl Kind {
    pub const ALL: [Self; 5] = [Self::Missing, Self::Text, Self::Number, Self::Date, Self::Json];
}

pub(crate) struct Cell<'a> {
    pub kind: Kind,
    pub text: Cow<'a, str>,
}

impl<'a> Cell<'a> {
    pub const MISSING: Self = Self { kind: Kind::Missing, text: Cow::Borrowed("") };

    pub fn new(kind: Kind, text: impl Into<Cow<'a, str>>) -> Self {
        Self { kind, text: text.into() }
    }

    /// As a table shows it.
    pub fn plain(&self) -> &str {
        if self.kind == Kind::Json && self.text == "null" { "" } else { &self.text }
    }
}

/// Removes spaces from both ends, and the byte-order marks that joining files leaves there.
pub(crate) fn trim(text: &str) -> &str {
    text.trim_matches(|c: char| c.is_whitespace() || c == '\u{feff}')
}

/// Trims text and composes its accents, so that it reads the same however it was saved.
pub(crate) fn clean(text: &str) -> Cow<'_, str> {
    use unicode_normalization::{UnicodeNormalization, is_nfc};

    let text = trim(text);
    if text.is_ascii() || is_nfc(text) { text.into() } else { text.nfc().collect::<String>().into() }
}

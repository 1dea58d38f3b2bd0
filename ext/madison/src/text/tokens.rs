//! Cutting a text into tokens.

use unicode_normalization::UnicodeNormalization;
use unicode_normalization::char::is_combining_mark;

use crate::Result;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Tokens {
    /// Runs of letters, digits and combining marks.
    Words,
    /// The three-character windows of each whitespace-separated word, padded with a space on each side.
    Trigrams,
}

impl Tokens {
    /// Replaces `out` with `text` in NFC and lower case, laid out so that each token is a slice of it.
    pub(super) fn prepare(self, text: &str, out: &mut String) {
        out.clear();
        let lowered;
        let text = if text.is_ascii() {
            text
        } else {
            lowered = text.nfc().collect::<String>().to_lowercase();
            &lowered
        };
        match self {
            Self::Words => out.push_str(text),
            Self::Trigrams => {
                out.push(' ');
                text.split(is_space).filter(|word| !word.is_empty()).for_each(|word| out.extend([word, " "]));
            }
        }
        out.make_ascii_lowercase();
    }

    /// Visits each token of a prepared text.
    pub(super) fn each<'a>(self, text: &'a str, mut visit: impl FnMut(&'a str) -> Result<()>) -> Result<()> {
        match self {
            Self::Words => text.split(|c| !is_in_word(c)).filter(|word| !word.is_empty()).try_for_each(visit),
            Self::Trigrams => {
                // Neighbouring words share the space between them, which is the middle of no window.
                let (mut first, mut second) = (0, 0);
                for (third, c) in text.char_indices() {
                    if text.as_bytes()[second] != b' ' {
                        visit(&text[first..third + c.len_utf8()])?;
                    }
                    (first, second) = (second, third);
                }
                Ok(())
            }
        }
    }
}

fn is_in_word(c: char) -> bool {
    if c.is_ascii() { c.is_ascii_alphanumeric() } else { c.is_alphanumeric() || is_combining_mark(c) }
}

/// Python, and so scikit-learn, also splits at ASCII's four separators.
fn is_space(c: char) -> bool {
    c.is_whitespace() || ('\x1c'..='\x1f').contains(&c)
}

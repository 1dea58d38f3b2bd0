//! Cutting a text into tokens.

use unicode_normalization::UnicodeNormalization;
use unicode_normalization::char::is_combining_mark;

use super::names::{self, Script};
use crate::Result;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Tokens {
    /// Runs of letters, digits and combining marks.
    Words,
    /// The three-character windows of each whitespace-separated word, padded with a space on each side.
    Trigrams,
    /// Trigrams of words without accents or punctuation. In Chinese, Japanese and Korean, each character and each two.
    Names,
    /// The whole words that `Names` cuts up. In scripts that have no spaces, the same tokens as `Names`.
    NameWords,
    /// The text is its tokens, with a NUL after each.
    Given,
}

impl Tokens {
    /// Each kind that can be chosen, with its name. An index's file has a kind's place in this list.
    pub const ALL: [(Self, &str); 4] =
        [(Self::Words, "words"), (Self::Trigrams, "trigrams"), (Self::Names, "names"), (Self::Given, "given")];

    /// Replaces `out` with `text` as it is compared, laid out so that each token is a slice of it.
    pub(super) fn prepare(self, text: &str, out: &mut String) {
        out.clear();
        if self == Self::Given {
            return out.push_str(text);
        }
        if matches!(self, Self::Names | Self::NameWords) {
            out.push(' ');
            return names::push_words(text, out);
        }
        let lowered;
        let text = if text.is_ascii() {
            text
        } else {
            lowered = text.nfc().collect::<String>().to_lowercase();
            &lowered
        };
        if self == Self::Words {
            out.push_str(text);
        } else {
            out.push(' ');
            text.split(is_space).filter(|word| !word.is_empty()).for_each(|word| out.extend([word, " "]));
        }
        out.make_ascii_lowercase();
    }

    /// Visits each token of a prepared text.
    pub(super) fn each<'a>(self, text: &'a str, mut visit: impl FnMut(&'a str) -> Result<()>) -> Result<()> {
        match self {
            Self::Words => text.split(|c| !is_in_word(c)).filter(|word| !word.is_empty()).try_for_each(visit),
            Self::Given => text.split_terminator('\0').try_for_each(visit),
            Self::Trigrams => each_trigram(text, &mut visit),
            Self::Names if text.is_ascii() => each_trigram(text, &mut visit),
            Self::Names | Self::NameWords => {
                let mut start = 0;
                for word in text[1..].split_terminator(' ') {
                    match word.chars().next().map(Script::of) {
                        Some(Script::Syllabic) => each_one_and_two(word, &mut visit)?,
                        Some(Script::Spaced) if self == Self::NameWords => visit(word)?,
                        _ => each_trigram(&text[start..start + word.len() + 2], &mut visit)?,
                    }
                    start += word.len() + 1;
                }
                Ok(())
            }
        }
    }
}

/// `text` begins and ends with a space. Neighbouring words share the one between them, which is the middle of no
/// window.
fn each_trigram<'a>(text: &'a str, visit: &mut impl FnMut(&'a str) -> Result<()>) -> Result<()> {
    let (mut first, mut second) = (0, 0);
    for (third, c) in text.char_indices() {
        if text.as_bytes()[second] != b' ' {
            visit(&text[first..third + c.len_utf8()])?;
        }
        (first, second) = (second, third);
    }
    Ok(())
}

fn each_one_and_two<'a>(word: &'a str, visit: &mut impl FnMut(&'a str) -> Result<()>) -> Result<()> {
    let mut before = None;
    for (start, c) in word.char_indices() {
        let end = start + c.len_utf8();
        visit(&word[start..end])?;
        before.replace(start).map_or(Ok(()), |before| visit(&word[before..end]))?;
    }
    Ok(())
}

fn is_in_word(c: char) -> bool {
    if c.is_ascii() { c.is_ascii_alphanumeric() } else { c.is_alphanumeric() || is_combining_mark(c) }
}

/// Python, and so scikit-learn, also splits at ASCII's four separators.
fn is_space(c: char) -> bool {
    c.is_whitespace() || ('\x1c'..='\x1f').contains(&c)
}

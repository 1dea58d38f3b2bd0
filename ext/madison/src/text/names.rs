//! The form in which names are compared: without accents, width, case or punctuation.

use unicode_normalization::UnicodeNormalization;
use unicode_normalization::char::is_combining_mark;

/// Appends the words of `text`, each followed by a space.
///
/// A run in a script that has no spaces is one word, even if it was typed with some.
pub(super) fn push_words(text: &str, out: &mut String) {
    let folded;
    let text = if text.is_ascii() {
        text
    } else {
        folded = fold(text);
        &folded
    };
    let mut last = ' ';
    for chunk in text.split(char::is_whitespace) {
        let is_code = chunk.bytes().any(|byte| byte.is_ascii_digit());
        let (mut rest, mut joins) = (chunk.trim_start_matches(|c| !is_letter(c)), false);
        while !rest.is_empty() {
            let (run, after) = rest.split_at(rest.find(|c| !is_letter(c)).unwrap_or(rest.len()));
            for c in run.chars() {
                let script = Script::of(c);
                if last != ' ' && (script != Script::of(last) || (!joins && script == Script::Spaced)) {
                    out.push(' ');
                }
                out.push(c.to_ascii_lowercase());
                (last, joins) = (c, true);
            }
            rest = after.trim_start_matches(|c| !is_letter(c));
            // O'Brien, A.C.M.E., AT&T and KX-108 are each one word. Smith-Jones and Smith,John are two.
            let marks = &after[..after.len() - rest.len()];
            let is_initial = rest.chars().nth(1).is_none_or(|c| !is_letter(c));
            joins = marks.chars().all(is_apostrophe) || ((is_code || is_initial) && !marks.contains([',', ';']));
        }
    }
    if last != ' ' {
        out.push(' ');
    }
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Script {
    Spaced,
    /// Chinese, Japanese and Korean, in which one character says as much as several letters.
    Syllabic,
    /// Thai, Lao, Burmese and Khmer: letters, with no spaces between words.
    Unspaced,
}

impl Script {
    #[inline]
    pub fn of(c: char) -> Self {
        match c {
            '\0'..'\u{e00}' => Self::Spaced,
            '\u{e00}'..='\u{eff}' | '\u{1000}'..='\u{109f}' | '\u{1780}'..='\u{17ff}' => Self::Unspaced,
            '\u{3005}'..='\u{312f}' | '\u{31f0}'..='\u{9fff}' | '\u{ac00}'..='\u{d7af}' => Self::Syllabic,
            '\u{f900}'..='\u{faff}' | '\u{20000}'..='\u{3ffff}' => Self::Syllabic,
            _ => Self::Spaced,
        }
    }
}

fn is_letter(c: char) -> bool {
    if c.is_ascii() { c.is_ascii_alphanumeric() } else { c.is_alphanumeric() || is_combining_mark(c) }
}

fn is_apostrophe(c: char) -> bool {
    matches!(c, '\'' | '`')
}

fn fold(text: &str) -> String {
    // These would decompose into a space and an accent, or into letters.
    let plain = text.chars().filter(|c| !matches!(c, '™' | '℠')).map(|c| if c == '´' { '\'' } else { c });
    let mut folded = String::with_capacity(text.len());
    for c in plain.nfkd().flat_map(char::to_lowercase).filter(|&c| !is_ignored(c)) {
        match c {
            'ß' => folded.push_str("ss"),
            'æ' => folded.push_str("ae"),
            'œ' => folded.push_str("oe"),
            'þ' => folded.push_str("th"),
            'đ' | 'ð' => folded.push('d'),
            'ħ' => folded.push('h'),
            'ı' => folded.push('i'),
            'ł' => folded.push('l'),
            'ø' => folded.push('o'),
            'ŧ' => folded.push('t'),
            'ς' => folded.push('σ'),
            '‘' | '’' | 'ʹ' | 'ʻ' | 'ʼ' | '′' => folded.push('\''),
            // Katakana is read as hiragana.
            'ァ'..='ヶ' => folded.extend(char::from_u32(c as u32 - 0x60)),
            _ => folded.push(c),
        }
    }
    folded.nfc().collect()
}

/// Accents, the optional vowels of Hebrew and Arabic, and what is invisible. The marks of Indic scripts, Thai and kana
/// are not among them, since they tell words apart.
fn is_ignored(c: char) -> bool {
    match c {
        '\u{300}'..='\u{36f}' | '\u{1ab0}'..='\u{1aff}' | '\u{1dc0}'..='\u{1dff}' | '\u{20d0}'..='\u{20ff}' => true,
        '\u{591}'..='\u{6ff}' => is_combining_mark(c) || c == '\u{640}',
        '\u{ad}' | '\u{200b}'..='\u{200f}' | '\u{202a}'..='\u{202e}' | '\u{2060}'..='\u{2069}' => true,
        '\u{fe00}'..='\u{fe0f}' | '\u{feff}' | '\u{e0100}'..='\u{e01ef}' => true,
        _ => false,
    }
}

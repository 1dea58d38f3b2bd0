//! Just enough of C++'s lexical rules to find directives and declarations outside comments and strings.

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Token<'a> {
    /// A name, keyword or number.
    Word(&'a str),
    /// A string or character, with its quotes.
    Literal(&'a [u8]),
    /// What follows a `#`, to the end of its line.
    Directive(&'a [u8]),
    Scope,
    Mark(u8),
}

pub fn tokens(mut rest: &[u8]) -> impl Iterator<Item = Token<'_>> {
    std::iter::from_fn(move || {
        loop {
            rest = rest.trim_ascii_start();
            let (token, length) = first(rest)?;
            rest = &rest[length..];
            if token.is_some() {
                return token;
            }
        }
    })
}

/// The token that `text` starts with (none for a comment), and its length.
fn first(text: &[u8]) -> Option<(Option<Token<'_>>, usize)> {
    let literal = |length| (Some(Token::Literal(&text[..length])), length);
    Some(match text {
        [] => return None,
        [b'/', b'/', ..] => (None, line_length(text)),
        [b'/', b'*', ..] => (None, end_of(text, 2, b"*/")),
        [b'#', ..] => (Some(Token::Directive(&text[1..line_length(text)])), line_length(text)),
        [b':', b':', ..] => (Some(Token::Scope), 2),
        [b'R', b'"', rest @ ..] => {
            let delimiter = rest.split(|&byte| byte == b'(').next().unwrap_or_default();
            literal(end_of(text, 2, &[b")", &delimiter[..delimiter.len().min(16)], b"\""].concat()))
        }
        [quote @ (b'"' | b'\''), ..] => literal(quoted_length(text, *quote)),
        [byte, ..] if is_word(*byte) => {
            let continues = |next: &&u8| is_word(**next) || (byte.is_ascii_digit() && **next == b'\'');
            let length = text.iter().take_while(continues).count();
            (str::from_utf8(&text[..length]).ok().map(Token::Word), length)
        }
        [mark, ..] => (Some(Token::Mark(*mark)), 1),
    })
}

fn is_word(byte: u8) -> bool {
    byte.is_ascii_alphanumeric() || matches!(byte, b'_' | b'$' | 0x80..)
}

fn end_of(text: &[u8], from: usize, end: &[u8]) -> usize {
    text[from..].windows(end.len()).position(|window| window == end).map_or(text.len(), |at| from + at + end.len())
}

/// The length of the first line, with those that backslashes join to it.
fn line_length(text: &[u8]) -> usize {
    let ends = |&at: &usize| text[at] == b'\n' && !matches!(text[..at], [.., b'\\'] | [.., b'\\', b'\r']);
    (0..text.len()).find(ends).unwrap_or(text.len())
}

/// A quote that is never closed, as in prose under `#if 0`, ends with its line.
fn quoted_length(text: &[u8], quote: u8) -> usize {
    let mut at = 1;
    while at < text.len() && text[at] != quote && text[at] != b'\n' {
        at += if text[at] == b'\\' { 2 } else { 1 };
    }
    (at + 1).min(text.len())
}

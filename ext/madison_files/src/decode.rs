//! Bytes to text with LF line ends, a chunk at a time.

use std::io::Read;

use encoding_rs::{DecoderResult, Encoding, WINDOWS_1252};

use crate::error::{Problem, ReadError};

const CHUNK: u64 = 64 << 10;

pub(crate) struct Decoder<'a> {
    input: Box<dyn Read + 'a>,
    /// Read, and not yet decoded.
    bytes: Vec<u8>,
    /// Of the encoding that the user or a byte-order mark has named.
    named: Option<encoding_rs::Decoder>,
    /// Where none is named, the first line that shows UTF-8, and the first that is not UTF-8.
    utf8_line: Option<usize>,
    other_line: Option<usize>,
    line: usize,
    after_return: bool,
    is_finished: bool,
}

impl<'a> Decoder<'a> {
    pub fn new(mut input: Box<dyn Read + 'a>, name: Option<&str>) -> Result<Self, ReadError> {
        let unknown = |name: &str| Problem::UnknownEncoding(name.to_owned());
        let named = name.map(|name| encoding_named(name).ok_or_else(|| unknown(name))).transpose()?;
        let mut bytes = Vec::new();
        input.by_ref().take(3).read_to_end(&mut bytes)?;
        let marked = Encoding::for_bom(&bytes).map(|(encoding, _)| encoding);
        let named = marked.or(named).map(Encoding::new_decoder_with_bom_removal);
        Ok(Self {
            input,
            bytes,
            named,
            utf8_line: None,
            other_line: None,
            line: 1,
            after_return: false,
            is_finished: false,
        })
    }

    /// What the user should know about the decoding so far.
    pub fn note(&self) -> Option<String> {
        self.other_line.map(|_| "not UTF-8, so read as Windows-1252; --encoding chooses another".to_owned())
    }

    /// Appends more text, or gives false if there is none.
    pub fn next(&mut self, out: &mut String) -> Result<bool, ReadError> {
        if self.is_finished {
            return Ok(false);
        }
        let mut bytes = std::mem::take(&mut self.bytes);
        self.is_finished = self.input.by_ref().take(CHUNK).read_to_end(&mut bytes)? < CHUNK as usize;
        if let Some(decoder) = &mut self.named {
            let mut text = String::with_capacity(3 * bytes.len() + 16);
            let (result, _) = decoder.decode_to_string_without_replacement(&bytes, &mut text, self.is_finished);
            let name = decoder.encoding().name();
            self.emit(&text, out)?;
            return if result == DecoderResult::InputEmpty {
                Ok(true)
            } else {
                Err(Problem::Malformed(name).at(self.line))
            };
        }
        if !self.is_finished {
            self.bytes = bytes.split_off(whole_part(&bytes));
        }
        match str::from_utf8(&bytes) {
            Ok(text) if self.utf8_line.is_some() || text.is_ascii() => self.emit(text, out)?,
            _ => bytes.split_inclusive(is_line_end).try_for_each(|line| self.emit_unnamed(line, out))?,
        }
        Ok(true)
    }

    fn emit_unnamed(&mut self, line: &[u8], out: &mut String) -> Result<(), ReadError> {
        let number = self.line;
        match str::from_utf8(line) {
            Ok(text) => self.emit(text, out)?,
            Err(_) => {
                self.emit(&WINDOWS_1252.decode_without_bom_handling(line).0, out)?;
                self.other_line.get_or_insert(number);
            }
        }
        if shows_utf8(line) {
            self.utf8_line.get_or_insert(number);
        }
        match (self.utf8_line, self.other_line) {
            (Some(utf8_line), Some(other_line)) => Err(Problem::MixedEncodings { utf8_line }.at(other_line)),
            _ => Ok(()),
        }
    }

    fn emit(&mut self, text: &str, out: &mut String) -> Result<(), ReadError> {
        if text.is_empty() {
            return Ok(());
        }
        let start = out.len();
        let fresh = text.strip_prefix('\n').filter(|_| self.after_return).unwrap_or(text);
        self.after_return = text.ends_with('\r');
        if fresh.contains('\r') {
            out.push_str(&fresh.replace("\r\n", "\n").replace('\r', "\n"));
        } else {
            out.push_str(fresh);
        }
        let nul = out[start..].find('\0');
        self.line += count_lines(&out[start..nul.map_or(out.len(), |nul| start + nul)]);
        nul.map_or(Ok(()), |_| Err(Problem::Binary.at(self.line)))
    }
}

pub(crate) fn count_lines(text: &str) -> usize {
    text.bytes().filter(|&byte| byte == b'\n').count()
}

fn is_line_end(byte: &u8) -> bool {
    matches!(byte, b'\n' | b'\r')
}

/// The length of the whole lines or, within a very long one, of the whole characters.
fn whole_part(bytes: &[u8]) -> usize {
    let last_character = || bytes.iter().rposition(|byte| !(0x80..0xc0).contains(byte)).filter(|&place| place > 0);
    bytes.iter().rposition(is_line_end).map(|place| place + 1).or_else(last_character).unwrap_or(bytes.len())
}

/// In Windows-1252 a letter and a closing quotation mark can pass for one character of UTF-8. The opening mark cannot,
/// and no such character is an accented Latin letter.
fn shows_utf8(line: &[u8]) -> bool {
    let wide = || line.utf8_chunks().flat_map(|chunk| chunk.valid().chars()).filter(|c| !c.is_ascii());
    let invalid = line.utf8_chunks().filter(|chunk| !chunk.invalid().is_empty()).count();
    wide().count() > invalid || wide().any(|c| ('À'..='ÿ').contains(&c))
}

/// By the names that browsers know, by code page, or as Ruby, Python and iconv spell them.
fn encoding_named(name: &str) -> Option<&'static Encoding> {
    let squeezed = name.to_lowercase().replace(['-', '_', ' '], "");
    let label = match squeezed.as_str() {
        "utf8sig" | "utf8bom" => "utf-8",
        "utf16" | "utf16le" | "ucs2" | "ucs2le" => "utf-16le",
        "utf16be" | "ucs2be" => "utf-16be",
        "ansi" | "usascii" => "windows-1252",
        "macroman" | "macosroman" => "macintosh",
        "maccyrillic" => "x-mac-cyrillic",
        "shiftjis" | "windows31j" => "shift_jis",
        "eucjp" => "euc-jp",
        "iso2022jp" => "iso-2022-jp",
        "euckr" | "uhc" => "euc-kr",
        "koi8r" => "koi8-r",
        "koi8u" => "koi8-u",
        "latin9" => "iso-8859-15",
        "tis620" => "tis-620",
        other => other,
    };
    let number =
        ["cp", "windows", "win", "ms", "ibm", ""].iter().find_map(|start| label.strip_prefix(start)?.parse().ok());
    let by_label = [name, label].into_iter().find_map(|label| Encoding::for_label_no_replacement(label.as_bytes()));
    by_label.or_else(|| codepage::to_encoding_no_replacement(number?))
}

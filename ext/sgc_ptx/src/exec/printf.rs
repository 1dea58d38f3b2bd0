//! C's `printf` formats.

use super::stop::Stepped;
use crate::math::Int;

/// Wider fields, and greater precisions, are cut to this.
const MAX_FIELD: usize = 4096;

/// A GPU takes no more, and prints later conversions as they are written.
const MAX_CONVERSIONS: usize = 32;

pub trait Arguments {
    /// The next argument, which has this size.
    fn next(&mut self, size: usize) -> Stepped<u64>;
    fn string(&mut self, address: u64, limit: usize) -> Stepped<Vec<u8>>;
}

struct Conversion<'a> {
    flags: &'a [u8],
    left: bool,
    width: usize,
    precision: Option<usize>,
    bits: u32,
}

fn take<'a>(rest: &mut &'a [u8], among: &[u8]) -> &'a [u8] {
    let (taken, after) = rest.split_at(rest.iter().take_while(|byte| among.contains(byte)).count());
    *rest = after;
    taken
}

/// A width or precision: digits, or `*` for the next argument.
fn number(rest: &mut &[u8], arguments: &mut dyn Arguments) -> Stepped<i64> {
    let limit = MAX_FIELD as i64;
    if let Some(after) = rest.strip_prefix(b"*") {
        *rest = after;
        return Ok(i64::from(arguments.next(4)? as i32).clamp(-limit, limit));
    }
    Ok(take(rest, b"0123456789").iter().fold(0, |total, digit| (total * 10 + i64::from(digit - b'0')).min(limit)))
}

pub fn format(mut rest: &[u8], arguments: &mut dyn Arguments) -> Stepped<Vec<u8>> {
    let (mut out, mut conversions) = (Vec::new(), 0);
    while let Some(at) = rest.iter().position(|&byte| byte == b'%').filter(|_| conversions < MAX_CONVERSIONS) {
        out.extend(&rest[..at]);
        let written = &rest[at..];
        rest = &written[1..];
        let (flags, width) = (take(&mut rest, b"-+ #0"), number(&mut rest, arguments)?);
        let precision =
            if take(&mut rest, b".").is_empty() { None } else { number(&mut rest, arguments)?.try_into().ok() };
        let bits = match take(&mut rest, b"hlzjtL") {
            b"" => 32,
            b"h" => 16,
            b"hh" => 8,
            _ => 64,
        };
        let (left, width) = (flags.contains(&b'-') || width < 0, width.unsigned_abs() as usize);
        let conversion = Conversion { flags, left, width, precision, bits };
        let letter = rest.split_off_first().copied().unwrap_or(0);
        conversions += usize::from(letter != b'%');
        match letter {
            b'%' => out.push(b'%'),
            b'c' => conversion.pad("", &[arguments.next(4)? as u8], false, &mut out),
            b's' => match arguments.next(8)? {
                0 => conversion.pad("", b"(null)", false, &mut out),
                address => {
                    conversion.pad("", &arguments.string(address, precision.unwrap_or(usize::MAX))?, false, &mut out)
                }
            },
            b'p' => match arguments.next(8)? {
                0 => conversion.pad("", b"(nil)", false, &mut out),
                address => conversion.pad("0x", format!("{address:x}").as_bytes(), true, &mut out),
            },
            b'd' | b'i' | b'u' | b'o' | b'x' | b'X' => {
                conversion.integer(letter, arguments.next(bits.max(32) as usize / 8)?, &mut out)
            }
            b'f' | b'F' | b'e' | b'E' | b'g' | b'G' | b'a' | b'A' => {
                conversion.float(letter, f64::from_bits(arguments.next(8)?), &mut out)
            }
            _ => out.extend(&written[..written.len() - rest.len()]),
        }
    }
    out.extend(rest);
    Ok(out)
}

impl Conversion<'_> {
    fn has(&self, flag: u8) -> bool {
        self.flags.contains(&flag)
    }

    fn sign(&self, negative: bool) -> &'static str {
        [(negative, "-"), (self.has(b'+'), "+"), (self.has(b' '), " ")]
            .iter()
            .find(|sign| sign.0)
            .map_or("", |sign| sign.1)
    }

    fn pad(&self, prefix: &str, body: &[u8], zeros_allowed: bool, out: &mut Vec<u8>) {
        let room = self.width.saturating_sub(prefix.len() + body.len());
        let [before, zeros, after] = match self.left {
            true => [0, 0, room],
            false if zeros_allowed && self.has(b'0') => [0, room, 0],
            false => [room, 0, 0],
        };
        out.extend([&b" ".repeat(before), prefix.as_bytes(), &b"0".repeat(zeros), body, &b" ".repeat(after)].concat());
    }

    fn integer(&self, letter: u8, bits: u64, out: &mut Vec<u8>) {
        let signed = matches!(letter, b'd' | b'i');
        let value = Int::new(self.bits, signed).value(bits);
        let (magnitude, digits) = (value.unsigned_abs(), self.precision.unwrap_or(1));
        let body = match letter {
            _ if value == 0 && digits == 0 => String::new(),
            b'o' => format!("{magnitude:0digits$o}"),
            b'x' => format!("{magnitude:0digits$x}"),
            b'X' => format!("{magnitude:0digits$X}"),
            _ => format!("{magnitude:0digits$}"),
        };
        let prefix = match letter {
            _ if signed => self.sign(value < 0),
            b'o' if self.has(b'#') && !body.starts_with('0') => "0",
            b'x' if self.has(b'#') && value != 0 => "0x",
            b'X' if self.has(b'#') && value != 0 => "0X",
            _ => "",
        };
        self.pad(prefix, body.as_bytes(), self.precision.is_none(), out);
    }

    fn float(&self, letter: u8, value: f64, out: &mut Vec<u8>) {
        let (size, precision) = (value.abs(), self.precision.unwrap_or(6));
        let mut prefix = self.sign(value.is_sign_negative()).to_owned();
        let (mut digits, exponent) = match letter.to_ascii_lowercase() {
            _ if !value.is_finite() => ((if value.is_nan() { "nan" } else { "inf" }).to_owned(), String::new()),
            b'f' => (format!("{size:.precision$}"), String::new()),
            b'e' => scientific(size, precision).0,
            b'g' => self.general(size, precision.max(1)),
            _ => {
                prefix.push_str("0x");
                hexadecimal(size, self.precision)
            }
        };
        if self.has(b'#') && value.is_finite() && !digits.contains('.') {
            digits.push('.');
        }
        digits.push_str(&exponent);
        if letter.is_ascii_uppercase() {
            digits.make_ascii_uppercase();
            prefix.make_ascii_uppercase();
        }
        self.pad(&prefix, digits.as_bytes(), value.is_finite(), out);
    }

    fn general(&self, size: f64, significant: usize) -> (String, String) {
        let ((mut digits, mut suffix), exponent) = scientific(size, significant - 1);
        if (-4..significant as i32).contains(&exponent) {
            (digits, suffix) = (format!("{size:.*}", (significant as i32 - 1 - exponent) as usize), String::new());
        }
        if !self.has(b'#') && digits.contains('.') {
            digits.truncate(digits.trim_end_matches('0').trim_end_matches('.').len());
        }
        (digits, suffix)
    }
}

/// The digits and the exponent as they are printed, and the exponent's value.
fn scientific(size: f64, precision: usize) -> ((String, String), i32) {
    let text = format!("{size:.precision$e}");
    let (digits, exponent) = text.split_once('e').unwrap_or((&text, "0"));
    let exponent = exponent.parse().unwrap_or(0);
    ((digits.to_owned(), format!("e{exponent:+03}")), exponent)
}

fn hexadecimal(size: f64, precision: Option<usize>) -> (String, String) {
    let field = size.to_bits() >> 52;
    let mantissa = size.to_bits() & ((1 << 52) - 1) | u64::from(field != 0) << 52;
    let kept = precision.unwrap_or(13 - (mantissa.trailing_zeros() as usize / 4).min(13)).min(13);
    let rounded = (mantissa as f64 / 16f64.powi(13 - kept as i32)).round_ties_even() as u64;
    let mut digits = format!("{rounded:0width$x}{}", "0".repeat(precision.unwrap_or(kept) - kept), width = kept + 1);
    if digits.len() > 1 {
        digits.insert(1, '.');
    }
    (digits, format!("p{:+}", if size == 0.0 { 0 } else { field.max(1) as i64 - 1023 }))
}

//! Score lines, as Ruby's `"%d\t %d\t %.3f\n"` prints them.

use std::io::Write;

/// Appends a line for each score in a row-major tile, whose top left is `(first_row, first_column)`.
pub fn write_lines(out: &mut Vec<u8>, scores: &[f32], columns: usize, first_row: i64, first_column: i64) {
    if columns == 0 || scores.is_empty() {
        return;
    }
    let labels: Vec<Label> = (0..columns.min(scores.len())).map(|j| Label::new(first_column, j)).collect();
    for (i, scores) in scores.chunks(columns).enumerate() {
        let row = Label::new(first_row, i);
        for (column, &score) in labels.iter().zip(scores) {
            row.write(out);
            column.write(out);
            write_score(out, score);
        }
    }
}

/// A row or column number with the tab and space that follow it.
struct Label {
    bytes: [u8; 24],
    length: usize,
}

impl Label {
    fn new(first: i64, offset: usize) -> Self {
        let text = format!("{}\t ", i128::from(first) + offset as i128);
        let mut bytes = [0; 24];
        bytes[..text.len()].copy_from_slice(text.as_bytes());
        Self { bytes, length: text.len() }
    }

    /// A copy of fixed size is a few instructions, where one of varying size is a call.
    #[inline]
    fn write(&self, out: &mut Vec<u8>) {
        let end = out.len() + self.length;
        out.extend_from_slice(&self.bytes);
        out.truncate(end);
    }
}

#[inline]
fn write_score(out: &mut Vec<u8>, score: f32) {
    if !(score.is_sign_positive() && score < 1e6) {
        return write_unusual(out, score);
    }
    // The product is exact in 64 bits, and adding 2^52 rounds it to a whole number, ties to even, as printf does.
    let thousandths = (f64::from(score) * 1000.0 + (1_u64 << 52) as f64).to_bits() as u32;
    let digit = |number: u32| b'0' + (number % 10) as u8;
    let whole = thousandths / 1000;
    if whole >= 10 {
        (1..=whole.ilog10()).rev().for_each(|place| out.push(digit(whole / 10_u32.pow(place))));
    }
    let [a, b, c] = [thousandths / 100, thousandths / 10, thousandths].map(digit);
    out.extend_from_slice(&[digit(whole), b'.', a, b, c, b'\n']);
}

#[cold]
fn write_unusual(out: &mut Vec<u8>, score: f32) {
    match score {
        f32::INFINITY => out.extend_from_slice(b"Inf\n"),
        f32::NEG_INFINITY => out.extend_from_slice(b"-Inf\n"),
        _ => writeln!(out, "{:.3}", f64::from(score)).expect("writing to memory cannot fail"),
    }
}

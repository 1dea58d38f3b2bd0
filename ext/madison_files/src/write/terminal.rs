//! Aligned columns for a terminal.

use std::borrow::Cow;

use unicode_width::UnicodeWidthChar;

const GAP: &str = "  ";
const NARROWEST_TEXT: usize = 10;

/// The characters to show, with their widths. Control characters would move the cursor or command the terminal.
fn shown(text: &str) -> impl Iterator<Item = (char, usize)> {
    text.chars().map(|c| c.width().map_or((' ', 1), |width| (c, width)))
}

pub(super) fn width(text: &str) -> usize {
    shown(text).map(|(_, width)| width).sum()
}

/// Narrows the columns listed in `texts` until all fit in `total`. The narrower text is served first.
pub(super) fn fit(mut widths: Vec<usize>, texts: &[usize], total: usize) -> Vec<usize> {
    let fixed: usize = (0..widths.len()).filter(|column| !texts.contains(column)).map(|column| widths[column]).sum();
    let mut room = total.saturating_sub(fixed + GAP.len() * widths.len().saturating_sub(1));
    let mut texts = texts.to_vec();
    texts.sort_by_key(|&column| widths[column]);
    for (served, &column) in texts.iter().enumerate() {
        widths[column] = widths[column].min((room / (texts.len() - served)).max(NARROWEST_TEXT));
        room = room.saturating_sub(widths[column]);
    }
    widths
}

pub(super) fn rule(widths: &[usize]) -> String {
    line(widths.iter().map(|&width| "─".repeat(width).into()), widths)
}

/// One line, each cell padded or cut to its width. A large score may overflow the last column, and is not cut.
pub(super) fn line<'a>(cells: impl Iterator<Item = Cow<'a, str>>, widths: &[usize]) -> String {
    let mut line = String::new();
    for (cell, &room) in cells.zip(widths) {
        let is_cut = width(&cell) > room && cell.parse::<f32>().is_err();
        let mut used = usize::from(is_cut);
        for (c, width) in shown(&cell) {
            if is_cut && used + width > room {
                line.push('…');
                break;
            }
            line.push(c);
            used += width;
        }
        line.extend(std::iter::repeat_n(' ', room.saturating_sub(used)));
        line.push_str(GAP);
    }
    line.truncate(line.trim_end().len());
    line + "\n"
}

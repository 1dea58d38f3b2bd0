//! The layout of the picture: title, plot, axes and colour bar.

use std::ops::Range;

use noto_sans_mono_bitmap::RasterHeight;

use super::PLOT;
use super::bins::{Axis, Bins};
use super::canvas::{Canvas, Colour, Font, WHITE};
use super::scale::{Scale, round_step};

const SIDE: usize = 1000;
const LEFT: usize = 124;
const TOP: usize = 140;
const BOTTOM: usize = TOP + PLOT;
const BAR: Range<usize> = LEFT + PLOT + 28..LEFT + PLOT + 52;
const TICK: usize = 6;

const RULE: Colour = [120, 128, 124];
const TITLE: Font = Font { size: RasterHeight::Size32, colour: [16, 24, 20] };
const CAPTION: Font = Font { size: RasterHeight::Size24, colour: [16, 24, 20] };
const SMALL: Font = Font { size: RasterHeight::Size20, colour: [56, 64, 60] };

/// The words on a heat map.
#[derive(Clone, Debug, Default)]
pub struct Captions {
    pub title: String,
    pub x_label: String,
    pub y_label: String,
    /// What the scores are, such as "cosine".
    pub metric: String,
    /// The number of the first row on both axes.
    pub first_number: u32,
}

/// Draws the scores, with rows running upwards and columns across, and gives the bytes of a PNG file.
pub fn draw(bins: &Bins, captions: &Captions) -> Vec<u8> {
    let mut canvas = Canvas::new(SIDE);
    let scale = Scale::covering(&bins.highest);
    let summary = summary(bins, &captions.metric);

    let font = if TITLE.line(&captions.title, SIDE).width > SIDE - LEFT - 20 { CAPTION } else { TITLE };
    canvas.write(&font.line(&captions.title, SIDE - LEFT - 20), LEFT, 56);
    canvas.write(&SMALL.line(&summary, SIDE - LEFT), LEFT, 94);
    draw_plot(&mut canvas, bins, &scale);
    draw_axes(&mut canvas, bins, captions);
    draw_bar(&mut canvas, &scale);
    canvas.encode(&[("Title", &captions.title), ("Description", &summary)]).expect("a fixed size, written to memory")
}

fn summary(bins: &Bins, metric: &str) -> String {
    let size = format!("{} × {} {metric} scores", grouped(bins.rows.count), grouped(bins.columns.count));
    match (bins.rows.per_cell, bins.columns.per_cell) {
        (1, 1) => size,
        (rows, columns) => format!("{size}; each cell is the highest of {} × {}", grouped(rows), grouped(columns)),
    }
}

fn draw_plot(canvas: &mut Canvas, bins: &Bins, scale: &Scale) {
    canvas.fill(LEFT - 1..LEFT + PLOT + 1, TOP - 1..BOTTOM + 1, RULE);
    for y in 0..PLOT {
        for x in 0..PLOT {
            let colour = bins.at(x, y).map_or(WHITE, |score| scale.colour(score.into()));
            canvas.paint(LEFT + x, BOTTOM - 1 - y, colour, u8::MAX);
        }
    }
}

fn draw_axes(canvas: &mut Canvas, bins: &Bins, captions: &Captions) {
    for (offset, label) in ticks(bins.columns, captions.first_number as usize) {
        let (x, label) = (LEFT + offset, SMALL.line(&label, LEFT));
        canvas.fill(x..x + 1, BOTTOM..BOTTOM + TICK, RULE);
        canvas.write(&label, x - label.width / 2, BOTTOM + 22);
    }
    let mut labels_start = LEFT;
    for (offset, label) in ticks(bins.rows, captions.first_number as usize) {
        let (y, label) = (BOTTOM - 1 - offset, SMALL.line(&label, LEFT - 2 * TICK));
        let left = LEFT - 2 * TICK - label.width;
        canvas.fill(LEFT - TICK..LEFT, y..y + 1, RULE);
        canvas.write(&label, left, y);
        labels_start = labels_start.min(left);
    }
    let x_label = CAPTION.line(&captions.x_label, PLOT);
    canvas.write(&x_label, LEFT + (PLOT - x_label.width) / 2, BOTTOM + 62);
    canvas.write_upwards(
        &CAPTION.line(&captions.y_label, PLOT),
        labels_start.saturating_sub(28).max(14),
        TOP + PLOT / 2,
    );
}

/// Round row numbers, each with its distance in pixels from the origin.
fn ticks(axis: Axis, first_number: usize) -> impl Iterator<Item = (usize, String)> {
    let step = round_step((axis.count as f64 / 8.0).max(1.0)) as usize;
    let numbers = first_number..first_number + axis.count;
    let round = (first_number.next_multiple_of(step)..numbers.end).step_by(step);
    // Counting from 1, the first row is no round number, yet it is the one that tells how rows are counted.
    let first = (first_number == 1 && step > 1).then_some(1);
    first.into_iter().chain(round).map(move |number| {
        let fraction = ((number - first_number) as f64 + 0.5) / (axis.cells * axis.per_cell) as f64;
        ((fraction * PLOT as f64) as usize, grouped(number))
    })
}

fn draw_bar(canvas: &mut Canvas, scale: &Scale) {
    let per_pixel = (scale.high - scale.low) / (PLOT - 1) as f64;
    canvas.write(&CAPTION.line("Score", SIDE), BAR.start - 1, TOP - 24);
    canvas.fill(BAR.start - 1..BAR.end + 1, TOP - 1..BOTTOM + 1, RULE);
    for y in 0..PLOT {
        canvas.fill(BAR, BOTTOM - 1 - y..BOTTOM - y, scale.colour(scale.low + y as f64 * per_pixel));
    }
    for (score, label) in scale.ticks() {
        let y = BOTTOM - 1 - (((score - scale.low) / per_pixel).round() as usize).min(PLOT - 1);
        canvas.fill(BAR.end..BAR.end + TICK, y..y + 1, RULE);
        canvas.write(&SMALL.line(&label, SIDE - BAR.end - 2 * TICK), BAR.end + 2 * TICK, y);
    }
}

/// A number with commas between its thousands.
fn grouped(number: usize) -> String {
    match number / 1000 {
        0 => number.to_string(),
        thousands => format!("{},{:03}", grouped(thousands), number % 1000),
    }
}

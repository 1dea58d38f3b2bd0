//! Pixels, and text in a font that is built in.

use std::ops::Range;

use noto_sans_mono_bitmap::{FontWeight, RasterHeight, get_raster, get_raster_width};
use unicode_normalization::UnicodeNormalization;

pub(super) type Colour = [u8; 3];

pub(super) const WHITE: Colour = [255; 3];

/// The colour a fraction of the way from one to another.
pub(super) fn blend(from: Colour, to: Colour, fraction: f64) -> Colour {
    std::array::from_fn(|i| (f64::from(from[i]) + (f64::from(to[i]) - f64::from(from[i])) * fraction).round() as u8)
}

#[derive(Clone, Copy)]
pub(super) struct Font {
    pub size: RasterHeight,
    pub colour: Colour,
}

impl Font {
    fn advance(self) -> usize {
        get_raster_width(FontWeight::Regular, self.size)
    }

    /// Lays out one line, cut to `room` pixels.
    pub fn line(self, text: &str, room: usize) -> Line {
        let most = (room / self.advance()).max(3);
        let mut chars: Vec<char> = text.nfc().map(|c| if c.is_whitespace() { ' ' } else { c }).take(most + 1).collect();
        if chars.len() > most {
            chars.splice(most - 3.., ['.'; 3]);
        }
        Line { width: chars.len() * self.advance(), height: self.size.val(), chars, font: self }
    }
}

pub(super) struct Line {
    pub width: usize,
    pub height: usize,
    chars: Vec<char>,
    font: Font,
}

impl Line {
    /// Calls `ink` with the x, y and coverage of each pixel.
    fn trace(&self, mut ink: impl FnMut(usize, usize, u8)) {
        let glyph = |c| get_raster(c, FontWeight::Regular, self.font.size);
        for (place, &c) in self.chars.iter().enumerate() {
            let Some(raster) = glyph(c).or_else(|| glyph('?')) else { continue };
            for (y, row) in raster.rows().enumerate() {
                row.iter().enumerate().for_each(|(x, &coverage)| ink(place * self.font.advance() + x, y, coverage));
            }
        }
    }
}

/// A square picture, white at first. What is drawn outside it is dropped.
pub(super) struct Canvas {
    side: usize,
    pixels: Vec<Colour>,
}

impl Canvas {
    pub fn new(side: usize) -> Self {
        Self { side, pixels: vec![WHITE; side * side] }
    }

    pub fn paint(&mut self, x: usize, y: usize, colour: Colour, coverage: u8) {
        if x < self.side && y < self.side {
            let pixel = &mut self.pixels[y * self.side + x];
            *pixel = if coverage == u8::MAX { colour } else { blend(*pixel, colour, f64::from(coverage) / 255.0) };
        }
    }

    pub fn fill(&mut self, xs: Range<usize>, ys: Range<usize>, colour: Colour) {
        ys.for_each(|y| xs.clone().for_each(|x| self.paint(x, y, colour, u8::MAX)));
    }

    /// Writes from left to right, starting at `left` and centred on `middle`.
    pub fn write(&mut self, line: &Line, left: usize, middle: usize) {
        line.trace(|x, y, coverage| self.paint(left + x, middle - line.height / 2 + y, line.font.colour, coverage));
    }

    /// Writes from bottom to top, centred on a point.
    pub fn write_upwards(&mut self, line: &Line, centre: usize, middle: usize) {
        let (left, bottom) = (centre - line.height / 2, middle + line.width / 2);
        line.trace(|x, y, coverage| self.paint(left + y, bottom - x, line.font.colour, coverage));
    }

    /// The PNG file, with each `(keyword, text)` stored for programs that cannot read the picture.
    pub fn encode(&self, texts: &[(&str, &str)]) -> Result<Vec<u8>, png::EncodingError> {
        let mut bytes = Vec::new();
        let mut encoder = png::Encoder::new(&mut bytes, self.side as u32, self.side as u32);
        encoder.set_color(png::ColorType::Rgb);
        // A few colours in no smooth order compress best as they are.
        encoder.set_filter(png::Filter::NoFilter);
        texts.iter().try_for_each(|&(keyword, text)| encoder.add_itxt_chunk(keyword.into(), text.into()))?;
        let mut writer = encoder.write_header()?;
        writer.write_image_data(self.pixels.as_flattened())?;
        writer.finish()?;
        Ok(bytes)
    }
}

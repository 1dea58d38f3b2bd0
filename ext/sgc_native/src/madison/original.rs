//! `SGC::Native::MadisonBand`: the scoring and the printing behind `compare_to`.

use madison::original::{BAND_ROWS, Band, write_lines};
use magnus::{Module, Object, RString, Ruby, function, method};
use sgc_cuda::Error;

use super::rows::unpack;
use crate::support::classes;
use crate::support::error::Result;

#[magnus::wrap(class = "SGC::Native::MadisonBand", free_immediately)]
struct RbBand(Band);

pub fn init(ruby: &Ruby) -> std::result::Result<(), magnus::Error> {
    let class = classes::wrapping::<RbBand>(ruby, "MadisonBand")?;
    class.define_singleton_method("build", function!(RbBand::build, 3))?;
    class.define_singleton_method("lines", function!(lines, 4))?;
    class.define_method("scores", method!(RbBand::scores, 1))?;
    Ok(())
}

impl RbBand {
    fn build(lengths: Vec<usize>, keys: Vec<u32>, values: Vec<f32>) -> Result<Self> {
        let band = Band::new(&lengths, &keys, &values);
        Ok(Self(band.ok_or_else(|| Error::Argument(format!("a band is at most {BAND_ROWS} whole rows")))?))
    }

    fn scores(ruby: &Ruby, this: &Self, other: &Self) -> RString {
        ruby.str_from_slice(bytemuck::cast_slice(&this.0.scores(&other.0)))
    }
}

fn lines(ruby: &Ruby, scores: RString, columns: usize, first_row: i64, first_column: i64) -> RString {
    const USUAL_LINE: usize = 24;
    let scores: Vec<f32> = unpack(scores);
    let mut text = Vec::with_capacity(scores.len() * USUAL_LINE);
    write_lines(&mut text, &scores, columns, first_row, first_column);
    ruby.enc_str_new(text, ruby.usascii_encoding())
}

//! `SGC::Native::MadisonSearch#heatmap`.

use std::sync::Arc;

use madison_files::heatmap::{Bins, Captions, draw};
use magnus::block::Proc;
use magnus::{Module, RString, Ruby, TypedData, method};

use super::background;
use super::search::RbSearch;
use crate::support::error::Result;

pub fn init(ruby: &Ruby) -> std::result::Result<(), magnus::Error> {
    RbSearch::class(ruby).define_method("heatmap", method!(heatmap, 3))
}

/// The bytes of a PNG file.
fn heatmap(
    ruby: &Ruby,
    search: &RbSearch,
    (title, x_label, y_label, metric): (String, String, String, String),
    first_number: u32,
    progress: Option<Proc>,
) -> Result<RString> {
    let search = Arc::clone(&search.0);
    let png = background::run(ruby, progress, move |control| {
        let mut bins = Bins::new(search.rows().len(), search.corpus_len());
        search.each_score_band(control, |row, scores| bins.add(row - search.rows().start, scores))?;
        Ok(draw(&bins, &Captions { title, x_label, y_label, metric, first_number }))
    })?;
    Ok(ruby.str_from_slice(&png))
}

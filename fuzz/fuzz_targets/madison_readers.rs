//! Madison's readers, and the reports made from what they read. The first byte chooses the options.

#![no_main]

use std::sync::Arc;

use madison_files::{Format, ReadOptions, Report, Style, read};

libfuzzer_sys::fuzz_target!(|data: &[u8]| {
    let Some((&choice, bytes)) = data.split_first() else { return };
    let bit = |place: u8| (choice >> place) & 1 == 1;
    let name = |name: &str, number: &str| if bit(5) { number.to_owned() } else { name.to_owned() };
    let options = ReadOptions {
        format: [None, Some(Format::Lines), Some(Format::Table), Some(Format::JsonLines)][usize::from(choice & 3)],
        columns: bit(2).then(|| name("name", "2")).into_iter().collect(),
        id: bit(3).then(|| name("id", "1")),
        unquoted: bit(4),
        headless: bit(5),
        delimiter: bit(6).then_some(b';'),
        encoding: bit(7).then(|| "utf-16le".to_owned()),
    };
    let records = match read(bytes, &options) {
        Ok(records) => Arc::new(records),
        Err(error) => return assert!(!error.to_string().is_empty()),
    };

    let places: Vec<usize> = (0..records.texts().len()).collect();
    assert!(records.vectors().is_none_or(|vectors| vectors.len() == places.len()));
    assert!(records.source_without(&places).len() <= records.source_without(&[]).len());
    let matches: Vec<_> = places.iter().map(|&i| (i, i, 1.0)).collect();
    for style in [Style::Table { width: choice.into() }, Style::Delimited(b','), Style::JsonLines] {
        let report = Report::of_matches(style, Arc::clone(&records), Arc::clone(&records));
        assert!(String::from_utf8(report.matches(&matches).unwrap()).is_ok());
    }
});

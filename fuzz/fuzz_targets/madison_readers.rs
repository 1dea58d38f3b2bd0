//! Madison's readers, and the reports made from what they read. The first byte chooses the options.

#![no_main]

use std::sync::Arc;

use madison::Control;
use madison_files::{Column, Format, Layout, Line, ReadOptions, Report, Side, Style, read};

libfuzzer_sys::fuzz_target!(|data: &[u8]| {
    let Some((&choice, bytes)) = data.split_first() else { return };
    let bit = |place: u8| (choice >> place) & 1 == 1;
    let name = |name: &str, number: &str| if bit(5) { number.to_owned() } else { name.to_owned() };
    let options = ReadOptions {
        format: [None, Some(Format::Lines), Some(Format::Table), Some(Format::Json)][usize::from(choice & 3)],
        fields: bit(2).then(|| vec![name("name", "2")]).into_iter().collect(),
        id: bit(3).then(|| name("id", "1")),
        unquoted: bit(4),
        headless: bit(5),
        delimiter: bit(6).then_some(b';'),
        encoding: bit(7).then(|| "utf-16le".to_owned()),
        escaped: bit(6) && bit(3),
        keep: true,
        ..ReadOptions::default()
    };
    let records = match read(bytes, &options, &Control::default()) {
        Ok(records) => Arc::new(records),
        Err(error) => return assert!(!error.to_string().is_empty()),
    };

    assert!(records.vectors().is_none_or(|vectors| vectors.len() == records.len()));
    let odd: Vec<usize> = (1..records.len()).step_by(2).collect();
    records.original().unwrap().copy_without(&odd, |_| std::io::Result::Ok(())).unwrap();
    let lines: Vec<_> = (0..records.len()).map(|i| Line { left: Some(i), right: None, given: Vec::new() }).collect();
    for style in [Style::Table { width: choice.into() }, Style::Delimited(b','), Style::JsonLines] {
        let columns = [Column::Id(Side::Left), Column::Text(Side::Left), Column::Whole(Side::Left)];
        let layout = Layout { style, has_header: true, guards_formulas: true };
        let named = columns.map(|column| (String::new(), column)).to_vec();
        let mut report = Report::new(layout, named, [Arc::clone(&records), Arc::clone(&records)]).unwrap();
        assert!(String::from_utf8(report.lines(&lines).unwrap()).is_ok());
    }
});

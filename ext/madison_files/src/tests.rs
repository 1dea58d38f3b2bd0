use proptest::prelude::*;
use proptest::{collection, sample};

use super::*;

fn options(format: Format, names: bool) -> ReadOptions {
    let columns = if names { vec!["name".into()] } else { Vec::new() };
    ReadOptions { format: Some(format), columns, ..ReadOptions::default() }
}

proptest! {
    #[test]
    fn what_the_csv_crate_writes_is_read_back(
        texts in collection::vec("[ab,;|\t\n\" é]{0,8}", 0..12),
        delimiter in sample::select(b",;|\t".to_vec()),
    ) {
        let mut writer = csv::WriterBuilder::new().delimiter(delimiter).from_writer(Vec::new());
        writer.write_record(["id", "Name"]).unwrap();
        texts.iter().for_each(|text| writer.write_record(["7", text]).unwrap());
        let records = read(&writer.into_inner().unwrap(), &options(Format::Table, true)).unwrap();

        prop_assert_eq!(records.texts().collect::<Vec<_>>(), texts.iter().map(|text| text.trim()).collect::<Vec<_>>());
        let all: Vec<usize> = (0..texts.len()).collect();
        prop_assert_eq!(records.source_without(&all), format!("id{}Name\n", char::from(delimiter)));
    }

    #[test]
    fn any_text_is_read_or_refused_at_one_of_its_lines(
        text in "(name|[a1,;\t\n\n\" {}:é\u{feff}]){0,24}",
        format in sample::select(vec![Format::Table, Format::JsonLines]),
        names: bool,
        headless: bool,
    ) {
        match read(text.as_bytes(), &ReadOptions { headless, ..options(format, names) }) {
            Ok(records) => {
                let all: Vec<usize> = (0..records.texts().len()).collect();
                prop_assert!(records.source_without(&all).len() + all.len() <= text.len());
            }
            Err(error) => prop_assert!(error.line.is_none_or(|line| line <= text.lines().count())),
        }
    }
}

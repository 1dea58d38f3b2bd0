use proptest::prelude::*;
use proptest::{collection, sample};

use madison::Control;

use super::*;

fn options(format: Format, names: bool) -> ReadOptions {
    let fields = if names { vec![vec!["name".into()]] } else { Vec::new() };
    ReadOptions { format: Some(format), fields, keep: true, multiline: true, ..ReadOptions::default() }
}

fn read(bytes: &[u8], options: &ReadOptions) -> Result<Records, ReadError> {
    super::read(bytes, options, &Control::default())
}

fn texts(records: &Records) -> Vec<String> {
    (0..records.len()).map(|record| records.text(record).into_owned()).collect()
}

fn without_any(records: &Records) -> String {
    let (all, mut bytes): (Vec<usize>, _) = ((0..records.len()).collect(), Vec::new());
    records.original().unwrap().copy_without(&all, |piece| std::io::Write::write_all(&mut bytes, piece)).unwrap();
    String::from_utf8(bytes).unwrap()
}

#[test]
fn a_character_or_a_line_end_may_lie_across_two_chunks() {
    for padding in (1 << 16) - 4..(1 << 16) + 6 {
        let long = format!("{}é東", "x".repeat(padding));
        let text = format!("{long}\r\né\r\n");
        let utf16: Vec<u8> = "\u{feff}".encode_utf16().chain(text.encode_utf16()).flat_map(u16::to_le_bytes).collect();
        for bytes in [text.as_bytes(), &utf16] {
            assert_eq!(texts(&read(bytes, &options(Format::Lines, false)).unwrap()), [&long, "é"]);
        }
    }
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

        prop_assert_eq!(self::texts(&records), texts.iter().map(|text| text.trim()).collect::<Vec<_>>());
        prop_assert_eq!(without_any(&records), format!("id{}Name\n", char::from(delimiter)));
    }

    #[test]
    fn any_text_is_read_or_refused_at_one_of_its_lines(
        text in "(name|[a1,;\t\n\n\" {}:é\u{feff}]){0,24}",
        format in sample::select(vec![Format::Table, Format::Json]),
        names: bool,
        headless: bool,
    ) {
        match read(text.as_bytes(), &ReadOptions { headless, ..options(format, names) }) {
            Ok(records) => prop_assert!(without_any(&records).len() + records.len() <= text.len()),
            Err(error) => prop_assert!(error.line.is_none_or(|line| line <= text.lines().count())),
        }
    }
}

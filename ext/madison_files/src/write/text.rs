//! Rows as CSV, TSV or JSON.

use std::borrow::Cow;
use std::collections::HashSet;
use std::io;

use serde_json::Value;

use crate::cell::{Cell, Kind};

pub(super) fn delimited(rows: &[Vec<Cell<'_>>], delimiter: u8, guards_formulas: bool) -> io::Result<Vec<u8>> {
    let mut writer = csv::WriterBuilder::new().delimiter(delimiter).from_writer(Vec::new());
    for row in rows {
        for cell in row {
            let text = if guards_formulas { inert(cell.plain()) } else { cell.plain().into() };
            writer.write_field(text.as_bytes())?;
        }
        writer.write_record(None::<&[u8]>)?;
    }
    writer.into_inner().map_err(|error| error.into_error())
}

/// The text, behind an apostrophe if a spreadsheet would take it for a formula. A negative number is left alone.
fn inert(text: &str) -> Cow<'_, str> {
    let is_number = text.starts_with('-') && text.parse::<f64>().is_ok_and(f64::is_finite);
    let is_formula = text.trim_start().starts_with(['=', '+', '-', '@']) || text.starts_with(['\t', '\r']);
    if is_formula && !is_number { format!("'{text}").into() } else { text.into() }
}

/// Each name as a JSON string. One that comes again gets a number, so that no value hides another.
pub(super) fn keys(names: &[String]) -> Vec<String> {
    let mut taken = HashSet::new();
    let key = |name: &String| {
        let mut numbered = (2..).map(|number| format!("{name}_{number}"));
        let mut key = name.clone();
        while !taken.insert(key.clone()) {
            key = numbered.find(|key| !names.contains(key)).unwrap_or_default();
        }
        Value::from(key).to_string()
    };
    names.iter().map(key).collect()
}

pub(super) fn object(keys: &[String], row: &[Cell<'_>]) -> String {
    let member = |(key, cell): (&String, &Cell<'_>)| match cell.kind {
        Kind::Missing => None,
        Kind::Text | Kind::Date => Some(format!("{key}:{}", Value::from(&*cell.text))),
        Kind::Number if cell.text.ends_with("inf") => Some(format!("{key}:null")),
        Kind::Number | Kind::Json => Some(format!("{key}:{}", cell.text)),
    };
    format!("{{{}}}", keys.iter().zip(row).filter_map(member).collect::<Vec<_>>().join(","))
}

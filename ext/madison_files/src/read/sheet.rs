//! One sheet of an Excel workbook, row by row.

use std::fs::File;
use std::io::{BufReader, Write};

use calamine::{DataRef, ExcelDateTime, Reader, SheetType, SheetVisible, Xlsx, XlsxError};
use madison::Control;

use super::header::{self, Header};
use super::names::find_name;
use super::table::Table;
use crate::cell::{Cell, Kind};
use crate::error::{Problem, ReadError};
use crate::options::{MAX_RECORD_BYTES, ReadOptions};
use crate::original::{self, Form};
use crate::records::{Collector, Records};
use crate::rows::Row;

/// Excel's last column.
const MOST_COLUMNS: usize = 1 << 14;

pub(super) fn read(file: File, options: &ReadOptions, control: &Control) -> Result<Records, ReadError> {
    let mut workbook = Xlsx::new(BufReader::new(file)).map_err(not_a_workbook)?;
    let mut records = Collector::new(options);
    records.form = Form::Sheet;
    let name = choose(&workbook, options.sheet.as_deref(), &mut records.notes)?;
    let mut cells = workbook.worksheet_cells_reader(&name).map_err(not_a_workbook)?;
    let (mut copy, mut offset) = (options.keep.then(original::scratch), 0);

    let mut waiting = cells.next_cell().map_err(not_a_workbook)?;
    let mut next_row = || -> Result<Option<Row>, ReadError> {
        control.check()?;
        let Some(number) = waiting.as_ref().map(|cell| cell.get_position().0) else { return Ok(None) };
        let (mut row, mut kinds) = (Row { line: number as usize + 1, ..Row::default() }, Vec::new());
        while let Some(found) = waiting.take_if(|cell| cell.get_position().0 == number) {
            let (column, cell) = (found.get_position().1 as usize, cell_of(found.get_value()));
            if !(kinds.len()..MOST_COLUMNS).contains(&column) {
                return Err(Problem::NotWorkbook("its cells are out of order".into()).at(row.line));
            }
            if row.cells.as_slice().len() + cell.text.len() > MAX_RECORD_BYTES {
                return Err(Problem::TooLarge.at(row.line));
            }
            if cell.kind != Kind::Missing {
                (kinds.len()..column).for_each(|_| row.cells.push_field(""));
                row.cells.push_field(&cell.text.replace("\r\n", "\n"));
                kinds.resize(column, Kind::Missing);
                kinds.push(cell.kind);
            }
            waiting = cells.next_cell().map_err(not_a_workbook)?;
        }
        if let Some(copy) = &mut copy {
            let spelled = original::spell_row(&row, &kinds);
            copy.write_all(&spelled).map_err(Problem::Scratch)?;
            row.span = offset..offset + spelled.len() as u64;
            offset = row.span.end;
        }
        Ok(Some(row))
    };

    let mut sample = Vec::new();
    while sample.len() < header::SAMPLE
        && let Some(row) = next_row()?
    {
        sample.extend(Some(row).filter(|row| row.width() > 0));
    }
    if let Some(header) = Header::among(&sample, options) {
        let first = header.row.line + usize::from(!options.headless);
        let mut table = Table::new(header, options, &mut records)?;
        sample.iter().filter(|row| row.line >= first).try_for_each(|row| table.add(row, &mut records))?;
        while let Some(row) = next_row()? {
            if row.width() > 0 {
                table.add(&row, &mut records)?;
            }
        }
        table.finish(&mut records);
    }
    Ok(records.finish(copy))
}

/// The sheet that is named, or else the first that Excel shows.
fn choose(workbook: &Xlsx<BufReader<File>>, wanted: Option<&str>, notes: &mut Vec<String>) -> Result<String, Problem> {
    let sheets: Vec<_> = workbook.sheets_metadata().iter().filter(|sheet| sheet.typ == SheetType::WorkSheet).collect();
    let names: Vec<String> = sheets.iter().map(|sheet| sheet.name.clone()).collect();
    if let Some(name) = wanted {
        let numbered = || name.parse::<usize>().ok()?.checked_sub(1);
        let place = find_name(names.iter().map(String::as_str), name)?.or_else(numbered);
        let found = place.and_then(|place| names.get(place).cloned());
        return found.ok_or_else(|| Problem::NoSuchSheet { name: name.to_owned(), names });
    }
    let mut shown = sheets.iter().filter(|sheet| sheet.visible == SheetVisible::Visible);
    let first = shown.next().ok_or_else(|| Problem::NotWorkbook("it shows no sheet".into()))?;
    if shown.next().is_some() {
        notes.push(format!("reading the sheet {:?}; --sheet chooses another", first.name));
    }
    Ok(first.name.clone())
}

fn cell_of<'a>(value: &'a DataRef<'_>) -> Cell<'a> {
    match value {
        DataRef::Empty => Cell::MISSING,
        DataRef::SharedString(text) => Cell::new(Kind::Text, *text),
        DataRef::String(text) | DataRef::DateTimeIso(text) | DataRef::DurationIso(text) => Cell::new(Kind::Text, text),
        DataRef::Int(number) => Cell::new(Kind::Number, number.to_string()),
        DataRef::Float(number) if number.is_finite() => Cell::new(Kind::Number, number.to_string()),
        DataRef::Float(number) => Cell::new(Kind::Text, number.to_string()),
        DataRef::Bool(truth) => Cell::new(Kind::Json, truth.to_string()),
        DataRef::DateTime(moment) => date(moment),
        DataRef::Error(error) => Cell::new(Kind::Text, error.to_string()),
    }
}

/// Excel counts days, up to the end of the year 9999.
fn date(moment: &ExcelDateTime) -> Cell<'static> {
    let days = moment.as_f64();
    if !(0.0..2_958_466.0).contains(&days) {
        return Cell::new(Kind::Text, days.to_string());
    }
    if moment.is_duration() || days < 1.0 {
        let seconds = (days * 86_400.0).round() as u64;
        return Cell::new(Kind::Text, format!("{:02}:{:02}:{:02}", seconds / 3600, seconds / 60 % 60, seconds % 60));
    }
    let (year, month, day, hour, minute, second, _) = moment.to_ymd_hms_milli();
    let time = if days.fract() == 0.0 { String::new() } else { format!(" {hour:02}:{minute:02}:{second:02}") };
    Cell::new(Kind::Date, format!("{year:04}-{month:02}-{day:02}{time}"))
}

fn not_a_workbook(error: XlsxError) -> Problem {
    Problem::NotWorkbook(error.to_string())
}

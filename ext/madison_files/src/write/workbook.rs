//! Rows as an Excel workbook of one sheet, in which no text is a formula or a number.

use rust_xlsxwriter::{ExcelDateTime, Format, Workbook, Worksheet, XlsxError};

use super::style::WriteError;
use crate::cell::{Cell, Kind};

/// Excel keeps no more digits of a number.
const DIGITS: usize = 15;

#[derive(Default)]
pub(super) struct Sheet {
    sheet: Worksheet,
    rows: u32,
}

impl Sheet {
    pub fn push(&mut self, row: &[Cell<'_>]) -> Result<(), WriteError> {
        for (column, cell) in row.iter().enumerate().filter(|(_, cell)| !cell.plain().is_empty()) {
            self.write(column.try_into().unwrap_or(u16::MAX), cell).map_err(|error| match error {
                XlsxError::RowColumnLimitError => WriteError::SheetIsFull,
                XlsxError::MaxStringLengthExceeded => WriteError::CellIsFull(self.rows + 1),
                error => error.into(),
            })?;
        }
        self.rows += 1;
        Ok(())
    }

    fn write(&mut self, column: u16, cell: &Cell<'_>) -> Result<(), XlsxError> {
        let (row, text) = (self.rows, &*cell.text);
        let is_long = text.len() > DIGITS && !text.contains(['.', 'e', 'E']);
        if cell.kind == Kind::Number
            && let Some(number) = text.parse::<f64>().ok().filter(|number| number.is_finite() && !is_long)
        {
            self.sheet.write_number(row, column, number)?;
        } else if cell.kind == Kind::Date
            && let Ok(date) = ExcelDateTime::parse_from_str(text)
        {
            let shown =
                Format::new().set_num_format(if text.contains(':') { "yyyy-mm-dd hh:mm:ss" } else { "yyyy-mm-dd" });
            self.sheet.write_datetime_with_format(row, column, date, &shown)?;
        } else if cell.kind == Kind::Json
            && let Ok(truth) = text.parse()
        {
            self.sheet.write_boolean(row, column, truth)?;
        } else {
            self.sheet.write_string(row, column, text)?;
        }
        Ok(())
    }

    pub fn finish(mut self) -> Result<Vec<u8>, WriteError> {
        const WIDEST_PIXELS: u32 = 400;
        self.sheet.set_autofit_max_width(WIDEST_PIXELS).set_autofit_max_row(200).autofit();
        let mut workbook = Workbook::new();
        workbook.push_worksheet(self.sheet);
        Ok(workbook.save_to_buffer()?)
    }
}

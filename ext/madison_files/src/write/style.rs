//! The forms that a report can take, and what can go wrong in writing one.

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Style {
    /// Aligned columns, cut to fit this many characters.
    Table {
        width: usize,
    },
    /// CSV or TSV.
    Delimited(u8),
    JsonLines,
    JsonArray,
    Workbook,
}

#[derive(Clone, Copy, Debug)]
pub struct Layout {
    pub style: Style,
    /// Whether the names of the columns come first.
    pub has_header: bool,
    /// Whether delimited text that a spreadsheet would run as a formula gets an apostrophe.
    pub guards_formulas: bool,
}

#[derive(Debug, thiserror::Error)]
pub enum WriteError {
    #[error("a result names a record that the file lacks")]
    NoRecord,
    #[error(
        "the records have more than {0} different keys, which is too many for columns; keep them in their own format"
    )]
    TooManyColumns(usize),
    #[error("a sheet holds at most 1,048,576 rows of 16,384 columns; write .csv or .csv.gz instead")]
    SheetIsFull,
    #[error("row {0} has a text of more than the 32,767 characters that a cell holds; write .csv or .jsonl instead")]
    CellIsFull(u32),
    #[error("the workbook could not be made: {0}")]
    Workbook(#[from] rust_xlsxwriter::XlsxError),
    #[error("the temporary copy of the input could not be read: {0}")]
    Io(#[from] std::io::Error),
}

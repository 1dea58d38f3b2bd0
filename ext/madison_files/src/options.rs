//! What the user has said about a file.

/// The size of the largest record that is read, in bytes of UTF-8.
pub const MAX_RECORD_BYTES: usize = 4 << 20;

/// How text is cut into records.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Format {
    /// One text a line.
    Lines,
    /// CSV and TSV, with any of the usual delimiters.
    Table,
    /// One JSON value a line, or one array of them.
    Json,
}

#[derive(Clone, Debug, Default)]
pub struct ReadOptions {
    /// Left out, text is lines unless a column or an id is named.
    pub format: Option<Format>,
    /// For each text that is scored, the columns that it joins. A table's may be given by number, from 1.
    pub fields: Vec<Vec<String>>,
    /// Further columns to read, which are not scored.
    pub same: Vec<String>,
    /// The column that identifies a record. Left out, records are numbered from 1.
    pub id: Option<String>,
    pub encoding: Option<String>,
    /// A workbook's sheet, by its name or its number from 1.
    pub sheet: Option<String>,
    /// A table's delimiter, where the header does not show it.
    pub delimiter: Option<u8>,
    /// The table's first row is already a record.
    pub headless: bool,
    /// The table's quotation marks are ordinary characters.
    pub unquoted: bool,
    /// Inside quotation marks, a backslash makes the next character an ordinary one.
    pub escaped: bool,
    /// A quoted cell may hold lines that look like rows.
    pub multiline: bool,
    /// Keep the whole records, in a temporary file if they are many.
    pub keep: bool,
}

impl ReadOptions {
    /// Every column that is named.
    pub(crate) fn names(&self) -> impl Iterator<Item = &String> {
        self.fields.iter().flatten().chain(&self.same).chain(&self.id)
    }

    pub(crate) fn names_columns(&self) -> bool {
        self.names().next().is_some()
    }
}

//! The command's results as text.

use std::borrow::Cow;
use std::sync::Arc;

use serde_json::Value;

use super::records::Record;
use super::{Records, terminal};

/// The form of a report.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Style {
    /// Aligned columns, cut to fit this many characters.
    Table {
        width: usize,
    },
    /// CSV or TSV.
    Delimited(u8),
    JsonLines,
}

const MATCH_COLUMNS: [&str; 5] = ["id", "text", "match_id", "match_text", "score"];
const GROUP_COLUMNS: [&str; 3] = ["group", "id", "text"];
const GROUP_COLUMNS_OF_TWO_FILES: [&str; 4] = ["group", "file", "id", "text"];

enum Cell<'a> {
    Id(&'a Value),
    Text(&'a str),
    Number(String),
}

/// Formats results a batch at a time, so that they can be streamed.
pub struct Report {
    style: Style,
    names: &'static [&'static str],
    /// For a table. They depend on the records alone, and so hold for every batch.
    widths: Vec<usize>,
    left: Arc<Records>,
    right: Arc<Records>,
}

impl Report {
    /// A report of records in `left` and the records in `right` that they match.
    pub fn of_matches(style: Style, left: Arc<Records>, right: Arc<Records>) -> Self {
        let widths = table_widths(style, &MATCH_COLUMNS, &[1, 3], || [widths(&left), widths(&right)].concat());
        Self { style, names: &MATCH_COLUMNS, widths, left, right }
    }

    /// A report of numbered groups of records.
    pub fn of_groups(style: Style, records: Arc<Records>) -> Self {
        let digits = records.list.len().to_string().len();
        let widths = table_widths(style, &GROUP_COLUMNS, &[2], || [&[digits][..], &widths(&records)].concat());
        Self { style, names: &GROUP_COLUMNS, widths, left: records, right: Arc::default() }
    }

    /// The same for two files, whose records are counted as one list. A column says 1 or 2 for the file.
    pub fn of_joint_groups(style: Style, left: Arc<Records>, right: Arc<Records>) -> Self {
        let names = &GROUP_COLUMNS_OF_TWO_FILES;
        let content = || {
            let ([id, text], [other_id, other_text]) = (widths(&left), widths(&right));
            vec![(left.list.len() + right.list.len()).to_string().len(), 1, id.max(other_id), text.max(other_text)]
        };
        Self { style, names, widths: table_widths(style, names, &[3], content), left, right }
    }

    /// What comes before the first result.
    pub fn heading(&self) -> Vec<u8> {
        let names = [self.names.iter().map(|name| Cell::Text(name)).collect()];
        match self.style {
            Style::Table { .. } => [self.format(&names), terminal::rule(&self.widths).into_bytes()].concat(),
            Style::Delimited(_) => self.format(&names),
            Style::JsonLines => Vec::new(),
        }
    }

    /// A line for each `(i, j, score)`; `None` if there is no such record.
    pub fn matches(&self, matches: &[(usize, usize, f64)]) -> Option<Vec<u8>> {
        let row = |&(i, j, score): &(usize, usize, f64)| {
            let cells = cells(self.left.list.get(i)?).into_iter().chain(cells(self.right.list.get(j)?));
            Some(cells.chain([Cell::Number(self.score(score))]).collect())
        };
        Some(self.format(&matches.iter().map(row).collect::<Option<Vec<_>>>()?))
    }

    /// A line for each `(group, i)`; `None` if there is no such record.
    pub fn members(&self, members: &[(usize, usize)]) -> Option<Vec<u8>> {
        let row = |&(group, i): &(usize, usize)| {
            let (file, record) = match i.checked_sub(self.left.list.len()) {
                None => (1, &self.left.list[i]),
                Some(j) => (2, self.right.list.get(j)?),
            };
            let numbers = [group, file].map(|number| Cell::Number(number.to_string()));
            Some(numbers.into_iter().take(self.names.len() - 2).chain(cells(record)).collect())
        };
        Some(self.format(&members.iter().map(row).collect::<Option<Vec<_>>>()?))
    }

    /// Scores are good to about five digits, so more would show noise. Dot products can be of any size.
    fn score(&self, score: f64) -> String {
        match score.abs() {
            0.001..1e6 => format!("{score:.4}"),
            f64::INFINITY if self.style == Style::JsonLines => "null".to_owned(),
            _ => format!("{score:.3e}"),
        }
    }

    fn format(&self, rows: &[Vec<Cell>]) -> Vec<u8> {
        match self.style {
            Style::Table { .. } => {
                let line = |row: &Vec<Cell>| terminal::line(row.iter().map(Cell::plain), &self.widths).into_bytes();
                rows.iter().flat_map(line).collect()
            }
            Style::Delimited(delimiter) => delimited(rows, delimiter).expect("writing to memory cannot fail"),
            Style::JsonLines => rows.iter().flat_map(|row| json_line(self.names, row).into_bytes()).collect(),
        }
    }
}

impl Cell<'_> {
    fn plain(&self) -> Cow<'_, str> {
        match self {
            Cell::Id(Value::String(text)) | Cell::Number(text) => text.into(),
            Cell::Id(number) => number.to_string().into(),
            Cell::Text(text) => (*text).into(),
        }
    }

    /// The text, behind an apostrophe if a spreadsheet would take it for a formula. A negative number is left alone.
    fn inert(&self) -> Cow<'_, str> {
        let text = self.plain();
        let is_number = text.starts_with('-') && text.parse::<f64>().is_ok_and(f64::is_finite);
        let is_formula = text.trim_start().starts_with(['=', '+', '-', '@']) || text.starts_with(['\t', '\r']);
        if is_formula && !is_number { format!("'{text}").into() } else { text }
    }
}

fn cells(record: &Record) -> [Cell<'_>; 2] {
    [Cell::Id(&record.id), Cell::Text(&record.text)]
}

/// The widths of the widest id and the widest text.
fn widths(records: &Records) -> [usize; 2] {
    let widen = |[id, text]: [usize; 2], record| {
        let [this_id, this_text] = cells(record).map(|cell| terminal::width(&cell.plain()));
        [id.max(this_id), text.max(this_text)]
    };
    records.list.iter().fold([0, 0], widen)
}

fn table_widths(style: Style, names: &[&str], texts: &[usize], content: impl Fn() -> Vec<usize>) -> Vec<usize> {
    const SCORE: usize = "0.0000".len();
    let Style::Table { width } = style else { return Vec::new() };
    let content = content().into_iter().chain([SCORE]);
    terminal::fit(names.iter().zip(content).map(|(name, content)| content.max(name.len())).collect(), texts, width)
}

fn delimited(rows: &[Vec<Cell>], delimiter: u8) -> csv::Result<Vec<u8>> {
    let mut bytes = Vec::new();
    let mut writer = csv::WriterBuilder::new().delimiter(delimiter).from_writer(&mut bytes);
    for row in rows {
        row.iter().try_for_each(|cell| writer.write_field(cell.inert().as_bytes()))?;
        writer.write_record(None::<&[u8]>)?;
    }
    writer.flush()?;
    drop(writer);
    Ok(bytes)
}

fn json_line(names: &[&str], row: &[Cell]) -> String {
    let field = |(name, cell): (&&str, &Cell)| match cell {
        Cell::Id(id) => format!("\"{name}\":{id}"),
        Cell::Text(text) => format!("\"{name}\":{}", Value::from(*text)),
        Cell::Number(number) => format!("\"{name}\":{number}"),
    };
    format!("{{{}}}\n", names.iter().zip(row).map(field).collect::<Vec<_>>().join(","))
}

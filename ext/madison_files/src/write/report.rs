//! Lines of results, whose columns come from the records of one or two files.

use std::sync::Arc;

use super::style::{Layout, Style, WriteError};
use super::workbook::Sheet;
use super::{terminal, text};
use crate::cell::{Cell, Kind};
use crate::records::Records;

const MOST_COLUMNS: usize = 1 << 14;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Side {
    Left,
    Right,
    /// Whichever record a line has.
    Either,
}

#[derive(Clone, Copy, Debug)]
pub enum Column {
    Id(Side),
    Text(Side),
    /// Every column of the left file or the right one. The name goes in front of theirs.
    Whole(Side),
    /// The next of a line's own values. A terminal gives it this width, or less if it is prose.
    Given {
        width: usize,
        is_prose: bool,
    },
}

pub enum Given {
    Nothing,
    Count(i64),
    Score(f64),
    Text(String),
}

pub struct Line {
    pub left: Option<usize>,
    pub right: Option<usize>,
    pub given: Vec<Given>,
}

/// Formats results a batch at a time, so that they can be streamed.
pub struct Report {
    layout: Layout,
    columns: Vec<Column>,
    files: [Arc<Records>; 2],
    names: Vec<String>,
    keys: Vec<String>,
    /// For a table. They depend on the records alone, and so hold for every batch.
    widths: Vec<usize>,
    sheet: Sheet,
    written: usize,
}

impl Report {
    pub fn new(layout: Layout, named: Vec<(String, Column)>, files: [Arc<Records>; 2]) -> Result<Self, WriteError> {
        let columns = named.iter().map(|(_, column)| *column).collect();
        let (names, keys, widths) = Default::default();
        let mut report = Self { layout, columns, files, names, keys, widths, sheet: Sheet::default(), written: 0 };
        for (name, column) in named {
            let names = match column {
                Column::Whole(side) => report.names_of(side).iter().map(|own| format!("{name}{own}")).collect(),
                _ => vec![name],
            };
            report.names.extend(names);
        }
        if report.names.len() > MOST_COLUMNS {
            return Err(WriteError::TooManyColumns(MOST_COLUMNS));
        }
        match layout.style {
            Style::Table { width } => report.widths = report.fitted_widths(width)?,
            Style::JsonLines | Style::JsonArray => report.keys = text::keys(&report.names),
            Style::Delimited(_) | Style::Workbook => {}
        }
        Ok(report)
    }

    /// What comes before the first result.
    pub fn heading(&mut self) -> Result<Vec<u8>, WriteError> {
        let names = [self.names.iter().map(|name| Cell::new(Kind::Text, name.clone())).collect()];
        match self.layout.style {
            Style::JsonArray => Ok(b"[".into()),
            Style::Table { .. } => Ok([self.format(&names)?, terminal::rule(&self.widths).into_bytes()].concat()),
            Style::Delimited(_) | Style::Workbook if self.layout.has_header && !self.names.is_empty() => {
                self.format(&names)
            }
            _ => Ok(Vec::new()),
        }
    }

    pub fn lines(&mut self, lines: &[Line]) -> Result<Vec<u8>, WriteError> {
        let (files, columns) = (self.files.clone(), self.columns.clone());
        let rows = lines.iter().map(|line| row(&files, &columns, line)).collect::<Result<Vec<_>, _>>()?;
        self.format(&rows)
    }

    /// What comes after the last result. A workbook comes whole.
    pub fn ending(&mut self) -> Result<Vec<u8>, WriteError> {
        match self.layout.style {
            Style::JsonArray => Ok(b"\n]\n".into()),
            Style::Workbook => std::mem::take(&mut self.sheet).finish(),
            _ => Ok(Vec::new()),
        }
    }

    fn format(&mut self, rows: &[Vec<Cell<'_>>]) -> Result<Vec<u8>, WriteError> {
        if let Style::Delimited(delimiter) = self.layout.style {
            return Ok(text::delimited(rows, delimiter, self.layout.guards_formulas)?);
        }
        let mut out = String::new();
        for row in rows {
            match self.layout.style {
                Style::Workbook => self.sheet.push(row)?,
                Style::JsonLines => out.extend([&text::object(&self.keys, row), "\n"]),
                Style::JsonArray => {
                    out.extend([if self.written == 0 { "\n  " } else { ",\n  " }, &text::object(&self.keys, row)]);
                }
                _ => out.push_str(&terminal::line(row.iter().map(|cell| cell.plain().into()), &self.widths)),
            }
            self.written += 1;
        }
        Ok(out.into_bytes())
    }

    fn names_of(&self, side: Side) -> &[String] {
        self.files[usize::from(side == Side::Right)].original().map_or(&[], |original| original.names())
    }

    fn fitted_widths(&self, total: usize) -> Result<Vec<usize>, WriteError> {
        /// Whole records are slow to fetch, so only the first are measured.
        const MEASURED: usize = 1000;
        let (mut widths, mut flexible) = (Vec::new(), Vec::new());
        for &column in &self.columns {
            let first = widths.len();
            match column {
                Column::Given { width, .. } => widths.push(width),
                Column::Id(side) => widths.push(self.widest(side, |file, i| terminal::width(&file.id_cell(i).text))),
                Column::Text(side) => widths.push(self.widest(side, |file, i| terminal::width(&file.text(i)))),
                Column::Whole(side) => {
                    widths.resize(first + self.names_of(side).len(), 0);
                    let file = &self.files[usize::from(side == Side::Right)];
                    for record in 0..file.len().min(MEASURED) {
                        for (width, cell) in widths[first..].iter_mut().zip(whole(file, Some(record))?) {
                            *width = terminal::width(cell.plain()).max(*width);
                        }
                    }
                }
            }
            if !matches!(column, Column::Id(_) | Column::Given { is_prose: false, .. }) {
                flexible.extend(first..widths.len());
            }
        }
        let widths = widths.iter().zip(&self.names).map(|(&width, name)| width.max(terminal::width(name))).collect();
        Ok(terminal::fit(widths, &flexible, total))
    }

    fn widest(&self, side: Side, width: impl Fn(&Records, usize) -> usize) -> usize {
        let files = match side {
            Side::Left => &self.files[..1],
            Side::Right => &self.files[1..],
            Side::Either => &self.files[..],
        };
        files.iter().filter_map(|file| (0..file.len()).map(|record| width(file, record)).max()).max().unwrap_or(0)
    }
}

fn row<'a>(files: &'a [Arc<Records>; 2], columns: &[Column], line: &'a Line) -> Result<Vec<Cell<'a>>, WriteError> {
    let places = [line.left, line.right];
    if places.iter().zip(files).any(|(place, file)| place.is_some_and(|place| place >= file.len())) {
        return Err(WriteError::NoRecord);
    }
    let of = |side| {
        let file = usize::from(side == Side::Right || (side == Side::Either && line.left.is_none()));
        (&*files[file], places[file])
    };
    let nothing = || Cell::new(Kind::Json, "null");
    let (mut cells, mut given) = (Vec::new(), line.given.iter());
    for &column in columns {
        match column {
            Column::Id(side) => cells.push(of(side).1.map_or_else(nothing, |i| of(side).0.id_cell(i))),
            Column::Text(side) => {
                cells.push(of(side).1.map_or_else(nothing, |i| Cell::new(Kind::Text, of(side).0.text(i))))
            }
            Column::Whole(side) => cells.extend(whole(of(side).0, of(side).1)?),
            Column::Given { .. } => cells.push(match given.next() {
                None | Some(Given::Nothing) => nothing(),
                Some(Given::Count(count)) => Cell::new(Kind::Number, count.to_string()),
                Some(Given::Score(score)) => Cell::new(Kind::Number, spell_score(*score)),
                Some(Given::Text(text)) => Cell::new(Kind::Text, text),
            }),
        }
    }
    Ok(cells)
}

fn whole(file: &Records, record: Option<usize>) -> Result<Vec<Cell<'static>>, WriteError> {
    let original = file.original().ok_or(WriteError::NoRecord)?;
    let nothing = || Ok(original.names().iter().map(|_| Cell::MISSING).collect());
    Ok(record.map_or_else(nothing, |record| original.cells(record))?)
}

/// Scores are good to about five digits, so more would show noise. Dot products can be of any size.
fn spell_score(score: f64) -> String {
    if score == 0.0 || (0.001..1e6).contains(&score.abs()) { format!("{score:.4}") } else { format!("{score:.3e}") }
}

//! Finds a table's delimiter and its header, which may have titles above it.

use std::cmp::Reverse;

use super::names::{find_name, fold};
use crate::error::{Problem, excerpt};
use crate::options::ReadOptions;
use crate::rows::{Cutter, Row};
use crate::source::Source;

const DELIMITERS: [u8; 4] = *b",\t;|";

/// How many rows are looked at.
pub(super) const SAMPLE: usize = 200;

pub(super) struct Header {
    /// The first record, in a table without a header.
    pub row: Row,
    pub width: usize,
    /// Whether anything above it is passed over.
    pub has_title: bool,
    pub headless: bool,
}

/// How well a delimiter explains a file. Earlier fields count for more.
#[derive(PartialEq, Eq, PartialOrd, Ord)]
struct Fit {
    has_the_names: bool,
    has_columns: bool,
    rows_as_long_as_the_header: usize,
    width: usize,
}

impl Header {
    /// The header and the delimiter, from the start of a file; `None` if there is nothing in it.
    pub fn in_text(head: &str, options: &ReadOptions) -> Option<(Self, u8)> {
        let with_delimiter = |delimiter| {
            let (mut cutter, mut source) = (Cutter::new(delimiter, options), Source::of(head.to_owned()));
            let (mut sample, mut row) = (Vec::new(), Row::default());
            // What is wrong with a row is reported when it is read in earnest.
            while sample.len() < SAMPLE && cutter.next(&mut source, &mut row).unwrap_or(false) {
                sample.extend((row.width() > 0).then(|| row.clone()));
            }
            Self::fit(&sample, options).map(|(fit, header)| (fit, header, delimiter))
        };
        let delimiters = options.delimiter.filter(u8::is_ascii).map_or(DELIMITERS.to_vec(), |given| vec![given]);
        // `min_by` keeps the first of equals, and so the commonest delimiter.
        let best = delimiters.into_iter().filter_map(with_delimiter).min_by(|a, b| b.0.cmp(&a.0));
        best.map(|(_, header, delimiter)| (header, delimiter))
    }

    /// The header among the first rows that are not empty.
    pub fn among(sample: &[Row], options: &ReadOptions) -> Option<Self> {
        Self::fit(sample, options).map(|(_, header)| header)
    }

    fn fit(sample: &[Row], options: &ReadOptions) -> Option<(Fit, Self)> {
        let widths: Vec<usize> = sample.iter().map(Row::width).collect();
        let usual = *widths.iter().max_by_key(|&&width| (widths.iter().filter(|&&w| w == width).count(), width))?;

        let by_shape = widths.iter().position(|&width| width >= usual)?;
        let by_names = if options.headless { None } else { named_row(sample, usual, options) };
        let index = if options.headless { 0 } else { by_names.map_or(by_shape, |(index, _)| index) };
        let row = sample[index].clone();
        let alike = sample[index..].iter().filter(|other| other.cells.len() == row.cells.len()).count();
        let fit = Fit {
            has_the_names: by_names.is_some_and(|(_, all)| all),
            // A comma in a few rows of a single column does not make two columns.
            has_columns: widths[index] > 1 || (options.headless && usual > 1),
            rows_as_long_as_the_header: alike,
            width: widths[index],
        };
        // Columns at the right may have no name, as long as the header has cells for them.
        let width = match options.headless {
            _ if usual == 1 && widths[index] == 1 => 1,
            true => row.cells.len().max(usual),
            false => row.cells.len(),
        };
        Some((fit, Self { row, width, has_title: index > 0, headless: options.headless }))
    }

    /// The place of a column given by its name or, failing that, by its number from 1.
    pub fn column(&self, name: &str) -> Result<usize, Problem> {
        let named = if self.headless { None } else { find_name(self.row.cells.iter(), name)? };
        let numbered = || name.parse::<usize>().ok()?.checked_sub(1).filter(|&place| place < self.row.cells.len());
        named
            .or_else(numbered)
            .ok_or_else(|| Problem::NoSuchColumn { name: name.to_owned(), names: self.names(self.row.width()) })
    }

    /// The column to compare when the user has named none: the only one that is not `taken` for something else.
    pub fn only_column(&self, taken: &[usize], notes: &mut Vec<String>) -> Result<usize, Problem> {
        let others: Vec<usize> = (0..self.row.width()).filter(|place| !taken.contains(place)).collect();
        let [only] = others[..] else { return Err(Problem::WhichColumn(self.names(self.row.width()))) };
        if !self.headless {
            let name = excerpt(self.row.cell(only));
            notes.push(format!("comparing the column {name:?}; give --no-header if that is a record"));
        }
        Ok(only)
    }

    /// Joined exports repeat their header.
    pub fn is_repeated_by(&self, row: &Row) -> bool {
        !self.headless
            && row.width() == self.row.width()
            && (0..row.width()).all(|column| row.cell(column) == self.row.cell(column))
    }

    /// Of the first `width` columns.
    pub fn names(&self, width: usize) -> Vec<String> {
        let name = |place: usize| if self.headless { (place + 1).to_string() } else { self.row.cell(place).to_owned() };
        (0..width).map(name).collect()
    }
}

/// The row that holds the most of the names that the user gave, and whether it holds them all. A title such as
/// "Products" may equal a column's name, so among equals a row as wide as the table comes first.
fn named_row(sample: &[Row], usual_width: usize, options: &ReadOptions) -> Option<(usize, bool)> {
    let is_name = |name: &&String| name.parse::<usize>().is_err();
    let names: Vec<String> = options.names().filter(is_name).map(|n| fold(n)).collect();
    let ranked = sample.iter().enumerate().map(|(index, row)| {
        let cells: Vec<String> = row.cells.iter().map(fold).collect();
        (names.iter().filter(|name| cells.contains(name)).count(), row.width() >= usual_width, Reverse(index))
    });
    let (held, _, Reverse(index)) = ranked.max().filter(|(held, ..)| *held > 0)?;
    Some((index, held == names.len()))
}

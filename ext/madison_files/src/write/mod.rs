//! The command's results, as text or as a workbook.

mod report;
mod style;
mod terminal;
mod text;
mod workbook;

pub use self::report::{Column, Given, Line, Report, Side};
pub use self::style::{Layout, Style, WriteError};

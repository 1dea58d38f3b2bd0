//! `SGC::Native::MadisonReport`: what the `madison` command writes.

use std::sync::{Arc, Mutex, PoisonError};

use madison_files::{Column, Given, Layout, Line, Report, Side, Style, WriteError};
use magnus::value::ReprValue;
use magnus::{Class, Float, Module, Object, RArray, RString, Ruby, TryConvert, Value, function, method};
use sgc_cuda::Error;

use super::records::RbRecords;
use super::{background, failure};
use crate::support::classes;
use crate::support::error::Result;
use crate::support::options::Options;

#[magnus::wrap(class = "SGC::Native::MadisonReport", free_immediately)]
struct RbReport(Arc<Mutex<Report>>);

pub fn init(ruby: &Ruby) -> std::result::Result<(), magnus::Error> {
    let class = classes::wrapping::<RbReport>(ruby, "MadisonReport")?;
    class.undef_default_alloc_func();
    class.define_singleton_method("build", function!(RbReport::build, 3))?;
    class.define_method("heading", method!(|ruby: &Ruby, this: &RbReport| this.text(ruby, Report::heading), 0))?;
    class.define_method("lines", method!(RbReport::lines, 1))?;
    class.define_method("ending", method!(RbReport::ending, 0))?;
    Ok(())
}

impl RbReport {
    /// Each of `columns:` is a name, what the column holds, and its side or its width.
    fn build(ruby: &Ruby, left: &RbRecords, right: &RbRecords, options: Options) -> Result<Self> {
        let style = match options.get::<String>("format")?.as_str() {
            "table" => Style::Table { width: options.get::<u16>("width")?.into() },
            "jsonl" => Style::JsonLines,
            "json" => Style::JsonArray,
            "xlsx" => Style::Workbook,
            _ => Style::Delimited(options.get("delimiter")?),
        };
        let layout = Layout { style, has_header: options.get("header")?, guards_formulas: options.get("apostrophe")? };
        let columns: Vec<(String, String, u8)> = options.get("columns")?;
        let columns = columns.into_iter().map(|(name, kind, number)| Ok((name, column(&kind, number)?)));
        let report = Report::new(layout, columns.collect::<Result<_>>()?, [Arc::clone(&left.0), Arc::clone(&right.0)]);
        Ok(Self(Arc::new(Mutex::new(report.map_err(|error| failure(ruby, error.to_string()))?))))
    }

    /// Each line is the places of its left and right records, either of which may be nil, and then its own values.
    fn lines(ruby: &Ruby, this: &Self, lines: RArray) -> Result<RString> {
        let line = |place: usize| -> Result<Line> {
            let values: RArray = lines.entry(place as isize)?;
            let own = (2..values.len()).map(|place| given(values.entry(place as isize)?));
            Ok(Line { left: values.entry(0)?, right: values.entry(1)?, given: own.collect::<Result<_>>()? })
        };
        let lines = (0..lines.len()).map(line).collect::<Result<Vec<_>>>()?;
        this.text(ruby, |report| report.lines(&lines))
    }

    /// Packing a workbook takes a while.
    fn ending(ruby: &Ruby, this: &Self) -> Result<RString> {
        let report = Arc::clone(&this.0);
        let work = move |_: &_| Ok(report.lock().unwrap_or_else(PoisonError::into_inner).ending());
        let bytes = background::run(ruby, None, work)?;
        Ok(ruby.str_from_slice(&bytes.map_err(|error| failure(ruby, error.to_string()))?))
    }

    fn text(
        &self,
        ruby: &Ruby,
        make: impl FnOnce(&mut Report) -> std::result::Result<Vec<u8>, WriteError>,
    ) -> Result<RString> {
        let bytes = make(&mut self.0.lock().unwrap_or_else(PoisonError::into_inner));
        Ok(ruby.enc_str_new(bytes.map_err(|error| failure(ruby, error.to_string()))?, ruby.utf8_encoding()))
    }
}

fn column(kind: &str, number: u8) -> Result<Column> {
    let side = [Side::Left, Side::Right].get(usize::from(number)).copied().unwrap_or(Side::Either);
    Ok(match kind {
        "id" => Column::Id(side),
        "text" => Column::Text(side),
        "whole" => Column::Whole(side),
        "value" | "prose" => Column::Given { width: number.into(), is_prose: kind == "prose" },
        _ => return Err(Error::Argument(format!("there is no kind of column called {kind}")).into()),
    })
}

fn given(value: Value) -> Result<Given> {
    Ok(match (Float::from_value(value), RString::from_value(value)) {
        (Some(score), _) => Given::Score(score.to_f64()),
        (_, Some(text)) => Given::Text(text.to_string()?),
        _ if value.is_nil() => Given::Nothing,
        _ => Given::Count(i64::try_convert(value)?),
    })
}

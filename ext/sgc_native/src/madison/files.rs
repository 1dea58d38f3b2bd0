//! `SGC::Native::MadisonRecords` and `MadisonReport`: what the `madison` command reads and writes.

use std::sync::Arc;

use madison_files::{self as files, Format, Id, ReadOptions, Records, Report, Style};
use magnus::value::ReprValue;
use magnus::{Integer, IntoValue, Module, Object, RArray, RString, Ruby, Value, function, method};
use sgc_cuda::{Error, host};

use super::failure;
use crate::support::bytes;
use crate::support::classes;
use crate::support::error::Result;
use crate::support::options::Options;

#[magnus::wrap(class = "SGC::Native::MadisonRecords", free_immediately)]
struct RbRecords(Arc<Records>);

#[magnus::wrap(class = "SGC::Native::MadisonReport", free_immediately)]
struct RbReport(Report);

pub fn init(ruby: &Ruby) -> std::result::Result<(), magnus::Error> {
    let class = classes::wrapping::<RbRecords>(ruby, "MadisonRecords")?;
    class.const_set("MAX_BYTES", files::MAX_RECORD_BYTES)?;
    class.define_singleton_method("read", function!(RbRecords::read, 2))?;
    class.define_singleton_method("listed", function!(RbRecords::listed, 2))?;
    class.define_method("ids", method!(RbRecords::ids, 0))?;
    class.define_method("texts", method!(RbRecords::texts, 0))?;
    class.define_method("vectors", method!(|records: &RbRecords| records.0.vectors().map(<[_]>::to_vec), 0))?;
    class.define_method("notes", method!(|records: &RbRecords| records.0.notes().to_vec(), 0))?;
    class.define_method("source_without", method!(RbRecords::source_without, 1))?;

    let class = classes::wrapping::<RbReport>(ruby, "MadisonReport")?;
    class.define_singleton_method("build", function!(RbReport::build, 3))?;
    class.define_method("heading", method!(RbReport::heading, 0))?;
    class.define_method("matches", method!(RbReport::matches, 1))?;
    class.define_method("members", method!(RbReport::members, 1))?;
    Ok(())
}

impl RbRecords {
    fn read(ruby: &Ruby, content: RString, given: Options) -> Result<Self> {
        let format = given.get::<Option<String>>("format")?.map(|name| match name.as_str() {
            "csv" | "tsv" => Format::Table,
            "jsonl" => Format::JsonLines,
            _ => Format::Lines,
        });
        let options = ReadOptions {
            format,
            columns: given.get("columns")?,
            id: given.get("id")?,
            encoding: given.get("encoding")?,
            delimiter: given.get("delimiter")?,
            headless: given.get("no_header")?,
            unquoted: given.get("no_quotes")?,
        };
        let records = bytes::with_string(content, |bytes| host::blocking(|| files::read(bytes, &options)))?;
        Ok(Self(Arc::new(records.map_err(|error| failure(ruby, error.to_string()))?)))
    }

    fn listed(ids: RArray, texts: Vec<String>) -> Result<Self> {
        let id = |place: usize| -> Result<Id> {
            let id: Value = ids.entry(place as isize)?;
            let number = Integer::from_value(id).and_then(|integer| integer.to_i64().ok());
            Ok(number.map_or_else(|| Id::Text(id.to_string()), Id::Number))
        };
        let ids = (0..ids.len()).map(id).collect::<Result<Vec<_>>>()?;
        Ok(Self(Arc::new(Records::listed(ids.into_iter().zip(texts)))))
    }

    fn ids(ruby: &Ruby, this: &Self) -> RArray {
        ruby.ary_from_iter(this.0.ids().map(|id| match id {
            Id::Number(number) => number.into_value_with(ruby),
            Id::Text(text) => ruby.str_new(&text).as_value(),
        }))
    }

    fn texts(ruby: &Ruby, this: &Self) -> RArray {
        ruby.ary_from_iter(this.0.texts())
    }

    fn source_without(&self, places: Vec<usize>) -> String {
        self.0.source_without(&places)
    }
}

impl RbReport {
    fn build(left: &RbRecords, right: Option<&RbRecords>, options: Options) -> Result<Self> {
        let of_groups = options.get("groups")?;
        let style = match options.get::<String>("format")?.as_str() {
            "table" => Style::Table { width: options.get::<u16>("width")?.into() },
            "jsonl" => Style::JsonLines,
            "tsv" => Style::Delimited(b'\t'),
            _ => Style::Delimited(b','),
        };
        let (left, right) = (Arc::clone(&left.0), right.map(|records| Arc::clone(&records.0)));
        Ok(Self(match right {
            Some(right) if of_groups => Report::of_joint_groups(style, left, right),
            None if of_groups => Report::of_groups(style, left),
            right => Report::of_matches(style, Arc::clone(&left), right.unwrap_or(left)),
        }))
    }

    fn heading(ruby: &Ruby, this: &Self) -> Result<RString> {
        text(ruby, Some(this.0.heading()))
    }

    fn matches(ruby: &Ruby, this: &Self, matches: Vec<(usize, usize, f64)>) -> Result<RString> {
        text(ruby, this.0.matches(&matches))
    }

    fn members(ruby: &Ruby, this: &Self, members: Vec<(usize, usize)>) -> Result<RString> {
        text(ruby, this.0.members(&members))
    }
}

fn text(ruby: &Ruby, lines: Option<Vec<u8>>) -> Result<RString> {
    let lines = lines.ok_or_else(|| Error::Argument("a result names a record that the file lacks".into()))?;
    Ok(ruby.enc_str_new(lines, ruby.utf8_encoding()))
}

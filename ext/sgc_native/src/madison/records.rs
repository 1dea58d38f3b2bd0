//! `SGC::Native::MadisonRecords`: what the `madison` command has read of a file.

use std::sync::Arc;

use madison_files::{self as files, Form, Format, Id, ReadOptions, Records};
use magnus::value::ReprValue;
use magnus::{Class, Integer, IntoValue, Module, Object, RArray, RFile, Ruby, Value, function, method};
use sgc_cuda::Error;

use super::descriptor::duplicate;
use super::{background, failure, pause_at};
use crate::support::classes;
use crate::support::error::{Raise, Result};
use crate::support::options::Options;

#[magnus::wrap(class = "SGC::Native::MadisonRecords", free_immediately)]
pub struct RbRecords(pub Arc<Records>);

pub fn init(ruby: &Ruby) -> std::result::Result<(), magnus::Error> {
    let class = classes::wrapping::<RbRecords>(ruby, "MadisonRecords")?;
    class.undef_default_alloc_func();
    class.const_set("MAX_BYTES", files::MAX_RECORD_BYTES)?;
    class.define_singleton_method("read", function!(RbRecords::read, 2))?;
    class.define_singleton_method("listed", function!(RbRecords::listed, 2))?;
    class.define_method("size", method!(|records: &RbRecords| records.0.len(), 0))?;
    class.define_method("ids", method!(RbRecords::ids, 0))?;
    class.define_method("texts", method!(RbRecords::texts, 1))?;
    class.define_method("vectors?", method!(|records: &RbRecords| records.0.vectors().is_some(), 0))?;
    class.define_method("vectors", method!(|records: &RbRecords| records.0.vectors().map(<[_]>::to_vec), 0))?;
    class.define_method("filled", method!(|records: &RbRecords| records.0.filled().to_vec(), 0))?;
    class.define_method("notes", method!(|records: &RbRecords| records.0.notes().to_vec(), 0))?;
    class.define_method("form", method!(RbRecords::form, 0))?;
    class.define_method(
        "header?",
        method!(|this: &RbRecords| this.0.original().is_some_and(|kept| kept.has_header()), 0),
    )?;
    class.define_method("names", method!(|this: &RbRecords| this.0.original().map(|kept| kept.names().to_vec()), 0))?;
    class.define_method("copy_without", method!(RbRecords::copy_without, 1))?;
    Ok(())
}

/// Why a copy stopped.
enum Stop {
    Io(std::io::Error),
    Ruby(magnus::Error),
}

impl From<std::io::Error> for Stop {
    fn from(error: std::io::Error) -> Self {
        Self::Io(error)
    }
}

impl RbRecords {
    fn read(ruby: &Ruby, file: RFile, given: Options) -> Result<Self> {
        let format = given.get::<Option<String>>("format")?.map(|name| match name.as_str() {
            "csv" | "tsv" => Format::Table,
            "jsonl" | "json" => Format::Json,
            _ => Format::Lines,
        });
        let options = ReadOptions {
            format,
            fields: given.get("fields")?,
            same: given.get("same")?,
            id: given.get("id")?,
            encoding: given.get("encoding")?,
            sheet: given.get("sheet")?,
            delimiter: given.get("delimiter")?,
            headless: given.get("no_header")?,
            unquoted: given.get("no_quotes")?,
            escaped: given.get("escaped_quotes")?,
            multiline: given.get("multiline")?,
            keep: given.get("keep")?,
        };
        let file = duplicate(ruby, file)?;
        let records = background::run(ruby, None, move |control| Ok(files::read_file(file, &options, control)))?;
        Ok(Self(Arc::new(records.map_err(|error| failure(ruby, error.to_string()))?)))
    }

    fn listed(ruby: &Ruby, ids: RArray, texts: Vec<String>) -> Result<Self> {
        let id = |place: usize| -> Result<Id> {
            let id: Value = ids.entry(place as isize)?;
            let number = Integer::from_value(id).and_then(|integer| integer.to_i64().ok());
            Ok(number.map_or_else(|| Id::Text(id.to_string()), Id::Number))
        };
        let ids = (0..ids.len()).map(id).collect::<Result<Vec<_>>>()?;
        let records = Records::listed(ids.into_iter().zip(texts));
        Ok(Self(Arc::new(records.map_err(|error| failure(ruby, error.to_string()))?)))
    }

    fn ids(ruby: &Ruby, this: &Self) -> RArray {
        ruby.ary_from_iter((0..this.0.len()).map(|record| match this.0.id(record) {
            Id::Number(number) => number.into_value_with(ruby),
            Id::Text(text) => ruby.str_new(&text).as_value(),
        }))
    }

    fn texts(ruby: &Ruby, this: &Self, field: usize) -> Result<RArray> {
        let texts =
            this.0.list().fields.get(field).ok_or_else(|| Error::Index(format!("there is no field {field}")))?;
        let list = ruby.ary_new_capa(texts.len());
        for (turn, text) in texts.iter().enumerate() {
            pause_at(ruby, turn)?;
            list.push(text)?;
        }
        Ok(list)
    }

    /// Its name, and a table's delimiter.
    fn form(&self) -> (&'static str, Option<u8>) {
        match self.0.form() {
            Form::Lines => ("lines", None),
            Form::Table(delimiter) => ("table", delimiter),
            Form::JsonLines => ("jsonl", None),
            Form::JsonArray => ("json", None),
            Form::Sheet => ("sheet", None),
        }
    }

    /// Yields the file's text in pieces, less some records.
    fn copy_without(ruby: &Ruby, this: &Self, removed: Vec<usize>) -> Result<()> {
        let records = Arc::clone(&this.0);
        let original = records.original().ok_or_else(|| Error::Argument("the records were not kept".into()))?;
        let write =
            |bytes: &[u8]| ruby.yield_value::<_, Value>(ruby.str_from_slice(bytes)).map(drop).map_err(Stop::Ruby);
        original.copy_without(&removed, write).map_err(|stop| match stop {
            Stop::Io(error) => failure(ruby, files::WriteError::Io(error).to_string()),
            Stop::Ruby(error) => Raise::from(error),
        })
    }
}

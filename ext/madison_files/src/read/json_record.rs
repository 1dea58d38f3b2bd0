//! What is compared of one JSON record: a string, the text fields of an object, or its keys and weights.

use std::borrow::Cow;
use std::ops::Range;

use indexmap::IndexSet;
use serde_json::{Map, Value};

use super::names::find_name;
use crate::cell::{Cell, Kind, clean, trim};
use crate::error::{Problem, ReadError, excerpt};
use crate::options::ReadOptions;
use crate::original::{Members, TEXT};
use crate::records::{Collector, Weights};

/// The most different keys that whole records may have, since each becomes a column.
const MOST_KEYS: usize = 1 << 14;

type Object = Map<String, Value>;

#[derive(Default)]
struct Record {
    id: Option<Cell<'static>>,
    texts: Vec<String>,
    vector: Option<Object>,
}

pub(super) struct Reader<'a> {
    options: &'a ReadOptions,
    /// The named fields that no record has had so far. A record may lack one, but a whole file may not.
    unseen: Vec<&'a String>,
    first_keys: Option<Vec<String>>,
    /// Of all the records, where they are kept.
    keys: IndexSet<String>,
    has_texts: bool,
    vectors: Vec<Weights>,
}

impl<'a> Reader<'a> {
    pub fn new(options: &'a ReadOptions) -> Self {
        let unseen = options.fields.iter().flatten().chain(&options.same).collect();
        Self { options, unseen, first_keys: None, keys: IndexSet::new(), has_texts: false, vectors: Vec::new() }
    }

    pub fn add(&mut self, json: &str, span: Range<u64>, line: usize, records: &mut Collector) -> Result<(), ReadError> {
        let at_line = |problem: Problem| problem.at(line);
        let value = if json.is_empty() {
            Value::Null
        } else {
            serde_json::from_str(json).map_err(not_json).map_err(at_line)?
        };
        if self.options.keep && self.keys.len() <= MOST_KEYS {
            self.keys.extend(serde_json::from_str::<Members<'_>>(json).unwrap_or_default().into_keys());
            self.keys.extend(value.is_string().then(|| TEXT.to_owned()));
        }
        let filled = count_values(&value);
        let Record { id, mut texts, vector } = self.record(value).map_err(at_line)?;
        self.has_texts |= texts.iter().any(|text| !text.is_empty());
        if let Some(object) = vector {
            self.vectors.resize(records.len(), Weights::new());
            self.vectors.push(weights(&object).map_err(at_line)?);
            texts = vec![Value::Object(object).to_string()];
        }
        if self.has_texts && !self.vectors.is_empty() {
            return Err(at_line(Problem::MixedKinds));
        }
        records.push(id, texts.into_iter().map(Cow::from), filled, span)
    }

    pub fn finish(mut self, records: &mut Collector) -> Result<(), ReadError> {
        if let (Some(name), Some(names)) = (self.unseen.first(), self.first_keys) {
            return Err(Problem::NoSuchColumn { name: (*name).clone(), names }.into());
        }
        if self.options.id.is_none() && self.vectors.iter().flatten().any(|(key, _)| key.eq_ignore_ascii_case("id")) {
            records
                .notes
                .push("\"id\" is compared like any other key; give --id id if it identifies the record".into());
        }
        if !self.vectors.is_empty() {
            self.vectors.resize(records.len(), Weights::new());
            records.vectors = Some(self.vectors);
        }
        records.names = self.keys.into_iter().collect();
        records.has_header = true;
        Ok(())
    }

    fn record(&mut self, value: Value) -> Result<Record, Problem> {
        let names_columns = self.options.names_columns();
        match value {
            Value::Null => Ok(Record { id: self.options.id.as_ref().map(|_| Cell::MISSING), ..Record::default() }),
            Value::String(text) if !names_columns => Ok(Record { texts: vec![text], ..Record::default() }),
            Value::Object(object) => self.object(object),
            other if names_columns => Err(wrong_type("the record", &other, "an object, for --column and --id")),
            other => Err(wrong_type("the record", &other, "a string or an object")),
        }
    }

    fn object(&mut self, mut object: Object) -> Result<Record, Problem> {
        let ReadOptions { fields, same, id, .. } = self.options;
        self.first_keys.get_or_insert_with(|| paths(&object));
        let mut record = Record::default();
        let is_alone = fields.iter().flatten().chain(same).count() == 1;
        for names in fields.iter().map(Vec::as_slice).chain(same.chunks(1)) {
            let mut parts = Vec::new();
            for name in names {
                for value in find(&object, name)? {
                    self.unseen.retain(|unseen| *unseen != name);
                    match value {
                        Value::Object(inner) if is_alone && same.is_empty() => record.vector = Some(inner.clone()),
                        _ => push_texts(value, name, &mut parts)?,
                    }
                }
            }
            record.texts.push(parts.join(" "));
        }
        record.id = id.as_deref().map(|name| id_of(&object, name)).transpose()?;
        if fields.is_empty() {
            for name in id.iter().chain(same) {
                key_for(&object, name)?.and_then(|key| object.remove(&key));
            }
            let (text, vector) = whole(object)?;
            record.texts.insert(0, text);
            record.vector = vector;
        }
        Ok(record)
    }
}

fn key_for(object: &Object, name: &str) -> Result<Option<String>, Problem> {
    if object.contains_key(name) {
        return Ok(Some(name.to_owned()));
    }
    Ok(find_name(object.keys().map(String::as_str), name)?.and_then(|place| object.keys().nth(place).cloned()))
}

/// The values under a key or, failing that, along a path such as `address.city`.
fn find<'v>(object: &'v Object, path: &str) -> Result<Vec<&'v Value>, Problem> {
    if let Some(key) = key_for(object, path)? {
        return Ok(vec![&object[&key]]);
    }
    let Some((first, rest)) = path.split_once('.') else { return Ok(Vec::new()) };
    key_for(object, first)?.map_or(Ok(Vec::new()), |key| find_within(&object[&key], rest))
}

/// In an array, a number picks one element, from 0. Any other step is taken in each element.
fn find_within<'v>(value: &'v Value, path: &str) -> Result<Vec<&'v Value>, Problem> {
    let (first, rest) = path.split_once('.').map_or((path, None), |(first, rest)| (first, Some(rest)));
    match (value, first.parse::<usize>(), rest) {
        (Value::Object(object), ..) => find(object, path),
        (Value::Array(items), Ok(place), None) => Ok(items.get(place).into_iter().collect()),
        (Value::Array(items), Ok(place), Some(rest)) => {
            items.get(place).map_or(Ok(Vec::new()), |item| find_within(item, rest))
        }
        (Value::Array(items), ..) => {
            Ok(items.iter().map(|item| find_within(item, path)).collect::<Result<Vec<_>, _>>()?.concat())
        }
        _ => Ok(Vec::new()),
    }
}

/// The keys to offer the user, with those of nested objects.
fn paths(object: &Object) -> Vec<String> {
    let of_key =
        |(key, value): (&String, &Value)| match value.as_array().and_then(|items| items.first()).unwrap_or(value) {
            Value::Object(inner) if !inner.values().all(Value::is_number) => {
                paths(inner).into_iter().map(|path| format!("{key}.{path}")).collect()
            }
            _ => vec![key.clone()],
        };
    object.iter().flat_map(of_key).collect()
}

fn push_texts(value: &Value, name: &str, parts: &mut Vec<String>) -> Result<(), Problem> {
    match value {
        Value::Null => {}
        Value::String(text) => parts.extend(Some(trim(text).to_owned()).filter(|text| !text.is_empty())),
        Value::Number(_) | Value::Bool(_) => parts.push(value.to_string()),
        Value::Array(items) => items.iter().try_for_each(|item| push_texts(item, name, parts))?,
        Value::Object(_) => {
            let expected = "a text, or the only --column and a key-to-weight object; a.b names the field b within a";
            return Err(wrong_type(&format!("the field {name:?}"), value, expected));
        }
    }
    Ok(())
}

fn id_of(object: &Object, name: &str) -> Result<Cell<'static>, Problem> {
    /// Past this a float no longer holds every whole number, so an id would come out changed.
    const EXACT: f64 = (1_u64 << 53) as f64;
    match find(object, name)?[..] {
        [Value::Null] => Ok(Cell::MISSING),
        [Value::String(id)] => Ok(Cell::new(Kind::Text, id.clone())),
        [Value::Number(n)] if !n.is_f64() || n.as_f64().is_some_and(|n| n.abs() < EXACT) => {
            Ok(Cell::new(Kind::Number, n.to_string()))
        }
        [other] => Err(wrong_type("the id", other, "a string, or a number of at most 64 bits")),
        _ => Err(Problem::NoId(name.to_owned())),
    }
}

/// What an object holds when the user has named no field: one text, or weights.
fn whole(object: Object) -> Result<(String, Option<Object>), Problem> {
    match object.values().collect::<Vec<_>>()[..] {
        [] | [Value::Null] => Ok((String::new(), None)),
        [Value::String(text)] => Ok((text.clone(), None)),
        [Value::Object(inner)] => Ok((String::new(), Some(inner.clone()))),
        _ if object.values().all(Value::is_number) => Ok((String::new(), Some(object))),
        _ => {
            let odd = object.iter().find(|(_, value)| !value.is_number()).map(|(key, _)| excerpt(key));
            Err(Problem::NotWeights { key: odd.unwrap_or_default(), names: paths(&object) })
        }
    }
}

fn count_values(value: &Value) -> usize {
    match value {
        Value::Null => 0,
        Value::String(text) => usize::from(!trim(text).is_empty()),
        Value::Array(items) => items.iter().map(count_values).sum(),
        Value::Object(object) => object.values().map(count_values).sum(),
        _ => 1,
    }
}

fn weights(object: &Object) -> Result<Weights, Problem> {
    let weight = |(key, value): (&String, &Value)| match value.as_f64() {
        Some(weight) if (weight as f32).is_finite() => Ok((clean(key).into_owned(), weight)),
        _ => {
            let expected = "a number between -3.4e38 and 3.4e38; to compare the field b within a, give --column a.b";
            Err(wrong_type(&format!("the weight of {:?}", excerpt(key)), value, expected))
        }
    };
    object.iter().map(weight).collect()
}

fn wrong_type(what: &str, found: &Value, expected: &'static str) -> Problem {
    Problem::WrongType { what: what.to_owned(), found: excerpt(&found.to_string()), expected }
}

/// serde_json sees one record at a time, so its line number would mislead.
fn not_json(error: serde_json::Error) -> Problem {
    Problem::NotJson(error.to_string().replace("at line 1 column", "at column"))
}

//! JSON Lines: of strings, of objects with text fields, or of key-to-weight objects.

use serde_json::{Map, Value};

use super::error::excerpt;
use super::records::{clean, trim};
use super::{Problem, ReadError, ReadOptions, Records, Source, Weights, find_name};

type Object = Map<String, Value>;

enum Content {
    Empty,
    Text(String),
    Vector(Object),
}

pub(super) fn read(source: &Source, options: &ReadOptions, records: &mut Records) -> Result<(), ReadError> {
    let mut reader = Reader { options, unseen: options.columns.iter().collect(), first_fields: None };
    let (mut has_texts, mut vectors) = (false, Vec::new());
    for (span, line) in source.lines() {
        let at_line = |problem| source.error(span.start, problem);
        let (id, content) = reader.record(trim(line)).map_err(at_line)?;
        let text = match content {
            Content::Empty => String::new(),
            Content::Text(text) => {
                has_texts = true;
                text
            }
            Content::Vector(object) => {
                vectors.resize(records.list.len(), Weights::new());
                vectors.push(weights(&object).map_err(at_line)?);
                Value::Object(object).to_string()
            }
        };
        if has_texts && !vectors.is_empty() {
            return Err(at_line(Problem::MixedKinds));
        }
        records.push(id, &text, span);
    }

    if let (Some(name), Some(names)) = (reader.unseen.first(), reader.first_fields) {
        return Err(Problem::NoSuchColumn { name: (*name).clone(), names }.into());
    }
    if options.id.is_none() && vectors.iter().flatten().any(|(key, _)| key.eq_ignore_ascii_case("id")) {
        records.notes.push("\"id\" is compared like any other key; give --id id if it identifies the record".into());
    }
    if !vectors.is_empty() {
        vectors.resize(records.list.len(), Weights::new());
        records.vectors = Some(vectors);
    }
    Ok(())
}

struct Reader<'a> {
    options: &'a ReadOptions,
    /// The named fields that no record has had so far. A record may lack one, but a whole file may not.
    unseen: Vec<&'a String>,
    first_fields: Option<Vec<String>>,
}

impl Reader<'_> {
    fn record(&mut self, line: &str) -> Result<(Option<Value>, Content), Problem> {
        let value = if line.is_empty() { Value::Null } else { serde_json::from_str(line).map_err(not_json)? };
        let names_fields = self.options.id.is_some() || !self.options.columns.is_empty();
        match value {
            Value::Null => Ok((self.options.id.as_ref().map(|_| "".into()), Content::Empty)),
            Value::String(text) if !names_fields => Ok((None, Content::Text(text))),
            Value::Object(object) => self.object(object),
            other if names_fields => Err(wrong_type("the record", &other, "an object, for --column and --id")),
            other => Err(wrong_type("the record", &other, "a string or an object, one to a line")),
        }
    }

    fn object(&mut self, mut object: Object) -> Result<(Option<Value>, Content), Problem> {
        self.first_fields.get_or_insert_with(|| object.keys().cloned().collect());
        let mut fields = Vec::new();
        for name in &self.options.columns {
            if let Some(key) = key_for(&object, name)? {
                self.unseen.retain(|unseen| *unseen != name);
                fields.push((name, object[&key].clone()));
            }
        }
        let id = self.options.id.as_deref().map(|name| take_id(&mut object, name)).transpose()?;
        Ok((id, if self.options.columns.is_empty() { whole(object)? } else { joined(fields)? }))
    }
}

fn key_for(object: &Object, name: &str) -> Result<Option<String>, Problem> {
    if object.contains_key(name) {
        return Ok(Some(name.to_owned()));
    }
    Ok(find_name(object.keys().map(String::as_str), name)?.and_then(|place| object.keys().nth(place).cloned()))
}

fn take_id(object: &mut Object, name: &str) -> Result<Value, Problem> {
    /// Past this a float no longer holds every whole number, so an id would come out changed.
    const EXACT: f64 = (1_u64 << 53) as f64;
    match key_for(object, name)?.and_then(|key| object.remove(&key)) {
        None => Err(Problem::NoId(name.to_owned())),
        Some(Value::Null) => Ok("".into()),
        Some(id @ Value::String(_)) => Ok(id),
        Some(Value::Number(n)) if !n.is_f64() || n.as_f64().is_some_and(|n| n.abs() < EXACT) => Ok(n.into()),
        Some(other) => Err(wrong_type("the id", &other, "a string, or a number of at most 64 bits")),
    }
}

/// What an object holds when the user has named no field: one text, or weights.
fn whole(object: Object) -> Result<Content, Problem> {
    match object.values().collect::<Vec<_>>()[..] {
        [] | [Value::Null] => Ok(Content::Empty),
        [Value::String(text)] => Ok(Content::Text(text.clone())),
        [Value::Object(inner)] => Ok(Content::Vector(inner.clone())),
        _ if object.values().all(Value::is_number) => Ok(Content::Vector(object)),
        _ => {
            let odd = object.iter().find(|(_, value)| !value.is_number()).map(|(key, _)| excerpt(key));
            Err(Problem::NotWeights { key: odd.unwrap_or_default(), names: object.keys().cloned().collect() })
        }
    }
}

fn joined(fields: Vec<(&String, Value)>) -> Result<Content, Problem> {
    let alone = fields.len() == 1;
    let mut parts = Vec::new();
    for (name, value) in fields {
        match value {
            Value::Null => {}
            Value::String(text) => parts.push(trim(&text).to_owned()),
            Value::Number(number) => parts.push(number.to_string()),
            Value::Object(object) if alone => return Ok(Content::Vector(object)),
            other => {
                let expected = "a text, or the only --column and a key-to-weight object";
                return Err(wrong_type(&format!("the field {name:?}"), &other, expected));
            }
        }
    }
    parts.retain(|part| !part.is_empty());
    Ok(if parts.is_empty() { Content::Empty } else { Content::Text(parts.join(" ")) })
}

fn weights(object: &Object) -> Result<Weights, Problem> {
    let weight = |(key, value): (&String, &Value)| match value.as_f64() {
        Some(weight) if (weight as f32).is_finite() => Ok((clean(key), weight)),
        _ => {
            Err(wrong_type(&format!("the weight of {:?}", excerpt(key)), value, "a number between -3.4e38 and 3.4e38"))
        }
    };
    object.iter().map(weight).collect()
}

fn wrong_type(what: &str, found: &Value, expected: &'static str) -> Problem {
    Problem::WrongType { what: what.to_owned(), found: excerpt(&found.to_string()), expected }
}

/// serde_json sees one line at a time, so its line number would mislead.
fn not_json(error: serde_json::Error) -> Problem {
    Problem::NotJson(error.to_string().replace("at line 1 column", "at column"))
}

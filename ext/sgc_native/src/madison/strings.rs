//! Ruby's Strings and ids as Madison keeps them, and back.

use madison::Texts;
use magnus::encoding::EncodingCapable;
use magnus::value::ReprValue;
use magnus::{Integer, IntoValue, RArray, RString, Ruby, Value};
use sgc_cuda::Error;

use super::{pause_at, raise};
use crate::support::calls;
use crate::support::error::Result;

pub fn texts(ruby: &Ruby, list: RArray) -> Result<Texts> {
    let mut texts = Texts::default();
    for row in 0..list.len() {
        pause_at(ruby, row)?;
        let pushed = with_text(ruby, list.entry(row as isize)?, || format!("row {row}"), |text| texts.push(text))?;
        pushed.map_err(|error| raise(ruby, error))?;
    }
    Ok(texts)
}

/// Bytes that claim no encoding, as `File.readlines` gives under the C locale, are read as UTF-8. `read` must not call
/// Ruby.
#[allow(unsafe_code)]
pub fn with_text<T>(ruby: &Ruby, value: Value, what: impl Fn() -> String, read: impl FnOnce(&str) -> T) -> Result<T> {
    let Some(mut string) = RString::from_value(value) else {
        return Err(Error::Type(format!("{} is {}; expected a String", what(), value.class().inspect())).into());
    };
    let invalid = |encoding: &str| {
        let advice = "give it its true encoding with String#force_encoding, or mend it with String#scrub";
        Error::Argument(format!("{} is not valid {encoding}; {advice}", what()))
    };
    let encoding = string.enc_get();
    if encoding != ruby.utf8_encindex() && encoding != ruby.usascii_encindex() && encoding != ruby.ascii8bit_encindex()
    {
        let name = magnus::encoding::RbEncoding::from(encoding).name().to_owned();
        string = string.conv_enc(ruby.utf8_encoding())?;
        if string.enc_get() != ruby.utf8_encindex() && !calls::is_ascii(string)? {
            return Err(invalid(&name).into());
        }
    }
    // SAFETY: no Ruby code runs while the bytes are in use.
    let text = std::str::from_utf8(unsafe { string.as_slice() }).ok();
    Ok(read(text.ok_or_else(|| invalid("UTF-8"))?))
}

/// An index keeps an Integer as `i` and its digits, and a String as `s` and its text.
pub fn encode_id(ruby: &Ruby, id: Value) -> Result<String> {
    if let Some(integer) = Integer::from_value(id) {
        return Ok(integer.to_i64().map_or_else(|_| format!("i{}", id.inspect()), |small| format!("i{small}")));
    }
    if RString::from_value(id).is_none() {
        let message = format!("an id is a String or an Integer, not {}; convert it with to_s", id.class().inspect());
        return Err(Error::Type(message).into());
    }
    with_text(ruby, id, || format!("the id {}", id.inspect()), |text| ["s", text].concat())
}

/// A String is frozen, since results share it.
pub fn decode_id(ruby: &Ruby, id: &str) -> Result<Value> {
    let Some(digits) = id.strip_prefix('i') else {
        let string = ruby.str_new(id.strip_prefix('s').unwrap_or(id));
        string.freeze();
        return Ok(string.as_value());
    };
    Ok(digits
        .parse::<i64>()
        .map_or_else(|_| calls::parse_integer(ruby, digits), |small| Ok(small.into_value_with(ruby)))?)
}

pub fn decode_ids(ruby: &Ruby, ids: &Texts) -> Result<RArray> {
    let list = ruby.ary_new_capa(ids.len());
    for row in 0..ids.len() {
        pause_at(ruby, row)?;
        list.push(decode_id(ruby, ids.get(row).unwrap_or_default())?)?;
    }
    Ok(list)
}

//! The texts of one list of records.

use std::sync::Arc;

use foldhash::HashMap;
use unicode_normalization::UnicodeNormalization;

use crate::{Control, Error, Result, Texts};

/// So much text is cut into tokens at a time.
const BAND_BYTES: usize = 1 << 20;

#[derive(Clone)]
pub struct List {
    /// A text for each record, in each field that is scored.
    pub fields: Vec<Arc<Texts>>,
    /// The same for the fields in which two records must agree to be compared.
    pub same: Vec<Arc<Texts>>,
}

impl List {
    pub fn len(&self) -> usize {
        self.fields.first().map_or(0, |texts| texts.len())
    }

    pub fn is_empty(&self) -> bool {
        self.len() == 0
    }

    pub(super) fn check(&self, fields: usize) -> Result<()> {
        if self.fields.len() == fields && self.fields.iter().chain(&self.same).all(|texts| texts.len() == self.len()) {
            return Ok(());
        }
        Err(Error::Argument("each record needs a text for each field".into()))
    }

    /// A record's text in each scored field.
    pub(crate) fn texts(&self, record: u32) -> impl Iterator<Item = &str> {
        self.fields.iter().map(move |texts| texts.get(record as usize).unwrap_or_default())
    }

    pub(crate) fn is_blank(&self, record: u32) -> bool {
        self.texts(record).all(str::is_empty)
    }

    pub(super) fn bands<'a>(&self, records: &'a [u32]) -> impl Iterator<Item = &'a [u32]> {
        let bytes = |record| self.texts(record).map(|text| text.len() + 8).sum::<usize>();
        crate::parallel::runs_within(records, BAND_BYTES, bytes)
    }
}

/// Numbers the values of the `same` fields, whose case and spacing do not matter.
pub(super) fn blocks(lists: &[List], control: &Control) -> Result<Vec<Vec<u32>>> {
    let mut numbers: HashMap<String, u32> = HashMap::default();
    let mut all = Vec::new();
    for list in lists {
        let mut blocks = Vec::new();
        for record in 0..list.same.first().map_or(0, |texts| texts.len()) {
            control.check()?;
            let mut key = String::new();
            for texts in &list.same {
                for word in texts.get(record).unwrap_or_default().split_whitespace() {
                    key.extend(word.to_lowercase().nfc().chain([' ']));
                }
                key.push('\n');
            }
            let next = numbers.len() as u32;
            blocks.push(*numbers.entry(key).or_insert(next));
        }
        all.push(blocks);
    }
    Ok(all)
}

//! Many short strings in one allocation.

use std::ops::Range;

use crate::{Error, Result, memory};

#[derive(Clone, Default)]
pub struct Texts {
    joined: String,
    ends: Vec<usize>,
}

impl Texts {
    pub fn push(&mut self, text: &str) -> Result<()> {
        memory::reserve(&mut self.ends, 1)?;
        self.joined.try_reserve(text.len()).map_err(|_| Error::TooLarge {
            what: "the texts",
            wanted: (self.joined.len() + text.len()) as u128,
            advice: "split them between matrices",
        })?;
        self.joined.push_str(text);
        self.ends.push(self.joined.len());
        Ok(())
    }

    pub fn len(&self) -> usize {
        self.ends.len()
    }

    pub fn is_empty(&self) -> bool {
        self.ends.is_empty()
    }

    /// The texts one after another, and where each ends.
    pub(crate) fn into_parts(self) -> (String, Vec<usize>) {
        (self.joined, self.ends)
    }

    pub fn bytesize(&self) -> usize {
        self.joined.len()
    }

    pub fn get(&self, place: usize) -> Option<&str> {
        let end = *self.ends.get(place)?;
        Some(&self.joined[place.checked_sub(1).map_or(0, |before| self.ends[before])..end])
    }

    pub fn iter(&self) -> impl Iterator<Item = &str> {
        self.iter_range(0..self.len())
    }

    pub(crate) fn iter_range(&self, places: Range<usize>) -> impl Iterator<Item = &str> {
        places.map_while(|place| self.get(place))
    }
}

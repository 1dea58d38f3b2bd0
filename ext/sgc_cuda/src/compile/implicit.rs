//! The names that nvcc knows without an include, since it reads the host's C headers first.
//!
//! One is defined only after NVRTC has said that it is missing, so a source's own definition never meets ours.

use std::collections::BTreeSet;

use super::headers;
use super::tokens::{Token, tokens};

/// The header in memory that has the definitions.
pub const HEADER: &str = "sgc_implicit_names.h";

#[derive(Default)]
pub struct Implicit(BTreeSet<String>);

impl Implicit {
    /// Adds the names that a failed compile has missed, and gives whether any is new.
    pub fn learn(&mut self, log: &str) -> bool {
        let missed = log.split("identifier \"").skip(1).filter_map(|rest| Some(rest.split_once("\" is undefined")?.0));
        let (mut pending, before): (Vec<_>, _) = (missed.map(String::from).collect(), self.0.len());
        while let Some(name) = pending.pop() {
            if let Some(line) = definition(&name).filter(|line| !self.0.contains(line)) {
                let words = tokens(line.trim_start_matches('#').as_bytes());
                pending.extend(
                    words.filter_map(|token| if let Token::Word(word) = token { Some(word.into()) } else { None }),
                );
                self.0.insert(line);
            }
        }
        self.0.len() > before
    }

    pub fn text(&self) -> Option<Vec<u8>> {
        (!self.0.is_empty()).then(|| self.0.iter().flat_map(|line| line.bytes().chain(*b"\n")).collect())
    }
}

/// The one line of our headers that defines a name.
fn definition(name: &str) -> Option<String> {
    let mut found = headers::ALL.iter().flat_map(|(_, text)| text.lines()).filter_map(|line| {
        if let Some(rest) = line.strip_prefix("#define ") {
            return (rest.split([' ', '(']).next() == Some(name)).then(|| line.to_owned());
        }
        let names = line.strip_prefix("typedef ")?.strip_suffix(';')?;
        let (base, first) = names.split(',').next()?.rsplit_once(' ')?;
        (first == name || names.split(", ").skip(1).any(|other| other == name))
            .then(|| format!("typedef {base} {name};"))
    });
    found.next().filter(|first| found.all(|other| other == *first))
}

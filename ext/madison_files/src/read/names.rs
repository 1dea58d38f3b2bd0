//! Finding a column, a field or a sheet by the name that the user typed.

use crate::cell::clean;
use crate::error::Problem;

/// The form in which names are compared: without case, accents' composition or odd spacing.
pub(super) fn fold(name: &str) -> String {
    let words: Vec<&str> = name.split(|c: char| c.is_whitespace() || c == '_').filter(|w| !w.is_empty()).collect();
    clean(&words.join(" ")).to_lowercase()
}

/// The place of `wanted` among `names`. An exact spelling settles the matter where several fold alike.
pub(super) fn find_name<'a>(names: impl Iterator<Item = &'a str>, wanted: &str) -> Result<Option<usize>, Problem> {
    let folded = fold(wanted);
    let mut alike: Vec<(usize, &str)> = names.enumerate().filter(|(_, name)| fold(name) == folded).collect();
    if alike.iter().any(|(_, name)| name.trim() == wanted) {
        alike.retain(|(_, name)| name.trim() == wanted);
    }
    match alike[..] {
        [] => Ok(None),
        [(place, _)] => Ok(Some(place)),
        [(first, _), (second, _), ..] => {
            Err(Problem::SameName { name: wanted.to_owned(), first: first + 1, second: second + 1 })
        }
    }
}

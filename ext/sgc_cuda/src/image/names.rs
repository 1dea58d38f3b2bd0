//! From mangled symbols to the names that their source used.

use std::fmt;

use cpp_demangle::{DemangleOptions, Symbol};

/// A symbol as its source spells it, without parameters: `ns::scale<float>`. One that is not mangled is unchanged.
pub fn demangle(symbol: &str) -> String {
    let Some(name) = render(symbol, DemangleOptions::new().no_params()) else { return symbol.to_owned() };
    // Internal linkage shows as a namespace that no source can write.
    let scopes = name.split("::").filter(|scope| !scope.starts_with("_INTERNAL_"));
    scopes.collect::<Vec<_>>().join("::")
}

/// Text with each mangled symbol in it as its source spells it.
pub fn demangle_all(text: &str) -> String {
    let is_word = |c: char| c.is_ascii_alphanumeric() || c == '_';
    let demangled = |piece: &str| {
        let word = piece.trim_end_matches(|c| !is_word(c));
        demangle(word) + &piece[word.len()..]
    };
    text.split_inclusive(|c| !is_word(c)).map(demangled).collect()
}

/// Code that can be linked gives its `static` names a prefix, which states its own length.
fn without_unit(symbol: &str) -> Option<&str> {
    let (length, rest) = symbol.strip_prefix("__nv_static_")?.split_once('_')?;
    rest.get(length.parse::<usize>().ok()?..)?.strip_prefix('_')
}

/// A mangled function's name with its parameter list.
pub fn declaration(symbol: &str) -> Option<String> {
    render(symbol, DemangleOptions::new())
}

fn render(symbol: &str, options: DemangleOptions) -> Option<String> {
    /// Back-references let a short symbol spell a name of exponential length.
    struct Bounded(String);

    impl fmt::Write for Bounded {
        fn write_str(&mut self, part: &str) -> fmt::Result {
            self.0.push_str(part);
            if self.0.len() > 1 << 16 { Err(fmt::Error) } else { Ok(()) }
        }
    }

    let symbol = without_unit(symbol).unwrap_or(symbol);
    // Without this, a kernel named `f` would be read as the type `float`.
    if !symbol.starts_with("_Z") {
        return None;
    }
    let mut text = Bounded(String::new());
    let options = options.no_return_type().hide_expression_literal_types();
    Symbol::new(symbol.as_bytes()).ok()?.structured_demangle(&mut text, &options).ok()?;
    Some(text.0.replace("(anonymous namespace)::", ""))
}

/// The types in the parenthesised list that `declaration` ends with.
pub fn parameter_types(declaration: &str) -> Option<Vec<&str>> {
    let list = declaration.strip_suffix(')')?;
    let (mut types, mut end, mut depth) = (Vec::new(), list.len(), 0);
    for (at, mark) in list.bytes().enumerate().rev() {
        match mark {
            b',' | b'(' if depth == 0 => {
                types.push(list[at + 1..end].trim());
                end = at;
                if mark == b'(' {
                    types.retain(|name| !matches!(*name, "" | "void"));
                    types.reverse();
                    return Some(types);
                }
            }
            b')' | b'>' | b']' => depth += 1,
            b'(' | b'<' | b'[' => depth -= 1,
            _ => {}
        }
    }
    None
}

/// A name without its template arguments: `ns::scale` for `ns::scale<float>`.
pub fn without_arguments(name: &str) -> &str {
    name.split('<').next().unwrap_or(name).trim_end()
}

/// A form in which the usual spellings of one name are equal.
pub fn normalize(name: &str) -> String {
    let is_word = |c: char| c.is_alphanumeric() || matches!(c, '_' | '$');
    let mut rest = name.trim().trim_start_matches(['&', ' ']).trim_start_matches("::");
    let (mut normal, mut previous) = (String::new(), "");
    while let Some(first) = rest.chars().next() {
        let length = if is_word(first) { rest.find(|c| !is_word(c)).unwrap_or(rest.len()) } else { first.len_utf8() };
        let token;
        (token, rest) = rest.split_at(length);
        let implied = token == "int" && matches!(previous, "unsigned" | "long" | "short");
        if first.is_whitespace() || implied {
            continue;
        }
        if is_word(first) && previous.starts_with(is_word) {
            normal.push(' ');
        }
        normal.push_str(if first.is_ascii_digit() { token.trim_end_matches(['u', 'U', 'l', 'L']) } else { token });
        previous = token;
    }
    normal
}

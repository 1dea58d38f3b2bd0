//! The CUDA C of `map`, as functions that cannot disturb each other.

use std::fmt::Write;

use sgc_cuda::DType;

use super::names::stored;
use crate::program::Custom;

/// Defines `custom<number>` for each number, code and dtypes of operands.
pub fn functions(customs: Vec<(usize, &Custom, Vec<DType>)>) -> String {
    if customs.is_empty() {
        return String::new();
    }
    let mut headers = String::from("#include <float.h>\n#include <math.h>\n");
    let mut text = String::from("#pragma nv_diag_error implicit_return_from_non_void_function\n");
    for (number, Custom { code, names }, dtypes) in customs {
        let bare = bare(code);
        let mut macros: Vec<&str> = names.iter().map(String::as_str).collect();
        let mut conditions = 0;
        for (word, rest) in bare.lines().filter_map(directive) {
            match word {
                "define" | "undef" => macros.extend(words(rest).next()),
                "if" | "ifdef" | "ifndef" => conditions += 1,
                "endif" => conditions -= 1,
                // A header is read only once, so what it declares must not end with the first function that names it.
                "include" if conditions == 0 && rest.trim_start().starts_with('<') => {
                    headers += &format!("#include{rest}\n")
                }
                _ => {}
            }
        }
        macros.iter().for_each(|name| _ = writeln!(text, "#pragma push_macro(\"{name}\")"));
        let parameter = |(name, &dtype): (&String, &DType)| format!("ValueOf<{}> {name}", stored(dtype));
        let parameters = names.iter().zip(&dtypes).map(parameter).collect::<Vec<_>>().join(", ");
        names.iter().for_each(|name| _ = writeln!(text, "#undef {name}"));
        _ = writeln!(
            text,
            "DEVICE auto custom{number}({parameters}) {{ {}",
            if has_return(&bare) { "" } else { "return" }
        );
        macros[names.len()..].iter().for_each(|name| _ = writeln!(text, "#undef {name}"));
        _ = writeln!(text, "#line 1 \"expression\"\n{code}\n;}}\n#line 1 \"fused\"");
        macros.iter().for_each(|name| _ = writeln!(text, "#undef {name}\n#pragma pop_macro(\"{name}\")"));
    }
    headers + &text + "#pragma nv_diag_default implicit_return_from_non_void_function\n"
}

fn words(code: &str) -> impl Iterator<Item = &str> {
    code.split(|c: char| !c.is_alphanumeric() && c != '_').filter(|word| !word.is_empty())
}

fn has_return(bare: &str) -> bool {
    words(bare).any(|word| word == "return")
}

/// The name of a line's directive, and what follows it.
fn directive(line: &str) -> Option<(&str, &str)> {
    let rest = line.trim_start().strip_prefix('#')?.trim_start();
    Some(rest.split_at(rest.find(|c: char| !c.is_ascii_alphabetic()).unwrap_or(rest.len())))
}

/// The code with its continued lines joined, and a space for each comment, string and character.
fn bare(code: &str) -> String {
    let code = code.replace("\\\r\n", "").replace("\\\n", "");
    let (mut rest, mut bare) = (&code[..], String::new());
    while let Some(first) = rest.chars().next() {
        let after = |end: &str| rest[2..].find(end).map_or(rest.len(), |at| at + 2 + end.len());
        // An apostrophe after a digit separates digits.
        let skipped = match first {
            '/' if rest.starts_with("//") => rest.find('\n').unwrap_or(rest.len()),
            '/' if rest.starts_with("/*") => after("*/"),
            '"' => literal_length(rest, first),
            '\'' if !bare.ends_with(|c: char| c.is_ascii_digit()) => literal_length(rest, first),
            _ => 0,
        };
        bare.push(if skipped > 0 { ' ' } else { first });
        rest = &rest[skipped.max(first.len_utf8())..];
    }
    bare
}

fn literal_length(text: &str, quote: char) -> usize {
    let mut escaped = false;
    for (at, c) in text.char_indices().skip(1) {
        if c == '\n' || (c == quote && !escaped) {
            return at + usize::from(c == quote);
        }
        escaped = c == '\\' && !escaped;
    }
    text.len()
}

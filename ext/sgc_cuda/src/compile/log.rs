//! A compiler's log, made the same in every version.

use std::io::{BufRead, BufReader, Read};

use super::source::Source;

/// The file in which NVRTC reports the faults of names to instantiate, one `#pragma` each.
pub const NAME_FILE: &str = "__nv_name_map";
const NAME_PRAGMA: &str = "#pragma nv_mangled_name ";

/// Puts the line of source under each message that lacks it, as those of NVRTC 12.0 do, and drops the noise.
pub fn tidy(log: &str, source: &Source) -> String {
    let mut tidied = Vec::new();
    let mut lines = log.lines().peekable();
    while let Some(line) = lines.next() {
        let shows_source = lines.peek().is_some_and(|next| next.starts_with("  ") && !next.contains("detected during"));
        match location(line) {
            _ if line.contains("The warnings can be suppressed with") => drop(lines.next_if_eq(&"")),
            Some((NAME_FILE, _, message)) => tidied.push(format!("instantiate: {message}")),
            Some((file, number, _)) if !shows_source => {
                tidied.push(line.to_owned());
                tidied.extend(source_line(source, file, number).map(|text| format!("  {text}")));
            }
            _ if line.trim_start().starts_with(NAME_PRAGMA) => {
                tidied.push(line.replacen(NAME_PRAGMA, "", 1));
                let caret = lines.next_if(|next| next.trim() == "^");
                tidied.extend(caret.and_then(|caret| caret.get(NAME_PRAGMA.len()..)).map(String::from));
            }
            _ if line.trim_end().ends_with(NAME_FILE) => {
                tidied.push(line.rsplit_once(" at line ").map_or(line, |(instance, _)| instance).to_owned());
            }
            _ => tidied.push(line.to_owned()),
        }
    }
    tidied.join("\n").trim().to_owned()
}

/// The parts of `file(line): message`.
fn location(line: &str) -> Option<(&str, usize, &str)> {
    line.match_indices("): ").find_map(|(at, mark)| {
        let (file, number) = line[..at].rsplit_once('(')?;
        Some((file, number.parse().ok()?, &line[at + mark.len()..]))
    })
}

fn source_line(source: &Source, file: &str, number: usize) -> Option<String> {
    const MAX_BYTES: u64 = 64 << 20;
    let text: Box<dyn BufRead> = if file == source.file_name() {
        Box::new(source.code())
    } else {
        std::fs::metadata(file).ok().filter(std::fs::Metadata::is_file)?;
        Box::new(BufReader::new(std::fs::File::open(file).ok()?.take(MAX_BYTES)))
    };
    let line = text.split(b'\n').nth(number.checked_sub(1)?)?.ok()?;
    Some(String::from_utf8_lossy(&line).trim_end().to_owned())
}

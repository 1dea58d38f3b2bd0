//! The files that a source may include, found as NVRTC will find them.
//!
//! NVRTC does not report what it read, so the directives are followed here, in both branches of every `#if`.

use std::fs;
use std::path::{Path, PathBuf};

use foldhash::{HashMap, HashSet};

use super::locate::stamp;
use super::source::Source;
use super::tokens::{Token, tokens};
use super::{headers, options};
use crate::image::BOM;

/// Larger files are left to NVRTC, and what includes them is not cached.
const MAX_FILE_BYTES: u64 = 64 << 20;

pub struct Includes<'a> {
    /// The user's directories, in the order of the search.
    paths: Vec<PathBuf>,
    toolkit: &'a [PathBuf],
    /// The directories of headers that are served from memory, so that their neighbours are still found.
    mended_directories: Vec<PathBuf>,
    headers: Vec<(String, Vec<u8>)>,
    /// The text of each of the user's headers, by canonical path.
    files: Vec<(PathBuf, Vec<u8>)>,
    /// The files that each name stands for; more than one if different directories each have their own.
    meanings: HashMap<String, HashSet<usize>>,
    hasher: blake3::Hasher,
    complete: bool,
}

struct Directive {
    name: String,
    /// For a quoted name, the directory of the file that includes it.
    beside: Option<PathBuf>,
}

impl<'a> Includes<'a> {
    pub fn scan(source: &Source, toolkit: &'a [PathBuf]) -> Self {
        let flagged = options::values(source, &["-I", "--include-path", "-isystem", "--system-include"])
            .into_iter()
            .map(PathBuf::from);
        let mut includes = Self {
            paths: source.include_paths.iter().cloned().chain(flagged).collect(),
            toolkit,
            mended_directories: Vec::new(),
            headers: Vec::new(),
            files: Vec::new(),
            meanings: HashMap::default(),
            hasher: blake3::Hasher::new(),
            complete: true,
        };
        for (name, text) in headers::ALL {
            if !includes.paths.iter().any(|path| path.join(name).is_file()) {
                includes.hasher.update(name.as_bytes()).update(text.as_bytes());
                includes.headers.push((name.to_owned(), text.into()));
            }
        }

        let mut pending = includes.directives(source.code(), Path::new(&source.name));
        for name in options::values(source, &["-include", "--pre-include"]) {
            let places = [Path::new(""), Path::new(&source.name).parent().unwrap_or(Path::new(""))];
            pending.extend(places.map(|place| Directive { name: name.into(), beside: Some(place.into()) }));
        }
        while let Some(directive) = pending.pop() {
            pending.extend(includes.follow(directive));
        }
        includes.mend();
        includes
    }

    /// A digest of every file that may be included, unless some name is computed by a macro.
    pub fn digest(&self) -> Option<blake3::Hash> {
        self.complete.then(|| self.hasher.finalize())
    }

    /// The directories to search, in order.
    pub fn directories(&self) -> impl Iterator<Item = &PathBuf> {
        self.paths.iter().chain(&self.mended_directories).chain(self.toolkit)
    }

    /// The headers that NVRTC is to take from memory.
    pub fn headers(&self) -> &[(String, Vec<u8>)] {
        &self.headers
    }

    /// The source and the user's headers.
    pub fn texts<'s>(&'s self, source: &'s Source) -> impl Iterator<Item = &'s [u8]> {
        std::iter::once(source.code()).chain(self.files.iter().map(|(_, text)| text.as_slice()))
    }

    fn directives(&mut self, text: &[u8], file: &Path) -> Vec<Directive> {
        let mut found = Vec::new();
        for token in tokens(text.strip_prefix(BOM).unwrap_or(text)) {
            let Token::Directive(line) = token else { continue };
            let line = String::from_utf8_lossy(line);
            let included = line.trim_start().strip_prefix("include");
            let tested = line.split("__has_include").skip(1).filter_map(|rest| rest.trim_start().strip_prefix('('));
            for operand in included.into_iter().chain(tested).map(str::trim_start) {
                let between = |open, close| Some(operand.strip_prefix(open)?.split_once(close)?.0.to_owned());
                match (between('"', '"'), between('<', '>')) {
                    (Some(name), _) => found.push(Directive { name, beside: file.parent().map(PathBuf::from) }),
                    (_, Some(name)) => found.push(Directive { name, beside: None }),
                    _ => self.complete = false,
                }
            }
            // A comment or a line splice stands before or inside the directive's name.
            self.complete &= !line.trim_start().trim_start_matches(char::is_alphabetic).starts_with('\\')
                && !line.trim_start().starts_with('/');
        }
        found
    }

    /// Adds the file to the digest, and gives the directives in it if it is new.
    fn follow(&mut self, Directive { name, beside }: Directive) -> Vec<Directive> {
        let in_directory = |directory: &PathBuf| {
            let path = directory.join(&name);
            Some((fs::metadata(&path).ok().filter(|metadata| !metadata.is_dir())?, path))
        };
        let Some((metadata, path)) = beside.iter().chain(&self.paths).find_map(in_directory) else {
            // CUDA's own headers change only with their package, so one stamp stands for all that it includes.
            let found = self.toolkit.iter().find_map(in_directory).map(|(metadata, _)| stamp(&metadata));
            self.hasher.update(format!("{name:?} {found:?}").as_bytes());
            return Vec::new();
        };
        // A header of the user's that is named like one of ours hides it.
        if headers::ALL.iter().any(|(ours, _)| *ours == name) {
            self.headers.retain(|(ours, _)| *ours != name);
        }
        let real = path.canonicalize().unwrap_or_else(|_| path.clone());
        let index = self.files.iter().position(|(known, _)| *known == real).unwrap_or(self.files.len());
        self.hasher.update(format!("{name:?} {path:?} {index}").as_bytes());
        if index < self.files.len() {
            self.meanings.entry(name).or_default().insert(index);
            return Vec::new();
        }
        let readable = metadata.is_file() && metadata.len() <= MAX_FILE_BYTES;
        let Some(text) = readable.then(|| fs::read(&path).ok()).flatten() else {
            self.complete = false;
            return Vec::new();
        };
        self.hasher.update(blake3::hash(&text).as_bytes());
        self.meanings.entry(name).or_default().insert(index);
        let directives = self.directives(&text, &path);
        self.files.push((real, text));
        directives
    }

    /// Serves from memory each header that NVRTC would misread: one with a byte order mark or a NUL.
    fn mend(&mut self) {
        for (name, indices) in self.meanings.iter().filter(|(_, indices)| indices.len() == 1) {
            for (path, text) in indices.iter().map(|&index| &self.files[index]) {
                let mended = match text.strip_prefix(BOM) {
                    _ if text.contains(&0) => b"#error this file has a NUL byte; is it UTF-16?\n",
                    Some(rest) => rest,
                    None => continue,
                };
                self.headers.push((name.clone(), mended.to_vec()));
                self.mended_directories.extend(path.parent().map(PathBuf::from));
            }
        }
        self.mended_directories.sort();
    }
}

//! Compiled programs on disk, one file each.
//!
//! Nothing here can fail a compile: an entry that is missing, damaged or someone else's is a miss, and one that cannot
//! be written is dropped. Entries appear by renaming, so readers and writers need no lock.

use std::fs::{self, DirBuilder, File, Metadata};
use std::io::{self, Read, Write};
use std::os::unix::fs::{DirBuilderExt, MetadataExt, OpenOptionsExt};
use std::path::PathBuf;
use std::time::SystemTime;

use blake3::Hash;

use crate::settings::Settings;

/// Changes when the same source would give a different entry.
const FORMAT: &[u8] = b"2";
const SUFFIX: &str = ".sgc-kernel";
/// Each write lists the directory, which this keeps short.
const MAX_ENTRIES: usize = 4096;

#[derive(Debug)]
pub struct Cache {
    pub directory: PathBuf,
    /// The most bytes that its entries may take together.
    pub limit: u64,
}

impl Cache {
    /// The cache that the settings describe, unless it is turned off or has no place.
    pub fn of(settings: &Settings) -> Option<Self> {
        let (directory, limit) = (settings.cache_directory.clone()?, settings.cache_bytes);
        (limit > 0).then_some(Self { directory, limit })
    }

    /// How many entries it has, and their bytes.
    pub fn usage(&self) -> (usize, u64) {
        let entries = self.entries();
        (entries.len(), entries.iter().map(|(_, metadata)| metadata.len()).sum())
    }

    /// Fails as a write would.
    pub fn check_writable(&self) -> io::Result<()> {
        self.draft().map(drop)
    }

    pub(super) fn read(&self, key: &Hash) -> Option<Vec<Vec<u8>>> {
        let mut file =
            File::options().read(true).custom_flags(libc::O_NOFOLLOW | libc::O_NONBLOCK).open(self.path(key)).ok()?;
        // An entry is code that will run, so it counts only if no one else could have written it.
        file.metadata()
            .ok()
            .filter(|metadata| is_ours(metadata) && metadata.mode() & 0o022 == 0 && metadata.len() <= self.limit)?;
        let mut bytes = Vec::new();
        file.read_to_end(&mut bytes).ok()?;
        let (sum, mut rest) = bytes.split_first_chunk::<{ blake3::OUT_LEN }>()?;
        if checksum(key, rest) != *sum {
            return None;
        }
        let mut fields = Vec::new();
        while let Some((length, after)) = rest.split_first_chunk() {
            let field;
            (field, rest) = after.split_at_checked(u64::from_le_bytes(*length).try_into().ok()?)?;
            fields.push(field.to_vec());
        }
        // The time of last use decides what is evicted. A read-only cache still serves.
        file.set_modified(SystemTime::now()).ok();
        Some(fields)
    }

    pub(super) fn write(&self, key: &Hash, fields: &[&[u8]]) {
        let mut body = Vec::new();
        for field in fields {
            body.extend((field.len() as u64).to_le_bytes());
            body.extend_from_slice(field);
        }
        let store = || -> io::Result<()> {
            let mut draft = self.draft()?;
            draft.write_all(checksum(key, &body).as_bytes())?;
            draft.write_all(&body)?;
            draft.as_file().set_modified(SystemTime::now())?;
            draft.persist(self.path(key))?;
            Ok(())
        };
        if (blake3::OUT_LEN + body.len()) as u64 <= self.limit {
            store().ok();
        }
        self.evict();
    }

    fn path(&self, key: &Hash) -> PathBuf {
        self.directory.join(format!("{key}{SUFFIX}"))
    }

    /// A private file that is named like an entry, so that one left by a killed process is evicted in its turn.
    fn draft(&self) -> io::Result<tempfile::NamedTempFile> {
        DirBuilder::new().recursive(true).mode(0o700).create(&self.directory)?;
        tempfile::Builder::new().prefix("draft-").suffix(SUFFIX).tempfile_in(&self.directory)
    }

    fn entries(&self) -> Vec<(PathBuf, Metadata)> {
        let files = fs::read_dir(&self.directory).into_iter().flatten().flatten();
        let named = files.filter(|file| file.file_name().to_string_lossy().ends_with(SUFFIX));
        named.filter_map(|file| Some((file.path(), file.metadata().ok().filter(is_ours)?))).collect()
    }

    /// Removes the entries least recently used, until the rest fit.
    fn evict(&self) {
        let mut entries = self.entries();
        entries.sort_by_key(|(_, metadata)| std::cmp::Reverse((metadata.mtime(), metadata.mtime_nsec())));
        let mut bytes = 0_u64;
        for (index, (path, metadata)) in entries.iter().enumerate() {
            bytes = bytes.saturating_add(metadata.len());
            if bytes > self.limit || index >= MAX_ENTRIES {
                fs::remove_file(path).ok();
            }
        }
    }
}

/// Depends on the key too, so that an entry under another's name is damaged.
fn checksum(key: &Hash, body: &[u8]) -> Hash {
    blake3::Hasher::new_keyed(key.as_bytes()).update(FORMAT).update(body).finalize()
}

#[allow(unsafe_code)]
fn is_ours(metadata: &Metadata) -> bool {
    // SAFETY: it takes nothing and cannot fail.
    metadata.is_file() && metadata.uid() == unsafe { libc::geteuid() }
}

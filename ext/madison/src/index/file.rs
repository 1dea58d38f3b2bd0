//! An index as one file. docs/madison-format.md describes it.

use std::fs::File;
use std::io::{BufWriter, Write};
use std::sync::Arc;

use bytemuck::Pod;
use crc32fast::Hasher;

use super::dead::Dead;
use super::schema::Schema;
use super::segment::{Lists, Segment};
use super::snapshot::{Part, Snapshot};
use super::store::{Array, Bytes, Column, Strings};
use crate::{Control, Error, Result, Texts, Tokens, parallel};

const MAGIC: &[u8; 8] = b"MADISON\0";
const VERSION: u64 = 1;
/// The magic and the version.
const HEADER: usize = 16;
/// The file's length and its checksum.
const TRAILER: usize = 16;
/// Bytes handled between checks for cancellation.
const STEP: usize = 4 << 20;

const _: () = assert!(cfg!(target_endian = "little"), "arrays are used as they lie in the file");

impl Snapshot {
    /// Gives the checksum.
    pub fn write(&self, out: impl Write, control: &Control) -> Result<u32> {
        let mut file = Writer { out: BufWriter::new(out), hasher: Hasher::new(), length: 0, control };
        file.bytes(MAGIC)?;
        file.bytes(&VERSION.to_le_bytes())?;
        let Schema { tokens, fields, dimensions } = &*self.schema;
        let kind = Tokens::ALL.iter().take_while(|kind| kind.0 != *tokens).count();
        file.array(&[kind as u64, *dimensions as u64, self.next_rank, self.changes, self.parts.len() as u64])?;
        let mut names = Texts::default();
        fields.iter().try_for_each(|field| names.push(&field.0))?;
        file.strings(&names.into())?;
        file.array(&fields.iter().map(|field| field.1).collect::<Vec<_>>())?;
        self.parts.iter().try_for_each(|part| file.part(part))?;
        file.bytes(&(file.length + TRAILER as u64).to_le_bytes())?;
        let checksum = file.hasher.clone().finalize();
        file.bytes(&u64::from(checksum).to_le_bytes())?;
        file.out.flush()?;
        Ok(checksum)
    }

    /// The file must not be changed in place while the snapshot, or any made from it, is in use.
    #[allow(unsafe_code)]
    pub fn map(file: &File, control: &Control) -> Result<Self> {
        // SAFETY: an index is saved by replacing its file, never by writing to it. Against other programs there is no
        // guard but the caller's look at the file before each use; and no reader here trusts what it reads.
        Self::read(Arc::new(unsafe { memmap2::Mmap::map(file) }?), control)
    }

    /// `bytes` must be aligned to eight.
    pub fn read(bytes: Arc<dyn AsRef<[u8]> + Send + Sync>, control: &Control) -> Result<Self> {
        let end = verify((*bytes).as_ref(), control)?;
        let mut file = Reader { bytes, at: HEADER, end };
        let snapshot = file.snapshot().filter(|_| file.at == end);
        snapshot.ok_or_else(|| damaged("its parts do not fit together"))
    }
}

fn damaged(cause: &str) -> Error {
    Error::Unreadable(format!("the index is damaged, as {cause}; restore it from a copy, or build it again"))
}

/// Gives where the trailer begins.
fn verify(bytes: &[u8], control: &Control) -> Result<usize> {
    let word = |at: usize| bytes.get(at..at + 8).map(bytemuck::pod_read_unaligned::<u64>);
    if !bytes.starts_with(&MAGIC[..bytes.len().min(MAGIC.len())]) {
        return Err(Error::Unreadable("it is not a Madison index; make one with Index#save or `madison index`".into()));
    }
    if let Some(version) = word(MAGIC.len()).filter(|&version| version > VERSION) {
        let advice = "upgrade the gem, or build the index again";
        return Err(Error::Unreadable(format!(
            "the index has format {version}, and this gem reads none newer than {VERSION}; {advice}"
        )));
    }
    let end = bytes.len().checked_sub(TRAILER).filter(|&end| end >= HEADER && word(end) == Some(bytes.len() as u64));
    let end = end.ok_or_else(|| damaged("it is cut short, or has more after its end"))?;
    let hashers = parallel::map(bytes[..end + 8].chunks(STEP), |chunk| {
        let mut hasher = Hasher::new();
        hasher.update(chunk);
        control.check().map(|()| hasher)
    })?;
    let mut whole = Hasher::new();
    hashers.iter().for_each(|hasher| whole.combine(hasher));
    let is_intact = word(end + 8) == Some(whole.finalize().into()) && word(MAGIC.len()) == Some(VERSION);
    if is_intact { Ok(end) } else { Err(damaged("its checksum is wrong")) }
}

struct Writer<'a, W: Write> {
    out: BufWriter<W>,
    hasher: Hasher,
    length: u64,
    control: &'a Control,
}

impl<W: Write> Writer<'_, W> {
    fn bytes(&mut self, bytes: &[u8]) -> Result<()> {
        for chunk in bytes.chunks(STEP) {
            self.control.check()?;
            self.hasher.update(chunk);
            self.out.write_all(chunk)?;
        }
        self.length += bytes.len() as u64;
        Ok(())
    }

    fn array<T: Pod>(&mut self, items: &[T]) -> Result<()> {
        let size = size_of_val(items);
        self.bytes(&(size as u64).to_le_bytes())?;
        self.bytes(bytemuck::cast_slice(items))?;
        self.bytes(&[0; 8][..size.next_multiple_of(8) - size])
    }

    fn strings(&mut self, strings: &Strings) -> Result<()> {
        self.array(&strings.bytes)?;
        self.array(&strings.ends)
    }

    fn part(&mut self, Part { segment, dead }: &Part) -> Result<()> {
        self.array(&segment.ranks)?;
        for column in [&segment.ids].into_iter().chain(&segment.columns) {
            self.strings(&column.strings)?;
            self.array(&column.sorted)?;
        }
        for lists in &segment.lists {
            self.strings(&lists.tokens)?;
            self.array(&lists.ends)?;
            self.array(&lists.rows)?;
            self.array(&lists.counts)?;
            self.array(&lists.factors)?;
            self.array(&lists.units)?;
        }
        self.array(&segment.fields)?;
        self.array(&segment.field_sets)?;
        self.array(&segment.inverse_norms)?;
        self.array(&segment.values)?;
        self.array(&segment.exponents)?;
        self.array(&dead.rows().map(|row| row as u32).collect::<Vec<_>>())
    }
}

/// Each method gives nothing if the file is not as it should be.
struct Reader {
    bytes: Bytes,
    at: usize,
    end: usize,
}

impl Reader {
    fn array<T: Pod>(&mut self) -> Option<Array<T>> {
        let (size, rest) = (*self.bytes).as_ref().get(self.at..self.end)?.split_first_chunk()?;
        let size = usize::try_from(u64::from_le_bytes(*size)).ok()?;
        bytemuck::try_cast_slice::<u8, T>(rest.get(..size)?).ok()?;
        let start = self.at + 8;
        self.at = start + size.next_multiple_of(8);
        Some(Array::Mapped(Arc::clone(&self.bytes), start..start + size))
    }

    fn exactly<T: Pod>(&mut self, count: usize) -> Option<Array<T>> {
        self.array().filter(|items| items.len() == count)
    }

    fn strings(&mut self) -> Option<Strings> {
        let strings = Strings { bytes: self.array()?, ends: self.array()? };
        // Otherwise strings could overlap, and a copy of them be far larger than the file.
        (strings.ends.is_sorted() && strings.ends.last().unwrap_or(&0) == &(strings.bytes.len() as u64))
            .then_some(strings)
    }

    fn snapshot(&mut self) -> Option<Snapshot> {
        let [kind, dimensions, next_rank, changes, parts] = <[u64; 5]>::try_from(&self.array()?[..]).ok()?;
        let names = self.strings()?;
        let weights = self.exactly::<f64>(names.ends.len())?;
        let field = |(place, &weight)| Some((String::from_utf8(names.get(place).into()).ok()?, weight));
        let fields = weights.iter().enumerate().map(field).collect::<Option<_>>()?;
        let schema = Schema { tokens: Tokens::ALL.get(kind as usize)?.0, fields, dimensions: dimensions as usize };
        schema.check().ok()?;
        let parts: Vec<Part> = (0..parts).map(|_| self.part(&schema)).collect::<Option<_>>()?;
        (!parts.is_empty()).then(|| Snapshot { schema: Arc::new(schema), parts, next_rank, changes })
    }

    fn part(&mut self, schema: &Schema) -> Option<Part> {
        let ranks = self.array()?;
        let rows = ranks.len();
        crate::rows::check_count(rows).ok()?;
        let are_rows = |list: &Array<u32>| list.iter().fold(true, |all, &row| all & (row < rows as u32));
        let mut column = |is_sorted: bool| {
            let strings = self.strings().filter(|strings| strings.ends.len() == rows)?;
            Some(Column { strings, sorted: self.exactly(if is_sorted { rows } else { 0 }).filter(are_rows)? })
        };
        let ids = column(true)?;
        let columns = (0..schema.columns()).map(|place| column(place < schema.fields.len())).collect::<Option<_>>()?;
        let segment = Segment {
            ranks,
            ids,
            columns,
            lists: schema.scored().map(|_| self.lists(rows)).collect::<Option<_>>()?,
            fields: self.exactly(rows)?,
            field_sets: self.array()?,
            inverse_norms: self.exactly(rows)?,
            values: self.exactly(rows * schema.dimensions)?,
            exponents: self.exactly(if schema.dimensions == 0 { 0 } else { rows })?,
        };
        let mut dead = Dead::default();
        self.array().filter(are_rows)?.iter().for_each(|&row| dead.add(row as usize));
        Some(Part { segment: Arc::new(segment), dead: Arc::new(dead) })
    }

    fn lists(&mut self, rows: usize) -> Option<Lists> {
        let tokens = self.strings()?;
        let (ends, listed) = (self.exactly(tokens.ends.len())?, self.array()?);
        let counts = self.exactly(listed.len())?;
        Some(Lists { tokens, ends, rows: listed, counts, factors: self.exactly(rows)?, units: self.exactly(rows)? })
    }
}

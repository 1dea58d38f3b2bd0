//! The bytes of Ruby Strings, kept still while other threads run.
//!
//! A copy of a String shares its bytes until either is changed through Ruby. So bytes that any Ruby code can reach are
//! never written here without the GVL: a frozen copy that another thread made meanwhile would change with them.

#![allow(unsafe_code)]

use std::hint::black_box;
use std::ops::Range;

use magnus::rb_sys::{AsRawValue, FromRawValue, protect};
use magnus::{RString, TryConvert, Value};
use rb_sys::VALUE;
use sgc_cuda::{Error, HostMemory, Span};

use super::error::Result;

const HUGE_PAGE: usize = 2 << 20;
/// From this size, filling a whole String by way of other memory costs much more than borrowing its own.
const LARGE: usize = 4 << 20;

/// Reads a String. `read` may release the GVL: it sees a frozen copy, which shares the bytes until one is changed.
pub fn with_string<T>(string: RString, read: impl FnOnce(&[u8]) -> T) -> T {
    let frozen = RString::new_frozen(string);
    // SAFETY: Ruby unshares a String before it changes it, and so does this file. The copy is on the stack, where the
    // GC neither frees nor moves it.
    let result = read(unsafe { frozen.as_slice() });
    black_box(frozen);
    result
}

/// As [`with_string`], for a range of it as one side of a copy.
pub fn with_span<T>(string: RString, offset: u64, len: u64, read: impl FnOnce(&Span) -> Result<T>) -> Result<T> {
    with_string(string, |bytes| {
        let part = &bytes[range(offset, len, bytes.len())?];
        // SAFETY: the span is only read. It counts as pageable, so no queued work refers to it once `read` returns.
        read(&unsafe { Span::unknown_host(part.as_ptr() as u64, len) }?)
    })
}

/// Makes a binary String. `fill` must write all of the span, and may release the GVL.
pub fn new_string(len: u64, fill: impl FnOnce(&Span) -> Result<()>) -> Result<RString> {
    let len = i64::try_from(len).map_err(|_| Error::Range(format!("{len} bytes are too many for a String")))?;
    let hidden = Hidden::new(len)?;
    hidden.fill(|span, address| {
        prefer_huge_pages(address..address + len as usize);
        fill(span)
    })?;
    // SAFETY: it is a hidden String, which this makes an ordinary one.
    Ok(RString::try_convert(unsafe { Value::from_raw(rb_sys::rb_obj_reveal(hidden.0, rb_sys::rb_cString)) })?)
}

/// Changes a range of a String in place. `write` is given its present bytes, and may release the GVL; other threads
/// cannot change the String meanwhile. `prepare` does any long waiting that `write` would begin with.
pub fn write_string(
    string: RString,
    offset: u64,
    len: u64,
    prepare: impl FnOnce() -> Result<()>,
    write: impl FnOnce(&Span) -> Result<()>,
) -> Result<()> {
    let range = range(offset, len, string.len())?;
    if range.len() < LARGE.max(string.len()) {
        return write_through_copy(string, range, write);
    }
    locked(string, prepare)?;
    // The bytes move to a String that nothing else can see, and back. Meanwhile other threads find this one empty.
    let hidden = Hidden::new(0)?;
    unshare(string)?;
    move_bytes(hidden.0, string.as_raw())?;
    let written = locked(string, || hidden.fill(|span, _| write(span)));
    move_bytes(string.as_raw(), hidden.0)?;
    string.enc_coderange_clear();
    written
}

fn write_through_copy(string: RString, range: Range<usize>, write: impl FnOnce(&Span) -> Result<()>) -> Result<()> {
    let len = range.len() as u64;
    let copy = locked(string, || {
        let copy = HostMemory::pageable(len)?;
        // SAFETY: no Ruby code runs while the slice is in use.
        copy.write(0, &unsafe { string.as_slice() }[range.clone()])?;
        write(&Span::host(&copy, 0, len)?).map(|()| copy)
    })?;
    unshare(string)?;
    // SAFETY: the lock kept its length, its bytes are now its own, and no Ruby code runs while the slice is in use.
    let bytes = unsafe { std::slice::from_raw_parts_mut(start_of(string.as_raw()) as *mut u8, range.end) };
    Ok(copy.read(0, &mut bytes[range])?)
}

fn range(offset: u64, len: u64, total: usize) -> Result<Range<usize>> {
    match offset.checked_add(len) {
        Some(end) if end <= total as u64 => Ok(offset as usize..end as usize),
        _ => {
            Err(Error::Argument(format!("{len} bytes at offset {offset} do not fit in a String of {total} bytes"))
                .into())
        }
    }
}

/// A String that has no class, which no Ruby code can reach. Keep it on the stack, for the GC to see.
struct Hidden(VALUE);

impl Hidden {
    /// Its bytes are not initialised.
    fn new(len: i64) -> Result<Self> {
        // SAFETY: it takes any length, and raises for one that it cannot have.
        Ok(Self(protect(|| unsafe { rb_sys::rb_str_tmp_new(len as _) })?))
    }

    /// Gives `fill` all its bytes, and their address.
    fn fill(&self, fill: impl FnOnce(&Span, usize) -> Result<()>) -> Result<()> {
        // SAFETY: it is a live String.
        let (start, len) = (start_of(self.0), unsafe { rb_sys::RSTRING_LEN(self.0) } as u64);
        // SAFETY: nothing else can reach these bytes, and the GC neither frees nor moves a String that is on the stack.
        // The span counts as pageable, so no queued work refers to it once `fill` returns.
        let filled = fill(&unsafe { Span::unknown_host(start as u64, len) }?, start);
        black_box(self.0);
        filled
    }
}

fn start_of(string: VALUE) -> usize {
    // SAFETY: both callers pass a live String.
    unsafe { rb_sys::RSTRING_PTR(string) as usize }
}

/// Gives the String bytes of its own. It raises if the String is frozen or locked.
fn unshare(string: RString) -> Result<()> {
    protect(|| {
        // SAFETY: it is a live String.
        unsafe { rb_sys::rb_str_modify(string.as_raw()) };
        string.as_raw()
    })?;
    Ok(())
}

/// Hands one String's bytes and encoding to another without copying them, and leaves it empty.
fn move_bytes(to: VALUE, from: VALUE) -> Result<()> {
    protect(|| {
        // SAFETY: the one caller passes live Strings; it raises if `to` is frozen or locked.
        unsafe { rb_sys::rb_str_shared_replace(to, from) };
        to
    })?;
    Ok(())
}

/// Runs `work` while no Ruby code can change the String.
fn locked<T>(string: RString, work: impl FnOnce() -> Result<T>) -> Result<T> {
    // SAFETY: it is a live String.
    protect(|| unsafe { rb_sys::rb_str_locktmp(string.as_raw()) })?;
    let result = work();
    // SAFETY: as above. It raises if the String was frozen meanwhile.
    protect(|| unsafe { rb_sys::rb_str_unlocktmp(string.as_raw()) })?;
    result
}

/// Filling fresh memory costs a fault for each page, so large pages make it several times faster.
fn prefer_huge_pages(addresses: Range<usize>) {
    let (start, end) = (addresses.start.next_multiple_of(HUGE_PAGE), addresses.end / HUGE_PAGE * HUGE_PAGE);
    if start < end {
        // SAFETY: this advice changes no contents, wherever it is given.
        unsafe { libc::madvise(start as *mut _, end - start, libc::MADV_HUGEPAGE) };
    }
}

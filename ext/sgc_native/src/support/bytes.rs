//! The bytes of Ruby Strings, kept still while other threads run.

#![allow(unsafe_code)]

use std::hint::black_box;

use magnus::rb_sys::{AsRawValue, FromRawValue, protect};
use magnus::{RString, Ruby, TryConvert, Value};
use sgc_cuda::Error;

use super::error::Result;

const HUGE_PAGE: usize = 2 << 20;

/// Reads a String. `read` may release the GVL: it sees a frozen copy, which shares the bytes until one is changed.
pub fn with_string<T>(_ruby: &Ruby, string: RString, read: impl FnOnce(&[u8]) -> T) -> T {
    let frozen = RString::new_frozen(string);
    // SAFETY: a frozen String never changes, and this one is on the stack, where the GC neither frees nor moves it.
    let result = read(unsafe { frozen.as_slice() });
    black_box(frozen);
    result
}

/// Makes a binary String. `fill` must write every byte, and may release the GVL.
pub fn new_string(_ruby: &Ruby, len: u64, fill: impl FnOnce(&mut [u8]) -> Result<()>) -> Result<RString> {
    let len = i64::try_from(len).map_err(|_| Error::Range(format!("{len} bytes are too many for a String")))?;
    // SAFETY: with a null pointer, Ruby allocates the bytes and leaves them to us.
    let raw = protect(|| unsafe { rb_sys::rb_str_new(std::ptr::null(), len as _) })?;
    // SAFETY: it is the String just made.
    let string = RString::try_convert(unsafe { Value::from_raw(raw) })?;
    with_locked(string, |bytes| {
        prefer_huge_pages(bytes);
        fill(bytes)
    })?;
    Ok(string)
}

/// Writes into a String in place. `write` may release the GVL; other threads cannot resize the String meanwhile.
pub fn with_string_mut<T>(string: RString, write: impl FnOnce(&mut [u8]) -> Result<T>) -> Result<T> {
    protect(|| {
        // SAFETY: it is a String; the call gives it bytes of its own, or raises if it is frozen or locked.
        unsafe { rb_sys::rb_str_modify(string.as_raw()) };
        string.as_raw()
    })?;
    // A copy made meanwhile would share the bytes and become their owner. The String stays its only sharer, and
    // cannot be changed while locked, so they stay alive.
    let result = with_locked(string, write);
    string.enc_coderange_clear();
    result
}

fn with_locked<T>(string: RString, write: impl FnOnce(&mut [u8]) -> Result<T>) -> Result<T> {
    // SAFETY: it is a String.
    protect(|| unsafe { rb_sys::rb_str_locktmp(string.as_raw()) })?;
    // SAFETY: the String is locked and on the stack, so its bytes are neither freed nor moved.
    let start = unsafe { string.as_slice() }.as_ptr().cast_mut();
    // SAFETY: as above, and they are this String's own.
    let result = write(unsafe { std::slice::from_raw_parts_mut(start, string.len()) });
    // SAFETY: it is the String that was locked above, so this does not raise.
    unsafe { rb_sys::rb_str_unlocktmp(black_box(string).as_raw()) };
    result
}

/// Filling fresh memory costs a fault for each page, so large pages make it several times faster.
fn prefer_huge_pages(bytes: &mut [u8]) {
    let start = (bytes.as_ptr() as usize).next_multiple_of(HUGE_PAGE);
    let end = bytes.as_ptr_range().end as usize / HUGE_PAGE * HUGE_PAGE;
    if start < end {
        // SAFETY: the range lies inside the slice, and this advice changes no contents.
        unsafe { libc::madvise(start as *mut _, end - start, libc::MADV_HUGEPAGE) };
    }
}

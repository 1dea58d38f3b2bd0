//! Where a kernel's `printf` goes.

use std::io::{Error, ErrorKind};
use std::time::Duration;

/// Writes to the process's standard output, without the lock of `std::io::stdout`, which a fork could leave held.
/// As with C's `printf`, text that cannot be written is lost.
pub fn print(mut text: &[u8]) {
    while !text.is_empty() {
        // SAFETY: the pointer and the length are those of a live slice.
        let written = unsafe { libc::write(libc::STDOUT_FILENO, text.as_ptr().cast(), text.len()) };
        match (written, Error::last_os_error().kind()) {
            (1.., _) => text = &text[written as usize..],
            (-1, ErrorKind::Interrupted | ErrorKind::WouldBlock) => std::thread::sleep(Duration::from_millis(1)),
            _ => return,
        }
    }
}

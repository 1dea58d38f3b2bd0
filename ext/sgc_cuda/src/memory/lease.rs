//! How a process tells that another still owns the memory that it has shared.
//!
//! The owner locks a small file, which describes the memory. The system drops the lock however the process ends, and
//! gives none to a forked child.

#![allow(unsafe_code)]

use std::fs::{self, File};
use std::io::{self, Read, Write};
use std::os::fd::AsRawFd;
use std::path::{Path, PathBuf};

use crate::driver::IpcHandle;
use crate::sync::Lock;
use crate::{Error, Result, status};

const FOLDER: &str = "/dev/shm";
const PREFIX: &str = "sgc-ruby-cuda-";
const NAME_LENGTH: usize = 24;

pub struct Lease {
    pub name: String,
    /// None once the owner has given the memory up.
    file: Lock<Option<File>>,
    /// The owner's process, if this is the owner's side.
    owner: Option<u32>,
}

pub fn gone() -> Error {
    let message = "the process that shared this memory has freed it or ended; \
                   have it keep its array until the others are done, or `dup` the array here first";
    Error::cuda(status::INVALID_HANDLE, message)
}

fn refused(cause: io::Error) -> Error {
    Error::cuda(status::OPERATING_SYSTEM, format!("sharing memory needs a file in {FOLDER}, of the same user: {cause}"))
}

fn path_of(name: &str) -> PathBuf {
    Path::new(FOLDER).join(format!("{PREFIX}{name}"))
}

/// Sets or tests a lock on the whole file, and gives the type of the lock in its way.
fn lock(file: &File, command: i32) -> io::Result<i32> {
    // SAFETY: zero is a valid value of every field, and stands for the whole file.
    let mut lock: libc::flock = unsafe { std::mem::zeroed() };
    lock.l_type = libc::F_WRLCK as _;
    // SAFETY: the descriptor is open, and both commands take a `flock`.
    let outcome = unsafe { libc::fcntl(file.as_raw_fd(), command, &mut lock) };
    if outcome == 0 { Ok(lock.l_type.into()) } else { Err(io::Error::last_os_error()) }
}

impl Lease {
    pub fn offer(handle: &IpcHandle, bytes: u64) -> Result<Self> {
        let create = || {
            let mut draft = tempfile::Builder::new().prefix(PREFIX).rand_bytes(NAME_LENGTH).tempfile_in(FOLDER)?;
            draft.write_all(&[handle, &bytes.to_le_bytes()[..]].concat())?;
            lock(draft.as_file(), libc::F_SETLK)?;
            Ok(draft.keep()?)
        };
        let (file, path) = create().map_err(refused)?;
        let path = path.to_string_lossy();
        let name = path[path.len() - NAME_LENGTH..].to_owned();
        Ok(Self { name, file: Lock::new(Some(file)), owner: Some(std::process::id()) })
    }

    /// The owner must not call it, since closing any descriptor of a file drops the process's locks on it.
    pub fn accept(name: &str) -> Result<(Self, IpcHandle, u64)> {
        if name.len() != NAME_LENGTH || !name.bytes().all(|byte| byte.is_ascii_alphanumeric()) {
            return Err(Error::Argument(format!("{name:?} does not name shared memory; pass what ipc_handle gave")));
        }
        let opened = File::open(path_of(name));
        let mut file =
            opened.map_err(|cause| if cause.kind() == io::ErrorKind::NotFound { gone() } else { refused(cause) })?;
        let (mut handle, mut bytes) = ([0; size_of::<IpcHandle>()], [0; 8]);
        file.read_exact(&mut handle).and_then(|()| file.read_exact(&mut bytes)).map_err(refused)?;
        let lease = Self { name: name.into(), file: Lock::new(Some(file)), owner: None };
        lease.check().map(|()| (lease, handle, u64::from_le_bytes(bytes)))
    }

    pub fn check(&self) -> Result<()> {
        let is_locked = |file: &File| lock(file, libc::F_GETLK).is_ok_and(|kind| kind != libc::F_UNLCK);
        if self.owner.is_some() || self.file.lock().as_ref().is_some_and(is_locked) {
            return Ok(());
        }
        // An owner that was killed has left its file behind.
        let _ = fs::remove_file(path_of(&self.name));
        Err(gone())
    }

    pub fn end(&self) {
        if self.file.lock().take().is_some() && self.owner == Some(std::process::id()) {
            let _ = fs::remove_file(path_of(&self.name));
        }
    }
}

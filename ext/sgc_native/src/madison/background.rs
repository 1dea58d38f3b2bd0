//! Long work on a thread of its own, while the Ruby thread stays free to be interrupted and to report progress.

use std::panic::resume_unwind;
use std::sync::Arc;
use std::sync::mpsc::{Receiver, RecvTimeoutError, channel};
use std::thread;
use std::time::{Duration, Instant};

use madison::Control;
use magnus::block::Proc;
use magnus::{Ruby, Value};
use sgc_cuda::{host, sync};

use super::{failure, raise};
use crate::support::error::Result;

const SLICE: Duration = Duration::from_millis(10);
const REPORT: Duration = Duration::from_millis(50);
/// How long cancelled work is given to end. It owns all that it uses, so it can safely end later.
const GRACE: Duration = Duration::from_millis(40);

/// Runs `work` without the GVL, calling `progress` with its count of finished rows. An exception from an interrupt
/// or from `progress` cancels it.
pub fn run<T: Send + 'static>(
    ruby: &Ruby,
    progress: Option<Proc>,
    work: impl FnOnce(&Control) -> madison::Result<T> + Send + 'static,
) -> Result<T> {
    let control = Arc::new(Control::default());
    let (sender, mut receiver) = channel();
    let shared = Arc::clone(&control);
    let worker = thread::Builder::new()
        .name("madison".into())
        .spawn(move || drop(sender.send(work(&shared))))
        .map_err(|error| failure(ruby, format!("cannot start a thread: {error}")))?;

    let generation = sync::fork_generation();
    let outcome = wait(&mut receiver, || {
        if let Some(progress) = progress {
            progress.call::<_, Value>((control.done(),))?;
        }
        if sync::fork_generation() == generation {
            return Ok(());
        }
        Err(failure(ruby, "this comparison began before a fork, and goes on only in the parent".into()))
    });
    match outcome {
        Ok(Some(result)) => result.map_err(|error| raise(ruby, error)),
        Ok(None) => resume_unwind(worker.join().err().unwrap_or_else(|| Box::new("the worker gave no result"))),
        Err(exception) if sync::fork_generation() != generation => {
            // The thread does not exist in this process.
            std::mem::forget((worker, receiver));
            Err(exception)
        }
        Err(exception) => {
            control.cancel();
            drop(receiver.recv_timeout(GRACE));
            Err(exception)
        }
    }
}

/// Gives nothing if the worker panicked.
fn wait<T: Send>(receiver: &mut Receiver<T>, mut report: impl FnMut() -> Result<()>) -> Result<Option<T>> {
    let mut reported = Instant::now();
    loop {
        let receiver = &mut *receiver;
        match host::blocking(move || receiver.recv_timeout(SLICE))? {
            Ok(result) => return Ok(Some(result)),
            Err(RecvTimeoutError::Disconnected) => return Ok(None),
            Err(RecvTimeoutError::Timeout) if reported.elapsed() < REPORT => {}
            Err(RecvTimeoutError::Timeout) => {
                report()?;
                reported = Instant::now();
            }
        }
    }
}

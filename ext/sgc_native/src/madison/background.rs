//! Long work on a thread of its own, while the Ruby thread stays free to be interrupted and to report progress.

use std::panic::resume_unwind;
use std::sync::Arc;
use std::sync::mpsc::{Receiver, RecvTimeoutError, channel};
use std::thread;
use std::time::{Duration, Instant};

use madison::Control;
use magnus::Ruby;
use magnus::block::Proc;
use sgc_cuda::settings::Settings;
use sgc_cuda::{fork, host};

use super::{failure, raise};
use crate::support::calls;
use crate::support::error::Result;

const SLICE: Duration = Duration::from_millis(2);
const REPORT: Duration = Duration::from_millis(50);
/// How long cancelled work is given to end. It owns all that it uses, so it can safely end later.
const GRACE: Duration = Duration::from_millis(40);

/// Work that should take fewer nanoseconds than this is not worth a thread.
const BRIEF: usize = 500_000;

/// As [`run`], but first tries `work` here, where it gives up as soon as it turns out to be long.
pub fn run_soon<T: Send + 'static>(
    ruby: &Ruby,
    work: impl Fn(&Control) -> madison::Result<T> + Send + 'static,
) -> Result<T> {
    match work(&Control::brief(BRIEF)) {
        Err(madison::Error::Cancelled) => run(ruby, None, work),
        result => result.map_err(|error| raise(ruby, error)),
    }
}

/// Runs `work` without the GVL, calling `progress` with its counts of finished and expected rows. An exception from
/// an interrupt or from `progress` cancels it.
pub fn run<T: Send + 'static>(
    ruby: &Ruby,
    progress: Option<Proc>,
    work: impl FnOnce(&Control) -> madison::Result<T> + Send + 'static,
) -> Result<T> {
    Settings::refresh();
    let control = Arc::new(Control::default());
    let (sender, mut receiver) = channel();
    let shared = Arc::clone(&control);
    let worker = thread::Builder::new()
        .name("madison".into())
        .spawn(move || drop(sender.send(work(&shared))))
        .map_err(|error| failure(ruby, format!("cannot start a thread: {error}")))?;

    let generation = fork::generation();
    let outcome = wait(&mut receiver, || {
        if let Some(progress) = progress {
            calls::report_progress(progress, control.done(), control.expected())?;
        }
        if fork::generation() == generation {
            return Ok(());
        }
        Err(failure(ruby, "this comparison began before a fork, and goes on only in the parent".into()))
    });
    match outcome {
        Ok(Some(result)) => result.map_err(|error| raise(ruby, error)),
        Ok(None) => resume_unwind(worker.join().err().unwrap_or_else(|| Box::new("the worker gave no result"))),
        Err(exception) if fork::generation() != generation => {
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
        host::give_way()?;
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

//! Errors that queued work finds, and that the next wait reports.

use std::sync::Arc;

use crate::Result;
use crate::sync::Lock;

/// Fails once for each thing that has gone wrong, and otherwise gives whether anything still could. It must not wait.
pub type Alarm = Arc<dyn Fn() -> Result<bool> + Send + Sync>;

#[derive(Default)]
pub struct Alarms(Lock<Vec<Alarm>>);

impl Alarms {
    pub fn add(&self, alarm: Alarm) {
        self.0.lock().push(alarm);
    }

    /// Gives the first error, and forgets the others. The alarms run outside the lock, so they may call the host.
    pub fn sound(&self) -> Result<()> {
        let (all, mut first) = (self.0.lock().clone(), None);
        for alarm in &all {
            match alarm() {
                Ok(true) => {}
                Ok(false) => self.0.lock().retain(|other| !Arc::ptr_eq(other, alarm)),
                Err(error) => _ = first.get_or_insert(error),
            }
        }
        first.map_or(Ok(()), Err)
    }
}

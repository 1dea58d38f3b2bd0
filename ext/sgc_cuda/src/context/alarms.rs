//! Errors that queued work finds, and that the next wait reports.

use crate::Result;
use crate::sync::Lock;

/// Fails once for each thing that has gone wrong, and otherwise gives whether anything still could. It must not wait.
pub type Alarm = Box<dyn FnMut() -> Result<bool> + Send>;

#[derive(Default)]
pub struct Alarms(Lock<Vec<Alarm>>);

impl Alarms {
    pub fn add(&self, alarm: Alarm) {
        self.0.lock().push(alarm);
    }

    /// Gives the first error, and forgets the others.
    pub fn sound(&self) -> Result<()> {
        let (mut all, mut first) = (self.0.lock(), None);
        let is_over = |alarm: &mut Alarm| {
            !alarm().unwrap_or_else(|error| {
                first.get_or_insert(error);
                true
            })
        };
        let over: Vec<Alarm> = all.extract_if(.., is_over).collect();
        drop(all);
        drop(over);
        first.map_or(Ok(()), Err)
    }
}

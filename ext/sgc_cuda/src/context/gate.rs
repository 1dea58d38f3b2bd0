//! Keeps a context from being destroyed under the calls that are using it.

use std::sync::atomic::{AtomicBool, AtomicU64, Ordering::SeqCst};
use std::time::Duration;

use crate::fork;

pub struct Gate {
    open: AtomicBool,
    /// The calls inside, in the low half. The high half is the generation of the process that counted them, since a
    /// forked child must not wait for threads that stayed in its parent.
    inside: AtomicU64,
}

/// Proof that the gate cannot finish closing for now. Never held across a wait that handles interrupts.
pub struct Pass<'a>(&'a Gate);

fn nobody_here() -> u64 {
    u64::from(fork::generation()) << 32
}

fn counted_here(inside: u64) -> bool {
    inside >> 32 == fork::generation().into()
}

impl Gate {
    pub fn new() -> Self {
        Self { open: AtomicBool::new(true), inside: AtomicU64::new(nobody_here()) }
    }

    #[inline]
    pub fn is_open(&self) -> bool {
        self.open.load(SeqCst)
    }

    #[inline]
    pub fn enter(&self) -> Option<Pass<'_>> {
        if !counted_here(self.inside.fetch_add(1, SeqCst)) {
            self.count_afresh();
        }
        let pass = Pass(self);
        self.is_open().then_some(pass)
    }

    #[cold]
    fn count_afresh(&self) {
        let one_more = |inside| Some(if counted_here(inside) { inside } else { nobody_here() } + 1);
        let _ = self.inside.fetch_update(SeqCst, SeqCst, one_more);
    }

    /// Lets no more calls in, and waits for those inside. Gives false at once if it was closed before.
    pub fn close(&self) -> bool {
        if !self.open.swap(false, SeqCst) {
            return false;
        }
        while self.inside.load(SeqCst) > nobody_here() {
            std::thread::sleep(Duration::from_micros(100));
        }
        true
    }
}

impl Drop for Pass<'_> {
    #[inline]
    fn drop(&mut self) {
        self.0.inside.fetch_sub(1, SeqCst);
    }
}

#[cfg(test)]
mod tests {
    use std::sync::mpsc::channel;

    use super::*;
    use crate::fork::tests::holds_in_child;

    #[test]
    fn closing_waits_for_those_inside_and_lets_no_more_in() {
        let (gate, closed) = (Gate::new(), AtomicBool::new(false));
        let pass = gate.enter();
        std::thread::scope(|scope| {
            scope.spawn(|| closed.store(gate.close(), SeqCst));
            while gate.is_open() {
                std::thread::yield_now();
            }
            std::thread::sleep(Duration::from_millis(20));
            assert!(gate.enter().is_none() && !closed.load(SeqCst));
            drop(pass);
        });
        assert!(closed.load(SeqCst) && !gate.close());
    }

    #[test]
    fn no_call_is_inside_once_it_has_closed() {
        for _ in 0..50 {
            let (gate, destroyed) = (Gate::new(), AtomicBool::new(false));
            let call_until_refused = || {
                while let Some(_pass) = gate.enter() {
                    std::thread::yield_now();
                    assert!(!destroyed.load(SeqCst));
                }
            };
            std::thread::scope(|scope| {
                (0..3).for_each(|_| drop(scope.spawn(call_until_refused)));
                std::thread::sleep(Duration::from_micros(300));
                destroyed.store(gate.close(), SeqCst);
            });
        }
    }

    #[test]
    fn a_child_does_not_wait_for_its_parents_threads() {
        let (gate, (entered, has_entered), (leave, may_leave)) = (&Gate::new(), channel(), channel());
        std::thread::scope(|scope| {
            scope.spawn(move || {
                let _pass = gate.enter();
                entered.send(()).unwrap();
                may_leave.recv().unwrap()
            });
            has_entered.recv().unwrap();
            let closes = holds_in_child(|| gate.close());
            let closes_after_use = holds_in_child(|| gate.enter().is_some() && gate.close());
            leave.send(()).unwrap();
            assert!(closes && closes_after_use);
        });
    }
}

use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering::SeqCst};
use std::time::Duration;

use memmap2::{MmapMut, MmapRaw};

use super::{LongSection, Withheld, generation, watch};
use crate::sync::Lock;

/// Whether `check` holds in a forked child. A child that hangs is ended by an alarm.
pub fn holds_in_child(check: impl FnOnce() -> bool) -> bool {
    watch();
    // SAFETY: the child runs only `check`, whose safety after a fork is what the tests are about, and then exits.
    let child = unsafe { libc::fork() };
    if child == 0 {
        // SAFETY: it has no preconditions.
        unsafe { libc::alarm(20) };
        let status = i32::from(!check());
        // SAFETY: it has no preconditions.
        unsafe { libc::_exit(status) };
    }
    let mut status = -1;
    // SAFETY: it writes one integer.
    unsafe { libc::waitpid(child, &mut status, 0) };
    status == 0
}

#[test]
fn a_child_is_one_generation_on() {
    let parent = generation();
    assert!(holds_in_child(|| generation() == parent + 1));
    assert_eq!(generation(), parent);
}

#[test]
fn a_child_never_finds_a_lock_held_or_its_value_half_changed() {
    let (pair, stop) = (Arc::new(Lock::new((0_u64, 0_u64))), Arc::new(AtomicBool::new(false)));
    let (changed, stopped) = (pair.clone(), stop.clone());
    let changer = std::thread::spawn(move || {
        while !stopped.load(SeqCst) {
            let mut pair = changed.lock();
            pair.0 += 1;
            std::thread::sleep(Duration::from_micros(200));
            pair.1 += 1;
        }
    });
    for _ in 0..20 {
        assert!(holds_in_child(|| matches!(*pair.lock(), (first, second) if first == second)));
    }
    stop.store(true, SeqCst);
    changer.join().unwrap();
}

#[test]
fn a_fork_waits_for_a_long_section_that_still_takes_locks() {
    let (stage, (entered, has_entered)) = (Lock::new(0), std::sync::mpsc::channel());
    std::thread::scope(|scope| {
        scope.spawn(|| {
            let _section = LongSection::enter();
            entered.send(()).unwrap();
            std::thread::sleep(Duration::from_millis(50));
            *stage.lock() = 1;
        });
        has_entered.recv().unwrap();
        assert!(holds_in_child(|| *stage.lock() == 1));
    });
}

#[test]
fn a_child_has_its_own_copy_of_withheld_pages() {
    let filled = || {
        let mut map = MmapMut::map_anon(10_000).unwrap();
        map.fill(7);
        Withheld::new(MmapRaw::from(map))
    };
    let (kept, spared) = (filled(), filled());
    spared.spare_the_copy();
    // SAFETY: the byte lies in the mapping, and only this thread uses it.
    let swap = |pages: &Withheld, value| unsafe { ((pages.address() + 9_999) as *mut u8).replace(value) };

    assert!(holds_in_child(|| swap(&kept, 1) == 7 && swap(&spared, 1) == 0 && holds_in_child(|| swap(&kept, 2) == 1)));
    assert_eq!((swap(&kept, 0), swap(&spared, 0)), (7, 7));
}

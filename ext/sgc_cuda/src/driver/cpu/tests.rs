//! The ordering of queued work, which the checked core above would hide from a test in Ruby.

use super::Cpu;
use super::task::STEP_BYTES;
use crate::driver::*;
use crate::settings::CpuSettings;
use crate::{Result, status};

const DEFAULT: RawStream = RawStream::DEFAULT;
/// Turns of a loop that neither a submission nor one query can finish.
const LONG: u32 = 300_000;

/// `count` turns a loop, then does `*p = *p * 10 + digit`. `await` spins until `*p` is not zero.
const PTX: &str = "
.version 7.0
.target sm_70
.address_size 64
.visible .entry count(.param .u64 p, .param .u32 turns, .param .u32 digit) {
  .reg .pred %p; .reg .b32 %r<3>; .reg .b64 %a;
  ld.param.u64 %a, [p]; ld.param.u32 %r0, [turns]; ld.param.u32 %r1, [digit];
again:
  sub.s32 %r0, %r0, 1; setp.gt.s32 %p, %r0, 0; @%p bra again;
  ld.global.u32 %r2, [%a]; mad.lo.u32 %r2, %r2, 10, %r1; st.global.u32 [%a], %r2;
  ret;
}
.visible .entry await(.param .u64 p, .param .u32 turns, .param .u32 digit) {
  .reg .pred %p; .reg .b32 %r; .reg .b64 %a;
  ld.param.u64 %a, [p];
again:
  ld.volatile.global.u32 %r, [%a]; setp.eq.u32 %p, %r, 0; @%p bra again;
  ret;
}
\0";

struct Rig {
    cpu: Cpu,
    context: RawContext,
    module: RawModule,
}

impl Rig {
    fn new() -> Self {
        let cpu = Cpu::new(CpuSettings { devices: 2, ..CpuSettings::default() });
        let context = cpu.context_create(0, None).unwrap();
        let loading = Loading { images: &[(String::new(), PTX.into())], links: false, options: None };
        // SAFETY: it is PTX that ends in a NUL.
        let (module, _) = unsafe { cpu.module_load(context, &loading) }.unwrap();
        Self { cpu, context, module }
    }

    fn allocate(&self, bytes: u64) -> u64 {
        self.cpu.memory_allocate(self.context, bytes, MemoryKind::Pooled).unwrap().device
    }

    fn stream(&self, flags: u32) -> RawStream {
        self.cpu.stream_create(self.context, flags, 0).unwrap()
    }

    fn submit(&self, stream: RawStream, op: Op<'_>) -> Result<()> {
        // SAFETY: no test passes host memory, and both kernels take the 16 bytes that `launch` gives.
        unsafe { self.cpu.submit(self.context, stream, &op) }
    }

    fn launch(&self, stream: RawStream, kernel: &str, address: u64, turns: u32, digit: u32) -> Result<()> {
        let function = self.cpu.module_function(self.context, self.module, kernel)?;
        let params = [&address.to_le_bytes()[..], &turns.to_le_bytes(), &digit.to_le_bytes()].concat();
        let geometry = Geometry { grid: [1; 3], block: [1; 3], shared: 0, cooperative: false, cluster: None };
        self.submit(
            stream,
            Op::Launch { function, geometry, params: &params, offsets: &[], one_by_one: false, views: &[] },
        )
    }

    fn wait(&self, stream: RawStream) -> Result<()> {
        while !self.cpu.stream_query(self.context, stream)? {}
        Ok(())
    }

    fn upload(&self, to: u64, data: &[u8]) {
        let from = HostRange { address: data.as_ptr() as usize, len: data.len() };
        // SAFETY: the range is that of a live slice.
        unsafe { self.cpu.upload(self.context, DEFAULT, to, from) }.unwrap();
    }

    fn read(&self, address: u64, len: usize) -> Result<Vec<u8>> {
        self.wait(DEFAULT)?;
        let mut data = vec![0; len];
        let to = HostRange { address: data.as_mut_ptr() as usize, len };
        // SAFETY: the range is that of a live vector.
        unsafe { self.cpu.download(self.context, DEFAULT, to, address) }.map(|()| data)
    }

    fn bytes(&self, address: u64, len: usize) -> Vec<u8> {
        self.read(address, len).unwrap()
    }

    fn word(&self, address: u64) -> u32 {
        u32::from_le_bytes(self.bytes(address, 4).try_into().unwrap())
    }
}

fn status_of<T: std::fmt::Debug>(result: Result<T>) -> u32 {
    result.unwrap_err().status().unwrap()
}

#[test]
fn the_default_stream_is_ordered_with_blocking_streams() {
    let rig = Rig::new();
    let (cell, first, second) = (rig.allocate(4), rig.stream(0), rig.stream(0));
    rig.launch(first, "count", cell, 2 * LONG, 1).unwrap();
    rig.cpu.stream_destroy(rig.context, first).unwrap();
    rig.launch(DEFAULT, "count", cell, LONG, 2).unwrap();
    rig.launch(second, "count", cell, 1, 3).unwrap();
    assert_eq!(rig.word(cell), 123);
}

#[test]
fn a_spinning_kernel_does_not_starve_the_one_it_waits_for() {
    let rig = Rig::new();
    let cell = rig.allocate(4);
    rig.launch(DEFAULT, "await", cell, 0, 0).unwrap();
    rig.launch(rig.stream(NON_BLOCKING), "count", cell, LONG, 7).unwrap();
    assert_eq!(rig.word(cell), 7);
}

#[test]
fn a_wait_holds_after_its_event_is_destroyed() {
    let rig = Rig::new();
    let (cell, stream) = (rig.allocate(4), rig.stream(NON_BLOCKING));
    let event = rig.cpu.event_create(rig.context, 0).unwrap();
    rig.launch(stream, "count", cell, LONG, 1).unwrap();
    rig.cpu.event_record(rig.context, event, stream).unwrap();
    assert_eq!(status_of(rig.cpu.event_elapsed_ms(rig.context, event, event)), status::NOT_READY);
    rig.cpu.stream_wait_event(rig.context, DEFAULT, event).unwrap();
    rig.cpu.event_destroy(rig.context, event).unwrap();
    rig.launch(DEFAULT, "count", cell, 1, 2).unwrap();
    assert_eq!(rig.word(cell), 12);
}

#[test]
fn destroying_a_context_releases_those_that_wait_for_it() {
    let rig = Rig::new();
    let other = rig.cpu.context_create(1, None).unwrap();
    let event = rig.cpu.event_create(rig.context, 0).unwrap();
    rig.launch(DEFAULT, "await", rig.allocate(4), 0, 0).unwrap();
    rig.cpu.event_record(rig.context, event, DEFAULT).unwrap();
    rig.cpu.stream_wait_event(other, DEFAULT, event).unwrap();
    assert!(!rig.cpu.stream_query(other, DEFAULT).unwrap());
    rig.cpu.context_destroy(rig.context, Some(0)).unwrap();
    assert!(rig.cpu.stream_query(other, DEFAULT).unwrap());
    assert_eq!(rig.cpu.with(|state| state.memory.allocated_bytes()), 0);
}

#[test]
fn a_free_comes_after_earlier_work_and_before_later_work() {
    for kind in [MemoryKind::Plain, MemoryKind::Pooled, MemoryKind::Managed] {
        let rig = Rig::new();
        let (cell, copy) = (rig.cpu.memory_allocate(rig.context, 4, kind).unwrap().device, rig.allocate(4));
        rig.launch(DEFAULT, "count", cell, LONG, 5).unwrap();
        rig.submit(DEFAULT, Op::Copy { to: Place::Device(copy), from: Place::Device(cell), bytes: 4, peers: None })
            .unwrap();
        rig.cpu.memory_free(rig.context, cell, 4, kind).unwrap();
        rig.launch(DEFAULT, "count", cell, 1, 6).unwrap();
        assert!(rig.wait(DEFAULT).unwrap_err().to_string().contains("freed"));
        assert_eq!(rig.word(copy), 5);
    }
}

#[test]
fn a_fault_is_reported_once_and_covers_the_work_queued_before_the_report() {
    let rig = Rig::new();
    let cell = rig.allocate(4);
    assert_eq!(status_of(rig.launch(DEFAULT, "count", cell + 4, 1, 1)), status::ILLEGAL_ADDRESS);
    rig.launch(DEFAULT, "count", cell + 4, LONG, 1).unwrap();
    rig.launch(DEFAULT, "count", cell + 4, 2 * LONG, 1).unwrap();
    assert_eq!(status_of(rig.wait(DEFAULT)), status::ILLEGAL_ADDRESS);
    rig.launch(DEFAULT, "count", cell, 1, 9).unwrap();
    assert_eq!(rig.word(cell), 9);
}

#[test]
fn abandoning_keeps_copies_and_marks_what_kernels_would_have_written_in_their_turn() {
    let rig = Rig::new();
    let (flag, early, late) = (rig.allocate(4), rig.allocate(4), rig.allocate(4));
    rig.launch(DEFAULT, "await", flag, 0, 0).unwrap();
    rig.upload(early, &4_u32.to_le_bytes());
    rig.launch(DEFAULT, "count", early, 1, 1).unwrap();
    rig.launch(DEFAULT, "count", late, 1, 1).unwrap();
    rig.upload(late, &5_u32.to_le_bytes());
    rig.cpu.context_abandon(rig.context, None);
    assert_eq!((rig.word(flag), rig.word(late)), (0, 5));
    assert_eq!(status_of(rig.read(early, 4)), status::LAUNCH_TIMEOUT);
}

#[test]
fn copies_of_many_steps_may_overlap() {
    let length = 5 * STEP_BYTES as usize + 77;
    let data: Vec<u8> = (0..length).map(|index| (index % 251) as u8).collect();
    for (to, from) in [(1000, 3), (3, 1000)] {
        let rig = Rig::new();
        let (base, bytes) = (rig.allocate(length as u64), length - 1000);
        rig.upload(base, &data);
        let place = |offset| Place::Device(base + offset as u64);
        rig.submit(DEFAULT, Op::Copy { to: place(to), from: place(from), bytes: bytes as u64, peers: None }).unwrap();
        let mut expected = data.clone();
        expected.copy_within(from..from + bytes, to);
        assert!(rig.bytes(base, length) == expected);
    }
}

#[test]
fn made_up_ranges_are_invalid_values() {
    let rig = Rig::new();
    let base = rig.allocate(64);
    let (to, from) = (Place::Device(base), Place::Device(base));
    for op in [
        Op::Copy { to, from, bytes: 65, peers: None },
        Op::Copy { to: Place::Device(u64::MAX), from, bytes: 1, peers: None },
        Op::Copy2D { to, to_pitch: 8, from, from_pitch: 8, width: 8, height: u64::MAX, peers: None },
        Op::Copy2D { to, to_pitch: 4, from, from_pitch: 8, width: 8, height: 2, peers: None },
        Op::Memset { to: base + 2, value: 0, size: 4, count: 1 },
        Op::Memset { to: base, value: 0, size: 4, count: u64::MAX },
        Op::Prefetch { address: base, bytes: 64, device: None },
    ] {
        assert_eq!(status_of(rig.submit(DEFAULT, op)), status::INVALID_VALUE, "{op:?}");
    }
}

//! What embedders rely on and Ruby cannot reach: slicing, mapped memory, and the counting of instructions.

use std::sync::{Arc, Mutex};

use sgc_ptx::{Execution, FaultKind, HostMemory, Launch, Memory, Module, Program, Progress, Texture, Type};

/// A kernel with its argument in `p`, the thread's index in `t`, and the spare registers `r`, `f` and `q`.
fn kernel(body: &str) -> String {
    format!(
        ".version 8.0 .target sm_80 .address_size 64 .global .texref image;
         .entry k(.param .u64 pointer) {{
           .reg .b64 p; .reg .b32 t, r, f; .reg .pred q; ld.param.u64 p, [pointer]; mov.u32 t, %tid.x;
           {body}
         }}"
    )
}

fn launch(blocks: u32, threads: u32, pointer: u64) -> Launch {
    let params = pointer.to_le_bytes().into();
    Launch { grid: [blocks, 1, 1], block: [threads, 1, 1], params, check_races: true, ..Launch::default() }
}

fn start(body: &str, launch: Launch, memory: &mut Memory) -> Execution {
    let program = Program::load(&Module::parse(&kernel(body)).unwrap(), memory).unwrap();
    Execution::new(Arc::new(program), 0, launch).unwrap()
}

fn words(memory: &Memory, address: u64, count: usize) -> Vec<u32> {
    let mut words = vec![0; count];
    memory.read(address, bytemuck::cast_slice_mut(&mut words)).unwrap();
    words
}

struct Host(Mutex<Vec<u8>>);

impl HostMemory for Host {
    fn size(&self) -> usize {
        self.0.lock().unwrap().len()
    }

    fn read(&self, offset: usize, into: &mut [u8]) {
        into.copy_from_slice(&self.0.lock().unwrap()[offset..][..into.len()]);
    }

    fn write(&self, offset: usize, from: &[u8]) {
        self.0.lock().unwrap()[offset..][..from.len()].copy_from_slice(from);
    }

    fn lost(&self) -> Arc<sgc_ptx::LostBytes> {
        Arc::default()
    }
}

#[test]
fn results_do_not_depend_on_the_budget() {
    let body = "mov.u32 f, 0; again: atom.exch.b32 r, [p], t; red.add.u32 [p+4], r; mad.lo.u32 t, t, 31, r;
                add.u32 f, f, 1; setp.lt.u32 q, f, 999; @q bra again;";
    let results = [1, 77_777, u64::MAX].map(|budget| {
        let mut memory = Memory::new();
        let address = memory.allocate(8, "allocation").unwrap();
        let mut execution = start(body, launch(3, 70, address), &mut memory);
        while execution.run(&mut memory, budget).unwrap() == Progress::Paused {}
        assert_eq!(execution.thread_instructions(), 3 * 70 * (3 + 6 * 999));
        words(&memory, address, 2)
    });
    assert!(results.iter().all(|result| *result == results[0]));
}

#[test]
fn a_paused_kernel_sees_what_the_host_writes() {
    let (mut memory, host) = (Memory::new(), Arc::new(Host(Mutex::new(vec![0; 8]))));
    let address = memory.map(Some(0x7000_0000), host.clone(), "buffer").unwrap();
    let body = "wait: ld.volatile.u32 r, [p]; setp.eq.u32 q, r, 0; @q bra wait; red.add.u32 [p+4], r;";
    let mut execution = start(body, launch(300, 33, address), &mut memory);
    assert_eq!(execution.run(&mut memory, 1_000_000), Ok(Progress::Paused));
    host.write(0, &[2]);
    assert_eq!(execution.run(&mut memory, u64::MAX), Ok(Progress::Done));
    assert_eq!(words(&memory, address, 2), [2, 2 * 300 * 33]);
    assert!(memory.map(Some(address + 7), host, "buffer").is_err());
}

#[test]
fn all_the_blocks_of_a_cooperative_launch_are_resident() {
    let mut memory = Memory::new();
    let address = memory.allocate(4, "allocation").unwrap();
    let body = "red.add.u32 [p], 1; wait: ld.acquire.gpu.u32 r, [p]; setp.lt.u32 q, r, 1000; @q bra wait;";
    let mut execution = start(body, Launch { cooperative: true, ..launch(1000, 1, address) }, &mut memory);
    assert_eq!(execution.run(&mut memory, 100_000_000), Ok(Progress::Done));
    assert_eq!(memory.allocated_bytes(), 4);
}

#[test]
fn allocations_may_pass_four_gibibytes() {
    let (mut memory, size) = (Memory::new(), (1 << 32) + 8);
    let address = memory.allocate(size, "allocation").unwrap();
    let body = "mad.wide.u32 p, t, 4, p; st.global.u32 [p+4294967296], 7;";
    let mut execution = start(body, launch(1, 3, address), &mut memory);
    let fault = execution.run(&mut memory, u64::MAX).unwrap_err();
    assert_eq!((fault.kind, fault.thread), (FaultKind::OutOfBounds, [2, 0, 0]));
    assert_eq!(execution.run(&mut memory, 1), Err(fault));
    assert_eq!(words(&memory, address + (1 << 32), 2), [7, 7]);
    assert!(memory.allocate(usize::MAX, "allocation").is_err());
}

#[test]
fn overlapping_copies_move_every_byte() {
    let (mut memory, mut expected) = (Memory::new(), (0..100_000).collect::<Vec<u32>>());
    let address = memory.allocate(400_000, "allocation").unwrap();
    memory.write(address, bytemuck::cast_slice(&expected)).unwrap();
    for (to, from) in [(7, 0), (3, 900)] {
        memory.copy(address + 4 * to as u64, address + 4 * from as u64, 4 * 99_000).unwrap();
        expected.copy_within(from..from + 99_000, to);
    }
    memory.fill(address + 4, &[9, 0, 0, 0], 20_001).unwrap();
    expected[1..20_002].fill(9);
    assert_eq!(words(&memory, address, 100_000), expected);
}

#[test]
fn textures_normalise_bytes_and_give_zero_beyond_their_end() {
    let mut memory = Memory::new();
    let [texels, out] = [4, 12].map(|size| memory.allocate(size, "allocation").unwrap());
    memory.write(texels, &[0, 51, 0, 255]).unwrap();
    let texture = Texture::reference(texels, 4, Type::U8, 2, false);
    let body = "tex.1d.v4.f32.s32 {r, f, _, _}, [image, {t}]; mad.wide.u32 p, t, 4, p; st.f32 [p], f;";
    let mut execution =
        start(body, Launch { textures: Arc::new([(1, texture)].into()), ..launch(1, 3, out) }, &mut memory);
    assert_eq!(execution.run(&mut memory, u64::MAX), Ok(Progress::Done));
    assert_eq!(words(&memory, out, 3), [0.2, 1.0, 0.0].map(f32::to_bits));
}

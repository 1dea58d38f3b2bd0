//! Launches the interpreter.

use sgc_cuda::profile::Label;
use sgc_cuda::{Allocation, Args, Geometry, Result, Stream};

use super::encode::{Code, SHARED_SLOTS};
use super::names::THREADS;
use super::shipped::{self, grid};
use super::space::Space;

/// As in kernels/array/interpreter.cu.
const WORDS: usize = 480;
const SLOT_BYTES: u64 = 16 * THREADS;

/// Runs `blocks` of a plan. `pack` appends that plan and the words of its space.
pub fn launch(
    stream: &Stream,
    code: &Code,
    space: &Space,
    blocks: u64,
    pack: impl FnOnce(&mut Args) -> Result<()>,
) -> Result<()> {
    let (context, &Space { run, outline, form, .. }) = (stream.context(), space);
    let interpreter = shipped::kernel(context, code.module, "array_interpret")?;
    let (mut args, start) = (Args::new(), form.words(outline));

    let fits = start + code.words.len() <= WORDS;
    if fits {
        args.scalar(0u64);
    } else {
        let upload = shipped::kernel(context, code.module, "array_interpret_upload")?;
        let memory = Allocation::pooled(context, 8 * (code.words.len() as u64).next_multiple_of(THREADS))?;
        for (number, piece) in code.words.chunks(THREADS as usize).enumerate() {
            let mut words = [0; THREADS as usize];
            words[..piece.len()].copy_from_slice(piece);
            let mut args = Args::new();
            args.bytes(bytemuck::cast_slice(&words), 8).memory(&memory, 8 * THREADS * number as u64);
            stream.launch(&upload, grid(1)?, &args)?;
        }
        args.memory(&memory, 0);
    }

    let mut geometry = grid(blocks)?;
    if code.slots <= SHARED_SLOTS {
        geometry = Geometry { shared: (code.slots * SLOT_BYTES) as u32, ..geometry };
        args.scalar(0u64);
    } else {
        let resident = blocks.min(2 * u64::from(context.multiprocessors()));
        geometry = grid(resident)?;
        args.memory(&Allocation::pooled(context, resident * code.slots * SLOT_BYTES)?, 0);
    }

    let form = [form.mode as usize, form.packed.into(), form.kept, form.reduced];
    for field in form.into_iter().chain([start, code.words.len() / 2, code.slots as usize, outline.reductions as usize])
    {
        args.scalar(field as u32);
    }
    pack(args.scalar(code.trips))?;
    let inline = if fits { &code.words[..] } else { &[] };
    args.bytes(bytemuck::cast_slice(inline), 8).bytes(&[0; 8 * WORDS][8 * (start + inline.len())..], 8);
    let label = || Label { name: run.program.name().into(), source: Some(run.program.to_string().into()) };
    stream.launch_as(label, &interpreter, geometry, &args)
}

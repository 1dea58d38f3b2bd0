//! Gives jobs to the CPU device, which runs them in a stream's order and on its own memory.

use std::sync::Arc;
use std::sync::atomic::AtomicU64;

use sgc_cuda::profile::{self, Label};
use sgc_cuda::{Allocation, HostOperand, HostWork, Result, Span, Stream, Usage};
use smallvec::SmallVec;

use super::interpreter::Interpreter;
use super::job::{self, Job, Memory};
use crate::program::{Access, Interned, Kind, Program, Run};
use crate::view::View;
use sgc_cuda::pool::Pool;

type Operands<'a> = SmallVec<[HostOperand<'a>; 6]>;

/// A run of a program.
struct Running {
    interpreter: Interpreter,
    program: Arc<Interned>,
    pool: &'static Pool,
    /// The number of the operand that has no memory of its own, and the room that it gets.
    value: Option<(usize, AtomicU64)>,
}

impl HostWork for Running {
    fn name(&self) -> &str {
        self.program.name()
    }

    #[inline]
    fn is_brief(&self) -> bool {
        job::is_brief(&self.interpreter)
    }

    unsafe fn advance(&self, memory: &[*mut u8], progress: &mut usize) -> bool {
        let mut memory = SmallVec::<[_; 8]>::from_slice(memory);
        if let Some((operand, room)) = &self.value {
            memory[*operand] = room.as_ptr().cast();
        }
        // SAFETY: these are the allocations of the run, which the device keeps from all others meanwhile.
        unsafe { job::advance(&self.interpreter, self.pool, Memory(&memory), progress) }
    }
}

/// Any other job.
struct Working {
    job: Box<dyn Job>,
    name: &'static str,
    pool: &'static Pool,
    /// Of each operand's first element in its allocation, in bytes.
    offsets: SmallVec<[usize; 4]>,
}

impl HostWork for Working {
    fn name(&self) -> &str {
        self.name
    }

    fn is_brief(&self) -> bool {
        job::is_brief(&*self.job)
    }

    unsafe fn advance(&self, memory: &[*mut u8], progress: &mut usize) -> bool {
        let firsts = memory.iter().zip(&self.offsets).map(|(start, &offset)| start.wrapping_add(offset));
        // SAFETY: these are the job's operands, which the device keeps from all others meanwhile.
        unsafe { job::advance(&*self.job, self.pool, Memory(&firsts.collect::<SmallVec<[_; 4]>>()), progress) }
    }
}

pub fn program(pool: &'static Pool, stream: &Stream, run: &Run) -> Result<()> {
    let interpreter = Interpreter::new(run);
    let scratch = scratch(stream, interpreter.scratch_bytes())?;
    let work = Running { interpreter, program: run.program.clone(), pool, value: None };
    let label = || Label { name: run.program.name().into(), source: Some(Program::to_string(&run.program).into()) };
    // SAFETY: a run stays within its allocations, and the interpreter takes them in this order.
    stream.profiled(label, || unsafe { stream.run_on_host(work, &operands(run, scratch.as_ref())) })
}

/// As `Backend::value`. A brief run needs no device memory for it.
pub fn value(pool: &'static Pool, stream: &Stream, run: &Run) -> Result<[u8; 8]> {
    let interpreter = Interpreter::new(run);
    if job::is_brief(&interpreter) && !profile::is_recording() {
        let scratch = scratch(stream, interpreter.scratch_bytes())?;
        let value = Some((run.inputs.len(), AtomicU64::new(0)));
        let work = Running { interpreter, program: run.program.clone(), pool, value };
        // SAFETY: as in `program`, and the one element of the first output fits in its room.
        if unsafe { stream.try_on_host(&work, &operands(run, scratch.as_ref())) }? {
            stream.synchronize()?;
            return Ok(work.value.map_or(0, |(_, room)| room.into_inner()).to_le_bytes());
        }
    }
    let size = run.program.step(run.program.stores[0].value).dtype.size();
    let (memory, mut run, mut bytes) = (Allocation::pooled(stream.context(), size as u64)?, run.clone(), [0; 8]);
    run.outputs[0].memory = Some(memory.clone());
    program(pool, stream, &run)?;
    stream.download(&Span::whole(&memory), &mut bytes[..size])?;
    Ok(bytes)
}

pub fn read(view: &View) -> (&View, Usage) {
    (view, Usage::Reads)
}

pub fn written(view: &View) -> (&View, Usage) {
    (view, Usage::WritesAll)
}

/// Runs a job whose last operand is so many bytes of scratch memory.
///
/// # Safety
/// Its other operands must be the first elements of `views`, and it must stay within those.
pub unsafe fn job<'a>(
    pool: &'static Pool,
    stream: &Stream,
    name: &'static str,
    (job, scratch_bytes): (Box<dyn Job>, usize),
    views: &[(&'a View, Usage)],
) -> Result<()> {
    let scratch = scratch(stream, scratch_bytes)?;
    let of_view = |&(View { allocation, dtype, layout }, usage): &(&'a View, Usage)| {
        let access = Access { memory: None, offset: layout.offset, strides: layout.strides.clone() };
        let HostOperand { bytes, usage, .. } = operand(&access, &layout.shape, dtype.size(), usage);
        HostOperand { memory: Some(allocation), bytes, usage }
    };
    let operands: Operands<'_> =
        views.iter().map(of_view).chain([whole(scratch.as_ref(), Usage::WritesSome)]).collect();
    let offsets = views.iter().map(|(view, _)| view.layout.offset as usize * view.dtype.size()).chain([0]).collect();
    let (work, label) = (Working { job, name, pool, offsets }, || Label { name: name.into(), source: None });
    // SAFETY: the caller promises the views, and the scratch memory is as large as the job asked for.
    stream.profiled(label, || unsafe { stream.run_on_host(work, &operands) })
}

#[inline]
fn scratch(stream: &Stream, bytes: usize) -> Result<Option<Arc<Allocation>>> {
    (bytes > 0).then(|| Allocation::pooled(stream.context(), bytes as u64)).transpose()
}

fn whole(memory: Option<&Arc<Allocation>>, usage: Usage) -> HostOperand<'_> {
    HostOperand { memory, bytes: 0..memory.map_or(0, |memory| memory.len() as usize), usage }
}

/// The bytes from the lowest element of an access to the highest. If it leaves gaps, it does not write them all.
#[inline]
fn operand<'a>(access: &'a Access, shape: &[u64], size: usize, usage: Usage) -> HostOperand<'a> {
    let (mut low, mut high, mut elements) = (access.offset as i64, access.offset as i64 + 1, 1);
    for (&length, &stride) in shape.iter().zip(&access.strides).filter(|&(_, &stride)| stride != 0) {
        *(if stride < 0 { &mut low } else { &mut high }) += (length as i64 - 1) * stride;
        elements *= length as i64;
    }
    let usage = if usage == Usage::WritesAll && elements < high - low { Usage::WritesSome } else { usage };
    HostOperand { memory: access.memory.as_ref(), bytes: low as usize * size..high as usize * size, usage }
}

#[inline]
fn operands<'a>(run: &'a Run, scratch: Option<&'a Arc<Allocation>>) -> Operands<'a> {
    let mut operands = Operands::new();
    for step in &run.program.steps {
        operands.push(match step.kind {
            Kind::Load { input } => {
                operand(&run.inputs[usize::from(input)], &run.shape, step.dtype.size(), Usage::Reads)
            }
            Kind::Gather { input } | Kind::Position { input } => {
                whole(run.inputs[usize::from(input)].memory.as_ref(), Usage::Reads)
            }
            _ => continue,
        });
    }
    for (store, output) in run.program.stores.iter().zip(&run.outputs) {
        operands.push(match store.at {
            None => operand(output, &run.shape, run.program.step(store.value).dtype.size(), Usage::WritesAll),
            Some(_) => whole(output.memory.as_ref(), Usage::WritesSome),
        });
    }
    // The two parts of complex elements fill each other's gaps.
    if let [real, imaginary, ..] = &mut operands[run.inputs.len()..]
        && real.memory.zip(imaginary.memory).is_some_and(|(one, other)| Arc::ptr_eq(one, other))
        && run.program.stores[0].at.is_none()
        && imaginary.bytes.end - real.bytes.start
            == 2 * (imaginary.bytes.start - real.bytes.start) * run.size() as usize
    {
        (real.bytes.end, real.usage) = (imaginary.bytes.end, Usage::WritesAll);
    }
    operands.push(whole(scratch, Usage::WritesSome));
    operands
}

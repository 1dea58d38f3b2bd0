//! Queues one run: in order with other streams, and without a back end if the driver can do it.

use sgc_cuda::{DType, Result, Span, Stream};

use crate::backend::Backend;
use crate::program::{Access, Kind, Run};

/// Gives the bytes of the first output, if that has no memory.
pub fn launch(stream: &Stream, backend: &dyn Backend, run: &Run) -> Result<[u8; 8]> {
    debug_assert_eq!(run.verify(), Ok(()), "\n{}", **run.program);
    run.inputs.iter().filter_map(|input| input.memory.as_ref()).try_for_each(|memory| stream.claim(memory, false))?;
    run.outputs.iter().filter_map(|output| output.memory.as_ref()).try_for_each(|memory| stream.claim(memory, true))?;
    if run.outputs[0].memory.is_none() {
        return backend.value(stream, run).and_then(|bytes| stream.context().sound_alarms().map(|()| bytes));
    }
    if !launch_plain(stream, run)? {
        backend.run(stream, run)?;
    }
    Ok([0; 8])
}

/// Does a contiguous copy or fill through the driver, and gives whether the run was one.
fn launch_plain(stream: &Stream, run: &Run) -> Result<bool> {
    let ([step], [to]) = (&run.program.steps[..], &run.outputs[..]) else { return Ok(false) };
    let (Some(target), size) = (span(to, run, step.dtype)?, step.dtype.size()) else { return Ok(false) };
    match (&step.kind, &run.scalars[..]) {
        (Kind::Load { .. }, _) => match span(&run.inputs[0], run, step.dtype)? {
            Some(source) => stream.copy(&target, &source)?,
            None => return Ok(false),
        },
        (_, &[bits]) if size < 8 || bits as u32 == (bits >> 32) as u32 => {
            stream.memset(&target, bits as u32, size.min(4) as u8)?;
        }
        _ => return Ok(false),
    }
    Ok(true)
}

/// The bytes of an access, if they lie side by side.
fn span(access: &Access, run: &Run, dtype: DType) -> Result<Option<Span>> {
    let (Some(memory), [] | [1]) = (&access.memory, &access.strides[..]) else { return Ok(None) };
    let size = dtype.size() as u64;
    Span::device(memory, access.offset * size, run.size() * size).map(Some)
}

//! Runs programs.

use std::sync::Arc;

use foldhash::HashSet;
use sgc_cuda::sync::Lock;
use sgc_cuda::{Allocation, Args, DType, HostMemory, Result, Span, Stream, compile};

use super::kernels::Prepared;
use super::plan::{FEW_TERMS, Plan, Stage};
use super::shipped::grid;
use super::space::{Mode, Space};
use super::{interpret, render};
use crate::program::{Custom, Run};

/// The size of a `Packed` of kernels/array/totals.cuh.
const TOTAL_BYTES: u64 = 16;
const MOST_CHECKED: usize = 1024;

/// An output that has no memory is written to `mailbox`.
pub fn run(stream: &Stream, run: &Run, mailbox: Option<&Arc<HostMemory>>) -> Result<()> {
    let context = stream.context();
    let prepared = Prepared::of(context, &run.program);
    let outline = &prepared.outline;
    let mut space = Space::of(run, outline);
    // A thread that takes several quads of a row reads its index once, and has more loads in flight.
    let scatters = outline.views[run.inputs.len()].located;
    let gathers_rows = outline.gathers && !scatters && space.form.mode == Mode::Elements && space.has_long_rows();
    if gathers_rows {
        space.turn_into_rows();
    }
    let mut plan = Plan::of(&space, context.multiprocessors().into());
    let held = if gathers_rows { Some(FEW_TERMS) } else { plan.held().filter(|_| outline.revisits) };
    let variant = prepared.variant(space.form, held);
    let function = variant.compiled(context, run, outline)?;
    if function.is_none() && space.form.mode == Mode::Elements {
        space.turn_into_rows();
        plan = Plan::of(&space, context.multiprocessors().into());
    }

    let partials = match plan.stage {
        Stage::Split => {
            let totals = plan.items * if space.form.mode == Mode::Rows { 1 } else { 4 };
            Some(Allocation::pooled(context, plan.parts * outline.reductions * totals * TOTAL_BYTES)?)
        }
        _ => None,
    };
    let launch = |plan: Plan| {
        let mut args = Args::new();
        let pack = |args: &mut Args| {
            let mailbox = mailbox.map_or(Ok(0), |mailbox| args.keep_host(mailbox))?;
            if let Some(partials) = &partials {
                args.hold(partials);
            }
            let partials = partials.as_ref().map_or(0, |partials| partials.address());
            space.pack(args, &plan.words(&space, partials), mailbox);
            Ok(())
        };
        let Some(function) = function else {
            let code = variant.code(run, outline, space.form, plan.stage);
            return interpret::launch(stream, code, &space, plan.blocks(), pack);
        };
        pack(&mut args)?;
        stream.launch(function, grid(plan.blocks())?, &args)
    };
    launch(plan)?;
    if partials.is_some() { launch(plan.joining()) } else { Ok(()) }
}

/// The kernel writes to host memory if that can be page-locked, which saves a copy and a second wait.
pub fn value(stream: &Stream, whole: &Run) -> Result<[u8; 8]> {
    /// Page-locked words that are free to receive a result.
    #[derive(Default)]
    struct Mailboxes(Lock<Vec<Arc<HostMemory>>>);

    let mailboxes = stream.context().local::<Mailboxes>();
    let free = mailboxes.0.lock().pop();
    let mailbox = free.map_or_else(|| HostMemory::scratch(stream.context(), 8), Ok)?;
    let (mut bytes, size) = ([0; 8], whole.program.step(whole.program.stores[0].value).dtype.size());
    if mailbox.is_page_locked() {
        run(stream, whole, Some(&mailbox))?;
        stream.synchronize()?;
        mailbox.read(0, &mut bytes[..size])?;
    } else {
        let (memory, mut whole) = (Allocation::pooled(stream.context(), size as u64)?, whole.clone());
        whole.outputs[0].memory = Some(memory.clone());
        run(stream, &whole, None)?;
        stream.download(&Span::whole(&memory), &mut bytes[..size])?;
    }
    mailboxes.0.lock().push(mailbox);
    Ok(bytes)
}

/// Compiles custom code alone, so that a mistake in it raises on its own line and not where it is first fused.
pub fn check_custom(stream: &Stream, code: &Custom, operands: &[DType], result: DType) -> Result<()> {
    #[derive(Default)]
    struct Checked(Lock<HashSet<(Custom, Vec<DType>, DType)>>);

    let (checked, key) = (stream.context().local::<Checked>(), (code.clone(), operands.to_vec(), result));
    if checked.0.lock().contains(&key) {
        return Ok(());
    }
    compile::compile(&render::custom_alone(code, operands, result), stream.context().target())?;
    let mut checked = checked.0.lock();
    if checked.len() >= MOST_CHECKED {
        checked.clear();
    }
    checked.insert(key);
    Ok(())
}

//! `RubyKernel#call` and `#source`.

use std::sync::Arc;

use magnus::value::ReprValue;
use magnus::{Ruby, Value};
use sgc_array::Array;
use sgc_cuda::profile::Label;
use sgc_cuda::{Args, Context, Error, Function, Geometry, Stream, host};
use sgc_kernel::{NARROW_BLOCKS, NARROW_LIMIT, Pin, Request, Translation};

use super::closure::{Bound, Closure};
use super::gather::{Datum, Gathered};
use super::source::refusal;
use super::variant::{self, Entry, Variant};
use crate::launch::{self, Plan};
use crate::support::error::Result;
use crate::support::{calls, current};

/// What a launch with no threads, or the source of one with no shape, is compiled for.
const USUAL_BLOCK: [u32; 3] = [256, 1, 1];

fn plan<'a>(ruby: &Ruby, bound: &Bound, values: &'a [Value]) -> Result<(&'a [Value], Plan)> {
    // No kernel has so many registers that the usual block does not fit.
    launch::plan(ruby, &bound.name, |threads, block| Function::cover_within(USUAL_BLOCK[0], threads, block), values)
}

/// The block of a launch, and whether its extents or those of its arrays are above the narrow limits.
fn extents(gathered: &Gathered, geometry: Option<Geometry>) -> ([u32; 3], bool) {
    let Some(Geometry { grid, block, .. }) = geometry else { return (USUAL_BLOCK, gathered.large) };
    (block, gathered.large || grid[0] > NARROW_BLOCKS || u64::from(grid[0]) * u64::from(block[0]) > NARROW_LIMIT)
}

fn translate(ruby: &Ruby, bound: &Bound, gathered: &Gathered, (block, large): ([u32; 3], bool)) -> Result<Translation> {
    let (inputs, pins) = (&gathered.inputs[..], &gathered.pins(Some(block)));
    let request =
        Request { name: &bound.name, block: &bound.source.block, inputs, checked: bound.checked, large, pins };
    host::blocking(|| sgc_kernel::translate_kernel(&request))?.map_err(|error| refusal(ruby, error))
}

pub fn source(ruby: &Ruby, this: Value, values: &[Value]) -> Result<String> {
    let (bound, mut gathered) = (Closure::of(&this)?, Gathered::default());
    let has_keywords = values.last().is_some_and(|last| last.is_kind_of(ruby.class_hash()));
    let (values, geometry) = if has_keywords {
        plan(ruby, bound, values).map(|(values, plan)| (values, plan.geometry))?
    } else {
        (values, None)
    };
    gathered.read(ruby, bound, values, false)?;
    Ok(translate(ruby, bound, &gathered, extents(&gathered, geometry))?.source)
}

#[inline]
fn variant_for(
    ruby: &Ruby,
    bound: &Bound,
    context: &Arc<Context>,
    gathered: &Gathered,
    extents: ([u32; 3], bool),
) -> Result<Arc<Variant>> {
    let ((block, large), checked) = (extents, bound.checked);
    let fits = |known: &&Arc<Variant>| {
        (known.context, known.checked, known.large) == (context.id(), checked, large)
            && gathered.matches(&known.inputs, &known.pins, Some(block))
    };
    if let Some(known) = bound.source.variants.lock().iter().rev().find(fits) {
        return Ok(known.clone());
    }
    let translation = translate(ruby, bound, gathered, extents)?;
    let entries = variant::load(context, &bound.name, &translation)?;
    let (inputs, pins) = (gathered.inputs.to_vec(), translation.pins);
    let variant = Arc::new(Variant { context: context.id(), checked, large, inputs, pins, entries });
    let mut variants = bound.source.variants.lock();
    let ended: Vec<_> = variants.extract_if(.., |known| !known.entries[0].function.context().is_alive()).collect();
    variants.push(variant.clone());
    drop(variants);
    drop(ended);
    Ok(variant)
}

pub fn call(ruby: &Ruby, this: Value, values: &[Value]) -> Result<()> {
    let (bound, mut gathered) = (Closure::of(&this)?, Gathered::default());
    let (values, Plan { geometry, stream }) = plan(ruby, bound, values)?;
    gathered.read(ruby, bound, values, false)?;
    let context = match (gathered.arrays.first(), &stream) {
        (Some(given), _) => given.array.context().clone(),
        (None, Some(stream)) => stream.context().clone(),
        (None, None) => current::context(ruby)?,
    };
    let variant = variant_for(ruby, bound, &context, &gathered, extents(&gathered, geometry))?;
    let entry = &variant.entries[if gathered.wide { 0 } else { variant.entries.len() - 1 }];
    for (slot, name) in &entry.written {
        if matches!(gathered.data[*slot], Datum::Array(index) if gathered.arrays[index].is_frozen) {
            let message = format!("kernel {} writes to `{name}`, which is frozen; give it a `dup`", bound.name);
            return Err(Error::Named { class: "FrozenError", message }.into());
        }
    }
    let Some(geometry) = geometry else { return Ok(entry.function.check()?) };
    let enclosing = current::block_stream(ruby)?;
    let stream = stream.or_else(|| enclosing.clone().filter(|stream| stream.takes_work_of(&context)));
    let seed = entry.is_random.then(|| calls::kernel_seed(ruby)).transpose()?;
    let in_graph = stream.as_ref().is_some_and(Stream::is_capture);
    let report = entry.faults.as_ref().map(|(faults, number)| [faults.record(in_graph), *number]);
    let tail = || seed.into_iter().chain(report.into_iter().flatten());

    // No more Ruby code runs from here on, so none can read an array lazily before the kernel has written it.
    let settled = |block: &mut [u8; Stream::SHORT_BLOCK]| {
        pack(entry, &gathered, tail(), block, |array| array.settled_start(&context).ok_or(())).ok()
    };
    if stream.is_none()
        && gathered.placeholders.is_empty()
        && Stream::launch_settled(&entry.function, geometry, settled)?
    {
        return Ok(());
    }
    let (mut block, mut args) = (vec![0; entry.tail + 32], Args::new());
    let len = pack(entry, &gathered, tail(), &mut block, |array| {
        let memory = array.strided_memory(in_graph, stream.as_ref().or(enclosing.as_ref()))?;
        let address = memory.address() + array.byte_offset();
        args.keep(memory);
        Ok::<_, Error>(address)
    })
    .map(|()| entry.function.param_bytes().unwrap_or(block.len()))?;
    args.bytes(&block[..len], 1);
    for &(slot, placeholder) in &gathered.placeholders {
        let title = format!("a number of kernel {}", bound.name);
        if variant.pins.iter().any(|(pin, _)| *pin == Pin::Integer { slot }) {
            let why = "decides the size of an array there, so it cannot be an argument of a graph";
            return Err(Error::Argument(format!("{title} {why}")).into());
        }
        for &(_, ty, offset) in entry.params.iter().filter(|(param, ..)| param.slot == slot) {
            args.vary(placeholder.variable(title.clone(), variant::number_param(ty, offset)));
        }
    }
    let label = || Label { name: bound.name[..].into(), source: None };
    Ok(stream.unwrap_or_else(|| Stream::default_of(&context)).launch_as(label, &entry.function, geometry, &args)?)
}

#[inline(always)]
fn pack<E>(
    entry: &Entry,
    gathered: &Gathered,
    tail: impl Iterator<Item = u64>,
    block: &mut [u8],
    mut address: impl FnMut(&Array) -> std::result::Result<u64, E>,
) -> std::result::Result<(), E> {
    for &(param, ty, offset) in &entry.params {
        let bits = match gathered.data[param.slot] {
            Datum::Number(number) => variant::number_bits(number, param.part, ty),
            Datum::Array(index) => {
                let array = &gathered.arrays[index].array;
                variant::extent_bits(array, param.part).map_or_else(|| address(array), Ok)?
            }
            Datum::None => 0,
        };
        match variant::size_of_param(ty) {
            8 => block[offset..offset + 8].copy_from_slice(&bits.to_le_bytes()),
            4 => block[offset..offset + 4].copy_from_slice(&(bits as u32).to_le_bytes()),
            _ => block[offset] = bits as u8,
        }
    }
    for (index, word) in tail.enumerate() {
        block[entry.tail + 8 * index..][..8].copy_from_slice(&word.to_le_bytes());
    }
    Ok(())
}

//! Fourier transforms by cuFFT, whose plans are kept. Their working memory comes from the pool at each run.

#![allow(unsafe_code)]

use sgc_cuda::libraries::{Library, Loaded, say_once};
use sgc_cuda::profile::Label;
use sgc_cuda::sync::Lock;
use sgc_cuda::{Allocation, Result, Stream, host};
use sgc_numerics::Direction;

use super::vendor::{Vendor, address_of};
use crate::backend::interface::Transform;
use crate::view::View;

const MOST_PLANS: usize = 32;

struct Fft {
    library: Loaded,
    /// Those that no thread is using, the most recently used last.
    plans: Lock<Vec<Plan>>,
}

struct Plan {
    /// Forward, as one plan serves both directions. It has one slab unless `inner` is 1.
    transform: Transform,
    handle: u64,
    work_bytes: u64,
}

impl Vendor for Fft {
    const LIBRARY: Library = Library::Cufft;
    const ALLOC_FAILED: i32 = 2;

    fn start(library: Loaded) -> Result<Option<Self>> {
        Ok(library.routine("cufftMakePlanMany64").map(|_| Self { library, plans: Lock::default() }))
    }
}

pub fn transform(stream: &Stream, transform: &Transform, input: &View, output: &View) -> Result<bool> {
    let Some(fft) = Fft::of(stream.context())? else {
        if stream.context().is_gpu() {
            say_once(Library::Cufft, "Fourier transforms run on the host")?;
        }
        return Ok(false);
    };
    let is_inverse = matches!(transform.direction, Direction::Inverse | Direction::ToReal);
    let (mut wanted, mut slabs) = (transform.clone(), 1);
    if wanted.direction == Direction::Inverse {
        wanted.direction = Direction::Forward;
    }
    if wanted.inner > 1 {
        slabs = std::mem::replace(&mut wanted.outer, 1);
    }
    let plan = fft.take_plan(stream, wanted)?;
    let label = || Label { name: "cufft".into(), source: None };
    let outcome = stream.profiled(label, || fft.run(stream, &plan, is_inverse, slabs, [input, output]));
    fft.plans.lock().push(plan);
    outcome.map(|()| true)
}

impl Fft {
    fn take_plan(&self, stream: &Stream, transform: Transform) -> Result<Plan> {
        let (context, mut plans) = (stream.context(), self.plans.lock());
        if let Some(place) = plans.iter().rposition(|plan| plan.transform == transform) {
            return Ok(plans.remove(place));
        }
        let oldest = (plans.len() >= MOST_PLANS).then(|| plans.remove(0));
        drop(plans);
        if let Some(oldest) = oldest {
            // Queued work may still be using it.
            context.synchronize()?;
            // SAFETY: the plan is ours alone, and the context is current.
            context.with_raw(|| unsafe { Self::call(&self.library, "cufftDestroy", &[oldest.handle]) })??;
        }
        host::blocking(|| context.with_raw(|| self.make_plan(transform)))??
    }

    /// The context must be current.
    fn make_plan(&self, transform: Transform) -> Result<Plan> {
        let kinds = if transform.is_double { [0x69, 0x69, 0x6a, 0x6c] } else { [0x29, 0x29, 0x2a, 0x2c] };
        let (kind, rank, inner) = (kinds[transform.direction as usize], transform.lengths.len(), transform.inner);
        let (mut lengths, mut handle, mut work_bytes) = ([0; 3], 0u64, 0u64);
        lengths[..rank].copy_from_slice(&transform.lengths);
        let lengths = address_of(&mut lengths);
        // Without a layout, cuFFT takes signals to follow one another.
        let (layout, batch) = if inner > 1 { (lengths, inner) } else { (0, transform.outer) };
        // SAFETY: these are the arguments in cufft.h, and the host memory outlives each call.
        unsafe {
            Self::call(&self.library, "cufftCreate", &[address_of(&mut handle)])?;
            let arguments = [
                handle,
                rank as u64,
                lengths,
                layout,
                inner,
                1,
                layout,
                inner,
                1,
                kind,
                batch,
                address_of(&mut work_bytes),
            ];
            Self::call(&self.library, "cufftSetAutoAllocation", &[handle, 0])
                .and_then(|()| Self::call(&self.library, "cufftMakePlanMany64", &arguments))
                .inspect_err(|_| _ = Self::call(&self.library, "cufftDestroy", &[handle]))?;
        }
        Ok(Plan { transform, handle, work_bytes })
    }

    fn run(
        &self,
        stream: &Stream,
        plan: &Plan,
        is_inverse: bool,
        slabs: u64,
        [input, output]: [&View; 2],
    ) -> Result<()> {
        let work = Allocation::pooled(stream.context(), plan.work_bytes)?;
        let step = output.layout.size() / slabs * output.dtype.size() as u64;
        let direction = if is_inverse { 1 } else { -1i64 as u64 };
        // SAFETY: the plan is ours alone, and was made for a slab of these views, which are kept alive with its memory.
        stream.foreign(&[&input.allocation, &output.allocation, &work], |raw| unsafe {
            Self::call(&self.library, "cufftSetStream", &[plan.handle, raw.0 as u64])?;
            if plan.work_bytes > 0 {
                Self::call(&self.library, "cufftSetWorkArea", &[plan.handle, work.address()])?;
            }
            (0..slabs).map(|slab| slab * step).try_for_each(|offset| {
                let arguments = [plan.handle, input.address() + offset, output.address() + offset, direction];
                Self::call(&self.library, "cufftXtExec", &arguments)
            })
        })
    }
}

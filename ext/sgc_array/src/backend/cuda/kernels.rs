//! What a context knows of each program, and the choice between its compiled form and the interpreter.

use std::sync::atomic::{AtomicBool, AtomicU8, AtomicU64, Ordering::Relaxed};
use std::sync::{Arc, OnceLock};

use foldhash::HashMap;
use sgc_cuda::compile::Order;
use sgc_cuda::settings::{ArrayKernels, Settings};
use sgc_cuda::sync::Lock;
use sgc_cuda::{Context, Error, Function, Module, Result, host};

use super::background::{Job, Progress};
use super::encode::{Code, encode};
use super::passes::Outline;
use super::plan::Stage;
use super::render;
use super::space::Form;
use crate::program::{Interned, Run};

/// Programs that stay loaded in a context. Those beyond come back from the disk cache.
const MOST_PROGRAMS: usize = 1024;
/// Heat counts steps done at one point. A program is compiled once it has this much, to which every launch adds some.
const WORTH_COMPILING: u64 = 1 << 22;
const HEAT_OF_LAUNCH: u64 = 1 << 18;
/// A program that runs once, as most of a set-up does, would keep the compiler from those in loops. So its first run
/// starts no compile, unless it has this much.
const WORTH_COMPILING_AT_ONCE: u64 = 1 << 33;

#[derive(Default)]
struct Known {
    programs: Lock<HashMap<u64, Arc<Prepared>>>,
    lacks_compiler: AtomicBool,
}

/// The number of an [`ArrayKernels`], once one has been chosen.
static CHOSEN: AtomicU8 = AtomicU8::new(u8::MAX);

/// Takes the place of `SGC_ARRAY_KERNELS` from now on.
pub fn choose_kernels(kernels: ArrayKernels) {
    CHOSEN.store(kernels as u8, Relaxed);
}

fn is_chosen(kernels: ArrayKernels) -> Result<bool> {
    if CHOSEN.load(Relaxed) == u8::MAX {
        choose_kernels(Settings::refresh().array_kernels.clone()?);
    }
    Ok(CHOSEN.load(Relaxed) == kernels as u8)
}

pub struct Prepared {
    pub outline: Outline,
    variants: Lock<Vec<Arc<Variant>>>,
}

/// A program for the spaces of one form.
pub struct Variant {
    form: Form,
    held: Option<u64>,
    function: OnceLock<Arc<Function>>,
    /// For each stage.
    code: [OnceLock<Code>; 3],
    heat: Arc<AtomicU64>,
    compiling: Lock<Compiling>,
}

#[derive(Clone)]
enum Compiling {
    NotYet,
    Started(Arc<Job>),
    Failed,
}

impl Prepared {
    pub fn of(context: &Context, program: &Interned) -> Arc<Self> {
        let known = context.local::<Known>();
        let mut programs = known.programs.lock();
        if let Some(prepared) = programs.get(&program.id()) {
            return prepared.clone();
        }
        let evicted = (programs.len() >= MOST_PROGRAMS).then(|| std::mem::take(&mut *programs));
        let prepared = Arc::new(Self { outline: Outline::of(program), variants: Lock::default() });
        programs.insert(program.id(), prepared.clone());
        drop(programs);
        drop(evicted);
        prepared
    }

    pub fn variant(&self, form: Form, held: Option<u64>) -> Arc<Variant> {
        let mut variants = self.variants.lock();
        if let Some(variant) = variants.iter().find(|variant| variant.form == form && variant.held == held) {
            return variant.clone();
        }
        let (function, code, heat) = Default::default();
        let variant = Arc::new(Variant { form, held, function, code, heat, compiling: Lock::new(Compiling::NotYet) });
        variants.push(variant.clone());
        variant
    }
}

impl Variant {
    /// `form` is what the interpreter makes of the variant's own.
    pub fn code(&self, run: &Run, outline: &Outline, form: Form, stage: Stage) -> &Code {
        self.code[stage as usize].get_or_init(|| encode(&run.program, outline, form, stage))
    }

    /// The compiled kernel, if that is to do this run.
    pub fn compiled(&self, context: &Arc<Context>, run: &Run, outline: &Outline) -> Result<Option<&Function>> {
        if is_chosen(ArrayKernels::Interpreted)? && !outline.has_custom_code {
            return Ok(None);
        }
        if self.function.get().is_none() {
            let module = if outline.has_custom_code || is_chosen(ArrayKernels::Compiled)? {
                Some(Module::compile(context, render::source(&run.program, outline, self.form, self.held))?)
            } else {
                self.without_waiting(context, run, outline)?
            };
            if let Some(module) = module {
                _ = self.function.set(module.function(run.program.name())?);
            }
        }
        Ok(self.function.get().map(|function| &**function))
    }

    fn without_waiting(&self, context: &Arc<Context>, run: &Run, outline: &Outline) -> Result<Option<Arc<Module>>> {
        let work = run.size().saturating_mul(run.program.steps.len() as u64).min(1 << 40) + HEAT_OF_LAUNCH;
        let earlier = self.heat.fetch_add(work, Relaxed);
        if earlier.saturating_add(work) < WORTH_COMPILING {
            return Ok(None);
        }
        let compiling = self.compiling.lock().clone();
        let progress = match compiling {
            Compiling::NotYet => Progress::Lost,
            Compiling::Started(job) => job.progress(),
            Compiling::Failed => return Ok(None),
        };
        let program = match progress {
            Progress::Waiting => return Ok(None),
            Progress::Ended(program) => program,
            Progress::Lost => match self.order(context, run, outline) {
                Some(order) => match host::blocking(|| order.cached())? {
                    Some(program) => Some(program),
                    None if earlier == 0 && work < WORTH_COMPILING_AT_ONCE => return Ok(None),
                    None => {
                        let job = Job::start(order, self.heat.clone());
                        *self.compiling.lock() = Compiling::Started(job);
                        return Ok(None);
                    }
                },
                None => None,
            },
        };
        // Whatever the compiler or the driver has against the compiled form, the interpreter still does the work.
        let loaded = program.map(|program| Module::of(context, program));
        let is_interrupted = matches!(loaded, Some(Err(Error::Interrupted)));
        *self.compiling.lock() = if is_interrupted { Compiling::NotYet } else { Compiling::Failed };
        if is_interrupted { Err(Error::Interrupted) } else { Ok(loaded.and_then(Result::ok)) }
    }

    fn order(&self, context: &Context, run: &Run, outline: &Outline) -> Option<Order> {
        let known = context.local::<Known>();
        if known.lacks_compiler.load(Relaxed) {
            return None;
        }
        let order = Order::new(render::source(&run.program, outline, self.form, self.held), context.target()).ok();
        known.lacks_compiler.store(order.is_none(), Relaxed);
        order
    }
}

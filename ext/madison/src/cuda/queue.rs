//! Memory, launches and waits on a device's default stream.

use std::ops::Range;
use std::sync::Arc;

use bytemuck::Pod;
use sgc_cuda::{Allocation, Args, Context, Event, Geometry, Module, Span, Stream, host};

use super::layout::{self, THREADS};
use crate::cache::Caches;
use crate::rows::Row;
use crate::{Control, Result, Rows};

/// The modules, one after another, each under a line with its name.
const PTX: &str = include_str!("../../../../kernels/madison.ptx");
/// Uploads between checks for cancellation.
const STEP: usize = 64 << 20;

/// A context's modules, by their places in `PTX`. Each is loaded when first needed.
#[derive(Default)]
struct Loaded(Caches<Arc<Module>>);

/// Arrays on the device, which a launch must hold.
#[derive(Clone, Default)]
pub(super) struct Arrays(Vec<Arc<Allocation>>);

impl Arrays {
    /// Gives its address.
    pub fn add(&mut self, allocation: &Arc<Allocation>) -> u64 {
        self.0.push(Arc::clone(allocation));
        allocation.address()
    }

    /// Arguments that hold these.
    pub fn args(&self) -> Args {
        let mut args = Args::new();
        for allocation in &self.0 {
            args.hold(allocation);
        }
        args
    }

    pub fn and(&self, other: &Self) -> Self {
        Self([&self.0[..], &other.0].concat())
    }
}

#[derive(Clone)]
pub(super) struct DeviceRows {
    pub layout: layout::Rows,
    pub arrays: Arrays,
}

impl DeviceRows {
    /// Some of these rows, by their numbers in the whole matrix.
    pub fn part(&self, range: Range<usize>) -> layout::Rows {
        let skipped = (range.start - self.layout.first as usize) * size_of::<Row>();
        let (first, count) = (range.start as u32, range.len() as u32);
        layout::Rows { rows: self.layout.rows + skipped as u64, first, count, ..self.layout }
    }
}

#[derive(Clone, Copy)]
pub(super) struct Queue<'a> {
    pub context: &'a Arc<Context>,
    pub control: &'a Control,
}

impl Queue<'_> {
    pub fn stream(&self) -> Stream {
        Stream::default_of(self.context)
    }

    pub fn allocate(&self, bytes: usize) -> Result<Arc<Allocation>> {
        Ok(Allocation::pooled(self.context, bytes as u64)?)
    }

    pub fn filled(&self, bytes: usize, byte: u8) -> Result<Arc<Allocation>> {
        let allocation = self.allocate(bytes)?;
        self.stream().memset(&Span::device(&allocation, 0, bytes as u64)?, byte.into(), 1)?;
        Ok(allocation)
    }

    pub fn upload<T: Pod>(&self, items: &[T]) -> Result<Arc<Allocation>> {
        let bytes: &[u8] = bytemuck::cast_slice(items);
        let allocation = self.allocate(bytes.len())?;
        for (step, bytes) in bytes.chunks(STEP).enumerate() {
            self.control.check()?;
            self.stream().upload(&Span::device(&allocation, (step * STEP) as u64, bytes.len() as u64)?, bytes)?;
        }
        Ok(allocation)
    }

    /// Uploads a range of a matrix's rows, of which `rows` are those from number `first` on.
    pub fn upload_rows(&self, rows: &Rows, first: usize, range: Range<usize>) -> Result<DeviceRows> {
        let local = range.start - first..range.end - first;
        let (span, mut arrays) = (rows.span(local.clone()), Arrays::default());
        let layout = layout::Rows {
            rows: arrays.add(&self.upload(&rows.rows[local])?),
            first_cell: span.start as u64,
            cells: arrays.add(&self.upload(rows.cell_bytes(span))?),
            first: range.start as u32,
            count: range.len() as u32,
        };
        Ok(DeviceRows { layout, arrays })
    }

    /// `kernel` is a module's name and a function's. `shared` is the bytes of dynamic shared memory.
    pub fn launch(&self, kernel: (&str, &str), grid: [usize; 2], shared: usize, args: &Args) -> Result<()> {
        self.control.check()?;
        if grid.contains(&0) {
            return Ok(());
        }
        let function = self.module(kernel.0)?.function(kernel.1)?;
        let geometry = Geometry::new([grid[0] as u32, grid[1] as u32, 1], [THREADS as u32, 1, 1]);
        Ok(self.stream().launch(&function, Geometry { shared: shared as u32, ..geometry }, args)?)
    }

    fn module(&self, name: &str) -> Result<Arc<Module>> {
        static MODULES: std::sync::LazyLock<Vec<(&str, &str)>> = std::sync::LazyLock::new(|| {
            PTX.split("\n// module ").skip(1).filter_map(|module| module.split_once('\n')).collect()
        });
        let place = MODULES.iter().position(|module| module.0 == name).expect("rake madison:ptx writes every module");
        let load = || Ok(Module::load(self.context, MODULES[place].1.as_bytes(), None)?);
        Ok(Arc::clone(&*self.context.local::<Loaded>().0.of(place).get(|_| true, load)?))
    }

    /// An event that follows the work queued so far.
    pub fn mark(&self) -> Result<Arc<Event>> {
        let event = Event::untimed(self.context)?;
        self.stream().record(&event)?;
        Ok(event)
    }

    /// A cancellation ends the wait at once. The queued work keeps its memory alive.
    pub fn wait(&self, event: &Event) -> Result<()> {
        host::poll(|| Ok(self.control.check().is_err() || event.query()?))?;
        self.control.check()
    }

    pub fn download(&self, from: &Arc<Allocation>, offset: usize, to: &mut [u8]) -> Result<()> {
        self.wait(&*self.mark()?)?;
        Ok(self.stream().download(&Span::device(from, offset as u64, to.len() as u64)?, to)?)
    }
}

/// Adding one of the structs of `layout` to a launch's arguments.
pub(super) trait WithStruct {
    fn layout<T: Pod>(&mut self, value: &T) -> &mut Self;
}

impl WithStruct for Args {
    fn layout<T: Pod>(&mut self, value: &T) -> &mut Self {
        self.bytes(bytemuck::bytes_of(value), align_of::<T>())
    }
}

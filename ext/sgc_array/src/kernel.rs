//! Assembles the files of kernels/array into programs, and keeps those that a context has loaded.

use std::fmt::Write;
use std::ops::Index;
use std::sync::{Arc, OnceLock};

use foldhash::HashMap;
use sgc_cuda::compile::Source;
use sgc_cuda::sync::Lock;
use sgc_cuda::{Context, DType, Error, Function, Geometry, Module, Result};
use smallvec::SmallVec;

/// The size of every block, as in kernels/array/types.cuh.
pub const THREADS: u64 = 256;
/// Programs that stay loaded in a context. Those beyond come back from the disk cache.
const MAX_LOADED: usize = 1024;

pub type Key = SmallVec<[u8; 128]>;
pub type Define<'a> = (&'static str, &'a str);

macro_rules! files {
    ($($name:literal),*) => {
        concat!($("#line 1 \"", $name, "\"\n", include_str!(concat!("../../../kernels/array/", $name))),*)
    };
}

#[derive(Clone, Copy)]
pub enum Family {
    Map,
    Reduce,
    Scan,
    Index,
    Bincount,
    Sort,
    Random,
    Matmul,
}

impl Family {
    /// The text that comes before the generated code and after it, and the names of the kernels.
    fn parts(self) -> (&'static str, &'static str, &'static [&'static str]) {
        const PLAIN: &str = files!("types.cuh");
        const FUSED: &str = files!("types.cuh", "operations.cuh", "walk.cuh");
        match self {
            Self::Map => (FUSED, files!("source.cuh", "map.cu"), &["map"]),
            Self::Reduce => (FUSED, files!("source.cuh", "totals.cuh", "reduce.cu"), &["reduce", "reduce_partials"]),
            Self::Scan => (FUSED, files!("source.cuh", "totals.cuh", "scan.cu"), &["scan_rows", "scan_lines"]),
            Self::Index => (FUSED, files!("source.cuh", "index.cu"), &["index"]),
            Self::Bincount => (FUSED, files!("source.cuh", "bincount.cu"), &["bincount"]),
            Self::Sort => (PLAIN, files!("sort.cu"), &["sort_short", "sort_count", "sort_pass"]),
            Self::Random => (PLAIN, files!("random.cu"), &["random"]),
            Self::Matmul => (PLAIN, files!("matmul.cu"), &["matmul"]),
        }
    }
}

/// The kernels of one program, in the order of [`Family::parts`].
pub struct Kernels {
    functions: Vec<Arc<Function>>,
    occupancy: OnceLock<u64>,
}

impl Index<usize> for Kernels {
    type Output = Arc<Function>;

    fn index(&self, index: usize) -> &Arc<Function> {
        &self.functions[index]
    }
}

impl Kernels {
    /// How many blocks of the first kernel the device runs at once.
    pub fn resident_blocks(&self, context: &Context) -> Result<u64> {
        if let Some(&blocks) = self.occupancy.get() {
            return Ok(blocks);
        }
        let each = self.functions[0].occupancy(THREADS as u32, 0)?;
        Ok(*self.occupancy.get_or_init(|| u64::from(each).max(1) * u64::from(context.multiprocessors())))
    }
}

#[derive(Default)]
struct Loaded(Lock<HashMap<Key, Arc<Kernels>>>);

/// The program of a family that has no fused source, for one element type.
pub fn plain(context: &Arc<Context>, family: Family, element: DType, defines: &[Define]) -> Result<Arc<Kernels>> {
    let code = || format!("typedef {} Element;\n", stored_type(element));
    cached(context, family, defines, Key::from_slice(&[element as u8]), code)
}

/// The program whose generated `code` is identified by `key`, compiled on first use.
pub fn cached(
    context: &Arc<Context>,
    family: Family,
    defines: &[Define],
    mut key: Key,
    code: impl FnOnce() -> String,
) -> Result<Arc<Kernels>> {
    for (_, value) in defines {
        key.push(0);
        key.extend_from_slice(value.as_bytes());
    }
    key.push(family as u8);
    let loaded = context.local::<Loaded>();
    if let Some(kernels) = loaded.0.lock().get(&key) {
        return Ok(kernels.clone());
    }

    let (before, after, names) = family.parts();
    let mut text = format!("{before}#line 1 \"fused\"\n{}", code());
    for (name, value) in defines {
        _ = writeln!(text, "#define {name} {value}");
    }
    let mut source = Source::new("device_array.cu", text + after);
    // Contracting a multiply and an add would make fused results differ from unfused ones.
    source.options = vec!["--fmad=false".into(), "--std=c++17".into()];
    let module = Module::compile(context, source)?;
    let functions = names.iter().map(|name| module.function(&format!("array_{name}"))).collect::<Result<_>>()?;
    let kernels = Arc::new(Kernels { functions, occupancy: OnceLock::new() });

    let mut programs = loaded.0.lock();
    let evicted = (programs.len() >= MAX_LOADED).then(|| std::mem::take(&mut *programs));
    let replaced = programs.insert(key, kernels.clone());
    drop(programs);
    drop((evicted, replaced));
    Ok(kernels)
}

pub fn stored_type(dtype: DType) -> &'static str {
    match dtype {
        DType::Bool => "flag",
        DType::Int8 => "i8",
        DType::Int16 => "i16",
        DType::Int32 => "i32",
        DType::Int64 => "i64",
        DType::UInt8 => "u8",
        DType::UInt16 => "u16",
        DType::UInt32 => "u32",
        DType::UInt64 => "u64",
        DType::Float16 => "f16",
        DType::Float32 => "f32",
        DType::Float64 => "f64",
    }
}

/// The unsigned type of an element's size, for kernels that only move it.
pub fn bits_type(dtype: DType) -> &'static str {
    ["u8", "u16", "u32", "u64"][dtype.size().ilog2() as usize]
}

pub fn switch(on: bool) -> &'static str {
    if on { "1" } else { "0" }
}

pub fn grid(across: u64, down: u64) -> Result<Geometry> {
    match (i32::try_from(across), u16::try_from(down)) {
        (Ok(across), Ok(down)) => Ok(Geometry::new([across as u32, down.into(), 1], [THREADS as u32, 1, 1])),
        _ => Err(Error::Range(format!("the array is too large: it needs a grid of {across} by {down} blocks"))),
    }
}

/// A grid with a thread for every four of `size` elements.
pub fn quads(size: u64) -> Result<Geometry> {
    grid(size.div_ceil(4 * THREADS), 1)
}

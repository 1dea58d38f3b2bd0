//! The kernels that come with the gem as PTX, and so need only the driver.

use std::sync::{Arc, LazyLock};

use foldhash::HashMap;
use sgc_cuda::sync::Lock;
use sgc_cuda::{Context, Error, Function, Geometry, Module, Result, status};

use super::names::THREADS;

/// The modules, one after another, each under a line with its name.
const PTX: &str = include_str!("../../../../../kernels/array.ptx");

pub fn text(module: &str) -> Option<&'static str> {
    static MODULES: LazyLock<HashMap<&str, &str>> =
        LazyLock::new(|| PTX.split("\n// module ").skip(1).filter_map(|module| module.split_once('\n')).collect());
    MODULES.get(module).copied()
}

#[derive(Default)]
struct Loaded {
    modules: Lock<HashMap<String, Arc<Module>>>,
    kernels: Lock<Vec<(String, &'static str, Arc<Function>)>>,
}

/// A kernel of a module, which is loaded on first use.
pub fn kernel(context: &Arc<Context>, module: &str, name: &'static str) -> Result<Arc<Function>> {
    let loaded = context.local::<Loaded>();
    let known =
        loaded.kernels.lock().iter().find(|known| known.0 == module && known.1 == name).map(|known| known.2.clone());
    if let Some(function) = known {
        return Ok(function);
    }
    let known = loaded.modules.lock().get(module).cloned();
    let code = match known {
        Some(code) => code,
        None => {
            let missing =
                || Error::cuda(status::NOT_FOUND, format!("kernels/array.ptx lacks {module}: run rake array:ptx"));
            let code = Module::load(context, text(module).ok_or_else(missing)?.as_bytes(), None)?;
            let replaced = loaded.modules.lock().insert(module.into(), code.clone());
            drop(replaced);
            code
        }
    };
    let function = code.function(name)?;
    loaded.kernels.lock().push((module.into(), name, function.clone()));
    Ok(function)
}

/// A grid of the blocks that every array kernel has.
pub fn grid(blocks: u64) -> Result<Geometry> {
    match i32::try_from(blocks) {
        Ok(blocks) => Ok(Geometry::new([blocks as u32, 1, 1], [THREADS as u32, 1, 1])),
        Err(_) => Err(Error::Range(format!("the array is too large: it needs a grid of {blocks} blocks"))),
    }
}

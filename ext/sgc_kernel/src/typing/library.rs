//! The methods that are written in Ruby, in `kernels/ruby`.

use std::sync::LazyLock;

use foldhash::HashMap;

use crate::syntax::{Block, parse_library};

macro_rules! files {
    ($($name:literal),*) => { [$(($name, include_str!(concat!("../../../../kernels/ruby/", $name)))),*] };
}

/// The methods of each module, without the `Methods` that its name ends in.
static MODULES: LazyLock<HashMap<String, HashMap<String, Block>>> = LazyLock::new(|| {
    let mut modules: HashMap<String, HashMap<String, Block>> = HashMap::default();
    for (file, code) in files!("collections.rb", "complex.rb", "kernel.rb", "math.rb", "numbers.rb", "ranges.rb") {
        for (module, name, block) in parse_library(file, code).expect("the library uses only what kernels have") {
            modules.entry(module.trim_end_matches("Methods").into()).or_default().insert(name, block);
        }
    }
    modules
});

pub fn find(ancestors: &[&str], name: &str) -> Option<&'static Block> {
    ancestors.iter().find_map(|&module| MODULES.get(module)?.get(name))
}

pub fn names(ancestors: &'static [&'static str]) -> impl Iterator<Item = &'static str> {
    ancestors
        .iter()
        .filter_map(|&module| MODULES.get(module))
        .flat_map(|methods| methods.keys().map(|name| &name[..]))
        .filter(|name| !name.starts_with('_'))
}

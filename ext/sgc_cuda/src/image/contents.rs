//! The kernels and variables of an image, and finding them by the names that a programmer knows.

use foldhash::HashMap;

use super::names::{self, demangle, normalize};
use crate::signature::{self, Param};
use crate::{Error, Result, status};

#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Contents {
    pub kernels: Vec<Kernel>,
    /// Each `__device__` or `__constant__` variable: its name in the source, then its symbol.
    pub globals: Vec<(String, String)>,
    /// Whether the image has state that a second copy of it would duplicate.
    pub has_globals: bool,
    /// Other names that the source has for symbols, normalised.
    aliases: Vec<(String, String)>,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Kernel {
    /// As in the source, with namespaces and template arguments.
    pub name: String,
    /// As the driver knows it.
    pub symbol: String,
    pub params: Option<Vec<Param>>,
    /// Whether the parameters' offsets are those of the very machine code that will run.
    pub laid_out: bool,
    /// The shape of its clusters, if the source fixes that.
    pub cluster: Option<[u32; 3]>,
}

impl Kernel {
    /// Adds to the parameters that an image lays out whatever the symbol's mangling says of them.
    pub(super) fn new(symbol: &str, params: Option<Vec<Param>>) -> Self {
        let mut kernel =
            Self { name: demangle(symbol), symbol: symbol.to_owned(), params, laid_out: false, cluster: None };
        if let Some(declaration) = names::declaration(symbol) {
            kernel.declare(&declaration);
        }
        kernel
    }

    /// One that the image may have, although we could not read it there.
    pub(crate) fn unread(symbol: &str) -> Self {
        Self { name: symbol.to_owned(), symbol: symbol.to_owned(), params: None, laid_out: false, cluster: None }
    }

    /// Takes the parameters' types from a demangled declaration, if it has as many.
    pub(crate) fn declare(&mut self, declaration: &str) {
        if let (Some(params), Some(types)) = (&mut self.params, names::parameter_types(declaration))
            && params.len() == types.len()
        {
            params.iter_mut().zip(types).for_each(|(param, name)| param.declare(name));
        }
    }

    /// The name with its parameter list, which tells overloads apart.
    fn full_name(&self) -> String {
        let declaration = names::declaration(&self.symbol);
        let types: Vec<_> = match declaration.as_deref().and_then(names::parameter_types) {
            Some(types) => types.into_iter().map(signature::spell).collect(),
            None => self.params.iter().flatten().map(|param| param.spelling.clone()).collect(),
        };
        format!("{}({})", self.name, types.join(", "))
    }
}

/// Whether the variable is the compiler's or a CUDA header's, and so a constant.
fn is_built_in(name: &str) -> bool {
    const PREFIXES: [&str; 10] = [
        "$",
        "__unnamed_",
        "__cudart_",
        "__nv_",
        "__sgc_",
        "nv::target::",
        "cuda::",
        "thrust::",
        "cub::",
        "cooperative_groups::",
    ];
    PREFIXES.iter().any(|prefix| name.starts_with(prefix))
}

impl Contents {
    pub(super) fn new<'a>(kernels: Vec<Kernel>, variables: impl IntoIterator<Item = &'a str>) -> Self {
        let named = variables.into_iter().map(|symbol| (demangle(symbol), symbol.to_owned()));
        let globals: Vec<_> = named.filter(|(name, _)| !is_built_in(name)).collect();
        Self { kernels, has_globals: !globals.is_empty(), globals, aliases: Vec::new() }
    }

    /// Takes the parameters' offsets from the cubin that will run, for each kernel whose sizes agree with it.
    pub(super) fn lay_out_as(&mut self, cubin: &Self) {
        let compiled: HashMap<_, _> = cubin.kernels.iter().map(|kernel| (&kernel.symbol, &kernel.params)).collect();
        for kernel in &mut self.kernels {
            let (Some(params), Some(Some(placed))) = (&mut kernel.params, compiled.get(&kernel.symbol)) else {
                continue;
            };
            kernel.laid_out = params.iter().map(|param| param.size).eq(placed.iter().map(|param| param.size));
            if kernel.laid_out {
                params.iter_mut().zip(placed).for_each(|(param, placed)| param.offset = placed.offset);
            }
        }
    }

    /// Adds what another image of the same module holds.
    pub(crate) fn absorb(&mut self, mut other: Self) {
        other.kernels.retain(|kernel| self.kernels.iter().all(|known| known.symbol != kernel.symbol));
        self.kernels.extend(other.kernels);
        self.globals.extend(other.globals);
        self.has_globals |= other.has_globals;
        self.aliases.extend(other.aliases);
    }

    pub(crate) fn alias(&mut self, name: &str, symbol: &str) {
        self.aliases.push((normalize(name), symbol.to_owned()));
    }

    fn aliased(&self, normal: &str) -> Option<&str> {
        self.aliases.iter().find(|(alias, _)| alias == normal).map(|(_, symbol)| symbol.as_str())
    }

    /// Every kernel that `name` could mean. It is a symbol, or a source name with or without a parameter list.
    pub fn overloads(&self, name: &str) -> Vec<&Kernel> {
        let normal = normalize(name);
        let symbol = self.aliased(&normal).unwrap_or(name);
        if let Some(kernel) = self.kernels.iter().find(|kernel| kernel.symbol == symbol) {
            return vec![kernel];
        }
        let is_meant = |kernel: &&Kernel| {
            normal == if normal.ends_with(')') { normalize(&kernel.full_name()) } else { normalize(&kernel.name) }
        };
        self.kernels.iter().filter(is_meant).collect()
    }

    /// The one kernel that `name` means.
    pub fn find(&self, name: &str) -> Option<&Kernel> {
        let found = self.overloads(name);
        (found.len() == 1).then(|| found[0])
    }

    /// As [`Self::find`], with an error that lists the choices.
    pub fn lookup(&self, name: &str) -> Result<&Kernel> {
        let message = match self.overloads(name).as_slice() {
            [kernel] => return Ok(kernel),
            [] if self.kernels.is_empty() => {
                format!(
                    "no kernel named {name:?}: the module has no kernels (a template counts once it is instantiated)"
                )
            }
            [] => format!("no kernel named {name:?}: the module has {}", listed(self.names())),
            many => {
                let choices = many.iter().map(|kernel| format!("{:?}", kernel.full_name())).collect();
                format!("the kernel {name:?} is overloaded: ask for one of {}", listed(choices))
            }
        };
        Err(Error::cuda(status::NOT_FOUND, message))
    }

    /// A name for each kernel that [`Self::find`] takes.
    pub fn names(&self) -> Vec<String> {
        let mut uses = HashMap::<&str, usize>::default();
        self.kernels.iter().for_each(|kernel| *uses.entry(&kernel.name).or_default() += 1);
        let unique = |kernel: &Kernel| if uses[&*kernel.name] == 1 { kernel.name.clone() } else { kernel.full_name() };
        self.kernels.iter().map(unique).collect()
    }

    /// The symbol of the variable with this source name. Any other name is taken to be a symbol already.
    pub fn global_symbol<'a>(&'a self, name: &'a str) -> &'a str {
        let normal = normalize(name);
        let known = self.globals.iter().find(|(source_name, _)| normalize(source_name) == normal);
        known.map(|(_, symbol)| symbol.as_str()).or_else(|| self.aliased(&normal)).unwrap_or(name)
    }
}

fn listed(mut names: Vec<String>) -> String {
    const MOST: usize = 40;
    if names.len() > MOST {
        let more = format!("and {} more", names.len() - MOST);
        names.splice(MOST.., [more]);
    }
    names.join(", ")
}

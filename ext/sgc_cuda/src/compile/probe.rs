//! Asking the compiler for the type of a kernel whose symbol does not spell it out.
//!
//! NVRTC mangles any instance that it is asked to name. So a kernel template is declared after the source, and the
//! symbol of its instance for `decltype(kernel)` spells the kernel's type. It has no body, and leaves no code behind.
//! For nvcc it is a variable template, whose instances are taken out of the PTX.

use std::collections::BTreeSet;

use super::declarations::Declaration;
use super::log::NAME_FILE;
use super::output::Output;
use super::source::Compiler;
use crate::image::{Contents, Kernel, names};

/// Starts every name in the probes, and so shows in any message about them.
pub const MARK: &str = "__sgc_probe";

type Lowered = [(String, String)];

#[derive(Default)]
pub struct Probes {
    /// Plain names with their namespaces, which need not exist.
    guesses: BTreeSet<String>,
    instances: BTreeSet<String>,
}

impl Probes {
    /// The probes that a source seems to need: those of `extern "C"` kernels, and of templates' instances.
    pub fn guess(declared: &[Declaration], instantiate: &[String]) -> Self {
        Self {
            guesses: declared.iter().filter(|it| it.is_extern_c).map(|it| it.name.clone()).collect(),
            instances: instantiate.iter().filter(|name| is_instance(name)).cloned().collect(),
        }
    }

    /// The probes of the `extern "C"` kernels that a compile has left without types.
    pub fn missing(contents: &Contents, lowered: &Lowered, declared: &[Declaration]) -> Self {
        let untyped = |kernel: &&Kernel| {
            let has_params = kernel.params.as_ref().is_some_and(|params| !params.is_empty());
            has_params && kernel.name == kernel.symbol && answer(kernel, lowered, declared).is_none()
        };
        let guesses = contents.kernels.iter().filter(untyped).flat_map(|kernel| source_names(kernel, declared));
        Self { guesses: guesses.map(String::from).collect(), ..Self::default() }
    }

    pub fn is_empty(&self) -> bool {
        self.guesses.is_empty() && self.instances.is_empty()
    }

    /// Whether the compiler had anything to say of the probes, or failed on a name that could be one of them.
    pub fn may_have_spoiled(output: &Output) -> bool {
        output.log.contains(MARK) || (!output.succeeded && output.log.contains(&format!("{NAME_FILE}(")))
    }

    /// What to append to the source.
    pub fn code(&self, compiler: Compiler) -> String {
        if self.is_empty() {
            return String::new();
        }
        // Qualified lookup follows a using-directive only when the namespace itself lacks the name. A guess that the
        // preprocessor has removed then finds a stand-in, and is no error.
        let template = match compiler {
            Compiler::Nvrtc => format!("__global__ void {MARK}()"),
            Compiler::Nvcc => format!("__device__ char {MARK} = 0"),
        };
        let mut code = format!("\n\n#line 1 \"{MARK}\"\ntemplate <class> {template};\n");
        for (index, guess) in self.guesses.iter().enumerate() {
            let mut scopes: Vec<_> = guess.split("::").collect();
            let name = scopes.pop().unwrap_or_default();
            code.extend(scopes.iter().map(|scope| format!("namespace {scope} {{ ")));
            code += &format!(
                "namespace {MARK}{index} {{ enum {MARK}_absent {{ {name} }}; }} using namespace {MARK}{index};"
            );
            code += &format!("{}\n", " }".repeat(scopes.len()));
        }
        code
    }

    /// The names to have the compiler mangle.
    pub fn expressions(&self) -> impl Iterator<Item = String> {
        self.guesses.iter().chain(&self.instances).map(|name| expression(name))
    }
}

fn is_instance(name: &str) -> bool {
    name.trim_end().ends_with('>')
}

fn expression(name: &str) -> String {
    format!("{MARK}<decltype(::{})>", name.trim_start_matches(['&', ':', ' ']))
}

/// The names that the source may have for an `extern "C"` kernel, whose symbol has no namespaces.
fn source_names<'a>(kernel: &'a Kernel, declared: &'a [Declaration]) -> impl Iterator<Item = &'a str> {
    let matching = declared.iter().filter(|it| it.is_extern_c && it.bare_name() == kernel.symbol);
    matching.map(|it| it.name.as_str()).chain([kernel.symbol.as_str()])
}

/// The kernel's type, as in `void (float*, int)`, if a probe has told it.
fn answer(kernel: &Kernel, lowered: &Lowered, declared: &[Declaration]) -> Option<String> {
    let instances = lowered.iter().filter(|(_, symbol)| *symbol == kernel.symbol).map(|(name, _)| name.as_str());
    instances.chain(source_names(kernel, declared)).find_map(|name| {
        let asked = expression(name);
        let probe = names::demangle(&lowered.iter().find(|(expression, _)| *expression == asked)?.1);
        let function = probe.strip_prefix(MARK)?.strip_prefix('<')?.strip_suffix('>')?.trim_end();
        let function = function.strip_suffix(" noexcept").unwrap_or(function);
        function.ends_with(')').then(|| function.to_owned())
    })
}

/// Gives the kernels their types, and the other names that the source has for them.
pub fn apply(contents: &mut Contents, lowered: &Lowered, instantiate: &[String], declared: &[Declaration]) {
    for kernel in &mut contents.kernels {
        if let Some(function) = answer(kernel, lowered, declared) {
            kernel.declare(&function);
        }
    }
    for (name, symbol) in lowered.iter().filter(|(name, _)| instantiate.contains(name)) {
        contents.alias(name, symbol);
    }
    for it in declared.iter().filter(|it| it.is_extern_c && it.name != it.bare_name()) {
        if contents.overloads(&it.name).is_empty() {
            contents.alias(&it.name, it.bare_name());
        }
    }
}

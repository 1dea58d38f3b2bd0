//! Puts kernels together with the helpers that they call.

use foldhash::HashSet;

use super::kernel::kernel_text;
use crate::ir::Program;

const HELPERS: &str = include_str!("../../../../kernels/ruby/helpers.cuh");
const TYPES: &str = "typedef long long int64;\ntypedef unsigned long long uint64;\n";
const FAIL: &str =
    "#define FAIL(site, a, b) do { fault_site = site, fault_a = a, fault_b = b; goto failed; } while (0)\n\n";

/// The source of a module with these kernels, each under its name.
pub fn module_text(kernels: &[(String, &Program)]) -> String {
    let text = kernels.iter().map(|(name, program)| kernel_text(name, program)).collect::<Vec<_>>().join("\n");
    let is_end = |c: char| !c.is_ascii_alphanumeric() && c != '_';
    let called: HashSet<_> = text.split("rb::").skip(1).filter_map(|rest| rest.split(is_end).next()).collect();
    let sections = HELPERS.split("\n//: ").skip(1).filter_map(|section| section.split_once('\n'));
    let needed = sections.filter(|(names, _)| names.split(' ').any(|name| called.contains(name)));
    let helpers: String = needed.map(|(_, code)| format!("\n{code}")).collect();
    let fail = if kernels.iter().any(|(_, program)| program.may_fault) { FAIL } else { "" };
    let prelude = if called.is_empty() { String::new() } else { format!("namespace rb {{\n{TYPES}{helpers}}}\n\n") };
    format!("{prelude}{fail}{text}")
}

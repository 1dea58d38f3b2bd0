//! Writes one kernel: its parameters, its declarations and its body.

use super::expression::{Expressions, quoted, type_name};
use super::names::Names;
use super::statement::Writer;
use crate::ir::{Program, Space};

/// The words of the record in which a kernel reports a fault: its number, the site, two numbers for the message, and
/// for each axis the thread in the low half and the block in the high.
pub const FAULT_WORDS: usize = 7;

pub fn kernel_text(name: &str, program: &Program) -> String {
    let mut writer = Writer::new(Expressions { program, names: Names::of(program) });
    writer.body(&program.body);
    if program.may_fault {
        writer.put(program.line, "return;");
        writer.put(program.line, "failed: rb::report(fault_record, fault_kernel, fault_site, fault_a, fault_b);");
    }
    let names = &writer.exprs.names;
    let named = program.params.iter().zip(&names.params);
    let mut params: Vec<_> = named.map(|(&(_, ty), name)| format!("{} {name}", type_name(ty))).collect();
    let mut lines = Vec::new();
    for (memory, name) in program.memories.iter().zip(&names.memories) {
        let (element, length) = (memory.element.cuda(), memory.length);
        match memory.space {
            Space::Shared => lines.push(format!("__shared__ __align__(16) {element} {name}[{length}];")),
            Space::Local => lines.push(format!("{element} {name}[{length}];")),
            Space::Dynamic => {
                lines.push("extern __shared__ __align__(16) unsigned char dynamic_shared[];".into());
                lines.push(format!("{element}* {name} = ({element}*)dynamic_shared;"));
            }
        }
    }
    for (variable, name) in program.variables.iter().zip(&names.variables) {
        lines.extend(name.as_ref().map(|name| format!("{} {name} = 0;", type_name(variable.ty))));
    }
    if program.is_random {
        params.push("rb::uint64 seed".into());
        lines.push("rb::Random random(seed);".into());
    }
    if program.may_fault {
        params.push("rb::uint64* fault_record, rb::uint64 fault_kernel".into());
        lines.push("int fault_site;".into());
        lines.push("rb::uint64 fault_a, fault_b;".into());
    }
    lines.extend(writer.gives_up.then(|| "unsigned turns = 0;".into()));
    let declarations: String = lines.iter().map(|line| format!("  {line}\n")).collect();
    let file = quoted(&program.files[program.line.file]);
    let head = format!(
        "#line {} {file}\nextern \"C\" __global__ void {name}({})",
        program.line.number.max(1),
        params.join(", ")
    );
    format!("{head} {{\n{declarations}{}#line {} {file}\n}}\n", writer.text, program.line.number.max(1))
}

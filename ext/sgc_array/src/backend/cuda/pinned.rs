//! Gives compiled programs the interpreter's own math functions.
//!
//! NVIDIA changes the last bits of functions such as `erf` and `pow` between versions of CUDA, and a user's NVRTC is
//! seldom the one that made the shipped PTX. So each function's shipped PTX goes into the source as inline assembly.

use std::fmt::Write;

use super::shipped;
use crate::program::Operation;

/// The functions of the math library that are not exact, and their numbers of arguments.
pub const FUNCTIONS: [(&str, usize); 23] = [
    ("cbrt", 1),
    ("exp", 1),
    ("exp2", 1),
    ("exp10", 1),
    ("expm1", 1),
    ("log", 1),
    ("log2", 1),
    ("log10", 1),
    ("log1p", 1),
    ("asin", 1),
    ("acos", 1),
    ("atan", 1),
    ("sinh", 1),
    ("cosh", 1),
    ("tanh", 1),
    ("asinh", 1),
    ("acosh", 1),
    ("atanh", 1),
    ("erf", 1),
    ("erfc", 1),
    ("pow", 2),
    ("atan2", 2),
    ("hypot", 2),
];

/// Macros that replace the functions that these operations call, by name or through a helper of the same name.
pub fn functions(operations: &[Operation]) -> String {
    let mut text = String::new();
    for (name, arity) in FUNCTIONS {
        let calls =
            |operation: &Operation| operation.cuda().split(|c: char| !c.is_alphanumeric()).any(|word| word == name);
        if !operations.iter().any(calls) {
            continue;
        }
        for (float, constraint) in [("f32", 'f'), ("f64", 'd')] {
            let list = |item: &dyn Fn(&str) -> String| ["x", "y"].map(item)[..arity].join(", ");
            let body = match assembly(&format!("{name}_{float}")) {
                Some(assembly) => {
                    let inputs = list(&|x| format!("\"{constraint}\"({x})"));
                    format!(
                        "{float} result;\n  asm({assembly} : \"={constraint}\"(result) : {inputs});\n  return result;"
                    )
                }
                None => format!("return {name}({});", list(&|x| x.into())),
            };
            _ = writeln!(text, "DEVICE {float} pinned_{name}({}) {{\n  {body}\n}}", list(&|x| format!("{float} {x}")));
        }
        _ = writeln!(text, "#define {name}(...) pinned_{name}(__VA_ARGS__)");
    }
    text
}

/// The body of a shipped kernel that stores a function of its parameters, as a C string, if it needs nothing else.
fn assembly(kernel: &str) -> Option<String> {
    let (_, rest) = shipped::text("math")?.split_once(&format!(".entry {kernel}("))?;
    let (_, body) = rest.split("\n.visible ").next()?.split("\n.func ").next()?.split_once("\n{\n")?;
    let body = &body[..body.rfind('}')?];
    if ["call", ".local", "ld.global", "ld.const"].iter().any(|word| body.contains(word)) {
        return None;
    }
    let mut text = String::from("\"{ \"\n");
    // The registers get new names, so that none hides an operand.
    for line in body.replace('%', "_").lines() {
        let mut parts = line.split([' ', ',', ';', '[', ']']).filter(|part| !part.is_empty());
        let (instruction, first, second) = (parts.next().unwrap_or_default(), parts.next(), parts.next());
        let kind = instruction.rsplit('.').next()?;
        let line = match (instruction.rsplit_once('.'), second.and_then(|name| name.rsplit_once("_param_"))) {
            (Some(("ld.param", _)), Some((_, "0"))) | (Some(("cvta.to.global", _)), _) => continue,
            (Some(("ld.param", _)), Some((_, number))) => format!("mov.{kind} {}, %{number};", first?),
            (Some(("st.global", _)), _) => format!("mov.b{} %0, {};", &kind[1..], second?),
            _ if instruction == "ret" => "bra DONE;".into(),
            _ => line.into(),
        };
        _ = writeln!(text, "    \"{line}\\n\"");
    }
    Some(text + "    \"DONE: }\"")
}

//! Turns Ruby's names into ones that C++ allows.

use foldhash::{HashMap, HashSet};

use crate::ir::{Form, Op, Program, Statement};

/// C++'s keywords, and the lowercase macros, types and functions that a variable could hide.
const RESERVED: &str = "alignas alignof and and_eq asm assert auto bitand bitor bool break case catch char char8_t \
    char16_t char32_t class co_await co_return co_yield compl concept const const_cast consteval constexpr constinit \
    continue decltype default delete do double double2 dynamic_cast else enum explicit export extern false float float2 for \
    friend goto if inline int linux long make_double2 make_float2 max memset min mutable namespace new noexcept not \
    not_eq nullptr offsetof operator or or_eq printf private protected public rb register reinterpret_cast requires \
    restrict return short signed sizeof static static_assert static_cast struct switch template this thread_local throw \
    true try typedef typeid typename typeof union unix unsigned using virtual void volatile wchar_t while xor xor_eq \
    fmin fminf fmax fmaxf seed random fault_record fault_kernel fault_site fault_a fault_b turns dynamic_shared";

fn plain(name: &str) -> String {
    let words: Vec<_> = name.split(|c: char| !c.is_ascii_alphanumeric()).filter(|word| !word.is_empty()).collect();
    let name = words.join("_").to_ascii_lowercase();
    if name.starts_with(|c: char| c.is_ascii_lowercase()) { name } else { format!("v{name}") }
}

/// The name of the function that a kernel becomes.
pub fn kernel_name(name: &str, is_wide: bool) -> String {
    format!("{}_kernel{}", plain(name), if is_wide { "_wide" } else { "" })
}

pub struct Names {
    pub params: Vec<String>,
    pub memories: Vec<String>,
    /// None for a variable that the program does not use.
    pub variables: Vec<Option<String>>,
}

impl Names {
    pub fn of(program: &Program) -> Self {
        let mut taken: HashSet<String> = RESERVED.split_whitespace().map(String::from).collect();
        let mut is_used = vec![false; program.variables.len()];
        Statement::walk(&program.body, &mut |statement| {
            statement.assigned().into_iter().for_each(|variable| is_used[variable] = true);
            for expr in statement.expressions() {
                expr.walk(&mut |inner| match *inner.form {
                    Form::Variable(variable) => is_used[variable] = true,
                    Form::Apply(Op::Math(function), _) => taken.extend([function.into(), format!("{function}f")]),
                    _ => {}
                });
            }
        });
        let mut counts = HashMap::<String, usize>::default();
        let mut fresh = |name: &str| {
            let stem = plain(name);
            loop {
                let count = counts.entry(stem.clone()).or_default();
                *count += 1;
                let name = if *count == 1 { stem.clone() } else { format!("{stem}_{count}") };
                if taken.insert(name.clone()) {
                    return name;
                }
            }
        };
        let params = program.params.iter().map(|&(param, _)| fresh(&program.param_name(param))).collect();
        let memories = program.memories.iter().map(|memory| fresh(memory.name.as_deref().unwrap_or("array"))).collect();
        let mut variables = vec![None; is_used.len()];
        // The user's own variables get the plainest names.
        for temporaries in [false, true] {
            for (index, variable) in program.variables.iter().enumerate() {
                if is_used[index] && variable.is_temporary == temporaries {
                    variables[index] = Some(fresh(&variable.name));
                }
            }
        }
        Self { params, memories, variables }
    }
}

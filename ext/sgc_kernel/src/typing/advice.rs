//! What to write instead of a method that kernels do not have.

use super::library;
use super::value::{Shape, Value};

/// The builtins that are not in the library, as they are called.
const BUILTINS: [&str; 33] = [
    "thread_index",
    "thread_position",
    "thread_count",
    "thread_idx",
    "block_idx",
    "block_dim",
    "grid_dim",
    "lane_index",
    "sync_threads",
    "sync_threads_count(condition)",
    "sync_warp",
    "thread_fence",
    "ballot(condition)",
    "shared(dtype, *shape)",
    "local(dtype, *shape)",
    "atomic_add(array, i, value)",
    "atomic_sub(array, i, value)",
    "atomic_min(array, i, value)",
    "atomic_max(array, i, value)",
    "atomic_and(array, i, value)",
    "atomic_or(array, i, value)",
    "atomic_xor(array, i, value)",
    "atomic_exchange(array, i, value)",
    "atomic_cas(array, i, expected, value)",
    "shuffle(value, lane)",
    "shuffle_down(value, lanes)",
    "shuffle_up(value, lanes)",
    "shuffle_xor(value, mask)",
    "Complex(real, imaginary)",
    "cast(value, dtype)",
    "float32(value)",
    "int32(value)",
    "puts",
];

fn stem(form: &str) -> &str {
    form.split('(').next().unwrap_or(form)
}

fn nearest<'a>(name: &str, known: impl Iterator<Item = &'a str>) -> Option<&'a str> {
    let plain = |name: &str| name.to_lowercase().replace('_', "");
    let scored = known.map(|form| (strsim::normalized_damerau_levenshtein(&plain(name), &plain(stem(form))), form));
    scored
        .filter(|&(score, _)| score >= 0.7)
        .max_by(|a, b| a.0.total_cmp(&b.0).then(b.1.cmp(a.1)))
        .map(|(_, form)| form)
}

pub fn for_unknown(name: &str, receiver: Option<&Value>) -> String {
    let Some(receiver) = receiver else {
        let known = BUILTINS.into_iter().chain(library::names(&["Kernel", "Math"]));
        let advice = match (name, nearest(name, known)) {
            ("printf" | "format" | "sprintf" | "pp" | "warn", _) => "write `puts \"x is #{x}\"`".into(),
            ("exit" | "abort" | "throw", _) => "end the thread with `next`, or use `raise`".into(),
            (_, Some(form)) if stem(form) == name => return format!("`{name}` is written `{form}` in a kernel"),
            (_, Some(form)) => format!("did you mean `{form}`?"),
            _ => format!(
                "for a value, put it in a local variable before the kernel; for a method, write \
                 `{name} = SGC.function {{ |x| ... }}` there, and call it as `{name}.(x)`"
            ),
        };
        return format!("a kernel has no variable or method `{name}`; {advice}");
    };
    let is_operator = !name.starts_with(char::is_alphabetic);
    let own = ["size", "shape", "dtype", "real", "imag", "to_f"].into_iter().filter(|&own| own != name);
    let advice = match (receiver, name) {
        (Value::Nil, _) => "give the variable a value before this".into(),
        (Value::Compound(Shape::Axes, _), _) => "take one axis, as in `thread_idx.x`".into(),
        (Value::Compound(Shape::Tuple, _), "[]=" | "<<" | "push" | "append" | "pop" | "shift" | "fill") => {
            "it cannot change, so use `local(:float32, size)`, or a DeviceArray".into()
        }
        (Value::Compound(Shape::Array { .. }, _), _) if is_operator => {
            "a thread works on one element, as in `x[i]`".into()
        }
        (Value::Compound(Shape::Function(_), _), _) => "call it as `function.(x)`".into(),
        (Value::Literal(_) | Value::Compound(Shape::Text, _), _) => "a kernel can only print a String".into(),
        (Value::Scalar(_), "[]" | "[]=" | "size" | "length" | "shape" | "each") => {
            "if an array was meant, check the order of the arguments; an element of a matrix is `array[i, j]`".into()
        }
        (_, "select" | "filter" | "reject" | "filter_map") => {
            "use `each`, `sum` or `count`, with an `if` in the block".into()
        }
        (Value::Scalar(_), "digits") => "loop with `n, digit = n.divmod(10)`".into(),
        (Value::Scalar(_), "x" | "y" | "z") => "use `thread_position` for the axes of the launch".into(),
        (Value::Scalar(_), _) if library::find(&["Math"], name).is_some() => format!("write `Math.{name}(x)`"),
        _ => match nearest(name, library::names(receiver.ancestors()).chain(own)) {
            Some(known) => format!("did you mean `{known}`?"),
            None => "work it out before the launch, or write it with loops and arithmetic".into(),
        },
    };
    format!("{} has no method `{name}` in a kernel; {advice}", receiver.described())
}

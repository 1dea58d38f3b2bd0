//! The sources of the shipped modules, which `rake array:ptx` compiles into kernels/array.ptx.

use std::collections::BTreeMap;
use std::fmt::Write;

use sgc_cuda::DType;

use super::names::{self, Class, signless, stored, unsigned};
use super::{accumulate, pinned, select, sort};
use crate::program::{Operation, Reduction};

/// Each module's name, the compute capability that it needs, and its text. It includes files of kernels/array.
///
/// The driver compiles a module when it is loaded, so each has only what one call needs.
pub fn shipped_sources() -> Vec<(String, u32, String)> {
    let mut modules = BTreeMap::new();
    let mut add = |name: String, before: String, files: &[&str]| {
        let includes: String = files.iter().map(|file| format!("#include \"{file}\"\n")).collect();
        modules.insert(name, format!("#include \"types.cuh\"\n{before}\n{includes}"));
    };
    add("interpreter".into(), interpreter(names::is_common), &["interpreter.cu"]);
    add("interpreter_whole".into(), interpreter(|_, _| true), &["interpreter.cu"]);
    add("math".into(), math(), &[]);
    add("bincount_sm60".into(), String::new(), &["bincount.cu"]);
    add("bincount".into(), String::new(), &["bincount.cu"]);

    let mut scan = |total: Reduction, from: DType, to: DType| {
        let (total, name, from, to) = (names::total(total), total.name(), signless(from), signless(to));
        let types = format!("typedef {from} Element;\ntypedef {to} Result;\n#define TOTAL {total}");
        add(format!("scan_{name}_{from}_{to}"), types, &["totals.cuh", "scan.cu"]);
    };
    for total in [Reduction::Sum, Reduction::Product] {
        real_dtypes().filter(|&dtype| dtype != DType::Bool).for_each(|dtype| scan(total, dtype, dtype));
        [DType::Int32, DType::Int64].into_iter().for_each(|to| scan(total, DType::Bool, to));
    }
    for dtype in real_dtypes() {
        let element = |name| format!("typedef {name} Element;");
        for indices in [false, true] {
            let (key, items) = (unsigned(dtype), sort::items(dtype, indices));
            let types =
                format!("typedef {key} Key;\nconstexpr bool WITH_INDICES = {indices};\nconstexpr int ITEMS = {items};");
            add(sort::module(dtype, indices), types, &["order.cuh", "sort.cu"]);
        }
        add(select::module(dtype), format!("typedef {} Key;", unsigned(dtype)), &["order.cuh", "select.cu"]);
        for old in [false, true].into_iter().filter(|_| accumulate::DTYPES.contains(&dtype)) {
            add(accumulate::module(dtype, old), element(stored(dtype)), &["accumulate.cu"]);
        }
        if matches!(dtype, DType::Float32 | DType::Float64) {
            add(format!("pivots_{}", stored(dtype)), element(stored(dtype)), &["pivots.cu"]);
        }
        add(format!("uniform_{}", stored(dtype)), element(stored(dtype)) + "\n#define NORMAL 0", &["random.cu"]);
        if dtype.is_float() {
            add(format!("normal_{}", stored(dtype)), element(stored(dtype)) + "\n#define NORMAL 1", &["random.cu"]);
        }
        if dtype != DType::Bool {
            add(format!("product_{}", signless(dtype)), element(signless(dtype)), &["matmul.cu"]);
        }
    }
    // Adding a float64 atomically takes one instruction from 6.0 on.
    modules
        .into_iter()
        .map(|(name, text)| (name.clone(), if name.ends_with("_sm60") { 60 } else { 50 }, text))
        .collect()
}

fn real_dtypes() -> impl Iterator<Item = DType> {
    DType::ALL.into_iter().filter(|dtype| !dtype.is_complex())
}

fn interpreter(has: fn(Operation, Class) -> bool) -> String {
    let mut text = String::from("#define EACH_AXIS ROLLED\n");
    ["operations", "totals", "space"].iter().for_each(|file| _ = writeln!(text, "#include \"{file}.cuh\""));
    let (mut operations, mut quick, mut totals, mut dtypes) = <(String, String, String, String)>::default();
    for &operation in Operation::ALL {
        text += &names::definition(operation);
        let call = format!("apply_{}({})", operation.name(), ["x", "y", "z"][..operation.arity()].join(", "));
        for class in Class::ALL.into_iter().filter(|&class| operation.takes(class.dtype()) && has(operation, class)) {
            let list = if class == Class::Single && names::is_quick(operation) { &mut quick } else { &mut operations };
            _ = write!(list, " X({}, {}, ({call}))", class.operation_number(operation), class.name());
        }
    }
    for reduction in Reduction::ALL {
        for class in Class::ALL.into_iter().filter(|&class| class.total(reduction).0 == class) {
            _ = write!(totals, " X({}, {}, {})", class.total(reduction).1, names::total(reduction), class.name());
        }
    }
    real_dtypes().for_each(|dtype| _ = write!(dtypes, " X({}, {})", dtype as u8, stored(dtype)));
    text + &format!(
        "#define OPERATIONS(X){operations}\n#define QUICK(X){quick}\n#define TOTALS(X){totals}\n#define DTYPES(X){dtypes}"
    )
}

/// A kernel for each function that compiled programs copy. It is never loaded.
fn math() -> String {
    let mut text = String::new();
    for (name, arity) in pinned::FUNCTIONS {
        for float in ["f32", "f64"] {
            let call = format!("{name}({})", ["x", "y"][..arity].join(", "));
            _ = writeln!(text, "KERNEL {name}_{float}({float}* to, {float} x, {float} y) {{ *to = {call}; }}");
        }
    }
    text
}

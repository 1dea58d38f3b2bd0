//! Writes a program as CUDA C, in the terms of kernels/array/compiled.cuh.

use std::fmt::Write;

use sgc_cuda::DType;
use sgc_cuda::compile::Source;

use super::names::{self, stored};
use super::passes::{Outline, Pass, Passes};
use super::space::{Form, Mode};
use super::{custom, pinned};
use crate::program::{Custom, Interned, Kind, Level, Operation, Program, Reduction, Value};

macro_rules! files {
    ($($name:literal),*) => {
        concat!($("#line 1 \"", $name, "\"\n", include_str!(concat!("../../../../../kernels/array/", $name))),*)
    };
}

const TYPES: &str = files!("types.cuh");
const SKELETON: &str = concat!("#define EACH_AXIS UNROLL\n", files!("operations.cuh", "totals.cuh", "space.cuh"));

/// `held` is the number of quads that a thread keeps in registers between passes, if it keeps any.
pub fn source(program: &Interned, outline: &Outline, form: Form, held: Option<u64>) -> Source {
    let applied = |operation: &Operation| program.steps.iter().any(|step| step.kind == Kind::Apply(*operation));
    let operations: Vec<_> = Operation::ALL.iter().copied().filter(applied).collect();
    let customs = program.steps.iter().enumerate().filter_map(|(value, step)| {
        let Kind::Custom(code) = &step.kind else { return None };
        Some((value, &**code, step.operands.iter().map(|&operand| program.step(operand).dtype).collect()))
    });
    let mut text = format!("{TYPES}{}{}", custom::functions(customs.collect()), pinned::functions(&operations));
    if outline.gathers {
        text += "#define WIDE_STORE \"st.global.cs\"\n";
    }
    text += SKELETON;

    let loads =
        program.steps.iter().filter(|step| matches!(step.kind, Kind::Load { .. }) && step.level == Level::Element);
    let in_flight = match loads.map(|step| step.dtype.size()).sum() {
        _ if outline.reductions == 0 => 1,
        0..=8_usize => 4,
        9..=16 => 2,
        _ => 1,
    };
    let (mode, trips) = (format!("{:?}", form.mode).to_uppercase(), held.unwrap_or(in_flight));
    _ = writeln!(text, "constexpr Form FORM = {{{mode}, {}, {}, {}}};", form.packed, form.kept, form.reduced);
    _ = writeln!(text, "constexpr int TRIPS = {trips};\n{}#line 1 \"program\"", files!("compiled.cuh"));
    program.to_string().lines().for_each(|line| _ = writeln!(text, "// {line}"));
    text.extend(operations.into_iter().map(names::definition));

    let mut body = Body { program, outline, form, holds: held.is_some() || outline.reductions == 0, text, declared: 0 };
    body.kernel(program.name());
    with_options(body.text)
}

/// A source that has only this code, and compiles if a program with it would.
pub fn custom_alone(code: &Custom, operands: &[DType], result: DType) -> Source {
    let loaded = |(n, &dtype)| format!("value_of(from_bits<{}>(bits[{n}]))", stored(dtype));
    let arguments = operands.iter().enumerate().map(loaded).collect::<Vec<_>>().join(", ");
    let (function, result) = (custom::functions(vec![(0, code, operands.to_vec())]), stored(result));
    with_options(format!(
        "{TYPES}{function}KERNEL check(u64* bits) {{ bits[0] = bits_of(stored_as<{result}>(custom0({arguments}))); }}\n"
    ))
}

fn with_options(text: String) -> Source {
    // Contracting a multiply and an add would make fused results differ from unfused ones.
    Source { options: vec!["--fmad=false".into(), "--std=c++17".into()], ..Source::new("device_array.cu", text) }
}

struct Body<'a> {
    program: &'a Program,
    outline: &'a Outline,
    form: Form,
    /// Whether one trip of each pass covers all of a thread's terms, so that values outlast their pass.
    holds: bool,
    text: String,
    /// A bit for each step that is in scope.
    declared: u128,
}

macro_rules! line {
    ($body:expr, $($text:tt)*) => {{
        let line = format!($($text)*);
        _ = writeln!($body.text, "  {line}");
    }};
}

impl Body<'_> {
    fn kernel(&mut self, name: &str) {
        let Passes { passes, after, row_stores } = Passes::of(self.program);
        let words = self.form.words(self.outline);
        _ = writeln!(self.text, "\nKERNEL {name}(const Launch<{words}> launch) {{");
        line!(self, "const Worker me(launch.plan, launch.words, FORM, blockIdx.x);");
        if matches!(self.form.mode, Mode::Elements | Mode::Tiles) {
            line!(self, "if (!me.active) return;");
        }
        line!(self, "const Place at = me.row();");
        for pass in &passes {
            pass.before.iter().for_each(|&value| self.once(value));
            self.pass(pass);
        }
        after.iter().for_each(|&value| self.once(value));
        row_stores.iter().for_each(|&store| self.store(store, "me.active && me.member == 0"));
        self.text.push_str("}\n");
    }

    fn once(&mut self, value: Value) {
        line!(self, "Quad<ValueOf<{}>> v{value};", self.stored(value));
        if let Kind::Load { input } = self.program.step(value).kind {
            line!(self, "auto x{value} = {}.load<{}>();", self.lanes(input.into()), self.stored(value));
        }
        self.step(value, "");
    }

    fn pass(&mut self, pass: &Pass) {
        for &(value, reduction) in &pass.reductions {
            let wraps = matches!(reduction, Reduction::Sum | Reduction::Product);
            let operand = self.stored(self.program.step(value).operands[0]);
            let number = if wraps { "Wrapping" } else { "Promoted" };
            line!(self, "Totals<{}<{number}<ValueOf<{operand}>>>> total{value};", names::total(reduction));
        }
        let (may_split, count) = (!self.holds && !self.outline.revisits, pass.reductions.len());
        let terms =
            |step| format!("ROLLED for (u64 start = me.first_term; start < launch.plan.terms; start += {step}) {{");
        if may_split {
            line!(self, "if (launch.plan.stage == JOIN) {}", terms("me.term_step"));
            for (n, (value, _)) in pass.reductions.iter().enumerate() {
                line!(self, "  total{value}.take(me.partial(start, {n}, {count}));");
            }
            line!(self, "}} else");
        }
        if self.holds {
            self.trips(pass, "me.first_term");
        } else {
            line!(self, "{}", terms("TRIPS * me.term_step"));
            self.declared = 0;
            self.trips(pass, "start");
            line!(self, "}}");
        }
        pass.reductions.iter().for_each(|(value, _)| line!(self, "total{value}.merge_team(me);"));
        if may_split {
            line!(self, "if (launch.plan.stage == SPLIT) {{");
            for (n, (value, _)) in pass.reductions.iter().enumerate() {
                line!(self, "  if (me.active && me.member == 0) total{value}.put(me.partial(me.part, {n}, {count}));");
            }
            line!(self, "  return;\n  }}");
        }
    }

    /// The loads come first, so that they are in flight together. What all rows share is in the cache, and is loaded a
    /// trip at a time, which leaves registers for more rows.
    fn trips(&mut self, pass: &Pass, start: &str) {
        let new: Vec<_> = pass.steps.iter().copied().filter(|value| self.declared & 1 << value == 0).collect();
        let (mut loads, mut cached_loads) = (String::new(), String::new());
        for &value in &new {
            let stored = self.stored(value);
            self.declared |= 1 << value;
            line!(self, "Quad<ValueOf<{stored}>> v{value}[TRIPS];");
            if let Kind::Load { input } = self.program.step(value).kind {
                line!(self, "Quad<{stored}> x{value}[TRIPS];");
                let list = if self.form.common >> input & 1 == 1 { &mut cached_loads } else { &mut loads };
                *list += &format!("  x{value}[t] = {}.load<{stored}>();\n", self.lanes(input.into()));
            }
        }
        line!(self, "EACH_TRIP({start}) {{\n{loads}  }}\n  EACH_TRIP({start}) {{");
        self.text += &cached_loads;
        new.iter().for_each(|&value| self.step(value, "[t]"));
        for &(value, reduction) in &pass.reductions {
            let index = match reduction {
                Reduction::ArgMin | Reduction::ArgMax => {
                    format!("{}.position(k)", self.lanes(self.outline.views.len()))
                }
                _ => "0".into(),
            };
            let operand = self.quad(self.program.step(value).operands[0]);
            line!(self, "EACH_LANE total{value}.add(at, k, {operand}.at[k], {index});");
        }
        pass.stores.iter().for_each(|&store| self.store(store, "me.active"));
        line!(self, "}}");
    }

    fn step(&mut self, value: Value, trip: &str) {
        let (step, stored) = (self.program.step(value), self.stored(value));
        let operands =
            step.operands.iter().map(|&operand| self.quad(operand) + ".at[k]").collect::<Vec<_>>().join(", ");
        let lane = match &step.kind {
            Kind::Load { .. } => format!("value_of(x{value}{trip}.at[k])"),
            Kind::Position { input } => format!("{}.position(k)", self.lanes((*input).into())),
            Kind::Scalar { scalar } => {
                let word = self.form.scalars_at(self.outline) + usize::from(*scalar);
                format!("value_of(from_bits<{stored}>(launch.words[{word}]))")
            }
            Kind::Cast => format!("rounded<{stored}>({operands})"),
            Kind::Apply(operation) => format!("rounded<{stored}>(apply_{}({operands}))", operation.name()),
            Kind::Custom(_) => format!("rounded<{stored}>(custom{value}({operands}))"),
            Kind::Reduce(_) => format!("total{value}.result<{stored}>(k)"),
            Kind::Locate => format!("locate({operands})"),
            Kind::Gather { input } => {
                let (lanes, by) = (self.lanes((*input).into()), self.quad(step.operands[0]));
                line!(self, "auto x{value} = {lanes}.gather<{stored}>({by});");
                format!("value_of(x{value}.at[k])")
            }
        };
        line!(self, "EACH_LANE v{value}{trip}.at[k] = {lane};");
    }

    fn store(&mut self, number: usize, condition: &str) {
        let store = self.program.stores[number];
        let lanes = self.lanes(self.outline.views.len() - self.program.stores.len() + number);
        let quad = format!("stored_quad<{}>({})", self.stored(store.value), self.quad(store.value));
        match store.at {
            Some(at) => line!(self, "{lanes}.scatter({quad}, {});", self.quad(at)),
            None => line!(self, "if ({condition}) {lanes}.store({quad});"),
        }
    }

    fn stored(&self, value: Value) -> &'static str {
        stored(self.program.step(value).dtype)
    }

    fn quad(&self, value: Value) -> String {
        format!("v{value}{}", if self.program.step(value).level == Level::Element { "[t]" } else { "" })
    }

    fn lanes(&self, view: usize) -> String {
        let has = |views: u64| views >> view & 1 == 1;
        let access = if has(self.form.unit) {
            "UNIT"
        } else if has(self.form.broadcast) {
            "BROADCAST"
        } else {
            "STRIDED"
        };
        format!("me.lanes({view}, {access}, at)")
    }
}

//! Shared and local arrays.

use super::arithmetic::integer_op;
use super::typer::{Flow, Typer};
use super::value::{Shape, Value};
use crate::element::Element;
use crate::ir::{Action, Bounds, Expr, Form, Memory, Op, Space, Special, Ty};

/// What every GPU gives a block without being asked.
const MOST_SHARED: u64 = 48 << 10;
/// The driver reserves this much for every thread that the GPU can hold.
const MOST_LOCAL: u64 = 32 << 10;

impl Typer<'_> {
    pub fn dtype(&self, value: Option<&Value>) -> Flow<Element> {
        let known = if let Some(Value::Symbol(name)) = value { Element::from_name(name) } else { None };
        known.map_or_else(
            || {
                let names = Element::ALL.map(|element| format!(":{}", element.name())).join(", ");
                let given = value.map_or("nothing".into(), Value::described);
                self.refuse(&format!("a dtype is needed here, not {given}; use an array's `dtype`, or one of {names}"))
            },
            Ok,
        )
    }

    /// An Integer that must be known when the kernel is compiled.
    pub fn fixed(&mut self, value: &Value, problem: &str) -> Flow<i128> {
        value.known_integer().map_or_else(
            || {
                self.needs_pins = true;
                self.refuse(problem)
            },
            Ok,
        )
    }

    /// `shared(dtype, *shape)` or `local(dtype, *shape)`.
    pub fn declare(&mut self, mut space: Space, arguments: &[Value]) -> Flow<Value> {
        let element = self.dtype(arguments.first())?;
        let shape = match &arguments[1..] {
            [Value::Compound(Shape::Tuple, shape)] => &shape[..],
            shape => shape,
        };
        let (mut lengths, mut length) = (Vec::new(), 1u64);
        for extent in shape {
            let problem = "the shape of a shared or local array must be Integers that are the same for all threads; use \
                           constants, arguments, captured variables or `block_dim`";
            let extent = self.fixed(extent, problem)?;
            if extent < 1 {
                return self
                    .refuse(&format!("a shared or local array cannot have a length of {extent}; use 1 or more"));
            }
            length = length.saturating_mul(extent.try_into().unwrap_or(u64::MAX));
            lengths.push(Expr::integer(extent.min(u32::MAX.into())));
        }
        match (space, shape) {
            (Space::Local, []) => return self.refuse("a local array needs a shape, as in `local(:float32, 8)`"),
            (_, []) => space = Space::Dynamic,
            _ => {}
        }
        let memory = self.reserve(Memory { name: None, element, length, space })?;
        let mut size = Expr::integer(length.into());
        if space == Space::Dynamic {
            let bytes = Expr::new(Form::Special(Special::DynamicSharedBytes), Ty::I32, Bounds::new(0, 1 << 24));
            size = integer_op(Op::Div, &bytes, &Expr::integer(element.size().into()));
            lengths.push(size.clone());
        } else if space == Space::Local {
            self.emit(Action::Clear(memory));
        }
        let shape = Shape::Array { element, rank: lengths.len(), strided: false };
        Ok(Value::compound(
            shape,
            [Expr::any(Form::Memory(memory), Ty::Pointer(element)), size].into_iter().chain(lengths),
        ))
    }

    /// Each place in the code has one array, however often it is typed or run.
    fn reserve(&mut self, wanted: Memory) -> Flow<usize> {
        let (space, memories) = (wanted.space, &mut self.program.memories);
        let memory = *self.memories.entry(self.path).or_insert(memories.len());
        match memories.get_mut(memory) {
            Some(known) => *known = Memory { name: known.name.take(), ..wanted },
            None => memories.push(wanted),
        }
        let alike = || memories.iter().filter(|other| other.space == space);
        let padded = |memory: &Memory| memory.length.saturating_mul(memory.element.size()).saturating_add(15) / 16 * 16;
        let (count, bytes) = (alike().count(), alike().map(padded).fold(0, u64::saturating_add));
        match space {
            Space::Dynamic if count > 1 => self.refuse("a kernel has one shared array with no shape; give the others shapes"),
            Space::Shared if bytes > MOST_SHARED => self.refuse(&format!(
                "the shared arrays take {bytes} bytes, and a block has {MOST_SHARED}; make them smaller, or use \
                 `shared(dtype)` with the launch's `shared:`"
            )),
            Space::Local if bytes > MOST_LOCAL => self.refuse(&format!(
                "the local arrays take {bytes} bytes, and a thread has {MOST_LOCAL}; pass a DeviceArray with a row for each thread"
            )),
            _ => Ok(memory),
        }
    }
}

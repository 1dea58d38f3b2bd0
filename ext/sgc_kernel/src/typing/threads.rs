//! Where a thread is, and how it works with others.

use super::arrays::Array;
use super::typer::{Flow, Typer};
use super::value::{Shape, Value};
use crate::element::Element;
use crate::input::{NARROW_BLOCKS, Pin};
use crate::ir::{Action, Bounds, Expr, Form, Op, Space, Special, Ty};

const ATOMICS: [&str; 9] = [
    "rb::atomic_add",
    "rb::atomic_sub",
    "rb::atomic_min",
    "rb::atomic_max",
    "rb::atomic_and",
    "rb::atomic_or",
    "rb::atomic_xor",
    "rb::atomic_exchange",
    "rb::atomic_cas",
];
const SHUFFLES: [&str; 4] = ["rb::shuffle", "rb::shuffle_down", "rb::shuffle_up", "rb::shuffle_xor"];

fn named(functions: &[&'static str], name: &str) -> Option<&'static str> {
    functions.iter().copied().find(|function| function.strip_prefix("rb::") == Some(name))
}

impl Typer<'_> {
    fn special(&self, special: Special) -> Expr {
        let most_blocks = if self.settings.widths.large { i32::MAX.into() } else { NARROW_BLOCKS.into() };
        let threads = |axis: usize| [1024, 1024, 64][axis];
        let blocks = |axis: usize| [most_blocks, 65535, 65535][axis];
        let bounds = match special {
            Special::ThreadIdx(axis) => Bounds::new(0, self.special(Special::BlockDim(axis)).bounds.most - 1),
            Special::BlockDim(axis) => {
                self.pinned(Pin::BlockDim { axis }).map_or(Bounds::new(1, threads(axis)), |pin| pin.bounds)
            }
            Special::BlockIdx(axis) => Bounds::new(0, blocks(axis) - 1),
            Special::GridDim(axis) => Bounds::new(1, blocks(axis)),
            _ => Bounds::new(0, 31),
        };
        Expr::new(Form::Special(special), Ty::I32, bounds).settled()
    }

    fn position_along(&self, axis: usize) -> Expr {
        let start =
            self.extent_op(Op::Mul, &self.special(Special::BlockIdx(axis)), &self.special(Special::BlockDim(axis)));
        self.extent_op(Op::Add, &start, &self.special(Special::ThreadIdx(axis)))
    }

    pub fn thread_builtin(&mut self, name: &str, arguments: &[Value]) -> Flow<Option<Value>> {
        if let Some(function) = named(&ATOMICS, name) {
            return self.atomic(function, name, arguments).map(Some);
        }
        if let Some(function) = named(&SHUFFLES, name) {
            return self.shuffle(function, name, arguments).map(Some);
        }
        let axes = |of: &dyn Fn(usize) -> Expr| Value::compound(Shape::Axes, [0, 1, 2].map(of));
        Ok(Some(match (name, arguments) {
            ("thread_idx", []) => axes(&|axis| self.special(Special::ThreadIdx(axis))),
            ("block_idx", []) => axes(&|axis| self.special(Special::BlockIdx(axis))),
            ("block_dim", []) => axes(&|axis| self.special(Special::BlockDim(axis))),
            ("grid_dim", []) => axes(&|axis| self.special(Special::GridDim(axis))),
            ("thread_position", []) => axes(&|axis| self.position_along(axis)),
            ("thread_index", []) => self.position_along(0).into(),
            ("thread_count", []) => {
                self.extent_op(Op::Mul, &self.special(Special::GridDim(0)), &self.special(Special::BlockDim(0))).into()
            }
            ("lane_index", []) => self.special(Special::Lane).into(),
            ("sync_threads", []) => self.barrier("__syncthreads"),
            ("sync_warp", []) => self.barrier("__syncwarp"),
            ("thread_fence", []) => self.barrier("__threadfence"),
            ("sync_threads_count", [vote]) => self.vote("__syncthreads_count", vote, 1024)?,
            ("ballot", [vote]) => self.vote("rb::ballot", vote, u32::MAX.into())?,
            _ => return Ok(None),
        }))
    }

    fn barrier(&mut self, function: &'static str) -> Value {
        self.emit(Action::Call(function, Vec::new(), None));
        Value::Nil
    }

    fn vote(&mut self, function: &'static str, vote: &Value, most: i128) -> Flow<Value> {
        let (vote, bounds) = (self.truth(vote.clone())?, Bounds::new(0, most));
        Ok(self.effect(function, vec![vote], bounds.ty()).within(bounds).into())
    }

    fn shuffle(&mut self, function: &'static str, name: &str, arguments: &[Value]) -> Flow<Value> {
        let is_number = |value: &Value| value.rectangular().is_some() || value.scalar().is_some();
        let (value, lane) = match arguments {
            [value, Value::Scalar(lane)] if lane.ty.is_integer() && is_number(value) => (value, lane),
            _ => return self.refuse(&format!("`{name}` takes a number and an Integer, as in `{name}(value, 1)`")),
        };
        let lane = self.atom(&lane.clone().cast(Ty::I32));
        Ok(value.map(&mut |leaf| self.effect(function, vec![leaf.clone(), lane.clone()], leaf.ty)))
    }

    fn atomic(&mut self, function: &'static str, name: &str, arguments: &[Value]) -> Flow<Value> {
        let (count, shown) = if name == "atomic_cas" { (2, "expected, value") } else { (1, "value") };
        let Some(array) = arguments.first().and_then(Array::of).filter(|_| arguments.len() > count + 1) else {
            return self
                .refuse(&format!("`{name}` takes an array and an index apart, as in `{name}(array, i, {shown})`"));
        };
        let (element, ty) = (array.element, Ty::of(array.element));
        let is_bitwise = matches!(name, "atomic_and" | "atomic_or" | "atomic_xor");
        let has_atomics = element.size() >= 4 && !element.is_complex() && !(is_bitwise && ty.is_float());
        if !has_atomics {
            let floats = if is_bitwise { "" } else { " or floats" };
            let dtype = element.name();
            return self.refuse(&format!(
                "`{name}` does not work on {dtype}; use an array of integers{floats} with 32 or 64 bits"
            ));
        }
        if matches!(*array.pointer.form, Form::Memory(memory) if self.program.memories[memory].space == Space::Local) {
            return self.refuse("a local array belongs to one thread and has no atomics; write `array[i] += value`");
        }
        let (indices, values) = arguments[1..].split_at(arguments.len() - 1 - count);
        let indices = if let [Value::Compound(Shape::Tuple, indices)] = indices { indices } else { indices };
        let mut operands = vec![array.pointer.clone(), self.offset(&array, indices)?];
        for value in values {
            // A sum wraps, so an unsigned element can be given a negative Integer.
            let wraps =
                matches!(name, "atomic_add" | "atomic_sub") && matches!(element, Element::UInt32 | Element::UInt64);
            match value.whole().filter(|_| wraps || is_bitwise) {
                Some(whole) => operands.push(whole.clone().cast(ty)),
                None => operands.extend(self.storable(&array, value)?),
            }
        }
        let old = self.effect(function, operands, ty);
        Ok(element.limits().map_or(old.clone(), |(least, most)| old.within(Bounds::new(least, most))).into())
    }
}

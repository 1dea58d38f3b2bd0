//! Reads the arguments of a block and what it captures: their types, which choose the code, and their values.

use magnus::block::Proc;
use magnus::rb_sys::AsRawValue;
use magnus::value::ReprValue;
use magnus::{Integer, RArray, RString, Range, Ruby, Symbol, Value};
use sgc_array::Array;
use sgc_cuda::{DType, Error, Number};
use sgc_kernel::{Element, Input, NARROW_LIMIT, Pin, SharedBlock};
use smallvec::SmallVec;

use super::closure::{Bound, Closure};
use crate::array;
use crate::placeholder::Placeholder;
use crate::support::error::{Result, describe};
use crate::support::{calls, scalar, typed};

/// The most items of a Ruby Array that become arguments.
const MOST_ITEMS: usize = 256;
const MOST_INPUTS: usize = 4096;
const DEEPEST: usize = 32;

pub enum Datum {
    None,
    Number(Number),
    /// An index among the arrays.
    Array(usize),
}

pub struct Given {
    pub array: Array,
    pub is_frozen: bool,
}

/// The inputs and the data have an entry for each slot.
#[derive(Default)]
pub struct Gathered {
    pub inputs: SmallVec<[Input; 12]>,
    pub data: SmallVec<[Datum; 12]>,
    pub arrays: SmallVec<[Given; 4]>,
    /// Whether an array's extent is above the narrow limit.
    pub large: bool,
    /// Whether an Integer is negative, or above it.
    pub wide: bool,
    /// The slots that are given the arguments of a graph.
    pub placeholders: Vec<(usize, Placeholder)>,
    /// The functions and Arrays that are being read, one inside the other.
    open: SmallVec<[rb_sys::VALUE; 4]>,
}

pub fn element_of(dtype: DType) -> Element {
    Element::ALL[dtype as usize]
}

pub fn dtype_of(element: Element) -> DType {
    DType::ALL[element as usize]
}

impl Gathered {
    /// An array among the arguments stands for one of its elements if it `is_map`.
    #[inline]
    pub fn read(&mut self, ruby: &Ruby, bound: &Bound, arguments: &[Value], is_map: bool) -> Result<()> {
        let (least, most) = bound.source.block.arity();
        let ignores_elements = is_map && most == 0;
        if !(least..=most).contains(&arguments.len()) && !ignores_elements {
            let expected = if least == most { least.to_string() } else { format!("{least}..{most}") };
            let (given, what) =
                (arguments.len(), if is_map { "the block of map".into() } else { format!("kernel {}", bound.name) });
            return Err(Error::Argument(format!(
                "wrong number of arguments (given {given}, expected {expected}) for {what}"
            ))
            .into());
        }
        self.function(ruby, bound)?;
        for (index, &argument) in arguments.iter().enumerate() {
            let slot = self.inputs.len();
            self.value(ruby, argument, false)?;
            let problem = match &self.inputs[slot] {
                Input::Array { element, .. } if is_map => {
                    self.inputs[slot] = Input::Element(*element);
                    continue;
                }
                Input::Other(what) if RArray::from_value(argument).is_none() => what,
                Input::List(_) | Input::Other(_) => {
                    "an Array, which a kernel cannot reach; copy it with DeviceArray.from"
                }
                _ => continue,
            };
            let message = format!("argument {} of {} is {problem}", index + 1, bound.name);
            let is_integer = Integer::from_value(argument).is_some();
            return Err(if is_integer { Error::Range(message) } else { Error::Type(message) }.into());
        }
        if is_map && !self.placeholders.is_empty() {
            let advice = "pass it as an array of one element, or use a kernel";
            return Err(Error::Type(format!(
                "the block of map cannot use a number that is a graph's argument; {advice}"
            ))
            .into());
        }
        Ok(())
    }

    #[inline]
    fn push(&mut self, input: Input, datum: Datum) {
        self.inputs.push(input);
        self.data.push(datum);
    }

    #[inline]
    fn function(&mut self, ruby: &Ruby, bound: &Bound) -> Result<()> {
        let block = &bound.source.block;
        self.push(Input::Function(SharedBlock(block.clone())), Datum::None);
        let Some(reader) = bound.reader else { return Ok(()) };
        let values = calls::captured(ruby.get_inner(reader))?;
        for (index, capture) in block.captures.iter().enumerate() {
            self.value(ruby, values.entry(index as isize)?, capture.is_constant)?;
        }
        Ok(())
    }

    fn value(&mut self, ruby: &Ruby, value: Value, is_constant: bool) -> Result<()> {
        if let Some(number) = scalar::small_number(value) {
            self.number(number, is_constant);
        } else if let Some(array) = array::for_kernel(value)? {
            self.array(Given { array, is_frozen: value.is_frozen() });
        } else if self.inputs.len() > MOST_INPUTS {
            return Err(Error::Argument(format!(
                "a kernel captures at most {MOST_INPUTS} values; put data in a DeviceArray"
            ))
            .into());
        } else if self.open.len() > DEEPEST || self.open.contains(&value.as_raw()) {
            self.other(
                "inside itself, and a kernel has no recursion; use a loop, with a `local` array as a stack".into(),
            );
        } else {
            self.open.push(value.as_raw());
            self.rare_value(ruby, value, is_constant)?;
            self.open.pop();
        }
        Ok(())
    }

    fn other(&mut self, what: String) {
        self.push(Input::Other(what), Datum::None);
    }

    fn rare_value(&mut self, ruby: &Ruby, value: Value, is_constant: bool) -> Result<()> {
        if typed::inside::<Closure>(&value).is_some() {
            return self.function(ruby, Closure::of(&value)?);
        } else if let Some((placeholder, recorded)) = Placeholder::of(value)? {
            let Some(number) = scalar::plain_number(recorded)? else {
                self.other("an argument of a graph that is neither a DeviceArray nor a real number".into());
                return Ok(());
            };
            self.placeholders.push((self.inputs.len(), placeholder));
            self.number(number, false);
            self.wide = true;
        } else if let Some(number) = scalar::plain_number(value)?.or(scalar::complex_number(value)?) {
            self.number(number, is_constant);
        } else if value.is_nil() {
            self.push(Input::Nil, Datum::None);
        } else if let Some(symbol) = Symbol::from_value(value) {
            self.push(Input::Symbol(symbol.name()?.into()), Datum::None);
        } else if let Some(text) =
            RString::from_value(value).and_then(|text| text.to_string().ok()).filter(|text| text.len() < 1024)
        {
            self.push(Input::Text(text), Datum::None);
        } else if let Some(list) = RArray::from_value(value) {
            let count = list.len();
            if count > MOST_ITEMS {
                self.other(format!("an Array of more than {MOST_ITEMS} items; copy it with DeviceArray.from"));
                return Ok(());
            }
            self.push(Input::List(count), Datum::None);
            return (0..count).try_for_each(|index| self.value(ruby, list.entry(index as isize)?, is_constant));
        } else if let Some(range) = Range::from_value(value) {
            let (first, last, exclusive) = typed::range_parts(range);
            self.push(Input::Range { exclusive }, Datum::None);
            return [first, last].into_iter().try_for_each(|end| self.value(ruby, end, is_constant));
        } else if Proc::from_value(value).is_some() {
            let function = calls::kernel_function(ruby, value)?;
            let read = self.function(ruby, Closure::of(&function)?);
            std::hint::black_box(function);
            return read;
        } else if let Some(float) = calls::real_number(value)? {
            self.number(Number::Float(float), is_constant);
        } else {
            let advice = "which a kernel cannot use; give it numbers, DeviceArrays and SGC.functions, each in a variable of its own";
            self.other(format!("{}, {advice}", describe(value)));
        }
        Ok(())
    }

    #[inline]
    fn number(&mut self, number: Number, is_constant: bool) {
        let input = match number {
            Number::Bool(flag) if is_constant => Input::KnownBool(flag),
            Number::Integer(integer) if is_constant => Input::KnownInteger(integer),
            Number::Float(float) if is_constant => Input::KnownFloat(float.to_bits()),
            Number::Complex(parts) if is_constant => Input::KnownComplex(parts.map(f64::to_bits)),
            Number::Bool(_) => Input::Bool,
            Number::Integer(integer) if i64::try_from(integer).is_ok() => {
                self.wide |= integer as u64 > NARROW_LIMIT;
                Input::Integer
            }
            Number::Integer(integer) if u64::try_from(integer).is_ok() => Input::Unsigned,
            Number::Integer(_) | Number::Huge(_) => {
                Input::Other("an Integer of more than 64 bits; convert it with to_f".into())
            }
            Number::Float(_) => Input::Float,
            Number::Complex(_) => Input::Complex,
        };
        self.push(input, Datum::Number(number));
    }

    #[inline]
    fn array(&mut self, given: Given) {
        let (layout, strided) = (given.array.layout(), !given.array.is_contiguous());
        let reach = |(&length, stride): (&u64, &i64)| length.saturating_sub(1).saturating_mul(stride.unsigned_abs());
        self.large |= given.array.size() > NARROW_LIMIT || layout.shape.iter().any(|&length| length > NARROW_LIMIT);
        self.large |=
            strided && layout.shape.iter().zip(&layout.strides).map(reach).fold(0, u64::saturating_add) > NARROW_LIMIT;
        let input = Input::Array { element: element_of(given.array.dtype()), rank: layout.shape.len() as u8, strided };
        self.push(input, Datum::Array(self.arrays.len()));
        self.arrays.push(given);
    }

    /// Each number that could be compiled in, with its value.
    pub fn pins(&self, block: Option<[u32; 3]>) -> Vec<(Pin, i128)> {
        let mut pins = Vec::new();
        for (slot, input) in self.inputs.iter().enumerate() {
            match *input {
                Input::Integer => pins.push(Pin::Integer { slot }),
                Input::Array { rank, .. } => pins.extend((0..rank.into()).map(|axis| Pin::Length { slot, axis })),
                _ => {}
            }
        }
        pins.extend((0..3).map(|axis| Pin::BlockDim { axis }));
        pins.into_iter().filter_map(|pin| Some((pin, self.pinned(pin, block)?))).collect()
    }

    fn pinned(&self, pin: Pin, block: Option<[u32; 3]>) -> Option<i128> {
        let (slot, axis) = match pin {
            Pin::BlockDim { axis } => return Some(block?[axis].into()),
            Pin::Integer { slot } => (slot, 0),
            Pin::Length { slot, axis } => (slot, axis),
        };
        match self.data[slot] {
            Datum::Number(Number::Integer(integer)) => Some(integer),
            Datum::Array(index) => Some(self.arrays[index].array.shape()[axis].into()),
            _ => None,
        }
    }

    /// Whether code that was made for these inputs and pins is right for this call.
    #[inline]
    pub fn matches(&self, inputs: &[Input], pins: &[(Pin, i128)], block: Option<[u32; 3]>) -> bool {
        self.inputs[..] == *inputs && pins.iter().all(|&(pin, value)| self.pinned(pin, block) == Some(value))
    }
}

//! Turns an expression into the `Source` of kernels/array/source.cuh: its code, and its arguments.
//!
//! The code depends on the operations and dtypes alone, never on a scalar, a length or an address.

use std::fmt::Write;
use std::sync::Arc;
use std::sync::atomic::Ordering::Relaxed;

use sgc_cuda::{Args, Result, Stream};
use smallvec::SmallVec;

use crate::expression::{Custom, Expression, Kind, Node};
use crate::kernel::{self, Define, Family, Kernels, Key, stored_type};
use crate::layout::{Layout, Strides};
use crate::storage::Reader;
use crate::view::View;
use crate::walk::Walk;

pub struct Fusion<'a> {
    shape: &'a [u64],
    order: Option<&'a [usize]>,
    /// Each distinct node after its operands.
    steps: SmallVec<[Step<'a>; 8]>,
    inputs: SmallVec<[Input<'a>; 4]>,
    scalars: SmallVec<[u64; 4]>,
    /// None while every input is contiguous in the order of the walk.
    walk: Option<Box<Walk>>,
}

struct Step<'a> {
    node: &'a Node,
    /// The steps that are its operands, or the number of its input or scalar.
    uses: SmallVec<[u8; 8]>,
}

enum Input<'a> {
    Memory(&'a Reader, Arc<View>),
    Position(&'a Layout),
    /// Stands in where there is no input, since C++ has no empty arrays.
    Unused,
}

impl Input<'_> {
    fn layout(&self) -> Option<&Layout> {
        match self {
            Self::Memory(_, view) => Some(&view.layout),
            Self::Position(layout) => Some(layout),
            Self::Unused => None,
        }
    }

    fn view(&self) -> Option<&View> {
        if let Self::Memory(_, view) = self { Some(view) } else { None }
    }
}

impl<'a> Fusion<'a> {
    /// Lets `work` queue kernels that read a non-empty expression, with its axes in `order`.
    ///
    /// Another thread may overwrite an input while `work` waits. It redirects the reader first, so that
    /// is seen here, and `work` runs again.
    pub fn run<T>(
        expression: &'a Expression,
        order: Option<&'a [usize]>,
        mut work: impl FnMut(&mut Self) -> Result<T>,
    ) -> Result<T> {
        loop {
            let mut fusion = Self::new(expression, order);
            let outcome = work(&mut fusion)?;
            let moved =
                |input: &Input| matches!(input, Input::Memory(reader, view) if !Arc::ptr_eq(&reader.view(), view));
            if !fusion.inputs.iter().any(moved) {
                let operations = fusion.steps.iter().filter(|step| !step.node.operands.is_empty());
                operations.for_each(|step| step.node.computed.store(true, Relaxed));
                return Ok(outcome);
            }
        }
    }

    pub fn new(expression: &'a Expression, order: Option<&'a [usize]>) -> Self {
        let shape = &expression.shape[..];
        let (steps, inputs, scalars) = Default::default();
        let mut fusion = Self { shape, order, steps, inputs, scalars, walk: None };
        fusion.add(&expression.root);
        if fusion.inputs.is_empty() {
            fusion.inputs.push(Input::Unused);
        }
        let is_plain = |layout: &Layout| layout.shape[..] == *shape && layout.is_contiguous();
        if order.is_some() || !fusion.inputs.iter().filter_map(Input::layout).all(is_plain) {
            fusion.walk = Some(fusion.new_walk()).filter(|walk| !walk.is_dense());
        }
        fusion
    }

    fn add(&mut self, node: &'a Node) -> u8 {
        let same = |step: &Step| match (&step.node.kind, &node.kind) {
            (Kind::Read(a), Kind::Read(b)) => Arc::ptr_eq(a, b),
            _ => std::ptr::eq(step.node, node),
        };
        if let Some(step) = self.steps.iter().position(same) {
            return step as u8;
        }
        let mut uses: SmallVec<_> = node.operands.iter().map(|operand| self.add(operand)).collect();
        match &node.kind {
            Kind::Read(reader) => {
                uses.push(self.inputs.len() as u8);
                self.inputs.push(Input::Memory(reader, reader.view()));
            }
            Kind::Position(layout) => {
                uses.push(self.inputs.len() as u8);
                self.inputs.push(Input::Position(layout));
            }
            Kind::Scalar(bits) => {
                uses.push(self.scalars.len() as u8);
                self.scalars.push(*bits);
            }
            Kind::Cast | Kind::Apply(_) | Kind::Custom(_) => {}
        }
        self.steps.push(Step { node, uses });
        (self.steps.len() - 1) as u8
    }

    fn new_walk(&self) -> Box<Walk> {
        let strides_of = |input: &Input| match input.layout() {
            Some(layout) => layout.strides_as(self.shape),
            None => Layout::contiguous(self.shape).strides,
        };
        let views: SmallVec<[Strides; 4]> = self.inputs.iter().map(strides_of).collect();
        let order = (0..self.shape.len()).map(|axis| self.order.map_or(axis, |order| order[axis]));
        Box::new(Walk::new(self.shape, &views, order))
    }

    pub fn is_dense(&self) -> bool {
        self.walk.is_none()
    }

    /// Chooses the strided form of the kernel, even for contiguous inputs.
    pub fn spread(&mut self) {
        self.walk = self.walk.take().or_else(|| Some(self.new_walk()));
    }

    /// The view, if the expression only reads a contiguous one.
    pub fn plain_view(&self) -> Option<&View> {
        self.inputs[0].view().filter(|_| self.steps.len() == 1 && self.is_dense())
    }

    /// The strides of the input with the most memory behind it, which decides the best order of reading.
    pub fn main_strides(&self) -> Strides {
        let largest = self.inputs.iter().rev().filter_map(Input::view).max_by_key(|view| view.layout.size());
        largest.map_or_else(|| Layout::contiguous(self.shape).strides, |view| view.layout.strides_as(self.shape))
    }

    pub fn pack(&self, args: &mut Args) {
        for input in &self.inputs {
            match input.view() {
                Some(view) => view.pack_pointer(args),
                None => _ = args.scalar(0u64),
            }
        }
        args.bytes(bytemuck::cast_slice(&self.scalars), 8).scalar(0u64);
        match &self.walk {
            Some(walk) => walk.pack(args),
            None => {
                let aligned = |view: &View| view.address().is_multiple_of((4 * view.dtype.size() as u64).min(16));
                args.scalar(u64::from(self.inputs.iter().filter_map(Input::view).all(aligned)));
            }
        }
    }

    pub fn kernels(&self, stream: &Stream, family: Family, defines: &[Define]) -> Result<Arc<Kernels>> {
        let mut key = Key::new();
        key.push(self.is_dense().into());
        for Step { node, uses } in &self.steps {
            key.extend_from_slice(&[node.dtype as u8, uses.len() as u8]);
            key.extend_from_slice(uses);
            match &node.kind {
                Kind::Read(_) => key.push(0),
                Kind::Position(_) => key.push(1),
                Kind::Scalar(_) => key.push(2),
                Kind::Cast => key.push(3),
                Kind::Apply(operation) => key.extend_from_slice(&[4, operation.number()]),
                Kind::Custom(custom) => {
                    key.push(5);
                    for text in custom.names.iter().chain([&custom.code]) {
                        key.extend_from_slice(&text.len().to_le_bytes());
                        key.extend_from_slice(text.as_bytes());
                    }
                }
            }
        }
        kernel::cached(stream.context(), family, defines, key, || self.code())
    }

    fn code(&self) -> String {
        let (mut functions, mut body, mut parameters, mut list) = <(String, String, String, String)>::default();
        for (step, Step { node, uses }) in self.steps.iter().enumerate() {
            let stored = stored_type(node.dtype);
            let operands = uses.iter().map(|step| format!("v{step}")).collect::<Vec<_>>().join(", ");
            let value = match &node.kind {
                Kind::Read(_) | Kind::Position(_) => format!("x{}", uses[0]),
                Kind::Scalar(_) => format!("value_of(from_bits<{stored}>(scalars[{}]))", uses[0]),
                Kind::Cast => format!("rounded<{stored}>({operands})"),
                Kind::Apply(operation) => format!("rounded<{stored}>(op_{}({operands}))", operation.name()),
                Kind::Custom(custom) => {
                    functions += &custom_function(step, node, custom);
                    format!("rounded<{stored}>(custom{step}({operands}))")
                }
            };
            _ = writeln!(body, "  ValueOf<{stored}> v{step} = {value};");
        }
        for (number, input) in self.inputs.iter().enumerate() {
            let stored = input.view().map(|view| stored_type(view.dtype));
            _ = write!(list, " X({number}, {})", stored.unwrap_or("position"));
            _ = write!(parameters, ", ValueOf<{}> x{number}", stored.unwrap_or("i64"));
        }
        let last = self.steps.len() - 1;
        format!(
            "typedef {} Element;\n#define DENSE {}\n#define INPUTS(X){list}\n\
             constexpr int INPUT_COUNT = {}, SCALAR_COUNT = {};\n{functions}\
             DEVICE ValueOf<Element> evaluate(const u64* scalars{parameters}) {{\n{body}  return v{last};\n}}\n",
            stored_type(self.steps[last].node.dtype),
            u8::from(self.is_dense()),
            self.inputs.len(),
            self.scalars.len(),
        )
    }
}

fn custom_function(step: usize, node: &Node, Custom { code, names }: &Custom) -> String {
    let parameter = |(name, operand): (&String, &Arc<Node>)| format!("ValueOf<{}> {name}", stored_type(operand.dtype));
    let parameters = names.iter().zip(&node.operands).map(parameter).collect::<Vec<_>>().join(", ");
    let has_return = code.split(|c: char| !c.is_alphanumeric() && c != '_').any(|word| word == "return");
    let start = if has_return { "" } else { "return" };
    format!(
        "DEVICE auto custom{step}({parameters}) {{ {start}\n#line 1 \"expression\"\n{code}\n;}}\n#line 1 \"fused\"\n"
    )
}

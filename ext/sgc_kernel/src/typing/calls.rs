//! Finds what a call means, and inlines functions, methods and blocks.

use super::typer::{Flow, Frame, Scope, Typer};
use super::value::{Shape, Value};
use super::{advice, library};
use crate::input::Input;
use crate::syntax::{Block, Closure, Span, Target};

/// The methods that take nil as it is.
const TAKING_NIL: [&str; 22] = [
    "nil?",
    "==",
    "!=",
    "===",
    "is_a?",
    "kind_of?",
    "puts",
    "print",
    "p",
    "to_s",
    "inspect",
    "call",
    "known?",
    "check",
    "ballot",
    "sync_threads_count",
    "sync_threads_any",
    "sync_threads_all",
    "warp_any",
    "warp_all",
    "inject",
    "reduce",
];

pub type Given<'a> = Option<(&'a Closure, Scope)>;

impl<'a> Typer<'a> {
    /// Calls a method of the first operand.
    pub fn send(&mut self, name: &str, operands: Vec<Value>, span: Span) -> Flow<Value> {
        self.call(name, [span, span], true, operands, None)
    }

    /// The spans are those of the call, and of its name.
    pub fn call(
        &mut self,
        name: &str,
        [span, name_span]: [Span; 2],
        has_receiver: bool,
        operands: Vec<Value>,
        block: Option<&'a Closure>,
    ) -> Flow<Value> {
        let takes_nil = TAKING_NIL.contains(&name);
        let prepare = |value| if takes_nil { self.usable(value) } else { self.present(value) };
        let mut operands: Vec<_> = operands.into_iter().map(prepare).collect::<Flow<_>>()?;
        let frame = self.frame();
        let own = self.values[frame.base].clone();
        let names_kernel = has_receiver && operands[0] == Value::Module("Kernel");
        operands.drain(..usize::from(names_kernel));
        let has_receiver = has_receiver && !names_kernel;
        let dispatch = |typer: &mut Self, given: Given<'a>| {
            if !has_receiver {
                if let Some(value) = typer.builtin(name, &operands, given)? {
                    return Ok(value);
                }
                let is_own = frame.is_library && library::find(&["Kernel"], name).is_none();
                operands.insert(0, if is_own { own } else { Value::Module("Kernel") });
            }
            if let Some(value) = typer.method(name, &mut operands)? {
                return Ok(value);
            }
            let ancestors =
                if has_receiver || frame.is_library { operands[0].ancestors() } else { &["Kernel", "Math"] };
            let Some(method) = library::find(ancestors, name) else {
                let problem = advice::for_unknown(name, has_receiver.then(|| &operands[0]));
                return typer.at(name_span, |typer| typer.refuse(&problem));
            };
            if ancestors.contains(&"Math") {
                operands[0] = Value::Module("Math");
            }
            typer.check_arity(&format!("`{name}`"), method, operands.len() - 1)?;
            let receiver = operands.remove(0);
            typer.inline(method, Some(receiver), &[], operands, given)
        };
        self.along(span, 0, |typer| match block {
            None => dispatch(typer, None),
            Some(closure) => {
                let value = typer
                    .landing(|typer, on_break| dispatch(typer, Some((closure, Scope { on_break, ..typer.scope }))));
                typer.forget(frame, closure);
                value
            }
        })
    }

    pub fn check_arity(&self, what: &str, block: &Block, given: usize) -> Flow<()> {
        let (least, most) = block.arity();
        if (least..=most).contains(&given) {
            return Ok(());
        }
        let expected = if least == most { least.to_string() } else { format!("{least}..{most}") };
        self.refuse(&format!("wrong number of arguments for {what} in a kernel (given {given}, expected {expected})"))
    }

    pub fn call_function(&mut self, function: &Value, mut arguments: Vec<Value>) -> Flow<Option<Value>> {
        let Value::Compound(Shape::Function(slot), captures) = function else { return Ok(None) };
        let Input::Function(block) = &self.settings.inputs[*slot] else { return Ok(None) };
        let block: &'a Block = &block.0;
        if self.frames.iter().filter(|frame| std::ptr::eq(frame.block, block)).count() > 8 {
            return self
                .refuse("a function in a kernel cannot call itself; use a loop, with a `local` array as a stack");
        }
        if let (2.., [only]) = (block.arity().0, &arguments[..]) {
            arguments = only.items().map_or_else(|| arguments.clone(), Vec::from);
        }
        if block.arity().1 == 0 {
            arguments.clear();
        }
        self.check_arity("this function", block, arguments.len())?;
        self.inline(block, None, captures, arguments, None).map(Some)
    }

    /// Types a function, or a method of the library if there is a receiver.
    fn inline(
        &mut self,
        block: &'a Block,
        receiver: Option<Value>,
        captures: &[Value],
        arguments: Vec<Value>,
        given: Given<'a>,
    ) -> Flow<Value> {
        let (outer, base, is_library) = (self.scope, self.values.len(), receiver.is_some());
        self.landing(|typer, end| {
            typer.scope = Scope { frame: typer.frames.len(), on_break: end, on_next: end };
            typer.frames.push(Frame { block, base, path: typer.path, is_library, given, on_return: end });
            typer.values.resize(base + block.variables.len(), Value::Nil);
            typer.bind(0, receiver.unwrap_or(Value::Nil));
            for (capture, value) in block.captures.iter().zip(captures) {
                typer.values[base + capture.variable] = value.clone();
            }
            let result = typer.run_closure(&block.closure, arguments, true);
            typer.frames.pop();
            typer.values.truncate(base);
            typer.scope = outer;
            result
        })
    }

    /// Gives a frame's parameter its value. The caller's variables need no copies if there is no block to change them.
    fn bind(&mut self, variable: usize, value: Value) {
        let frame = self.frame();
        if frame.given.is_none() && !value.any_leaf(&mut |leaf| !leaf.is_atom()) {
            self.values[frame.base + variable] = value;
        } else {
            self.assign(variable, &value);
        }
    }

    fn run_closure(&mut self, closure: &'a Closure, arguments: Vec<Value>, owns_frame: bool) -> Flow<Value> {
        let first_default = closure.parameters.len() - closure.defaults.len();
        let mut arguments = arguments.into_iter();
        for (at, parameter) in closure.parameters.iter().enumerate() {
            match (arguments.next(), parameter) {
                (Some(value), Target::Variable(variable)) if owns_frame => self.bind(*variable, value),
                (None, _) if at >= first_default => {
                    let value = self.eval(&closure.defaults[at - first_default])?;
                    self.assign_to(parameter, &value)?;
                }
                (value, _) => _ = self.assign_to(parameter, &value.unwrap_or(Value::Nil))?,
            }
        }
        self.eval(&closure.body)
    }

    /// Types one `yield`.
    pub fn run_block(&mut self, closure: &'a Closure, scope: Scope, mut arguments: Vec<Value>) -> Flow<Value> {
        if let (2.., [only]) = (closure.parameters.len(), &arguments[..]) {
            arguments = only.items().map_or_else(|| arguments.clone(), Vec::from);
        }
        let (outer, frame) = (self.scope, self.frames[scope.frame]);
        self.forget(frame, closure);
        let result = self.landing(|typer, on_next| {
            typer.scope = Scope { on_next, ..scope };
            typer.at(closure.span, |typer| typer.run_closure(closure, arguments, false))
        });
        self.scope = outer;
        self.forget(frame, closure);
        result
    }

    /// Ends the lives of a block's own variables.
    fn forget(&mut self, frame: Frame, closure: &Closure) {
        for variable in &closure.locals {
            if let Some(value) = self.values.get_mut(frame.base + variable) {
                *value = Value::Nil;
            }
        }
    }
}

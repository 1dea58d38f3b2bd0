//! Types a whole block.

use super::typer::{Flow, Settings, Stop, Typer, reached};
use super::value::{Shape, Value};
use crate::error::Error;
use crate::ir::{Expr, Program, Ty, prune};
use crate::syntax::{Block, Target};

pub struct Failure {
    pub error: Error,
    /// Whether it might compile with more numbers compiled in.
    pub needs_pins: bool,
}

/// `root` is the first of the inputs. Its result is kept if it `is_map`.
pub fn type_block(root: &Block, settings: Settings, is_map: bool) -> Result<Program, Failure> {
    let mut typer = Typer::new(settings, root);
    if let Err(Stop::Error(error)) = typer.run_root(root, is_map) {
        return Err(Failure { error, needs_pins: typer.needs_pins });
    }
    typer.program.line = typer.line();
    typer.program.body = typer.out;
    prune(&mut typer.program, typer.edges);
    Ok(typer.program)
}

impl Typer<'_> {
    fn run_root(&mut self, root: &Block, is_map: bool) -> Flow<()> {
        let (mut next, mut arguments) = (0, Vec::new());
        let function = self.input(&mut next, "kernel");
        while next < self.settings.inputs.len() {
            let name = match root.closure.parameters.get(arguments.len()) {
                Some(Target::Variable(variable)) => &root.variables[*variable],
                _ => "argument",
            };
            arguments.push(self.input(&mut next, name));
        }
        let result = reached(self.call_function(&function, arguments))?.flatten();
        if is_map {
            self.program.result = self.element_parts(result.unwrap_or(Value::Nil))?;
        }
        Ok(())
    }

    fn element_parts(&mut self, result: Value) -> Flow<Vec<Expr>> {
        let result = self.usable(result)?;
        let parts = result.parts(Shape::Complex).unwrap_or(std::slice::from_ref(&result));
        let numbers: Option<Vec<_>> =
            parts.iter().map(|part| part.scalar().cloned().or_else(|| Some(part.real()?.0))).collect();
        match numbers.as_deref() {
            Some([real, imaginary]) => {
                let ty: Ty = real.ty.common_float(imaginary.ty);
                Ok(vec![real.clone().cast(ty), imaginary.clone().cast(ty)])
            }
            Some(one) => Ok(one.to_vec()),
            None => self.refuse(&format!(
                "the block of `map` gives {}, and an element is a number, true or false; give one on every path",
                result.described()
            )),
        }
    }
}

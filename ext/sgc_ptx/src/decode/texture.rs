//! Texture and surface instructions.

use super::access::VECTORS;
use super::{Decoded, Decoder, Problem, invalid};
use crate::code::{Fetch, Op, Outside, Reg, SurfaceAccess};
use crate::syntax::Operand;
use crate::types::Type::{self, *};

impl Decoder<'_, '_> {
    fn axes(&mut self) -> Decoded<usize> {
        self.pick(&[("1d", 1), ("2d", 2), ("3d", 3)]).ok_or(Problem::Unsupported(None))
    }

    /// The handle and the coordinates in an operand's brackets.
    fn texel(&mut self, index: usize, axes: usize, ty: Type) -> Decoded<(Reg, [Reg; 3])> {
        let Operand::Address(inside) = self.operand(index)? else {
            return invalid("needs a handle and coordinates in brackets");
        };
        let [handle, .., listed] = &inside[..] else { return invalid("needs a coordinate") };
        let (listed, mut coordinates) = (self.elements(listed.clone()), [Reg::ZERO; 3]);
        if listed.len() < axes {
            return invalid(format!("needs {axes} coordinates"));
        }
        for (register, coordinate) in coordinates.iter_mut().zip(&listed).take(axes) {
            *register = self.read(coordinate, ty)?;
        }
        Ok((self.read(handle, B32)?, coordinates))
    }

    pub fn texture(&mut self) -> Decoded {
        // A texture here has one level of detail, whichever is asked for.
        let operands = 2 + self.pick(&[("base", 0), ("level", 1), ("grad", 2)]).unwrap_or(0);
        let gathered = self.pick(&[("r", 0), ("g", 1), ("b", 2), ("a", 3)]);
        let (axes, results) = (self.axes()?, self.elements(self.operand(0)?));
        if (self.pick(&VECTORS), results.len(), self.operands.len()) != (Some(4), 4, operands) {
            return Err(Problem::Unsupported(None));
        }
        let (ty, coordinate_type) = (self.ty("u32 s32 f16 f32")?, self.ty("s32 f32")?);
        let ((texture, coordinates), mut to) = (self.texel(1, axes, coordinate_type)?, [Reg::SINK; 4]);
        for (register, result) in to.iter_mut().zip(&results) {
            *register = self.write(result, ty)?;
        }
        let fetch = Fetch { to, ty, texture, axes, coordinates, float_coordinates: coordinate_type == F32, gathered };
        self.emit(Op::Texture(Box::new(fetch)));
        Ok(())
    }

    pub fn surface(&mut self) -> Decoded {
        let (stores, axes) = (self.opcode == "sust", self.axes()?);
        if !self.take("b") {
            return Err(Problem::Unsupported(None));
        }
        self.take_any("ca cg cs cv wb wt");
        let modes = [("trap", Outside::Trap), ("clamp", Outside::Clamp), ("zero", Outside::Zero)];
        let outside = self.pick(&modes).unwrap_or(Outside::Trap);
        let (count, ty) = (self.pick(&VECTORS).unwrap_or(1), self.ty("b8 b16 b32 b64")?);
        self.arity(2)?;
        let (surface, coordinates) = self.texel(usize::from(!stores), axes, S32)?;
        let elements = self.elements(self.operand(usize::from(stores))?);
        if elements.len() != count || count > 4 {
            return invalid(format!("needs a vector of {count}, and at most of 4"));
        }
        let register = |element| if stores { self.read(element, ty) } else { self.write(element, ty) };
        let registers = elements.iter().map(register).collect::<Decoded<_>>()?;
        let access = SurfaceAccess { stores, surface, axes, coordinates, bytes: ty.bytes(), registers, outside };
        self.emit(Op::Surface(Box::new(access)));
        Ok(())
    }
}

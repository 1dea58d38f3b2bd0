//! The table of opcodes, the taking of modifiers, and the ways to emit a computation.

use super::{Decoded, Decoder, Problem, invalid};
use crate::Type;
use crate::code::{LaneFn, Op, Reg, Row, RowFn};
use crate::typed::{Narrow, Wide};

/// Instructions of the ISA that cannot run here.
const UNSUPPORTED_OPCODES: &str = "clusterlaunchcontrol istypep multimem suq sured tcgen05 tensormap txq wgmma";

/// Likewise for forms of the other instructions.
const UNSUPPORTED_MODIFIERS: &str =
    "async b128 bulk e2m1x2 e2m1x4 e2m3x2 e2m3x4 e3m2x2 e3m2x4 e4m3x4 e5m2x4 f32x2 oob rs ue8m0x2";

fn lists(list: &str, word: &str) -> bool {
    list.split(' ').any(|listed| listed == word)
}

impl Decoder<'_, '_> {
    pub fn instruction(&mut self) -> Decoded {
        let modifiers = self.modifiers.clone();
        let result = self.dispatch().and_then(|()| match self.modifiers.first() {
            Some(extra) => invalid(format!("`.{extra:.80}` does not belong here")),
            None => Ok(()),
        });
        match result {
            Err(_) if self.opcode != "cp" && modifiers.iter().any(|word| lists(UNSUPPORTED_MODIFIERS, word)) => {
                Err(Problem::Unsupported(None))
            }
            result => result,
        }
    }

    fn dispatch(&mut self) -> Decoded {
        let on_floats = self.modifiers.iter().any(|word| Type::named(word).is_some_and(Type::is_float));
        match self.opcode {
            "add" | "sub" | "mul" | "mad" | "fma" | "div" if on_floats => self.float_arithmetic(),
            "min" | "max" if on_floats => self.float_extreme(),
            "abs" | "neg" if on_floats => self.float_sign(),
            "rcp" | "sqrt" | "rsqrt" | "sin" | "cos" | "lg2" | "ex2" | "tanh" => self.float_function(),
            "copysign" => self.copysign(),
            "testp" => self.testp(),
            "add" | "sub" | "addc" | "subc" => self.add(),
            "mul" | "mad" | "madc" => self.multiply(),
            "mul24" | "mad24" => self.multiply24(),
            "div" | "rem" => self.divide(),
            "min" | "max" => self.extreme(),
            "abs" | "neg" | "sad" => self.difference(),
            "dp4a" | "dp2a" => self.dot_product(),
            "and" | "or" | "xor" | "not" | "cnot" => self.logic(),
            "lop3" => self.lop3(),
            "shl" | "shr" => self.shift(),
            "shf" => self.funnel_shift(),
            "popc" | "clz" | "brev" | "bfind" => self.count_bits(),
            "bfe" | "bfi" => self.bit_field(),
            "bmsk" | "szext" => self.bit_mask(),
            "fns" => self.find_nth(),
            "prmt" => self.permute(),
            "set" | "setp" => self.compare(),
            "selp" | "slct" => self.select(),
            "cvt" => self.convert(),
            "mov" => self.mov(),
            "cvta" | "isspacep" => self.convert_address(),
            "ld" | "ldu" | "st" | "atom" | "red" => self.access(),
            "tex" | "tld4" => self.texture(),
            "suld" | "sust" => self.surface(),
            "cp" => self.copy(),
            "wmma" | "mma" | "ldmatrix" | "stmatrix" | "movmatrix" => self.matrix(),
            "mapa" | "getctarank" => self.cluster_address(),
            "bra" | "brx" | "ret" | "exit" | "trap" | "brkpt" => self.jump(),
            "call" => self.call(),
            "barrier" if self.modifiers.contains(&"cluster") => self.cluster_barrier(),
            "bar" | "barrier" => self.barrier(),
            "mbarrier" => self.mbarrier(),
            "alloca" | "stacksave" | "stackrestore" => self.dynamic_stack(),
            "shfl" | "vote" | "match" | "redux" | "elect" => self.collective(),
            "activemask" | "nanosleep" | "membar" | "fence" | "createpolicy" => self.miscellany(),
            "prefetch" | "prefetchu" | "applypriority" | "discard" | "pmevent" | "griddepcontrol" | "setmaxnreg" => {
                // Hints, which change no result.
                self.modifiers.clear();
                Ok(())
            }
            "vadd" | "vsub" | "vabsdiff" | "vmin" | "vmax" | "vshl" | "vshr" | "vset" => self.video_scalar(),
            "vmad" => self.video_mad(),
            "vadd2" | "vsub2" | "vavrg2" | "vabsdiff2" | "vmin2" | "vmax2" | "vset2" => self.video_packed(2),
            "vadd4" | "vsub4" | "vavrg4" | "vabsdiff4" | "vmin4" | "vmax4" | "vset4" => self.video_packed(4),
            opcode if lists(UNSUPPORTED_OPCODES, opcode) => Err(Problem::Unsupported(None)),
            _ => invalid("there is no such instruction"),
        }
    }

    /// Takes a modifier, if it is there.
    pub fn take(&mut self, word: &str) -> bool {
        self.take_if(&|modifier| modifier == word)
    }

    pub fn take_if(&mut self, accept: &dyn Fn(&str) -> bool) -> bool {
        self.modifiers.iter().position(|modifier| accept(modifier)).map(|index| self.modifiers.remove(index)).is_some()
    }

    /// Takes one of the modifiers in a list that spaces separate.
    pub fn take_any(&mut self, list: &'static str) -> Option<&'static str> {
        list.split(' ').find(|word| self.take(word))
    }

    pub fn need_any(&mut self, list: &'static str) -> Decoded<&'static str> {
        self.take_any(list).map_or_else(|| invalid(format!("needs one of .{}", list.replace(' ', " ."))), Ok)
    }

    pub fn pick<T: Copy>(&mut self, choices: &[(&str, T)]) -> Option<T> {
        choices.iter().find(|(word, _)| self.take(word)).map(|choice| choice.1)
    }

    /// Takes the first type, which must be in the list.
    pub fn ty(&mut self, list: &str) -> Decoded<Type> {
        match self.modifiers.iter().find_map(|word| Type::named(word)) {
            Some(ty) if lists(list, ty.name()) && self.take(ty.name()) => Ok(ty),
            _ => invalid(format!("needs one of the types .{}", list.replace(' ', " ."))),
        }
    }

    /// The usual shape of instruction: a result, then sources, of these types.
    pub fn shape(&mut self, result: Type, sources: &[Type]) -> Decoded<(Reg, [Reg; 4])> {
        self.arity(1 + sources.len())?;
        let mut from = [Reg::ZERO; 4];
        for (index, &ty) in sources.iter().enumerate() {
            from[index] = self.source(1 + index, ty)?;
        }
        Ok((self.destination(0, result)?, from))
    }

    /// Emits an instruction of the usual shape, computed a lane at a time.
    pub fn compute(&mut self, result: Type, sources: &[Type], run: Box<LaneFn>) -> Decoded {
        let (to, from) = self.shape(result, sources)?;
        self.emit(Op::Lanes { run, to, from });
        Ok(())
    }

    /// Likewise, computed a row at a time.
    pub fn compute_rows(&mut self, result: Type, sources: &[Type], run: Box<RowFn>) -> Decoded {
        let (to, [a, b, c, _]) = self.shape(result, sources)?;
        self.emit(Op::Rows { run, to, from: [a, b, c] });
        Ok(())
    }

    /// Likewise, for a typed operation on at most 32 bits.
    pub fn narrow(&mut self, result: Type, sources: &[Type], kind: Narrow) -> Decoded {
        let (to, [a, b, c, _]) = self.shape(result, sources)?;
        self.emit(Op::Narrow { kind, to, from: [a, b, c] });
        Ok(())
    }

    /// Likewise, for whichever of two suits the result.
    pub fn typed(&mut self, result: Type, sources: &[Type], narrow: Narrow, wide: Wide) -> Decoded {
        let (to, [a, b, c, _]) = self.shape(result, sources)?;
        self.emit_typed(result, (narrow, wide), to, [a, b, c]);
        Ok(())
    }

    pub fn emit_typed(&mut self, result: Type, (narrow, wide): (Narrow, Wide), to: Reg, from: [Reg; 3]) {
        self.emit(match result {
            Type::Pred => Op::Logic { kind: narrow, to, from: [from[0], from[1]] },
            _ if result.bits() <= 32 => Op::Narrow { kind: narrow, to, from },
            _ => Op::Wide { kind: wide, to, from },
        });
    }

    /// Emits a step on the way to the result, and gives the register that holds its value.
    pub fn intermediate(&mut self, from: [Reg; 4], run: Box<LaneFn>) -> Reg {
        let to = self.temporary();
        self.emit(Op::Lanes { run, to, from });
        to
    }

    /// Likewise, computed a row at a time.
    pub fn row_of_values(&mut self, from: [Reg; 3], run: Box<RowFn>) -> Reg {
        let to = self.temporary();
        self.emit(Op::Rows { run, to, from });
        to
    }
}

/// Compiles a cheap function of three values into a loop over the lanes. It must not panic on any bits.
pub fn rows(lane: impl Fn(u64, u64, u64) -> u64 + Send + Sync + Copy + 'static) -> Box<RowFn> {
    Box::new(move |[a, b, c]: [&Row; 3], out: &mut Row| {
        let lane = lane;
        for (index, out) in out.iter_mut().enumerate() {
            *out = lane(a[index], b[index], c[index]);
        }
    })
}

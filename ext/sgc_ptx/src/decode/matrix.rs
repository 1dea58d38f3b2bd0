//! Tensor-core instructions. Those that move a matrix become plain accesses, and are checked as any other.

use smallvec::smallvec;

use super::instruction::rows;
use super::{Decoded, Decoder, Problem, invalid};
use crate::code::{Action, Address, Collective, CollectiveKind, Fragment, Op, Product, Reg, Special};
use crate::fragment::{Layout, Role};
use crate::math::{Element, Int};
use crate::types::Space;
use crate::types::Type::{self, *};

/// `m`, `n` and `k`.
type Shape = [usize; 3];

fn shape_named(word: &str) -> Option<Shape> {
    let (m, rest) = word.strip_prefix('m')?.split_once('n')?;
    let (n, k) = rest.split_once('k')?;
    let shape = [m.parse().ok()?, n.parse().ok()?, k.parse().ok()?];
    matches!(shape, [8 | 16 | 32, 8 | 16 | 32, 4 | 8 | 16 | 32 | 64]).then_some(shape)
}

fn element_named(word: &str) -> Option<Element> {
    Some(match word {
        "tf32" => Element::Tf32,
        "s4" | "u4" => Element::Integer(Int::new(4, word == "s4")),
        "s8" | "u8" | "s32" => Element::Integer(Int::of(Type::named(word)?)),
        "f16" | "bf16" | "f32" | "f64" => Element::Float(Type::named(word)?),
        _ => return None,
    })
}

fn register_type(element: Element) -> Type {
    if let Element::Float(ty @ (F32 | F64)) = element { ty } else { B32 }
}

const UNSUPPORTED: Problem = Problem::Unsupported(None);

impl Decoder<'_, '_> {
    /// Takes the shape, and then the types in their order. Forms with other modifiers cannot run here.
    fn shape_and_elements(&mut self) -> Decoded<(Shape, Vec<Element>)> {
        let words = std::mem::take(&mut self.modifiers);
        let shape = words.iter().find_map(|word| shape_named(word)).ok_or(UNSUPPORTED)?;
        let elements: Vec<_> = words.iter().filter_map(|word| element_named(word)).collect();
        if elements.len() + 1 == words.len() { Ok((shape, elements)) } else { Err(UNSUPPORTED) }
    }

    /// The lanes wait for each other, and all 32 must come.
    fn gather_warp(&mut self) {
        self.take("sync");
        self.take("aligned");
        self.exchange(CollectiveKind::Sync, Reg::SINK, [Reg::ZERO; 3]);
        self.emit(Op::WholeWarp);
    }

    fn exchange(&mut self, kind: CollectiveKind, to: Reg, from: [Reg; 3]) {
        let members = Some(self.linker.constant(u32::MAX.into()));
        self.emit(Op::Collective(Box::new(Collective { kind, members, from, to: [to, Reg::SINK] })));
    }

    /// The value of the lane that `source` gives for each lane.
    fn fetch_from_lane(&mut self, value: Reg, source: impl Fn(u64) -> u64 + Send + Sync + Copy + 'static) -> Reg {
        let lane = self.fetch_special(Special::Lane);
        let source = self.row_of_values([lane; 3], rows(move |lane, _, _| source(lane & 31)));
        let (to, last_lane) = (self.temporary(), self.linker.constant(31));
        self.exchange(CollectiveKind::ShuffleIndex, to, [value, source, last_lane]);
        to
    }

    /// At least `least` registers: those of half-precision `wmma` factors hold their elements several times over.
    fn registers(&mut self, operand: usize, least: usize, ty: Type, written: bool) -> Decoded<Vec<Reg>> {
        let elements = self.elements(self.operand(operand)?);
        if elements.len() != least && (self.opcode, elements.len() % least) != ("wmma", 0) || elements.is_empty() {
            return invalid(format!("operand {} must have {least} registers", operand + 1));
        }
        elements.iter().map(|element| if written { self.write(element, ty) } else { self.read(element, ty) }).collect()
    }

    fn fragment(&mut self, operand: usize, role: Role, shape: Shape, element: Element) -> Decoded<Fragment> {
        let layout = Layout::new(role, shape, element).ok_or(UNSUPPORTED)?;
        let registers = self.registers(operand, layout.registers(), register_type(element), operand == 0)?;
        Ok(Fragment { layout, registers })
    }

    pub fn matrix(&mut self) -> Decoded {
        self.gather_warp();
        match self.opcode {
            "ldmatrix" | "stmatrix" => self.move_tiles(),
            "movmatrix" => self.transpose_tile(),
            "wmma" if !self.modifiers.contains(&"mma") => self.move_fragment(),
            _ => self.product(),
        }
    }

    fn product(&mut self) -> Decoded {
        while self.take_any("mma row col rn").is_some() {}
        let saturate = self.take("satfinite");
        let (shape, elements) = self.shape_and_elements()?;
        let [d, a, b, c] = match elements[..] {
            [d, c] => [d, Element::Float(F16), Element::Float(F16), c],
            [d, a, b, c] => [d, a, b, c],
            _ => return invalid("needs the types of its matrices"),
        };
        let is_integer = |element| matches!(element, Element::Integer(_));
        if [a, b, c].into_iter().any(|other| is_integer(other) != is_integer(d)) || a.bits() != b.bits() {
            return invalid("the types of its matrices do not go together");
        }
        if !matches!(d, Element::Integer(_) | Element::Float(F16 | F32 | F64)) || d.bits().min(c.bits()) < 16 {
            return invalid("sums are .f16, .f32, .f64 or .s32");
        }
        let product = Product {
            left: self.fragment(1, Role::Left, shape, a)?,
            right: self.fragment(2, Role::Right, shape, b)?,
            sum: self.fragment(3, Role::Sum, shape, c)?,
            result: self.fragment(0, Role::Sum, shape, d)?,
            saturate,
        };
        self.emit(Op::Product(Box::new(product)));
        self.arity(4)
    }

    /// `wmma.load` and `wmma.store`.
    fn move_fragment(&mut self) -> Decoded {
        let store = self.need_any("load store")? == "store";
        let roles = [("a", Role::Left), ("b", Role::Right), ("c", Role::Sum), ("d", Role::Sum)];
        let Some(role) = self.pick(&roles) else { return invalid("needs one of .a .b .c .d") };
        let (row_major, space) = (self.need_any("row col")? == "row", self.space().unwrap_or(Space::Generic));
        let (shape, elements) = self.shape_and_elements()?;
        let [element] = elements[..] else { return invalid("needs one type") };
        let start = self.address(usize::from(!store), space)?;
        let Fragment { layout, registers } = self.fragment(usize::from(store), role, shape, element)?;
        let stride = match self.operands.len() {
            2 => self.linker.constant(if row_major { layout.columns } else { layout.rows } as u64),
            _ => self.source(2, U32)?,
        };
        let bits = element.bits() as u64;
        let pitch = self.row_of_values([stride; 3], rows(move |stride, _, _| (stride as u32 as u64) * bits / 8));
        let start = self.pinned(start);
        self.emit(Op::Aligned { value: start.base, offset: start.offset, bytes: 16, what: "the address of a matrix" });
        self.emit(Op::Aligned {
            value: pitch,
            offset: 0,
            bytes: 16,
            what: "the leading dimension of a matrix, in bytes,",
        });

        let parts = if layout.runs_along(row_major) { 1 } else { layout.in_register() };
        let ty = match (layout.in_register() * element.bits()) / parts {
            8 => B8,
            16 => B16,
            32 => B32,
            64 => B64,
            _ => return invalid("elements of four bits must lie along k"),
        };
        let lane = self.fetch_special(Special::Lane);
        for (number, &register) in registers.iter().enumerate() {
            if number >= layout.registers() {
                self.emit(Op::Move { to: register, from: registers[number % layout.registers()] });
                continue;
            }
            let address = |part| {
                let index = number * layout.in_register() + part;
                let run = rows(move |start, pitch, lane| {
                    let (row, column) = layout.place(lane as usize % 32, index);
                    let (line, position) = if row_major { (row, column) } else { (column, row) };
                    start.wrapping_add(pitch.wrapping_mul(line as u64)).wrapping_add(position as u64 * bits / 8)
                });
                Address { base: self.row_of_values([start.base, pitch, lane], run), ..start }
            };
            let addresses: Vec<_> = (0..parts).map(address).collect();
            self.move_register(register, &addresses, ty, store);
        }
        if store {
            self.exchange(CollectiveKind::Sync, Reg::SINK, [Reg::ZERO; 3]);
        }
        Ok(())
    }

    /// Loads or stores the parts of a register, the lowest first.
    fn move_register(&mut self, register: Reg, addresses: &[Address], ty: Type, store: bool) {
        for (part, &address) in addresses.iter().enumerate() {
            let shift = part as u32 * ty.bits();
            if store {
                let value = self.row_of_values([register; 3], rows(move |all, _, _| all >> shift));
                self.emit_access(Action::Store, address, ty, smallvec![value], false, false);
            } else if part == 0 {
                self.emit_access(Action::Load(Int::of(ty)), address, ty, smallvec![register], false, false);
            } else {
                let value = self.temporary();
                self.emit_access(Action::Load(Int::of(ty)), address, ty, smallvec![value], false, false);
                let run = rows(move |low, high, _| low | high << shift);
                self.emit(Op::Rows { run, to: register, from: [register, value, value] });
            }
        }
    }

    /// `ldmatrix` and `stmatrix`: eight lanes give the addresses of each tile's rows.
    fn move_tiles(&mut self) -> Decoded {
        let (store, turned) = (self.opcode == "stmatrix", self.take("trans"));
        let space = self.space().unwrap_or(Space::Generic);
        let count = self.pick(&[("x1", 1), ("x2", 2), ("x4", 4)]);
        let (Some(count), true, true) = (count, self.take("m8n8"), self.take("b16")) else { return Err(UNSUPPORTED) };
        self.arity(2)?;
        let start = self.address(usize::from(!store), space)?;
        let (start, lane) = (self.pinned(start), self.fetch_special(Special::Lane));
        let mut tiles = Vec::new();
        for tile in 0..count as u64 {
            let mut addresses = Vec::new();
            for part in 0..1 + u64::from(turned) {
                let row = self.fetch_from_lane(start.base, move |lane| {
                    8 * tile + if turned { lane % 4 * 2 + part } else { lane / 4 }
                });
                self.emit(Op::Aligned { value: row, offset: start.offset, bytes: 16, what: "the address of a row" });
                let run = rows(move |row, lane, _| row.wrapping_add(if turned { lane / 4 * 2 } else { lane % 4 * 4 }));
                addresses.push(Address { base: self.row_of_values([row, lane, lane], run), ..start });
            }
            tiles.push(addresses);
        }
        for (register, addresses) in self.registers(usize::from(store), count, B32, !store)?.into_iter().zip(tiles) {
            self.move_register(register, &addresses, if turned { B16 } else { B32 }, store);
        }
        Ok(())
    }

    fn transpose_tile(&mut self) -> Decoded {
        for word in ["m8n8", "trans", "b16"] {
            self.need_any(word)?;
        }
        let (to, [value, ..]) = self.shape(B32, &[B32])?;
        let [low, high] =
            [0, 1].map(|part| self.fetch_from_lane(value, move |lane| (lane % 4 * 2 + part) * 4 + lane / 8));
        let lane = self.fetch_special(Special::Lane);
        let run = rows(|low, high, lane| {
            let shift = lane / 4 % 2 * 16;
            low >> shift & 0xffff | (high >> shift) << 16
        });
        self.emit(Op::Rows { run, to, from: [low, high, lane] });
        Ok(())
    }
}

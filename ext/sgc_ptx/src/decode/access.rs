//! Loads, stores and atomics.

use smallvec::{SmallVec, smallvec};

use super::float::on_elements;
use super::instruction::rows;
use super::{Decoded, Decoder, invalid};
use crate::code::{Access, Action, Address, Effect, LaneFn, Op, Reduction, Reg};
use crate::math::{Float, Int};
use crate::typed::Narrow;
use crate::types::Space;
use crate::types::Type::{self, *};

const STORABLE: &str = "b8 b16 b32 b64 u8 u16 u32 u64 s8 s16 s32 s64 f16 f16x2 bf16 bf16x2 f32 f64";
pub const VECTORS: [(&str, usize); 3] = [("v2", 2), ("v4", 4), ("v8", 8)];

impl Decoder<'_, '_> {
    pub fn space(&mut self) -> Option<Space> {
        let index = self.modifiers.iter().position(|word| Space::named(word).is_some())?;
        Space::named(self.modifiers.remove(index)).filter(|space| !matches!(space, Space::Reg | Space::Texture))
    }

    /// Takes the modifiers that only guide caches, with the operand of `.L2::cache_hint`, and the scope.
    pub fn drop_hints(&mut self) {
        if self.take("L2::cache_hint") {
            self.operands.pop();
        }
        while self.take_if(&|word| word.starts_with("L1::") || word.starts_with("L2::")) {}
        self.take_any("ca cs lu wb");
        self.take("nc");
        self.take_any("cta cluster gpu sys");
    }

    pub fn note_shared_access(&mut self, bytes: usize) {
        let narrowest = &mut self.routine().narrowest_access;
        *narrowest = Some(narrowest.unwrap_or(bytes).min(bytes));
    }

    /// The same address in a register of its own, for an instruction of several steps that may write its base.
    pub fn pinned(&mut self, address: Address) -> Address {
        let mask = address.base_mask;
        let base = self.row_of_values([address.base; 3], rows(move |base, _, _| base & mask));
        Address { base, base_mask: if mask == 0 { u64::MAX } else { mask }, ..address }
    }

    pub fn emit_access(
        &mut self,
        action: Action,
        address: Address,
        ty: Type,
        registers: SmallVec<[Reg; 4]>,
        strong: bool,
        releases: bool,
    ) {
        let (bytes, used) = (ty.bytes(), 0..registers.len());
        if matches!(address.space, Space::Shared | Space::Generic) {
            self.note_shared_access(bytes);
        }
        let [releases_to_grid, peeks, simple, speculative] = [false; 4];
        let access = Access {
            action,
            address,
            bytes,
            registers,
            used,
            strong,
            releases,
            releases_to_grid,
            peeks,
            simple,
            speculative,
        };
        self.emit(Op::Access(Box::new(access)));
    }

    /// A load, a store or an atomic.
    pub fn access(&mut self) -> Decoded {
        let has = |word| self.modifiers.contains(&word);
        let releases_to_grid = (has("release") || has("acq_rel")) && !has("cta");
        if matches!(self.opcode, "atom" | "red") { self.atomic() } else { self.load_or_store() }?;
        for op in &mut self.ops {
            if let Op::Access(access) = op {
                access.releases_to_grid = releases_to_grid;
            }
        }
        Ok(())
    }

    fn load_or_store(&mut self) -> Decoded {
        let (store, space) = (self.opcode == "st", self.space().unwrap_or(Space::Generic));
        self.drop_hints();
        self.take_any("weak mmio");
        // Loads that bypass the cache are how older code polls.
        let uncached = self.take_any("cg cv wt").is_some() && space != Space::Shared;
        let strong = self.take_any("volatile relaxed acquire release").is_some() || uncached;
        let (count, ty) = (self.pick(&VECTORS).unwrap_or(1), self.ty(STORABLE)?);
        self.arity(2)?;
        let address = self.address(usize::from(!store), space)?;
        let elements = self.elements(self.operand(usize::from(store))?);
        if elements.len() != count || count * ty.bytes() > 32 {
            return invalid(format!("needs a vector of {count}, of at most 32 bytes"));
        }
        let registers =
            elements.iter().map(|element| if store { self.read(element, ty) } else { self.write(element, ty) });
        let registers = registers.collect::<Decoded<SmallVec<[Reg; 4]>>>()?;
        if store && matches!(address.space, Space::Const | Space::Param) {
            return invalid("cannot store to constants or to a kernel's parameters");
        }
        if address.space == Space::Param && address.base == Reg::ZERO && count == 1 && address.offset < 1 << 16 {
            let (to, offset, wide) = (registers[0], address.offset as usize, ty.bytes() == 8);
            let is_usual = wide || (ty.bytes() == 4 && (to.is_narrow() || !ty.is_signed()));
            let is_usual = is_usual && offset + ty.bytes() <= self.param_bytes;
            self.emit(if is_usual { Op::Argument { to, offset, wide } } else { Op::Param { to, offset, ty } });
            return Ok(());
        }
        let action = if store { Action::Store } else { Action::Load(Int::of(ty)) };
        self.emit_access(action, address, ty, registers, strong, strong && store);
        Ok(())
    }

    fn atomic(&mut self) -> Decoded {
        let space = self.space().unwrap_or(Space::Generic);
        self.drop_hints();
        self.take("noftz");
        let count = self.pick(&VECTORS).unwrap_or(1);
        let ordered = matches!(self.take_any("relaxed acquire release acq_rel"), Some("release" | "acq_rel"));
        let reduction = self.pick(&Reduction::NAMES);
        let operation = if reduction.is_some() { "" } else { self.need_any("cas exch inc dec")? };
        let ty = self.ty(STORABLE)?;
        let first = usize::from(self.opcode == "atom");
        self.arity(first + if operation == "cas" { 3 } else { 2 })?;
        let address = self.address(first, space)?;
        if !matches!(address.space, Space::Generic | Space::Global | Space::Shared) {
            return invalid("atomics are for global and shared memory");
        }
        let releases = ordered || matches!(operation, "cas" | "exch");
        if count > 1 {
            return self.vector_atomic(address, first, count, ty, reduction, releases);
        }
        let operands =
            [self.source(first + 1, ty)?, if operation == "cas" { self.source(first + 2, ty)? } else { Reg::ZERO }];
        let to = if first == 1 { self.destination(0, ty)? } else { Reg::SINK };
        let effect = match (reduction, operation) {
            (Some(Reduction::Add | Reduction::Xor), _) | (_, "inc" | "dec") => Effect::Accumulates,
            (_, "exch") => Effect::Replaces,
            _ => Effect::Settles,
        };
        let action = Action::Atomic { update: update(reduction, operation, ty)?, operands, effect };
        self.emit_access(action, address, ty, smallvec![to], true, releases);
        Ok(())
    }

    /// Each element is atomic on its own. `first` is the operand that has the address.
    fn vector_atomic(
        &mut self,
        address: Address,
        first: usize,
        count: usize,
        ty: Type,
        reduction: Option<Reduction>,
        releases: bool,
    ) -> Decoded {
        let (results, values) = (self.elements(self.operand(0)?), self.elements(self.operand(first + 1)?));
        if !ty.is_float() || values.len() != count || (first == 1 && results.len() != count) {
            return invalid(format!("needs vectors of {count} floats"));
        }
        let (Address { base, offset, .. }, bytes) = (address, (count * ty.bytes()) as u64);
        self.emit(Op::Aligned { value: base, offset, bytes, what: "the address of a vector atomic" });
        let mut olds = Vec::new();
        for (index, value) in values.iter().enumerate() {
            let (update, operands) = (update(reduction, "", ty)?, [self.read(value, ty)?; 2]);
            let action = Action::Atomic { update, operands, effect: Effect::Accumulates };
            let address = Address { offset: offset.wrapping_add((index * ty.bytes()) as u64), ..address };
            olds.push(self.temporary());
            self.emit_access(action, address, ty, smallvec![olds[index]], true, releases);
        }
        for (result, from) in results.iter().zip(olds).filter(|_| first == 1) {
            let to = self.write(result, ty)?;
            self.emit(Op::Move { to, from });
        }
        Ok(())
    }
}

/// What an atomic makes of the old value.
fn update(reduction: Option<Reduction>, operation: &str, ty: Type) -> Decoded<Box<LaneFn>> {
    let int = Int::of(ty);
    Ok(match (reduction, operation) {
        (Some(Reduction::Add), _) if ty == F32 => {
            // The adders in global memory flush subnormals; those in shared memory do not.
            Box::new(|[old, b, _, global]| {
                let sum = u64::from(Narrow::FloatAdd.one(old as u32, b as u32, 0));
                let is_tiny = |bits: &u64| (1..=f32::MIN_POSITIVE.to_bits()).contains(&(*bits as u32 & 0x7fff_ffff));
                let flush = global != 0 && [old, b, sum].iter().any(is_tiny);
                if flush { Float { flush, ..Float::of(F32) }.add(old, b) } else { sum }
            })
        }
        (Some(Reduction::Add), _) if ty.is_float() => {
            on_elements(ty, Box::new(move |[old, b, ..]| Float::of(ty).add(old, b)))
        }
        (Some(extreme @ (Reduction::Min | Reduction::Max)), _) if ty.is_float() && ty.element().bits() == 16 => {
            on_elements(
                ty,
                Box::new(move |[old, b, ..]| Float::of(ty).extreme(old, b, extreme == Reduction::Max, false)),
            )
        }
        _ if ty.is_float() => return invalid("this operation takes no such floating-point type"),
        (Some(reduction), _) => Box::new(move |[old, b, ..]| reduction.apply(int, old, b)),
        (_, "cas") => Box::new(move |[old, b, c, _]| if old == b & int.mask { c } else { old }),
        (_, "exch") => Box::new(|[_, b, ..]| b),
        (_, "inc") => Box::new(move |[old, b, ..]| if old >= b & int.mask { 0 } else { old + 1 }),
        _ => Box::new(move |[old, b, ..]| if old == 0 || old > b & int.mask { b } else { old - 1 }),
    })
}

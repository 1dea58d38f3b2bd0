//! What is known of an integer: its least and greatest value. This decides where 32 bits are safe, and which checks
//! cannot fail.

use super::op::{Op, Ty};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Bounds {
    pub least: i128,
    pub most: i128,
}

impl Bounds {
    pub const fn new(least: i128, most: i128) -> Self {
        Self { least, most }
    }

    pub const fn exactly(value: i128) -> Self {
        Self::new(value, value)
    }

    /// All that a type holds. Nothing is known of a float or a pointer.
    pub fn of(ty: Ty) -> Self {
        match ty {
            Ty::Bool => Self::new(0, 1),
            Ty::I32 => Self::new(i32::MIN.into(), i32::MAX.into()),
            Ty::I64 => Self::new(i64::MIN.into(), i64::MAX.into()),
            Ty::U64 => Self::new(0, u64::MAX.into()),
            _ => Self::new(i128::MIN, i128::MAX),
        }
    }

    pub fn only(self) -> Option<i128> {
        (self.least == self.most).then_some(self.least)
    }

    pub fn contains(self, other: Self) -> bool {
        self.least <= other.least && other.most <= self.most
    }

    pub fn fits(self, ty: Ty) -> bool {
        Self::of(ty).contains(self)
    }

    pub fn is_unsigned(self) -> bool {
        self.most > i64::MAX.into()
    }

    /// The narrowest type for these values. If none holds them all, the negative ones wrap.
    pub fn ty(self) -> Ty {
        match self {
            _ if self.fits(Ty::I32) => Ty::I32,
            _ if self.is_unsigned() => Ty::U64,
            _ => Ty::I64,
        }
    }

    /// What these values become in a type.
    pub fn wrapped(self, ty: Ty) -> Self {
        match (self.only(), ty) {
            _ if self.fits(ty) && (ty.is_integer() || ty == Ty::Bool) => self,
            (Some(value), Ty::I32) => Self::exactly((value as i32).into()),
            (Some(value), Ty::I64) => Self::exactly((value as i64).into()),
            (Some(value), Ty::U64) => Self::exactly((value as u64).into()),
            _ => Self::of(ty),
        }
    }

    pub fn join(self, other: Self) -> Self {
        Self::new(self.least.min(other.least), self.most.max(other.most))
    }

    /// The values that are in both, unless there are none. That happens only in code that cannot be reached.
    pub fn meet(self, other: Self) -> Self {
        let both = Self::new(self.least.max(other.least), self.most.min(other.most));
        if both.least <= both.most { both } else { self }
    }

    /// Moves each end that `later` passes out to the next of a few marks, so that a loop's bounds soon stop growing.
    pub fn widen(self, later: Self) -> Self {
        let floors = [0, -1, i32::MIN.into(), i64::MIN.into()];
        let ceilings = [i32::MAX.into(), u32::MAX.into(), i64::MAX.into(), u64::MAX.into()];
        let least = floors.into_iter().find(|&mark| mark <= later.least).filter(|_| later.least < self.least);
        let most = ceilings.into_iter().find(|&mark| mark >= later.most).filter(|_| later.most > self.most);
        Self::new(least.unwrap_or(self.least), most.unwrap_or(self.most))
    }

    /// What is left of these where `self op other` holds.
    pub fn given(self, op: Op, other: Self) -> Self {
        self.meet(match (op, other.only()) {
            (Op::Lt, _) => Self::new(i128::MIN, other.most - 1),
            (Op::Le, _) => Self::new(i128::MIN, other.most),
            (Op::Gt, _) => Self::new(other.least + 1, i128::MAX),
            (Op::Ge, _) => Self::new(other.least, i128::MAX),
            (Op::Eq, _) => other,
            (Op::Ne, Some(value)) if value == self.least => Self::new(value + 1, i128::MAX),
            (Op::Ne, Some(value)) if value == self.most => Self::new(i128::MIN, value - 1),
            _ => self,
        })
    }

    /// The least and greatest of a function that is monotonic in each operand.
    fn corners(self, other: Self, function: impl Fn(i128, i128) -> i128) -> Self {
        let row = |x| Self::exactly(function(x, other.least)).join(Self::exactly(function(x, other.most)));
        row(self.least).join(row(self.most))
    }

    /// The bounds of all numbers with no more bits than these.
    fn same_bits(self) -> Self {
        let ones = (1 << (128 - self.most.max(!self.least).leading_zeros())) - 1;
        Self::new(if self.least < 0 { !ones } else { 0 }, ones)
    }

    fn verdict(always: bool, never: bool) -> Self {
        Self::new(always.into(), (!never).into())
    }

    /// The bounds of `self op other` before any wrapping, for operands of at most 64 bits. A divisor is not 0.
    pub fn apply(self, op: Op, other: Self) -> Self {
        let (a, b) = (self, other);
        let count = b.meet(Self::new(0, 63));
        let count = Self::new(count.least.clamp(0, 63), count.most.clamp(0, 63));
        match (op, a.only().zip(b.only())) {
            (Op::Add, _) => a.corners(b, |x, y| x + y),
            (Op::Sub, _) => a.corners(b, |x, y| x - y),
            (Op::Mul, Some((x, y))) if x.checked_mul(y).is_none() => Self::exactly(x.wrapping_mul(y)),
            (Op::Mul, _) => a.corners(b, i128::saturating_mul),
            (Op::Div, _) if b.least >= 0 => a.corners(b, |x, y| x.div_euclid(y.max(1))),
            (Op::Div, _) if b.most <= 0 => a.corners(b, |x, y| (-x).div_euclid((-y).max(1))),
            (Op::Div, _) => a.join(Self::new(-a.most, -a.least)),
            (Op::Modulo, Some((x, y))) if y != 0 => Self::exactly(x - y * (x * y.signum()).div_euclid(y.abs())),
            (Op::Modulo, _) if a.least >= 0 && b.least >= 0 => Self::new(0, a.most.min(b.most - 1).max(0)),
            (Op::Modulo, _) => Self::new((b.least + 1).min(0), (b.most - 1).max(0)),
            (Op::And, Some((x, y))) => Self::exactly(x & y),
            (Op::Or, Some((x, y))) => Self::exactly(x | y),
            (Op::Xor, Some((x, y))) => Self::exactly(x ^ y),
            (Op::And, _) if a.least >= 0 && b.least >= 0 => Self::new(0, a.most.min(b.most)),
            (Op::And, _) if a.least >= 0 || b.least >= 0 => Self::new(0, if a.least >= 0 { a.most } else { b.most }),
            (Op::And | Op::Or | Op::Xor, _) => a.join(b).same_bits(),
            (Op::Shl, _) => a.corners(count, |x, y| x << y),
            (Op::Shr, _) => a.corners(count, |x, y| x >> y),
            (Op::Min, _) => a.corners(b, i128::min),
            (Op::Max, _) => a.corners(b, i128::max),
            (Op::Lt, _) => Self::verdict(a.most < b.least, a.least >= b.most),
            (Op::Le, _) => Self::verdict(a.most <= b.least, a.least > b.most),
            (Op::Gt | Op::Ge, _) => b.apply(op.mirrored(), a),
            (Op::Eq | Op::Ne, both) => {
                let (same, apart) = (both.is_some_and(|(x, y)| x == y), a.most < b.least || b.most < a.least);
                if op == Op::Eq { Self::verdict(same, apart) } else { Self::verdict(apart, same) }
            }
            _ => Self::new(i128::MIN, i128::MAX),
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn bounds_hold_every_result() {
        let floor = |x: i128, y: i128| (x as f64 / y as f64).floor() as i128;
        let ranges: Vec<_> = (-6..=6).flat_map(|least| (least..=6).map(move |most| Bounds::new(least, most))).collect();
        let exact = |op, x: i128, y: i128| match op {
            Op::Add => Some(x + y),
            Op::Sub => Some(x - y),
            Op::Mul => Some(x * y),
            Op::Div => (y != 0).then(|| floor(x, y)),
            Op::Modulo => (y != 0).then(|| x - y * floor(x, y)),
            Op::And => Some(x & y),
            Op::Or => Some(x | y),
            Op::Xor => Some(x ^ y),
            Op::Shl => (y >= 0).then(|| x << y),
            Op::Shr => (y >= 0).then(|| x >> y),
            Op::Lt => Some((x < y).into()),
            Op::Ge => Some((x >= y).into()),
            _ => Some((x != y).into()),
        };
        use Op::*;
        for op in [Add, Sub, Mul, Div, Modulo, And, Or, Xor, Shl, Shr, Lt, Ge, Ne] {
            for (&a, &b) in ranges.iter().flat_map(|a| ranges.iter().map(move |b| (a, b))) {
                for (x, y) in (a.least..=a.most).flat_map(|x| (b.least..=b.most).map(move |y| (x, y))) {
                    let Some(result) = exact(op, x, y) else { continue };
                    assert!(a.apply(op, b).contains(Bounds::exactly(result)), "{x} {op:?} {y} in {a:?} and {b:?}");
                    let holds = op.opposite().is_some() && result == 1;
                    assert!(!holds || a.given(op, b).contains(Bounds::exactly(x)), "{x} {op:?} {y}");
                }
            }
        }
    }
}

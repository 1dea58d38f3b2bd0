//! The typed steps. One whose operands are uniform or evenly spaced is done once for the whole warp.

use super::registers::{Form, Head, Registers, uniform};
use crate::code::{LANES, LaneFn, Reg, RowFn, each, lanes};
use crate::typed::{Narrow, Test, Wide, blend, lanes_where};

impl Registers {
    #[inline(always)]
    pub fn compute_narrow(&mut self, first: usize, kind: Narrow, to: Reg, from: &[Reg; 3], mask: u32) {
        let (a, b, c) = (self.head(first, from[0]), self.head(first, from[1]), self.head(first, from[2]));
        if a.is_line() & b.is_line() & c.is_line() && mask == self.live {
            let is_uniform = a.spacing | b.spacing | c.spacing == 0;
            if is_uniform || kind.keeps_spacing(a.spacing != 0, b.spacing != 0) {
                let next = |head: Head| (head.base as u32).wrapping_add(head.spacing as u32);
                let base = kind.one(a.base as u32, b.base as u32, c.base as u32);
                let spacing =
                    if is_uniform { 0 } else { kind.one(next(a), next(b), next(c)).wrapping_sub(base) as i32 };
                return self.set_line(
                    first,
                    to,
                    self.live,
                    Head { base: base.into(), spacing, form: Form::NarrowLine },
                );
            }
        }
        let (a, b, c) =
            (self.narrow(first, from[0], a), self.narrow(first, from[1], b), self.narrow(first, from[2], c));
        self.set_narrow(first, to, mask, &kind.all(&a, &b, &c));
    }

    #[inline(always)]
    pub fn compute_wide(&mut self, first: usize, kind: Wide, to: Reg, from: &[Reg; 3], mask: u32) {
        let (a, b, c) = (self.head(first, from[0]), self.head(first, from[1]), self.head(first, from[2]));
        if let (Some(x), Some(y), Some(z)) = (a.wide_line(), b.wide_line(), c.wide_line())
            && mask == self.live
            && !kind.gives_doubles()
            && (a.spacing | b.spacing | c.spacing == 0 || kind.keeps_spacing(a.spacing != 0, b.spacing != 0))
        {
            let next = |base: u64, head: Head| base.wrapping_add(head.spacing as u64);
            let (base, second) = (kind.one(x, y, z), kind.one(next(x, a), next(y, b), next(z, c)));
            if let Ok(spacing) = i32::try_from(second.wrapping_sub(base) as i64) {
                return self.set_line(first, to, self.live, Head { base, spacing, form: Form::WideLine });
            }
        }
        let (a, b, c) = (self.wide(first, from[0], a), self.wide(first, from[1], b), self.wide(first, from[2], c));
        let mut results = kind.all(&a, &b, &c);
        if kind.gives_doubles() {
            for lane in lanes(mask & lanes_where(|lane| f64::from_bits(results[lane]).is_nan())) {
                results[lane] = kind.not_a_number(a[lane], b[lane], c[lane]);
            }
        }
        self.set_wide(first, to, mask, &results);
    }

    #[inline(always)]
    pub fn widen(&mut self, first: usize, signed: bool, to: Reg, from: &[Reg; 3], mask: u32) {
        let (a, b, c) = (self.head(first, from[0]), self.head(first, from[1]), self.head(first, from[2]));
        if let (Some(x), Some(y), Some(z)) = (a.extended(signed), b.extended(signed), c.wide_line())
            && b.spacing == 0
            && mask == self.live
            && let Ok(spacing) =
                i32::try_from(i64::from(a.spacing).wrapping_mul(y as i64).wrapping_add(c.spacing.into()))
        {
            let base = x.wrapping_mul(y).wrapping_add(z);
            return self.set_line(first, to, self.live, Head { base, spacing, form: Form::WideLine });
        }
        let (a, b, c) = (self.narrow(first, from[0], a), self.narrow(first, from[1], b), self.wide(first, from[2], c));
        let results = if signed {
            each(|lane| (i64::from(a[lane] as i32).wrapping_mul((b[lane] as i32).into()) as u64).wrapping_add(c[lane]))
        } else {
            each(|lane| u64::from(a[lane]).wrapping_mul(b[lane].into()).wrapping_add(c[lane]))
        };
        self.set_wide(first, to, mask, &results);
    }

    /// The lanes in which a test holds.
    #[inline(always)]
    pub fn compare(&self, first: usize, test: Test, wide: bool, from: &[Reg; 2]) -> u32 {
        let (a, b) = (self.head(first, from[0]), self.head(first, from[1]));
        if a.is_uniform() & b.is_uniform() {
            let holds = if wide { test.wide(a.base, b.base) } else { test.narrow(a.base as u32, b.base as u32) };
            u32::from(holds).wrapping_neg()
        } else if wide {
            test.all_wide(&self.wide(first, from[0], a), &self.wide(first, from[1], b))
        } else {
            test.all_narrow(&self.narrow(first, from[0], a), &self.narrow(first, from[1], b))
        }
    }

    /// The first source in the lanes of `truth`, and the second in the others.
    #[inline(always)]
    pub fn select(&mut self, first: usize, to: Reg, from: [Reg; 2], truth: u32, mask: u32) {
        let (a, b) = (self.head(first, from[0]), self.head(first, from[1]));
        let (all_first, all_second) = (mask & !truth == 0, mask & truth == 0);
        if to.is_predicate() {
            let truth = self.truth(first, from[0]) & truth | self.truth(first, from[1]) & !truth;
            self.set_truth(first, to, mask, truth);
        } else if (all_first && a.is_line()) || (all_second && b.is_line()) {
            self.set_line(first, to, mask, if all_first { a } else { b });
        } else if to.is_narrow() {
            let results = blend(truth, &self.narrow(first, from[0], a), &self.narrow(first, from[1], b));
            self.set_narrow(first, to, mask, &results);
        } else {
            let results = blend(truth, &self.wide(first, from[0], a), &self.wide(first, from[1], b));
            self.set_wide(first, to, mask, &results);
        }
    }

    #[inline(never)]
    pub fn compute_rows(&mut self, first: usize, run: &RowFn, to: Reg, from: &[Reg; 3], mask: u32) {
        let mut results = [0; LANES];
        run([&self.row(first, from[0]), &self.row(first, from[1]), &self.row(first, from[2])], &mut results);
        if from.iter().all(|&register| self.head(first, register).is_uniform()) && !to.is_predicate() {
            return self.set_line(first, to, mask, uniform(results[0]));
        }
        self.set(first, to, mask, &results);
    }

    #[inline(never)]
    pub fn compute_lanes(&mut self, first: usize, run: &LaneFn, to: Reg, from: &[Reg; 4], mask: u32) {
        let heads = from.map(|register| self.head(first, register));
        if heads.iter().all(|head| head.is_uniform()) && !to.is_predicate() {
            return self.set_line(first, to, mask, uniform(run(heads.map(|head| head.base))));
        }
        let (a, b) = (self.row(first, from[0]), self.row(first, from[1]));
        let (c, d, mut results) = (self.row(first, from[2]), self.row(first, from[3]), [0; LANES]);
        lanes(mask).for_each(|lane| results[lane] = run([a[lane], b[lane], c[lane], d[lane]]));
        self.set(first, to, mask, &results);
    }
}

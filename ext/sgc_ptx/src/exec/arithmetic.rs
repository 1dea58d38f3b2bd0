//! The steps that only compute. One whose operands are uniform or evenly spaced is done once for the whole warp.

use super::bank::Bank;
use super::form::{Form, Head, narrow_line, uniform};
use super::registers::Registers;
use crate::code::{LANES, LaneFn, Reg, RowFn, each, lanes};
use crate::typed::{Narrow, Test, Wide, blend, lanes_where, with_vectors};

impl Bank<'_> {
    #[inline(always)]
    pub fn compute_narrow(&mut self, kind: Narrow, to: Reg, from: &[Reg; 3], mask: u32) {
        let (a, b, c) = (self.head(from[0]), self.head(from[1]), self.head(from[2]));
        if a.is_line() && b.is_line() && c.is_line() && mask == self.live {
            let (bases, spacings) =
                ([a.base as u32, b.base as u32, c.base as u32], [a.spacing(), b.spacing(), c.spacing()]);
            if let Some((base, spacing)) = kind.line(bases, spacings) {
                self.heads[to.index()] = narrow_line(base, spacing);
                return;
            }
        }
        self.ready_narrow(0, from[0], a);
        self.ready_narrow(1, from[1], b);
        self.ready_narrow(2, from[2], c);
        let results = kind.all(self.narrow(0, from[0], a), self.narrow(1, from[1], b), self.narrow(2, from[2], c));
        self.set_narrow(to, mask, &results);
    }

    #[inline(always)]
    pub fn compute_wide(&mut self, kind: Wide, to: Reg, from: &[Reg; 3], mask: u32) {
        let (a, b, c) = (self.head(from[0]), self.head(from[1]), self.head(from[2]));
        if let (Some(x), Some(y), Some(z)) = (a.wide_line(), b.wide_line(), c.wide_line())
            && mask == self.live
            && !kind.gives_doubles()
            && let Some((base, spacing)) = kind.line([x, y, z], [a.spacing(), b.spacing(), c.spacing()])
        {
            self.heads[to.index()] = Head::new(Form::WideLine, base, spacing);
            return;
        }
        self.ready_wide(0, from[0], a);
        self.ready_wide(1, from[1], b);
        self.ready_wide(2, from[2], c);
        let (a, b, c) = (self.wide(0, from[0], a), self.wide(1, from[1], b), self.wide(2, from[2], c));
        let mut results = kind.all(a, b, c);
        if kind.gives_doubles() {
            for lane in lanes(mask & lanes_where(|lane| f64::from_bits(results[lane]).is_nan())) {
                results[lane] = kind.not_a_number(a[lane], b[lane], c[lane]);
            }
        }
        self.set_wide(to, mask, &results);
    }

    #[inline(always)]
    pub fn widen(&mut self, signed: bool, to: Reg, from: &[Reg; 3], mask: u32) {
        let (a, b, c) = (self.head(from[0]), self.head(from[1]), self.head(from[2]));
        if let (Some(x), Some(y), Some(z)) = (a.extended(signed), b.extended(signed), c.wide_line())
            && mask == self.live
            && let Some((base, spacing)) = Wide::MultiplyAdd.line([x, y, z], [a.spacing(), b.spacing(), c.spacing()])
        {
            self.heads[to.index()] = Head::new(Form::WideLine, base, spacing);
            return;
        }
        self.ready_narrow(0, from[0], a);
        self.ready_narrow(1, from[1], b);
        self.ready_wide(2, from[2], c);
        let (a, b, c) = (self.narrow(0, from[0], a), self.narrow(1, from[1], b), self.wide(2, from[2], c));
        let results = if signed {
            each(|lane| (i64::from(a[lane] as i32).wrapping_mul((b[lane] as i32).into()) as u64).wrapping_add(c[lane]))
        } else {
            each(|lane| u64::from(a[lane]).wrapping_mul(b[lane].into()).wrapping_add(c[lane]))
        };
        self.set_wide(to, mask, &results);
    }

    /// The lanes in which a test holds.
    #[inline(always)]
    pub fn compare(&mut self, test: Test, wide: bool, from: &[Reg; 2]) -> u32 {
        let (a, b) = (self.head(from[0]), self.head(from[1]));
        if a.is_line() && b.is_line() {
            let (x, y, is_signed) = (a.base as u32, b.base as u32, test == Test::LessSigned);
            if a.spacing() | b.spacing() == 0 {
                return u32::from(if wide { test.wide(a.base, b.base) } else { test.narrow(x, y) }).wrapping_neg();
            }
            // Two lines that do not wrap round cross at most once.
            if !wide
                && (is_signed || test == Test::LessUnsigned)
                && a.extended(is_signed).and(b.extended(is_signed)).is_some()
            {
                let first = test.narrow(x, y);
                if first == test.narrow(a.along(LANES - 1) as u32, b.along(LANES - 1) as u32) {
                    return u32::from(first).wrapping_neg();
                }
            }
        }
        if wide {
            self.ready_wide(0, from[0], a);
            self.ready_wide(1, from[1], b);
            test.all_wide(self.wide(0, from[0], a), self.wide(1, from[1], b))
        } else {
            self.ready_narrow(0, from[0], a);
            self.ready_narrow(1, from[1], b);
            test.all_narrow(self.narrow(0, from[0], a), self.narrow(1, from[1], b))
        }
    }

    #[inline(always)]
    pub fn copy(&mut self, to: Reg, from: Reg, mask: u32) {
        let head = self.head(from);
        if to.is_predicate() {
            let truth = self.truth(from);
            self.set_truth(to, mask, truth);
        } else if head.is_line() {
            self.set_line(to, mask, head);
        } else if to.is_narrow() {
            self.ready_narrow(0, from, head);
            self.set_narrow(to, mask, &{ *self.narrow(0, from, head) });
        } else {
            self.ready_wide(0, from, head);
            self.set_wide(to, mask, &{ *self.wide(0, from, head) });
        }
    }

    /// The first source in the lanes of `truth`, and the second in the others.
    #[inline(always)]
    pub fn select(&mut self, to: Reg, from: [Reg; 2], truth: u32, mask: u32) {
        let (a, b) = (self.head(from[0]), self.head(from[1]));
        let (all_first, all_second) = (mask & !truth == 0, mask & truth == 0);
        if (all_first && a.is_line()) || (all_second && b.is_line()) {
            self.set_line(to, mask, if all_first { a } else { b });
        } else if to.is_narrow() {
            self.ready_narrow(0, from[0], a);
            self.ready_narrow(1, from[1], b);
            self.set_narrow(to, mask, &blend(truth, self.narrow(0, from[0], a), self.narrow(1, from[1], b)));
        } else {
            self.ready_wide(0, from[0], a);
            self.ready_wide(1, from[1], b);
            self.set_wide(to, mask, &blend(truth, self.wide(0, from[0], a), self.wide(1, from[1], b)));
        }
    }
}

impl Registers {
    #[inline(never)]
    pub fn compute_rows(&mut self, first: usize, run: &RowFn, to: Reg, from: &[Reg; 3], mask: u32) {
        let (mut results, mut bank) = ([0; LANES], self.bank(first));
        let heads = from.map(|register| bank.head(register));
        with_vectors(
            #[inline(always)]
            || {
                for spare in 0..3 {
                    bank.ready_wide(spare, from[spare], heads[spare]);
                }
            },
        );
        run(std::array::from_fn(|spare| bank.wide(spare, from[spare], heads[spare])), &mut results);
        if self.are_uniform(first, from) && !to.is_predicate() {
            return self.set_line(first, to, mask, uniform(results[0]));
        }
        self.set(first, to, mask, &results);
    }

    #[inline(never)]
    pub fn compute_lanes(&mut self, first: usize, run: &LaneFn, to: Reg, from: &[Reg; 4], mask: u32) {
        if self.are_uniform(first, from) && !to.is_predicate() {
            return self.set_line(first, to, mask, uniform(run(from.map(|register| self.lane(first, register, 0)))));
        }
        let (a, b) = (self.row(first, from[0]), self.row(first, from[1]));
        let (c, d, mut results) = (self.row(first, from[2]), self.row(first, from[3]), [0; LANES]);
        lanes(mask).for_each(|lane| results[lane] = run([a[lane], b[lane], c[lane], d[lane]]));
        self.set(first, to, mask, &results);
    }
}

//! A warp's matrix product.

use super::step::Core;
use crate::code::{Fragment, LANES, Product, each};
use crate::math::{Int, Matrix, multiply};

impl Core<'_, '_> {
    pub fn multiply(&mut self, product: &Product) {
        let (left, right) = (self.gather(&product.left, false), self.gather(&product.right, true));
        let (sum, layout) = (self.gather(&product.sum, false), product.result.layout);
        let result = multiply(&left, &right, &sum, product.left.layout.columns, layout.element, product.saturate);
        let (bits, count) = (layout.element.bits(), layout.in_register());
        let mask = Int::new(bits as u32, false).mask;
        for (number, &register) in product.result.registers[..layout.registers()].iter().enumerate() {
            let values = each(|lane| {
                (0..count).fold(0, |packed, part| {
                    let (row, column) = layout.place(lane, number * count + part);
                    packed | (result[row * layout.columns + column] & mask) << (part * bits)
                })
            });
            self.set(register, u32::MAX, &values);
        }
        self.spend(result.len() * product.left.layout.columns / LANES);
    }

    fn gather(&self, Fragment { layout, registers }: &Fragment, by_columns: bool) -> Matrix {
        let (mut bits, count) = (vec![0; layout.rows * layout.columns], layout.in_register());
        for index in 0..layout.held() {
            for (lane, value) in self.row(registers[index / count]).iter().enumerate() {
                let (row, column) = layout.place(lane, index);
                let at = if by_columns { column * layout.rows + row } else { row * layout.columns + column };
                bits[at] = value >> (index % count * layout.element.bits());
            }
        }
        Matrix { element: layout.element, bits }
    }
}

//! The iteration space of a program, and the index arithmetic that lets views, reshapes and broadcasts fuse.

use smallvec::SmallVec;

use crate::layout::{Layout, Shape, Strides};
use crate::program::MAX_AXES;

/// Which row-major element of a node goes with each point of the space: `offset + strides . point`.
#[derive(Debug, PartialEq, Eq)]
pub struct Map {
    pub offset: i64,
    pub strides: Strides,
}

impl Clone for Map {
    #[inline]
    fn clone(&self) -> Self {
        Self { offset: self.offset, strides: Strides::from_slice(&self.strides) }
    }
}

impl Map {
    /// The map into one part of complex elements, counted in parts.
    pub fn of_part(&self, part: u8) -> Self {
        Self {
            offset: 2 * self.offset + i64::from(part),
            strides: self.strides.iter().map(|stride| 2 * stride).collect(),
        }
    }
}

/// A space, with no axis of length 1, and the ways from it to the root and to the output.
pub struct Frame {
    pub shape: Shape,
    /// How many of the last axes are columns. The program reduces if there are any.
    pub column_axes: usize,
    pub root: Map,
    pub target: Map,
}

/// A change of the space, after which the program is built again.
pub enum Change {
    /// Cuts an axis in two, the inner of this length.
    Split { axis: usize, inner: u64 },
    /// Adds columns, along which the root does not vary.
    Extend(Shape),
    /// Makes columns of the axes whose bits are set.
    Fold(u32),
}

impl Frame {
    /// The space of `target`, to whose shape the root's broadcasts.
    pub fn new(root: &[u64], target: &Layout) -> Self {
        let map = |offset| Map { offset, strides: Strides::new() };
        let mut frame = Self { shape: Shape::new(), column_axes: 0, root: map(0), target: map(target.offset as i64) };
        let missing = target.shape.len() - root.len();
        for (axis, (&length, &stride)) in target.shape.iter().zip(&target.strides).enumerate() {
            if length != 1 {
                let own = axis.checked_sub(missing).filter(|&own| root[own] != 1);
                frame.shape.push(length);
                frame.root.strides.push(own.map_or(0, |own| root[own + 1..].iter().product::<u64>() as i64));
                frame.target.strides.push(stride);
            }
        }
        frame
    }

    /// The space of one element of the root.
    pub fn point(position: u64) -> Self {
        let map = |offset| Map { offset, strides: Strides::new() };
        Self { shape: Shape::new(), column_axes: 0, root: map(position as i64), target: map(0) }
    }

    pub fn row_axes(&self) -> usize {
        self.shape.len() - self.column_axes
    }

    pub fn rows(&self) -> u64 {
        self.shape[..self.row_axes()].iter().product()
    }

    pub fn columns(&self) -> u64 {
        self.shape[self.row_axes()..].iter().product()
    }

    pub fn constant(&self) -> Map {
        Map { offset: 0, strides: smallvec::smallvec![0; self.shape.len()] }
    }

    /// The row-major position of each point.
    pub fn whole(&self) -> Map {
        Map { offset: 0, strides: Layout::contiguous(&self.shape).strides }
    }

    /// Whether there are columns, and the map does not vary along them.
    pub fn is_per_row(&self, map: &Map) -> bool {
        self.column_axes > 0 && map.strides[self.row_axes()..].iter().all(|&stride| stride == 0)
    }

    /// The axes along which a program would compute one element again and again.
    pub fn repeating_axes(&self, map: &Map) -> u32 {
        let axes = if self.is_per_row(map) { self.row_axes() } else { self.shape.len() };
        (0..axes).filter(|&axis| map.strides[axis] == 0).fold(0, |bits, axis| bits | 1 << axis)
    }

    /// The number of points along the axes whose bits are set.
    pub fn points(&self, axes: u32) -> u64 {
        self.shape.iter().enumerate().filter(|(axis, _)| axes >> axis & 1 == 1).map(|(_, length)| length).product()
    }

    /// Whether a program would compute each of `size` elements exactly once.
    pub fn covers(&self, map: &Map, size: u64) -> bool {
        self.repeating_axes(map) == 0 && size == self.rows() * if self.is_per_row(map) { 1 } else { self.columns() }
    }

    pub fn change(&mut self, change: Change) {
        let maps = [&mut self.root.strides, &mut self.target.strides];
        match change {
            Change::Split { axis, inner } => {
                self.column_axes += usize::from(axis >= self.shape.len() - self.column_axes);
                self.shape[axis] /= inner;
                self.shape.insert(axis + 1, inner);
                maps.into_iter().for_each(|strides| strides.insert(axis, strides[axis] * inner as i64));
            }
            Change::Extend(columns) => {
                self.column_axes = columns.len();
                self.shape.extend(columns);
                maps.into_iter().for_each(|strides| strides.resize(self.shape.len(), 0));
            }
            Change::Fold(axes) => {
                let mut order: SmallVec<[usize; 8]> = (0..self.shape.len()).collect();
                order.sort_by_key(|axis| axes >> axis & 1);
                self.column_axes = axes.count_ones() as usize;
                self.shape = order.iter().map(|&axis| self.shape[axis]).collect();
                maps.into_iter().for_each(|strides| *strides = order.iter().map(|&axis| strides[axis]).collect());
            }
        }
    }

    /// The map into the operand of a reduction, whose rows `map` gives.
    pub fn along_columns(&self, map: &Map) -> Map {
        let length = self.columns() as i64;
        let mut inner = Map { offset: map.offset * length, strides: map.strides.iter().map(|s| s * length).collect() };
        for axis in self.row_axes()..self.shape.len() {
            inner.strides[axis] = self.shape[axis + 1..].iter().product::<u64>() as i64;
        }
        inner
    }

    /// Follows `map` into a node of the layout's shape, and then the layout.
    ///
    /// Read as digits in the node's shape, each axis of the space must move one digit, and never carry. If one carries,
    /// this gives the split that mends it, where there is one.
    pub fn compose(&self, map: &Map, layout: &Layout) -> Result<Map, Option<Change>> {
        let mut digits = digits(layout);
        let mut composed = Map { offset: layout.offset as i64, strides: Strides::new() };
        for digit in &mut digits {
            let start = map.offset / digit.weight % digit.length;
            (digit.low, digit.high) = (start, start);
            composed.offset += start * digit.stride;
        }
        for (axis, (&length, &stride)) in self.shape.iter().zip(&map.strides).enumerate() {
            let Some(digit) = digits.iter_mut().rev().find(|digit| digit.weight <= stride.abs()) else {
                composed.strides.push(0);
                continue;
            };
            let (step, length) = (stride / digit.weight, length as i64);
            if stride % digit.weight != 0 {
                return Err(None);
            }
            if (length - 1) * step.abs() >= digit.length {
                let inner = digit.length / step.abs();
                let splits =
                    digit.length % step == 0 && inner > 1 && length % inner == 0 && self.shape.len() < MAX_AXES;
                return Err(splits.then_some(Change::Split { axis, inner: inner as u64 }));
            }
            *(if step < 0 { &mut digit.low } else { &mut digit.high }) += (length - 1) * step;
            composed.strides.push(step * digit.stride);
        }
        if digits.iter().all(|digit| digit.low >= 0 && digit.high < digit.length) { Ok(composed) } else { Err(None) }
    }
}

/// A run of axes that a layout steps through evenly.
struct Digit {
    length: i64,
    /// What one step adds to a row-major position, and to the layout's.
    weight: i64,
    stride: i64,
    /// The values that it takes.
    low: i64,
    high: i64,
}

/// Innermost first.
fn digits(layout: &Layout) -> SmallVec<[Digit; 4]> {
    let (mut digits, mut weight) = (SmallVec::<[Digit; 4]>::new(), 1);
    for (&length, &stride) in layout.shape.iter().zip(&layout.strides).rev().filter(|(length, _)| **length > 1) {
        match digits.last_mut() {
            Some(inner) if inner.stride * inner.length == stride => inner.length *= length as i64,
            _ => digits.push(Digit { length: length as i64, weight, stride, low: 0, high: 0 }),
        }
        weight *= length as i64;
    }
    digits
}

#[cfg(test)]
mod tests {
    use super::*;

    /// The position that a layout gives to each of its elements, in row-major order.
    fn places(shape: &[u64], strides: &[i64], offset: i64) -> Vec<i64> {
        shape.iter().zip(strides).fold(vec![offset], |places, (&length, &stride)| {
            places.iter().flat_map(|place| (0..length as i64).map(move |step| place + step * stride)).collect()
        })
    }

    #[test]
    fn composing_agrees_with_looking_up_twice() {
        let mut composed = 0;
        for order in [[0, 1, 2], [0, 2, 1], [1, 0, 2], [1, 2, 0], [2, 0, 1], [2, 1, 0]] {
            let inner = Layout::contiguous(&[2, 3, 4]).permuted(&order).unwrap();
            let table = places(&inner.shape, &inner.strides, 0);
            for (start, rows, columns) in
                (0..24).flat_map(|s| (2..5).flat_map(move |r| (2..13).map(move |c| (s, r, c))))
            {
                for strides in (-12..13).flat_map(|a| (-4..5).map(move |b| [a, b])) {
                    let outer = places(&[rows, columns], &strides, start);
                    if outer.iter().any(|place| !(0..24).contains(place)) {
                        continue;
                    }
                    let mut frame = Frame::new(&[], &Layout::contiguous(&[rows, columns]));
                    frame.root = Map { offset: start, strides: Strides::from_slice(&strides) };
                    let map = loop {
                        match frame.compose(&frame.root, &inner) {
                            Err(Some(change)) => frame.change(change),
                            outcome => break outcome.ok(),
                        }
                    };
                    let Some(map) = map else { continue };
                    let expected: Vec<i64> = outer.iter().map(|&place| table[place as usize]).collect();
                    assert_eq!(places(&frame.shape, &map.strides, map.offset), expected);
                    composed += 1;
                }
            }
        }
        assert!(composed > 10_000);
    }
}

//! How a warp's registers hold a matrix, as they do from compute capability 8.0 on.
//!
//! A matrix is cut into tiles of eight lines. Four lanes share a line, and each holds a run of its elements.

use crate::math::Element;

/// Which matrix of `d = a * b + c` a fragment is. `d` is laid out as `c` is.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Role {
    Left,
    Right,
    Sum,
}

#[derive(Clone, Copy, Debug)]
pub struct Layout {
    pub element: Element,
    pub rows: usize,
    pub columns: usize,
    /// Whether the lines are columns.
    by_columns: bool,
    /// How many tiles lie across the lines before the next ones along them.
    stacked: usize,
    run: usize,
}

impl Layout {
    /// None unless the matrix is made of whole tiles.
    pub fn new(role: Role, [m, n, k]: [usize; 3], element: Element) -> Option<Layout> {
        // The hardware computes this shape as its transpose.
        let is_turned = n == 32;
        let (rows, columns, by_columns) = match role {
            Role::Left => (m, k, false),
            Role::Right => (k, n, true),
            Role::Sum => (m, n, is_turned),
        };
        let (lines, length) = if by_columns { (columns, rows) } else { (rows, columns) };
        let stacked = if lines == 8 || (role == Role::Right && !is_turned) { 1 } else { 2 };
        let run = if role == Role::Sum { 2 } else { (32 / element.bits()).max(1) };
        let is_whole = lines.is_multiple_of(8 * stacked) && length.is_multiple_of(4 * run);
        is_whole.then_some(Layout { element, rows, columns, by_columns, stacked, run })
    }

    /// The elements that each lane holds.
    pub fn held(self) -> usize {
        self.rows * self.columns / 32
    }

    pub fn in_register(self) -> usize {
        (32 / self.element.bits()).max(1)
    }

    pub fn registers(self) -> usize {
        self.held() / self.in_register()
    }

    /// Whether the elements of a register are neighbours in memory that is in this order.
    pub fn runs_along(self, row_major: bool) -> bool {
        self.by_columns != row_major
    }

    /// The row and the column of one of a lane's elements.
    #[inline]
    pub fn place(self, lane: usize, index: usize) -> (usize, usize) {
        let along = if self.by_columns { self.rows } else { self.columns } / (4 * self.run);
        let (tile, within) = (index / self.run, index % self.run);
        let line = (tile / (self.stacked * along) * self.stacked + tile % self.stacked) * 8 + lane / 4;
        let position = (tile / self.stacked % along * 4 + lane % 4) * self.run + within;
        if self.by_columns { (position, line) } else { (line, position) }
    }
}

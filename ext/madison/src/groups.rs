//! Connected sets of rows, by union-find.

pub struct Groups {
    /// A row's parent is never after it, so each set's root is its first row.
    parents: Vec<u32>,
}

impl Groups {
    pub fn new(rows: usize) -> Self {
        Self { parents: (0..rows as u32).collect() }
    }

    pub fn join(&mut self, a: usize, b: usize) {
        let (a, b) = (self.root(a), self.root(b));
        self.parents[a.max(b)] = a.min(b) as u32;
    }

    pub(crate) fn root(&mut self, mut row: usize) -> usize {
        while self.parents[row] as usize != row {
            self.parents[row] = self.parents[self.parents[row] as usize];
            row = self.parents[row] as usize;
        }
        row
    }

    /// The sets of two or more.
    pub fn into_lists(mut self) -> Vec<Vec<u32>> {
        let rooted = (0..self.parents.len()).map(|row| (self.root(row) as u32, row as u32));
        let mut members: Vec<_> = rooted.filter(|(root, row)| root != row).collect();
        members.sort_unstable();
        let sets = members.chunk_by(|a, b| a.0 == b.0);
        sets.map(|set| std::iter::once(set[0].0).chain(set.iter().map(|&(_, row)| row)).collect()).collect()
    }
}

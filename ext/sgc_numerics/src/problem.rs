//! What a decomposition is given and what it gives, wherever it is computed.

/// Each works on `matrices`, and gives results in some parts of a [`Batch`]. All matrices are column-major.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Routine {
    /// Replaces the so many columns of `right` by the solutions.
    ///
    /// It fails at a pivot that is no larger than the rounding error of the sum that made it. That test does not depend
    /// on how rows and columns are scaled.
    Solve { sides: usize },
    /// Gives `values` whose product is the determinant.
    Determinant,
    /// Replaces a matrix of any shape and rank by L below its diagonal and U. Each of the `values` is the row, counted
    /// from 1, that was exchanged with its own.
    Lu,
    /// Replaces the lower triangle by its factor. It fails at the first minor that is not positive.
    Cholesky,
    /// Leaves R in the upper triangle, and gives Q in `left`.
    Qr(Vectors),
    /// Gives U in `left`, falling `values`, and the adjoint of V in `right`. No matrix is wider than it is tall.
    Svd(Vectors),
    /// As `Svd`, with V itself in `right`. Only a GPU has it, for some sizes, and it may fail where `Svd` would not.
    QuickSvd(Vectors),
    /// Gives the rising `values` of a Hermitian matrix's lower triangle, and replaces the matrix by the vectors.
    Eigh(Vectors),
    /// Gives complex `values`, and vectors in `left`. For a real matrix, two conjugate values are neighbours, and their
    /// columns hold the real and the imaginary part of the first one's vector.
    Eig(Vectors),
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Vectors {
    None,
    /// As many as there are values.
    Thin,
    Full,
}

/// No length is 0.
#[derive(Clone, Copy, Debug)]
pub struct Problem {
    pub routine: Routine,
    pub count: usize,
    pub rows: usize,
    pub columns: usize,
    pub is_complex: bool,
}

/// The parts of a problem, each with one entry for each matrix.
#[derive(Clone, Default)]
pub struct Batch<T, F = T> {
    pub matrices: T,
    pub left: T,
    pub right: T,
    pub values: T,
    /// 0, or the place of a failure counted from 1.
    pub failures: F,
}

impl Problem {
    /// The number of values, and the length of the diagonal.
    pub fn least(&self) -> usize {
        self.rows.min(self.columns)
    }

    /// The columns of `left`, which has as many rows as the matrix.
    pub fn left_columns(&self) -> usize {
        match self.routine {
            Routine::Qr(vectors) | Routine::Svd(vectors) | Routine::QuickSvd(vectors) | Routine::Eig(vectors) => {
                [0, self.least(), self.rows][vectors as usize]
            }
            _ => 0,
        }
    }

    /// The columns of `right`, which has as many rows as the matrix has columns.
    pub fn right_columns(&self) -> usize {
        match self.routine {
            Routine::Solve { sides } => sides,
            Routine::Svd(vectors) | Routine::QuickSvd(vectors) if vectors != Vectors::None => self.columns,
            _ => 0,
        }
    }

    /// How many `values` a matrix has, and whether they are complex.
    pub fn values(&self) -> (usize, bool) {
        match self.routine {
            Routine::Solve { .. } | Routine::Cholesky | Routine::Qr(_) => (0, false),
            Routine::Determinant => (self.least(), self.is_complex),
            Routine::Eig(_) => (self.least(), true),
            Routine::Lu | Routine::Svd(_) | Routine::QuickSvd(_) | Routine::Eigh(_) => (self.least(), false),
        }
    }

    /// Whether `matrices` holds a result at the end.
    pub fn replaces_matrices(&self) -> bool {
        let has_vectors = matches!(self.routine, Routine::Eigh(Vectors::Thin | Vectors::Full));
        has_vectors || matches!(self.routine, Routine::Lu | Routine::Cholesky | Routine::Qr(_))
    }

    /// The floats that one matrix has in each part.
    pub fn floats(&self) -> Batch<usize> {
        let (each, (values, are_complex)) = (1 + usize::from(self.is_complex), self.values());
        Batch {
            matrices: each * self.rows * self.columns,
            left: each * self.rows * self.left_columns(),
            right: each * self.columns * self.right_columns(),
            values: values * (1 + usize::from(are_complex)),
            failures: 1,
        }
    }
}

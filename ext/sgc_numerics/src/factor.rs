//! The decompositions of one matrix.

use bytemuck::{Pod, cast_slice_mut};
use faer::diag::Diag;
use faer::dyn_stack::{MemBuffer, MemStack, StackReq};
use faer::linalg::cholesky::llt::factor as llt;
use faer::linalg::evd::{self, ComputeEigenvectors};
use faer::linalg::householder;
use faer::linalg::lu::partial_pivoting as lu;
use faer::linalg::qr::no_pivoting::factor as qr;
use faer::linalg::svd::{self, ComputeSvdVectors};
use faer::traits::ComplexField;
use faer::{Conj, Mat, MatMut, Par, c64};

use crate::problem::{Batch, Problem, Routine, Vectors};

pub type Matrix<'a> = Batch<&'a mut [f64], &'a mut i32>;

trait Number: ComplexField<Real = f64> + Pod + std::ops::Neg<Output = Self> {
    fn parts(self) -> c64;
}

impl Number for f64 {
    fn parts(self) -> c64 {
        self.into()
    }
}

impl Number for c64 {
    fn parts(self) -> c64 {
        self
    }
}

pub fn run(problem: &Problem, matrix: Matrix<'_>, epsilon: f64, par: Par) {
    if problem.is_complex {
        run_as::<c64>(problem, matrix, epsilon, par)
    } else {
        run_as::<f64>(problem, matrix, epsilon, par)
    }
}

fn columns<T: Number>(floats: &mut [f64], rows: usize) -> MatMut<'_, T> {
    let elements = cast_slice_mut::<f64, T>(floats);
    let columns = elements.len() / rows;
    MatMut::from_column_major_slice_mut(elements, rows, columns)
}

fn with_stack<R>(room: StackReq, work: impl FnOnce(&mut MemStack) -> R) -> R {
    // A failed allocation would end the process, but this reaches the caller as an error.
    let Ok(mut buffer) = MemBuffer::try_new(room) else { std::panic::resume_unwind(Box::new("out of memory")) };
    work(MemStack::new(&mut buffer))
}

fn run_as<T: Number>(problem: &Problem, matrix: Matrix<'_>, epsilon: f64, par: Par) {
    let Batch { matrices, left, right, values, failures } = matrix;
    let rows = problem.rows;
    let failure = match problem.routine {
        Routine::Solve { .. } => solve::<T>(columns(matrices, rows), columns(right, rows), epsilon, par),
        Routine::Determinant => determinant::<T>(columns(matrices, rows), cast_slice_mut(values), par),
        Routine::Lu => triangulate::<T>(columns(matrices, rows), values, par),
        Routine::Cholesky => cholesky::<T>(columns(matrices, rows), par),
        Routine::Qr(_) => orthogonalise::<T>(columns(matrices, rows), columns(left, rows), par),
        Routine::Svd(vectors) => {
            let factors = [columns(left, rows), columns(right, problem.columns)];
            singular::<T>(columns(matrices, rows), vectors, factors, values, par)
        }
        Routine::QuickSvd(_) => Some(0),
        Routine::Eigh(vectors) => hermitian::<T>(columns(matrices, rows), vectors, values, par),
        Routine::Eig(_) if problem.is_complex => {
            complex_eigen(columns(matrices, rows), columns(left, rows), values, par)
        }
        Routine::Eig(_) => real_eigen(columns(matrices, rows), columns(left, rows), values, par),
    };
    *failures = failure.map_or(0, |place| place as i32 + 1);
}

/// The place of a failure, if there is one.
type Failure = Option<usize>;

/// Factors in place, and gives `then` the order of the rows and whether that is an odd permutation.
fn with_lu<T: Number>(
    mut a: MatMut<'_, T>,
    par: Par,
    then: impl FnOnce(MatMut<'_, T>, faer::perm::PermRef<'_, usize>, bool) -> Failure,
) -> Failure {
    let n = a.nrows();
    let (mut forward, mut backward) = (vec![0usize; n], vec![0usize; n]);
    let room = lu::factor::lu_in_place_scratch::<usize, T>(n, a.ncols(), par, Default::default());
    let (info, order) = with_stack(room, |stack| {
        lu::factor::lu_in_place(a.as_mut(), &mut forward, &mut backward, par, stack, Default::default())
    });
    then(a, order, info.transposition_count % 2 == 1)
}

fn solve<T: Number>(a: MatMut<'_, T>, sides: MatMut<'_, T>, epsilon: f64, par: Par) -> Failure {
    with_lu(a, par, |factors, order, _| {
        let (n, factors) = (factors.nrows(), factors.as_ref());
        let size = |row: usize, column: usize| factors[(row, column)].parts().l1_norm();
        // Taking the rows of L in bands keeps their lines in the cache.
        for band in (0..n).step_by(8).map(|first| first..n.min(first + 8)) {
            let mut sums = [0.0; 8];
            for j in 0..band.end {
                band.clone().filter(|&k| k > j).for_each(|k| sums[k % 8] += size(k, j) * size(j, k));
            }
            if let Some(weak) = band.into_iter().find(|&k| size(k, k) <= epsilon * sums[k % 8]) {
                return Some(weak);
            }
        }
        with_stack(lu::solve::solve_in_place_scratch::<usize, T>(n, sides.ncols(), par), |stack| {
            lu::solve::solve_in_place_with_conj(factors, factors, order, Conj::No, sides, par, stack);
        });
        None
    })
}

fn determinant<T: Number>(a: MatMut<'_, T>, pivots: &mut [T], par: Par) -> Failure {
    with_lu(a, par, |factors, _, is_odd| {
        // What follows a pivot of zero has been divided by it.
        let usable = (0..pivots.len()).take_while(|&k| factors[(k, k)].parts() != c64::ZERO);
        usable.for_each(|k| pivots[k] = if k == 0 && is_odd { -factors[(k, k)] } else { factors[(k, k)] });
        None
    })
}

fn triangulate<T: Number>(mut a: MatMut<'_, T>, swaps: &mut [f64], par: Par) -> Failure {
    let original = a.to_owned();
    let zero_pivot = with_lu(a.as_mut(), par, |factors, order, _| {
        let mut rows = Vec::from_iter(0..factors.nrows());
        let mut places = rows.clone();
        for (k, (swap, &wanted)) in swaps.iter_mut().zip(order.arrays().0).enumerate() {
            let place = places[wanted];
            places[rows[k]] = place;
            rows.swap(k, place);
            *swap = (place + 1) as f64;
        }
        (0..swaps.len()).find(|&k| factors[(k, k)].parts() == c64::ZERO)
    });
    if zero_pivot.is_some() {
        a.copy_from(original);
        triangulate_singular(a, swaps);
    }
    None
}

/// A column at a time, passing over those that have no pivot. faer divides by such a zero.
fn triangulate_singular<T: Number>(mut a: MatMut<'_, T>, swaps: &mut [f64]) {
    use faer::traits::math_utils::{mul, recip, sub};

    for (k, swap) in swaps.iter_mut().enumerate() {
        let size = |row: usize| a[(row, k)].parts().l1_norm();
        let pivot = (k..a.nrows()).fold(k, |best, row| if size(row) > size(best) { row } else { best });
        *swap = (pivot + 1) as f64;
        if size(pivot) == 0.0 {
            continue;
        }
        faer::perm::swap_rows_idx(a.as_mut(), k, pivot);
        let inverse = recip(&a[(k, k)]);
        (k + 1..a.nrows()).for_each(|row| a[(row, k)] = mul(&a[(row, k)], &inverse));
        for column in k + 1..a.ncols() {
            for row in k + 1..a.nrows() {
                a[(row, column)] = sub(&a[(row, column)], &mul(&a[(row, k)], &a[(k, column)]));
            }
        }
    }
}

fn cholesky<T: Number>(a: MatMut<'_, T>, par: Par) -> Failure {
    let room = llt::cholesky_in_place_scratch::<T>(a.nrows(), par, Default::default());
    let factored =
        with_stack(room, |stack| llt::cholesky_in_place(a, Default::default(), par, stack, Default::default()));
    factored.err().map(|llt::LltError::NonPositivePivot { index }| index)
}

fn orthogonalise<T: Number>(mut a: MatMut<'_, T>, mut q: MatMut<'_, T>, par: Par) -> Failure {
    let (m, n) = a.shape();
    let block = qr::recommended_block_size::<T>(m, n);
    let mut coefficients = Mat::<T>::zeros(block, m.min(n));
    with_stack(qr::qr_in_place_scratch::<T>(m, n, block, par, Default::default()), |stack| {
        qr::qr_in_place(a.as_mut(), coefficients.as_mut(), par, stack, Default::default());
    });
    if q.ncols() > 0 {
        q.as_mut().diagonal_mut().fill(faer::traits::math_utils::one());
        let room = householder::apply_block_householder_sequence_on_the_left_in_place_scratch::<T>(m, block, q.ncols());
        with_stack(room, |stack| {
            let (basis, coefficients) = (a.as_ref().subcols(0, m.min(n)), coefficients.as_ref());
            householder::apply_block_householder_sequence_on_the_left_in_place_with_conj(
                basis,
                coefficients,
                Conj::No,
                q,
                par,
                stack,
            );
        });
    }
    None
}

fn real_parts<T: Number>(diagonal: &Diag<T>, values: &mut [f64]) {
    values.iter_mut().enumerate().for_each(|(k, value)| *value = diagonal[k].parts().re);
}

fn singular<T: Number>(
    a: MatMut<'_, T>,
    vectors: Vectors,
    [u, mut adjoint]: [MatMut<'_, T>; 2],
    values: &mut [f64],
    par: Par,
) -> Failure {
    let (m, n) = a.shape();
    let wanted = [ComputeSvdVectors::No, ComputeSvdVectors::Thin, ComputeSvdVectors::Full][vectors as usize];
    let (mut s, mut v) = (Diag::<T>::zeros(n), Mat::<T>::zeros(n, adjoint.ncols()));
    let (u, v_if_any) = if vectors == Vectors::None { (None, None) } else { (Some(u), Some(v.as_mut())) };
    let outcome = with_stack(svd::svd_scratch::<T>(m, n, wanted, wanted, par, Default::default()), |stack| {
        svd::svd(a.as_ref(), s.as_mut(), u, v_if_any, par, stack, Default::default())
    });
    real_parts(&s, values);
    if vectors != Vectors::None {
        adjoint.copy_from(v.adjoint());
    }
    outcome.err().map(|_| 0)
}

fn eigenvectors(wanted: bool) -> ComputeEigenvectors {
    if wanted { ComputeEigenvectors::Yes } else { ComputeEigenvectors::No }
}

fn hermitian<T: Number>(mut a: MatMut<'_, T>, vectors: Vectors, values: &mut [f64], par: Par) -> Failure {
    let (n, wanted) = (a.nrows(), vectors != Vectors::None);
    let (mut s, mut u) = (Diag::<T>::zeros(n), Mat::<T>::zeros(n, if wanted { n } else { 0 }));
    let outcome =
        with_stack(evd::self_adjoint_evd_scratch::<T>(n, eigenvectors(wanted), par, Default::default()), |stack| {
            evd::self_adjoint_evd(a.as_ref(), s.as_mut(), wanted.then(|| u.as_mut()), par, stack, Default::default())
        });
    real_parts(&s, values);
    if wanted {
        a.copy_from(&u);
    }
    outcome.err().map(|_| 0)
}

fn real_eigen(a: MatMut<'_, f64>, vectors: MatMut<'_, f64>, values: &mut [f64], par: Par) -> Failure {
    let (n, wanted) = (a.nrows(), vectors.ncols() > 0);
    let (mut real, mut imaginary) = (Diag::zeros(n), Diag::zeros(n));
    let room = evd::evd_scratch::<f64>(n, ComputeEigenvectors::No, eigenvectors(wanted), par, Default::default());
    let outcome = with_stack(room, |stack| {
        let right = wanted.then_some(vectors);
        evd::evd_real(a.as_ref(), real.as_mut(), imaginary.as_mut(), None, right, par, stack, Default::default())
    });
    values.chunks_exact_mut(2).enumerate().for_each(|(k, value)| value.copy_from_slice(&[real[k], imaginary[k]]));
    outcome.err().map(|_| 0)
}

fn complex_eigen(a: MatMut<'_, c64>, vectors: MatMut<'_, c64>, values: &mut [f64], par: Par) -> Failure {
    let (n, wanted) = (a.nrows(), vectors.ncols() > 0);
    let s = faer::ColMut::from_slice_mut(cast_slice_mut(values)).as_diagonal_mut();
    let room = evd::evd_scratch::<c64>(n, ComputeEigenvectors::No, eigenvectors(wanted), par, Default::default());
    let outcome = with_stack(room, |stack| {
        evd::evd_cplx(a.as_ref(), s, None, wanted.then_some(vectors), par, stack, Default::default())
    });
    outcome.err().map(|_| 0)
}

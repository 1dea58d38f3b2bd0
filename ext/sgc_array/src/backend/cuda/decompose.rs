//! Decompositions, in terms of cuSOLVER's routines.

#![allow(unsafe_code)]

use sgc_cuda::libraries::{Library, say_once};
use sgc_cuda::profile::Label;
use sgc_cuda::{Args, DType, Error, Result, Span, Stream, status};
use sgc_numerics::{Batch, Problem, Routine, Vectors};

use super::cublas::Blas;
use super::cusolver::{Session, Solver};
use super::names::{THREADS, stored};
use super::shipped::{self, grid};
use super::vendor::{Vendor, address_of, data_type, letter};
use crate::view::View;

const LOWER: u64 = 0;
const AS_IT_IS: u64 = 0;
/// Up to this many rows, a batch is factored sooner in one call than a matrix at a time.
const SMALL: usize = 256;
/// The most rows that Jacobi's method takes in a batch, and the fewest columns that are worth the polar method.
const JACOBI_ROWS: usize = 32;
const POLAR_COLUMNS: usize = 64;

pub fn is_served(stream: &Stream, problem: &Problem) -> Result<bool> {
    let floats = problem.floats();
    let largest = floats.matrices.max(floats.left).max(floats.right).max(problem.count);
    if !stream.context().is_gpu() || i32::try_from(largest).is_err() {
        return Ok(false);
    }
    let solver = Solver::of(stream.context())?;
    match (&solver, problem.routine) {
        (None, Routine::QuickSvd(_)) => Ok(false),
        (None, _) => say_once(Library::Cusolver, "SGC::Linalg runs on the host").map(|()| false),
        (Some(solver), Routine::Eig(_)) if !solver.has("Xgeev") => {
            say_once(Library::Cusolver, "SGC::Linalg.eig runs on the host").map(|()| false)
        }
        (_, Routine::QuickSvd(vectors)) if problem.rows <= JACOBI_ROWS => Ok(vectors == Vectors::Full),
        (_, Routine::QuickSvd(vectors)) => Ok(vectors != Vectors::None && problem.columns >= POLAR_COLUMNS),
        _ => Ok(true),
    }
}

pub fn decompose(stream: &Stream, problem: &Problem, batch: &Batch<View>) -> Result<()> {
    let solver = Solver::of(stream.context())?.ok_or_else(|| Error::cuda(status::NOT_FOUND, "there is no cuSOLVER"))?;
    stream.memset(&batch.failures.span()?, 0, 4)?;
    let name =
        || format!("cusolver_{:?}", problem.routine).split(['(', ' ']).take(1).collect::<String>().to_lowercase();
    let label = || Label { name: name().into(), source: None };
    stream.profiled(label, || {
        solver.session(stream, batch.matrices.dtype, |session| {
            let Batch { matrices, left, right, values, failures } = batch;
            session.uses.extend([matrices, left, right, values, failures].map(|view| view.allocation.clone()));
            let (m, n, count) = (problem.rows as u64, problem.columns as u64, problem.count as u64);
            let mut work = Work { session, problem, batch, m, n, count };
            match problem.routine {
                Routine::Solve { .. } | Routine::Determinant => work.lu(),
                Routine::Lu => work.triangulate(),
                Routine::Cholesky => work.cholesky(),
                Routine::Qr(_) => work.qr(),
                Routine::Svd(vectors) => work.svd(vectors),
                Routine::QuickSvd(_) if problem.rows <= JACOBI_ROWS => work.jacobi_svd(),
                Routine::QuickSvd(vectors) => work.polar_svd(vectors),
                Routine::Eigh(vectors) => work.eigh(u64::from(vectors != Vectors::None)),
                Routine::Eig(vectors) => work.eig(u64::from(vectors != Vectors::None)),
            }
        })
    })
}

/// Each `unsafe` block below is sound for one reason: its arguments are those of cusolverDn.h or cublas_api.h, every
/// length fits in an `int`, and the session holds each view, which has the size that the problem gives it.
struct Work<'a, 'b> {
    session: &'a mut Session<'b>,
    problem: &'a Problem,
    batch: &'a Batch<View>,
    m: u64,
    n: u64,
    count: u64,
}

impl Work<'_, '_> {
    /// The addresses of one matrix's parts.
    fn at(&self, matrix: u64) -> Batch<u64> {
        let at = |view: &View| view.address() + matrix * (view.allocation.len() / self.count);
        let Batch { matrices, left, right, values, failures } = self.batch;
        Batch { matrices: at(matrices), left: at(left), right: at(right), values: at(values), failures: at(failures) }
    }

    fn all(&self) -> impl Iterator<Item = Batch<u64>> {
        (0..self.count).map(|matrix| self.at(matrix))
    }

    fn is_small_batch(&self) -> bool {
        self.count > 1 && self.problem.rows <= SMALL
    }

    /// The address of a list of the addresses of one part.
    fn list(&mut self, part: fn(Batch<u64>) -> u64) -> Result<u64> {
        let (first, stream) = (part(self.at(0)), self.session.stream);
        let step = part(self.at(1)) - first;
        let addresses: Vec<u64> = (0..self.count).map(|matrix| first + matrix * step).collect();
        let list = View::allocate(stream.context(), &[self.count], DType::UInt64)?;
        stream.upload(&list.span()?, bytemuck::cast_slice(&addresses))?;
        self.session.uses.push(list.allocation.clone());
        Ok(list.address())
    }

    fn lu(&mut self) -> Result<()> {
        let (n, count, stream, first) = (self.n, self.count, self.session.stream, self.at(0));
        let (sides, letter) = (self.problem.right_columns() as u64, letter(self.session.dtype));
        let swaps = self.session.scratch(4 * n * count)?;
        if let Some(blas) = self.is_small_batch().then(|| Blas::of(stream.context())).transpose()?.flatten() {
            let (a, b, mut refused) = (self.list(|at| at.matrices)?, self.list(|at| at.right)?, 0u32);
            let uses: Vec<_> = self.session.uses.iter().collect();
            // SAFETY: see the type.
            unsafe {
                blas.queue(
                    stream,
                    &format!("cublas{letter}getrfBatched"),
                    &uses,
                    &[n, a, n, swaps, first.failures, count],
                )?;
                if sides > 0 {
                    let arguments = [AS_IT_IS, n, sides, a, n, swaps, b, n, address_of(&mut refused), count];
                    blas.queue(stream, &format!("cublas{letter}getrsBatched"), &uses, &arguments)?;
                }
            }
            return self.read_pivots(swaps);
        }
        let (factor, solve, refused) = (format!("{letter}getrf"), format!("{letter}getrs"), self.session.scratch(4)?);
        // SAFETY: see the type.
        unsafe {
            let [work, _] = self.session.workspace(&factor, &[n, n, first.matrices, n], &[])?;
            for (at, swaps) in self.all().zip((swaps..).step_by(4 * n as usize)) {
                self.session.call(&factor, &[n, n, at.matrices, n, work, swaps, at.failures])?;
                if sides > 0 {
                    self.session.call(&solve, &[AS_IT_IS, n, sides, at.matrices, n, swaps, at.right, n, refused])?;
                }
            }
        }
        self.read_pivots(swaps)
    }

    fn read_pivots(&self, swaps: u64) -> Result<()> {
        let (stream, dtype, pivots) = (self.session.stream, self.session.dtype, self.n * self.count);
        let kernel = shipped::kernel(stream.context(), &format!("pivots_{}", stored(dtype.part())), "array_pivots")?;
        let (mut args, first) = (Args::new(), self.at(0));
        let signed = if self.problem.routine == Routine::Determinant { first.values } else { 0 };
        args.scalar(first.matrices).scalar(swaps).scalar(first.failures).scalar(signed).scalar(self.n).scalar(pivots);
        args.scalar(1 + u32::from(dtype.is_complex()));
        self.session.uses.iter().for_each(|memory| _ = args.hold(memory));
        stream.launch(&kernel, grid(pivots.div_ceil(THREADS / 32))?, &args)
    }

    /// Its `values` are int32. A pivot of zero is no failure here, though cuSOLVER reports it.
    fn triangulate(&mut self) -> Result<()> {
        let (m, n, routine) = (self.m, self.n, self.session.typed("getrf", "getrf"));
        let singular = self.session.scratch(4)?;
        // SAFETY: see the type.
        unsafe {
            let [work, _] = self.session.workspace(&routine, &[m, n, self.at(0).matrices, m], &[])?;
            self.all()
                .try_for_each(|at| self.session.call(&routine, &[m, n, at.matrices, m, work, at.values, singular]))
        }
    }

    fn cholesky(&mut self) -> Result<()> {
        let (n, first, routine) = (self.n, self.at(0), self.session.typed("potrf", "potrf"));
        // SAFETY: see the type.
        unsafe {
            if self.is_small_batch() {
                let list = self.list(|at| at.matrices)?;
                return self.session.call(&(routine + "Batched"), &[LOWER, n, list, n, first.failures, self.count]);
            }
            let [work, length] = self.session.workspace(&routine, &[LOWER, n, first.matrices, n], &[])?;
            self.all()
                .try_for_each(|at| self.session.call(&routine, &[LOWER, n, at.matrices, n, work, length, at.failures]))
        }
    }

    fn qr(&mut self) -> Result<()> {
        let (m, n, k, wide) = (self.m, self.n, self.problem.least() as u64, self.problem.left_columns() as u64);
        let (factor, expand) = (self.session.typed("geqrf", "geqrf"), self.session.typed("orgqr", "ungqr"));
        let (first, size) = (self.at(0), self.session.dtype.size() as u64);
        let scales = self.session.scratch(k * size)?;
        // SAFETY: see the type.
        unsafe {
            let [work, length] = self.session.workspace(&factor, &[m, n, first.matrices, m], &[])?;
            let more = (wide > 0).then(|| self.session.workspace(&expand, &[m, wide, k, first.left, m, scales], &[]));
            let more = more.transpose()?;
            for at in self.all() {
                self.session.call(&factor, &[m, n, at.matrices, m, scales, work, length, at.failures])?;
                let Some([work, length]) = more else { continue };
                let reflectors =
                    |view: &View, at: u64| Span::device(&view.allocation, at - view.address(), m * k * size);
                let (to, from) =
                    (reflectors(&self.batch.left, at.left)?, reflectors(&self.batch.matrices, at.matrices)?);
                self.session.stream.copy(&to, &from)?;
                self.session.call(&expand, &[m, wide, k, at.left, m, scales, work, length, at.failures])?;
            }
        }
        Ok(())
    }

    fn svd(&mut self, vectors: Vectors) -> Result<()> {
        let (m, n, routine) = (self.m, self.n, self.session.typed("gesvd", "gesvd"));
        let job = u64::from(b"NSA"[vectors as usize]);
        // SAFETY: see the type.
        unsafe {
            let [work, length] = self.session.workspace(&routine, &[m, n], &[])?;
            self.all().try_for_each(|at| {
                let Batch { matrices, left, right, values, failures } = at;
                self.session.call(
                    &routine,
                    &[job, job, m, n, matrices, m, values, left, m, right, n, work, length, 0, failures],
                )
            })
        }
    }

    fn jacobi_svd(&mut self) -> Result<()> {
        let (m, n, at, routine) = (self.m, self.n, self.at(0), self.session.typed("gesvdjBatched", "gesvdjBatched"));
        let (before, after) = (
            [1, m, n, at.matrices, m, at.values, at.left, m, at.right, n],
            [self.session.handles.jacobi_options, self.count],
        );
        // SAFETY: see the type.
        unsafe {
            let work = self.session.workspace(&routine, &before, &after)?;
            self.session.call(&routine, &[&before[..], &work, &[at.failures], &after].concat())
        }
    }

    /// It disturbs a matrix that is nearly singular, which then counts as a failure.
    fn polar_svd(&mut self, vectors: Vectors) -> Result<()> {
        let ([element, real, _], m, n, options) = (self.data_types(), self.m, self.n, self.session.handles.options);
        let thin = u64::from(vectors == Vectors::Thin);
        let arguments = |at: &Batch<u64>| {
            [
                options,
                1,
                thin,
                m,
                n,
                element,
                at.matrices,
                m,
                real,
                at.values,
                element,
                at.left,
                m,
                element,
                at.right,
                n,
                element,
            ]
        };
        // SAFETY: see the type.
        unsafe {
            let first = arguments(&self.at(0));
            let (work, _on_host) = self.session.workspaces("Xgesvdp", &first, &[])?;
            for at in self.all() {
                let mut disturbance = 0f64;
                let last = [at.failures, address_of(&mut disturbance)];
                self.session.call("Xgesvdp", &[&arguments(&at)[..], &work, &last].concat())?;
                if disturbance != 0.0 {
                    return self.session.stream.memset(&self.batch.failures.span()?, 1, 4);
                }
            }
        }
        Ok(())
    }

    fn eigh(&mut self, job: u64) -> Result<()> {
        let ([element, real, _], n, first) = (self.data_types(), self.n, self.at(0));
        // SAFETY: see the type.
        unsafe {
            if self.is_small_batch() && self.session.has("XsyevBatched") {
                let options = self.session.handles.options;
                let before = [options, job, LOWER, n, element, first.matrices, n, real, first.values, element];
                let (work, _on_host) = self.session.workspaces("XsyevBatched", &before, &[self.count])?;
                return self
                    .session
                    .call("XsyevBatched", &[&before[..], &work, &[first.failures, self.count]].concat());
            }
            let routine = self.session.typed("syevd", "heevd");
            let [work, length] =
                self.session.workspace(&routine, &[job, LOWER, n, first.matrices, n, first.values], &[])?;
            self.all().try_for_each(|at| {
                self.session.call(&routine, &[job, LOWER, n, at.matrices, n, at.values, work, length, at.failures])
            })
        }
    }

    fn eig(&mut self, job: u64) -> Result<()> {
        let ([element, _, complex], n, options) = (self.data_types(), self.n, self.session.handles.options);
        let arguments = |at: &Batch<u64>| {
            [
                options,
                0,
                job,
                n,
                element,
                at.matrices,
                n,
                complex,
                at.values,
                element,
                0,
                1,
                element,
                at.left,
                n,
                element,
            ]
        };
        // SAFETY: see the type.
        unsafe {
            let first = arguments(&self.at(0));
            let (work, _on_host) = self.session.workspaces("Xgeev", &first, &[])?;
            self.all()
                .try_for_each(|at| self.session.call("Xgeev", &[&arguments(&at)[..], &work, &[at.failures]].concat()))
        }
    }

    /// Of an element, and of a real and a complex number of its precision.
    fn data_types(&self) -> [u64; 3] {
        let dtype = self.session.dtype;
        [dtype, dtype.part(), dtype.as_complex()].map(|dtype| data_type(dtype).unwrap_or_default())
    }
}

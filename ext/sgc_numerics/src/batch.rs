//! Sharing a batch of decompositions among threads.

use std::panic::{AssertUnwindSafe, catch_unwind};
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering::Relaxed};
use std::sync::mpsc::{Receiver, channel};

use faer::Par;
use rayon::prelude::*;

use crate::factor::{self, Matrix};
use crate::problem::{Batch, Problem};

/// A complex number is two floats.
type Floats = Batch<Vec<f64>, Vec<i32>>;

/// A matrix with fewer columns than this is not worth several threads.
const WIDE: usize = 128;

pub struct Workers(rayon::ThreadPool);

impl Problem {
    /// Whether it ends within a few milliseconds.
    pub fn is_brief(&self) -> bool {
        let widest = self.rows.max(self.columns).max(self.left_columns()).max(self.right_columns());
        let each = widest.saturating_mul(self.least().max(8).pow(2)).saturating_add(self.floats().left);
        self.count.saturating_mul(each) <= 1 << 18
    }

    /// Works on the calling thread. `epsilon` is the precision that the elements had.
    pub fn solve(&self, batch: &mut Floats, epsilon: f64) {
        self.matrices(batch).for_each(|matrix| factor::run(self, matrix, epsilon, Par::Seq));
    }

    fn matrices<'a>(&self, batch: &'a mut Floats) -> impl Iterator<Item = Matrix<'a>> + use<'a> {
        fn each<'a>(floats: &'a mut [f64], length: usize) -> impl FnMut() -> &'a mut [f64] {
            let mut chunks = floats.chunks_mut(length.max(1));
            move || chunks.next().unwrap_or_default()
        }

        let floats = self.floats();
        let (mut matrices, mut left) = (each(&mut batch.matrices, floats.matrices), each(&mut batch.left, floats.left));
        let (mut right, mut values) = (each(&mut batch.right, floats.right), each(&mut batch.values, floats.values));
        let matrix =
            move |failures| Batch { matrices: matrices(), left: left(), right: right(), values: values(), failures };
        batch.failures.iter_mut().map(matrix)
    }
}

impl Workers {
    pub fn start(threads: usize) -> Option<Self> {
        let builder = rayon::ThreadPoolBuilder::new().num_threads(threads).thread_name(|_| "sgc-linalg".into());
        builder.stack_size(16 << 20).build().ok().map(Self)
    }

    /// As [`Problem::solve`], in the background. Once `abandoned` is set, no further matrix is begun. Nothing is sent
    /// if memory runs out.
    pub fn solve(
        &self,
        problem: Problem,
        mut batch: Floats,
        epsilon: f64,
        abandoned: Arc<AtomicBool>,
    ) -> Receiver<Floats> {
        let (threads, (sender, receiver)) = (self.0.current_num_threads(), channel());
        let is_shared = threads > 1 && problem.count < threads && problem.least() >= WIDE;
        self.0.spawn(move || {
            let run = |matrix: Matrix<'_>, par| {
                if !abandoned.load(Relaxed) {
                    factor::run(&problem, matrix, epsilon, par);
                }
            };
            let outcome = catch_unwind(AssertUnwindSafe(|| {
                let matrices = problem.matrices(&mut batch);
                if is_shared {
                    matrices.for_each(|matrix| run(matrix, Par::rayon(threads)));
                } else {
                    matrices.collect::<Vec<_>>().into_par_iter().for_each(|matrix| run(matrix, Par::Seq));
                }
            }));
            if outcome.is_ok() {
                _ = sender.send(batch);
            }
        });
        receiver
    }
}

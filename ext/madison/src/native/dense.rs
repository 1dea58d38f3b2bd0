//! Finds the hits of a block of dense queries.
//!
//! Unit vectors are multiplied in single precision, a block of rows at a time. Only a row whose product comes within
//! the error of that of the query's floor is scored.

use std::ops::Range;

use super::best::Best;
use crate::rows::Row;
use crate::task::{Exclusion, Task};
use crate::{Metric, Neighbors, Result, Rows, dense};

/// The most queries that are multiplied together.
pub(super) const QUERIES: usize = 1024;
/// Rows that are multiplied by them at a time.
const ROWS: usize = 256;
/// With so few queries, copying the rows costs more than scoring them all.
const FEW: usize = 3;

pub(super) fn find(task: &Task<'_>, numbers: Range<usize>, found: &mut Neighbors) -> Result<()> {
    let (corpus, dimensions) = (task.corpus, task.corpus.columns);
    let mut bests: Vec<Best<'_>> = numbers.clone().map(|number| Best::new(task, number)).collect();
    let (mut queries, mut units, mut products) = (Vec::new(), Vec::new(), Vec::new());
    bests.iter().for_each(|best| push_unit(&mut queries, task.queries, &best.query, 1.0));
    // Each component is rounded up to three times, and each term of the sum once, by at most 2^-24 of a unit vector's.
    let error = (dimensions + 8) as f32 * f32::EPSILON;
    let score = |best: &mut Best<'_>, row: usize| {
        if !task.excludes(best.number, row) && best.query.fields != 0 {
            best.offer(row, dense::dot(task.queries.values_of(&best.query), corpus.values_of(&corpus.rows[row])));
        }
    };

    let first = if task.exclusion == Exclusion::UpToItself { numbers.start } else { 0 };
    let mut rows = (first..corpus.len()).filter(|&row| !task.thinning.omits(row)).peekable();
    while rows.peek().is_some() {
        task.control.check()?;
        let block: Vec<usize> = rows.by_ref().take(ROWS).collect();
        if bests.len() <= FEW {
            block.iter().for_each(|&row| bests.iter_mut().for_each(|best| score(best, row)));
            continue;
        }
        units.clear();
        for row in block.iter().map(|&row| &corpus.rows[row]) {
            push_unit(&mut units, corpus, row, if task.scoring.metric == Metric::Cosine { 1.0 } else { row.reach });
        }
        multiply(&queries, &units, dimensions, &mut products);
        for (best, products) in bests.iter_mut().zip(products.chunks(block.len())) {
            for (products, rows) in products.chunks(32).zip(block.chunks(32)) {
                let mark = best.least_cosine - error;
                if products.iter().fold(false, |any, &product| any | (product >= mark)) {
                    for (&product, &row) in products.iter().zip(rows) {
                        if product >= best.least_cosine - error {
                            score(best, row);
                        }
                    }
                }
            }
        }
    }
    bests.into_iter().try_for_each(|best| found.push(&best.into_hits()))
}

fn push_unit(units: &mut Vec<f32>, rows: &Rows, row: &Row, reach: f32) {
    let factor = row.inverse_norm as f32 * reach;
    units.extend(rows.values_of(row).iter().map(|value| value * factor));
}

/// Leaves in `products` a row for each of `left`'s, with its product with each of `right`'s.
#[allow(unsafe_code)]
fn multiply(left: &[f32], right: &[f32], dimensions: usize, products: &mut Vec<f32>) {
    let (rows, columns, pitch) = (left.len() / dimensions, right.len() / dimensions, dimensions as isize);
    products.resize(rows * columns, 0.0);
    let (to, left, right) = (products.as_mut_ptr(), left.as_ptr(), right.as_ptr());
    // SAFETY: the sizes and strides are those of the three slices.
    unsafe {
        gemm::gemm(
            rows,
            columns,
            dimensions,
            to,
            1,
            columns as isize,
            false,
            left,
            1,
            pitch,
            right,
            pitch,
            1,
            0.0,
            1.0,
            false,
            false,
            false,
            gemm::Parallelism::None,
        );
    }
}

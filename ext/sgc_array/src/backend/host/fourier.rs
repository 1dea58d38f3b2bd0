//! Fourier transforms: a stage for each axis, from the last back. All but the first work on the output in place.

use std::sync::Arc;

use sgc_cuda::sync::Lock;
use sgc_cuda::{Result, host};
use sgc_numerics::{Direction, LinePlan};

use super::job::{Cut, ITEM_COST, Job, Memory, Stage};
use crate::backend::interface::Transform;

const INPUT: usize = 0;
const OUTPUT: usize = 1;

const MOST_PLANS: usize = 32;
/// Lines that lie side by side are taken this many bytes at a time.
const BAND_BYTES: usize = 128;

type Key = (Direction, usize, bool);

/// The most recently used is last.
static PLANS: Lock<Vec<(Key, Arc<dyn LinePlan>)>> = Lock::new(Vec::new());

fn plan(key: Key) -> Result<Arc<dyn LinePlan>> {
    let mut plans = PLANS.lock();
    let known = plans.iter().position(|(other, _)| *other == key).map(|place| plans.remove(place).1);
    drop(plans);
    let plan = known.map_or_else(|| host::blocking(|| sgc_numerics::plan(key.0, key.1, key.2)), Ok)?;
    let mut plans = PLANS.lock();
    if plans.len() >= MOST_PLANS {
        plans.remove(0);
    }
    plans.push((key, plan.clone()));
    Ok(plan)
}

/// Its operands are the input and the output.
pub struct Fourier(Vec<Axis>);

/// The middle axis of `[outer, length, inner]`.
struct Axis {
    plan: Arc<dyn LinePlan>,
    length: usize,
    outer: Cut,
    inner: Cut,
    /// The bytes of one complex element.
    element: usize,
    /// The bytes of a line that is read and of one that is written, if lines follow one another.
    lines: Option<[usize; 2]>,
}

fn cost(length: usize) -> usize {
    10 + length * (1 + length.ilog2() as usize) / 3
}

impl Fourier {
    pub fn new(transform: &Transform) -> Result<Self> {
        let element = if transform.is_double { 16 } else { 8 };
        let (mut direction, mut inner, mut axes) = (transform.direction, transform.inner as usize, Vec::new());
        for (axis, &length) in transform.lengths.iter().enumerate().rev() {
            let outer = (transform.outer * transform.lengths[..axis].iter().product::<u64>()) as usize;
            let (length, half) = (length as usize, length as usize / 2 + 1);
            let bytes = match direction {
                Direction::FromReal => [length * element / 2, half * element],
                Direction::ToReal => [half * element, length * element / 2],
                _ => [length * element; 2],
            };
            let lines = (inner == 1 && axes.is_empty()).then_some(bytes);
            axes.push(Axis {
                plan: plan((direction, length, transform.is_double))?,
                outer: Cut::new(outer, 2 * ITEM_COST / (cost(length) * inner)),
                inner: Cut::new(inner, BAND_BYTES / element),
                length,
                element,
                lines,
            });
            inner *= bytes[1] / element;
            direction = if direction == Direction::FromReal { Direction::Forward } else { direction };
        }
        Ok(Self(axes))
    }
}

impl Job for Fourier {
    fn stage(&self, number: usize) -> Option<Stage> {
        let Axis { length, outer, inner, .. } = self.0.get(number)?;
        Some(Stage { items: outer.count() * inner.count(), cost: outer.size * inner.size * cost(*length) })
    }

    unsafe fn run(&self, memory: Memory<'_>, stage: usize, item: usize) {
        let Axis { ref plan, length, outer, inner, element, lines } = self.0[stage];
        let (slabs, band) = (outer.run(item / inner.count()), inner.run(item % inner.count()));
        let (from, to) = (memory.at::<u8>(if stage == 0 { INPUT } else { OUTPUT }), memory.at::<u8>(OUTPUT));
        if let Some([read, written]) = lines {
            // SAFETY: the lines are within the input and the output, which are apart, and are this item's.
            unsafe {
                let input = std::slice::from_raw_parts(from.add(slabs.start * read), slabs.len() * read);
                plan.lines(input, std::slice::from_raw_parts_mut(to.add(slabs.start * written), slabs.len() * written));
            }
            return;
        }
        for slab in slabs {
            plan.columns(band.len(), &mut |place, is_done, elements| {
                let first = ((slab * length + place) * inner.length + band.start) * element;
                // SAFETY: the band is within both sides, and is this item's. The elements are as many as it has.
                unsafe {
                    match is_done {
                        true => to.add(first).copy_from_nonoverlapping(elements.as_ptr(), elements.len()),
                        false => from.add(first).copy_to_nonoverlapping(elements.as_mut_ptr(), elements.len()),
                    }
                }
            });
        }
    }
}

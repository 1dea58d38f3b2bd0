//! Moving a tile's elements between memory of any strides and a register, where they are contiguous.

use std::hint::select_unpredictable;

use sgc_cuda::DType;

use super::lanes::{Kernel, LANES, Run, vector};
use crate::backend::host::element::with_bits;
use crate::backend::host::simd::widest;
use crate::program::NOWHERE;

/// A tile's elements in memory. Strides count elements, of `size` bytes.
#[derive(Clone, Copy)]
pub struct Strided<'a> {
    pub first: *mut u8,
    pub size: usize,
    pub extents: &'a [usize],
    pub strides: &'a [isize],
}

/// A line of a tile along one axis.
#[derive(Clone, Copy)]
struct Line {
    /// Of its first element, in memory and in the register.
    offset: isize,
    index: usize,
    count: usize,
    /// In memory and in the register.
    stride: isize,
    step: usize,
}

impl Strided<'_> {
    /// Whether they lie as they would in a register.
    #[inline(always)]
    pub fn is_contiguous(&self) -> bool {
        if let [stride] = *self.strides {
            return stride == 1 || self.extents[0] == 1;
        }
        let mut expected = 1;
        self.extents.iter().zip(self.strides).rev().all(|(&extent, &stride)| {
            let follows = extent == 1 || stride == expected;
            expected *= extent as isize;
            follows
        })
    }

    #[inline]
    pub fn is_one_element(&self) -> bool {
        self.extents.iter().zip(self.strides).all(|(&extent, &stride)| extent == 1 || stride == 0)
    }

    /// The axis along which a copy is quickest: one that is long, and contiguous in memory if any is.
    fn best_axis(&self) -> usize {
        let merit = |&axis: &usize| (self.extents[axis].min(8), self.strides[axis].unsigned_abs() < 8);
        (0..self.extents.len()).max_by_key(merit).unwrap_or(0)
    }

    /// Visits every line along `axis`, in row-major order.
    #[inline(always)]
    fn lines(&self, axis: usize, mut visit: impl FnMut(Line)) {
        let Self { extents, strides, .. } = *self;
        let step_of = |axis: usize| extents[axis + 1..].iter().product::<usize>();
        let others = || (0..extents.len()).rev().filter(|&other| other != axis && extents[other] > 1);
        let (count, stride, step) = (extents[axis], strides[axis], step_of(axis));
        let (lines, across, down) =
            others().next().map_or((1, 0, 0), |next| (extents[next], strides[next], step_of(next)));
        for plane in 0..others().skip(1).map(|other| extents[other]).product() {
            let (mut offset, mut index, mut rest) = (0, 0, plane);
            for other in others().skip(1) {
                offset += (rest % extents[other]) as isize * strides[other];
                index += rest % extents[other] * step_of(other);
                rest /= extents[other];
            }
            for line in 0..lines {
                visit(Line {
                    offset: offset + line as isize * across,
                    index: index + line * down,
                    count,
                    stride,
                    step,
                });
            }
        }
    }

    /// The same, with the widest vectors. `visit` must be marked `#[inline(always)]`.
    #[inline(always)]
    fn wide_lines(&self, axis: usize, visit: impl FnMut(Line)) {
        widest(
            #[inline(always)]
            || self.lines(axis, visit),
        );
    }

    /// # Safety
    /// The tile must have an axis, and its elements must be valid and aligned. So must as many in each register, which
    /// they must not overlap.
    pub unsafe fn load(&self, register: *mut u8) {
        // SAFETY: the caller promises it.
        with_bits!(self.size, T => self.wide_lines(self.best_axis(), #[inline(always)] |line| unsafe {
            let (from, to) = (self.first.cast::<T>().offset(line.offset), register.cast::<T>().add(line.index));
            copy_line(from, line.stride, to, line.step as isize, line.count);
        }));
    }

    /// # Safety
    /// As for `load`.
    pub unsafe fn store(&self, values: Run) {
        // SAFETY: the caller promises it.
        with_bits!(self.size, T => self.wide_lines(self.best_axis(), #[inline(always)] |line| unsafe {
            let (from, to) = (values.first.cast::<T>().add(line.index & values.mask), self.first.cast::<T>());
            copy_line(from, (line.step & values.mask) as isize, to.offset(line.offset), line.stride, line.count);
        }));
    }

    /// Writes each element's distance from `first`, plus `start`, as an int64.
    ///
    /// # Safety
    /// As for `load`, but that `first` is not used.
    pub unsafe fn number(&self, start: i64, register: *mut u8) {
        self.wide_lines(
            self.extents.len() - 1,
            #[inline(always)]
            |line| {
                let mut position = start + line.offset as i64;
                for at in line.index..line.index + line.count {
                    // SAFETY: the caller promises the room.
                    unsafe { register.cast::<i64>().add(at).write(position) };
                    position = position.wrapping_add(line.stride as i64);
                }
            },
        );
    }

    /// Loads each element from as many elements further on as its offset says, or gives 0 for `NOWHERE`.
    ///
    /// # Safety
    /// As for `load`, of the elements so found.
    pub unsafe fn gather(&self, offsets: Run, register: *mut u8) {
        // SAFETY: the caller promises it.
        with_bits!(self.size, T => self.wide_lines(self.extents.len() - 1, #[inline(always)] |line| unsafe {
            let from = self.first.cast::<T>().wrapping_offset(line.offset);
            let to = register.cast::<T>().add(line.index);
            let offsets = Run { first: offsets.first.add(8 * (line.index & offsets.mask)), ..offsets };
            if let Some(offset) = shared_offset(offsets, line) {
                return copy_line(from.wrapping_offset(offset), line.stride, to, 1, line.count);
            }
            for at in 0..line.count {
                let offset = offsets.get::<i64>(at);
                let element = from.wrapping_offset((at as isize * line.stride).wrapping_add(offset as isize));
                to.add(at).write(if offset == NOWHERE { 0 } else { element.read() });
            }
        }));
    }

    /// Stores each element as many elements further on as its offset says, or not at all for `NOWHERE`.
    ///
    /// # Safety
    /// As for `gather`.
    pub unsafe fn scatter(&self, offsets: Run, values: Run) {
        // SAFETY: the caller promises it.
        with_bits!(self.size, T => self.lines(self.extents.len() - 1, |line| unsafe {
            let (to, mut waste) = (self.first.cast::<T>().wrapping_offset(line.offset), 0);
            for at in 0..line.count {
                let offset = offsets.get::<i64>(line.index + at);
                let element = to.wrapping_offset((at as isize * line.stride).wrapping_add(offset as isize));
                // A branch on a mask could not be foreseen.
                select_unpredictable(offset == NOWHERE, &raw mut waste, element).write(values.get(line.index + at));
            }
        }));
    }
}

/// The offset of a whole line, as when an index picks the rows of a table.
#[inline(always)]
unsafe fn shared_offset(offsets: Run, line: Line) -> Option<isize> {
    // SAFETY: the caller promises an offset for each element of the line.
    let all = unsafe { std::slice::from_raw_parts(offsets.first.cast::<i64>(), (line.count & offsets.mask).max(1)) };
    let is_shared = line.stride != 0 && all.iter().fold(true, |same, &offset| same & (offset == all[0]));
    (is_shared && all[0] != NOWHERE).then_some(all[0] as isize)
}

#[inline(always)]
unsafe fn copy_line<T: Copy>(from: *const T, from_stride: isize, to: *mut T, to_stride: isize, count: usize) {
    const RUN: usize = 16;
    // SAFETY: the caller promises both lines. The last run overlaps the one before, and so stays within them.
    unsafe {
        if to_stride == 1 && matches!(from_stride, 0 | 1) && count >= RUN {
            let (last, repeated, mut next) = (count - RUN, [from.read(); RUN], 0);
            while next < count {
                let at = next.min(last);
                let run = if from_stride == 0 { repeated } else { from.add(at).cast::<[T; RUN]>().read() };
                to.add(at).cast::<[T; RUN]>().write(run);
                next += RUN;
            }
        } else {
            // Being volatile keeps the compiler from making a vector loop that is no faster, so it is unrolled here.
            let copy = |at: isize| to.offset(at * to_stride).write(from.offset(at * from_stride).read_volatile());
            let fours = (count - count % 4) as isize;
            for at in (0..fours / 4).map(|four| 4 * four) {
                copy(at);
                copy(at + 1);
                copy(at + 2);
                copy(at + 3);
            }
            (fours..count as isize).for_each(copy);
        }
    }
}

/// Fills the first lanes of a register with one element, which may be its own first.
///
/// # Safety
/// The element must be readable, and the register must have room.
#[inline]
pub unsafe fn repeat(element: *const u8, size: usize, register: *mut u8) -> Run {
    // SAFETY: the caller promises it.
    with_bits!(size, T => widest(#[inline(always)] || unsafe {
        register.cast::<[T; LANES]>().write([element.cast::<T>().read_unaligned(); LANES]);
    }));
    Run::repeated(register)
}

/// Chooses one of two elements of any dtype.
pub fn select(dtype: DType) -> Option<Kernel> {
    with_bits!(dtype.size(), T => Some(vector!(|condition: u8, x: T, y: T| if condition != 0 { x } else { y })))
}
